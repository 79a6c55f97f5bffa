//! A repository's branches.

use std::fs;
use std::path::Path;

use memcore::Result;

use super::{Repository, first_line, read};
use crate::failure::invalid;

pub(super) const HEADS: &str = "refs/heads/";

fn is_commit(name: &str) -> bool {
    name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn without(prefix: &str, reference: Option<String>) -> Option<String> {
    Some(reference?.strip_prefix(prefix)?.to_owned())
}

impl Repository {
    /// Returns the branch that this worktree is on, or is rebasing or bisecting. `None` if it is
    /// detached, as a jj workspace always is.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if neither git's files nor git can tell.
    pub fn checked_out(&self) -> Result<Option<String>> {
        if self.is_jj {
            return Ok(None);
        }
        let line = |file: &str| first_line(&self.git_dir.join(file));
        let rebased = || line("rebase-merge/head-name").or_else(|| line("rebase-apply/head-name"));
        Ok(without(HEADS, self.symbolic(&self.git_dir, "HEAD")?)
            .or_else(|| without(HEADS, rebased()))
            .or_else(|| line("BISECT_START").filter(|name| !is_commit(name))))
    }

    /// Returns the remote's default branch, else a branch with one of the usual names, else the
    /// main checkout's own.
    pub(crate) fn likely_trunk(&self) -> Result<Option<String>> {
        let remote = self.symbolic(&self.common_dir, "refs/remotes/origin/HEAD")?;
        if let Some(name) = without("refs/remotes/origin/", remote) {
            return Ok(Some(name));
        }
        for name in ["main", "master", "trunk"] {
            if self.tip(name)?.is_some() {
                return Ok(Some(name.to_owned()));
            }
        }
        Self { git_dir: self.common_dir.clone(), ..self.clone() }.checked_out()
    }

    /// Returns the local branches, or only those that `merged_into` contains. `None` if git cannot
    /// say.
    pub fn branches(&self, merged_into: Option<&str>) -> Option<Vec<String>> {
        let merged = merged_into.map(|trunk| format!("--merged={HEADS}{trunk}"));
        let arguments: Vec<_> = ["for-each-ref", "--format=%(refname:lstrip=2)"]
            .into_iter()
            .chain(merged.as_deref())
            .chain(["refs/heads"])
            .collect();
        Some(self.run(&arguments).ok()??.lines().map(str::to_owned).collect())
    }

    /// Returns true if the branch has had a commit since it was made. One that has not is contained
    /// in the trunk without having been merged.
    pub fn has_moved(&self, branch: &str) -> bool {
        let Some(log) = self.reflog(branch, "%H") else { return true };
        let mut commits = log.lines();
        commits.next().is_none_or(|latest| commits.any(|earlier| earlier != latest))
    }

    /// Returns the commit that a branch is at, or `None` if there is no such branch.
    pub(crate) fn tip(&self, branch: &str) -> Result<Option<String>> {
        let name = format!("{HEADS}{branch}");
        // A name that git does not allow could be read as a path or a revision.
        if branch.contains("..") || branch.contains("@{") || branch.contains(['~', '^', ':', '\0'])
        {
            return Ok(None);
        }
        if self.has_reftable() {
            return self.run(&["rev-parse", "--verify", "--quiet", &name]);
        }
        if let Some(loose) = first_line(&self.common_dir.join(&name)) {
            return Ok(Some(loose));
        }
        let packed = read(&self.common_dir.join("packed-refs"))?.unwrap_or_default();
        let mut lines = packed.lines().filter_map(|line| line.split_once(' '));
        Ok(lines.find(|(_, other)| *other == name).map(|(commit, _)| commit.to_owned()))
    }

    /// Returns true if the branch's reflog says that it was once called `former`.
    pub(crate) fn was_named(&self, branch: &str, former: &str) -> bool {
        let log = match self.has_reftable() {
            true => self.reflog(branch, "%gs"),
            false => read(&self.common_dir.join(format!("logs/{HEADS}{branch}"))).ok().flatten(),
        };
        log.is_some_and(|log| log.contains(&format!("Branch: renamed {HEADS}{former} to ")))
    }

    /// Returns true if `branch` contains the commit, and none of `trunks` does, here or on a
    /// remote.
    pub(crate) fn has_unmerged(&self, branch: &str, commit: &str, trunks: &[&str]) -> bool {
        let (contains, own) = (format!("--contains={commit}"), format!("{HEADS}{branch}"));
        let others: Vec<_> = trunks
            .iter()
            .flat_map(|trunk| [format!("{HEADS}{trunk}"), format!("refs/remotes/*/{trunk}")])
            .collect();
        let mut arguments = vec!["for-each-ref", "--format=%(refname)", &contains, &own];
        arguments.extend(others.iter().map(String::as_str));
        self.run(&arguments).is_ok_and(|holders| holders.as_ref() == Some(&own))
    }

    fn reflog(&self, branch: &str, format: &str) -> Option<String> {
        let (format, name) = (format!("--format={format}"), format!("{HEADS}{branch}"));
        self.run(&["reflog", "show", &format, &name]).ok()?
    }

    fn has_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }

    /// Returns what a symbolic reference in `dir` points to. `None` if it is absent or detached.
    fn symbolic(&self, dir: &Path, name: &str) -> Result<Option<String>> {
        if self.has_reftable() {
            return self.run(&["symbolic-ref", "--quiet", name]);
        }
        let file = dir.join(name);
        // This is the form that `core.preferSymlinkRefs` gives.
        if let Some(target) = fs::read_link(&file).ok().filter(|it| it.starts_with("refs")) {
            return Ok(Some(target.to_string_lossy().into_owned()));
        }
        let Some(text) = read(&file)? else { return Ok(None) };
        match text.trim().strip_prefix("ref:").map(str::trim) {
            Some(target) if target.starts_with("refs/") => Ok(Some(target.to_owned())),
            None if is_commit(text.trim()) => Ok(None),
            _ => Err(invalid(format!("{file:?} names neither a branch nor a commit"))
                .with_hint("make `git status` work there")),
        }
    }
}
