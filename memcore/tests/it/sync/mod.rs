//! Stores that share a folder.

mod clones;
mod files;
mod rules;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use memcore::{Filter, Memory, Record, ScopeKind, SyncOptions, SyncReport};
use tempfile::TempDir;

use crate::support::*;

/// A store of its own, and a folder.
struct Member {
    fixture: Fixture,
    memory: Memory,
    folder: PathBuf,
}

type Files = BTreeMap<String, Vec<u8>>;

/// Members that sync with one folder, and that folder.
fn team<const N: usize>() -> ([Member; N], TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (std::array::from_fn(|_| Member::new(folder.path())), folder)
}

impl Member {
    fn new(folder: &Path) -> Self {
        let fixture = Fixture::new();
        let memory = fixture.memory(in_shop("builder").home(ScopeKind::Workspace));
        Self { fixture, memory, folder: folder.to_owned() }
    }

    fn write(&self, path: &str, text: &str) -> Record {
        self.memory.remember(at(path, text)).unwrap()
    }

    fn read(&self, path: &str) -> Record {
        self.memory.read(path, None).unwrap()
    }

    fn correct(&self, path: &str, text: &str) -> Record {
        self.memory.supersede(&self.read(path), text).unwrap()
    }

    fn records(&self) -> Vec<Record> {
        self.memory.list(Filter::new()).unwrap()
    }

    fn texts(&self) -> Vec<String> {
        texts(&self.memory)
    }

    /// A sync in which every file goes through.
    #[track_caller]
    fn sync(&self) -> SyncReport {
        let report = self.sync_with(SyncOptions::new());
        assert_eq!(report.skipped, []);
        report
    }

    fn sync_with(&self, options: SyncOptions) -> SyncReport {
        self.memory.sync_dir(&self.folder, options).unwrap()
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    #[track_caller]
    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.file(name);
        assert!(text.contains(old), "{text}");
        put(&self.folder, name, text.replacen(old, new, 1));
    }

    fn files(&self) -> Files {
        fn add(files: &mut Files, top: &Path, folder: &Path) {
            for path in fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()) {
                if path.is_dir() {
                    add(files, top, &path);
                } else {
                    let name = path.strip_prefix(top).unwrap().to_str().unwrap();
                    files.insert(name.to_owned(), fs::read(&path).unwrap());
                }
            }
        }
        let mut files = Files::new();
        add(&mut files, &self.folder, &self.folder);
        files
    }

    /// Makes the folder hold exactly these files, as a checkout does.
    fn check_out(&self, files: &Files) {
        fs::remove_dir_all(&self.folder).unwrap();
        fs::create_dir(&self.folder).unwrap();
        files.iter().for_each(|(name, bytes)| put(&self.folder, name, bytes));
    }

    /// Checks that another sync changes no byte of the folder and logs nothing.
    #[track_caller]
    fn assert_at_rest(&self) {
        let log = || self.fixture.store.admin().log(Default::default()).unwrap().len();
        let before = (self.files(), log());
        let report = self.sync();
        assert_eq!([report.written, report.removed].concat(), [""; 0]);
        assert_eq!((self.files(), log()), before);
    }
}
