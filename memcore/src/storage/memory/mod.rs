//! The back end for tests: rows in a persistent map, which last as long as the store is open.

use std::sync::{Arc, Mutex, TryLockError};

use arc_swap::ArcSwap;
use rpds::RedBlackTreeMapSync;

use super::os::PerProcess;
use super::{
    Evaluate, FORMAT, Key, Partition, Reader, Row, Snapshot, Span, Storage, WaitOptions, WriteParts,
};
use crate::model::Result;

pub(crate) struct MemoryStorage {
    committed: ArcSwap<Rows>,
    /// A forked child takes a lock of its own, since another thread may have held the parent's.
    writer: PerProcess<Mutex<()>>,
    wait_options: WaitOptions,
}

/// One state of the store. A clone shares its nodes, and later changes never show in it.
#[derive(Clone, Default)]
struct Rows(RedBlackTreeMapSync<Key, Vec<u8>>);

impl MemoryStorage {
    pub(crate) fn new(wait_options: WaitOptions) -> Self {
        Self { committed: ArcSwap::default(), writer: PerProcess::default(), wait_options }
    }

    fn rows(&self) -> Rows {
        Rows::clone(&self.committed.load())
    }
}

impl Storage for MemoryStorage {
    fn snapshot(&self) -> Result<Snapshot> {
        Ok(Box::new(self.rows()))
    }

    fn write(&self, evaluate: &mut Evaluate<'_>) -> Result<()> {
        self.write_in_parts(&mut |write| write(evaluate))
    }

    fn write_in_parts(&self, work: &mut WriteParts<'_>) -> Result<()> {
        self.writer.with(|writer, _| {
            let mut turn = None;
            self.wait_options.start().poll("another thread to finish writing", || {
                turn = match writer.try_lock() {
                    Ok(guard) => Some(guard),
                    // A writer that panicked committed nothing.
                    Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
                    Err(TryLockError::WouldBlock) => None,
                };
                Ok(turn.is_some())
            })?;
            let mut rows = self.rows();
            work(&mut |evaluate| {
                for (key, value) in evaluate(&rows)? {
                    match value {
                        Some(value) => rows.0.insert_mut(key, value),
                        None => drop(rows.0.remove_mut(&key)),
                    }
                }
                Ok(())
            })?;
            self.committed.store(Arc::new(rows));
            Ok(())
        })
    }

    fn upgrade(&self) -> Result<u64> {
        Ok(FORMAT)
    }

    /// There is nothing to rewrite, because a deleted row is freed with its last snapshot.
    fn purge(&self) -> Result<()> {
        Ok(())
    }
}

impl Rows {
    fn scan(&self, span: &Span) -> Vec<Row> {
        if span.is_empty() {
            return Vec::new();
        }
        let rows = self.0.range(span.start.clone()..span.end.clone());
        let own = |(key, value): (&Key, &Vec<u8>)| {
            (key.clone(), if span.keys_only { Vec::new() } else { value.clone() })
        };
        if span.descending {
            rows.rev().take(span.limit).map(own).collect()
        } else {
            rows.take(span.limit).map(own).collect()
        }
    }
}

impl Reader for Rows {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        Ok(keys.iter().map(|key| self.0.get(key).cloned()).collect())
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        Ok(spans.iter().map(|span| self.scan(span)).collect())
    }

    fn format(&self) -> Result<u64> {
        Ok(FORMAT)
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        let mut partitions = Vec::new();
        let mut from = Partition::STORE.all().end;
        while let Some((key, _)) = self.0.range(from..).next() {
            let partition = key.partition()?;
            partitions.push(partition);
            from = partition.all().end;
        }
        Ok(partitions)
    }
}
