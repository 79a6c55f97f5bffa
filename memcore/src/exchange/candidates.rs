//! Reads a folder into batches of files to import, without accessing the store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use cap_std::fs::Dir;
use unicode_normalization::UnicodeNormalization;

use super::index::Index;
use super::walk::{self, TextFile};
use super::{INDEX, Skipped};
use crate::ledger::{Actor, Prepared, gate};
use crate::model::{Encoding, Error, Result, Timestamp, limits};

/// Files are committed in batches of about this size, so that other writers get their turn.
const BATCH_FILES: usize = 5000;
/// Batches are smaller on a database server, where each file takes a few round trips.
const REMOTE_BATCH_FILES: usize = 250;
const BATCH_BYTES: usize = 2 << 20;

/// Copying a folder may leave a file this much newer than its index.
const COPY_TOLERANCE: Duration = Duration::from_secs(2);

/// A topic file, or a note from an index.
pub(super) struct Candidate {
    pub(super) path: String,
    pub(super) file: TextFile,
    hook: Option<Hook>,
    pub(super) prepared: Option<Arc<Prepared>>,
}

/// A file's line in an index.
struct Hook {
    line: String,
    is_exported: bool,
    written: Option<Timestamp>,
}

impl Candidate {
    /// Returns the file's line in the index, unless it is outdated. An exported line describes the
    /// file as it was exported, so it is dropped once the file has been edited.
    pub(super) fn hook(&self, is_an_update: bool) -> Option<String> {
        let hook = self.hook.as_ref()?;
        let is_newer = self
            .file
            .modified
            .zip(hook.written)
            .is_some_and(|(file, index)| file > index + COPY_TOLERANCE);
        let is_outdated = hook.is_exported && (is_an_update || is_newer);
        (!is_outdated && (1..=limits::SUMMARY_BYTES).contains(&hook.line.len()))
            .then(|| hook.line.clone())
    }
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) candidates: Vec<Candidate>,
    pub(super) skipped: Vec<Skipped>,
    /// The number of topic files in this batch and those before it.
    pub(super) files_done: usize,
    bytes: usize,
}

pub(super) struct Reader<'a> {
    root: &'a Dir,
    actor: &'a Actor,
    max_files: usize,
    batch: Batch,
}

impl<'a> Reader<'a> {
    pub(super) fn new(root: &'a Dir, actor: &'a Actor, is_remote: bool) -> Self {
        let max_files = if is_remote { REMOTE_BATCH_FILES } else { BATCH_FILES };
        Self { root, actor, max_files, batch: Batch::default() }
    }

    /// Calls `take` with each batch, while another thread reads the next one.
    pub(super) fn for_each_batch(
        self,
        indexes: &[&str],
        topics: &[&str],
        take: impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(0);
            let read = move || self.send_all(indexes, topics, &sender);
            std::thread::Builder::new()
                .name("memcore-import".to_owned())
                .spawn_scoped(scope, read)
                .map_err(|cause| {
                    Error::storage(format!(
                        "no thread could be started to read the folder: {cause}"
                    ))
                    .with_hint("retry")
                    .with_source(cause)
                })?;
            batches.into_iter().try_for_each(take)
        })
    }

    /// Reads and sends every batch. Stops early if the receiver has been dropped.
    fn send_all(mut self, indexes: &[&str], topics: &[&str], sender: &mpsc::SyncSender<Batch>) {
        let mut hooks = self.read_indexes(indexes, topics);
        let mut taken = BTreeSet::new();
        for (done, name) in topics.iter().enumerate() {
            let is_full =
                self.batch.candidates.len() >= self.max_files || self.batch.bytes >= BATCH_BYTES;
            if is_full
                && sender
                    .send(Batch { files_done: done, ..std::mem::take(&mut self.batch) })
                    .is_err()
            {
                return;
            }
            let path = to_nfc(name);
            if !taken.insert(path.clone()) {
                let error =
                    Error::invalid("its name differs from another file's only in Unicode form")
                        .with_hint("rename one");
                self.batch.skipped.push(Skipped::new(name, &error));
            } else if let Some(file) = self.read(name) {
                let hook = hooks.remove(&path);
                self.add(path, file, hook);
            }
        }
        let _ = sender.send(Batch { files_done: topics.len(), ..self.batch });
    }

    fn add(&mut self, path: String, file: TextFile, hook: Option<Hook>) {
        self.batch.bytes += file.text.len();
        self.batch.candidates.push(Candidate {
            prepared: gate::prepare(&file.text, self.actor),
            path,
            file,
            hook,
        });
    }

    fn read(&mut self, path: &str) -> Option<TextFile> {
        let file = walk::read_text(self.root, path, self.actor.max_text_bytes);
        file.map_err(|error| self.batch.skipped.push(Skipped::new(path, &error))).ok()
    }

    /// Adds the indexes' own notes to the batch, and returns the hook of each topic file.
    fn read_indexes(&mut self, indexes: &[&str], topics: &[&str]) -> BTreeMap<String, Hook> {
        let mut hooks = BTreeMap::new();
        if indexes.is_empty() {
            return hooks;
        }
        let topics: BTreeSet<String> = topics.iter().copied().map(to_nfc).collect();
        for path in indexes {
            let Some(file) = self.read(path) else { continue };
            let folder = to_nfc(&path[..path.len() - INDEX.len()]);
            let index = Index::read(&file.text, |linked| topics.contains(&join(&folder, linked)));
            let hook = |line| Hook { line, is_exported: index.is_exported, written: file.modified };
            hooks.extend(
                index.hooks.into_iter().map(|(linked, line)| (join(&folder, &linked), hook(line))),
            );
            for note in index.notes {
                let path = format!("{folder}MEMORY/{}.md", note.slug);
                // If an export has already written this note as a file, import that file instead.
                if !topics.contains(&path) {
                    self.add(
                        path,
                        TextFile {
                            text: note.text,
                            encoding: Encoding::Utf8,
                            modified: file.modified,
                        },
                        None,
                    );
                }
            }
        }
        hooks
    }
}

fn to_nfc(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { name.nfc().collect() }
}

/// Resolves a link against the folder of its index.
fn join(folder: &str, link: &str) -> String {
    let mut segments: Vec<_> = folder.split_terminator('/').collect();
    for segment in link.split('/') {
        match segment {
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            "." => {}
            name => segments.push(name),
        }
    }
    segments.join("/")
}
