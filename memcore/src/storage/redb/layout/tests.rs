//! Compares what this folder assumes with a file that redb alone has written.

use std::fs::{self, File};
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, Mutex};

use redb::backends::FileBackend;
use redb::{
    BackendError, ConcurrencyMode, Database, ReadableDatabase, ReadableTable, StorageBackend,
};

use super::header::Header;
use super::offsets::header::{BYTES, FLAGS, STAMP, STAMP_BYTES};
use super::offsets::{flag, page};
use super::pages::{self, PageChecksums};
use crate::storage::lock;
use crate::storage::redb::rows::ROWS;

type Outcome<T = ()> = Result<T, BackendError>;

#[track_caller]
fn assume(holds: bool, assumption: &str) {
    assert!(
        holds,
        "redb's layout or behaviour has changed: it is no longer true that {assumption}. \
         Bring storage/redb/layout into line with it before changing the pinned version."
    );
}

#[derive(Debug, PartialEq)]
enum Call {
    /// A read or write at offset 0, and its length.
    AtStart(usize),
    WriteHeader {
        is_unsynced: bool,
    },
    WritePage,
    Sync,
}

#[derive(Debug)]
struct Watched(FileBackend, Arc<Mutex<Vec<Call>>>);

macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Outcome<$result> {
            self.0.$name($($argument),*)
        }
    )*};
}

impl StorageBackend for Watched {
    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        lock(&self.1).extend((offset == 0).then_some(Call::AtStart(out.len())));
        self.0.read(offset, out)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        lock(&self.1).push(match Header::of(offset, data) {
            Some(header) => Call::WriteHeader { is_unsynced: header.is_unsynced() },
            None if offset == 0 => Call::AtStart(data.len()),
            None => Call::WritePage,
        });
        self.0.write(offset, data)
    }

    fn sync_data(&self) -> Outcome {
        lock(&self.1).push(Call::Sync);
        Ok(())
    }

    forward! {
        len() -> u64;
        set_len(length: u64) -> ();
        close() -> ();
        try_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        try_lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        lock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> ();
        unlock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        query_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
    }
}

fn open(path: &Path) -> (Database, Arc<Mutex<Vec<Call>>>) {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
    let calls = Arc::<Mutex<Vec<Call>>>::default();
    let watched = Watched(FileBackend::new(file.unwrap()), calls.clone());
    let mut builder = redb::Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter);
    (builder.create_with_backend(watched).unwrap(), calls)
}

fn commit(database: &Database, keys: std::ops::Range<u32>) {
    let transaction = database.begin_write().unwrap();
    let mut table = transaction.open_table(ROWS).unwrap();
    for key in keys {
        // The first value needs a page of more than the usual size.
        let value = vec![key as u8; if key == 0 { 20_000 } else { 100 }];
        table.insert(&key.to_be_bytes()[..], &value[..]).unwrap();
    }
    drop(table);
    transaction.commit().unwrap();
}

fn header_of(path: &Path) -> Header {
    Header::of(0, &fs::read(path).unwrap()[..BYTES]).unwrap()
}

#[test]
fn redb_still_lays_out_its_pages_as_assumed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    commit(&open(file.path()).0, 0..2000);
    let (header, bytes) = (header_of(file.path()), fs::read(file.path()).unwrap());
    assume(header.length() == bytes.len() as u64, "the header's counts give the file's length");

    let mut checksums = PageChecksums::default();
    checksums.note_header(&header);
    let mut unread: Vec<_> = header.roots().map(|root| root.page).collect();
    let (mut branches, mut rows) = (0, 0);
    while let Some(number) = unread.pop() {
        let offset = header.geometry().offset(number);
        let page = bytes.get(offset as usize..).unwrap_or_default();
        let children = pages::check(offset, page, checksums.of(offset));
        assume(children.is_ok(), "each pointer leads to a page that has its checksum");
        let children = children.unwrap();
        branches += usize::from(page[0] == page::BRANCH);
        rows += pages::count(page).filter(|_| page[0] == page::LEAF).unwrap_or(0);
        unread.extend(children.iter().map(|(child, _)| child.page));
        checksums.note(children);
    }
    assume(branches > 0 && rows > 2000, "the header's roots lead to every row");
}

#[test]
fn redb_still_commits_as_assumed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    commit(&open(file.path()).0, 0..10);
    assume(header_of(file.path()).0[FLAGS] & flag::IN_USE == 0, "closing clears the in-use flag");

    let (database, calls) = open(file.path());
    commit(&database, 10..11);
    let before = header_of(file.path());
    lock(&calls).clear();
    commit(&database, 11..12);
    let after = header_of(file.path());
    assume(after.0[FLAGS] & flag::IN_USE != 0, "a writer sets the in-use flag");
    assume(after.last_commit() > before.last_commit(), "the primary slot has the last commit");
    assume((after.0[FLAGS] ^ before.0[FLAGS]) == flag::PRIMARY, "a commit switches the slots");

    let mut calls = std::mem::take(&mut *lock(&calls));
    assume(calls.contains(&Call::AtStart(BYTES)), "a write starts by reading the header");
    calls.retain(|call| *call != Call::AtStart(BYTES));
    let is_partial = |call: &Call| matches!(call, Call::AtStart(_));
    assume(!calls.iter().any(is_partial), "the header is read and written whole");
    let header = |is_unsynced| Call::WriteHeader { is_unsynced };
    assume(
        calls.ends_with(&[header(true), Call::Sync, header(false)]),
        &format!("a commit writes an unsynced header, syncs, and clears the flag ({calls:?})"),
    );
}

#[test]
fn redb_still_ignores_the_bytes_of_the_stamp() {
    let file = tempfile::NamedTempFile::new().unwrap();
    commit(&open(file.path()).0, 0..10);
    let header = header_of(file.path());
    assume(header.0[STAMP..][..STAMP_BYTES] == [0; STAMP_BYTES], "the stamp's bytes are padding");

    let mut bytes = fs::read(file.path()).unwrap();
    bytes[..BYTES].copy_from_slice(&header.stamped().0);
    fs::write(file.path(), bytes).unwrap();
    let has_row = || -> Result<bool, redb::Error> {
        let database = Database::open(file.path())?;
        Ok(database.begin_read()?.open_table(ROWS)?.get(&[0, 0, 0, 9][..])?.is_some())
    };
    assume(has_row().unwrap_or(false), "it reads a file with a stamp");
}
