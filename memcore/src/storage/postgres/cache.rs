//! The rows that one transaction has read, and those that it will ask for next.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::thread::{self, ThreadId};

use super::preloaded::Preloaded;
use crate::model::{Error, Result};
use crate::storage::{Hint, Key, Row, Span};

/// Rows are kept up to this size, because the layers above read some of them many times.
const MOST_BYTES: usize = 16 << 20;
const ROW_OVERHEAD: usize = 100;

/// One step from a row to the row whose key is `prefix` and then part of the first one's value.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub(super) source: Key,
    pub(super) prefix: Key,
    pub(super) start: usize,
    pub(super) length: usize,
}

/// The rows that one round trip asks for.
#[derive(Clone, Default)]
pub(super) struct Wanted {
    pub(super) keys: BTreeSet<Key>,
    pub(super) spans: HashSet<Span>,
    /// Those of the spans whose rows will be read by key.
    pub(super) ranges: HashSet<Span>,
    pub(super) links: BTreeSet<Link>,
}

impl Wanted {
    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.spans.is_empty()
    }
}

/// How deep a thread is in rehearsals, and how many of its reads have lacked a row.
#[derive(Default)]
pub(super) struct Rehearsing {
    depth: usize,
    pub(super) misses: u64,
}

#[derive(Default)]
pub(super) struct RowCache {
    rows: HashMap<Key, Option<Vec<u8>>>,
    scans: HashMap<Span, Vec<Row>>,
    /// The start and end of each span in which a key that `rows` lacks has no row.
    ranges: BTreeMap<Key, Key>,
    bytes: usize,
    pub(super) noted: Wanted,
    rehearsing: HashMap<ThreadId, Rehearsing>,
    /// How many callers need every row to stay.
    pub(super) keepers: usize,
    pub(super) preloaded: Preloaded,
}

impl RowCache {
    pub(super) fn begin_rehearsal(&mut self) {
        self.rehearsing.entry(thread::current().id()).or_default().depth += 1;
    }

    pub(super) fn end_rehearsal(&mut self) {
        if let Some(own) = self.own_rehearsal() {
            own.depth -= 1;
        }
        self.rehearsing.retain(|_, rehearsing| rehearsing.depth > 0);
    }

    pub(super) fn own_rehearsal(&mut self) -> Option<&mut Rehearsing> {
        self.rehearsing.get_mut(&thread::current().id())
    }

    /// Fails within a rehearsal, which makes no round trip.
    pub(super) fn check_may_fetch(&mut self) -> Result<()> {
        let Some(own) = self.own_rehearsal() else { return Ok(()) };
        own.misses += 1;
        Err(Error::storage("a row has not been fetched yet"))
    }

    /// Forgets every row if there are too many, and nobody relies on them.
    pub(super) fn trim(&mut self) {
        if self.bytes > MOST_BYTES && self.keepers == 0 && self.rehearsing.is_empty() {
            (self.rows, self.scans, self.ranges, self.bytes) = Default::default();
        }
    }

    /// Forgets every row, and hands over those that were preloaded. Not for use in a rehearsal.
    pub(super) fn clear(&mut self) -> Preloaded {
        std::mem::take(self).preloaded
    }

    fn knows(&self, key: &Key) -> bool {
        self.preloaded.around(key).is_some()
            || self.rows.contains_key(key)
            || self.ranges.range(..=key).next_back().is_some_and(|(_, end)| key < end)
    }

    /// Notes the rows that are not cached. Returns true if there are any.
    pub(super) fn note(&mut self, keys: &[Key], spans: &[Span]) -> bool {
        let keys: Vec<_> = keys.iter().filter(|key| !self.knows(key)).collect();
        let spans = spans.iter().filter(|span| self.preloaded.covering(span).is_none());
        let is_unknown = |span: &&Span| !span.is_empty() && !self.scans.contains_key(span);
        let spans: Vec<_> = spans.filter(is_unknown).collect();
        let lacks_any = !(keys.is_empty() && spans.is_empty());
        self.noted.keys.extend(keys.into_iter().cloned());
        self.noted.spans.extend(spans.into_iter().cloned());
        lacks_any
    }

    pub(super) fn note_hint(&mut self, hint: Hint) {
        match hint {
            Hint::Within(span) => {
                let whole = Span::between(span.start, span.end);
                if self.note(&[], std::slice::from_ref(&whole)) {
                    self.noted.ranges.insert(whole);
                }
            }
            // Once the source is known, its reader can name the rows itself.
            Hint::Following { source, bytes, prefixes } => {
                if self.note(std::slice::from_ref(&source), &[]) {
                    let (start, length) = (bytes.start, bytes.len());
                    let link = |prefix| Link { source: source.clone(), prefix, start, length };
                    self.noted.links.extend(prefixes.into_iter().map(link));
                }
            }
        }
    }

    /// Returns what would fetch all of these rows again.
    pub(super) fn contents(&self) -> Wanted {
        let range = |(start, end): (&Key, &Key)| Span::between(start.clone(), end.clone());
        Wanted {
            keys: self.rows.keys().cloned().collect(),
            spans: self.scans.keys().cloned().collect(),
            ranges: self.ranges.iter().map(range).collect(),
            links: BTreeSet::new(),
        }
    }

    pub(super) fn row(&self, key: &Key) -> Option<&[u8]> {
        match self.preloaded.around(key) {
            Some(block) => block.row(key),
            None => self.rows.get(key)?.as_deref(),
        }
    }

    pub(super) fn scan(&self, span: &Span) -> Vec<Row> {
        match self.preloaded.covering(span) {
            Some(block) => block.scan(span),
            None => self.scans.get(span).cloned().unwrap_or_default(),
        }
    }

    /// Keeps the answer to `wanted`: the rows that were `found` by key, and each span's.
    pub(super) fn add(
        &mut self,
        wanted: &Wanted,
        mut found: HashMap<Key, Vec<u8>>,
        scans: impl Iterator<Item = (Span, Vec<Row>)>,
    ) {
        let target = |Link { source, prefix, start, length }: &Link| {
            Some(Key([&prefix.0, found.get(source)?.get(*start..start + length)?].concat()))
        };
        let mut keys: BTreeSet<_> = wanted.links.iter().filter_map(target).collect();
        keys.extend(wanted.keys.iter().cloned());
        for key in keys {
            let value = found.remove(&key);
            self.add_row(key, value);
        }
        for (span, rows) in scans {
            if wanted.ranges.contains(&span) {
                rows.iter().for_each(|(key, value)| self.add_row(key.clone(), Some(value.clone())));
                self.ranges.insert(span.start.clone(), span.end.clone());
            }
            self.bytes += ROW_OVERHEAD;
            self.bytes += rows.iter().map(|(_, value)| ROW_OVERHEAD + value.len()).sum::<usize>();
            self.scans.insert(span, rows);
        }
    }

    fn add_row(&mut self, key: Key, value: Option<Vec<u8>>) {
        self.bytes += ROW_OVERHEAD + value.as_ref().map_or(0, Vec::len);
        self.rows.insert(key, value);
    }
}
