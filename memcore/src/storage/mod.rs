//! Ordered byte tables, partitioned by scope. No rule about records lives here.

mod backends;
mod bulk;
pub(crate) mod files;
mod format;
mod journal;
mod keys;
mod memory;
mod os;
#[cfg(feature = "postgres")]
mod postgres;
mod redb;
mod remote;
mod staged;
mod wait;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) use self::backends::{IN_MEMORY, create_from, open};
use self::bulk::Bulk;
#[cfg(feature = "postgres")]
use self::bulk::Size;
use self::format::check_format;
pub(crate) use self::format::{FIRST_FORMAT, FORMAT, Feature, Preamble};
pub(crate) use self::journal::{Horizon, JournalId, Mark};
pub(crate) use self::keys::{Key, Span, Table};
pub(crate) use self::memory::MemoryStorage;
pub(crate) use self::os::PerProcess;
#[cfg(test)]
pub(crate) use self::redb::RedbStorage;
pub(crate) use self::remote::{Hint, Remote};
pub(crate) use self::staged::Staged;
pub(crate) use self::wait::WaitOptions;
pub(crate) use crate::model::Partition;
use crate::model::codec::Codec;
use crate::model::{Error, ErrorKind, Result, Timestamp};

pub(crate) type Row = (Key, Vec<u8>);

/// Changes to apply together: a value to put, or `None` to delete.
pub(crate) type Batch = BTreeMap<Key, Option<Vec<u8>>>;

/// A callback that reads the store and returns the changes to apply. It must have no side effects,
/// because a back end may call it more than once.
pub(crate) type Evaluate<'a> = dyn FnMut(&dyn Reader) -> Result<Batch> + 'a;

/// Evaluates one part of a larger write, once, and applies its changes for the later parts to read.
pub(crate) type WritePart<'a> = dyn FnMut(&mut Evaluate<'_>) -> Result<()> + 'a;

/// A callback that makes the parts of a write. A back end may call it again, to start afresh.
pub(crate) type WriteParts<'a> = dyn FnMut(&mut WritePart<'_>) -> Result<()> + 'a;

/// A callback that receives a key's index in the request, and its value.
pub(crate) type Visit<'a> = dyn FnMut(usize, Option<&[u8]>) -> Result<()> + 'a;

/// A consistent view of the store. Each call is one round trip on a remote back end.
pub(crate) trait Reader {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>>;

    /// Reads like [`Self::get_many`], but passes each value by reference, which can save a copy.
    fn visit_many(&self, keys: &[Key], visit: &mut Visit<'_>) -> Result<()> {
        self.get_many(keys)?
            .iter()
            .enumerate()
            .try_for_each(|(index, value)| visit(index, value.as_deref()))
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>>;

    /// Returns the store's format. In a write, that is the format that the commit will leave.
    fn format(&self) -> Result<u64>;

    /// Returns the partition of every scope that holds a row, in order.
    fn partitions(&self) -> Result<Vec<Partition>>;

    /// Returns `None` unless each call crosses a network. A remote reader caches the rows that it
    /// fetches, so fetching them ahead in batches saves round trips.
    fn remote(&self) -> Option<&dyn Remote> {
        None
    }

    /// Returns the journal's horizon, or `None` if writers take turns.
    fn horizon(&self) -> Result<Option<Horizon>> {
        Ok(None)
    }
}

pub(crate) type Snapshot = Box<dyn Reader + Send + Sync>;

/// Keeps a transaction listed as open until it is dropped.
pub(crate) type TransactionMark = Option<Box<dyn Send + Sync>>;

/// A transaction whose snapshot keeps the space of replaced rows from being used again.
pub(crate) struct OpenTransaction {
    pub(crate) holder: String,
    pub(crate) age: Option<Duration>,
}

pub(crate) trait Storage: Send + Sync {
    /// Returns the latest committed state, as of this call or of the snapshot's first read. Holding
    /// a snapshot blocks no reader or writer.
    fn snapshot(&self) -> Result<Snapshot>;

    /// Applies the batch that `evaluate` returns, atomically. No row that `evaluate` read can
    /// change before the commit. Returns once the commit is synced.
    fn write(&self, evaluate: &mut Evaluate<'_>) -> Result<()>;

    /// Makes a write that is too large for memory, with the store to itself. All of its parts are
    /// committed together, or none if `work` fails.
    fn write_in_parts(&self, work: &mut WriteParts<'_>) -> Result<()>;

    /// Rewrites the store so that no deleted value is left in it.
    fn purge(&self) -> Result<()>;

    /// Moves the store to [`FORMAT`] atomically, and returns the format that it had.
    fn upgrade(&self) -> Result<u64>;

    /// Lists a transaction as open, if the back end does not know that by itself.
    fn mark_transaction(&self, _since: Timestamp) -> TransactionMark {
        None
    }

    /// Returns the transactions that are open in any process, oldest first.
    fn open_transactions(&self, _now: Timestamp) -> Result<Vec<OpenTransaction>> {
        Ok(Vec::new())
    }
}

impl dyn Reader + '_ {
    pub(crate) fn get(&self, key: Key) -> Result<Option<Vec<u8>>> {
        Ok(self.get_many(&[key])?.pop().flatten())
    }

    pub(crate) fn scan(&self, span: Span) -> Result<Vec<Row>> {
        Ok(self.scan_many(&[span])?.pop().unwrap_or_default())
    }

    pub(crate) fn load<T: Codec>(&self, key: Key) -> Result<Option<T>> {
        let mut decoded = None;
        self.visit_many(&[key], &mut |_, row| {
            decoded = row.map(T::from_bytes);
            Ok(())
        })?;
        decoded.transpose()
    }

    pub(crate) fn load_many<T: Codec>(&self, keys: &[Key]) -> Result<Vec<Option<T>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        self.get_many(keys)?
            .into_iter()
            .map(|row| row.map(|bytes| T::from_bytes(&bytes)).transpose())
            .collect()
    }

    pub(crate) fn load_span<T: Codec>(&self, span: Span) -> Result<Vec<(Key, T)>> {
        decode_rows(self.scan(span)?)
    }

    /// Visits every row of an ascending span, a page at a time, in bounded memory.
    pub(crate) fn for_each_page(
        &self,
        mut span: Span,
        mut visit: impl FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<()> {
        // Keys are short, and so are the rows that belong to no scope.
        let are_short = span.keys_only || span.start.partition()? == Partition::STORE;
        let page_rows = if are_short && self.is_remote() { 16_384 } else { 256 };
        loop {
            let page = self.scan(span.clone().limit(page_rows))?;
            let next = page.get(page_rows - 1).map(|(last, _)| last.successor());
            visit(page)?;
            match next {
                Some(start) => span.start = start,
                None => return Ok(()),
            }
        }
    }

    /// Visits every row in the store, in bounded memory, as batches that would build a copy.
    fn for_each_batch(&self, mut visit: impl FnMut(Batch) -> Result<()>) -> Result<()> {
        const BATCH_BYTES: usize = 4 << 20;
        let mut batch = Batch::new();
        let mut bytes = 0;
        for partition in [Partition::STORE].into_iter().chain(self.partitions()?) {
            self.for_each_page(partition.all(), |page| {
                bytes += page.iter().map(|(key, value)| key.0.len() + value.len()).sum::<usize>();
                batch.extend(page.into_iter().map(|(key, value)| (key, Some(value))));
                if bytes < BATCH_BYTES {
                    return Ok(());
                }
                bytes = 0;
                visit(std::mem::take(&mut batch))
            })?;
        }
        visit(batch)
    }
}

pub(crate) fn decode_rows<T: Codec>(rows: Vec<Row>) -> Result<Vec<(Key, T)>> {
    rows.into_iter().map(|(key, bytes)| Ok((key, T::from_bytes(&bytes)?))).collect()
}

/// Locks `mutex`, ignoring poisoning. That is safe because no mutex here guards state that a panic
/// can leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn begun_before_fork() -> Error {
    Error::invalid("this transaction was begun before a fork")
        .with_hint("begin another in this process")
}

fn outcome_unknown(cause: &Error) -> Error {
    Error::new(
        ErrorKind::OutcomeUnknown,
        format!(
            "the commit failed at a point where it may have been stored ({})",
            cause.cause_text()
        ),
    )
}

/// Runs `work`, turning a panic into the error that `describe` makes of its message.
pub(crate) fn catch_panic<T>(
    work: impl FnOnce() -> Result<T>,
    describe: &dyn Fn(&str) -> Error,
) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(error_of(panic, describe)))
}

#[cold]
fn error_of(panic: Box<dyn Any + Send>, describe: &dyn Fn(&str) -> Error) -> Error {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    describe(owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message"))
}
