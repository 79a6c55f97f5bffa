//! One atomic change: chooses its time and appends its log entries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::rules;
use super::trace::CommitTrace;
use crate::index::{self, DerivedIndex};
use crate::ledger::admin::settle_index;
use crate::ledger::plan::evidence_files::{CitedFile, CitedFiles, FileHashes};
use crate::ledger::rows::derive;
use crate::ledger::rows::derive::WrittenVersion;
use crate::ledger::rows::folder_index;
use crate::ledger::rows::log::{self, Action, Entry, Link};
use crate::ledger::rows::tables::{RecordRow, State};
use crate::ledger::rows::texts::TextWriter;
use crate::ledger::vectors::Touched;
use crate::ledger::{Place, Prepared, Seq, View};
use crate::model::{
    Author, CommitId, Digest, Error, ErrorKind, FactId, RecordId, Result, ScopeKind, Timestamp,
    Version, random_bytes,
};
use crate::storage::{Batch, Feature, Partition, Reader, Staged, Storage};

pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// What fills a commit. It is no type parameter, so that the write path is compiled only once.
pub(crate) type Work<'a> = dyn FnMut(&mut Commit<'_>) -> Result<()> + 'a;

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
    pub(in crate::ledger) rows: Staged<'a>,
    pub(crate) time: Timestamp,
    seed: Seed,
    id: CommitId,
    /// The hashes of cited files, or `None` if this commit holds no lock.
    hashes: Option<&'a FileHashes>,
    /// The cited files that must be read before this commit can be stored.
    unread: BTreeSet<CitedFile>,
    /// The earliest time that follows the last commit of every scope written so far.
    earliest: Timestamp,
    written: BTreeMap<Partition, ScopeKind>,
    entries: usize,
    texts: TextWriter,
    /// The records that it has stored.
    pub(in crate::ledger) stored: Vec<RecordId>,
    /// The record that each of its verbs wrote, proposed or referred to.
    pub(in crate::ledger) submitted: Vec<RecordId>,
    /// The name under which the operator's entries are logged.
    pub(crate) operator: Option<String>,
    pub(crate) touched: Touched,
}

impl<'a> Commit<'a> {
    /// Begins a commit that holds no lock and will not be stored, as for a dry run.
    pub(crate) fn new(base: &'a dyn Reader, time: Timestamp, seed: Seed) -> Self {
        Self {
            rows: Staged::new(base),
            time,
            seed,
            id: seed.commit_id(),
            hashes: None,
            unread: BTreeSet::new(),
            earliest: time,
            written: BTreeMap::new(),
            entries: 0,
            texts: TextWriter::default(),
            stored: Vec::new(),
            submitted: Vec::new(),
            operator: None,
            touched: Touched::default(),
        }
    }

    /// Evaluates `work` under the write lock and commits what it wrote. `work` may be evaluated
    /// more than once, and what is stored is its last evaluation.
    pub(crate) fn run(storage: &dyn Storage, clock: &Clock, work: &mut Work<'_>) -> Result<()> {
        let mut trace = CommitTrace::begin();
        let seed = Seed::new()?;
        let mut hashes = FileHashes::default();
        let mut last_record = None;
        let stored = loop {
            let mut unread = BTreeSet::new();
            let stored = storage.write(&mut |rows| {
                unread.clear();
                let mut time = clock();
                loop {
                    let mut commit =
                        Commit { hashes: Some(&hashes), ..Commit::new(rows, time, seed) };
                    let outcome = trace.evaluate(|| work(&mut commit));
                    if !commit.unread.is_empty() {
                        unread = commit.unread;
                        return Err(Error::storage("the cited files have not been read"));
                    }
                    outcome?;
                    // A commit must be later than the last one in every scope that it writes.
                    // Record ids hash the time, so one that is too early is evaluated again.
                    if commit.earliest == time {
                        last_record = commit.stored.last().copied();
                        trace.staged(commit.entries, commit.written.values().copied());
                        return commit.finish();
                    }
                    time = commit.earliest;
                }
            });
            if unread.is_empty() {
                break stored;
            }
            hashes.read(unread);
        };
        trace.end(&stored);
        match stored {
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                let sign = last_record.map_or("the change".to_owned(), |id| format!("record {id}"));
                Err(Error::new(error.kind(), error.to_string())
                    .with_hint(format!("look for {sign} before repeating it")))
            }
            stored => stored,
        }
    }

    fn finish(mut self) -> Result<Batch> {
        self.written.keys().try_for_each(|partition| settle_index(&mut self.rows, *partition))?;
        crate::ledger::changes::record(&mut self.rows, self.time)?;
        Ok(self.into_changes())
    }

    pub(crate) fn into_changes(self) -> Batch {
        self.rows.into_changes()
    }

    /// Returns a view of `places` that includes this commit's changes so far.
    pub(crate) fn view<'v>(&'v self, places: &'v [Place]) -> Result<View<'v>> {
        if self.entries == 0 {
            anticipate_appending(&self.rows, places);
        }
        View::new(&self.rows, places, self.time)
    }

    /// Returns a reader of every scope, with this commit's changes so far. It is for the operator.
    pub(crate) fn whole_store(&self) -> &dyn Reader {
        &self.rows
    }

    /// Returns a seed for one change. Each evaluation of a commit draws the same seeds.
    pub(in crate::ledger) fn draw_seed(&mut self) -> Seed {
        let random = Digest::in_domain("memcore change", &[&self.seed.next()]).0;
        Seed { random, ..self.seed }
    }

    pub(super) fn cited_files<'f>(&self, root: Option<&'f Path>) -> CitedFiles<'f>
    where
        'a: 'f,
    {
        CitedFiles::new(root, self.hashes)
    }

    /// Keeps this evaluation from being stored if a planner lacked the hash of one of `files`.
    pub(super) fn require(&mut self, files: CitedFiles<'_>) {
        self.unread.extend(files.into_unread());
    }

    /// Logs an action that writes no record, and updates the derived tables.
    pub(in crate::ledger) fn append(
        &mut self,
        place: &Place,
        actor: &Author,
        action: Action,
    ) -> Result<Seq> {
        self.append_with_record(place, actor, action, None)
    }

    /// Logs `action`, stores the record that it wrote if any, and updates the derived tables.
    pub(super) fn append_with_record(
        &mut self,
        place: &Place,
        actor: &Author,
        action: Action,
        version: Option<(&Version, Option<&Prepared>)>,
    ) -> Result<Seq> {
        let partition = place.partition;
        let before: Option<State> = self.rows.reader().load(partition.state_key())?;
        if let Some(before) = &before
            && !self.written.contains_key(&partition)
        {
            self.earliest = self.earliest.max(before.committed + Duration::from_micros(1));
        }
        if before.is_none() && place.scope.kind() == ScopeKind::Fleet {
            self.rows.require(Feature::FLEET)?;
        }
        self.written.insert(partition, place.scope.kind());
        self.entries += 1;
        if matches!(action, Action::Wrote { .. } | Action::Withdrew { .. }) {
            self.touched.add(place, action.facts());
        }

        let (seq, previous) = before.as_ref().map_or_else(
            || (Seq::FIRST, log::genesis(&place.scope)),
            |state| (state.entries.next(), state.hash),
        );
        // A provisional time may be too early. The scope's time must never go back, or expired
        // records would become live again.
        let committed = before.as_ref().map_or(self.time, |state| state.committed.max(self.time));
        let changed = before.and_then(|state| state.changed);
        let named = self.operator.as_deref().filter(|_| actor.operator);
        let actor = named.map_or_else(|| actor.clone(), Author::named_operator);
        let link =
            Link::after(&previous, Entry { time: self.time, commit: self.id, actor, action });
        let changed = link.entry.action.changes_records().then_some(link.hash).or(changed);
        let state =
            State { scope: place.scope.clone(), entries: seq, hash: link.hash, committed, changed };
        self.rows.put(partition.state_key(), &state);
        self.rows.put(partition.log_key(seq), &link);
        let written = match version {
            Some((version, prepared)) => {
                self.stored.push(version.id);
                let text_at = self.store(partition, seq, version)?;
                Some(WrittenVersion {
                    version,
                    text_at,
                    terms: prepared.and_then(|text| text.terms_of(version)),
                })
            }
            None => None,
        };
        let new = written.map(|written| written.version);
        folder_index::follow(&mut self.rows, partition, seq, &link.entry.action, new)?;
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
        let text_at = self.texts.store(&mut self.rows, partition, seq, version)?;
        self.rows.put(partition.record_key(seq), &RecordRow::of(version, text_at));
        Ok(text_at)
    }
}

/// Has the rows that any write to one of these scopes reads come with the next round trip.
fn anticipate_appending(rows: &dyn Reader, places: &[Place]) {
    rows.anticipate(|| {
        let partitions: Vec<_> = places.iter().map(|place| place.partition).collect();
        let stamps = |scope| DerivedIndex::KNOWN.iter().map(move |index| index.key(scope, &[]));
        rows.anticipate_keys(partitions.iter().copied().flat_map(stamps));
        rows.anticipate(|| index::record_counts(rows, &partitions));
        rules::policies_of(rows, partitions.into_iter())
    });
}
