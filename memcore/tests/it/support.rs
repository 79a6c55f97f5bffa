use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use memcore::{
    Draft, ErrorKind, Filter, Identity, Location, Memory, Query, Record, Result, Scope, ScopeKind,
    Store, StoreOptions, Timestamp,
};
use tempfile::TempDir;

pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// A location that no other test uses, on the server that `scripts/test postgres` starts.
pub fn new_schema() -> Option<Location> {
    let server = std::env::var("MEMCORE_TEST_POSTGRES").ok()?;
    Some(format!("{server}&schema=test_{:x}", fastrand::u64(..)).into())
}

/// A new store whose clock is the system's, plus whatever the test skips. It is on PostgreSQL if a
/// server is named.
pub struct Fixture {
    pub store: Store,
    skipped: Arc<AtomicI64>,
    folder: TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        Self::at(new_schema())
    }

    /// For a test of the store's files.
    pub fn in_folder() -> Self {
        Self::at(None)
    }

    pub fn in_memory() -> Self {
        let (folder, skipped) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
        Self { store: options(skipped.clone()).in_memory().unwrap(), skipped, folder }
    }

    pub fn at(location: Option<Location>) -> Self {
        let (folder, skipped) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
        let location = location.unwrap_or_else(|| folder.path().join("store").into());
        Self { store: open(location, skipped.clone()), skipped, folder }
    }

    /// A store in memory stays as it is.
    pub fn reopen(self) -> Self {
        if self.store.location() == Store::in_memory().location() {
            return self;
        }
        let Self { store, skipped, folder } = self;
        let location = store.location().clone();
        drop(store);
        Self { store: open(location, skipped.clone()), skipped, folder }
    }

    pub fn skip(&self, span: Duration) {
        self.skipped.fetch_add(span.as_micros() as i64, Ordering::Relaxed);
    }

    pub fn rewind(&self, span: Duration) {
        self.skipped.fetch_sub(span.as_micros() as i64, Ordering::Relaxed);
    }

    pub fn memory(&self, identity: Identity) -> Memory {
        let has_user = serde_json::to_value(&identity).unwrap()["user"].is_string();
        self.store.memory(if has_user { identity } else { identity.user("me") }).unwrap()
    }

    /// An agent of the workspace `shop`.
    pub fn agent(&self, name: &str) -> Memory {
        self.memory(in_shop(name))
    }

    pub fn on_branch(&self, branch: &str) -> Memory {
        self.memory(in_shop("builder").branch(branch))
    }
}

fn open(location: Location, skipped: Arc<AtomicI64>) -> Store {
    options(skipped).open(location).unwrap()
}

fn options(skipped: Arc<AtomicI64>) -> StoreOptions {
    let clock = move || {
        Timestamp::from_micros(Timestamp::now().as_micros() + skipped.load(Ordering::Relaxed))
    };
    Store::options().clock(clock)
}

pub fn in_shop(agent: &str) -> Identity {
    Identity::new().user("me").workspace("shop").agent(agent)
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
    let mut texts: Vec<_> =
        memory.list(Filter::new()).unwrap().iter().map(|record| record.text().to_owned()).collect();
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

/// Whether any file in the store's folder has these bytes, or on PostgreSQL any row.
pub fn has_bytes(store: &Store, needle: impl AsRef<[u8]>) -> bool {
    #[cfg(all(feature = "postgres", unix))]
    if store.location().folder().is_none() {
        let hex: String = needle.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let holders = format!(
            "SELECT count(*) FROM rows WHERE position(decode('{hex}', 'hex') IN key || value) > 0"
        );
        return crate::postgres::server::sql(store.location(), &holders) != "0";
    }
    let mut files = std::fs::read_dir(store.location().folder().unwrap())
        .unwrap()
        .map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let search = aho_corasick::AhoCorasick::new([needle]).unwrap();
    files.any(|bytes| search.is_match(&bytes))
}
