//! Rows in redb's one table. Each carries checksums of its key and value, so that damage to one
//! value costs only that row, and not its whole page.

use std::collections::VecDeque;
use std::ops::Bound;
use std::sync::Mutex;

use redb::{AccessGuard, ReadableTable, TableDefinition};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::about;
use super::errors::{catch_corruption, translate};
use crate::model::{Error, Result};
use crate::storage::format::{check_features, features_key};
use crate::storage::{Batch, FORMAT, Key, Partition, Reader, Row, Span, Visit, lock};

type Bytes = &'static [u8];
pub(super) type ReadOnly = redb::ReadOnlyTable<Bytes, Bytes>;

pub(super) const ROWS: TableDefinition<Bytes, Bytes> = TableDefinition::new("rows");

const SHORTEST_RUN: usize = 6;

pub(super) struct Rows<T> {
    table: T,
    format: u64,
    /// In a write, the rows that are one to a scope and were found missing. Each change of a batch
    /// asks again for the states and policies of all the scopes around it, and most have none.
    absent: Option<Mutex<FxHashSet<Key>>>,
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_le_bytes()
}

fn verified_value(stored: &[u8]) -> Option<&[u8]> {
    stored
        .split_first_chunk::<8>()
        .filter(|(sums, value)| sums[4..] == checksum(value))
        .map(|(_, value)| value)
}

fn checked_value<'a>(value: &'a AccessGuard<'_, Bytes>) -> Result<&'a [u8]> {
    verified_value(value.value()).ok_or_else(|| Error::corrupt("a row does not match its checksum"))
}

/// Returns true if every key is intact and exactly one value is damaged. That value then explains
/// the page's checksum failure, so the other rows can be trusted.
pub(super) fn have_one_damaged_value(rows: &[(&[u8], &[u8])]) -> bool {
    rows.iter().all(|(key, stored)| stored.starts_with(&checksum(key)))
        && rows.iter().filter(|(_, stored)| verified_value(stored).is_none()).count() == 1
}

fn with_checksums<'a>(key: &[u8], value: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    buffer.extend([checksum(key), checksum(value)].as_flattened());
    buffer.extend_from_slice(value);
    buffer
}

impl Rows<ReadOnly> {
    /// Opens a snapshot's rows, if this version can read them. A newer one may have changed the
    /// format or added a feature since the store was opened.
    pub(super) fn read(transaction: &redb::ReadTransaction) -> Result<Self> {
        let format = about::read(&transaction.open_table(about::TABLE).map_err(translate)?)?;
        let table = transaction.open_table(ROWS).map_err(translate)?;
        let rows = Self { table, format, absent: None };
        rows.check_features().map(|()| rows)
    }
}

impl<'a> Rows<redb::Table<'a, Bytes, Bytes>> {
    pub(super) fn open(transaction: &'a redb::WriteTransaction) -> Result<Self> {
        let table = transaction.open_table(ROWS).map_err(translate)?;
        Ok(Self { table, format: FORMAT, absent: Some(Mutex::default()) })
    }

    pub(super) fn apply(&mut self, batch: Batch) -> Result<()> {
        self.absent = Some(Mutex::default());
        let mut puts = VecDeque::with_capacity(batch.len());
        let mut buffer = Vec::new();
        for (key, value) in batch {
            match value {
                Some(value) => puts.push_back((key, value)),
                None => drop(self.table.remove(key.0.as_slice()).map_err(translate)?),
            }
        }
        while !puts.is_empty() {
            if !self.put_run(&mut puts, &mut buffer)? {
                for (Key(key), value) in puts.drain(..puts.len().min(SHORTEST_RUN)) {
                    self.table
                        .insert(key.as_slice(), with_checksums(&key, &value, &mut buffer))
                        .map_err(translate)?;
                }
            }
        }
        Ok(())
    }

    /// Inserts the leading rows through a cursor, if at least `SHORTEST_RUN` of them fall between
    /// the same two stored keys. A cursor builds each page once and fills it. Returns false if it
    /// inserted nothing.
    fn put_run(&mut self, puts: &mut VecDeque<Row>, buffer: &mut Vec<u8>) -> Result<bool> {
        let (Some((Key(first), _)), Some((last, _))) = (puts.front(), puts.get(SHORTEST_RUN - 1))
        else {
            return Ok(false);
        };
        let mut cursor =
            self.table.lower_bound_mut(Bound::Included(first.as_slice())).map_err(translate)?;
        let end = cursor.peek_next().map_err(translate)?.map(|(key, _)| Key(key.value().to_vec()));
        let fits = |key: &Key| end.as_ref().is_none_or(|end| key < end);
        let length = if fits(last) { puts.partition_point(|(key, _)| fits(key)) } else { 0 };
        for (Key(key), value) in puts.drain(..length) {
            cursor
                .insert_before(key.as_slice(), with_checksums(&key, &value, buffer))
                .map_err(translate)?;
        }
        cursor.close().map_err(translate).map(|()| length > 0)
    }
}

impl<T: ReadableTable<Bytes, Bytes>> Rows<T> {
    pub(super) fn check_features(&self) -> Result<()> {
        self.visit_many(&[features_key()], &mut |_, row| check_features(row))
    }

    /// Returns a cursor just before `key`.
    fn seek(&self, key: &[u8]) -> Result<redb::Cursor<'_, Bytes, Bytes>> {
        self.table.lower_bound(Bound::Included(key)).map_err(translate)
    }

    fn scan(&self, span: &Span) -> Result<Vec<Row>> {
        let mut rows: Vec<Row> = Vec::new();
        let mut cursor = self.seek(if span.descending { &span.end.0 } else { &span.start.0 })?;
        while rows.len() < span.limit {
            let Some((key, value)) =
                if span.descending { cursor.prev() } else { cursor.next() }.map_err(translate)?
            else {
                break;
            };
            let key = key.value();
            if !(span.start.0.as_slice()..span.end.0.as_slice()).contains(&key) {
                break;
            }
            rows.push((
                Key(key.to_vec()),
                if span.keys_only { Vec::new() } else { checked_value(&value)?.to_vec() },
            ));
        }
        Ok(rows)
    }
}

impl<T: ReadableTable<Bytes, Bytes>> Reader for Rows<T> {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut values = Vec::with_capacity(keys.len());
        self.visit_many(keys, &mut |_, value| {
            values.push(value.map(<[u8]>::to_vec));
            Ok(())
        })?;
        Ok(values)
    }

    fn visit_many(&self, keys: &[Key], visit: &mut Visit<'_>) -> Result<()> {
        catch_corruption(|| {
            keys.iter().enumerate().try_for_each(|(index, key)| {
                let absent = self.absent.as_ref().filter(|_| key.rest().len() <= 1);
                if absent.is_some_and(|absent| lock(absent).contains(key)) {
                    return visit(index, None);
                }
                let value = self.table.get(key.0.as_slice()).map_err(translate)?;
                if let (Some(absent), None) = (absent, &value) {
                    lock(absent).insert(key.clone());
                }
                visit(index, value.as_ref().map(checked_value).transpose()?)
            })
        })
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        catch_corruption(|| spans.iter().map(|span| self.scan(span)).collect())
    }

    fn format(&self) -> Result<u64> {
        Ok(self.format)
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        catch_corruption(|| {
            let mut partitions = Vec::new();
            let mut from = Partition::STORE.all().end;
            while let Some((key, _)) = self.seek(&from.0)?.peek_next().map_err(translate)? {
                let partition = Key(key.value().to_vec()).partition()?;
                partitions.push(partition);
                from = partition.all().end.max(Key(key.value().to_vec()).successor());
            }
            Ok(partitions)
        })
    }
}
