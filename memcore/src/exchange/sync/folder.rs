//! Reading and writing a synced folder, without leaving it or following a link.

use std::io::{self, Read, Write};

use cap_std::fs::{Dir, DirEntry, OpenOptions};

use super::file::File;
use super::names;
use crate::exchange::{Skipped, file_error, walk};
use crate::ledger::without_secrets;
use crate::model::{Arrange, Digest, Error, Result, limits, random_hex};

/// Room for a note's fields and ancestors.
const HEADER_BYTES: usize = 1 << 20;

/// The files of a folder.
pub(super) struct Listing {
    pub(super) files: Vec<File>,
    /// What could not be read. Nothing is written or pruned at or under these names.
    pub(super) skipped: Vec<Skipped>,
    largest: usize,
}

impl Listing {
    pub(super) fn new(max_text_bytes: usize) -> Self {
        // UTF-16 may take twice the bytes of the text that it holds.
        let largest = max_text_bytes.saturating_mul(2).saturating_add(HEADER_BYTES);
        Self { files: Vec::new(), skipped: Vec::new(), largest }
    }

    pub(super) fn add(&mut self, name: &str, read: impl FnOnce() -> Result<Vec<u8>>) {
        if names::is_ignored(name) {
            return;
        }
        let file = read().and_then(|bytes| {
            if !names::is_markdown(name) && !names::is_tombstone(name) {
                return Err(Error::invalid("it is not a Markdown file")
                    .with_hint("end its name with .md, or move it out of the folder"));
            }
            limits::check("the file", bytes.len(), self.largest, "bytes or more")?;
            File::parse(name, &bytes)
        });
        match file {
            Ok(file) => self.files.push(file),
            Err(error) => self.skipped.push(Skipped::new(name, &without_secrets(error))),
        }
    }

    /// Adds the files in and under a folder. `prefix` is its name, with a final slash.
    pub(super) fn walk(&mut self, folder: &Dir, prefix: &str) -> io::Result<()> {
        for entry in folder.entries()? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let largest = self.largest;
            if !is_folder || names::is_ignored(&name) || entry.file_name().to_str().is_none() {
                self.add(&name, || read(&entry, largest));
                continue;
            }
            let depth = name.split('/').count();
            let walked = limits::check("the path", depth, limits::PATH_SEGMENTS, "segments")
                .and_then(|()| entry.open_dir().map_err(file_error))
                .and_then(|inner| self.walk(&inner, &format!("{name}/")).map_err(file_error));
            self.skipped.extend(walked.err().map(|error| Skipped::new(&name, &error)));
        }
        Ok(())
    }

    /// Puts tombstones first, which free paths, and then the later of any two versions.
    pub(super) fn sort(&mut self) {
        let key = |file: &File| {
            let ancestors = file.stamp.as_ref().map_or(0, |stamp| stamp.ancestors.len());
            (file.note.is_some(), file.sealed().is_none(), std::cmp::Reverse(ancestors))
        };
        self.files.sort_by(|one, other| (key(one), &one.name).cmp(&(key(other), &other.name)));
        self.skipped.arrange_by(|one, other| one.path.cmp(&other.path));
    }

    pub(super) fn is_unread(&self, name: &str) -> bool {
        let mut levels = name.match_indices('/').map(|(end, _)| &name[..end]).chain([name]);
        levels.any(|level| self.skipped.binary_search_by(|it| it.path.as_str().cmp(level)).is_ok())
    }
}

fn read(entry: &DirEntry, largest: usize) -> Result<Vec<u8>> {
    let kind = entry.file_type().map_err(file_error)?;
    if entry.file_name().to_str().is_none() {
        return Err(Error::invalid("its name is not valid Unicode").with_hint("rename it"));
    } else if kind.is_symlink() {
        return Err(Error::denied("it is a symbolic link").with_hint("copy the file in"));
    } else if !kind.is_file() {
        // Opening a named pipe would block forever.
        return Err(Error::invalid("it is not a regular file").with_hint("move it out"));
    }
    let mut bytes = Vec::with_capacity(1024);
    let read = entry.open().and_then(|it| it.take(largest as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(file_error)
}

/// Fails unless the file is as it was read, since someone may be saving it just now.
fn check_unchanged(root: &Dir, name: &str, expected: Option<Digest>) -> Result<()> {
    let found = match root.symlink_metadata(name) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        _ => walk::read_bytes(root, name, 2 * limits::TEXT_BYTES_CEILING + HEADER_BYTES)?.0,
    };
    if Some(Digest::of(&found)) == expected {
        return Ok(());
    }
    Err(Error::conflict("it changed during the sync").with_hint("sync again"))
}

/// Replaces a file at once, since half of one would be taken for an edit.
pub(super) fn write(root: &Dir, name: &str, text: &str, expected: Option<Digest>) -> Result<()> {
    let unfinished = format!(".memcore-{}", random_hex::<8>()?);
    let prepare = || {
        name.rsplit_once('/').map_or(Ok(()), |(folder, _)| root.create_dir_all(folder))?;
        let mut file =
            root.open_with(&unfinished, OpenOptions::new().write(true).create_new(true))?;
        file.write_all(text.as_bytes())
    };
    prepare()
        .map_err(file_error)
        .and_then(|()| check_unchanged(root, name, expected))
        .and_then(|()| root.rename(&unfinished, root, name).map_err(file_error))
        .inspect_err(|_| drop(root.remove_file(&unfinished)))
}

pub(super) fn remove(root: &Dir, name: &str, expected: Digest) -> Result<()> {
    check_unchanged(root, name, Some(expected))?;
    match root.remove_file(name) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(file_error(cause)),
        _ => Ok(()),
    }
}

/// Keeps the folder of a file that has gone. Git takes one that vanishes for renamed, and would
/// then report a conflict for a note that a colleague has added to it.
pub(super) fn keep_folder_of(root: &Dir, name: &str) {
    if let Some((folder, _)) = name.rsplit_once('/')
        && root.read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
    {
        let _ = root.create(format!("{folder}/.gitkeep"));
    }
}
