//! How a synced folder stands to git, and so what a sync may do there.

use std::path::Path;

use memcore::{Location, Result, SyncOptions, internal};

use crate::git::Repository;
use crate::state::{Folder, Slot};
use crate::workspace::Workspace;

/// Where a checkout is, seen from the trunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// It is the trunk's tip, or git does not carry the folder.
    Tip,
    /// It is on the trunk, which lacks commits that the remote's has.
    Behind,
    /// It is on another branch.
    Branch,
    /// It is another commit, on no branch. A file written there would stop git from leaving it.
    Detached,
}

/// A folder's checkout.
pub struct Checkout {
    /// Where it is.
    pub position: Position,
    /// Set on the trunk, unless that has been moved back from a commit that the store has taken in.
    trunk: Option<OnTrunk>,
}

struct OnTrunk {
    tip: String,
    uncommitted: Vec<String>,
    latest: Slot<Option<String>>,
}

/// Returns where the last commit is kept from which a store has taken in a repository's notes.
pub(super) fn latest(repository: &Repository, store: &Location) -> Result<Slot<Option<String>>> {
    Ok(Folder::of(store)?.slot("trunk", &[&repository.common_dir.to_string_lossy()]))
}

/// Returns true if the trunk has been moved back from the `latest` commit.
pub(super) fn is_reset(repository: &Repository, latest: &Slot<Option<String>>, tip: &str) -> bool {
    let latest = latest.get().ok().flatten().flatten();
    latest.is_some_and(|it| it != tip && repository.contains(&it, tip))
}

pub(super) fn note_latest(latest: &Slot<Option<String>>, tip: &str) -> Result<()> {
    latest.update(|latest| {
        *latest = Some(tip.to_owned());
        Ok(())
    })
}

impl Checkout {
    /// Why nothing is synced at [`Position::Detached`].
    pub const DETACHED: &str = "Nothing is synced here: this commit is on no branch, and files \
        written here would stop git from leaving it. Switch to a branch first.";

    /// Looks at the repository that holds `folder`, which need not exist yet.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if there is a repository that cannot be read.
    pub fn of(folder: &Path, store: &Location) -> Result<Self> {
        let at = |position| Ok(Self { position, trunk: None });
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let folder = dunce::canonicalize(&folder).unwrap_or(folder);
        let nearest = folder.ancestors().find(|level| level.is_dir());
        let repository = nearest.map(Repository::innermost).transpose()?.flatten();
        let Some(repository) = repository.filter(|it| !it.ignores(&folder)) else {
            return at(Position::Tip);
        };
        let workspace = match Workspace::read(&repository)? {
            Some(workspace) => workspace,
            None => Workspace { trunk: repository.likely_trunk()?, ..Workspace::default() },
        };
        let (branch, head) = (repository.checked_out()?, repository.resolve("HEAD")?);
        let elsewhere = if branch.is_some() { Position::Branch } else { Position::Detached };
        let Some((trunk, tip)) = super::trunk(&repository, &workspace)? else {
            // Before the first commit there is nothing else to have checked out.
            return at(if head.is_none() { Position::Tip } else { elsewhere });
        };
        if head.as_ref() != Some(&tip) || branch.is_some_and(|branch| branch != trunk) {
            return at(elsewhere);
        }
        let remote = repository.resolve(&format!("refs/remotes/origin/{trunk}"))?;
        let is_behind = remote.is_some_and(|remote| !repository.contains(&tip, &remote));
        let position = if is_behind { Position::Behind } else { Position::Tip };
        let latest = latest(&repository, store)?;
        match folder.strip_prefix(&repository.root) {
            Ok(inside) if !is_reset(&repository, &latest, &tip) => {
                let uncommitted = repository.uncommitted(inside, true)?;
                Ok(Self { position, trunk: Some(OnTrunk { tip, uncommitted, latest }) })
            }
            _ => at(position),
        }
    }

    /// Tells a sync what it may take in here, and what is committed.
    pub fn limit(&self, options: SyncOptions) -> SyncOptions {
        match &self.trunk {
            Some(trunk) => internal::uncommitted(options, trunk.uncommitted.clone()),
            None => options.take_in(matches!(self.position, Position::Tip | Position::Behind)),
        }
    }

    /// Records that a sync has taken this checkout in, so that an earlier commit counts as old.
    ///
    /// # Errors
    /// `Storage` if that cannot be written.
    pub fn note_synced(&self) -> Result<()> {
        self.trunk.iter().try_for_each(|trunk| note_latest(&trunk.latest, &trunk.tip))
    }
}
