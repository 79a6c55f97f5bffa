//! Whether the trunk has a branch's work. A squash or a rebase leaves no link between the commits,
//! so their changes are compared.

use std::collections::BTreeSet;

use super::Repository;
use super::refs::HEADS;

/// More paths than this may not fit on a command line, so all of the trunk's changes are read.
const MOST_PATHS: usize = 200;
/// These keep the user's settings from changing what is compared.
const PLAIN_DIFF: [&str; 6] = [
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-relative",
    "--submodule=short",
];
/// With no lines of context, a change is the same even if the trunk has changed its neighbours.
const PATCHES: [&str; 3] = ["--patch", "--unified=0", "--full-index"];
const LOG: [&str; 5] =
    ["log", "--no-merges", "--full-history", "--no-follow", "--no-show-signature"];
/// How the reflog's entries begin when a commit is made, as opposed to being moved to.
const MADE_HERE: [&str; 6] =
    ["commit:", "commit (amend)", "commit (cherry-pick)", "cherry-pick", "revert", "am:"];

/// One entry of a reflog.
struct Move {
    to: String,
    why: String,
}

impl Move {
    fn made_the_commit(&self) -> bool {
        MADE_HERE.iter().any(|start| self.why.starts_with(start))
    }
}

impl Repository {
    /// Returns the last commit of the branch's work, if the trunk has all of that work. A branch
    /// that has only caught up with the trunk has none. In doubt, the branch is not merged.
    pub(crate) fn merged_work(&self, branch: &str, trunk: &str) -> Option<String> {
        let (tip, trunk) = (self.tip(branch).ok()??, self.tip(trunk).ok()??);
        let base = self.base_of(&tip, &trunk)?;
        if !self.are_alike(&base, &tip, &[]) {
            return self.has_changes_of(&trunk, &base, &tip).then_some(tip);
        }
        let moves = self.moves(&format!("{HEADS}{branch}"));
        match moves.into_iter().find(Move::made_the_commit) {
            Some(last) => self.has_commit(&trunk, &last.to, true).then_some(last.to),
            // The work was fetched. Only a merge commit tells it from the trunk's own.
            None => {
                let after = format!("{tip}..{trunk}");
                let line =
                    self.run(&["rev-list", "--first-parent", "--parents", &after]).ok()??;
                let oldest = line.lines().last()?;
                let is_aside = base == tip && oldest.split(' ').nth(1) != Some(tip.as_str());
                (is_aside && self.has_moved(branch)).then_some(tip)
            }
        }
    }

    /// Works like [`merged_work`](Self::merged_work), for a branch that has been deleted. `seen` is
    /// a commit that it once had, which serves if this worktree was never on it.
    pub(crate) fn merged_work_of_deleted(
        &self,
        branch: &str,
        seen: &str,
        trunk: &str,
    ) -> Option<String> {
        let trunk = self.tip(trunk).ok()??;
        let leaving = format!("checkout: moving from {branch} to ");
        let mut before =
            self.moves("HEAD").into_iter().skip_while(|it| !it.why.starts_with(&leaving));
        // The reflog may tell of an earlier branch of the same name.
        let follows = |last: &Move| self.base_of(seen, &last.to).as_deref() == Some(seen);
        let (last, is_own) = match before.nth(1).filter(follows) {
            Some(last) => (last.to.clone(), last.made_the_commit()),
            None => (seen.to_owned(), false),
        };
        self.has_commit(&trunk, &last, is_own).then_some(last)
    }

    /// Returns true if `trunk` has the work up to `commit`. Being an ancestor counts only if the
    /// commit `is_own` to the branch, since it may be where the branch began.
    fn has_commit(&self, trunk: &str, commit: &str, is_own: bool) -> bool {
        self.base_of(commit, trunk).is_some_and(|base| match base == commit {
            true => is_own,
            false => {
                !self.are_alike(&base, commit, &[]) && self.has_changes_of(trunk, &base, commit)
            }
        })
    }

    /// Returns true if, since `base`, the trunk has made the changes that lead to `tip`: all at
    /// once, commit by commit, or in any way that leaves the same files.
    fn has_changes_of(&self, trunk: &str, base: &str, tip: &str) -> bool {
        let (ours, theirs) = (format!("{base}..{tip}"), format!("{base}..{trunk}"));
        let git = |parts: &[&[&str]]| self.run(&parts.concat()).ok().flatten();
        let compare = || {
            let names = ["--name-only", "-z"];
            let changed = git(&[&["diff"], &PLAIN_DIFF, &names, &[base, tip, "--"]])?;
            let touched = git(&[&LOG, &PLAIN_DIFF, &names, &["--format=", &ours, "--"]])?;
            let paths = pathspecs(changed.split('\0').chain(touched.split('\0')));
            let paths: Vec<_> = paths.iter().map(String::as_str).collect();
            if self.are_alike(tip, trunk, &paths) {
                return Some(true);
            }
            let log = |range: &str, paths: &[&str]| {
                let log =
                    git(&[&LOG, &PLAIN_DIFF, &PATCHES, &["--format=%x00", range, "--"], paths])?;
                Some(log.split("\0\n").filter_map(change).collect::<Vec<_>>())
            };
            let mut landed = log(&theirs, &paths)?;
            let whole = change(&git(&[&["diff"], &PLAIN_DIFF, &PATCHES, &[base, tip, "--"]])?)?;
            if landed.contains(&whole) {
                return Some(true);
            }
            let commits = log(&ours, &[])?;
            for commit in &commits {
                landed.swap_remove(landed.iter().position(|it| it == commit)?);
            }
            Some(!commits.is_empty())
        };
        compare().unwrap_or(false)
    }

    fn base_of(&self, one: &str, other: &str) -> Option<String> {
        self.run(&["merge-base", "--end-of-options", one, other]).ok()?
    }

    /// Returns true if two commits have the same files at these paths, or everywhere for none.
    fn are_alike(&self, one: &str, other: &str, paths: &[&str]) -> bool {
        let compare = ["diff-tree", "-r", "--quiet", one, other, "--"];
        one == other || matches!(self.run(&[&compare, paths].concat()), Ok(Some(_)))
    }

    /// Returns a reference's reflog, latest first.
    fn moves(&self, reference: &str) -> Vec<Move> {
        let show = ["reflog", "show", "--no-show-signature", "--format=%H %gs", reference, "--"];
        let log = self.run(&show).ok().flatten().unwrap_or_default();
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        entries.map(|(to, why)| Move { to: to.to_owned(), why: why.to_owned() }).collect()
    }
}

/// Returns what names exactly these files to git. It is empty, which names every file, if they are
/// too many or one is not Unicode.
fn pathspecs<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let paths: BTreeSet<_> = paths.filter(|path| !path.is_empty()).collect();
    if paths.len() > MOST_PATHS || paths.iter().any(|it| it.contains(char::REPLACEMENT_CHARACTER)) {
        return Vec::new();
    }
    paths.into_iter().map(|path| format!(":(top,literal){path}")).collect()
}

/// Returns a hash of what a patch does, wherever in each file it does it. `None` if it is empty.
fn change(patch: &str) -> Option<blake3::Hash> {
    let (mut hasher, mut blobs) = (blake3::Hasher::new(), "");
    for line in patch.lines() {
        if line.starts_with("index ") {
            blobs = line;
        } else if line.starts_with("Binary files ") {
            hasher.update(blobs.as_bytes());
        } else if ["+", "-", "diff ", "new ", "deleted "].iter().any(|it| line.starts_with(it)) {
            // Git's output has lost the spaces at its very end.
            hasher.update(line.trim_end().as_bytes()).update(b"\n");
        }
    }
    (hasher.count() > 0).then(|| hasher.finalize())
}
