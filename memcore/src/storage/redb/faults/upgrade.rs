//! Stops the upgrade of release 1's frozen store at every point, by a power cut or by death.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::seeded;
use crate::storage::format::FIRST_FORMAT;
use crate::storage::redb::database::FILE;
use crate::storage::redb::disk::{Disk, Fault, Loss};
use crate::storage::{FORMAT, Row, Table};
use crate::{Identity, Result, Store};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen/1");

/// The two ways in which a folder is upgraded.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    FirstWrite,
    Upgrade,
}

impl Way {
    fn run(self, store: &Store) -> Result<()> {
        match self {
            Self::FirstWrite => store.memory(newcomer())?.remember("It is new.").map(drop),
            Self::Upgrade => store.admin().upgrade().map(drop),
        }
    }

    /// Asserts that the store is whole, and wholly before or after the upgrade. Returns its format.
    fn check(self, folder: &Path) -> u64 {
        let store = Store::options().create(false).open(folder).unwrap();
        let format = store.read(|rows| rows.format()).unwrap();
        let notes = store.memory(newcomer()).unwrap().recall("new").unwrap();
        assert_eq!(notes.len(), usize::from(self == Self::FirstWrite && format == FORMAT));

        // The store takes a write, and with the newcomer gone it has release 1's rows exactly,
        // but for the indexes.
        Self::FirstWrite.run(&store).unwrap();
        store.admin().drop_user("newcomer").unwrap();
        assert!(rows_of(&store) == *FROZEN_ROWS, "a row of release 1 is lost or changed");
        assert_eq!(store.read(|rows| rows.format()).unwrap(), FORMAT);
        format
    }
}

static FROZEN_ROWS: LazyLock<Vec<Vec<Row>>> =
    LazyLock::new(|| rows_of(&Store::open(frozen().path()).unwrap()));

fn rows_of(store: &Store) -> Vec<Vec<Row>> {
    let all = store.read(|rows| {
        rows.scan_many(&rows.partitions()?.iter().map(|scope| scope.all()).collect::<Vec<_>>())
    });
    let index = [Table::IndexPending, Table::IndexSegments, Table::IndexFormer, Table::Indexes];
    let mut all = all.unwrap();
    all.iter_mut().for_each(|rows| rows.retain(|(key, _)| !index.iter().any(|it| key.is_in(*it))));
    all
}

fn newcomer() -> Identity {
    Identity::new().user("newcomer").agent("a")
}

fn frozen() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(FILE), fs::read(Path::new(FROZEN).join(FILE)).unwrap()).unwrap();
    folder
}

#[test]
fn a_power_cut_at_any_point_of_an_upgrade_leaves_the_store_whole() {
    let mut random = seeded::random();
    for way in [Way::FirstWrite, Way::Upgrade] {
        let folder = frozen();
        let disk = Disk::under(folder.path());
        let store = Store::open(folder.path()).unwrap();
        assert_eq!(disk.now(), 0, "opening wrote to the store");
        way.run(&store).unwrap();
        let acknowledged = disk.now();
        drop(store);

        for time in 0..=disk.now() {
            for loss in Loss::EACH {
                let _case = seeded::Case(format!("{way:?}, losing {loss:?} at {time}"));
                let after = tempfile::tempdir().unwrap();
                disk.clone().cut_power(after.path(), time, loss, &mut random);
                // A watched folder skips the real syncs.
                let _watched = Disk::under(after.path());
                let format = way.check(after.path());
                assert!(time > 0 || format == FIRST_FORMAT);
                assert!(time < acknowledged || format == FORMAT);
            }
        }
        println!("{way:?}: {} power cuts", 3 * (disk.now() + 1));
    }
}

/// From one call on, nothing reaches the file and all before it stays, as when a process is killed.
#[test]
fn death_at_any_call_of_an_upgrade_leaves_the_store_whole() {
    for way in [Way::FirstWrite, Way::Upgrade] {
        for call in 0.. {
            let _case = seeded::Case(format!("{way:?}, dying at call {call}"));
            let folder = frozen();
            let disk = Disk::under(folder.path());
            disk.fail(Fault::Outage, call);
            let outcome = Store::open(folder.path()).and_then(|store| way.run(&store));
            disk.clear_fault();
            let format = way.check(folder.path());
            assert!(outcome.is_err() || format == FORMAT);
            if disk.failures() == 0 {
                assert!(outcome.is_ok() && call > 0);
                println!("{way:?}: {call} deaths");
                break;
            }
        }
    }
}
