//! One atomic change: its time, and the appending of log entries.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::log::{self, Action, Entry, Link};
use super::tables::{RecordRow, Seq, State};
use super::{Place, View, derive};
use crate::index;
use crate::model::{Author, Digest, Error, ErrorKind, RecordId, Result, Timestamp, Version, random_bytes};
use crate::storage::{Batch, Partition, Reader, Staged, Storage};

pub(crate) type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// The source of a change's fact ids and salts, so that evaluating it again gives the same ones.
#[derive(Clone, Copy)]
pub(crate) struct Seed([u8; 32]);

impl Seed {
    pub(crate) fn new() -> Result<Self> {
        random_bytes().map(Self)
    }

    pub(crate) fn next(&mut self) -> [u8; 16] {
        let drawn = Digest::in_domain("memcore draw", &[&self.0]).prefix();
        self.0 = Digest::in_domain("memcore seed", &[&self.0]).0;
        drawn
    }
}

pub(crate) struct Commit<'a> {
    pub(crate) rows: Staged<'a>,
    pub(crate) time: Timestamp,
    pub(crate) seed: Seed,
    /// The id that the next record was known by inside a transaction.
    pub(crate) alias: Option<RecordId>,
    /// Whether it has written or proposed a new record.
    pub(crate) made_a_record: bool,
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
            earliest: time,
            written: BTreeSet::new(),
            last_record: None,
        }
    }

    /// Evaluates `work` under the write lock and commits what it wrote. It may be evaluated more
    /// than once.
    pub(crate) fn run<T>(
        storage: &dyn Storage,
        clock: &Clock,
        mut work: impl FnMut(&mut Commit<'_>) -> Result<T>,
    ) -> Result<T> {
        let seed = Seed::new()?;
        let (mut result, mut last_record) = (None, None);
        let stored = storage.write(&mut |rows| {
            let mut time = clock();
            loop {
                let mut commit = Commit::new(rows, time, seed);
                let value = work(&mut commit)?;
                // Ids cover the time, so a commit that turns out to be too early is made again.
                if commit.earliest == time {
                    (result, last_record) = (Some(value), commit.last_record);
                    return commit.finish();
                }
                time = commit.earliest;
            }
        });
        match stored {
            Ok(()) => result.ok_or_else(|| Error::storage("the change was not evaluated; retry")),
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                let sign = last_record.map_or("the change".to_owned(), |id| format!("record {id}"));
                Err(Error::new(error.kind(), format!("{error}; look for {sign} before repeating it")))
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

    /// What `places` hold, with this commit's changes so far.
    pub(crate) fn view<'v>(&'v self, places: &'v [Place]) -> Result<View<'v>> {
        View::new(&self.rows, places, self.time)
    }

    /// Logs `action`, stores the record that it wrote if any, and updates what is derived.
    pub(super) fn append(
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

        let (seq, previous) =
            before.as_ref().map_or_else(|| (1, log::genesis(&place.scope)), |state| (state.entries + 1, state.hash));
        // A provisional time may be too early, and must not bring back what has expired.
        let committed = before.as_ref().map_or(self.time, |state| state.committed.max(self.time));
        let changed = before.and_then(|state| state.changed);
        let link = Link::after(&previous, Entry { time: self.time, actor: actor.clone(), action });
        let changed = link.entry.action.changes_records().then_some(link.hash).or(changed);
        let state = State { scope: place.scope.clone(), entries: seq, hash: link.hash, committed, changed };
        self.rows.put(partition.state_key(), &state);
        self.rows.put(partition.log_key(seq), &link);
        if let Some(version) = version {
            self.store(partition, seq, version);
            self.last_record = Some(version.id);
        }
        derive::apply(&mut self.rows, place, seq, &link.entry, version)?;
        Ok(seq)
    }

    pub(super) fn store(&mut self, partition: Partition, seq: Seq, version: &Version) {
        self.rows.put(partition.record_key(seq), &RecordRow::of(version));
        if let Some(body) = &version.body {
            self.rows.put_bytes(partition.text_key(&body.text_hash), body.content.text.clone().into_bytes());
        }
    }
}
