//! The store's folder: making, opening and replacing the redb file in it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use file_id::{FileId, get_file_id};
use redb::{ConcurrencyMode, DatabaseError, ReadableDatabase};

use super::about;
use super::backend::CheckedFile;
use super::commits::Commits;
use super::disk;
use super::errors::{catch_corruption, file_error, translate};
use super::lock_file::LockFile;
use super::rows::{ROWS, Rows};
use crate::model::{Error, ErrorKind, Result};
use crate::storage::files;
use crate::storage::wait::Deadline;
use crate::storage::{FORMAT, Reader, WaitOptions, outcome_unknown};

pub(super) const FILE: &str = "store.redb";
/// A file is built under this name and then renamed, so `FILE` is never seen half made.
pub(super) const UNFINISHED: &str = "store.redb.new";

pub(super) struct Folder {
    pub(super) path: PathBuf,
    pub(super) wait_options: WaitOptions,
    file: PathBuf,
    cache_bytes: usize,
}

pub(super) struct Database {
    handle: Option<Handle>,
    identity: FileId,
    retired: AtomicBool,
    commits: Arc<Commits>,
}

enum Handle {
    ReadOnly(redb::ReadOnlyDatabase),
    Writable(redb::Database),
}

impl Folder {
    pub(super) fn new(path: &Path, wait_options: WaitOptions, cache_bytes: usize) -> Result<Self> {
        // The file is reopened later, perhaps after the process has changed directory.
        let path = std::path::absolute(path).map_err(file_error(path))?;
        Ok(Self { file: path.join(FILE), path, wait_options, cache_bytes })
    }

    /// Makes sure that the store exists.
    pub(super) fn prepare(&self, create: bool) -> Result<()> {
        if self.path.is_file() {
            return Err(Error::invalid(format!("{:?} is a file", self.path))
                .with_hint("a store's location is a folder"));
        }
        if self.file.try_exists().map_err(file_error(&self.file))? {
            return Ok(());
        }
        if !create {
            return Err(self.missing());
        }
        self.create(None).map(drop)
    }

    /// Creates the store, with a copy of `rows` if given. Returns false if it already exists.
    pub(super) fn create(&self, rows: Option<&dyn Reader>) -> Result<bool> {
        files::make_private_folder(&self.path).map_err(file_error(&self.path))?;
        let _turn = Arc::new(LockFile::open(&self.path)?).take_turn(&self.deadline())?;
        if self.file.exists() {
            return Ok(false);
        }
        self.install(|new| rows.map_or(Ok(()), |rows| copy(rows, new))).map(|()| true)
    }

    fn missing(&self) -> Error {
        Error::not_found(format!("there is no store in {:?}", self.path))
            .with_hint("check the location, or create one there")
    }

    fn deadline(&self) -> Deadline {
        Deadline::current().unwrap_or_else(|| self.wait_options.start())
    }

    fn builder(&self) -> redb::Builder {
        let mut builder = redb::Builder::new();
        builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(self.cache_bytes);
        builder
    }

    /// Builds a new file with the rows that `fill` writes, and puts it in place.
    fn install(&self, fill: impl FnOnce(&redb::WriteTransaction) -> Result<()>) -> Result<()> {
        let unfinished = self.path.join(UNFINISHED);
        let build = || {
            let options =
                files::private_file().read(true).write(true).create(true).truncate(true).clone();
            let file = CheckedFile::open(&unfinished, &options, &self.wait_options, None)?;
            let mut database = self.builder().create_with_backend(file).map_err(translate)?;
            let transaction = database.begin_write().map_err(translate)?;
            about::write(&transaction, FORMAT)?;
            transaction.open_table(ROWS).map_err(translate)?;
            fill(&transaction)?;
            transaction.commit().map_err(translate)?;
            database.compact(redb::CompactionMode::Maximum).map_err(translate)?;
            database.close().map_err(translate)?;
            disk::rename(&unfinished, &self.file)
                .and_then(|()| disk::sync_folder(&self.path))
                .map_err(file_error(&self.file))
        };
        build().inspect_err(|_| drop(fs::remove_file(&unfinished)))
    }

    /// Replaces the file with a copy of its rows, which leaves out all that was deleted.
    pub(super) fn rewrite(&self, deadline: &Deadline) -> Result<()> {
        let _exclusive_lock = LockFile::open(&self.path)?.exclude_all(deadline)?;
        // If the lock file was deleted, other processes may still have the store open. Their writes
        // wait for this transaction, and then find that the file has been replaced.
        let (transaction, old) = self.begin_write(|| self.open(true, None).map(Arc::new))?;
        let rows = Rows::read(&old.begin_read()?)?;
        // Windows may refuse to replace an open file, so there the old file is closed right after the
        // copy.
        let held = Some((transaction, old));
        let (_until_replaced, until_copied) =
            if cfg!(windows) { (None, held) } else { (held, None) };
        self.install(move |new| {
            let _held = until_copied;
            copy(&rows, new)
        })
    }

    /// Takes redb's write lock. Reopens and retries if the file was replaced during the wait.
    pub(super) fn begin_write(
        &self,
        open: impl Fn() -> Result<Arc<Database>>,
    ) -> Result<(redb::WriteTransaction, Arc<Database>)> {
        loop {
            let database = open()?;
            let transaction = database.begin_write()?;
            if database.is_current(self) {
                // A running purge would hold the write lock, so an unfinished file can only be left
                // over from one that crashed.
                let _ = fs::remove_file(self.path.join(UNFINISHED));
                return Ok((transaction, database));
            }
            self.deadline().check("the store's file to stop being replaced")?;
        }
    }

    pub(super) fn open_readable(&self) -> Result<Database> {
        self.open(false, Some(self.register_open()?))
    }

    pub(super) fn open_writable(&self) -> Result<Database> {
        self.open(true, Some(self.register_open()?))
    }

    fn register_open(&self) -> Result<LockFile> {
        LockFile::open(&self.path)?.register_open(&self.deadline())
    }

    fn open(&self, writable: bool, open_lock: Option<LockFile>) -> Result<Database> {
        let identity = get_file_id(&self.file).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => self.missing(),
            _ => file_error(&self.file)(cause),
        })?;
        let file = CheckedFile::open(
            &self.file,
            files::private_file().read(true).write(writable),
            &self.wait_options,
            open_lock,
        )?;
        // redb would treat an empty file as a new store.
        if redb::StorageBackend::len(&file).is_ok_and(|length| length == 0) {
            return Err(Error::corrupt(format!("{:?} is empty", self.file)));
        }
        let commits = file.commits.clone();
        let handle = if writable {
            // The process that renamed the file into place may have died before it synced the
            // folder.
            disk::sync_folder(&self.path).map_err(file_error(&self.path))?;
            Handle::Writable(self.builder().create_with_backend(file).map_err(translate)?)
        } else {
            match self.builder().open_read_only_with_backend(file) {
                // The last writer was killed, and only a writer can recover from that.
                Err(DatabaseError::RepairAborted) => {
                    return self.open_writable().map_err(|error| match error.kind() {
                        ErrorKind::Storage => error.about("cannot recover from a writer's failure"),
                        _ => error,
                    });
                }
                opened => Handle::ReadOnly(opened.map_err(translate)?),
            }
        };
        let database =
            Database { handle: Some(handle), identity, retired: AtomicBool::new(false), commits };
        about::read(&database.begin_read()?.open_table(about::TABLE).map_err(translate)?)?;
        Ok(database)
    }
}

/// Copies the rows and their format, so that the version that wrote a store reads its backup too.
fn copy(rows: &dyn Reader, to: &redb::WriteTransaction) -> Result<()> {
    about::write(to, rows.format()?)?;
    let mut copy = Rows::open(to)?;
    rows.for_each_batch(|batch| copy.apply(batch))
}

impl Database {
    pub(super) fn is_writable(&self) -> bool {
        matches!(self.handle, Some(Handle::Writable(_)))
    }

    /// Returns false if this handle has failed, or its file has been deleted or replaced. A write
    /// to such a file would be acknowledged and then lost.
    pub(super) fn is_current(&self, folder: &Folder) -> bool {
        !self.retired.load(Ordering::Relaxed) && self.is_in_place(folder)
    }

    fn is_in_place(&self, folder: &Folder) -> bool {
        get_file_id(&folder.file).is_ok_and(|found| found == self.identity)
    }

    pub(super) fn retire(&self) {
        self.retired.store(true, Ordering::Relaxed);
    }

    pub(super) fn begin_read(&self) -> Result<redb::ReadTransaction> {
        match &self.handle {
            Some(Handle::ReadOnly(database)) => database.begin_read().map_err(translate),
            Some(Handle::Writable(database)) => database.begin_read().map_err(translate),
            None => Err(translate(redb::StorageError::DatabaseClosed)),
        }
    }

    fn begin_write(&self) -> Result<redb::WriteTransaction> {
        let Some(Handle::Writable(database)) = &self.handle else {
            return Err(translate(redb::StorageError::DatabaseClosed));
        };
        database.begin_write().map_err(translate)
    }

    /// Commits the transaction. A failure is `OutcomeUnknown` only if the header write that makes
    /// the commit take effect had already been attempted.
    pub(super) fn commit(
        &self,
        folder: &Folder,
        transaction: redb::WriteTransaction,
    ) -> Result<()> {
        if !self.is_in_place(folder) {
            let cause = format!("{:?} was replaced or deleted during the write", folder.file);
            return Err(Error::storage(cause).with_hint("nothing was written, so retry"));
        }
        let before = self.commits.decided();
        catch_corruption(|| transaction.commit().map_err(translate)).map_err(|cause| {
            self.commits.end_syncing();
            if self.commits.decided() == before { cause } else { outcome_unknown(&cause) }
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Closing writes to the file, so it can panic on a damaged one.
        let _ = catch_corruption(|| {
            self.handle = None;
            Ok(())
        });
    }
}
