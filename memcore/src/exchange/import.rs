//! Importing a folder.

use std::path::Path;

use cap_std::fs::Dir;

use super::candidates::{Candidate, Reader};
use super::{INDEX, ImportReport, Skipped, folder_error, walk};
use crate::api::{Memory, catch_panic};
use crate::ledger::gate::{self, Beforehand};
use crate::ledger::plan::correct::{Remember, Supersede};
use crate::ledger::{Commit, PathVersion, Verb, ViewIndex};
use crate::model::frontmatter::Frontmatter;
use crate::model::{
    Digest, Draft, ErrorKind, Origin, Record, RecordPath, Result, ScopeKind, Status, Timestamp,
};

enum Outcome {
    Added,
    Updated,
    Proposed,
    Unchanged,
    Stale,
}

impl Memory {
    /// Imports a Claude Code memory folder into `scope`, or home. Each file becomes a record at its
    /// path within the folder. An index gives missing summaries, and its own facts become records
    /// under `MEMORY/`.
    ///
    /// It can be repeated: a changed file becomes a new version, and a stale one never undoes a
    /// later change in the store. A file that cannot be taken is reported, and the rest go in.
    ///
    /// # Errors
    /// `NotFound` if there is no such folder. If the store fails part way, import again.
    pub fn import_dir(
        &self,
        folder: impl AsRef<Path>,
        scope: impl Into<Option<ScopeKind>>,
    ) -> Result<ImportReport> {
        self.import_dir_with_progress(folder, scope, |_, _| {})
    }

    /// Works like [`import_dir`](Self::import_dir), and calls `progress` with the number of files
    /// done and their total.
    pub fn import_dir_with_progress(
        &self,
        folder: impl AsRef<Path>,
        scope: impl Into<Option<ScopeKind>>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<ImportReport> {
        let folder = folder.as_ref();
        let slot = self.actor.slot_or_home(scope.into())?;
        let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())
            .map_err(|cause| folder_error(folder, cause))?;
        let mut import = Import { memory: self, slot, report: ImportReport::default() };
        catch_panic(|| import.run(&root, &mut progress))?;
        import.report.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(import.report)
    }
}

struct Import<'a> {
    memory: &'a Memory,
    slot: ViewIndex,
    report: ImportReport,
}

impl Import<'_> {
    fn run(&mut self, root: &Dir, progress: &mut dyn FnMut(usize, usize)) -> Result<()> {
        let (mut indexes, mut topics) = (Vec::new(), Vec::new());
        let files = walk::files(root, &mut self.report.skipped);
        for path in &files {
            if self.is_index(path, &files)? {
                indexes.push(path.as_str());
            } else {
                topics.push(path.as_str());
            }
        }
        let memory = self.memory;
        let reader = Reader::new(root, &memory.actor, memory.store.is_on_server());
        reader.for_each_batch(&indexes, &topics, |batch| {
            self.report.skipped.extend(batch.skipped);
            self.commit(batch.candidates)?;
            progress(batch.files_done, topics.len());
            Ok(())
        })
    }

    /// Returns true if `path` should be parsed as an index. A `MEMORY.md` that the scope holds as a
    /// record, as the memory tool writes it, is an ordinary file. So is a `memory.md` beside or
    /// below a `MEMORY.md`, which is a note about memory.
    fn is_index(&self, path: &str, sorted_files: &[String]) -> Result<bool> {
        let name = path.rsplit('/').next().unwrap_or_default();
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..=end]).chain([""]);
        let has_the_name = name == INDEX
            || (name.eq_ignore_ascii_case(INDEX)
                && !folders
                    .any(|folder| sorted_files.binary_search(&format!("{folder}{INDEX}")).is_ok()));
        Ok(has_the_name
            && self.memory.with_view(|view| view.ever_at_path(self.slot, path))?.is_empty())
    }

    fn commit(&mut self, batch: Vec<Candidate>) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let outcomes = self.memory.store.write(|commit| {
            let import_file = |candidate| match self.import_file(commit, candidate) {
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::Busy | ErrorKind::Corrupt | ErrorKind::Storage
                    ) =>
                {
                    Err(error)
                }
                outcome => Ok(outcome),
            };
            batch.iter().map(import_file).collect::<Result<Vec<_>>>()
        })?;
        for (Candidate { path, file, .. }, outcome) in batch.into_iter().zip(outcomes) {
            if let Ok(Outcome::Added | Outcome::Updated | Outcome::Proposed) = outcome {
                let unread = Frontmatter::read(&file.text).unread;
                self.report
                    .unread_fields
                    .extend(unread.iter().map(|error| Skipped::new(&path, error)));
            }
            match outcome {
                Ok(Outcome::Added) => self.report.added.push(path),
                Ok(Outcome::Updated) => self.report.updated.push(path),
                Ok(Outcome::Proposed) => self.report.proposed.push(path),
                Ok(Outcome::Unchanged) => self.report.unchanged.push(path),
                Ok(Outcome::Stale) => self.report.stale.push(path),
                Err(error) => self.report.skipped.push(Skipped::new(&path, &error)),
            }
        }
        Ok(())
    }

    fn import_file(&self, commit: &mut Commit<'_>, candidate: &Candidate) -> Result<Outcome> {
        let actor = &self.memory.actor;
        RecordPath::parse(&candidate.path)?;
        let front = Frontmatter::read(&candidate.file.text);
        let past = commit
            .view(std::slice::from_ref(&actor.places[self.slot]))?
            .ever_at_path(ViewIndex::FIRST, &candidate.path)?;
        let replaces = match self.check_history(commit, &past, candidate, front.at)? {
            Ok(replaces) => replaces,
            Err(outcome) => return Ok(outcome),
        };
        let draft = Draft {
            hook: candidate.hook(!past.is_empty()),
            at: front.at.or(candidate.file.modified),
            encoding: Some(candidate.file.encoding),
            origin: Origin::Imported,
            ..Draft::new(&candidate.file.text).scope(actor.places[self.slot].scope.kind())
        };
        let (verb, outcome): (Box<dyn Verb>, _) = match &replaces {
            Some(old) => (Box::new(Supersede(old.into(), draft)), Outcome::Updated),
            None => (Box::new(Remember(draft.path(&candidate.path))), Outcome::Added),
        };
        let beforehand =
            Beforehand { prepared: candidate.prepared.as_deref(), ..Beforehand::default() };
        let record = gate::submit_with(commit, actor, &*verb, beforehand)?.record;
        Ok(match record.status() {
            Status::Proposed => Outcome::Proposed,
            // After redaction, the file matched what the store already had.
            _ if replaces.is_some_and(|old| old.id() == record.id()) => Outcome::Unchanged,
            _ => outcome,
        })
    }

    /// Compares the file with its path's history. The inner result is the record to replace, if
    /// any, or the reason not to write the file.
    fn check_history(
        &self,
        commit: &Commit<'_>,
        past: &[PathVersion],
        candidate: &Candidate,
        modified: Option<Timestamp>,
    ) -> Result<Result<Option<Record>, Outcome>> {
        let Some(latest) = past.last() else {
            return Ok(Ok(None));
        };
        let view = commit.view(&self.memory.actor.places)?;
        let last = view.load_one((self.slot, latest.seq))?;
        let Some(head) = last.fact_heads.all.iter().find(|side| side.slot == self.slot) else {
            return Ok(Ok(None));
        };
        let is_head = last.scoped_head().is_some();
        if is_head && last.record.text().trim_start_matches('\u{feff}') == candidate.file.text {
            return Ok(Err(Outcome::Unchanged));
        }

        // Find when the path last changed other than by an import, and how many of its versions
        // date from then or earlier.
        let last_store_change =
            match past.iter().rposition(|version| version.origin != Origin::Imported) {
                _ if !is_head => Some((head.head.since, past.len())),
                found => found.map(|position| (past[position].committed, position + 1)),
            };
        // A hand edit does not update the frontmatter's `modified`, so if that is unchanged, use
        // the file's modification time.
        let written = modified
            .filter(|_| modified != Frontmatter::read(last.record.text()).at)
            .or(candidate.file.modified);
        let hash = Digest::of(candidate.file.text.as_bytes());
        let is_stale = match (
            past.iter().position(|version| version.text_hash == Some(hash)),
            last_store_change,
        ) {
            (Some(position), Some((_, before))) if position < before => true,
            (_, Some((time, _))) if written.is_none_or(|written| written <= time) => true,
            (known, _) => {
                known.is_some() && written.is_some_and(|written| written < last.record.at())
            }
        };
        if is_stale {
            return Ok(Err(Outcome::Stale));
        }
        let current =
            view.is_live(head).then(|| view.load_one((self.slot, head.head.seq))).transpose()?;
        Ok(Ok(current.map(|found| found.record)))
    }
}
