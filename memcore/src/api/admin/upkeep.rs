//! Store maintenance: erasure, garbage collection, verification and copies.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use super::Admin;
use crate::api::catch_panic;
use crate::ledger::admin::{self, EraseReport, Gc, GcReport, Search, Verification};
use crate::ledger::{access, changes};
use crate::model::{Error, ErrorKind, Id, Location, Result, Scope, check_name};
use crate::storage::files;

/// How many times an erasure searches without a lock.
const SEARCHES: usize = 3;

impl Admin {
    /// Removes the content of every version and copy of a fact, with its paths and index rows, in
    /// every scope. Facts that were merged with it go too, unless it only overlaid them. Its bytes
    /// stay in the file until a [`purge`](Self::purge).
    ///
    /// # Errors
    /// `NotFound` if no scope has this id.
    pub fn erase(&self, id: impl Into<Id>) -> Result<EraseReport> {
        let id = id.into();
        for _ in 0..SEARCHES {
            let search = self.store.read(|rows| Search::run(rows, &id, self.store.now()))?;
            if let Some(report) = self.store.write(|commit| admin::erase(commit, &id, &search))? {
                return Ok(report);
            }
        }
        // The fact spreads faster than it is found. A search within a write locks the whole store.
        self.store.write(|commit| {
            let search = Search::run(commit.whole_store(), &id, commit.time)?;
            admin::erase(commit, &id, &search)?
                .ok_or_else(|| Error::storage("the erasure missed a copy").with_hint("retry"))
        })
    }

    /// Rewrites the store's file, so that nothing erased, dropped or rejected is left in it. On
    /// PostgreSQL it rewrites the table, which leaves the server's write-ahead log as it is.
    ///
    /// # Errors
    /// `Busy`, naming the processes, if another keeps the store open. On PostgreSQL, `Busy` if a
    /// transaction stays open, and `Denied` unless the role owns the table.
    pub fn purge(&self) -> Result<()> {
        catch_panic(|| self.store.storage().purge())
    }

    /// Deletes a scope with its history and log, such as a branch that was abandoned. A proposal to
    /// promote or merge its records is rejected.
    ///
    /// # Errors
    /// `NotFound` if it was never written to.
    pub fn drop_scope(&self, scope: &Scope) -> Result<()> {
        let is_it = |known: &Scope| known == scope;
        match self.store.write(|commit| admin::drop_scopes(commit, &is_it, &|_| false))?[..] {
            [] => Err(Error::not_found(format!("the store has no scope {scope}"))
                .with_hint("list the scopes")),
            _ => Ok(()),
        }
    }

    /// Deletes a user's scope and those of all its agents and sessions, and returns the deleted
    /// scopes. Their waiting proposals are rejected and their tokens revoked. What they wrote in
    /// workspaces stays.
    ///
    /// # Errors
    /// `InvalidInput` if the name is empty.
    pub fn drop_user(&self, user: &str) -> Result<Vec<Scope>> {
        check_name("user", user)?;
        self.store.write(|commit| {
            let is_theirs = |scope: &Scope| scope.user() == Some(user);
            let dropped = admin::drop_scopes(commit, &is_theirs, &|by| by.user == user)?;
            access::revoke_all(commit, Some(user), None).map(|()| dropped)
        })
    }

    /// Deletes the private scopes of one agent of one user, in every workspace, and returns them.
    /// Its waiting proposals are rejected.
    ///
    /// # Errors
    /// `InvalidInput` if a name is empty.
    pub fn drop_agent(&self, user: &str, agent: &str) -> Result<Vec<Scope>> {
        check_name("user", user).and(check_name("agent", agent))?;
        self.store.write(|commit| {
            admin::drop_scopes(
                commit,
                &|scope| scope.user() == Some(user) && scope.agent() == Some(agent),
                &|by| by.user == user && by.agent.as_deref() == Some(agent),
            )
        })
    }

    /// Drops idle sessions, expired tokens and, on request, the text of old and expired versions.
    pub fn gc(&self, options: Gc) -> Result<GcReport> {
        if !options.dry_run {
            self.remove_expired_tokens()?;
        }
        self.store.write_or_dry_run(options.dry_run, |commit| admin::gc(commit, &options))
    }

    /// Checks every id, every log's chain and every derived table, on one snapshot.
    ///
    /// # Errors
    /// Damage is reported in the result, unless it keeps the scopes from being listed.
    pub fn verify(&self) -> Result<Verification> {
        self.verify_with_progress(|_, _| {})
    }

    /// Runs [`verify`](Self::verify), calling `progress` with the scopes done and their total.
    pub fn verify_with_progress(
        &self,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Verification> {
        self.store.read(|rows| {
            let mut report = admin::verify(rows, &rows.partitions()?, &mut progress)?;
            // The journal is compared with the logs, so that says nothing unless they are sound.
            match report.is_ok().then(|| changes::check(rows).and(access::check(rows))).transpose()
            {
                Err(error) if error.kind() == ErrorKind::Corrupt => {
                    let message = error.to_string();
                    report.problems.push(admin::Problem { scope: None, record: None, message });
                }
                outcome => _ = outcome?,
            }
            Ok(report)
        })
    }

    /// Rebuilds the search index and every other derived table from the logs, a scope at a time.
    /// Vectors are kept, unless they are damaged.
    pub fn reindex(&self) -> Result<()> {
        self.reindex_with_progress(|_, _| {})
    }

    /// Runs [`reindex`](Self::reindex), calling `progress` with the scopes done and their total.
    pub fn reindex_with_progress(&self, mut progress: impl FnMut(usize, usize)) -> Result<()> {
        let places = self.store.read(admin::places)?;
        for (done, place) in places.iter().enumerate() {
            self.store.write(|commit| admin::reindex(commit, place))?;
            progress(done + 1, places.len());
        }
        self.mend_journal()
    }

    /// Copies one snapshot into a new store at `location`, on either back end, with its ids,
    /// history and logs. Writers go on meanwhile.
    ///
    /// # Errors
    /// `Exists` if there is a store there already. An empty one on PostgreSQL will do.
    pub fn backup(&self, location: impl Into<Location>) -> Result<()> {
        self.store.read(|rows| self.store.create_from(&location.into(), rows))
    }

    /// Runs [`backup`](Self::backup), and then checks the copy: that each log ends as it did in the
    /// snapshot, and all that [`verify`](Self::verify) does.
    pub fn copy(&self, location: impl Into<Location>) -> Result<Verification> {
        self.copy_with_progress(location, |_, _| {})
    }

    /// Runs [`copy`](Self::copy), calling `progress` with the scopes checked and their total.
    pub fn copy_with_progress(
        &self,
        location: impl Into<Location>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Verification> {
        let location = location.into();
        let ends = self.store.read(|rows| {
            self.store.create_from(&location, rows).and_then(|()| admin::states(rows))
        })?;
        self.store
            .open_with_same_options(&location)?
            .read(|rows| admin::verify_copy(rows, &ends, &mut progress))
    }

    /// Writes one snapshot as JSON Lines, history and logs included.
    pub fn dump(&self, mut out: impl Write) -> Result<()> {
        self.store.read(|rows| admin::dump(rows, &mut out))
    }

    /// Writes a [`dump`](Self::dump) to a new file that only its owner can read.
    ///
    /// # Errors
    /// `Exists` if there is a file there already.
    pub fn dump_file(&self, file: impl AsRef<Path>) -> Result<()> {
        write_new_file(file.as_ref(), |file| self.dump(file))
    }

    /// Runs [`restore`](Self::restore) on a file.
    ///
    /// # Errors
    /// As for [`restore`](Self::restore), and `NotFound` if there is no such file.
    pub fn restore_file(&self, file: impl AsRef<Path>) -> Result<Vec<Scope>> {
        self.restore_dump(&Dump::open(file)?)
    }

    /// Restores a dump with all its ids, whole or not at all, and returns its scopes.
    ///
    /// # Errors
    /// `InvalidInput` if it is cut short or altered. `Exists` if the store has one of its scopes.
    pub fn restore(&self, input: impl BufRead) -> Result<Vec<Scope>> {
        self.restore_dump(&Dump::read(input)?)
    }

    /// Runs [`restore`](Self::restore) on a dump that has already been read.
    ///
    /// # Errors
    /// As for [`restore`](Self::restore).
    pub(crate) fn restore_dump(&self, dump: &Dump) -> Result<Vec<Scope>> {
        let (upgrades, mut scopes) = (self.store.is_folder_of_first_format(), Vec::new());
        catch_panic(|| {
            self.store.storage().write_in_parts(&mut |write| {
                scopes = catch_panic(|| dump.0.restore(write, self.store.now(), upgrades))?;
                Ok(())
            })
        })?;
        Ok(scopes)
    }
}

/// A dump that has been read to its end. Reading it first lets a caller avoid creating a store for
/// an incomplete dump.
///
/// It is not held in memory. A file stays open, and a stream is copied to a temporary file.
pub struct Dump(admin::Dump);

impl Dump {
    /// Reads a dump from a file.
    ///
    /// # Errors
    /// As for [`read`](Self::read), and `NotFound` if there is no such file.
    pub fn open(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        if file.is_dir() {
            return Err(Error::invalid(format!("{file:?} is a folder, not a dump"))
                .with_hint("a backup is a store, so open it as one or copy it"));
        }
        let opened = File::open(file).map_err(|cause| file_error(file, cause))?;
        // A pipe can be read only once.
        if !opened.metadata().is_ok_and(|it| it.is_file()) {
            return Self::read(BufReader::new(opened));
        }
        catch_panic(|| admin::Dump::in_file(opened)).map(Self)
    }

    /// Reads a dump from a stream.
    ///
    /// # Errors
    /// `InvalidInput` if it is cut short or is not a dump.
    pub fn read(mut input: impl BufRead) -> Result<Self> {
        catch_panic(|| admin::Dump::read(&mut input)).map(Self)
    }
}

impl fmt::Debug for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dump").finish_non_exhaustive()
    }
}

/// Has `write` fill a new file that only its owner can read, and removes the file if that fails.
pub(super) fn write_new_file<T>(path: &Path, write: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let failed = |cause| file_error(path, cause);
    let file = files::private_file().write(true).create_new(true).open(path).map_err(failed)?;
    let written = write(&file).and_then(|value| file.sync_all().map(|()| value).map_err(failed));
    written.inspect_err(|_| drop(fs::remove_file(path)))
}

fn file_error(file: &Path, cause: io::Error) -> Error {
    let error = match cause.kind() {
        io::ErrorKind::NotFound => {
            Error::not_found(format!("{file:?} or its folder does not exist"))
                .with_hint("check the name")
        }
        io::ErrorKind::AlreadyExists => {
            Error::new(ErrorKind::Exists, format!("{file:?} exists")).with_hint("name a new file")
        }
        _ => Error::storage(format!("cannot use {file:?}: {cause}"))
            .with_hint("check its permissions and the free space"),
    };
    error.with_source(cause)
}
