//! The branches that git has finished with while they still hold notes, and merging those notes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use memcore::{Admin, Identity, Merge, Mode, Result, Scope, ScopeInfo, ScopeKind};
use serde::Serialize;

use crate::branches::Branches;
use crate::git::Repository;
use crate::workspace::Workspace;

/// For each branch's scope, the work for which its notes were last merged unasked.
const MERGED_FILE: &str = "memcore-merged.json";

/// A git branch that was merged or deleted, but still holds memory.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FinishedBranch {
    /// The name by which the commands reach it.
    pub branch: String,
    /// `merged` or `deleted`.
    pub git: &'static str,
    /// How many changes merging its notes would make.
    pub changes: usize,
    /// How many clashes stand in the way.
    pub clashes: usize,
    /// Its scope.
    #[serde(skip)]
    pub scope: Scope,
    /// The last commit of its work, if the trunk is known to have all of that work.
    #[serde(skip)]
    pub work: Option<String>,
}

/// Returns the finished branches among the workspace's `scopes`.
///
/// # Errors
/// Whatever reading the store, or the repository's files, fails with.
pub fn finished_branches(
    admin: &Admin,
    repository: &Repository,
    workspace: &Workspace,
    scopes: &[ScopeInfo],
) -> Result<Vec<FinishedBranch>> {
    let Some(examiner) = Examiner::new(repository, workspace)? else {
        return Ok(Vec::new());
    };
    let own =
        scopes.iter().map(|info| &info.scope).filter(|scope| examiner.name_of(scope).is_some());
    let merges = memcore::internal::among(admin).with(own.cloned()).dry_merges()?.into_iter();
    merges.filter_map(|(scope, merge)| examiner.examine(&scope, || merge).transpose()).collect()
}

struct Examiner<'a> {
    repository: &'a Repository,
    workspace: &'a Workspace,
    existing: Vec<String>,
    trunk: Option<String>,
    /// The branches whose commits are all in the trunk.
    contained: Vec<String>,
    /// The branch that has each scope, by the scope's name.
    holders: BTreeMap<String, String>,
}

impl<'a> Examiner<'a> {
    /// Returns `None` if git cannot list the branches.
    fn new(repository: &'a Repository, workspace: &'a Workspace) -> Result<Option<Self>> {
        let Some(existing) = repository.branches(None) else { return Ok(None) };
        let trunk = workspace.current_trunk(repository);
        let contained = trunk.as_ref().and_then(|trunk| repository.branches(Some(trunk)));
        let mut holders = BTreeMap::new();
        for branch in &existing {
            let scope = workspace.branch_named(repository, branch)?;
            holders.extend(scope.map(|scope| (scope, branch.clone())));
        }
        let contained = contained.unwrap_or_default();
        Ok(Some(Self { repository, workspace, existing, trunk, contained, holders }))
    }

    /// Returns the scope's name for its branch, if it is a branch of this workspace.
    fn name_of<'s>(&self, scope: &'s Scope) -> Option<&'s str> {
        scope.branch().filter(|_| scope.workspace() == Some(&self.workspace.name))
    }

    /// `merge` gives how many changes and clashes a merge of the branch's notes would have.
    fn examine(
        &self,
        scope: &Scope,
        merge: impl FnOnce() -> Result<(usize, usize)>,
    ) -> Result<Option<FinishedBranch>> {
        let Some(name) = self.name_of(scope) else { return Ok(None) };
        // Most old branches hold nothing, and the store says so sooner than git can be asked.
        let merge = merge();
        if matches!(merge, Ok((0, _))) {
            return Ok(None);
        }
        let (repository, trunk) = (self.repository, self.trunk.as_deref());
        let (branch, git, work) = match self.holders.get(name) {
            Some(branch) => {
                let work = trunk.and_then(|trunk| repository.merged_work(branch, trunk));
                let is_contained =
                    || self.contained.contains(branch) && repository.has_moved(branch);
                if work.is_none() && !is_contained() {
                    return Ok(None);
                }
                (branch.clone(), "merged", work)
            }
            None if self.existing.iter().any(|it| it == name) => {
                (format!("{name}~1"), "deleted", None)
            }
            None => (name.to_owned(), "deleted", self.work_of_deleted(name)?),
        };
        let (changes, clashes) = merge?;
        Ok(Some(FinishedBranch { branch, git, changes, clashes, scope: scope.clone(), work }))
    }

    fn work_of_deleted(&self, scope: &str) -> Result<Option<String>> {
        let branches = Branches::read(self.repository)?;
        let known = branches.last_seen(scope).zip(self.trunk.as_deref());
        Ok(known.and_then(|((branch, seen), trunk)| {
            self.repository.merged_work_of_deleted(branch, seen, trunk)
        }))
    }
}

/// Merges the notes of each merged branch that has no clash, if the operator has chosen that for
/// the repository of `cwd`. Branches that are not examined `until` then are left for next time.
///
/// It is done once for a branch's work, so that a merge which the operator reverts stays reverted.
pub(crate) fn merge_unasked(admin: &Admin, cwd: &Path, until: Instant) -> Result<()> {
    let Some(repository) = Repository::discover(cwd)? else { return Ok(()) };
    let Some(workspace) = Workspace::read(&repository)?.filter(|it| it.auto_merge) else {
        return Ok(());
    };
    // Getting a branch merged must not be a way round the review of its notes.
    let target = Identity::new().workspace(&workspace.name).scope(ScopeKind::Workspace)?;
    if admin.policy(&target)?.mode != Mode::Open {
        return Ok(());
    }
    let mut done: BTreeMap<String, String> =
        repository.load(MERGED_FILE, "remove it")?.unwrap_or_default();

    // Git can take any time, so it runs on a thread that only reads and can be abandoned.
    let (sender, found) = mpsc::channel();
    let (reader, examined) = (admin.clone(), repository.clone());
    let _ = thread::Builder::new().spawn(move || {
        let outcome = send_finished(&reader, &examined, &workspace, &sender);
        outcome.unwrap_or_else(|error| drop(sender.send(Err(error))));
    });
    let mut outcome = Ok(());
    while let Some(left) = until.checked_duration_since(Instant::now())
        && let Ok(finished) = found.recv_timeout(left)
    {
        let merged = finished.and_then(|FinishedBranch { scope, work, clashes, .. }| {
            let key = scope.to_string();
            let Some(work) = work.filter(|work| clashes == 0 && done.get(&key) != Some(work))
            else {
                return Ok(());
            };
            admin.merge(&scope, Merge::new())?;
            done.insert(key, work);
            repository.save(MERGED_FILE, &done, true)
        });
        outcome = outcome.and(merged);
    }
    outcome
}

/// Sends the finished branches, the most recently written first.
fn send_finished(
    admin: &Admin,
    repository: &Repository,
    workspace: &Workspace,
    sender: &mpsc::Sender<Result<FinishedBranch>>,
) -> Result<()> {
    let mut scopes = admin.scopes()?;
    scopes.sort_by_key(|info| std::cmp::Reverse(info.updated));
    let Some(examiner) = Examiner::new(repository, workspace)? else { return Ok(()) };
    // They are merged one at a time, so that the first are found before the time is up.
    let mut found = scopes.iter().filter_map(|ScopeInfo { scope, .. }| {
        let merge = || admin.merge(scope, Merge::new().dry_run(true));
        examiner
            .examine(scope, || merge().map(|it| (it.changes.len(), it.clashes.len())))
            .transpose()
    });
    // Sending fails once nobody is waiting.
    let _ = found.try_for_each(|finished| sender.send(finished).ok());
    Ok(())
}
