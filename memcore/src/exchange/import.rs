//! Importing a folder.

use std::path::Path;
use std::time::Duration;

use cap_std::fs::Dir;

use super::candidates::{Candidate, Reader};
use super::manifest::{Entry, MANIFEST};
use super::provenance::Provenance;
use super::{INDEX, ImportReport, Skipped, dates, folder_error, walk};
use crate::api::{Memory, catch_panic};
use crate::ledger::gate::{self, Beforehand};
use crate::ledger::plan::correct::{Remember, Supersede};
use crate::ledger::{Commit, PathVersion, Verb, ViewIndex};
use crate::model::frontmatter::Frontmatter;
use crate::model::{
    Arrange, Digest, Draft, ErrorKind, Origin, Record, RecordPath, Result, ScopeKind, Status,
    Timestamp,
};

/// A bare date is read as UTC, so today's may lie this far ahead.
const LARGEST_ZONE_OFFSET: Duration = Duration::from_secs(14 * 3600);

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
    /// under `MEMORY/`. The files of an export get their fields and untrusted marks back.
    ///
    /// It can be repeated: a changed file becomes a new version, and a stale one never undoes a
    /// later change in the store. A file that cannot be taken is reported, and the rest go in.
    ///
    /// # Errors
    /// `NotFound` if there is no such folder, and `InvalidInput` if an export's `.memcore.jsonl` is
    /// damaged. If the store fails part way, import again.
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
        self.import(folder.as_ref(), scope.into(), false, &mut progress)
    }

    /// Works like [`import_dir_with_progress`](Self::import_dir_with_progress), for the folder of
    /// another memory tool, so that the [`Tool`](crate::Tool) finds every file where it was. No
    /// file is read as an index, nothing hidden is left out but `.git`, and none has expired.
    pub fn import_dir_verbatim(
        &self,
        folder: impl AsRef<Path>,
        scope: impl Into<Option<ScopeKind>>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<ImportReport> {
        self.import(folder.as_ref(), scope.into(), true, &mut progress)
    }

    fn import(
        &self,
        folder: &Path,
        scope: Option<ScopeKind>,
        is_verbatim: bool,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<ImportReport> {
        let slot = self.actor.slot_or_home(scope)?;
        let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())
            .map_err(|cause| folder_error(folder, cause))?;
        let mut report = ImportReport::default();
        let mut files = match is_verbatim {
            true => walk::files_but(&root, |name, _| name == ".git", &mut report.skipped),
            false => walk::files(&root, &mut report.skipped),
        };
        let provenance = catch_panic(|| Provenance::read(&root, &files))?;
        files.retain(|path| path.rsplit('/').next() != Some(MANIFEST));
        let mut import = Import { memory: self, slot, is_verbatim, provenance, report };
        catch_panic(|| import.run(&root, &files, progress))?;
        import.report.skipped.arrange_by(|one, other| one.path.cmp(&other.path));
        Ok(import.report)
    }
}

struct Import<'a> {
    memory: &'a Memory,
    slot: ViewIndex,
    is_verbatim: bool,
    provenance: Provenance,
    report: ImportReport,
}

impl Import<'_> {
    fn run(
        &mut self,
        root: &Dir,
        files: &[String],
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<()> {
        let (mut indexes, mut topics) = (Vec::new(), Vec::new());
        for path in files {
            if !self.is_verbatim && self.is_index(path, files)? {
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
    /// record, as the memory tool writes it, or that was exported from one, is an ordinary file. So
    /// is a `memory.md` beside or below a `MEMORY.md`, which is a note about memory.
    fn is_index(&self, path: &str, sorted_files: &[String]) -> Result<bool> {
        if self.provenance.entry(path).is_some() {
            return Ok(false);
        } else if self.provenance.is_generated_index(path) {
            return Ok(true);
        }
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
                let Frontmatter { mut unread, at, dated, .. } = self.frontmatter(&file.text);
                unread.extend(dated.err().filter(|_| at.is_none()));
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

    fn frontmatter(&self, text: &str) -> Frontmatter {
        Frontmatter::read(if self.memory.identity().reads_frontmatter() { text } else { "" })
    }

    fn import_file(&self, commit: &mut Commit<'_>, candidate: &Candidate) -> Result<Outcome> {
        let actor = &self.memory.actor;
        RecordPath::parse(&candidate.path)?;
        let front = self.frontmatter(&candidate.file.text);
        let past = commit
            .view(std::slice::from_ref(&actor.places[self.slot]))?
            .ever_at_path(ViewIndex::FIRST, &candidate.path)?;
        let replaces = match self.check_history(commit, &past, candidate, front.at)? {
            Ok(replaces) => replaces,
            Err(outcome) => return Ok(outcome),
        };
        let draft = self.draft(candidate, &front, replaces.as_ref(), !past.is_empty());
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

    fn draft(
        &self,
        candidate: &Candidate,
        front: &Frontmatter,
        replaces: Option<&Record>,
        has_a_past: bool,
    ) -> Draft {
        let Candidate { path, file, .. } = candidate;
        let draft = Draft {
            hook: candidate.hook(has_a_past),
            at: front.at.or_else(|| self.stated_date(path, front, replaces)).or(file.modified),
            encoding: Some(file.encoding),
            origin: Origin::Imported,
            must_be_live: self.is_verbatim,
            untrusted: self.provenance.distrusts(path),
            ..Draft::new(&file.text).scope(self.memory.actor.places[self.slot].scope.kind())
        };
        let says_the_same = |old: &Record| {
            old.text() == file.text
                || old.version.content().is_some_and(|it| it.differs_only_in_situations(&file.text))
        };
        match (self.provenance.entry(path), replaces) {
            (Some(entry), _) if entry.describes(&file.text) => entry.restore(draft).path(path),
            (Some(entry), None) => entry.bequeath(draft, front),
            // Its line in the index may have changed, and that may have been its summary.
            (_, Some(old)) if says_the_same(old) => {
                let summary = draft.hook.clone().filter(|_| front.summary.is_none());
                Draft { summary, at: None, ..draft }
            }
            _ => draft,
        }
    }

    /// Returns the date that a file gives itself, in its frontmatter or its name. An edit is not
    /// dated by what dated the old text, and a date in the future is that of a plan.
    fn stated_date(
        &self,
        path: &str,
        front: &Frontmatter,
        replaces: Option<&Record>,
    ) -> Option<Timestamp> {
        let latest = self.memory.store.now() + LARGEST_ZONE_OFFSET;
        let stated = |front: &Frontmatter| {
            let mut dates = front.dated.iter().flatten().copied().chain(dates::date_in(path));
            dates.find(|date| *date <= latest)
        };
        stated(front).filter(|date| {
            replaces.is_none_or(|old| stated(&Frontmatter::read(old.text())) != Some(*date))
        })
    }

    /// Returns the manifest's entry for a file that is still as it was exported.
    fn exported<'a>(&'a self, candidate: &'a Candidate) -> Option<&'a Entry> {
        self.provenance.entry(&candidate.path).filter(|entry| entry.describes(&candidate.file.text))
    }

    /// Returns true if the folder says something new of a file whose text `record` already has.
    fn has_new_fields(&self, candidate: &Candidate, record: &Record) -> bool {
        let is_imported = record.origin() == Origin::Imported;
        // An earlier release may have read fewer triggers from the same file.
        let has_new_triggers = || {
            record.version.fields().is_some_and(|fields| !fields.inherited.triggers)
                && Frontmatter::read(record.front()).triggers != record.triggers()
        };
        match self.exported(candidate) {
            Some(entry) => {
                (is_imported || entry.committed > record.committed())
                    && !entry.has_the_fields_of(record)
            }
            None if is_imported && has_new_triggers() => true,
            None => candidate.hook(true).is_some_and(|hook| {
                let stored = record.version.fields().and_then(|fields| fields.hook.as_deref());
                is_imported && ![stored, record.summary()].contains(&Some(hook.as_str()))
            }),
        }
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
            let is_news = view.is_live(head) && self.has_new_fields(candidate, &last.record);
            return Ok(if is_news {
                Ok(Some(last.record.clone()))
            } else {
                Err(Outcome::Unchanged)
            });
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
        let modified = modified.filter(|_| modified != Frontmatter::read(last.record.text()).at);
        let written = self
            .exported(candidate)
            .map(|entry| entry.committed)
            .or(modified)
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
