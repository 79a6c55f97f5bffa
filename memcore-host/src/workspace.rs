//! The file that names a repository's workspace.
//!
//! It is in git's common directory, so worktrees share it, it moves with the repository, and no
//! clone can bring one to claim another repository's memory.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use memcore::{Error, ErrorKind, Identity, Result, ScopeKind};
use serde::{Deserialize, Serialize};

use crate::git::Repository;

const FILE: &str = "memcore.json";

/// The workspace that a repository belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Workspace {
    /// Its name.
    #[serde(rename = "workspace")]
    pub name: String,
    /// The branch whose memory is the workspace's own.
    #[serde(default)]
    pub trunk: Option<String>,
}

impl Workspace {
    fn file(repository: &Repository) -> PathBuf {
        repository.common_dir.join(FILE)
    }

    /// Reads the repository's workspace, which is `None` until `init` or the first write.
    pub fn read(repository: &Repository) -> Result<Option<Self>> {
        let file = Self::file(repository);
        let text = match fs::read_to_string(&file) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|cause| {
                Error::new(ErrorKind::Storage, format!("cannot read {file:?}: {cause}"))
                    .with_hint("check its permissions")
            })?,
        };
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map(Some).map_err(|cause| {
            Error::new(
                ErrorKind::InvalidInput,
                format!("{file:?} does not name a workspace ({cause})"),
            )
            .with_hint("mend it, or run `memcore init --workspace NAME`")
        })
    }

    /// Returns what [`Self::ensure`] would write: `name`, or the folder's name and a random suffix, since
    /// two repositories may have the same folder name.
    pub fn proposed(repository: &Repository, name: Option<&str>) -> Result<Self> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => {
                let folder = repository
                    .main_checkout()
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .replace(char::is_control, "");
                let random = getrandom::u64().map_err(|cause| {
                    Error::new(
                        ErrorKind::Storage,
                        format!("the system gave no random bytes: {cause}"),
                    )
                })?;
                format!("{folder}-{:010x}", random >> 24)
            }
        };
        Identity::new().workspace(&name).scope(ScopeKind::Workspace)?;
        Ok(Self { name, trunk: repository.likely_trunk() })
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
        let file = Self::file(repository);
        let write = || {
            let mut unfinished = tempfile::NamedTempFile::new_in(&repository.common_dir)?;
            writeln!(unfinished, "{}", serde_json::to_string_pretty(self)?)?;
            unfinished.as_file().sync_all()?;
            match if replace {
                unfinished.persist(&file)
            } else {
                unfinished.persist_noclobber(&file)
            } {
                Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => {
                    Err(failure.error)
                }
                _ => Ok(()),
            }
        };
        write().map_err(|cause| {
            Error::new(ErrorKind::Storage, format!("cannot write {file:?}: {cause}"))
                .with_hint("check its permissions, or pass --workspace")
        })
    }

    /// Returns the branch whose memory this worktree sees over the workspace's. The trunk has none.
    pub fn branch(&self, repository: &Repository) -> Option<String> {
        // The usual names count too, so that renaming `master` to `main` changes nothing.
        repository.checked_out().filter(|branch| {
            Some(branch) != self.trunk.as_ref() && !matches!(branch.as_str(), "main" | "master")
        })
    }
}
