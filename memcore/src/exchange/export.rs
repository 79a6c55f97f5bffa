//! Exporting a scope to a folder.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions};

use super::index::{self, GeneratedIndex};
use super::{ExportReport, INDEX, Skipped, encoding, file_error, folder_error, walk};
use crate::api::Memory;
use crate::ledger::{View, ViewIndex};
use crate::model::{
    Digest, Error, ErrorKind, Filter, Record, RecordPath, Result, ScopeKind, Timestamp, limits,
    random_bytes,
};
use crate::storage::files;

const LARGEST_FILE: usize = 2 * limits::TEXT_BYTES_CEILING + 2;

impl Memory {
    /// Writes the live records of `scope`, or home, as files, with a generated `MEMORY.md`.
    ///
    /// It writes nothing outside the folder. A file that someone has changed is left alone and
    /// reported: import it to keep the change, or delete it to lose it.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if the folder cannot be made.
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
        self.with_view(|view| {
            Export { view: &view, slot, root, earlier, report: ExportReport::default() }.run()
        })
    }
}

struct Export<'a> {
    view: &'a View<'a>,
    slot: ViewIndex,
    root: Dir,
    earlier: Option<GeneratedIndex>,
    report: ExportReport,
}

impl Export<'_> {
    fn run(mut self) -> Result<ExportReport> {
        let records = self.view.list(&Filter::new(), Some(self.slot))?;
        let live: BTreeSet<_> = records.iter().map(Record::path).collect();
        let earlier_paths =
            self.earlier.as_ref().map(|earlier| earlier.paths.clone()).unwrap_or_default();
        for path in earlier_paths
            .iter()
            .filter(|path| !live.contains(path.as_str()) && RecordPath::parse(path).is_ok())
        {
            self.sync_file(path, None, None)?;
        }
        for record in &records {
            let file_encoding =
                record.version.fields().map(|fields| fields.encoding).unwrap_or_default();
            self.sync_file(
                record.path(),
                Some(&encoding::encode(record.text(), file_encoding)),
                Some(record.at()),
            )?;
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

    /// Writes `bytes` to the file, or removes it for `None`. A file with changes that are not in
    /// the store is skipped and reported.
    fn sync_file(
        &mut self,
        path: &str,
        bytes: Option<&[u8]>,
        modified: Option<Timestamp>,
    ) -> Result<()> {
        let outcome = match (self.existing(path), bytes) {
            (Err(error), _) => Err(error),
            (Ok(None), None) => return Ok(()),
            (Ok(None), Some(bytes)) => self
                .create(path, bytes, modified)
                .map_err(file_error)
                .map(|()| &mut self.report.written),
            (Ok(Some(found)), Some(bytes)) if found == bytes => Ok(&mut self.report.unchanged),
            (Ok(Some(found)), _) if !self.is_as_exported(path, &found)? => {
                Err(Error::new(ErrorKind::Conflict, "it has changes that are not in the store")
                    .with_hint("import the folder first, or delete the file"))
            }
            (Ok(Some(_)), Some(bytes)) => self
                .overwrite(path, bytes, modified)?
                .map_err(file_error)
                .map(|()| &mut self.report.written),
            (Ok(Some(_)), None) => {
                self.remove(path).map_err(file_error).map(|()| &mut self.report.removed)
            }
        };
        match outcome {
            Ok(paths) => paths.push(path.to_owned()),
            Err(error) => self.report.skipped.push(Skipped::new(path, &error)),
        }
        Ok(())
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
        let temp_name = format!(".memcore-{:016x}", u64::from_le_bytes(random_bytes()?));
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
