//! One atomic change: chooses its time and appends its log entries.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crate::index;
use crate::ledger::rows::derive;
use crate::ledger::rows::derive::WrittenVersion;
use crate::ledger::rows::log::{self, Action, Entry, Link};
use crate::ledger::rows::tables::{RecordRow, Seq, State};
use crate::ledger::{Place, Prepared, View};
use crate::model::{
    Author, CommitId, Digest, Error, ErrorKind, FactId, RecordId, Result, Timestamp, Version,
    random_bytes,
};
use crate::storage::{Batch, Partition, Reader, Staged, Storage};

pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// The source of a change's fact ids and salts. Evaluating the change again with the same seed
/// gives the same values.
#[derive(Clone, Copy)]
pub(crate) struct Seed {
    random: [u8; 32],
    made: Timestamp,
}

impl Seed {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { random: random_bytes()?, made: Timestamp::now() })
    }

    pub(crate) fn next(&mut self) -> [u8; 16] {
        let bytes = Digest::in_domain("memcore draw", &[&self.random]).prefix();
        self.random = Digest::in_domain("memcore seed", &[&self.random]).0;
        bytes
    }

    pub(in crate::ledger) fn next_fact(&mut self) -> FactId {
        FactId::new(self.made, self.next())
    }

    fn commit_id(&self) -> CommitId {
        CommitId(Digest::in_domain("memcore commit", &[&self.random]).prefix())
    }
}

pub(crate) struct Commit<'a> {
    pub(crate) rows: Staged<'a>,
    pub(crate) time: Timestamp,
    pub(crate) seed: Seed,
    /// The provisional id that a transaction gave to the next record to be written.
    pub(crate) alias: Option<RecordId>,
    /// Whether this commit has written or proposed a new record.
    pub(crate) made_a_record: bool,
    /// The secret scan and terms of the text being written, if they were computed before the lock.
    pub(crate) prepared: Option<Arc<Prepared>>,
    id: CommitId,
    /// The earliest time that follows the last commit of every scope written so far.
    earliest: Timestamp,
    written: BTreeSet<Partition>,
    last_record: Option<RecordId>,
}

impl<'a> Commit<'a> {
    pub(crate) fn new(base: &'a dyn Reader, time: Timestamp, seed: Seed) -> Self {
        Self {
            rows: Staged::new(base),
            time,
            seed,
            alias: None,
            made_a_record: false,
            prepared: None,
            id: seed.commit_id(),
            earliest: time,
            written: BTreeSet::new(),
            last_record: None,
        }
    }

    /// Evaluates `work` under the write lock and commits what it wrote. `work` may be evaluated
    /// more than once.
    pub(crate) fn run<T>(
        storage: &dyn Storage,
        clock: &Clock,
        mut work: impl FnMut(&mut Commit<'_>) -> Result<T>,
    ) -> Result<T> {
        let seed = Seed::new()?;
        let mut result = None;
        let mut last_record = None;
        let stored = storage.write(&mut |rows| {
            let mut time = clock();
            loop {
                let mut commit = Commit::new(rows, time, seed);
                let value = work(&mut commit)?;
                // A commit must be later than the last one in every scope that it writes. Record
                // ids hash the time, so a commit that is too early has to be evaluated again.
                if commit.earliest == time {
                    (result, last_record) = (Some(value), commit.last_record);
                    return commit.finish();
                }
                time = commit.earliest;
            }
        });
        match stored {
            Ok(()) => result
                .ok_or_else(|| Error::storage("the change was not evaluated").with_hint("retry")),
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                let sign = last_record.map_or("the change".to_owned(), |id| format!("record {id}"));
                Err(Error::new(error.kind(), error.to_string())
                    .with_hint(format!("look for {sign} before repeating it")))
            }
            Err(error) => Err(error),
        }
    }

    fn finish(mut self) -> Result<Batch> {
        self.written.iter().try_for_each(|partition| index::fold(&mut self.rows, *partition))?;
        Ok(self.into_changes())
    }

    pub(crate) fn into_changes(self) -> Batch {
        self.rows.into_changes()
    }

    /// Returns a view of `places` that includes this commit's changes so far.
    pub(crate) fn view<'v>(&'v self, places: &'v [Place]) -> Result<View<'v>> {
        View::new(&self.rows, places, self.time)
    }

    /// Logs `action`, stores the record that it wrote if any, and updates the derived tables.
    pub(in crate::ledger) fn append(
        &mut self,
        place: &Place,
        actor: &Author,
        action: Action,
        version: Option<&Version>,
    ) -> Result<Seq> {
        let partition = place.partition;
        let before: Option<State> = self.rows.reader().load(partition.state_key())?;
        if let Some(before) = &before
            && self.written.insert(partition)
        {
            self.earliest = self.earliest.max(before.committed + Duration::from_micros(1));
        }
        self.written.insert(partition);

        let (seq, previous) = before.as_ref().map_or_else(
            || (1, log::genesis(&place.scope)),
            |state| (state.entries + 1, state.hash),
        );
        // A provisional time may be too early. The scope's time must never go back, or expired
        // records would become live again.
        let committed = before.as_ref().map_or(self.time, |state| state.committed.max(self.time));
        let changed = before.and_then(|state| state.changed);
        let link = Link::after(
            &previous,
            Entry { time: self.time, commit: self.id, actor: actor.clone(), action },
        );
        let changed = link.entry.action.changes_records().then_some(link.hash).or(changed);
        let state =
            State { scope: place.scope.clone(), entries: seq, hash: link.hash, committed, changed };
        self.rows.put(partition.state_key(), &state);
        self.rows.put(partition.log_key(seq), &link);
        let written = match version {
            Some(version) => {
                self.last_record = Some(version.id);
                let text_at = self.store(partition, seq, version)?;
                Some(WrittenVersion {
                    version,
                    text_at,
                    terms: self.prepared.as_ref().and_then(|text| text.terms_of(version)),
                })
            }
            None => None,
        };
        derive::apply(&mut self.rows, place, seq, &link.entry, written)?;
        Ok(seq)
    }

    /// Stores a record, and its text unless the scope already has it. Returns the position under
    /// which the text is stored.
    pub(in crate::ledger) fn store(
        &mut self,
        partition: Partition,
        seq: Seq,
        version: &Version,
    ) -> Result<Seq> {
        let mut text_at = seq;
        if let Some(body) = &version.body {
            let key = partition.text_hash_key(&body.text_hash);
            match self.rows.reader().load(key.clone())? {
                Some(earlier) => text_at = earlier,
                None => self.rows.put(key, &seq),
            }
            if text_at == seq {
                self.rows
                    .put_bytes(partition.text_key(seq), body.content.text.clone().into_bytes());
            }
        }
        self.rows.put(partition.record_key(seq), &RecordRow::of(version, text_at));
        Ok(text_at)
    }
}
