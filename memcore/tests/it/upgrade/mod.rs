//! A store that release 1 wrote is read as it is, and upgraded only when it should be.

mod later_versions;
#[cfg(all(feature = "postgres", unix))]
mod postgres;
pub mod raw;

use std::fs;
use std::time::Instant;

use memcore::{Filter, Identity, LogFilter, Store};

use self::raw::{Raw, frozen};
use crate::child::Process;
use crate::seeded;
use crate::support::*;

fn builder() -> Identity {
    in_shop("builder").branch("feature/x").dir("src/api").session("s1")
}

fn dumped(store: &Store) -> Vec<u8> {
    let mut dump = Vec::new();
    store.admin().dump(&mut dump).unwrap();
    dump
}

/// Reads release 1's store in every way, and asserts that all of it is there.
fn assert_whole(store: &Store) {
    assert!(dumped(store) == fs::read(frozen("dump.jsonl")).unwrap(), "the dump differs");
    assert_sound(store);
    assert!(!store.admin().log(LogFilter::new()).unwrap().is_empty());
    let memory = store.memory(builder()).unwrap();
    assert_eq!(recalled(&memory, "okapi"), ["The queue is fast."]);
    assert!(!memory.list(Filter::new()).unwrap().is_empty());
    assert_eq!(memory.feed().briefing().unwrap().records[0].path(), "infra/brokers.md");
    let mut feed = memory.resume_feed(&fs::read_to_string(frozen("feed.txt")).unwrap()).unwrap();
    assert_eq!(feed.surface("hello").unwrap().notices.len(), 1);
}

#[test]
fn reading_changes_no_byte() {
    let raw = Raw::release_1();
    let before = raw.bytes();
    assert_whole(&raw.open());
    assert!(raw.bytes() == before);
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_opens_whole() {
    use std::os::unix::fs::PermissionsExt;

    let raw = Raw::release_1_folder();
    drop(raw.open());
    let (folder, before) = (raw.location.folder().unwrap(), raw.bytes());
    let allow = |name, mode| {
        fs::set_permissions(folder.join(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    allow("store.redb", 0o400);
    allow("lock", 0o400);
    allow("", 0o500);
    assert_whole(&raw.open());
    allow("", 0o700);
    assert!(raw.bytes() == before);
}

#[test]
fn a_folder_is_upgraded_by_its_first_write_and_not_by_a_refused_one() {
    let raw = Raw::release_1_folder();
    let memory = raw.open().memory(builder()).unwrap();
    memory.remember(at("queue.md", "The path is taken.")).unwrap_err();
    memory.remember("Said twice.").unwrap();
    assert_eq!((raw.format(), raw.tokenisers()), (1, ['1'].into()));
    memory.remember("It is new.").unwrap();
    assert_eq!((raw.format(), raw.tokenisers()), (2, ['2'].into()));
    assert_sound(&raw.open());
}

#[test]
fn an_upgrade_changes_only_the_indexes_and_may_be_repeated() {
    let raw = Raw::release_1();
    let (store, before) = (raw.open(), raw.lasting_rows());
    for previous in [1, 2] {
        let report = store.admin().upgrade().unwrap();
        assert_eq!((report.previous_format, report.format, raw.format()), (previous, 2, 2));
    }
    assert!(raw.lasting_rows() == before);
    assert_eq!(raw.tokenisers(), ['2'].into());
    assert_whole(&store);
}

#[test]
fn its_corrections_hold_before_and_after_an_upgrade() {
    let raw = Raw::release_1();
    let store = raw.open();
    let memory = store.memory(builder()).unwrap();
    let current = memory.recall("okapi").unwrap().remove(0).record;
    let old = memory.history(&current).unwrap().remove(0);
    for _ in 0..2 {
        let found = memory.corrections_to(old.text()).unwrap();
        assert_eq!(found[0].current.as_ref(), Some(&current));
        let answer = memcore::agent::Event::Answering { text: old.text().to_owned() };
        assert!(memory.conversation().on(answer).unwrap().text().contains(current.text()));
        store.admin().upgrade().unwrap();
    }
}

#[test]
fn a_new_store_needs_no_upgrade() {
    let raw = Raw::unused();
    for store in [raw.open(), Store::in_memory()] {
        assert_eq!(store.admin().upgrade().unwrap().previous_format, 2);
    }
}

#[test]
fn a_backup_and_a_purge_keep_the_format() {
    let raw = Raw::release_1();
    let admin = raw.open().admin();
    for format in [1, 2] {
        admin.purge().unwrap();
        assert_eq!(raw.format(), format);
        for backup in [Raw::unused(), Raw::unused_folder()] {
            admin.backup(&backup.location).unwrap();
            assert_eq!(backup.format(), format);
            assert!(backup.rows() == raw.rows());
        }
        admin.upgrade().unwrap();
    }
}

#[test]
fn a_kill_during_an_upgrade_leaves_the_store_whole() {
    let mut random = seeded::random();
    for role in ["upgrade", "first write"] {
        let start = |raw: &Raw| {
            let mut process = Process::spawn(&raw.location, role, "newcomer");
            assert_eq!(process.hear().unwrap(), "ready");
            process
        };
        // One run to the end gives the span over which the kills are spread.
        let raw = Raw::release_1();
        let (mut process, began) = (start(&raw), Instant::now());
        assert!(process.succeeds());
        let span = began.elapsed();

        for _ in 0..seeded::size(8, 200) {
            let raw = Raw::release_1();
            let before = raw.lasting_rows();
            let mut process = start(&raw);
            std::thread::sleep(span.mul_f64(random.f64()));
            process.kill();
            let was_acknowledged = process.hear().is_some();

            let store = raw.open();
            let dropped = store.admin().drop_agent("me", "newcomer").unwrap();
            if was_acknowledged && role == "upgrade" {
                assert_eq!(raw.format(), 2);
            } else if was_acknowledged {
                assert_eq!(dropped.len(), 1);
            }
            store.admin().upgrade().unwrap();
            assert!(raw.lasting_rows() == before, "a row is lost or changed");
        }
    }
}
