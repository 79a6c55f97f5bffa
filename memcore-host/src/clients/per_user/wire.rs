//! Adding memcore to the user's settings, and taking it out with the last repository that uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use memcore::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::dialect::{Content, Dialect, Wiring};
use super::enrolment::{self, Enrolment};
use super::server_table;
use crate::client::{FileChange, InitOptions};
use crate::clients::settings::files::{self, Lock, Rewrite, unusable_file};
use crate::clients::settings::{Document, Edit, LaunchCommand, SERVER, check_program};
use crate::findings::Check;
use crate::git::{JOURNAL_FILE, Repository};

/// Increase it for a change that an older memcore would undo wrongly.
const FORMAT: u32 = 1;
const FOREIGN_SERVER: &str = "it has a server named memcore that `init` did not write, and that \
    must be removed or renamed first";

/// The record of the changes to one client's settings. It is kept beside them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Journal {
    format: u32,
    /// The command that the settings name.
    program: String,
    /// The git directories of the repositories that use them.
    repositories: BTreeSet<PathBuf>,
    /// The changes to JSON files, by name.
    edits: BTreeMap<String, Edit>,
    /// What was appended to each TOML file, and whether the file was there before.
    appended: BTreeMap<String, (String, bool)>,
    /// The folders that were made.
    folders: BTreeSet<PathBuf>,
}

fn first_line(text: &str) -> Option<&str> {
    text.lines().next()
}

impl Journal {
    fn read(file: &Path) -> Result<(Self, Option<String>)> {
        let text = files::read(file)?;
        let journal: Self = serde_json::from_str(text.as_deref().unwrap_or("{}"))
            .map_err(|cause| unusable_file(file, &cause.to_string()))?;
        if journal.format > FORMAT {
            let cause = format!("{file:?} was written by a later memcore");
            return Err(
                Error::new(ErrorKind::UnsupportedFormat, cause).with_hint("upgrade memcore")
            );
        }
        Ok((journal, text))
    }

    fn text(&self, file: &Path) -> Result<String> {
        serde_json::to_string(self).map_err(|cause| unusable_file(file, &cause.to_string()))
    }

    /// Returns the file's text with the wiring in it, in place of any earlier one.
    fn add(&mut self, wiring: &Wiring, before: Option<&str>) -> Result<Option<String>, String> {
        let text = before.unwrap_or_default();
        match &wiring.content {
            Content::Entries(entries, syntax) => {
                let server = Document::parse(text, *syntax)?.get(&["mcpServers", SERVER]);
                if server
                    .is_some_and(|it| !LaunchCommand::of(&it).is_some_and(|it| it.has("--client")))
                {
                    return Err(FOREIGN_SERVER.to_owned());
                }
                let plan = Edit::plan(self.edits.get(wiring.name), before, entries, *syntax)?;
                let Some((edit, after)) = plan else { return Ok(before.map(str::to_owned)) };
                self.edits.insert(wiring.name.to_owned(), edit);
                Ok(Some(after))
            }
            Content::ServerTable(table) => {
                let found = server_table::command_line(text)?;
                if found == server_table::command_line(table)? {
                    return Ok(before.map(str::to_owned));
                }
                if found.is_some_and(|words| !words.iter().any(|word| word == "--client")) {
                    return Err(FOREIGN_SERVER.to_owned());
                }
                let base = before.map(|text| self.remove(wiring, text)).transpose()?.flatten();
                let addition = server_table::addition(base.as_deref().unwrap_or_default(), table)?;
                self.appended.insert(wiring.name.to_owned(), (addition.clone(), base.is_some()));
                Ok(Some(base.unwrap_or_default() + &addition))
            }
            Content::Whole(whole) if before.is_none() || first_line(text) == first_line(whole) => {
                Ok(Some(whole.clone()))
            }
            Content::Whole(_) => Err("`init` did not write it, and would replace it".to_owned()),
        }
    }

    /// Returns the file's text without the wiring, or `None` if the file should be removed.
    fn remove(&self, wiring: &Wiring, text: &str) -> Result<Option<String>, String> {
        let unchanged = Some(text.to_owned());
        match &wiring.content {
            Content::Entries(entries, syntax) => match self.edits.get(wiring.name) {
                Some(edit) => edit.undo_in(text, *syntax),
                // The journal was lost and made again. Each entry names `--client`, so it is ours.
                None => Edit::unrecorded(entries).undo_in(text, *syntax),
            },
            Content::ServerTable(table) => {
                let words = server_table::command_line(text)?.unwrap_or_default();
                if !words.iter().any(|word| word == "--client") {
                    return Ok(unchanged);
                }
                let earlier = self.appended.get(wiring.name);
                let (addition, existed) = earlier.map_or((table, true), |it| (&it.0, it.1));
                let rest = server_table::without(text, addition)?;
                Ok((existed || !rest.is_empty()).then_some(rest))
            }
            Content::Whole(whole) => {
                Ok(unchanged.filter(|_| first_line(text) != first_line(whole)))
            }
        }
    }
}

/// Returns the rewrite that `change` makes of a wiring's file.
fn rewrite(
    folder: &Path,
    wiring: &Wiring,
    change: impl FnOnce(Option<&str>) -> Result<Option<String>, String>,
) -> Result<Rewrite> {
    let file = folder.join(wiring.name);
    let before = files::read(&file)?;
    let after = change(before.as_deref()).map_err(|cause| unusable_file(&file, &cause))?;
    Ok(Rewrite { file, before, after })
}

const ENROLMENT: &str = "the clients that this repository is set up for";

pub fn wire(
    dialect: &dyn Dialect,
    repository: &Repository,
    program: &str,
    options: &InitOptions,
    dry_run: bool,
) -> Result<Vec<FileChange>> {
    let folder = dialect.folder()?;
    let file = folder.join(JOURNAL_FILE);
    let _lock = if dry_run { None } else { Lock::take(&file)? };
    let (mut journal, before) = Journal::read(&file)?;
    let (mut rewrites, mut changes) = (Vec::new(), Vec::new());
    for wiring in dialect.wiring(program) {
        let rewrite = rewrite(&folder, &wiring, |text| journal.add(&wiring, text))?;
        let missing = rewrite.file.ancestors().skip(1).take_while(|folder| !folder.exists());
        journal.folders.extend(missing.map(Path::to_owned));
        changes.push(rewrite.describe(wiring.purpose));
        rewrites.push(rewrite);
    }
    let choices = Enrolment { capture: options.capture };
    let enrolment = enrolment::set(repository, dialect.profile().id, Some(choices))?;
    changes.push(enrolment.describe(ENROLMENT));
    rewrites.push(enrolment);
    (journal.format, journal.program) = (FORMAT, program.to_owned());
    journal.repositories.insert(repository.common_dir.clone());
    // The journal goes first, so that whatever is changed can be undone.
    rewrites.insert(0, Rewrite { after: Some(journal.text(&file)?), file, before });
    if !dry_run {
        files::apply(&rewrites)?;
    }
    Ok(changes)
}

pub fn unwire(
    dialect: &dyn Dialect,
    repository: &Repository,
    dry_run: bool,
) -> Result<Vec<FileChange>> {
    let (folder, id) = (dialect.folder()?, dialect.profile().id);
    let file = folder.join(JOURNAL_FILE);
    let lock = if dry_run { None } else { Lock::take(&file)? };
    let (mut journal, before) = Journal::read(&file)?;
    // One that has been deleted no longer counts, and one that cannot be read still does.
    journal.repositories.retain(|other| {
        *other != repository.common_dir && !matches!(enrolment::in_git_dir(other, id), Ok(None))
    });
    let is_last = journal.repositories.is_empty();
    let (mut rewrites, mut changes) = (Vec::new(), Vec::new());
    for wiring in dialect.wiring(&journal.program).iter().filter(|_| before.is_some()) {
        if is_last {
            let undo = |text: Option<&str>| text.map_or(Ok(None), |it| journal.remove(wiring, it));
            let rewrite = rewrite(&folder, wiring, undo)?;
            changes.push(rewrite.describe(wiring.purpose));
            rewrites.push(rewrite);
        } else {
            let purpose = "other repositories use it, and it does nothing in this one";
            changes.push(FileChange { file: folder.join(wiring.name), change: "kept", purpose });
        }
    }
    let enrolment = enrolment::set(repository, id, None)?;
    if before.is_none() && enrolment.before != enrolment.after {
        let purpose = "it is missing, so any hooks and server in this client's settings remain";
        changes.push(FileChange { file: file.clone(), change: "kept", purpose });
    }
    changes.extend((enrolment.before != enrolment.after).then(|| enrolment.describe(ENROLMENT)));
    let after = (!is_last).then(|| journal.text(&file)).transpose()?;
    rewrites.extend([enrolment, Rewrite { file, before, after }]);
    if !dry_run {
        files::apply(&rewrites)?;
        drop(lock);
        for folder in journal.folders.iter().rev().filter(|_| is_last) {
            // The removal fails, as intended, if the folder holds anything else.
            let _ = std::fs::remove_dir(folder);
        }
    }
    Ok(changes)
}

/// Checks that the user's settings hold the wiring, and returns true if they do.
pub fn examine(
    check: &mut Check<'_>,
    dialect: &dyn Dialect,
    repository: &Repository,
) -> Result<bool> {
    let (folder, profile) = (dialect.folder()?, dialect.profile());
    let remedy = format!("run `memcore init --client {}`", profile.id);
    let (mut journal, text) = Journal::read(&folder.join(JOURNAL_FILE))?;
    if text.is_none() {
        check.problem(format!("{}'s settings in {folder:?} are not set up", profile.name), remedy);
        return Ok(false);
    }
    check_program(check, &journal.program, &remedy);
    if !journal.repositories.contains(&repository.common_dir) {
        check.warning("this repository has moved, so undoing another could unwire it", &remedy);
    }
    let mut is_whole = true;
    for wiring in dialect.wiring(&journal.program) {
        let Rewrite { file, before, after } =
            rewrite(&folder, &wiring, |text| journal.add(&wiring, text))?;
        if before != after {
            check.problem(format!("{file:?} lacks or has altered {}", wiring.purpose), &remedy);
            is_whole = false;
        }
    }
    Ok(is_whole)
}
