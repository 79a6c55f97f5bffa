//! Plans changes to the settings, and keeps what is needed to undo them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use memcore::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clients::settings::files::{self, Rewrite, unusable_file};
use crate::clients::settings::{Edit, Entry, Syntax};
use crate::git::{JOURNAL_FILE, Repository};

/// The journal's format version. Increase it for a change that an older memcore would undo wrongly,
/// and keep reading the earlier versions.
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    /// The edits by path. A path inside the main checkout is relative to it, so that the repository
    /// can be moved.
    edits: BTreeMap<PathBuf, Edit>,
    /// The text that was appended to git's `info/exclude`.
    excluded: Option<String>,
    /// The wired checkouts that git keeps no list of: a jj workspace, or the main checkout of a
    /// separate git directory.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    checkouts: BTreeSet<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    #[serde(default)]
    format: u32,
    #[serde(flatten)]
    contents: T,
}

impl Contents {
    fn parse(file: &Path, text: &str) -> Result<Self> {
        let damaged = |cause: serde_json::Error| unusable_file(file, &cause.to_string());
        let Saved::<Value> { format, contents } = serde_json::from_str(text).map_err(damaged)?;
        if format > FORMAT {
            let message =
                format!("{file:?} has format {format}, and this memcore knows only {FORMAT}");
            return Err(
                Error::new(ErrorKind::UnsupportedFormat, message).with_hint("upgrade memcore")
            );
        }
        serde_json::from_value(contents).map_err(damaged)
    }
}

/// The record of the changes made to the settings. It is kept in git's common directory, beside the
/// workspace file.
pub struct Journal<'a> {
    repository: &'a Repository,
    /// Every worktree that can be found, beginning with this one.
    pub worktrees: Vec<Repository>,
    /// The folder that relative paths start from.
    base: Option<PathBuf>,
    text: Option<String>,
    contents: Contents,
}

impl<'a> Journal<'a> {
    pub fn read(repository: &'a Repository) -> Result<Self> {
        let file = repository.common_dir.join(JOURNAL_FILE);
        let text = files::read(&file)?;
        let mut contents = text
            .as_deref()
            .map(|text| Contents::parse(&file, text))
            .transpose()?
            .unwrap_or_default();
        let is_usual = repository.root.join(".git") == repository.common_dir;
        if !is_usual && !repository.is_linked() {
            contents.checkouts.insert(repository.root.clone());
        }
        // A checkout counts only if it leads back here, since anyone may have edited the list.
        let recorded = contents.checkouts.iter().map(PathBuf::as_path);
        let mut worktrees = vec![repository.clone()];
        worktrees.extend(recorded.filter_map(|root| repository.worktree_at(root)));
        if repository.main_checkout().is_none() {
            let usual = repository.common_dir.parent();
            worktrees.extend(usual.and_then(|root| repository.worktree_at(root)));
        }
        worktrees.extend(repository.linked_worktrees());
        let unlinked = worktrees.iter().filter(|worktree| !worktree.is_linked());
        let base =
            unlinked.chain(&worktrees).find_map(Repository::main_checkout).map(Path::to_owned);
        // With no main checkout, release 1 wrote paths from the top of the worktree that it ran in.
        let rekey = |(key, edit): (PathBuf, Edit)| match &base {
            Some(base) => (key.strip_prefix(base).unwrap_or(&key).to_owned(), edit),
            None => (repository.root.join(key), edit),
        };
        contents.edits = contents.edits.into_iter().map(rekey).collect();
        Ok(Self { repository, worktrees, base, text, contents })
    }

    /// Returns the rewrite that adds `entries` to `file`, replacing any that were added earlier.
    pub fn add(&mut self, file: &Path, entries: &[Entry]) -> Result<Rewrite> {
        let before = files::read(file)?;
        let key = self.base.as_ref().and_then(|base| file.strip_prefix(base).ok()).unwrap_or(file);
        let planned =
            Edit::plan(self.contents.edits.get(key), before.as_deref(), entries, Syntax::Json);
        let mut after = before.clone();
        if let Some((edit, text)) = planned.map_err(|cause| unusable_file(file, &cause))? {
            self.contents.edits.insert(key.to_owned(), edit);
            after = Some(text);
        }
        Ok(Rewrite { file: file.to_owned(), before, after })
    }

    fn excludes(&self) -> Result<Rewrite> {
        let file = self.repository.common_dir.join("info").join("exclude");
        let before = files::read(&file)?;
        Ok(Rewrite { file, after: before.clone(), before })
    }

    /// Returns the rewrite that makes git ignore a path, in this clone only.
    pub fn exclude(&mut self, pattern: &str) -> Result<Rewrite> {
        let mut rewrite = self.excludes()?;
        let text = rewrite.before.clone().unwrap_or_default();
        if !text.lines().any(|line| line == pattern) {
            let line = format!(
                "{}{pattern}\n",
                if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }
            );
            rewrite.after = Some(text + &line);
            self.contents.excluded = Some(line);
        }
        Ok(rewrite)
    }

    /// Returns the rewrites that undo the edits to `locals` and `state`, and any other files that
    /// the journal names. Those are left alone, since an agent can edit the journal. If one of
    /// `locals` still exists afterwards, git continues to ignore it.
    pub fn undo(
        &mut self,
        locals: &[PathBuf],
        state: &Path,
    ) -> Result<(Vec<Rewrite>, Vec<PathBuf>)> {
        let Contents { edits, excluded, .. } = std::mem::take(&mut self.contents);
        let (mut rewrites, mut left) = (Vec::new(), Vec::new());
        for (key, edit) in edits {
            let file = self.base.as_ref().unwrap_or(&self.repository.root).join(&key);
            if file != state && !locals.contains(&file) {
                if file.exists() {
                    // A run with another `CLAUDE_CONFIG_DIR` can still undo this one.
                    if file.file_name() == state.file_name() {
                        self.contents.edits.insert(key, edit);
                    }
                    left.push(file);
                }
                continue;
            }
            let before = files::read(&file)?;
            let after = before.as_deref().map(|text| edit.undo_in(text, Syntax::Json)).transpose();
            rewrites.push(Rewrite {
                after: after.map_err(|cause| unusable_file(&file, &cause))?.flatten(),
                file,
                before,
            });
        }
        let stays = rewrites.iter().any(|rewrite| rewrite.file != state && rewrite.after.is_some());
        if let Some(line) = excluded.filter(|_| !stays) {
            let rewrite = self.excludes()?;
            let without = |text: &String| match text.strip_suffix(&line) {
                Some(start) => start.to_owned(),
                None => {
                    text.split_inclusive('\n').filter(|other| other.trim() != line.trim()).collect()
                }
            };
            rewrites.push(Rewrite { after: rewrite.before.as_ref().map(without), ..rewrite });
        }
        Ok((rewrites, left))
    }

    /// Returns the rewrite that saves the journal itself.
    pub fn save(self) -> Result<Rewrite> {
        let file = self.repository.common_dir.join(JOURNAL_FILE);
        let saved = Saved { format: FORMAT, contents: &self.contents };
        let after =
            (!self.contents.edits.is_empty()).then(|| serde_json::to_string(&saved)).transpose();
        Ok(Rewrite {
            after: after.map_err(|cause| unusable_file(&file, &cause.to_string()))?,
            file,
            before: self.text,
        })
    }
}
