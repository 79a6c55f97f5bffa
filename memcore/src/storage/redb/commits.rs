//! The moment between the write that decides a commit and its sync.
//!
//! Meanwhile readers get the commit before. If the writer dies or fails just then, redb leaves it
//! so until the next write, when the commit would surprise whoever had looked for it in vain. So a
//! writer shows that it is alive, and a reader who finds it gone syncs the commit itself.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::lock_file::LockFile;

#[derive(Debug)]
pub(super) struct Commits {
    /// It also keeps `purge` away for as long as the file is open.
    presence: Option<LockFile>,
    decided: AtomicU64,
    is_syncing: AtomicBool,
}

impl Commits {
    pub(super) fn new(presence: Option<LockFile>) -> Self {
        Self { presence, decided: AtomicU64::default(), is_syncing: AtomicBool::default() }
    }

    /// How often the write that decides a commit has been tried.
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

    /// Whether any live writer is at that moment. A wrong no costs only a sync.
    pub(super) fn is_anyone_syncing(&self) -> bool {
        self.is_syncing.load(Ordering::SeqCst)
            || self.presence.as_ref().is_some_and(LockFile::is_another_syncing)
    }

    fn set_syncing(&self, is_syncing: bool) {
        if self.is_syncing.swap(is_syncing, Ordering::SeqCst) != is_syncing {
            self.presence.iter().for_each(|presence| presence.set_syncing(is_syncing));
        }
    }
}
