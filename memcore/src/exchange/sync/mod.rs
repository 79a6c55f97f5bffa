//! Keeping a scope and a folder of Markdown in step. `docs/internals.md` draws the rules.

mod file;
mod folder;
mod header;
mod intake;
mod known;
mod names;
mod output;
mod report;
mod round;
mod unstamped;

use std::path::Path;
use std::{fs, io};

use cap_std::fs::Dir;

use self::folder::Listing;
pub use self::report::{Directive, DirectiveKind, SyncOptions, SyncReport};
use self::round::Progress;
use super::folder_error;
use crate::api::{Memory, catch_panic};
use crate::ledger::{Actor, Synced, ViewIndex, plan};
use crate::model::{Digest, Error, Result, ScopeKind, SyncId};
use crate::storage::files;

/// Changes are committed this many at a time, so that other writers get their turn.
const BATCH: usize = 1000;
/// On a database server each takes several round trips.
const REMOTE_BATCH: usize = 200;

struct Job<'a> {
    actor: &'a Actor,
    slot: ViewIndex,
    options: SyncOptions,
    /// Stands for the folder's path, which the store has no need to know.
    folder: SyncId,
    listing: Listing,
    /// Whether the files come from a commit, so that none can be written.
    is_from_history: bool,
}

impl Job<'_> {
    /// Returns true if the files are no older than any that this folder has shown before.
    fn follows_trunk(&self) -> bool {
        self.is_from_history || (self.options.take_in && self.options.uncommitted.is_some())
    }

    /// Returns true if the trunk is known to have this file as the folder has it, or to lack it too.
    fn is_committed(&self, name: &str) -> bool {
        self.is_from_history
            || self.options.uncommitted.as_ref().is_some_and(|names| !names.contains(name))
    }
}

impl Memory {
    /// Keeps a scope and a folder of Markdown in step, both ways, so that git can carry it between
    /// stores. Each fact has one file, and a forgetting or an erasure has a tombstone.
    ///
    /// What comes in passes the gate as this handle's writes. If both sides changed a fact, both
    /// versions are kept, and are [divergent](crate::Record::divergent). An older file is brought up
    /// to date, and a missing one is written again. Untrusted records never go out. A file that
    /// cannot be taken is reported and left, and the rest go through.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if the folder cannot be used, and `NotFound` if there is none to
    /// prune by. If the store fails part way, sync again.
    pub fn sync_dir(
        &self,
        folder: impl AsRef<Path>,
        options: impl Into<SyncOptions>,
    ) -> Result<SyncReport> {
        let (folder, options) = (folder.as_ref(), options.into());
        let slot = self.slot_to_sync(&options)?;
        catch_panic(|| {
            let mut listing = Listing::new(self.actor.max_text_bytes);
            let is_shared = self.actor.places[slot].scope.kind().is_shared();
            let root = open(folder, &options, is_shared)
                .and_then(|root| root.iter().try_for_each(|it| listing.walk(it, "")).map(|()| root))
                .map_err(|cause| folder_error(folder, cause))?;
            let (actor, folder) = (&*self.actor, folder_id(folder));
            self.sync(Job { actor, slot, options, folder, listing, is_from_history: false }, root)
        })
    }

    /// Takes in what [`sync_dir`](Self::sync_dir) would if `folder` held these files, and touches
    /// no file. It is for a host that reads them from a commit, which must not be older than the
    /// last that it gave. Each is a name within the folder, and its bytes or why it has none.
    /// A note whose file never had a stamp is retired when that file has gone.
    ///
    /// # Errors
    /// As for [`sync_dir`](Self::sync_dir).
    pub(crate) fn sync_files(
        &self,
        folder: impl AsRef<Path>,
        files: impl IntoIterator<Item = (String, Result<Vec<u8>>)>,
        options: impl Into<SyncOptions>,
    ) -> Result<SyncReport> {
        let (folder, options) = (folder_id(folder.as_ref()), options.into());
        let (actor, slot) = (&*self.actor, self.slot_to_sync(&options)?);
        catch_panic(|| {
            let mut listing = Listing::new(actor.max_text_bytes);
            files.into_iter().for_each(|(name, bytes)| listing.add(&name, || bytes));
            self.sync(Job { actor, slot, options, folder, listing, is_from_history: true }, None)
        })
    }

    fn slot_to_sync(&self, options: &SyncOptions) -> Result<ViewIndex> {
        if options.prune && !options.take_in {
            return Err(Error::invalid("a sync that takes nothing in cannot prune")
                .with_hint("leave out `prune` or `take_in`"));
        }
        let home = self.home().map(|home| home.kind()).filter(|kind| kind.is_shared());
        match options.scope.or(home) {
            Some(kind) => self.actor.slot(kind),
            None => self.actor.slot(ScopeKind::Workspace).map_err(|_| {
                Error::invalid("this handle has no workspace, and no shared home to sync")
                    .with_hint("name the scope; a private one goes out only if it is named")
            }),
        }
    }

    fn sync(&self, mut job: Job<'_>, root: Option<Dir>) -> Result<SyncReport> {
        job.listing.sort();
        let SyncOptions { dry_run, take_in, .. } = job.options;
        let mut progress = Progress::default();
        progress.report.skipped.clone_from(&job.listing.skipped);
        let batch = if self.store.is_on_server() { REMOTE_BATCH } else { BATCH };
        // The first round only looks, so a sync with nothing to store waits for no writer.
        let (mut is_dry, mut budget) = (true, if dry_run { usize::MAX } else { 0 });
        let output = loop {
            let (done, output) = self.store.write_or_dry_run(is_dry, |commit| {
                round::run(&job, commit, progress.clone(), budget)
            })?;
            (progress, is_dry, budget) = (done, false, batch);
            if let Some(output) = output {
                break output;
            }
        };
        let mut report = progress.report;
        let files = output.apply(root.as_ref().filter(|_| !dry_run), &mut report);
        // What is written on a branch is missing from the trunk without having been deleted.
        if !dry_run && take_in && !files.is_empty() {
            let change = Synced::Held { folder: job.folder, files };
            self.store
                .write(|commit| plan::sync::note(commit, job.actor, job.slot, change.clone()))?;
        }
        Ok(report.sorted())
    }
}

/// Opens the folder, and makes it if need be. A dry run may have none.
fn open(folder: &Path, options: &SyncOptions, is_shared: bool) -> io::Result<Option<Dir>> {
    if !folder.exists() && !options.prune {
        match (options.dry_run, is_shared) {
            (true, _) => return Ok(None),
            (_, true) => fs::create_dir_all(folder)?,
            (_, false) => files::make_private_folder(folder)?,
        }
    }
    Dir::open_ambient_dir(folder, cap_std::ambient_authority()).map(Some)
}

fn folder_id(folder: &Path) -> SyncId {
    let path = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let parts = [path.as_os_str().as_encoded_bytes()];
    SyncId(Digest::in_domain("memcore sync folder 1", &parts).prefix())
}
