//! Spans that are in memory whole, packed so that a row takes little more than its bytes.

use std::collections::BTreeMap;

use crate::storage::{Key, Row, Size, Span};

/// The spans by their starts. None overlaps another.
#[derive(Default)]
pub(super) struct Preloaded(BTreeMap<Key, Block>);

/// The rows of one span, in order.
pub(super) struct Block {
    span: Span,
    bytes: Vec<u8>,
    /// Where each row's key starts, where its value starts, and where that ends.
    rows: Vec<[usize; 3]>,
}

impl Block {
    pub(super) const ROW_OVERHEAD: usize = size_of::<[usize; 3]>();

    pub(super) fn new(span: &Span, size: Size) -> Self {
        let bytes = Vec::with_capacity(size.bytes - size.rows * Self::ROW_OVERHEAD);
        Self { span: span.clone(), bytes, rows: Vec::with_capacity(size.rows) }
    }

    pub(super) fn count(&self) -> usize {
        self.rows.len()
    }

    /// Returns the part of its span after the rows that it has so far.
    pub(super) fn rest(&self) -> Span {
        let after = self.rows.last().map(|row| Key(self.key(row).to_vec()).successor());
        Span::between(after.unwrap_or_else(|| self.span.start.clone()), self.span.end.clone())
    }

    pub(super) fn push(&mut self, key: &[u8], value: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(value);
        self.rows.push([start, start + key.len(), self.bytes.len()]);
    }

    fn key(&self, [start, middle, _]: &[usize; 3]) -> &[u8] {
        &self.bytes[*start..*middle]
    }

    fn value(&self, [_, middle, end]: &[usize; 3]) -> &[u8] {
        &self.bytes[*middle..*end]
    }

    /// Returns how many rows come before this key.
    fn position(&self, key: &Key) -> usize {
        self.rows.partition_point(|row| self.key(row) < key.0.as_slice())
    }

    pub(super) fn row(&self, key: &Key) -> Option<&[u8]> {
        let row = self.rows.get(self.position(key))?;
        (self.key(row) == key.0).then(|| self.value(row))
    }

    pub(super) fn scan(&self, span: &Span) -> Vec<Row> {
        let within = self.rows.get(self.position(&span.start)..self.position(&span.end));
        let within = within.unwrap_or_default().iter();
        let own = |row| {
            let value = if span.keys_only { &[][..] } else { self.value(row) };
            (Key(self.key(row).to_vec()), value.to_vec())
        };
        if span.descending {
            within.rev().take(span.limit).map(own).collect()
        } else {
            within.take(span.limit).map(own).collect()
        }
    }
}

impl Preloaded {
    /// Returns the block that has this key's row, if there is such a row.
    pub(super) fn around(&self, key: &Key) -> Option<&Block> {
        let (_, block) = self.0.range(..=key).next_back()?;
        Some(block).filter(|block| *key < block.span.end)
    }

    /// Returns the block that has every row of this span.
    pub(super) fn covering(&self, span: &Span) -> Option<&Block> {
        self.around(&span.start).filter(|block| span.end <= block.span.end)
    }

    /// Takes out the block of exactly this span.
    pub(super) fn take(&mut self, span: &Span) -> Option<Block> {
        self.0.remove(&span.start).filter(|block| block.span.end == span.end)
    }

    pub(super) fn insert(&mut self, block: Block) {
        self.0.insert(block.span.start.clone(), block);
    }
}
