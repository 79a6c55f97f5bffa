//! `delete` and `rename`, of files and folders.

use super::location::Location;
use super::{Answer, Tool, does_not_exist};
use crate::ledger::plan::correct::{Forget, MinorForget, Supersede};
use crate::ledger::plan::promote::Promote;
use crate::ledger::{Commit, Promotion, Verb, View, gate};
use crate::model::{Draft, Error, ErrorKind, Record, RecordPath, Result, item, limits};
use crate::storage::FIRST_FORMAT;

impl Tool {
    pub(super) fn delete(&self, location: &Location<'_>) -> Result<Answer> {
        let actor = &self.memory.actor;
        movable(location, "deleted")?;
        let deleted = self.memory.store.write(|commit| {
            let files = files_at(&commit.view(&actor.places)?, location, "deleted")?;
            let forget = |file: &Record| {
                if file.scope().kind().is_shared() && !self.has_seen(file) {
                    return Err(Error::conflict(format!(
                        "{location} is shared, and you have not seen its current version"
                    ))
                    .with_hint("view it, then delete it"));
                }
                self.remove(commit, file)
            };
            files.iter().map(forget).collect::<Result<Vec<_>>>()
        })?;
        Ok(Answer::moved(format!("Successfully deleted {location}"), &deleted))
    }

    /// Forgets the home scope's files. Each batch of them is one transaction.
    pub(super) fn delete_all(&self) -> Result<Answer> {
        let actor = &self.memory.actor;
        let slot = actor.slot_or_home(None)?;
        let mut files = self.memory.with_view(|view| view.files(slot, ""))?;
        files.retain(|(path, _)| !item::is_reserved(path));
        let mut deleted = Vec::new();
        for batch in files.chunks(limits::BATCH_WRITES) {
            deleted.extend(self.memory.store.write(|commit| {
                let mut forgettings = Vec::new();
                for (path, _) in batch {
                    let found = commit.view(&actor.places)?.at_path(slot, path)?;
                    if let Some(file) = found.map(|found| found.record) {
                        forgettings.push(self.remove(commit, &file)?);
                    }
                }
                Ok(forgettings)
            })?);
        }
        Ok(Answer::moved("All memory cleared".to_owned(), &deleted))
    }

    /// A model tidies its own files by copying what it keeps and deleting the rest, which does not
    /// say that their text was wrong. A store that is not upgraded cannot record that.
    fn remove(&self, commit: &mut Commit<'_>, file: &Record) -> Result<Record> {
        let (actor, kind) = (&self.memory.actor, file.scope().kind());
        let forget = Forget(file.into(), Some(kind));
        if kind.is_shared() || commit.view(&actor.places)?.rows().format()? == FIRST_FORMAT {
            return gate::submit(commit, actor, &forget);
        }
        gate::submit(commit, actor, &MinorForget(forget))
    }

    pub(super) fn rename(&self, from: &Location<'_>, to: &Location<'_>) -> Result<Answer> {
        let actor = &self.memory.actor;
        let old_path = movable(from, "renamed")?;
        let moves = self.memory.store.write(|commit| {
            let view = commit.view(&actor.places)?;
            let files = files_at(&view, from, "renamed")?;
            let is_taken = to.file(&view)?.is_some() || to.is_folder(&view)?;
            let new_path = to.path.as_ref().filter(|_| !is_taken);
            let new_path = new_path.ok_or_else(|| {
                Error::new(ErrorKind::Exists, format!("Error: The destination {to} already exists"))
            })?;
            let scope = to.kind()?;
            let stays_in_scope = from.slot() == to.slot();
            if stays_in_scope && new_path.as_str().starts_with(&from.folder_prefix()) {
                return Err(Error::invalid(format!("{from} cannot be moved into itself"))
                    .with_hint("choose a destination outside it"));
            }
            let rename = |file: Record| {
                let path = format!("{new_path}{}", &file.path()[old_path.as_str().len()..]);
                let verb: &dyn Verb = if stays_in_scope {
                    &Supersede((&file).into(), Draft::new(file.text()).path(path).scope(scope))
                } else {
                    &Promote((&file).into(), Promotion::to(scope).path(path))
                };
                Ok((gate::submit(commit, actor, verb)?, self.has_seen(&file)))
            };
            files.into_iter().map(rename).collect::<Result<Vec<_>>>()
        })?;
        // A move does not show a file's text, so the moved file counts as seen only if the original
        // did.
        self.note_seen(moves.iter().filter(|(_, was_seen)| *was_seen).map(|(moved, _)| moved));
        let moved: Vec<_> = moves.into_iter().map(|(moved, _)| moved).collect();
        Ok(Answer::moved(format!("Successfully renamed {from} to {to}"), &moved))
    }
}

fn movable<'a>(location: &'a Location<'_>, how: &str) -> Result<&'a RecordPath> {
    location.path.as_ref().ok_or_else(|| {
        Error::denied(format!("{location} itself cannot be {how}"))
            .with_hint("name a file or folder in it")
    })
}

/// Returns the file at `location`, or all those in the folder there.
fn files_at(view: &View<'_>, location: &Location<'_>, how: &str) -> Result<Vec<Record>> {
    if let Some(file) = location.file(view)? {
        return Ok(vec![file]);
    }
    let (Some(slot), true) = (location.slot(), location.is_folder(view)?) else {
        return Err(does_not_exist(location));
    };
    if location.kind()?.is_shared() {
        return Err(Error::denied(format!("{location} is a shared folder and cannot be {how}"))
            .with_hint("take its files one at a time"));
    }
    let addresses: Vec<_> = view
        .files(slot, &location.folder_prefix())?
        .iter()
        .map(|(_, row)| (slot, row.seq))
        .collect();
    limits::check("the folder", addresses.len(), limits::BATCH_WRITES, "files")?;
    Ok(view.load(&addresses)?.into_iter().map(|found| found.record).collect())
}
