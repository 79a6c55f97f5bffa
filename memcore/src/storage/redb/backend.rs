//! redb's file back end, with a deadline on every lock and a check on every page.

use std::fs::OpenOptions;
use std::ops::Bound;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use redb::{BackendError, StorageBackend};

use super::commits::Commits;
use super::disk::{self, DataFile};
use super::errors::{file_error, translate};
use super::layout::header::Header;
use super::layout::pages::{self, PageChecksums};
use super::lock;
use super::lock_file::LockFile;
use crate::model::{Error, Result};
use crate::storage::WaitOptions;
use crate::storage::os::Uninherited;
use crate::storage::wait::Deadline;

type Outcome<T = ()> = std::result::Result<T, BackendError>;

#[derive(Debug)]
pub(super) struct CheckedFile {
    file: Uninherited<DataFile>,
    page_checksums: Mutex<PageChecksums>,
    /// A length that the file is known to have on disk.
    synced_length: AtomicU64,
    /// The last commit that this handle synced because its writer had died or failed.
    adopted: AtomicU64,
    pub(super) commits: Arc<Commits>,
    wait_options: WaitOptions,
}

impl CheckedFile {
    pub(super) fn open(
        path: &Path,
        options: &OpenOptions,
        wait_options: &WaitOptions,
        open_lock: Option<LockFile>,
    ) -> Result<Self> {
        let file = Uninherited::open(options, path, |file| disk::data_file(file, path))
            .map_err(file_error(path))?;
        Ok(Self {
            file,
            page_checksums: Mutex::default(),
            synced_length: AtomicU64::default(),
            adopted: AtomicU64::default(),
            commits: Arc::new(Commits::new(open_lock)),
            wait_options: wait_options.clone(),
        })
    }

    /// Validates and repairs a header just read, and returns what redb should see. redb holds its
    /// header lock during this call.
    fn validate_header(&self, stored: Header) -> Outcome<Header> {
        let mut header = stored.clone().repaired().map_err(to_backend_error)?;
        header.note_synced(self.adopted.load(Ordering::Relaxed));
        if header.is_unsynced() && !self.commits.is_anyone_syncing() {
            // Write the header again, because after a failed sync the kernel may treat it as clean.
            // The write fails on a read-only file, and that is ignored.
            let _ = self.file.write(0, &stored.0);
            if self.file.sync_data().is_ok() {
                self.adopted.store(header.last_commit(), Ordering::Relaxed);
                header.note_synced(header.last_commit());
            }
        }
        let mut page_checksums = lock(&self.page_checksums);
        if page_checksums.is_empty() {
            header.check_length(self.file.len()?).map_err(to_backend_error)?;
        }
        page_checksums.note_header(&header);
        self.synced_length.store(header.length(), Ordering::Relaxed);
        Ok(header)
    }

    fn write_header(&self, header: Header) -> Outcome {
        // A writer that died may have grown the file and not synced it.
        if header.length() > self.synced_length.swap(header.length(), Ordering::Relaxed) {
            self.file.sync_data()?;
        }
        if header.is_unsynced() {
            self.commits.begin_syncing()
        } else {
            self.commits.end_syncing()
        }
        self.file.write(0, &header.stamped().0)
    }

    fn wait(&self, attempt: impl Fn() -> Outcome<bool>) -> Outcome {
        if attempt()? {
            return Ok(());
        }
        // Only closing the file runs with no current deadline, and it is safe to give that up.
        let deadline = Deadline::current().unwrap_or_else(|| self.wait_options.start_closing());
        let attempt = || attempt().map_err(|cause| translate(redb::StorageError::from(cause)));
        deadline.poll("a lock on the store's file", attempt).map_err(to_backend_error)
    }
}

/// Wraps an error so that it can pass through redb. `translate` unwraps it.
fn to_backend_error(error: Error) -> BackendError {
    BackendError::Other(Box::new(error))
}

impl StorageBackend for CheckedFile {
    fn len(&self) -> Outcome<u64> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.file.read(offset, out)?;
        if let Some(header) = Header::of(offset, out) {
            out.copy_from_slice(&self.validate_header(header)?.0);
        } else if offset > 0 {
            let expected = lock(&self.page_checksums).of(offset);
            let children = pages::check(offset, out, expected).map_err(to_backend_error)?;
            lock(&self.page_checksums).note(children);
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Outcome {
        // redb syncs as soon as it has grown the file.
        self.synced_length.store(len, Ordering::Relaxed);
        self.file.set_len(len)
    }

    fn sync_data(&self) -> Outcome {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        if let Some(header) = Header::of(offset, data) {
            return self.write_header(header);
        }
        lock(&self.page_checksums).note_written(offset, data);
        self.file.write(offset, data)
    }

    fn close(&self) -> Outcome {
        self.file.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.try_lock_shared_range(start, end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.wait(|| self.file.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.wait(|| self.file.try_lock_shared_range(start, end))
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.file.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.query_lock_range(start, end)
    }
}
