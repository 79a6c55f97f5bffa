//! The default back end: one redb file in multi-writer mode, shared by processes with no daemon.

mod about;
mod backend;
mod commits;
mod database;
#[cfg_attr(test, path = "faults/disk.rs")]
mod disk;
mod errors;
#[cfg(test)]
mod faults;
mod group;
mod holder;
mod layout;
mod lock_file;
mod open_transactions;
mod rows;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::database::{Database, Folder};
use self::errors::{catch_corruption, translate};
use self::group::GroupCommit;
use self::lock_file::{LockFile, Turn};
use self::open_transactions::Marks;
use self::rows::Rows;
use super::os::{PerProcess, ProcessLocal};
use super::wait::Deadline;
use super::{
    Batch, Evaluate, FORMAT, Key, OpenTransaction, Partition, Reader, Row, Snapshot, Span, Staged,
    Storage, TransactionMark, Visit, WaitOptions, WriteParts, begun_before_fork, lock,
};
use crate::model::{Error, ErrorKind, Result, Timestamp};

/// The minimum time that a commit waits for readers to release the lock on the file's header.
const MIN_COMMIT_TIMEOUT: Duration = Duration::from_millis(250);

const COPY_CACHE_BYTES: usize = 32 << 20;

pub(crate) struct RedbStorage {
    folder: Folder,
    connection: PerProcess<Connection>,
}

/// One process's handles to the store. It uses the standard library's locks, because parking_lot
/// keeps a global table that a fork can leave locked.
#[derive(Default)]
struct Connection {
    database: Mutex<Option<Arc<Database>>>,
    queue: Mutex<Option<Arc<LockFile>>>,
    marks: Mutex<Option<Arc<Marks>>>,
    writers: GroupCommit<Writing>,
}

/// An open write transaction. The fields are dropped in this order.
struct Writing {
    transaction: redb::WriteTransaction,
    database: Arc<Database>,
    /// The group's changes so far. Many overwrite each other, so they go to redb only at commit.
    changes: Batch,
    /// Whether redb has changes already, as in a write in parts.
    has_applied: bool,
    upgrade: Upgrade,
    _turn: Turn,
}

/// An older format is raised in the same commit as the first change, so no crash can part the two.
struct Upgrade {
    from: u64,
    /// Whether to raise it even if no row changes.
    is_asked_for: bool,
}

impl RedbStorage {
    pub(crate) fn open(
        path: &Path,
        wait_options: WaitOptions,
        cache_bytes: usize,
        create: bool,
    ) -> Result<Self> {
        let folder = Folder::new(path, wait_options, cache_bytes)?;
        folder
            .wait_options
            .start()
            .run_as_current(|| catch_corruption(|| folder.prepare(create)))?;
        let storage = Self { folder, connection: PerProcess::default() };
        storage.snapshot()?;
        Ok(storage)
    }

    /// Creates a store that holds a copy of `rows`. Returns false if one already exists.
    pub(super) fn create_from(
        path: &Path,
        wait_options: WaitOptions,
        rows: &dyn Reader,
    ) -> Result<bool> {
        Folder::new(path, wait_options, COPY_CACHE_BYTES)?.create(Some(rows))
    }

    /// Runs `work` with this process's connection, under a new deadline.
    fn connected<T>(&self, work: impl FnOnce(&Connection, &Deadline) -> Result<T>) -> Result<T> {
        let deadline = self.folder.wait_options.start();
        self.connection
            .with(|connection, _| deadline.run_as_current(|| work(connection, &deadline)))
    }

    /// Says who was in the way, if `error` is from a wait that timed out.
    fn explain(&self, error: Error, deadline: &Deadline) -> Error {
        let has_timed_out = error.kind() == ErrorKind::Busy && deadline.has_passed();
        if has_timed_out { holder::blame(&self.folder, error) } else { error }
    }

    fn write_in_group(
        &self,
        mut evaluate: impl FnMut(&dyn Reader, &mut Upgrade) -> Result<Batch>,
    ) -> Result<()> {
        self.connected(|connection, deadline| {
            let stage = |writing: &mut Writing| {
                let rows = connection.attempt(|| Rows::open(&writing.transaction))?;
                let staged = Staged::resume(&rows, std::mem::take(&mut writing.changes));
                let own = evaluate(&staged, &mut writing.upgrade);
                writing.changes = staged.into_changes();
                Ok(own.map(|batch| {
                    if writing.changes.is_empty() {
                        writing.changes = batch
                    } else {
                        writing.changes.extend(batch)
                    }
                }))
            };
            let finish = |writing, commit| connection.finish(&self.folder, writing, commit);
            connection
                .writers
                .write(deadline, || connection.begin(&self.folder, deadline), stage, finish)
                .map_err(|error| self.explain(error, deadline))
        })
    }
}

impl Connection {
    /// Returns the database, opening it if needed. It is read-only until the first write, because a
    /// writable open waits for other writers and syncs.
    fn database(&self, folder: &Folder, writable: bool) -> Result<Arc<Database>> {
        let held = lock(&self.database).clone();
        if let Some(database) = held
            .filter(|database| (database.is_writable() || !writable) && database.is_current(folder))
        {
            return Ok(database);
        }
        let opened =
            Arc::new(if writable { folder.open_writable()? } else { folder.open_readable()? });
        let replaced = lock(&self.database).replace(opened.clone());
        drop(replaced);
        Ok(opened)
    }

    /// Runs a step that may panic on a damaged file. Any failure makes the next call reopen the
    /// database, because redb refuses all further work after some failures.
    fn attempt<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_corruption(step).inspect_err(|_| self.disconnect())
    }

    fn disconnect(&self) {
        let database = lock(&self.database).take();
        drop(database);
    }

    fn take_turn(&self, folder: &Folder, deadline: &Deadline) -> Result<Turn> {
        let held = lock(&self.queue).clone();
        let queue = held.map_or_else(|| LockFile::open(&folder.path).map(Arc::new), Ok)?;
        // A disk that is read-only may not stay so.
        *lock(&self.queue) = queue.is_writable().then(|| queue.clone());
        queue.take_turn(deadline)
    }

    fn begin(&self, folder: &Folder, deadline: &Deadline) -> Result<Writing> {
        let turn = self.take_turn(folder, deadline)?;
        self.attempt(|| {
            let (transaction, database) = folder.begin_write(|| self.database(folder, true))?;
            // A newer memcore may have changed the format or added a feature since the last write.
            let from = about::read(&transaction.open_table(about::TABLE).map_err(translate)?)?;
            Rows::open(&transaction)?.check_features()?;
            let upgrade = Upgrade { from, is_asked_for: false };
            Ok(Writing {
                transaction,
                database,
                changes: Batch::new(),
                has_applied: false,
                upgrade,
                _turn: turn,
            })
        })
    }

    fn finish(&self, folder: &Folder, writing: Writing, should_commit: bool) -> Result<()> {
        let Writing { transaction, database, changes, has_applied, upgrade, _turn } = writing;
        let is_old = upgrade.from < FORMAT;
        let has_work = has_applied || !changes.is_empty() || (is_old && upgrade.is_asked_for);
        folder.wait_options.start_uninterruptible(MIN_COMMIT_TIMEOUT).run_as_current(|| {
            if should_commit && has_work {
                self.attempt(|| {
                    if is_old {
                        about::write(&transaction, FORMAT)?;
                    }
                    Rows::open(&transaction)?.apply(changes)?;
                    database.commit(folder, transaction)
                })
            } else {
                // Ignore a failed abort: nothing was written, and the member's own error is more
                // useful.
                let _ = self.attempt(|| transaction.abort().map_err(translate));
                Ok(())
            }
        })
    }
}

impl Storage for RedbStorage {
    fn snapshot(&self) -> Result<Snapshot> {
        self.connected(|connection, deadline| {
            connection
                .attempt(|| {
                    let database = connection.database(&self.folder, false)?;
                    let rows = Rows::read(&database.begin_read()?)?;
                    Ok(Box::new(RedbSnapshot(ProcessLocal::new((rows, database)))) as Snapshot)
                })
                .map_err(|error| self.explain(error, deadline))
        })
    }

    fn write(&self, evaluate: &mut Evaluate<'_>) -> Result<()> {
        self.write_in_group(|rows, _| evaluate(rows))
    }

    fn write_in_parts(&self, work: &mut WriteParts<'_>) -> Result<()> {
        self.connected(|connection, deadline| {
            let finish = |writing, commit| connection.finish(&self.folder, writing, commit);
            let write = || {
                let mut writing = connection.begin(&self.folder, deadline)?;
                let outcome = work(&mut |evaluate| {
                    let mut rows = connection.attempt(|| Rows::open(&writing.transaction))?;
                    let batch = evaluate(&rows)?;
                    writing.has_applied |= !batch.is_empty();
                    connection.attempt(|| rows.apply(batch))
                });
                finish(writing, outcome.is_ok()).and(outcome)
            };
            let outcome = connection.writers.write_alone(deadline, finish, write);
            outcome.map_err(|error| self.explain(error, deadline))
        })
    }

    fn upgrade(&self) -> Result<u64> {
        let mut previous = FORMAT;
        self.write_in_group(|_, upgrade| {
            previous = upgrade.from;
            upgrade.is_asked_for = true;
            Ok(Batch::new())
        })?;
        Ok(previous)
    }

    fn purge(&self) -> Result<()> {
        self.connected(|connection, deadline| {
            connection.disconnect();
            catch_corruption(|| self.folder.rewrite(deadline))
        })
    }

    fn mark_transaction(&self, since: Timestamp) -> TransactionMark {
        self.connection.with(|connection, _| -> TransactionMark {
            let mut marks = lock(&connection.marks);
            if marks.is_none() {
                *marks = Some(Arc::new(Marks::new(LockFile::open(&self.folder.path).ok()?)));
            }
            Some(Box::new(ProcessLocal::new(marks.clone()?.add(since))))
        })
    }

    fn open_transactions(&self, now: Timestamp) -> Result<Vec<OpenTransaction>> {
        open_transactions::list(&LockFile::open(&self.folder.path)?, now)
    }
}

struct RedbSnapshot(ProcessLocal<(Rows<rows::ReadOnly>, Arc<Database>)>);

impl RedbSnapshot {
    fn read<T>(&self, read: impl FnOnce(&dyn Reader) -> Result<T>) -> Result<T> {
        let (rows, database) = self.0.get().ok_or_else(begun_before_fork)?;
        read(rows).inspect_err(|_| database.retire())
    }
}

impl Reader for RedbSnapshot {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        self.read(|rows| rows.get_many(keys))
    }

    fn visit_many(&self, keys: &[Key], visit: &mut Visit<'_>) -> Result<()> {
        self.read(|rows| rows.visit_many(keys, visit))
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        self.read(|rows| rows.scan_many(spans))
    }

    fn format(&self) -> Result<u64> {
        self.read(|rows| rows.format())
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        self.read(|rows| rows.partitions())
    }
}
