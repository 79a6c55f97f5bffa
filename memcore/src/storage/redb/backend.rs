//! redb's file back end, with a deadline on every lock.

use std::fs::OpenOptions;
use std::ops::Bound;
use std::path::Path;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::errors::{file_error, translate};
use super::lock_file::LockFile;
use crate::model::Result;
use crate::storage::Patience;
use crate::storage::os::Uninherited;
use crate::storage::wait::Deadline;

type Outcome<T = ()> = std::result::Result<T, BackendError>;

#[derive(Debug)]
pub(super) struct PatientFile {
    file: Uninherited<FileBackend>,
    patience: Patience,
    /// Keeps `purge` away for as long as the file is open.
    _presence: Option<LockFile>,
}

impl PatientFile {
    pub(super) fn open(
        path: &Path,
        options: &OpenOptions,
        patience: &Patience,
        presence: Option<LockFile>,
    ) -> Result<Self> {
        let file = Uninherited::open(options, path, FileBackend::new).map_err(file_error(path))?;
        Ok(Self { file, patience: patience.clone(), _presence: presence })
    }

    fn wait(&self, attempt: impl Fn() -> Outcome<bool>) -> Outcome {
        if attempt()? {
            return Ok(());
        }
        // The only wait that no call governs is the one to close, which is safe to skip.
        let deadline = Deadline::governing().unwrap_or_else(|| self.patience.start_closing());
        let attempt = || attempt().map_err(|cause| translate(redb::StorageError::from(cause)));
        deadline.poll("a lock on the store's file", attempt).map_err(|error| BackendError::Other(Box::new(error)))
    }
}

impl StorageBackend for PatientFile {
    fn len(&self) -> Outcome<u64> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.file.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Outcome {
        self.file.set_len(len)
    }

    fn sync_data(&self) -> Outcome {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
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
