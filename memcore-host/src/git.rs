//! Where in a git repository a process runs.
//!
//! A hook has no time to start git, so this reads git's files. It runs git only for what they
//! cannot tell.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What `HEAD` holds when the references are in a reftable.
const REFTABLE_HEAD: &str = ".invalid";

/// One worktree of a git repository.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of this worktree.
    pub root: PathBuf,
    /// This worktree's own git directory.
    git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub(crate) common_dir: PathBuf,
}

fn first_line(file: &Path) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.lines().next()?.trim().to_owned())
}

impl Repository {
    /// Returns the worktree that `dir` is in, if any.
    pub fn discover(dir: &Path) -> Option<Self> {
        dunce::canonicalize(dir).ok()?.ancestors().find_map(Self::at)
    }

    /// A clone cannot bring a `.git` of its own, so whatever is there was made on this machine.
    fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if dot_git.is_dir() {
            dot_git
        } else {
            root.join(first_line(&dot_git)?.strip_prefix("gitdir:")?.trim())
        };
        let common_dir = first_line(&git_dir.join("commondir"))
            .map_or_else(|| git_dir.clone(), |common| git_dir.join(common));
        git_dir.join("HEAD").is_file().then_some(Self {
            root: root.to_owned(),
            git_dir,
            common_dir: dunce::canonicalize(common_dir).ok()?,
        })
    }

    /// Returns the main checkout, which is this worktree unless it is a linked one.
    pub fn main_checkout(&self) -> &Path {
        self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git")).unwrap_or(&self.root)
    }

    /// Returns the branch that this worktree is on, or is rebasing or bisecting. `None` if it is detached.
    pub fn checked_out(&self) -> Option<String> {
        let read = |file: &str| first_line(&self.git_dir.join(file));
        let named = |reference: String| Some(reference.strip_prefix("refs/heads/")?.to_owned());
        let head = match read("HEAD")
            .and_then(|head| named(head.strip_prefix("ref:")?.trim().to_owned()))
        {
            Some(name) if name == REFTABLE_HEAD => {
                self.run(&["symbolic-ref", "--quiet", "HEAD"]).and_then(named)
            }
            head => head,
        };
        let is_commit =
            |name: &String| name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        head.or_else(|| {
            named(read("rebase-merge/head-name").or_else(|| read("rebase-apply/head-name"))?)
        })
        .or_else(|| read("BISECT_START").filter(|name| !is_commit(name)))
    }

    /// Returns the remote's default branch, else a branch with one of the usual names, else the main
    /// checkout's own.
    pub fn likely_trunk(&self) -> Option<String> {
        let remote = self.run(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]);
        let branches = self.branches(None).unwrap_or_default();
        let usual = ["main", "master", "trunk"]
            .into_iter()
            .find(|name| branches.iter().any(|branch| branch == name));
        remote
            .and_then(|reference| Some(reference.strip_prefix("refs/remotes/origin/")?.to_owned()))
            .or(usual.map(str::to_owned))
            .or_else(|| Self { git_dir: self.common_dir.clone(), ..self.clone() }.checked_out())
    }

    /// Returns the local branches, or only those that `merged_into` contains. `None` if git cannot say.
    pub fn branches(&self, merged_into: Option<&str>) -> Option<Vec<String>> {
        let merged = merged_into.map(|trunk| format!("--merged=refs/heads/{trunk}"));
        let arguments: Vec<_> = ["for-each-ref", "--format=%(refname:lstrip=2)"]
            .into_iter()
            .chain(merged.as_deref())
            .chain(["refs/heads"])
            .collect();
        Some(self.run(&arguments)?.lines().map(str::to_owned).collect())
    }

    /// Returns true if the branch has had a commit since it was made. One that has not is contained in the
    /// trunk without having been merged.
    pub fn has_moved(&self, branch: &str) -> bool {
        self.run(&["reflog", "show", "--format=%H", &format!("refs/heads/{branch}")])
            .is_none_or(|log| log.lines().count() != 1)
    }

    fn run(&self, arguments: &[&str]) -> Option<String> {
        let mut git = Command::new("git");
        let output = git
            .arg("--git-dir")
            .arg(&self.git_dir)
            .args(arguments)
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .output()
            .ok()?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }
}
