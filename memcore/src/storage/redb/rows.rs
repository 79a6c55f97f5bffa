//! Rows in redb's one table. redb does not check pages as it reads them, so each row carries
//! checksums of its key and value.

use std::ops::Bound;

use redb::{AccessGuard, ReadableTable, TableDefinition};
use xxhash_rust::xxh3::xxh3_64;

use super::errors::{guarded, translate};
use crate::model::{Error, Result};
use crate::storage::{Batch, Key, Partition, Reader, Row, Span};

type Bytes = &'static [u8];
type Stored<'a> = (AccessGuard<'a, Bytes>, AccessGuard<'a, Bytes>);
pub(super) type ReadOnly = redb::ReadOnlyTable<Bytes, Bytes>;

pub(super) const ROWS: TableDefinition<Bytes, Bytes> = TableDefinition::new("rows");

pub(super) struct Rows<T>(pub(super) T);

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_le_bytes()
}

fn damaged() -> Error {
    Error::corrupt("a row does not match its checksum")
}

fn checked_key<'a>((key, value): &'a Stored<'_>) -> Result<&'a [u8]> {
    let key = key.value();
    if value.value().starts_with(&checksum(key)) { Ok(key) } else { Err(damaged()) }
}

fn checked_value((_, value): &Stored<'_>) -> Result<Vec<u8>> {
    match value.value().split_first_chunk::<8>() {
        Some((sums, value)) if sums[4..] == checksum(value) => Ok(value.to_vec()),
        _ => Err(damaged()),
    }
}

impl Rows<redb::Table<'_, Bytes, Bytes>> {
    pub(super) fn apply(&mut self, batch: &Batch) -> Result<()> {
        let mut sealed = Vec::new();
        for (Key(key), value) in batch {
            if let Some(value) = value {
                sealed.clear();
                sealed.extend([checksum(key), checksum(value)].as_flattened());
                sealed.extend_from_slice(value);
                self.0.insert(key.as_slice(), sealed.as_slice()).map_err(translate)?;
            } else {
                self.0.remove(key.as_slice()).map_err(translate)?;
            }
        }
        Ok(())
    }
}

impl<T: ReadableTable<Bytes, Bytes>> Rows<T> {
    /// A cursor just before `key`. The rows on both sides are checked, so that a damaged key or a
    /// wrong turn in the tree cannot pass for an absent row.
    fn seek(&self, key: &[u8]) -> Result<redb::Cursor<'_, Bytes, Bytes>> {
        let mut cursor = self.0.lower_bound(Bound::Included(key)).map_err(translate)?;
        let misplaced = || Error::corrupt("its rows are out of order");
        if let Some(after) = cursor.peek_next().map_err(translate)? {
            match checked_key(&after)?.cmp(key) {
                std::cmp::Ordering::Less => return Err(misplaced()),
                std::cmp::Ordering::Equal => return Ok(cursor),
                std::cmp::Ordering::Greater => {}
            }
        }
        match cursor.peek_prev().map_err(translate)? {
            Some(before) if checked_key(&before)? >= key => Err(misplaced()),
            _ => Ok(cursor),
        }
    }

    fn get(&self, Key(key): &Key) -> Result<Option<Vec<u8>>> {
        let found = self.seek(key)?.peek_next().map_err(translate)?;
        found.filter(|(stored, _)| stored.value() == key).as_ref().map(checked_value).transpose()
    }

    fn scan(&self, span: &Span) -> Result<Vec<Row>> {
        let mut rows: Vec<Row> = Vec::new();
        let mut cursor = self.seek(if span.descending { &span.end.0 } else { &span.start.0 })?;
        while rows.len() < span.limit {
            let Some(stored) = if span.descending { cursor.prev() } else { cursor.next() }.map_err(translate)? else {
                break;
            };
            let key = checked_key(&stored)?;
            if !(span.start.0.as_slice()..span.end.0.as_slice()).contains(&key) {
                break;
            }
            if rows.last().is_some_and(
                |(Key(last), _)| if span.descending { key >= last.as_slice() } else { key <= last.as_slice() },
            ) {
                return Err(Error::corrupt("its rows are out of order"));
            }
            rows.push((Key(key.to_vec()), if span.keys_only { Vec::new() } else { checked_value(&stored)? }));
        }
        Ok(rows)
    }
}

impl<T: ReadableTable<Bytes, Bytes>> Reader for Rows<T> {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        guarded(|| keys.iter().map(|key| self.get(key)).collect())
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        guarded(|| spans.iter().map(|span| self.scan(span)).collect())
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        guarded(|| {
            let (mut partitions, mut from) = (Vec::new(), Key(Vec::new()));
            while let Some((key, _)) = self.seek(&from.0)?.peek_next().map_err(translate)? {
                let partition = Key(key.value().to_vec()).partition()?;
                partitions.push(partition);
                from = partition.all().end.max(Key(key.value().to_vec()).successor());
            }
            Ok(partitions)
        })
    }
}
