//! The files that agents read as instructions, apart from memory.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::clients;
use crate::git::Repository;

/// The name that most clients read.
const COMMON_NAME: &str = "AGENTS.md";
/// A longer file is no set of instructions.
const MOST_BYTES: u64 = 1 << 20;
/// Rules may be grouped in folders. This also ends a loop of links.
const DEPTH: usize = 6;

/// Returns the name and text of each file of instructions that applies at the top of this worktree,
/// or in one of `dirs`, which are relative to it. One that cannot be read as text is left out.
pub fn instructions<'a>(
    repository: &Repository,
    dirs: impl IntoIterator<Item = &'a Path>,
) -> Vec<(String, String)> {
    let dirs = dirs.into_iter().flat_map(Path::ancestors).chain([Path::new("")]);
    let mut folders: Vec<_> = dirs.map(|dir| repository.root.join(dir)).collect();
    folders.sort();
    folders.dedup();
    let mut paths: Vec<_> = folders.iter().map(|folder| folder.join(COMMON_NAME)).collect();
    for client in clients::ALL {
        paths.extend(client.instruction_paths(repository, &folders));
    }
    let read = |file: PathBuf| {
        let mut bytes = Vec::new();
        let size = File::open(&file).ok()?.take(MOST_BYTES + 1).read_to_end(&mut bytes).ok()?;
        let text =
            memcore::internal::decode_text(&bytes).ok().filter(|_| size as u64 <= MOST_BYTES)?;
        Some((file.strip_prefix(&repository.root).unwrap_or(&file).display().to_string(), text))
    };
    paths.into_iter().flat_map(|path| markdown_at(path, DEPTH)).filter_map(read).collect()
}

/// Returns the path if it is a Markdown file, or else those in the folder that it names.
fn markdown_at(path: PathBuf, depth: usize) -> Vec<PathBuf> {
    if path.is_file() {
        return Vec::from_iter(path.extension().is_some_and(|it| it == "md").then_some(path));
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten().filter(|_| depth > 0);
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter().flat_map(|path| markdown_at(path, depth - 1)).collect()
}
