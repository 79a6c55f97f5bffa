//! Taking in what is committed on the trunk, whatever is checked out.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use memcore::{
    Error, ErrorKind, Identity, Location, Result, ScopeKind, Store, SyncReport, internal,
};
use serde::{Deserialize, Serialize};

use super::{NOTES, checkout};
use crate::failure::invalid;
use crate::git::Repository;
use crate::options::Options;
use crate::state::{Folder, Slot};
use crate::workspace::Workspace;

/// The end of a hook's time that is kept for its own work.
const RESERVED: Duration = Duration::from_millis(200);

/// How far one store has followed one repository's trunk.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Followed {
    /// The last commit that a hook started to take in, and the last that needs no more work.
    tried: Option<String>,
    seen: Option<String>,
    /// The last tree of notes that came in.
    tree: Option<String>,
}

struct Joined {
    repository: Repository,
    workspace: Workspace,
    tip: String,
    followed: Slot<Followed>,
}

impl Joined {
    /// Returns `None` unless `cwd` is in a repository that has joined its team, and has a trunk.
    fn at(cwd: &Path, options: &Options, store: &Location) -> Result<Option<Self>> {
        let Some(repository) = Repository::discover(cwd)? else { return Ok(None) };
        let is_meant =
            |own: &Workspace| options.workspace.as_ref().is_none_or(|it| *it == own.name);
        let Some(workspace) = Workspace::read(&repository)?.filter(|it| it.team && is_meant(it))
        else {
            return Ok(None);
        };
        let Some((_, tip)) = super::trunk(&repository, &workspace)? else { return Ok(None) };
        let git_dir = repository.common_dir.to_string_lossy();
        let followed = Folder::of(store)?.slot("team", &[&git_dir, &workspace.name]);
        Ok(Some(Self { repository, workspace, tip, followed }))
    }
}

/// Takes the notes that are committed on the trunk into the workspace, as the user. It touches no
/// file of the worktree. Returns `None` if there is no team, or nothing new.
///
/// With `afresh`, it reads the notes even if they are those that it last read.
///
/// # Errors
/// Whatever git or the store fails with. A file that cannot be taken is in the report.
pub fn catch_up(options: &Options, cwd: &Path, afresh: bool) -> Result<Option<SyncReport>> {
    let location = options.store_location()?;
    let Some(Joined { repository, workspace, tip, followed }) =
        Joined::at(cwd, options, &location)?
    else {
        return Ok(None);
    };
    let before = followed.get().ok().flatten().unwrap_or_default();
    let tree = repository.resolve(&format!("{tip}:{NOTES}"))?;
    let latest = checkout::latest(&repository, &location)?;
    let is_reset = checkout::is_reset(&repository, &latest, &tip);
    let mut report = None;
    if let Some(id) = tree.as_ref().filter(|_| !is_reset && (afresh || tree != before.tree)) {
        let identity = Identity::new().root(&repository.root).workspace(&workspace.name);
        let user = options.user.as_ref().or(workspace.user.as_ref());
        let store = Store::options().create(false).open(&location)?;
        let memory = store.memory(user.into_iter().fold(identity, Identity::user))?;
        let files = repository.committed(id, None).map_err(|error| {
            invalid(format!("{NOTES} on the trunk is no folder to read: {}", error.cause_text()))
                .with_hint("commit a folder there")
        })?;
        let folder = trunks_worktree(&repository, &workspace).join(NOTES);
        report = Some(internal::sync_files(&memory, &folder, files, Some(ScopeKind::Workspace))?);
    }
    if !is_reset {
        checkout::note_latest(&latest, &tip)?;
    }
    followed.update(|followed| {
        if !is_reset {
            followed.tree = tree;
        }
        followed.seen = Some(tip);
        Ok(report)
    })
}

/// Returns the worktree whose folder stands for the trunk's. The store remembers a folder's hand
/// edits by its path, so the hooks of all worktrees must name the same one.
fn trunks_worktree(repository: &Repository, workspace: &Workspace) -> PathBuf {
    let trunk = workspace.current_trunk(repository);
    let has_trunk = |it: &Repository| trunk.is_some() && it.checked_out().ok().flatten() == trunk;
    match repository.linked_worktrees().into_iter().find(has_trunk) {
        Some(linked) => linked.root,
        None => repository.main_checkout().unwrap_or(&repository.root).to_owned(),
    }
}

/// If the trunk has moved, has another process [`catch_up`], and waits for it while there is time.
/// That process outlives the hook, so no number of notes is too many. One that has failed is tried
/// again when a session starts.
pub(crate) fn catch_up_apart(
    options: &Options,
    cwd: &Path,
    is_start: bool,
    deadline: Instant,
) -> Result<()> {
    let Some(program) = &options.command else { return Ok(()) };
    let location = options.store_location()?;
    let Some(Joined { tip, followed, .. }) = Joined::at(cwd, options, &location)? else {
        return Ok(());
    };
    let (Followed { tried, seen, .. }, tip) =
        (followed.get().ok().flatten().unwrap_or_default(), Some(tip));
    if seen == tip || (tried == tip && !is_start) {
        return Ok(());
    }
    followed.update(|followed| {
        followed.tried = tip;
        Ok(())
    })?;

    let mut command = Command::new(program);
    // A URL may hold a password, which other users can read in a command line.
    command.args(["hook", "--catch-up"]).arg(cwd).env("MEMCORE_STORE", location.expose());
    command.envs(options.user.iter().map(|user| ("MEMCORE_USER", user)));
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn().map_err(|cause| {
        Error::new(ErrorKind::Storage, format!("the team's notes could not be fetched: {cause}"))
            .with_hint("run `memcore sync`")
    })?;
    while Instant::now() + RESERVED < deadline && matches!(child.try_wait(), Ok(None)) {
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}
