//! Finding and reading a folder's files, without leaving it.

use std::io::Read;

use cap_std::fs::Dir;

use super::manifest::MANIFEST;
use super::{Skipped, encoding, file_error};
use crate::model::{Encoding, Error, Result, Timestamp, limits};

pub(super) struct TextFile {
    pub(super) text: String,
    pub(super) encoding: Encoding,
    pub(super) modified: Option<Timestamp>,
}

/// Returns the sorted paths of all files under the folder, with any export's manifest.
pub(super) fn files(root: &Dir, skipped: &mut Vec<Skipped>) -> Vec<String> {
    files_but(root, is_hidden, skipped)
}

/// As [`files`], where `is_hidden` says what is left out, by its name and whether it is a folder.
pub(super) fn files_but(
    root: &Dir,
    is_hidden: fn(&str, bool) -> bool,
    skipped: &mut Vec<Skipped>,
) -> Vec<String> {
    let mut files = Vec::new();
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        let entries = root
            .read_dir(format!("./{folder}"))
            .and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        for entry in entries
            .map_err(|cause| skipped.push(Skipped::new(&folder, &file_error(cause))))
            .unwrap_or_default()
        {
            let path = format!("{folder}{}", entry.file_name().to_string_lossy());
            match is_folder(root, &entry, &path, is_hidden) {
                _ if entry.file_name() == MANIFEST => files.push(path),
                Ok(true) => folders.push(path + "/"),
                Ok(false) => files.push(path),
                Err(error) => skipped.push(Skipped::new(&path, &error)),
            }
        }
    }
    files.sort();
    files
}

/// Returns true for the names under which programs keep their settings, such as `.git`.
pub(super) fn is_hidden(name: &str, is_folder: bool) -> bool {
    name.starts_with('.') && (is_folder || !name.ends_with(".md"))
}

fn is_folder(
    root: &Dir,
    entry: &cap_std::fs::DirEntry,
    path: &str,
    is_hidden: fn(&str, bool) -> bool,
) -> Result<bool> {
    let name = entry
        .file_name()
        .into_string()
        .map_err(|_| Error::invalid("its name is not valid Unicode").with_hint("rename it"))?;
    let kind = entry.file_type().map_err(file_error)?;
    if is_hidden(&name, kind.is_dir()) {
        return Err(Error::invalid("it is hidden").with_hint("rename it if it is a memory"));
    }
    if kind.is_symlink() && !root.metadata(path).is_ok_and(|target| target.is_file()) {
        return Err(Error::denied(
            "it is a symbolic link that does not lead to a file within the folder",
        )
        .with_hint("copy the file in"));
    }
    limits::check("the path", path.split('/').count(), limits::PATH_SEGMENTS, "segments")?;
    Ok(kind.is_dir())
}

/// Reads a regular file of at most `limit` bytes.
pub(super) fn read_bytes(
    root: &Dir,
    path: &str,
    limit: usize,
) -> Result<(Vec<u8>, Option<Timestamp>)> {
    let metadata = root.metadata(path).map_err(file_error)?;
    // Opening a named pipe would block forever.
    if !metadata.is_file() {
        return Err(
            Error::invalid("it is not a regular file").with_hint("move it out of the folder")
        );
    }
    limits::check("the file", metadata.len().try_into().unwrap_or(usize::MAX), limit, "bytes")?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    root.open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(file_error)?;
    limits::check("the file", bytes.len(), limit, "bytes or more")?;
    Ok((bytes, metadata.modified().ok().map(|time| time.into_std().into())))
}

pub(super) fn read_text(root: &Dir, path: &str, max_text_bytes: usize) -> Result<TextFile> {
    // UTF-16 may take twice the bytes of the text that it holds.
    let (bytes, modified) =
        read_bytes(root, path, max_text_bytes.saturating_mul(2).saturating_add(2))?;
    let (text, encoding) = encoding::decode(&bytes)?;
    Ok(TextFile { text, encoding, modified })
}
