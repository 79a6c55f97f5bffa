//! Exporting a scope to a folder.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};

use super::index::{self, GeneratedIndex};
use super::manifest::{Entry, MANIFEST, Manifest};
use super::{ExportReport, INDEX, Skipped, encoding, file_error, folder_error, walk};
use crate::api::Memory;
use crate::ledger::{View, ViewIndex};
use crate::model::{
    Digest, Error, Filter, Record, RecordPath, Result, ScopeKind, Timestamp, limits, random_hex,
};
use crate::storage::files;

const LARGEST_FILE: usize = 2 * limits::TEXT_BYTES_CEILING + 2;
/// The Markdown files that coding agents load as instructions, by their names alone.
const INSTRUCTION_FILES: [&str; 7] =
    ["agent", "agents", "claude", "copilot-instructions", "gemini", "qwen", "skill"];

impl Memory {
    /// Writes the live records of `scope`, or home, as files, with a generated `MEMORY.md`.
    /// Their fields and untrusted marks go in `.memcore.jsonl`, which an import reads.
    ///
    /// It writes nothing outside the folder. A file that someone has changed is left alone and
    /// reported: import it to keep the change, or delete it to lose it. A record whose file would
    /// be taken for a program's settings, or for instructions, is reported and left out.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if the folder cannot be made, or its `.memcore.jsonl` read.
    pub fn export_dir(
        &self,
        folder: impl AsRef<Path>,
        scope: impl Into<Option<ScopeKind>>,
    ) -> Result<ExportReport> {
        let folder = folder.as_ref();
        let slot = self.actor.slot_or_home(scope.into())?;
        let made = if folder.is_dir() { Ok(()) } else { files::make_private_folder(folder) };
        let root = made
            .and_then(|()| Dir::open_ambient_dir(folder, cap_std::ambient_authority()))
            .map_err(|cause| folder_error(folder, cause))?;
        let earlier = walk::read_text(&root, INDEX, limits::TEXT_BYTES_CEILING)
            .ok()
            .and_then(|file| GeneratedIndex::read(&file.text));
        let manifest = Manifest::read(&root, "")?;
        self.with_view(|view| {
            Export { view: &view, slot, root, earlier, manifest, report: ExportReport::default() }
                .run()
        })
    }
}

struct Export<'a> {
    view: &'a View<'a>,
    slot: ViewIndex,
    root: Dir,
    earlier: Option<GeneratedIndex>,
    /// The manifest as it is in the folder.
    manifest: Manifest,
    report: ExportReport,
}

impl Export<'_> {
    fn run(mut self) -> Result<ExportReport> {
        if self.earlier.is_none() {
            self.earlier = super::imported::as_export(self.view, self.slot, &self.root)?;
        }
        let records = self.exportable()?;
        let live: BTreeSet<_> = records.iter().map(Record::path).collect();
        let mut manifest = self.manifest.clone();
        let listed = self.earlier.iter().flat_map(|earlier| &earlier.paths);
        let earlier_paths: BTreeSet<_> = listed.chain(manifest.0.keys()).cloned().collect();
        for path in earlier_paths.iter().filter(|path| !live.contains(path.as_str())) {
            let is_gone = path == INDEX
                || RecordPath::parse(path).is_err()
                || self.sync_file(path, None, None)?;
            // An untrusted file keeps its mark for as long as it stays.
            if is_gone || manifest.0.get(path).is_some_and(|entry| !entry.untrusted) {
                manifest.0.remove(path);
            }
        }
        for record in &records {
            let file_encoding =
                record.version.fields().map(|fields| fields.encoding).unwrap_or_default();
            let bytes = encoding::encode(record.text(), file_encoding);
            if self.sync_file(record.path(), Some(&bytes), Some(record.at()))? {
                manifest.0.extend(Entry::of(record).map(|entry| (record.path().into(), entry)));
            }
        }
        if let Err(cause) = self.save(manifest)? {
            self.report.skipped.push(Skipped::new(MANIFEST, &file_error(cause)));
        }
        // If the scope has its own `MEMORY.md` record, do not replace it with a generated index.
        if !live.contains(INDEX) {
            let as_of = self.view.states[self.slot]
                .as_ref()
                .map_or(Timestamp::from_micros(0), |state| state.committed);
            self.sync_file(INDEX, Some(index::generate(&records, as_of).as_bytes()), None)?;
        }
        Ok(self.report)
    }

    /// Returns the records that may be written, and reports the others. The untrusted ones are
    /// marked in the manifest first, so that no crash leaves their files unmarked.
    fn exportable(&mut self) -> Result<Vec<Record>> {
        let mut records = self.view.list(&Filter::new(), Some(self.slot))?;
        self.leave_out(&mut records, refusal);
        let mut marked = self.manifest.clone();
        for record in records.iter().filter(|record| record.untrusted()) {
            marked.0.extend(Entry::of(record).map(|entry| (record.path().into(), entry)));
        }
        if let Err(cause) = self.save(marked)? {
            let error = file_error(cause).about(&format!("its mark cannot be put in {MANIFEST}"));
            self.leave_out(&mut records, |record| record.untrusted().then(|| error.clone()));
        }
        Ok(records)
    }

    fn leave_out(&mut self, records: &mut Vec<Record>, why: impl Fn(&Record) -> Option<Error>) {
        records.retain(|record| {
            let skipped = why(record).map(|error| Skipped::new(record.path(), &error));
            skipped.map(|skipped| self.report.skipped.push(skipped)).is_none()
        });
    }

    fn save(&mut self, manifest: Manifest) -> Result<io::Result<()>> {
        if manifest == self.manifest {
            return Ok(Ok(()));
        }
        Ok(self.overwrite(MANIFEST, &manifest.to_bytes(), None)?.map(|()| self.manifest = manifest))
    }

    /// Writes `bytes` to the file, or removes it for `None`, and returns true. A file with changes
    /// that are not in the store is skipped and reported.
    fn sync_file(
        &mut self,
        path: &str,
        bytes: Option<&[u8]>,
        modified: Option<Timestamp>,
    ) -> Result<bool> {
        let outcome = match (self.existing(path), bytes) {
            (Err(error), _) => Err(error),
            (Ok(None), None) => return Ok(true),
            (Ok(None), Some(bytes)) => self
                .create(path, bytes, modified)
                .map_err(file_error)
                .map(|()| &mut self.report.written),
            (Ok(Some(found)), Some(bytes)) if found == bytes => Ok(&mut self.report.unchanged),
            (Ok(Some(found)), _) if !self.is_as_exported(path, &found)? => Err(would_lose(path)),
            (Ok(Some(_)), Some(bytes)) => self
                .overwrite(path, bytes, modified)?
                .map_err(file_error)
                .map(|()| &mut self.report.written),
            (Ok(Some(_)), None) => {
                self.remove(path).map_err(file_error).map(|()| &mut self.report.removed)
            }
        };
        let is_synced = outcome.is_ok();
        match outcome {
            Ok(paths) => paths.push(path.to_owned()),
            Err(error) => self.report.skipped.push(Skipped::new(path, &error)),
        }
        Ok(is_synced)
    }

    fn existing(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let levels = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        for level in levels {
            match self.root.symlink_metadata(level) {
                Ok(metadata) if metadata.is_symlink() => {
                    return Err(Error::denied("its path goes through a symbolic link")
                        .with_hint("remove the link"));
                }
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
                other => other.map_err(file_error)?,
            };
        }
        Ok(Some(walk::read_bytes(&self.root, path, LARGEST_FILE)?.0))
    }

    /// Returns true if the file is as an export left it: it matches the version of the last export,
    /// or a later one.
    fn is_as_exported(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        if path == INDEX && self.earlier.as_ref().is_some_and(|earlier| earlier.is_untouched) {
            return Ok(true);
        }
        let hashes = [
            Some(Digest::of(bytes)),
            encoding::decode(bytes).ok().map(|(text, _)| Digest::of(text.as_bytes())),
        ];
        let versions = self.view.ever_at_path(self.slot, path)?;
        let exported = self.earlier.as_ref().and_then(|earlier| {
            versions.iter().rposition(|version| version.committed <= earlier.as_of)
        });
        Ok(versions[exported.unwrap_or(0)..]
            .iter()
            .any(|version| version.text_hash.is_some() && hashes.contains(&version.text_hash)))
    }

    fn create(&self, path: &str, bytes: &[u8], modified: Option<Timestamp>) -> io::Result<()> {
        if let Some((folder, _)) = path.rsplit_once('/') {
            self.root.create_dir_all(folder)?;
        }
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = self.root.open_with(path, options.write(true).create_new(true))?.into_std();
        let written = file
            .write_all(bytes)
            .and_then(|()| modified.map_or(Ok(()), |time| file.set_modified(time.into())));
        // Remove a partial file, which the next export would mistake for someone's edit.
        written.inspect_err(|_| drop(self.root.remove_file(path)))
    }

    fn overwrite(
        &self,
        path: &str,
        bytes: &[u8],
        modified: Option<Timestamp>,
    ) -> Result<io::Result<()>> {
        let temp_name = format!(".memcore-{}", random_hex::<8>()?);
        let replace = || {
            self.root
                .rename(&temp_name, &self.root, path)
                .inspect_err(|_| drop(self.root.remove_file(&temp_name)))
        };
        Ok(self.create(&temp_name, bytes, modified).and_then(|()| replace()))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.root.remove_file(path)?;
        // Remove parent folders that are now empty, because a file may be about to take the name of
        // one.
        path.rmatch_indices('/')
            .map_while(|(end, _)| self.root.remove_dir(&path[..end]).ok())
            .for_each(drop);
        Ok(())
    }
}

fn would_lose(path: &str) -> Error {
    if path == INDEX {
        // An import leaves out an index's comments, so importing again may not be enough.
        return Error::conflict("it has a comment, or other words that are not in the store")
            .with_hint("import the folder, and then move this file aside");
    }
    Error::conflict("it has changes that are not in the store")
        .with_hint("import the folder first, or delete the file")
}

/// Returns why a record must not become a file. The folder may be one that programs obey.
fn refusal(record: &Record) -> Option<Error> {
    let path = record.path();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    // On Windows, `GIT~1` is another name for `.git`.
    let is_hidden = walk::is_hidden(name, false)
        || folders.split('/').any(|folder| walk::is_hidden(folder, true))
        || (cfg!(windows) && path.contains("~1"));
    // Some file systems ignore case, and final dots and spaces.
    let plain = name.trim_end_matches(['.', ' ']).to_lowercase();
    let is_obeyed = name == INDEX
        || (folders.is_empty() && plain.eq_ignore_ascii_case(INDEX))
        || (plain.ends_with(".md")
            && plain.split('.').next().is_some_and(|stem| INSTRUCTION_FILES.contains(&stem)));
    let cause = if is_hidden {
        "its path is hidden, so a program could take it for its settings"
    } else if is_obeyed && record.untrusted() {
        "it is untrusted, and agents load a file of this name as instructions"
    } else {
        return None;
    };
    Some(Error::denied(cause).with_hint("give the record another path"))
}
