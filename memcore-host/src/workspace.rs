//! The file that names a repository's workspace.
//!
//! It is in git's common directory, so worktrees share it, it moves with the repository, and no
//! clone can bring one to claim another repository's memory.

use std::collections::BTreeMap;

use memcore::{Eagerness, Error, ErrorKind, Identity, Result, ScopeKind, internal};
use serde::{Deserialize, Serialize};

use crate::branches::Branches;
use crate::git::{Repository, WORKSPACE_FILE};

/// These count as the trunk too, so that renaming `master` to `main` changes nothing.
const USUAL_TRUNKS: [&str; 2] = ["main", "master"];

/// The workspace that a repository belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Workspace {
    /// Its name.
    #[serde(rename = "workspace")]
    pub name: String,
    /// The branch whose memory is the workspace's own.
    #[serde(default)]
    pub trunk: Option<String>,
    /// The fleet that `init` has joined it to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fleet: Option<String>,
    /// Whether a merged branch's notes are merged too, when a session starts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto_merge: bool,
    /// The store that `init` was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub store: Option<String>,
    /// The user that `init` was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The eagerness that `init` was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eagerness: Option<Eagerness>,
    /// The command line of the embedder that `init` set up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedder: Option<String>,
    /// Whether `init` was asked to keep agents from reading the store's folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hides_store: bool,
    /// Whether `init` has joined the team whose notes the repository carries.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub team: bool,
    /// Where `init` has imported each kind of memory folder.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub imported: BTreeMap<String, String>,
}

impl Workspace {
    /// Reads the repository's workspace, which is `None` until `init` or the first write.
    pub fn read(repository: &Repository) -> Result<Option<Self>> {
        repository.load(WORKSPACE_FILE, "mend it, or run `memcore init --workspace NAME`")
    }

    /// Returns what [`Self::ensure`] would write: `name`, or the folder's name and a random suffix, since
    /// two repositories may have the same folder name.
    pub fn proposed(repository: &Repository, name: Option<&str>) -> Result<Self> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => {
                let folder = repository
                    .main_checkout()
                    .unwrap_or(&repository.root)
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .replace(char::is_control, "");
                format!("{folder}-{}", internal::random_hex::<5>()?)
            }
        };
        Identity::new().workspace(&name).scope(ScopeKind::Workspace)?;
        Ok(Self { name, trunk: repository.likely_trunk()?, ..Self::default() })
    }

    /// Returns the repository's workspace, made if need be. Of several processes that make one at once,
    /// all get the first one's.
    pub fn ensure(repository: &Repository) -> Result<Self> {
        if let Some(workspace) = Self::read(repository)? {
            return Ok(workspace);
        }
        Self::proposed(repository, None)?.save(repository, false)?;
        Self::read(repository)?.ok_or_else(|| {
            Error::new(ErrorKind::Storage, "the workspace file vanished as it was made")
                .with_hint("retry")
        })
    }

    /// Writes the file whole. Unless it may `replace` one, a file that is there stays.
    pub fn save(&self, repository: &Repository, replace: bool) -> Result<()> {
        repository.save(WORKSPACE_FILE, self, replace)
    }

    /// Returns the name of the branch scope that this worktree sees over the workspace's. The trunk
    /// has none. A renamed branch keeps its scope, so this need not be the branch's own name.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if the branch cannot be told.
    pub fn branch(&self, repository: &Repository) -> Result<Option<String>> {
        self.branch_scope(repository, None, false)
    }

    /// Works like [`branch`](Self::branch), for the branch `name`. A name that no branch has is
    /// taken as a scope's. So is `NAME~1`, as `NAME`, which reaches a scope whose name has been
    /// used again.
    pub fn branch_named(&self, repository: &Repository, name: &str) -> Result<Option<String>> {
        self.branch_scope(repository, Some(name), false)
    }

    /// Ties the branch `name` to its scope, as a write on it does.
    pub fn claim_branch(&self, repository: &Repository, name: &str) -> Result<()> {
        self.branch_scope(repository, Some(name), true).map(drop)
    }

    /// Returns the trunk's name in git, which may have been renamed.
    pub fn current_trunk(&self, repository: &Repository) -> Option<String> {
        let existing = repository.branches(None)?;
        let recorded = self.trunk.clone().filter(|trunk| existing.contains(trunk));
        recorded.or_else(|| existing.into_iter().find(|name| self.is_trunk(repository, name)))
    }

    pub(crate) fn branch_scope(
        &self,
        repository: &Repository,
        named: Option<&str>,
        claims: bool,
    ) -> Result<Option<String>> {
        let branch = match named {
            None => repository.checked_out()?,
            Some(name) if self.trunks().contains(&name) => None,
            Some(name) => {
                // A branch that is checked out has no tip until its first commit.
                let exists = matches!(repository.tip(name), Ok(Some(_)))
                    || repository.checked_out().is_ok_and(|own| own.as_deref() == Some(name));
                if !exists {
                    return Ok(Some(name.strip_suffix("~1").unwrap_or(name).to_owned()));
                }
                Some(name.to_owned())
            }
        };
        let Some(branch) = branch.filter(|name| !self.is_trunk(repository, name)) else {
            return Ok(None);
        };
        let branches = Branches::read(repository)?;
        let scope = branches.scope_of(&branch, &self.trunks());
        if claims {
            branches.claim(&branch, &scope);
        }
        Ok(Some(scope))
    }

    fn trunks(&self) -> Vec<&str> {
        self.trunk.as_deref().into_iter().chain(USUAL_TRUNKS).collect()
    }

    /// A trunk that was renamed is still the trunk, unless another has taken its place.
    fn is_trunk(&self, repository: &Repository, branch: &str) -> bool {
        let trunks = self.trunks();
        let is_renamed = |trunk: &str| {
            repository.was_named(branch, trunk)
                && trunks.iter().all(|name| matches!(repository.tip(name), Ok(None)))
        };
        trunks.contains(&branch) || self.trunk.as_deref().is_some_and(is_renamed)
    }
}
