//! The rows that one transaction has read, and those that it will ask for next.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::thread::{self, ThreadId};

use crate::model::{Error, Result};
use crate::storage::{Key, Row, Span};

/// Rows are kept up to this size, because the layers above read some of them many times.
const MOST_BYTES: usize = 16 << 20;
const ROW_OVERHEAD: usize = 100;

/// The rows that one round trip asks for.
#[derive(Clone, Default)]
pub(super) struct Wanted {
    pub(super) keys: BTreeSet<Key>,
    pub(super) spans: HashSet<Span>,
}

impl Wanted {
    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.spans.is_empty()
    }
}

#[derive(Default)]
pub(super) struct RowCache {
    rows: HashMap<Key, Option<Vec<u8>>>,
    scans: HashMap<Span, Vec<Row>>,
    bytes: usize,
    pub(super) noted: Wanted,
    /// A thread is listed once for each rehearsal that it is in.
    rehearsing: Vec<ThreadId>,
    /// How many reads have ended a rehearsal.
    pub(super) misses: u64,
    /// How many callers need every row to stay.
    pub(super) keepers: usize,
}

impl RowCache {
    pub(super) fn begin_rehearsal(&mut self) {
        self.rehearsing.push(thread::current().id());
    }

    pub(super) fn end_rehearsal(&mut self) {
        let own = self.rehearsing.iter().position(|id| *id == thread::current().id());
        own.map(|index| self.rehearsing.swap_remove(index));
    }

    /// Fails within a rehearsal, which makes no round trip.
    pub(super) fn check_may_fetch(&mut self) -> Result<()> {
        if !self.rehearsing.contains(&thread::current().id()) {
            return Ok(());
        }
        self.misses += 1;
        Err(Error::storage("a row has not been fetched yet"))
    }

    /// Forgets every row if there are too many, and nobody relies on them.
    pub(super) fn trim(&mut self) {
        if self.bytes > MOST_BYTES && self.keepers == 0 && self.rehearsing.is_empty() {
            (self.rows, self.scans, self.bytes) = Default::default();
        }
    }

    /// Notes the rows that are not cached. Returns true if there are any.
    pub(super) fn note(&mut self, keys: &[Key], spans: &[Span]) -> bool {
        let keys: Vec<_> = keys.iter().filter(|key| !self.rows.contains_key(key)).collect();
        let is_unknown = |span: &&Span| !span.is_empty() && !self.scans.contains_key(span);
        let spans: Vec<_> = spans.iter().filter(is_unknown).collect();
        let lacks_any = !(keys.is_empty() && spans.is_empty());
        self.noted.keys.extend(keys.into_iter().cloned());
        self.noted.spans.extend(spans.into_iter().cloned());
        lacks_any
    }

    pub(super) fn row(&self, key: &Key) -> Option<&[u8]> {
        self.rows.get(key)?.as_deref()
    }

    pub(super) fn scan(&self, span: &Span) -> &[Row] {
        self.scans.get(span).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_row(&mut self, key: Key, value: Option<Vec<u8>>) {
        self.bytes += ROW_OVERHEAD + value.as_ref().map_or(0, Vec::len);
        self.rows.insert(key, value);
    }

    pub(super) fn add_scan(&mut self, span: Span, rows: Vec<Row>) {
        self.bytes += ROW_OVERHEAD;
        self.bytes += rows.iter().map(|(_, value)| ROW_OVERHEAD + value.len()).sum::<usize>();
        self.scans.insert(span, rows);
    }
}
