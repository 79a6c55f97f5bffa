//! Where in a git repository a process runs.
//!
//! A hook has no time to start git, so this reads git's files. It runs git only for what they
//! cannot tell. What neither can tell is an error, since a guess could send a note to a wider
//! scope.

mod committed;
mod discover;
mod merges;
mod refs;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use memcore::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::invalid;

/// The file that names the workspace. Like the next, it is in git's common directory.
pub(crate) const WORKSPACE_FILE: &str = "memcore.json";
/// The file that says what `init` has changed.
pub(crate) const JOURNAL_FILE: &str = "memcore-init.json";
/// The file that lists the clients which are wired per user, and which this repository uses.
pub(crate) const CLIENTS_FILE: &str = "memcore-clients.json";

/// One worktree of a git repository.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of this worktree.
    pub root: PathBuf,
    /// This worktree's own git directory.
    git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub(crate) common_dir: PathBuf,
    /// Whether this is a jj workspace that git does not know, so that git's `HEAD` is not its own.
    is_jj: bool,
}

fn first_line(file: &Path) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.lines().next()?.trim().to_owned())
}

fn unreadable(file: &Path, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot read {file:?}: {cause}"))
        .with_hint("check its permissions")
}

/// Reads a file. Returns `None` if there is none.
fn read(file: &Path) -> Result<Option<String>> {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match fs::read(file) {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | IsADirectory) => Ok(None),
        Err(cause) => Err(unreadable(file, &cause)),
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
    }
}

/// Runs git, and returns what it printed. Exit code 1, which is git's "no", gives `None`.
fn output_of(git: &mut Command, about: &Path) -> Result<Option<String>> {
    let failed = |cause: &str| {
        Error::new(ErrorKind::Storage, format!("git cannot read the repository {about:?}: {cause}"))
            .with_hint("make `git status` work there; it may need a newer git")
    };
    let Output { status, stdout, stderr } = git
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| failed(&format!("git could not be started ({cause})")))?;
    let complaint = String::from_utf8_lossy(&stderr);
    match status.code() {
        Some(0) => Ok(Some(String::from_utf8_lossy(&stdout).trim_end().to_owned())),
        Some(1) if stderr.is_empty() => Ok(None),
        _ => Err(failed(&complaint.split_whitespace().collect::<Vec<_>>().join(" "))),
    }
}

impl Repository {
    /// Returns the main checkout, which is this worktree unless it is a linked one. A bare
    /// repository has none, and git does not record that of a separate git directory.
    pub fn main_checkout(&self) -> Option<&Path> {
        match self.is_linked() {
            true => self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")),
            false => (!self.is_jj && self.root != self.git_dir).then_some(self.root.as_path()),
        }
    }

    pub(crate) fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Returns true if `memcore init` has been run in this repository, and not undone.
    pub fn is_initialised(&self) -> bool {
        [JOURNAL_FILE, CLIENTS_FILE].iter().any(|name| self.common_dir.join(name).exists())
    }

    /// Returns the worktree of this repository whose top is `root`, if there is one.
    pub(crate) fn worktree_at(&self, root: &Path) -> Option<Self> {
        let found =
            Self::at(root).ok()?.or_else(|| Self::at_jj(root)).or_else(|| Self::bare(root))?;
        (found.common_dir == self.common_dir).then_some(found)
    }

    /// Returns the linked worktrees that still exist, by path.
    pub(crate) fn linked_worktrees(&self) -> Vec<Self> {
        let entries = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten();
        let worktree = |entry: fs::DirEntry| {
            let dot_git = entry.path().join(first_line(&entry.path().join("gitdir"))?);
            self.worktree_at(&dunce::canonicalize(dot_git.parent()?).ok()?)
        };
        let mut linked: Vec<_> = entries.flatten().filter_map(worktree).collect();
        linked.sort_by(|one, other| one.root.cmp(&other.root));
        linked
    }

    /// Returns the text of git's configuration for this repository.
    pub(crate) fn config(&self) -> Result<String> {
        Ok(read(&self.common_dir.join("config"))?.unwrap_or_default())
    }

    /// Reads one of memcore's files in the common directory.
    pub(crate) fn load<T: DeserializeOwned>(&self, name: &str, remedy: &str) -> Result<Option<T>> {
        let file = self.common_dir.join(name);
        let parse = |text: String| serde_json::from_str(text.trim_start_matches('\u{feff}'));
        read(&file)?
            .map(parse)
            .transpose()
            .map_err(|cause| invalid(format!("{file:?} is damaged ({cause})")).with_hint(remedy))
    }

    /// Writes such a file whole. Unless it may `replace` one, a file that is there stays.
    pub(crate) fn save(&self, name: &str, value: &impl Serialize, replace: bool) -> Result<()> {
        let file = self.common_dir.join(name);
        let write = || {
            let mut unfinished = tempfile::NamedTempFile::new_in(&self.common_dir)?;
            writeln!(unfinished, "{}", serde_json::to_string_pretty(value)?)?;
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

    /// Runs git on this worktree, whichever the environment names.
    pub(crate) fn run(&self, arguments: &[&str]) -> Result<Option<String>> {
        let mut git = Command::new("git");
        for variable in ["GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CONFIG"] {
            git.env_remove(variable);
        }
        output_of(git.arg("--git-dir").arg(&self.git_dir).args(arguments), &self.root)
    }
}
