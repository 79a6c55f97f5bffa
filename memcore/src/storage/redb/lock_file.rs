//! The `lock` file: a fair queue of writers, and a register of who has the store open.
//!
//! redb's own lock keeps writers apart, but polling it lets a busy process starve the rest. So each
//! writer takes a numbered ticket by locking a byte, and writers go in ticket order. The operating
//! system frees the locks of a process that dies. The counters are read and written without a lock:
//! a race can cost a writer its place in the queue, but cannot lose data.

use std::ops::{Bound, Range};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::errors::{file_error, translate};
use crate::model::{Error, ErrorKind, Result};
use crate::storage::files;
use crate::storage::os::Uninherited;
use crate::storage::wait::{Deadline, LockWait};

pub(super) const NAME: &str = "lock";

/// The offsets of the two counters.
const NEXT_TICKET: u64 = 0;
const LAST_SERVED: u64 = 8;
/// Locked by the writer whose turn it is.
const WRITING: u64 = 1024;
/// Locked shared by everyone who has the store open, and exclusively to replace the store's file.
const OPEN: u64 = 1025;
/// Locked shared by a writer that has written a commit's header and is syncing it.
const SYNCING: u64 = 1026;
/// Each process with the store open holds a shared lock on the byte at its process id.
const PROCESSES: Range<u64> = 1 << 32..1 << 33;
/// The writer whose turn it is holds a shared lock on the byte at its process id, so that those who
/// give up waiting can name it.
const WRITERS: Range<u64> = 1 << 33..3 << 32;
const TICKETS: Range<u64> = 1 << 48..1 << 49;

/// How long the turn may go unclaimed before a writer skips those ahead of it, which it assumes are
/// suspended.
const STALL_TIMEOUT: Duration = Duration::from_millis(25);
/// Roughly the time of the quickest commit. A writer's sleep grows by half of this for each writer
/// ahead of it.
const SLEEP_PER_WRITER: Duration = Duration::from_micros(400);

#[derive(Debug)]
pub(super) struct LockFile {
    file: Uninherited<FileBackend>,
    /// Why the file could be opened only for reading, if so.
    unwritable: Option<Error>,
}

/// The right to write next. Dropping it lets the next writer go.
pub(super) struct Turn(Arc<LockFile>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.unlock(own_byte(WRITERS));
        self.0.unlock(WRITING);
    }
}

fn own_byte(bytes: Range<u64>) -> u64 {
    bytes.start + u64::from(std::process::id())
}

fn failed(cause: BackendError) -> Error {
    translate(redb::StorageError::from(cause))
}

impl LockFile {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(NAME);
        let open = |options: &_| Uninherited::open(options, &path, FileBackend::new);
        match open(files::private_file().read(true).write(true).create(true)) {
            Ok(file) => Ok(Self { file, unwritable: None }),
            // Reading is enough for a reader of a store on a read-only disk.
            Err(cause) => {
                let error = file_error(&path)(cause);
                let file = open(files::private_file().read(true)).map_err(|_| error.clone())?;
                Ok(Self { file, unwritable: Some(error) })
            }
        }
    }

    pub(super) fn is_writable(&self) -> bool {
        self.unwritable.is_none()
    }

    /// Returns the id of the process whose turn it is to write, unless that is release 1.
    pub(super) fn writer(&self) -> Option<u64> {
        Some(self.locked_bytes(WRITERS).ok()?.first()? - WRITERS.start)
    }

    /// Returns the ids of the processes that have the store open.
    pub(super) fn processes(&self) -> Result<Vec<u64>> {
        Ok(self.locked_bytes(PROCESSES)?.into_iter().map(|byte| byte - PROCESSES.start).collect())
    }

    /// Registers this process as having the store open, until `self` is dropped.
    pub(super) fn register_open(self, deadline: &Deadline) -> Result<Self> {
        deadline.poll("a purge to finish", || self.try_share(OPEN))?;
        self.try_share(own_byte(PROCESSES))?;
        Ok(self)
    }

    /// Locks the store exclusively until `self` is dropped. On a timeout, the error lists the
    /// processes that still have the store open.
    pub(super) fn exclude_all(self, deadline: &Deadline) -> Result<Self> {
        match deadline.poll("others to close the store", || self.try_lock(OPEN)) {
            Err(error) if error.kind() == ErrorKind::Busy => {
                let own = u64::from(std::process::id());
                let name = |id| match id {
                    id if id == own => format!(
                        "this process ({id}), through another store object or a transaction"
                    ),
                    id => format!("process {id}"),
                };
                let holders: Vec<_> = self.processes()?.into_iter().map(name).collect();
                let who = if holders.is_empty() {
                    "another purge".to_owned()
                } else {
                    holders.join(", ")
                };
                Err(Error::new(ErrorKind::Busy, format!("the store is kept open by {who}"))
                    .with_hint("close it there and retry"))
            }
            outcome => outcome.map(|()| self),
        }
    }

    pub(super) fn set_syncing(&self, is_syncing: bool) {
        if is_syncing {
            let _ = self.try_share(SYNCING);
        } else {
            self.unlock(SYNCING);
        }
    }

    pub(super) fn is_another_syncing(&self) -> bool {
        self.is_locked(SYNCING..SYNCING + 1).unwrap_or(false)
    }

    pub(super) fn take_turn(self: Arc<Self>, deadline: &Deadline) -> Result<Turn> {
        let mut ticket = self.counter(NEXT_TICKET).max(self.counter(LAST_SERVED) + 1);
        while !self.try_lock(TICKETS.start + ticket)? {
            ticket += 1;
        }
        self.set_counter(NEXT_TICKET, ticket + 1);
        let outcome = self.wait_for(ticket, deadline);
        self.unlock(TICKETS.start + ticket);
        outcome?;
        // The mark only improves an error's message, so a failure is safe to ignore.
        let _ = self.try_share(own_byte(WRITERS));
        Ok(Turn(self))
    }

    fn wait_for(&self, ticket: u64, deadline: &Deadline) -> Result<()> {
        const WHAT: &str = "another process to finish writing";
        let mut wait = None;
        let mut served = self.counter(LAST_SERVED);
        let mut last_progress = Instant::now();
        loop {
            let is_next = !self.is_locked(TICKETS.start + served + 1..TICKETS.start + ticket)?;
            if (is_next || last_progress.elapsed() > STALL_TIMEOUT) && self.try_lock(WRITING)? {
                self.set_counter(LAST_SERVED, self.counter(LAST_SERVED).max(ticket));
                return Ok(());
            }
            wait.get_or_insert_with(|| LockWait::begin(WHAT));
            deadline.check(WHAT)?;
            let ahead = if is_next { 0 } else { ticket.saturating_sub(served + 1).min(32) as u32 };
            std::thread::sleep(
                Deadline::poll_interval_after(last_progress.elapsed())
                    .max(SLEEP_PER_WRITER * ahead / 2),
            );
            let now_served = self.counter(LAST_SERVED);
            // A long commit is not a stall, so the stall timer runs only while nobody is writing.
            if now_served != served || (!is_next && self.is_locked(WRITING..WRITING + 1)?) {
                (served, last_progress) = (now_served, Instant::now());
            }
        }
    }

    fn counter(&self, offset: u64) -> u64 {
        let mut bytes = [0; 8];
        // A new file has no counters yet, and a damaged one may hold anything.
        self.file
            .read(offset, &mut bytes)
            .map_or(0, |()| u64::from_le_bytes(bytes) % (TICKETS.start / 2))
    }

    fn set_counter(&self, offset: u64, value: u64) {
        // A failed write, as on a full disk, is safe to ignore: it only makes the queue unfair.
        let _ = self.file.write(offset, &value.to_le_bytes());
    }

    pub(super) fn try_share(&self, byte: u64) -> Result<bool> {
        self.file
            .try_lock_shared_range(Bound::Included(byte), Bound::Included(byte))
            .map_err(failed)
    }

    fn try_lock(&self, byte: u64) -> Result<bool> {
        self.unwritable.clone().map_or(Ok(()), Err)?;
        self.file.try_lock_range(Bound::Included(byte), Bound::Included(byte)).map_err(failed)
    }

    pub(super) fn unlock(&self, byte: u64) {
        // A failure is safe to ignore, because closing the file also releases the lock.
        let _ = self.file.unlock_range(Bound::Included(byte), Bound::Included(byte));
    }

    fn is_locked(&self, bytes: Range<u64>) -> Result<bool> {
        Ok(!bytes.is_empty()
            && self
                .file
                .query_lock_range(Bound::Included(bytes.start), Bound::Excluded(bytes.end))
                .map_err(failed)?)
    }

    pub(super) fn locked_bytes(&self, bytes: Range<u64>) -> Result<Vec<u64>> {
        if !self.is_locked(bytes.clone())? {
            return Ok(Vec::new());
        }
        match bytes.start.midpoint(bytes.end) {
            middle if middle == bytes.start => Ok(vec![middle]),
            middle => {
                Ok([self.locked_bytes(bytes.start..middle)?, self.locked_bytes(middle..bytes.end)?]
                    .concat())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::open_transactions::MARKS;
    use super::*;

    /// Two versions of memcore that share a store must agree on these offsets.
    #[test]
    fn the_offsets_are_the_published_ones() {
        let published = include_str!("../../../FORMAT.md");
        for (bytes, purpose) in [
            (format!("{NEXT_TICKET}, {LAST_SERVED}"), "The next ticket"),
            (WRITING.to_string(), "Locked by the writer"),
            (OPEN.to_string(), "Shared by all"),
            (SYNCING.to_string(), "Shared by a writer"),
            (format!("{:#x} + process id", PROCESSES.start), "Shared by that process"),
            (format!("{:#x} + process id", WRITERS.start), "Shared by that process"),
            (format!("{:#x} + ticket", TICKETS.start), "Locked by a writer"),
            (format!("{:#x} + second × 2³² + process id", MARKS.start), "Shared by that process"),
        ] {
            assert!(published.contains(&format!("| {bytes} | {purpose}")), "{bytes}");
        }
    }
}
