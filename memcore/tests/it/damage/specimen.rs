//! A store to damage, with a map of its live pages and the answers that it should give.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use memcore::{Error, ErrorKind, Filter, Result, Store};
use redb::backends::InMemoryBackend;
use redb::{BackendError, StorageBackend};

use crate::support::*;

const AGENTS: [&str; 3] = ["a", "b", "c"];

pub struct Specimen {
    pub bytes: Vec<u8>,
    /// The same file some commits earlier.
    pub earlier: Vec<u8>,
    pub pages: Vec<Range<usize>>,
    answers: Vec<String>,
}

impl Specimen {
    /// One as a killed writer leaves it, and one that was closed.
    pub fn both() -> [Self; 2] {
        let folder = tempfile::tempdir().unwrap();
        let (store, file) = (Store::open(folder.path()).unwrap(), || {
            fs::read(folder.path().join("store.redb")).unwrap()
        });
        let agents = AGENTS.map(|name| store.memory(in_shop(name)).unwrap());
        let note = |number: usize| {
            at(
                &format!("{number}.md"),
                &format!("note {number} {}", "on brokers ".repeat(number * 3)),
            )
        };
        // Enough in one scope for its index to be folded.
        agents
            .iter()
            .zip([34, 4, 4])
            .for_each(|(agent, notes)| drop(remember_all(agent, (0..notes).map(note))));
        // Corrections leave old pages lying about, for a damaged pointer to find.
        let mut fact = agents[0].remember(shared("fact.md", "brokers, version 0")).unwrap();
        let mut earlier = Vec::new();
        for version in 1..9 {
            if version == 5 {
                earlier = file();
            }
            fact = agents[version % 3]
                .supersede(&fact, format!("brokers, version {version}"))
                .unwrap();
        }
        let answers: Vec<_> = answers(folder.path()).map(Result::unwrap).collect();
        let killed = file();
        drop((agents, store));
        [killed, file()].map(|bytes| Self {
            pages: live_pages(&bytes),
            bytes,
            earlier: earlier.clone(),
            answers: answers.clone(),
        })
    }

    /// Reads, verifies, writes and reads again a store with these bytes. Gives whether damage was
    /// reported.
    pub fn judge(&self, damaged: &[u8]) -> bool {
        let folder = tempfile::tempdir().unwrap();
        put(folder.path(), "store.redb", damaged);
        let is_unreadable = self.is_unreadable(folder.path());
        if is_unreadable {
            let verdict = Store::open(folder.path()).and_then(|store| store.admin().verify());
            assert!(
                verdict.map_or_else(is_corrupt, |report| !report.is_ok()),
                "verify found nothing"
            );
        }

        // Writing must not turn damage into wrong answers, nor be acknowledged and lost.
        let writer = || Store::open(folder.path())?.memory(in_shop("writer"));
        let text = "later ".repeat(1000);
        let read_back = writer()
            .and_then(|writer| writer.remember(at("later.md", &text)))
            .and_then(|_| writer()?.read("later.md", None));
        let is_unwritable = read_back.map_or_else(is_corrupt, |record| {
            assert!(record.text() == text);
            false
        });
        self.is_unreadable(folder.path()) | is_unreadable | is_unwritable
    }

    fn is_unreadable(&self, folder: &Path) -> bool {
        let mut is_unreadable = false;
        for (number, (answer, expected)) in answers(folder).zip(&self.answers).enumerate() {
            match answer {
                Ok(answer) => assert!(answer == *expected, "answer {number} is wrong"),
                Err(error) => is_unreadable = is_corrupt(error),
            }
        }
        is_unreadable
    }
}

#[track_caller]
fn is_corrupt(error: Error) -> bool {
    assert_eq!(error.kind(), ErrorKind::Corrupt, "{error}");
    assert!(!error.message().contains("cannot be read ("), "a panic was caught: {error}");
    true
}

/// What each agent lists, recalls and finds in the shared fact's history.
fn answers(folder: &Path) -> impl Iterator<Item = Result<String>> {
    let store = Store::open(folder);
    AGENTS.into_iter().flat_map(move |name| {
        let agent = store.clone().and_then(|store| store.memory(in_shop(name)));
        let ask = |question: fn(memcore::Memory) -> Result<Vec<memcore::Record>>| {
            Ok(question(agent.clone()?)?
                .iter()
                .map(|record| format!("{} {} {}\n", record.id(), record.path(), record.text()))
                .collect())
        };
        [
            ask(|agent| agent.list(Filter::new())),
            ask(|agent| {
                let mut records: Vec<_> =
                    agent.recall("version 3")?.into_iter().map(|hit| hit.record).collect();
                records.sort_by_key(|record| record.path().to_owned());
                Ok(records)
            }),
            ask(|agent| agent.history(&agent.read("fact.md", None)?)),
        ]
    })
}

/// The pages that redb's own check of the whole file reads.
fn live_pages(bytes: &[u8]) -> Vec<Range<usize>> {
    let (file, reads) = (InMemoryBackend::new(), Arc::default());
    file.set_len(bytes.len() as u64).and_then(|()| file.write(0, bytes)).unwrap();
    let watched = Watched(file, Arc::clone(&reads));
    let _open = redb::Builder::new()
        .set_check_integrity_on_open(true)
        .create_with_backend(watched)
        .unwrap();
    let mut pages: Vec<_> =
        reads.lock().unwrap().iter().filter(|read| read.start > 0).cloned().collect();
    pages.sort_by_key(|page| page.start);
    pages.dedup();
    pages
}

#[derive(Debug)]
struct Watched(InMemoryBackend, Arc<Mutex<Vec<Range<usize>>>>);

impl StorageBackend for Watched {
    fn len(&self) -> Result<u64, BackendError> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.1.lock().unwrap().push(offset as usize..offset as usize + out.len());
        self.0.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.0.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.write(offset, data)
    }
}
