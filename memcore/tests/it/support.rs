use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use memcore::{Draft, ErrorKind, Filter, Identity, Memory, Query, Record, Result, Scope, ScopeKind, Store, Timestamp};
use tempfile::TempDir;

pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// A new store whose clock is the system's, plus whatever the test skips.
pub struct Fixture {
    pub store: Store,
    skipped: Arc<AtomicI64>,
    folder: TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        let (folder, skipped) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
        Self { store: open(folder.path(), skipped.clone()), skipped, folder }
    }

    pub fn reopen(self) -> Self {
        let Self { store, skipped, folder } = self;
        drop(store);
        Self { store: open(folder.path(), skipped.clone()), skipped, folder }
    }

    pub fn skip(&self, span: Duration) {
        self.skipped.fetch_add(span.as_micros() as i64, Ordering::Relaxed);
    }

    pub fn rewind(&self, span: Duration) {
        self.skipped.fetch_sub(span.as_micros() as i64, Ordering::Relaxed);
    }

    pub fn memory(&self, identity: Identity) -> Memory {
        self.store.memory(identity).unwrap()
    }

    /// An agent of the workspace `shop`.
    pub fn agent(&self, name: &str) -> Memory {
        self.memory(in_shop(name))
    }

    pub fn on_branch(&self, branch: &str) -> Memory {
        self.memory(in_shop("builder").branch(branch))
    }
}

fn open(folder: &Path, skipped: Arc<AtomicI64>) -> Store {
    let clock = move || Timestamp::from_micros(Timestamp::now().as_micros() + skipped.load(Ordering::Relaxed));
    Store::options().clock(clock).open(folder.join("store")).unwrap()
}

pub fn in_shop(agent: &str) -> Identity {
    Identity::new().workspace("shop").agent(agent)
}

pub fn at(path: &str, text: &str) -> Draft {
    Draft::new(text).path(path)
}

pub fn shared(path: &str, text: &str) -> Draft {
    at(path, text).scope(ScopeKind::Workspace)
}

pub fn within(scope: ScopeKind, text: &str) -> Draft {
    Draft::new(text).scope(scope)
}

pub fn texts_of(records: &[Record]) -> Vec<&str> {
    records.iter().map(Record::text).collect()
}

/// The texts that the handle lists, sorted.
pub fn texts(memory: &Memory) -> Vec<String> {
    let mut texts: Vec<_> = memory.list(Filter::new()).unwrap().iter().map(|record| record.text().to_owned()).collect();
    texts.sort();
    texts
}

pub fn paths(memory: &Memory) -> Vec<String> {
    memory.list(Filter::new()).unwrap().iter().map(|record| record.path().to_owned()).collect()
}

#[track_caller]
pub fn kind<T: Debug>(result: Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        put(folder.path(), path, text);
    }
    folder
}

pub fn put(folder: &Path, path: &str, bytes: impl AsRef<[u8]>) {
    let file = folder.join(path);
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, bytes).unwrap();
}

pub fn workspace() -> Scope {
    in_shop("anyone").scope(ScopeKind::Workspace).unwrap()
}

pub fn remember_all(memory: &Memory, drafts: impl IntoIterator<Item = Draft>) -> Vec<Record> {
    let mut transaction = memory.transaction().unwrap();
    for draft in drafts {
        transaction.remember(draft).unwrap();
    }
    transaction.commit().unwrap()
}

pub fn recalled(memory: &Memory, query: impl Into<Query>) -> Vec<String> {
    memory.recall(query).unwrap().iter().map(|hit| hit.record.text().to_owned()).collect()
}

#[track_caller]
pub fn assert_sound(store: &Store) {
    assert_eq!(store.admin().verify().unwrap().problems, []);
}

/// Whether any file in the store's folder has these bytes.
pub fn has_bytes(store: &Store, needle: impl AsRef<[u8]>) -> bool {
    let mut files =
        std::fs::read_dir(store.location()).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let search = aho_corasick::AhoCorasick::new([needle]).unwrap();
    files.any(|bytes| search.is_match(&bytes))
}
