//! Uncommitted changes, readable as an overlay on the stored rows.

use std::collections::{BTreeMap, BTreeSet};

use super::{Batch, Horizon, Key, Partition, Reader, Remote, Row, Span, Table, Visit};
use crate::model::Result;
use crate::model::codec::Codec;

pub(crate) struct Staged<'a> {
    base: &'a dyn Reader,
    changes: Batch,
}

impl<'a> Staged<'a> {
    pub(crate) fn new(base: &'a dyn Reader) -> Self {
        Self::resume(base, Batch::new())
    }

    pub(crate) fn resume(base: &'a dyn Reader, changes: Batch) -> Self {
        Self { base, changes }
    }

    pub(crate) fn reader(&self) -> &dyn Reader {
        self
    }

    pub(crate) fn put(&mut self, key: Key, value: &impl Codec) {
        self.put_bytes(key, value.to_bytes());
    }

    pub(crate) fn put_bytes(&mut self, key: Key, value: Vec<u8>) {
        self.changes.insert(key, Some(value));
    }

    pub(crate) fn delete(&mut self, key: Key) {
        self.changes.insert(key, None);
    }

    pub(crate) fn delete_span(&mut self, span: Span) -> Result<()> {
        let mut keys = Vec::new();
        self.reader().for_each_page(span.keys_only(), |page| {
            keys.extend(page.into_iter().map(|(key, _)| key));
            Ok(())
        })?;
        self.changes.extend(keys.into_iter().map(|key| (key, None)));
        Ok(())
    }

    /// Deletes the rows of many spans, in few round trips.
    pub(crate) fn delete_spans(&mut self, spans: impl IntoIterator<Item = Span>) -> Result<()> {
        let spans: Vec<_> = spans.into_iter().map(Span::keys_only).collect();
        for batch in spans.chunks(1024) {
            let rows = self.scan_many(batch)?.into_iter().flatten();
            self.changes.extend(rows.map(|(key, _)| (key, None)));
        }
        Ok(())
    }

    /// Takes back the changes to a scope that would store what it has already, as most of a
    /// rebuild's do. A row that cannot be read is written.
    pub(crate) fn drop_unchanged(&mut self, partition: Partition) {
        let Span { start, end, .. } = partition.all();
        let puts = self.changes.range(start..end).filter(|(_, row)| row.is_some());
        let keys: Vec<_> = puts.map(|(key, _)| key.clone()).collect();
        for batch in keys.chunks(4096) {
            let _ = self.base.visit_many(batch, &mut |at, stored| {
                if self.changes[&batch[at]].as_deref() == stored {
                    self.changes.remove(&batch[at]);
                }
                Ok(())
            });
        }
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// Returns the reader without these changes.
    pub(crate) fn base(&self) -> &'a dyn Reader {
        self.base
    }

    /// Returns the changes to a table, in every partition.
    pub(crate) fn changes_to(&self, table: Table) -> impl Iterator<Item = (&Key, Option<&[u8]>)> {
        let changes = self.changes.iter().filter(move |(key, _)| key.is_in(table));
        changes.map(|(key, row)| (key, row.as_deref()))
    }

    pub(crate) fn into_changes(self) -> Batch {
        self.changes
    }

    /// `first` is what the base gives for the span.
    fn scan_changed(&self, span: &Span, first: Vec<Row>) -> Result<Vec<Row>> {
        let mut first = Some(first);
        let mut rows = Vec::new();
        let mut rest = span.clone();
        // Deletions may empty a page of the base, so read pages until there are enough rows.
        let mut page_rows = span.limit;
        while rows.len() < span.limit && !rest.is_empty() {
            let next = || self.base.scan(rest.clone().limit(page_rows));
            let stored = first.take().map_or_else(next, Ok)?;
            let mut covered = rest.clone();
            match stored.last().filter(|_| stored.len() == page_rows) {
                Some((last, _)) if span.descending => {
                    (covered.start, rest.end) = (last.clone(), last.clone())
                }
                Some((last, _)) => (covered.end, rest.start) = (last.successor(), last.successor()),
                None => rest.start = rest.end.clone(),
            }
            let mut merged: BTreeMap<Key, Vec<u8>> =
                stored.into_iter().filter(|(key, _)| !self.changes.contains_key(key)).collect();
            let puts = self
                .changes
                .range(covered.start..covered.end)
                .filter_map(|(key, value)| Some((key, value.as_ref()?)));
            let own = |(key, value): (&Key, &Vec<u8>)| (key.clone(), value.clone());
            if span.descending {
                merged.extend(puts.rev().take(span.limit).map(own));
                rows.extend(merged.into_iter().rev());
            } else {
                merged.extend(puts.take(span.limit).map(own));
                rows.extend(merged);
            }
            page_rows = page_rows.saturating_mul(2);
        }
        rows.truncate(span.limit);
        Ok(rows)
    }

    fn changes_within(&self, span: &Span) -> bool {
        !span.is_empty() && self.changes.range(&span.start..&span.end).next().is_some()
    }
}

impl Reader for Staged<'_> {
    fn visit_many(&self, keys: &[Key], visit: &mut Visit<'_>) -> Result<()> {
        let [key] = keys else {
            let rows = self.get_many(keys)?;
            return rows.iter().enumerate().try_for_each(|(at, row)| visit(at, row.as_deref()));
        };
        match self.changes.get(key) {
            Some(row) => visit(0, row.as_deref()),
            None => self.base.visit_many(keys, visit),
        }
    }

    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        let changed: Vec<_> = keys.iter().map(|key| self.changes.get(key)).collect();
        if changed.iter().all(Option::is_none) {
            return self.base.get_many(keys);
        }
        let unchanged: Vec<_> = keys
            .iter()
            .zip(&changed)
            .filter(|(_, row)| row.is_none())
            .map(|(key, _)| key.clone())
            .collect();
        let mut stored =
            if unchanged.is_empty() { Vec::new() } else { self.base.get_many(&unchanged)? }
                .into_iter();
        Ok(changed
            .into_iter()
            .map(|row| row.cloned().unwrap_or_else(|| stored.next().flatten()))
            .collect())
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        let scan = |(span, stored)| {
            if self.changes_within(span) { self.scan_changed(span, stored) } else { Ok(stored) }
        };
        spans.iter().zip(self.base.scan_many(spans)?).map(scan).collect()
    }

    fn format(&self) -> Result<u64> {
        self.base.format()
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        let mut candidates: BTreeSet<_> = self.base.partitions()?.into_iter().collect();
        for key in self.changes.keys() {
            candidates.insert(key.partition()?);
        }
        candidates.remove(&Partition::STORE);
        let firsts: Vec<_> = candidates.iter().map(|partition| partition.all().limit(1)).collect();
        let found = candidates.into_iter().zip(self.scan_many(&firsts)?);
        Ok(found.filter(|(_, rows)| !rows.is_empty()).map(|(partition, _)| partition).collect())
    }

    fn remote(&self) -> Option<&dyn Remote> {
        self.base.remote()
    }

    fn horizon(&self) -> Result<Option<Horizon>> {
        self.base.horizon()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::{RedbStorage, Storage, WaitOptions};

    #[test]
    fn scans_agree_with_a_plain_map() {
        let folder = tempfile::tempdir().unwrap();
        let storage =
            RedbStorage::open(folder.path(), WaitOptions::default(), 1 << 20, true).unwrap();
        let key = |byte: u8| Partition([1; 16]).key(Table::Paths, &[&[byte]]);
        let stored: Batch = (0..60).step_by(2).map(|byte| (key(byte), Some(vec![byte]))).collect();
        storage.write(&mut |_| Ok(stored.clone())).unwrap();
        let snapshot = storage.snapshot().unwrap();

        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let changes: Batch = (0..random.usize(..80))
                .map(|_| (key(random.u8(..60)), (random.u8(..4) == 0).then(|| vec![99])))
                .collect();
            let mut span = Span::between(key(random.u8(..40)), key(random.u8(20..70)))
                .limit(random.usize(1..12));
            span.descending = random.bool();

            let mut all = stored.clone();
            all.extend(changes.clone());
            let within = all.into_iter().filter(|(key, _)| (&span.start..&span.end).contains(&key));
            let mut expected: Vec<Row> =
                within.filter_map(|(key, value)| Some((key, value?))).collect();
            if span.descending {
                expected.reverse();
            }
            expected.truncate(span.limit);
            assert_eq!(Staged::resume(&*snapshot, changes).reader().scan(span).unwrap(), expected);
        }
    }
}
