//! A team's memory, which a repository carries in `.memcore`.
//!
//! A clone brings the folder, so nothing in it is believed but notes, which pass the gate, and a
//! name for a workspace that does not exist yet. Only what is on the trunk comes in.

mod catch_up;
mod checkout;
mod manifest;

use std::path::{Path, PathBuf};

use memcore::Result;

pub use self::catch_up::catch_up;
pub(crate) use self::catch_up::catch_up_apart;
pub use self::checkout::{Checkout, Position};
pub use self::manifest::{Manifest, claim_name, is_name_free};
use crate::failure::denied;
use crate::git::Repository;
use crate::workspace::Workspace;

const FOLDER: &str = ".memcore";
const NOTES: &str = ".memcore/notes";

/// Returns the folder of the team's notes in this worktree.
///
/// # Errors
/// `Denied` if it is reached by a symbolic link, which a clone could point anywhere.
pub fn notes_folder(repository: &Repository) -> Result<PathBuf> {
    without_links(repository, NOTES)
}

/// Returns how many of the team's files differ from the last commit.
///
/// # Errors
/// `Storage` if git cannot say. `Denied` if git ignores the notes, so that none can be committed.
pub fn uncommitted(repository: &Repository) -> Result<usize> {
    if repository.ignores(Path::new(NOTES)) {
        return Err(denied(format!("git ignores {NOTES}, so the team cannot get these notes"))
            .with_hint("take it out of .gitignore"));
    }
    Ok(repository.uncommitted(Path::new(FOLDER), false)?.len())
}

fn without_links(repository: &Repository, path: &str) -> Result<PathBuf> {
    match [FOLDER, path].into_iter().find(|level| repository.root.join(level).is_symlink()) {
        Some(link) => Err(denied(format!("{link} is a symbolic link")).with_hint("remove it")),
        None => Ok(repository.root.join(path)),
    }
}

/// Returns the trunk's name and its commit. A clone of another branch has only the remote's.
fn trunk(repository: &Repository, workspace: &Workspace) -> Result<Option<(String, String)>> {
    let local = |name: Option<String>| -> Result<_> {
        let tip = name.as_deref().map(|name| repository.tip(name)).transpose()?.flatten();
        Ok(name.zip(tip))
    };
    if let Some(found) = local(workspace.trunk.clone())? {
        return Ok(Some(found));
    }
    if let Some(name) = &workspace.trunk
        && let Some(tip) = repository.resolve(&format!("refs/remotes/origin/{name}"))?
    {
        return Ok(Some((name.clone(), tip)));
    }
    local(workspace.current_trunk(repository))
}
