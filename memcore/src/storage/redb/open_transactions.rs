//! Marks open transactions in the `lock` file, so that another process can name their holders.
//!
//! While a snapshot is open, redb reuses no page that a later commit frees. It does not say who has
//! the snapshot, or since when.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::lock_file::LockFile;
use crate::model::{Arrange, Result, Timestamp};
use crate::storage::{OpenTransaction, lock};

/// The offset within these has the second in its high 30 bits, and the process id in its low 32.
pub(super) const MARKS: Range<u64> = 1 << 62..(1 << 63) - 1;
const SECONDS: u64 = 1 << 30;

/// One handle's marks. Transactions that begin in the same second share one, so they are counted.
pub(super) struct Marks {
    file: LockFile,
    counts: Mutex<BTreeMap<u64, usize>>,
}

/// One transaction's share in a mark.
pub(super) struct Mark(Arc<Marks>, u64);

fn second(time: Timestamp) -> u64 {
    (time.as_micros() / 1_000_000).cast_unsigned() % SECONDS
}

impl Marks {
    pub(super) fn new(file: LockFile) -> Self {
        Self { file, counts: Mutex::default() }
    }

    pub(super) fn add(self: Arc<Self>, since: Timestamp) -> Mark {
        let byte = MARKS.start + (second(since) << 32) + u64::from(std::process::id());
        let mut counts = lock(&self.counts);
        *counts.entry(byte).or_default() += 1;
        // The mark only informs a diagnosis, so a failure is safe to ignore.
        let _ = self.file.try_share(byte);
        drop(counts);
        Mark(self, byte)
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        let Self(marks, byte) = self;
        let mut counts = lock(&marks.counts);
        match counts.remove(byte) {
            Some(count @ 2..) => _ = counts.insert(*byte, count - 1),
            _ => marks.file.unlock(*byte),
        }
    }
}

/// Returns the oldest transaction of each process that has one, oldest first.
pub(super) fn list(file: &LockFile, now: Timestamp) -> Result<Vec<OpenTransaction>> {
    let mut ages = BTreeMap::new();
    for mark in file.locked_bytes(MARKS)?.into_iter().map(|byte| byte - MARKS.start) {
        let age = second(now).wrapping_sub(mark >> 32) % SECONDS;
        // A clock that was set back makes a mark seem to come from the future.
        let age = if age < SECONDS / 2 { age } else { 0 };
        let oldest = ages.entry(mark as u32).or_default();
        *oldest = age.max(*oldest);
    }
    let describe = |(id, age)| OpenTransaction {
        holder: format!("process {id}"),
        age: Some(Duration::from_secs(age)),
    };
    let mut all: Vec<_> = ages.into_iter().map(describe).collect();
    all.arrange_by_key(|it| std::cmp::Reverse(it.age));
    Ok(all)
}
