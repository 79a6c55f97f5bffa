//! How a row is addressed: its scope's partition, its table, then its own key.

use crate::model::codec::{Codec, malformed};
use crate::model::{Digest, Partition, Result, Scope};

impl Partition {
    pub(super) const BYTES: usize = 16;

    /// Holds the rows that belong to no scope. It sorts first, and is never listed as a scope's.
    pub(super) const STORE: Self = Self([0; Self::BYTES]);

    /// Ends a fleet's partition. An overlay names its base by partition alone, and those outside
    /// the fleet must be able to tell such a base without reading it.
    const FLEET_SUFFIX: &[u8] = b"fleet";

    pub(crate) fn of(scope: &Scope) -> Self {
        let mut own = Self(Digest::in_domain("memcore scope 1", &[&scope.to_bytes()]).prefix());
        if scope.fleet().is_some() {
            own.0[Self::BYTES - Self::FLEET_SUFFIX.len()..].copy_from_slice(Self::FLEET_SUFFIX);
        }
        own
    }

    pub(crate) fn is_of_a_fleet(self) -> bool {
        self.0.ends_with(Self::FLEET_SUFFIX)
    }

    pub(crate) fn key(self, table: Table, parts: &[&[u8]]) -> Key {
        let mut bytes = Vec::with_capacity(
            Self::BYTES + 1 + parts.iter().map(|part| part.len()).sum::<usize>(),
        );
        bytes.extend_from_slice(&self.0);
        bytes.push(table as u8);
        for part in parts {
            bytes.extend_from_slice(part);
        }
        Key(bytes)
    }

    /// Returns the span of the rows of `table` whose keys start with `parts`.
    pub(crate) fn span(self, table: Table, parts: &[&[u8]]) -> Span {
        Span::starting_with(self.key(table, parts))
    }

    /// Returns the span of the derived rows that every commit keeps up to date.
    pub(crate) fn derived(self) -> Span {
        Span::between(self.key(Table::FIRST_DERIVED, &[]), self.key(Table::Indexes, &[]))
    }

    /// Returns the span of the rows that are derived from no others.
    pub(crate) fn primary(self) -> Span {
        Span::between(self.all().start, self.key(Table::FIRST_DERIVED, &[]))
    }

    /// Returns the spans that listing records reads, which leave out the indexes for searching.
    pub(crate) fn without_indexes(self) -> [Span; 2] {
        [self.primary(), Span::between(self.key(Table::Heads, &[]), self.key(Table::Indexes, &[]))]
    }

    /// Returns the span of every row in the partition.
    pub(crate) fn all(self) -> Span {
        Span::starting_with(Key(self.0.to_vec()))
    }
}

/// The tables of a partition. The numbers are stored, and never change.
///
/// A commit's cost grows with the pages that it changes. So the rows that every write touches are
/// adjacent: the last entries, the state and the newest rows of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Table {
    TextHashes = 1,
    Proposals = 2,
    AllowedSecrets = 3,
    /// Only in the partition that belongs to no scope.
    Features = 4,
    /// Only in the partition that belongs to no scope.
    Journal = 24,
    /// Only in the partition that belongs to no scope, as are the next two.
    Tokens = 25,
    Sessions = 26,
    Receipts = 27,
    Deltas = 29,
    Entries = 30,
    State = 31,
    // The tables from here on are derived from the entries.
    IndexPending = 32,
    IndexSegments = 33,
    IndexFormer = 34,
    Heads = 35,
    Ids = 36,
    Paths = 37,
    PastPaths = 38,
    Sharers = 39,
    Checks = 40,
    BriefingIndex = 41,
    Policy = 42,
    Grants = 43,
    Invitations = 44,
    Dismissals = 45,
    Synced = 50,
    /// The derived indexes that a version may ignore, each under its name.
    Indexes = 128,
}

impl Table {
    const FIRST_DERIVED: Self = Self::IndexPending;
    /// The tables that servers keep, whose rows are keyed by a hash.
    pub(crate) const OF_ACCESS: [Self; 3] = [Self::Tokens, Self::Sessions, Self::Receipts];

    pub(crate) fn access_key(self, hash: &Digest) -> Key {
        Partition::STORE.key(self, &[&hash.0])
    }

    /// Returns the span of the rows whose hashes start with `prefix`.
    pub(crate) fn access_span(self, prefix: &[u8]) -> Span {
        Partition::STORE.span(self, &[prefix])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(pub(super) Vec<u8>);

impl Key {
    pub(crate) fn partition(&self) -> Result<Partition> {
        Partition::decode(&mut self.0.as_slice())
    }

    /// Returns what a write locks for this row: its partition, unless it is a server's. Those have
    /// a lock each, or else all writes with an idempotency key would take turns.
    #[cfg(feature = "postgres")]
    pub(super) fn lock(&self) -> Result<Partition> {
        let is_of_access = Table::OF_ACCESS.iter().any(|table| self.is_in(*table));
        match self.rest().first_chunk().filter(|_| is_of_access) {
            Some(hash) => Ok(Partition(*hash)),
            None => self.partition(),
        }
    }

    pub(crate) fn is_in(&self, table: Table) -> bool {
        self.0.get(Partition::BYTES) == Some(&(table as u8))
    }

    pub(crate) fn is_derived(&self) -> bool {
        self.0.get(Partition::BYTES).is_some_and(|table| *table >= Table::FIRST_DERIVED as u8)
    }

    /// Returns the bytes after the partition and table.
    pub(crate) fn rest(&self) -> &[u8] {
        self.0.get(Partition::BYTES + 1..).unwrap_or_default()
    }

    /// Returns the last `N` bytes.
    pub(crate) fn tail<const N: usize>(&self) -> Result<[u8; N]> {
        self.rest().last_chunk().copied().ok_or_else(|| malformed("has a short key"))
    }

    /// Returns the smallest key that is greater than this one.
    pub(crate) fn successor(&self) -> Self {
        Self([&self.0[..], &[0]].concat())
    }
}

/// The rows from `start` up to but not including `end`, within one partition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub(crate) start: Key,
    pub(crate) end: Key,
    pub(crate) descending: bool,
    pub(crate) limit: usize,
    /// Whether the reader may return empty values. It then need not read them, and a damaged value
    /// does not fail the scan.
    pub(crate) keys_only: bool,
}

impl Span {
    pub(crate) fn between(start: Key, end: Key) -> Self {
        Self { start, end, descending: false, limit: usize::MAX, keys_only: false }
    }

    fn starting_with(start: Key) -> Self {
        let mut end = start.0.clone();
        // No table is numbered 255, so the end key stays inside the partition.
        if end.len() == Partition::BYTES {
            end.push(u8::MAX);
        } else {
            while end.pop_if(|byte| *byte == u8::MAX).is_some() {}
            if let Some(last) = end.last_mut() {
                *last += 1;
            }
        }
        Self::between(start, Key(end))
    }

    pub(crate) fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    pub(crate) fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub(crate) fn keys_only(self) -> Self {
        Self { keys_only: true, ..self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.start >= self.end
    }
}
