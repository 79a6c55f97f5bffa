//! Which scope holds a branch's notes, as branches are renamed, deleted and made again.
//!
//! A branch's scope is named after it, so clones that share a workspace agree. At the first write
//! that name is marked in the branch's section of git's configuration, which git moves when the
//! branch is renamed and removes when it is deleted. The names that were ever marked are listed
//! apart, so that a later branch of the same name gets `NAME~2`. No branch can have such a name.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use memcore::Result;
use serde::{Deserialize, Serialize};

use crate::git::Repository;

const FILE: &str = "memcore-branches.json";
const LOCK: &str = "memcore-branches.lock";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const KEY: &str = "memcore";

/// The branch that had a scope, as it was at the last write.
#[derive(PartialEq, Serialize, Deserialize)]
struct Claim {
    branch: String,
    tip: Option<String>,
}

struct Mark {
    branch: String,
    scope: String,
}

pub(crate) struct Branches<'a> {
    repository: &'a Repository,
    /// By the name of the scope.
    claims: BTreeMap<String, Claim>,
    marks: Vec<Mark>,
}

impl<'a> Branches<'a> {
    pub fn read(repository: &'a Repository) -> Result<Self> {
        // A writer marks first, so in this order a claim is never seen without its mark.
        let claims = repository.load(FILE, "mend it, or remove it")?.unwrap_or_default();
        Ok(Self { repository, claims, marks: marks(&repository.config()?) })
    }

    /// Returns the name of the scope of a branch that exists.
    pub fn scope_of(&self, branch: &str, trunks: &[&str]) -> String {
        if let Some(scope) = self.marked(branch).or_else(|| self.restored(branch, trunks)) {
            return scope.to_owned();
        }
        let (mut scope, mut number) = (branch.to_owned(), 1);
        while self.claims.contains_key(&scope) || self.holder(&scope).is_some() {
            number += 1;
            scope = format!("{branch}~{number}");
        }
        scope
    }

    /// Records that `scope` is the branch's. Where git's folder cannot be written, as in a sandbox,
    /// the note still goes to that scope, and a later write records it.
    pub fn claim(&self, branch: &str, scope: &str) {
        let Ok(tip) = self.repository.tip(branch) else { return };
        let claim = Claim { branch: branch.to_owned(), tip };
        if !self.has_only_mark(branch, scope) || self.claims.get(scope) != Some(&claim) {
            let _ = self.lock().map(|_lock| Self::read(self.repository)?.record(scope, claim));
        }
    }

    /// Returns the branch that had `scope` and its commit at the last write, unless a later branch
    /// has had that name.
    pub fn last_seen(&self, scope: &str) -> Option<(&str, &str)> {
        let Claim { branch, tip } = self.claims.get(scope)?;
        Some((branch.as_str(), tip.as_deref()?))
    }

    fn record(mut self, scope: &str, claim: Claim) -> Result<()> {
        if !self.has_only_mark(&claim.branch, scope) {
            let key = format!("branch.{}.{KEY}", claim.branch);
            self.repository.run(&["config", "--replace-all", &key, scope])?;
        }
        // Only the latest branch of a name can be restored.
        for earlier in self.claims.values_mut().filter(|it| it.branch == claim.branch) {
            earlier.tip = None;
        }
        self.claims.insert(scope.to_owned(), claim);
        self.repository.save(FILE, &self.claims, true)
    }

    fn lock(&self) -> Option<File> {
        let file = File::create(self.repository.common_dir.join(LOCK)).ok()?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if started.elapsed() < LOCK_TIMEOUT => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                outcome => return outcome.ok().map(|()| file),
            }
        }
    }

    fn has_only_mark(&self, branch: &str, scope: &str) -> bool {
        let own = self.marks.iter().filter(|mark| mark.branch == branch);
        own.map(|mark| mark.scope.as_str()).eq([scope])
    }

    /// `git branch -c` copies a mark, and puts the copy after the original.
    fn holder(&self, scope: &str) -> Option<&str> {
        self.marks.iter().find(|mark| mark.scope == scope).map(|mark| mark.branch.as_str())
    }

    /// `git branch -M` leaves the mark of the branch that it replaces. The one that counts was last
    /// seen under another name.
    fn marked(&self, branch: &str) -> Option<&str> {
        let own = self.marks.iter().filter(|mark| mark.branch == branch);
        own.map(|mark| mark.scope.as_str())
            .filter(|scope| self.holder(scope) == Some(branch))
            .min_by_key(|scope| self.claims.get(*scope).is_some_and(|it| it.branch == branch))
    }

    /// A branch that was deleted and brought back with its unmerged commits is the same branch.
    fn restored(&self, branch: &str, trunks: &[&str]) -> Option<&str> {
        self.claims.iter().find_map(|(scope, claim)| {
            let tip = claim.tip.as_ref().filter(|_| claim.branch == branch)?;
            (self.holder(scope).is_none() && self.repository.has_unmerged(branch, tip, trunks))
                .then_some(scope.as_str())
        })
    }
}

/// Reads the marks as git writes them. A branch's name has no space or backslash, so the only
/// escape is that of a quote.
fn marks(config: &str) -> Vec<Mark> {
    let unquoted = |text: &str| {
        let inner = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        inner.unwrap_or(text).replace("\\\"", "\"")
    };
    let (mut marks, mut section) = (Vec::new(), None);
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line.strip_prefix("[branch ").and_then(|rest| rest.strip_suffix(']'));
        } else if let (Some(branch), Some((key, scope))) = (section, line.split_once('='))
            && key.trim() == KEY
        {
            marks.push(Mark { branch: unquoted(branch), scope: unquoted(scope.trim()) });
        }
    }
    marks
}
