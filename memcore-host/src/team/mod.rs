//! A team's memory, which a repository carries in `.memcore`.
//!
//! A clone brings the folder, so nothing in it is believed but notes, which pass the gate, and a
//! name for a workspace that does not exist yet. Only what is on the trunk comes in.

mod catch_up;
mod manifest;

use std::path::{Path, PathBuf};

use memcore::Result;

pub use self::catch_up::catch_up;
pub(crate) use self::catch_up::catch_up_apart;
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
    repository.uncommitted(FOLDER)
}

fn without_links(repository: &Repository, path: &str) -> Result<PathBuf> {
    match [FOLDER, path].into_iter().find(|level| repository.root.join(level).is_symlink()) {
        Some(link) => Err(denied(format!("{link} is a symbolic link")).with_hint("remove it")),
        None => Ok(repository.root.join(path)),
    }
}

/// How a folder's checkout stands to the trunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checkout {
    /// It is the trunk's tip, or git does not carry the folder.
    Tip,
    /// It is on the trunk, which lacks commits that the remote's has.
    Behind,
    /// It is another branch, or an old commit.
    Elsewhere,
}

impl Checkout {
    /// Looks at the repository that holds `folder`, which need not exist yet.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if there is a repository that cannot be read.
    pub fn of(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let folder = dunce::canonicalize(&folder).unwrap_or(folder);
        let nearest = folder.ancestors().find(|level| level.is_dir());
        let repository = nearest.map(Repository::innermost).transpose()?.flatten();
        let Some(repository) = repository.filter(|it| !it.ignores(&folder)) else {
            return Ok(Self::Tip);
        };
        let workspace = match Workspace::read(&repository)? {
            Some(workspace) => workspace,
            None => Workspace { trunk: repository.likely_trunk()?, ..Workspace::default() },
        };
        let (branch, head) = (repository.checked_out()?, repository.resolve("HEAD")?);
        let Some((trunk, tip)) = trunk(&repository, &workspace)? else {
            // Before the first commit there is nothing else to have checked out.
            return Ok(if head.is_none() { Self::Tip } else { Self::Elsewhere });
        };
        let remote = repository.resolve(&format!("refs/remotes/origin/{trunk}"))?;
        Ok(if head.as_ref() != Some(&tip) || branch.is_some_and(|branch| branch != trunk) {
            Self::Elsewhere
        } else if remote.is_some_and(|remote| !repository.contains(&tip, &remote)) {
            Self::Behind
        } else {
            Self::Tip
        })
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
