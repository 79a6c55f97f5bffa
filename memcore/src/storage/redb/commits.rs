//! Tracks commits whose header is written but not yet synced.
//!
//! Until the sync, readers see the previous commit. If the writer dies or fails in that window,
//! redb hides the commit until the next write. A caller could then check, find the commit missing,
//! and see it appear later. So a writer holds a lock while it syncs, and a reader that finds an
//! unsynced commit with no lock held syncs the commit itself.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::lock_file::LockFile;

#[derive(Debug)]
pub(super) struct Commits {
    /// The lock file that signals a sync in progress. It also blocks `purge` while the store's file
    /// is open.
    open_lock: Option<LockFile>,
    decided: AtomicU64,
    is_syncing: AtomicBool,
}

impl Commits {
    pub(super) fn new(open_lock: Option<LockFile>) -> Self {
        Self { open_lock, decided: AtomicU64::default(), is_syncing: AtomicBool::default() }
    }

    /// Returns how many times a header write that makes a commit take effect has been attempted.
    pub(super) fn decided(&self) -> u64 {
        self.decided.load(Ordering::SeqCst)
    }

    pub(super) fn begin_syncing(&self) {
        self.decided.fetch_add(1, Ordering::SeqCst);
        self.set_syncing(true);
    }

    pub(super) fn end_syncing(&self) {
        self.set_syncing(false);
    }

    /// Returns true if a live writer is syncing a commit. A false negative is safe: it causes one
    /// redundant fsync.
    pub(super) fn is_anyone_syncing(&self) -> bool {
        self.is_syncing.load(Ordering::SeqCst)
            || self.open_lock.as_ref().is_some_and(LockFile::is_another_syncing)
    }

    fn set_syncing(&self, is_syncing: bool) {
        if self.is_syncing.swap(is_syncing, Ordering::SeqCst) != is_syncing
            && let Some(open_lock) = &self.open_lock
        {
            open_lock.set_syncing(is_syncing);
        }
    }
}
