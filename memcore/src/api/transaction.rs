//! Optimistic transactions.
//!
//! Calls run against a snapshot and are recorded. The commit replays them under the write lock, and
//! fails unless each returns the same result as before.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use super::Memory;
use super::store::catch_panic;
use crate::ledger::gate::{self, Beforehand};
use crate::ledger::{Actor, Commit, Prepared, Seed, Verb, View, ViewIndex, proposals};
use crate::model::{
    Digest, Error, ErrorKind, Filter, Id, Order, Record, RecordId, Result, ScopeKind, Timestamp,
    limits, quoted,
};
use crate::storage::{Batch, Snapshot, Staged, TransactionMark};

/// Reads one snapshot, sees its own writes, and holds no lock. Dropping it discards its writes.
///
/// An id covers the commit time, so the records that its writes return have provisional ids.
/// [`commit`](Self::commit) returns the final records, and a provisional id goes on finding its
/// record.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let store = memcore::Store::open(folder.path())?;
/// # let memory = store.memory(memcore::Identity::new().agent("a"))?;
/// # memory.remember(memcore::Draft::new("1").path("count"))?;
/// let mut tx = memory.transaction()?;
/// let count = tx.read("count", None)?;
/// tx.supersede(&count, format!("{} and one more", count.text()))?;
/// tx.commit()?; // `Conflict` if someone else changed it meanwhile
/// # Ok::<(), memcore::Error>(())
/// ```
pub struct Transaction {
    pub(super) memory: Memory,
    snapshot: Snapshot,
    /// Lets `doctor` name this process while the snapshot is open.
    mark: TransactionMark,
    time: Timestamp,
    changes: Batch,
    calls: Vec<Recorded>,
    /// The slots whose whole scope was read, each with the scope's change digest in the snapshot.
    scopes_read: BTreeMap<ViewIndex, Option<Digest>>,
    writes: usize,
    text_bytes: usize,
}

enum Call {
    Get(Id),
    Read(String, Option<ScopeKind>),
    Write { verb: Box<dyn Verb>, prepared: Option<Arc<Prepared>>, seed: Seed },
}

/// A call, and what it returned on the snapshot.
struct Recorded {
    call: Call,
    outcome: Result<Record>,
    /// The id of the record that it made. A write may instead return a record that already existed,
    /// whose id must not become an alias of another record.
    provisional_id: Option<RecordId>,
}

impl Call {
    /// Returns the call's outcome, and the id of the record that it made, if any.
    fn run(
        &self,
        commit: &mut Commit<'_>,
        actor: &Actor,
        provisional_id: Option<RecordId>,
    ) -> (Result<Record>, Option<RecordId>) {
        let mut made = None;
        let outcome = catch_panic(|| match self {
            Self::Get(id) => {
                proposals::get_or_proposed(&commit.view(&actor.places)?, &actor.caller.author, id)
            }
            Self::Read(path, scope) => {
                commit.view(&actor.places)?.read(path, actor.slot_or_all(*scope)?)
            }
            Self::Write { verb, prepared, seed } => {
                let beforehand =
                    Beforehand { prepared: prepared.as_deref(), seed: Some(*seed), provisional_id };
                let submitted = gate::submit_with(commit, actor, &**verb, beforehand)?;
                made = submitted.is_new.then(|| submitted.record.id());
                Ok(submitted.record)
            }
        });
        (outcome, made)
    }
}

impl Transaction {
    pub(super) fn begin(memory: &Memory) -> Result<Self> {
        let snapshot = memory.store.snapshot()?;
        let time = memory.store.now();
        // A snapshot is not fixed until its first read, so read from it now.
        catch_panic(|| View::new(&*snapshot, &memory.actor.places, time).map(drop))?;
        Ok(Self {
            memory: memory.clone(),
            snapshot,
            mark: memory.store.storage().mark_transaction(time),
            time,
            changes: Batch::new(),
            calls: Vec::new(),
            scopes_read: BTreeMap::new(),
            writes: 0,
            text_bytes: 0,
        })
    }

    /// As [`Memory::get`]. The commit fails if the answer has changed.
    pub fn get(&mut self, id: impl Into<Id>) -> Result<Record> {
        self.call(Call::Get(id.into()))
    }

    /// As [`Memory::read`]. The commit fails if the answer has changed, even from `NotFound`.
    pub fn read(&mut self, path: &str, scope: impl Into<Option<ScopeKind>>) -> Result<Record> {
        self.call(Call::Read(path.to_owned(), scope.into()))
    }

    /// As [`Memory::list`]. The commit fails if any scope that it read has changed.
    pub fn list(&mut self, filter: impl Into<Filter>) -> Result<Vec<Record>> {
        let filter = filter.into();
        self.read_whole_scopes(filter.scope, |view, actor| {
            view.list(&filter, actor.slot_or_all(filter.scope)?)
        })
    }

    /// As [`Memory::history`]. The commit fails if any scope in the view has changed.
    pub fn history(&mut self, id: impl Into<Id>) -> Result<Vec<Record>> {
        self.history_page(id, Order::Oldest, usize::MAX, None)
    }

    /// Stores all of the writes or none, and returns the record of each.
    ///
    /// # Errors
    /// `Conflict` if something that it read has changed: nothing was written, so run the
    /// transaction again. One that wrote nothing always succeeds.
    pub fn commit(self) -> Result<Vec<Record>> {
        let Self { memory, snapshot, mark, changes, calls, scopes_read, .. } = self;
        // This empty read fails in a forked child, where the snapshot belongs to the parent.
        snapshot.get_many(&[])?;
        drop((snapshot, mark));
        if changes.is_empty() {
            return Ok(calls
                .into_iter()
                .filter(|recorded| matches!(recorded.call, Call::Write { .. }))
                .filter_map(|recorded| recorded.outcome.ok())
                .collect());
        }
        memory.store.write(|commit| {
            let view = commit.view(&memory.actor.places)?;
            for (slot, before) in &scopes_read {
                if view.changed(*slot) != *before {
                    let scope = view.places[*slot].scope.kind();
                    return Err(Error::conflict(format!(
                        "the {scope} scope has changed since this transaction read it"
                    ))
                    .with_hint("run it again"));
                }
            }
            replay(commit, &memory.actor, &calls)
        })
    }

    pub(super) fn write(&mut self, verb: impl Verb + 'static) -> Result<Record> {
        let text_bytes = self.text_bytes + verb.text().map_or(0, str::len);
        limits::check("the transaction", self.writes + 1, limits::BATCH_WRITES, "writes")?;
        limits::check("the transaction", text_bytes, limits::BATCH_BYTES, "bytes of text")?;
        let prepared = self.memory.prepare(&verb)?;
        let record =
            self.call(Call::Write { verb: Box::new(verb), prepared, seed: Seed::new()? })?;
        (self.writes, self.text_bytes) = (self.writes + 1, text_bytes);
        Ok(record)
    }

    fn call(&mut self, call: Call) -> Result<Record> {
        let seed = Seed::new()?;
        let staged = Staged::resume(&*self.snapshot, std::mem::take(&mut self.changes));
        let mut commit = Commit::new(&staged, self.time, seed);
        let (outcome, provisional_id) = call.run(&mut commit, &self.memory.actor, None);
        let added = commit.into_changes();
        self.changes = staged.into_changes();
        if outcome.is_ok() {
            self.changes.extend(added);
        }
        // The caller may act on `NotFound`, `Exists` or `Conflict`, so the commit must check those
        // results too.
        if outcome.as_ref().err().is_none_or(is_answer) {
            self.calls.push(Recorded { call, outcome: outcome.clone(), provisional_id });
        }
        outcome
    }

    pub(super) fn read_whole_scopes<T>(
        &mut self,
        scope: Option<ScopeKind>,
        read: impl FnOnce(&View<'_>, &Actor) -> Result<T>,
    ) -> Result<T> {
        let actor = &self.memory.actor;
        let only = actor.slot_or_all(scope)?;
        let stored = View::new(&*self.snapshot, &actor.places, self.time)?;
        for slot in ViewIndex::each(&actor.places)
            .map(|(slot, _)| slot)
            .filter(|slot| only.is_none_or(|only| only == *slot))
        {
            self.scopes_read.insert(slot, stored.changed(slot));
        }
        let staged = Staged::resume(&*self.snapshot, std::mem::take(&mut self.changes));
        let outcome = catch_panic(|| read(&View::new(&staged, &actor.places, self.time)?, actor));
        self.changes = staged.into_changes();
        outcome
    }
}

fn is_answer(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Exists | ErrorKind::Conflict)
}

fn replay(commit: &mut Commit<'_>, actor: &Actor, calls: &[Recorded]) -> Result<Vec<Record>> {
    let mut provisional_ids: HashMap<RecordId, RecordId> = HashMap::new();
    let mut written = Vec::new();
    for Recorded { call, outcome: before, provisional_id } in calls {
        let is_write = matches!(call, Call::Write { .. });
        let (after, made) = call.run(commit, actor, *provisional_id);
        provisional_ids.extend(made.zip(*provisional_id));

        let comparable = |outcome: &Result<Record>| {
            let error = outcome.as_ref().err();
            let record = outcome.as_ref().map_or_else(Error::current, Some);
            let known_as = |id: &RecordId| provisional_ids.get(id).copied().unwrap_or(*id);
            let all = |ids: &[RecordId]| ids.iter().map(known_as).collect::<Vec<_>>();
            (
                error.map(|error| {
                    (
                        error.kind(),
                        error.clashes().iter().map(|clash| known_as(&clash.id)).collect::<Vec<_>>(),
                    )
                }),
                record.map(|record| {
                    (
                        known_as(&record.id()),
                        record.status(),
                        // A change of policy can change what is redacted.
                        record.text().to_owned(),
                        all(record.rivals()),
                        all(record.supersedes()),
                    )
                }),
            )
        };
        match after {
            Err(error) if !is_answer(&error) => return Err(error),
            after if comparable(&after) != comparable(before) => {
                return Err(changed(before, after));
            }
            Ok(record) if is_write => written.push(record),
            _ => {}
        }
    }
    Ok(written)
}

fn changed(before: &Result<Record>, after: Result<Record>) -> Error {
    let current = after.map_or_else(|error| error.current().cloned(), Some);
    let subject = [before.as_ref().ok(), current.as_ref()]
        .into_iter()
        .flatten()
        .find(|record| record.has_content());
    let what = subject.map_or("a record".to_owned(), |record| quoted(record.path()));
    let error = Error::conflict(format!("{what} has changed since this transaction read it"))
        .with_hint("run it again");
    match current {
        Some(record) => error.with_current(record),
        None => error,
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("memory", &self.memory)
            .field("writes", &self.writes)
            .finish_non_exhaustive()
    }
}
