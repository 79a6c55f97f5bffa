//! Random work for a real store, and what the store should hold after it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::{Draft, Filter, Identity, Memory, Result, ScopeKind, Store};

/// Text by path. Paths under `shared/` are in the workspace, and the rest are the agent's own.
pub(super) type Contents = BTreeMap<String, String>;

/// One atomic change: the new text for each path, or `None` to forget it.
pub(super) type Edits = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug)]
pub(super) enum Step {
    Write(Edits),
    Import(Edits),
    Reindex,
    Purge,
    Close,
}

pub(super) fn text(random: &mut Rng) -> String {
    const WORDS: [&str; 8] =
        ["broker", "fleet", "restart", "cursor", "drain", "deploy", "queue", "lease"];
    // Long texts take pages of their own, and make the file grow.
    let words = if random.u8(..12) == 0 { 2500 } else { random.usize(3..60) };
    (0..words).fold(format!("note {}", random.u32(..)), |text, _| {
        text + " " + WORDS[random.usize(..WORDS.len())]
    })
}

impl Step {
    pub(super) fn random(random: &mut Rng, contents: &Contents) -> Self {
        match random.u8(..12) {
            0 => Self::Purge,
            1 => Self::Reindex,
            2 => Self::Close,
            3 => Self::import(random),
            4..8 => Self::write(random, contents, 3),
            _ => Self::write(random, contents, 1),
        }
    }

    pub(super) fn write(random: &mut Rng, contents: &Contents, records: usize) -> Self {
        let edit = |_| {
            let path =
                format!("{}/{}.md", if random.bool() { "shared" } else { "own" }, random.u8(..8));
            let forget = contents.contains_key(&path) && random.u8(..4) == 0;
            (path, (!forget).then(|| text(random)))
        };
        Self::Write((0..records).map(edit).collect())
    }

    pub(super) fn import(random: &mut Rng) -> Self {
        Self::Import(
            (0..3).map(|_| (format!("import-{}.md", random.u32(..)), Some(text(random)))).collect(),
        )
    }

    pub(super) fn edits(&self) -> Edits {
        match self {
            Self::Write(edits) | Self::Import(edits) => edits.clone(),
            _ => Edits::new(),
        }
    }
}

pub(super) fn apply(contents: &mut Contents, edits: &Edits) {
    for (path, text) in edits {
        match text {
            Some(text) => contents.insert(path.clone(), text.clone()),
            None => contents.remove(path),
        };
    }
}

/// Applies edits of unknown outcome to `expected` if all of them were stored. Returns true if they
/// were.
pub(super) fn settle(expected: &mut Contents, edits: &Edits, found: &Contents) -> bool {
    let is_stored = edits.iter().all(|(path, text)| found.get(path) == text.as_ref());
    if is_stored {
        apply(expected, edits);
    }
    is_stored
}

/// Two connections to one store, which lock and cache as two processes would. Each opens when it is
/// needed.
pub(super) struct Clients {
    folder: PathBuf,
    stores: [Option<Store>; 2],
}

impl Clients {
    pub(super) fn of(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), stores: [None, None] }
    }

    fn store(&mut self, client: usize) -> Result<Store> {
        // The second client's cache is so small that it writes pages before it commits, and reads
        // them back.
        let options =
            if client == 0 { Store::options() } else { Store::options().cache_bytes(16 << 10) };
        let store = self.stores[client].take().map_or_else(|| options.open(&self.folder), Ok)?;
        Ok(self.stores[client].insert(store).clone())
    }

    pub(super) fn memory(&mut self, client: usize) -> Result<Memory> {
        self.store(client)?.memory(Identity::new().workspace("shop").agent("a"))
    }

    pub(super) fn run(&mut self, client: usize, step: &Step) -> Result<()> {
        match step {
            Step::Write(edits) => write(&self.memory(client)?, edits),
            Step::Import(edits) => {
                let files = tempfile::tempdir().unwrap();
                for (path, text) in edits {
                    fs::write(files.path().join(path), text.as_ref().unwrap()).unwrap();
                }
                self.memory(client)?
                    .import_dir(files.path(), None)
                    .map(|report| assert_eq!(report.skipped.len(), 0))
            }
            Step::Reindex => self.store(client)?.admin().reindex(),
            Step::Purge => {
                self.stores[1 - client] = None;
                self.store(client)?.admin().purge()
            }
            Step::Close => {
                self.stores[client] = None;
                Ok(())
            }
        }
    }

    pub(super) fn contents(&mut self, client: usize) -> Contents {
        let records = self.memory(client).unwrap().list(Filter::new()).unwrap();
        records.iter().map(|record| (record.path().to_owned(), record.text().to_owned())).collect()
    }

    #[track_caller]
    pub(super) fn assert_holds(&mut self, client: usize, expected: &Contents) {
        let found = self.contents(client);
        let wrong: Vec<_> = found
            .keys()
            .chain(expected.keys())
            .filter(|path| found.get(*path) != expected.get(*path))
            .collect();
        assert!(wrong.is_empty(), "lost, stale or half written: {wrong:?}");
        assert_eq!(self.store(client).unwrap().admin().verify().unwrap().problems, []);
    }
}

pub(super) fn write(memory: &Memory, edits: &Edits) -> Result<()> {
    let mut transaction = memory.transaction()?;
    for (path, text) in edits {
        let scope =
            if path.starts_with("shared/") { ScopeKind::Workspace } else { ScopeKind::Agent };
        let old = match transaction.read(path, scope) {
            Err(error) if error.kind() == crate::ErrorKind::NotFound => None,
            old => Some(old?),
        };
        match (old, text.as_deref()) {
            (Some(old), Some(text)) => transaction.supersede(&old, text),
            (None, Some(text)) => transaction.remember(Draft::new(text).path(path).scope(scope)),
            (old, None) => transaction.forget(&old.unwrap(), None),
        }?;
    }
    transaction.commit().map(drop)
}
