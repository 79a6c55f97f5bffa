//! Adding memcore to the client's settings, and taking it out again.

use memcore::Result;

use super::settings::files::{self, Lock, Rewrite};
use super::settings::{Journal, LOCAL, SettingsPaths};
use crate::client::{FileChange, InitOptions};
use crate::git::Repository;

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
    let mut rewrites = vec![
        journal.add(&paths.local, &options.settings(program))?,
        journal.add(&paths.state, &[options.server(program, &paths.project()?)])?,
    ];
    if rewrites[0].before.is_none() {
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
    let mut rewrites = journal.undo(&paths.local)?;
    let changes = describe(&rewrites, &paths);
    if !dry_run {
        rewrites.push(journal.save()?);
        files::apply(&rewrites)?;
        let is_removed = |it: &Rewrite| it.file == paths.local && it.after.is_none();
        if let Some(folder) = paths.local.parent().filter(|_| rewrites.iter().any(is_removed)) {
            // The removal fails, as intended, if the folder holds anything else.
            let _ = std::fs::remove_dir(folder);
        }
    }
    Ok(changes)
}

fn describe(rewrites: &[Rewrite], paths: &SettingsPaths) -> Vec<FileChange> {
    let describe = |Rewrite { file, before, after }: &Rewrite| FileChange {
        file: file.clone(),
        change: match (before, after) {
            _ if before == after => "unchanged",
            (None, _) => "created",
            (_, None) => "removed",
            _ => "changed",
        },
        purpose: if *file == paths.local {
            "the hooks, memcore's tools allowed, built-in auto memory off"
        } else if *file == paths.state {
            "the MCP server, for this repository only"
        } else {
            "keeps the local settings out of git"
        },
    };
    rewrites.iter().map(describe).collect()
}
