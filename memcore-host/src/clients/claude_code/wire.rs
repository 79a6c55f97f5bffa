//! Adding memcore to the client's settings, and taking it out again.

use std::collections::BTreeSet;
use std::path::PathBuf;

use memcore::Result;

use super::settings::files::{self, Lock, Rewrite};
use super::settings::{self, Journal, LOCAL, SettingsPaths};
use crate::client::{FileChange, InitOptions};
use crate::git::Repository;

/// Returns the local settings files of all the worktrees, beginning with this one's. Most
/// repositories have one.
pub(super) fn locals(journal: &Journal<'_>) -> Result<Vec<PathBuf>> {
    let mut locals = Vec::new();
    for worktree in &journal.worktrees {
        let local = SettingsPaths::of(worktree)?.local;
        if !locals.contains(&local) {
            locals.push(local);
        }
    }
    Ok(locals)
}

pub(super) fn wired_options(repository: &Repository) -> Result<InitOptions> {
    for local in locals(&Journal::read(repository)?)? {
        if let Some(options) = InitOptions::found_in(&settings::load(&local)?) {
            return Ok(options);
        }
    }
    Ok(InitOptions::default())
}

pub(super) fn wire(
    repository: &Repository,
    program: &str,
    options: &InitOptions,
    dry_run: bool,
) -> Result<Vec<FileChange>> {
    let paths = SettingsPaths::of(repository)?;
    // Running clients rewrite their state, so it is read under their lock.
    let _lock = if dry_run { None } else { Lock::take(&paths.state)? };
    let mut journal = Journal::read(repository)?;
    let mut rewrites = Vec::new();
    for local in locals(&journal)? {
        rewrites.push(journal.add(&local, &options.settings(program))?);
    }
    let is_created = rewrites.iter().any(|rewrite| rewrite.before.is_none());
    let projects = journal.worktrees.iter().map(|it| SettingsPaths::of(it)?.project());
    let projects = projects.collect::<Result<BTreeSet<_>>>()?;
    let servers: Vec<_> = projects.iter().map(|it| options.server(program, it)).collect();
    rewrites.push(journal.add(&paths.state, &servers)?);
    if is_created {
        rewrites.push(journal.exclude(&format!("/{LOCAL}"))?);
    }
    let changes = describe(&rewrites, &paths);
    // The journal goes first, so that whatever is changed can be undone.
    rewrites.insert(0, journal.save()?);
    if !dry_run {
        files::apply(&rewrites)?;
    }
    Ok(changes)
}

pub(super) fn unwire(repository: &Repository, dry_run: bool) -> Result<Vec<FileChange>> {
    let paths = SettingsPaths::of(repository)?;
    let _lock = if dry_run { None } else { Lock::take(&paths.state)? };
    let mut journal = Journal::read(repository)?;
    let locals = locals(&journal)?;
    let (mut rewrites, left) = journal.undo(&locals, &paths.state)?;
    let mut changes = describe(&rewrites, &paths);
    changes.extend(left.into_iter().map(|file| FileChange {
        file,
        change: "left",
        purpose: "`init` does not write it here; was CLAUDE_CONFIG_DIR different, or the journal \
                  edited?",
    }));
    if !dry_run {
        rewrites.push(journal.save()?);
        files::apply(&rewrites)?;
        let removed = rewrites.iter().filter(|it| locals.contains(&it.file) && it.after.is_none());
        for folder in removed.filter_map(|it| it.file.parent()) {
            // The removal fails, as intended, if the folder holds anything else.
            let _ = std::fs::remove_dir(folder);
        }
    }
    Ok(changes)
}

fn describe(rewrites: &[Rewrite], paths: &SettingsPaths) -> Vec<FileChange> {
    let purpose = |file: &PathBuf| {
        if file.ends_with(LOCAL) {
            "the hooks, memcore's tools allowed, built-in auto memory off"
        } else if *file == paths.state {
            "the MCP server, for this repository only"
        } else {
            "keeps the local settings out of git"
        }
    };
    rewrites.iter().map(|rewrite| rewrite.describe(purpose(&rewrite.file))).collect()
}
