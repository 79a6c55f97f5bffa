//! The advisory locks of one write: shared on the scopes that it reads, and exclusive on those that
//! it changes.
//!
//! Every write also takes a shared lock on the whole store. A write that lists the scopes, or
//! touches more of them than the server's lock table should hold, takes that lock exclusively
//! instead.

use std::collections::BTreeMap;

use tokio_postgres::types::Type;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::connection::Statement;
use super::rows::ReadSet;
use crate::model::{Partition, Result};
use crate::storage::format::features_key;
use crate::storage::journal::unstamped;
use crate::storage::{Batch, Key};

/// This limit is below the default `max_locks_per_transaction`, and above the number of scopes in
/// the largest view.
const MOST_SCOPES: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Shared,
    Exclusive,
}

/// What a lock covers. `None` is the whole store, and sorts first.
type Target = Option<Partition>;

#[derive(Clone, Debug)]
pub(super) struct Locks {
    store: u64,
    modes: BTreeMap<Target, Mode>,
}

impl Locks {
    /// What a trace says that a writer waits for.
    pub(super) const WHAT: &str = "PostgreSQL's advisory locks";
    const WAIT: &str = "SELECT CASE WHEN alone THEN pg_advisory_xact_lock(id) \
                        ELSE pg_advisory_xact_lock_shared(id) END \
                        FROM unnest($1, $2) AS wanted(id, alone)";
    pub(super) const TRY: &str = "SELECT coalesce(bool_and(CASE WHEN alone \
                                  THEN pg_try_advisory_xact_lock(id) \
                                  ELSE pg_try_advisory_xact_lock_shared(id) END), true) AS held \
                                  FROM unnest($1, $2) AS wanted(id, alone)";

    pub(super) fn new(schema: &str) -> Self {
        Self {
            store: xxh3_64(format!("memcore {schema}").as_bytes()),
            modes: BTreeMap::from([(None, Mode::Shared)]),
        }
    }

    pub(super) fn whole_store(schema: &str) -> Self {
        let mut locks = Self::new(schema);
        locks.add_whole_store();
        locks
    }

    fn has_whole_store(&self) -> bool {
        self.modes.get(&None) == Some(&Mode::Exclusive)
    }

    /// Replaces the set with an exclusive lock on the whole store. Returns the locks that are new.
    pub(super) fn add_whole_store(&mut self) -> Self {
        let missing = if self.has_whole_store() { None } else { Some((None, Mode::Exclusive)) };
        self.modes = BTreeMap::from([(None, Mode::Exclusive)]);
        Self { store: self.store, modes: missing.into_iter().collect() }
    }

    /// Adds a lock on each partition. Returns the locks that are new.
    pub(super) fn add(
        &mut self,
        partitions: impl IntoIterator<Item = Partition>,
        mode: Mode,
    ) -> Self {
        let is_missing =
            |target: &Target| !self.has_whole_store() && self.modes.get(target) < Some(&mode);
        let mut missing = BTreeMap::new();
        missing.extend(partitions.into_iter().map(Some).filter(is_missing).map(|it| (it, mode)));
        self.modes.extend(&missing);
        if self.modes.len() > MOST_SCOPES {
            self.add_whole_store()
        } else {
            Self { store: self.store, modes: missing }
        }
    }

    /// Adds the locks that a read needs. Returns those that are new.
    pub(super) fn add_for_reading(&mut self, read_set: &ReadSet) -> Self {
        match read_set {
            ReadSet::Partitions(partitions) => self.add(partitions.iter().copied(), Mode::Shared),
            ReadSet::WholeStore => self.add_whole_store(),
        }
    }

    /// Adds the locks that a batch needs. Returns those that are new.
    pub(super) fn add_for_changing(&mut self, batch: &Batch) -> Result<Self> {
        // Every writer checks the features once, under its share of the whole store's lock.
        if batch.contains_key(&features_key()) {
            return Ok(self.add_whole_store());
        }
        // No two transactions add the same key to the journal, so those rows need no lock.
        let keys = batch.keys().filter(|key| unstamped(key).is_none());
        Ok(self.add(keys.map(Key::lock).collect::<Result<Vec<_>>>()?, Mode::Exclusive))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.modes.is_empty()
    }

    /// Returns a statement that waits for each lock in key order. It cannot deadlock as long as the
    /// transaction holds no lock yet.
    pub(super) fn waiting(&self) -> Statement<'static> {
        self.bound_to(Self::WAIT)
    }

    /// Returns a query for the oldest transaction that has a lock on the store and waits for none:
    /// its process, and a description. The server hides the state of another role's.
    pub(super) fn oldest_holder(&self) -> Statement<'static> {
        const HOLDER: &str = "SELECT pid, concat('that of server process ', pid, \
            ' of role ' || usename, ' from ' || host(client_addr), ', ' || state, \
            ' for ' || date_trunc('second', clock_timestamp() - state_change)) \
            FROM pg_locks JOIN pg_stat_activity USING (pid) \
            WHERE locktype = 'advisory' AND granted AND datname = current_database() \
            AND (classid::bigint << 32 | objid::bigint) = $1 AND objsubid = 1 \
            AND cardinality(pg_blocking_pids(pid)) = 0 ORDER BY xact_start LIMIT 1";
        Statement::query(HOLDER).with(self.id(None).cast_signed(), Type::INT8)
    }

    fn id(&self, target: Target) -> u64 {
        target.map_or(self.store, |partition| xxh3_64_with_seed(&partition.0, self.store))
    }

    /// Returns `sql` with the lock ids and modes bound as its first two parameters.
    pub(super) fn bound_to<'a>(&self, sql: &'a str) -> Statement<'a> {
        let (ids, alone): (Vec<_>, Vec<_>) = self
            .modes
            .iter()
            .map(|(target, mode)| (self.id(*target).cast_signed(), *mode == Mode::Exclusive))
            .unzip();
        Statement::query(sql).with(ids, Type::INT8_ARRAY).with(alone, Type::BOOL_ARRAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two versions of memcore exclude each other only if they agree on these lock ids.
    #[test]
    fn the_ids_are_those_of_format_1() {
        let locks = Locks::new("memcore");
        assert_eq!(
            [None, Some(Partition([7; 16]))].map(|target| locks.id(target)),
            [0xc6a6_abfc_1da7_4af1, 0xd1fe_6817_c19f_8cb7]
        );
    }
}
