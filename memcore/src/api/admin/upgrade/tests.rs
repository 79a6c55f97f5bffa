//! Features and derived indexes, through the examples that only tests have.

use crate::api::Store;
use crate::index::DerivedIndex;
use crate::model::{ErrorKind, Identity, Location, Partition, Result};
use crate::storage::{Feature, Staged};

const INDEX: DerivedIndex<'_> = DerivedIndex::EXAMPLE;

/// Returns a location with no store yet, on PostgreSQL if a server is named.
fn unused(folder: &tempfile::TempDir) -> Location {
    let name = format!("test_{:x}", fastrand::u64(..));
    match std::env::var("MEMCORE_TEST_POSTGRES") {
        Ok(server) if cfg!(feature = "postgres") => format!("{server}&schema={name}").into(),
        _ => folder.path().join(name).into(),
    }
}

fn write(store: &Store, change: impl Fn(&mut Staged<'_>) -> Result<()>) -> Result<()> {
    store.storage().write(&mut |rows| {
        let mut staged = Staged::new(rows);
        change(&mut staged).map(|()| staged.into_changes())
    })
}

fn require(store: &Store) -> Result<()> {
    write(store, |rows| rows.require(Feature::EXAMPLE))
}

fn features(store: &Store) -> Vec<String> {
    store.read(|rows| rows.features()).unwrap()
}

fn remember(store: &Store) -> Partition {
    let memory = store.memory(Identity::new().user("me").agent("a")).unwrap();
    Partition::of(memory.remember("Brokers survive.").unwrap().scope())
}

#[test]
fn a_required_feature_travels_with_every_copy() {
    let folder = tempfile::tempdir().unwrap();
    for store in [Store::in_memory(), Store::open(unused(&folder)).unwrap()] {
        remember(&store);
        assert_eq!(features(&store), [""; 0]);
        require(&store).and_then(|()| require(&store)).unwrap();
        let admin = store.admin();
        admin.purge().unwrap();
        assert_eq!(features(&store), ["example"]);
        assert_eq!(admin.scopes().unwrap().len(), 1);

        let copy = unused(&folder);
        assert_eq!(admin.copy(&copy).unwrap().problems, []);
        assert_eq!(features(&Store::open(copy).unwrap()), ["example"]);

        let mut dump = Vec::new();
        admin.dump(&mut dump).unwrap();
        let dump = String::from_utf8(dump).unwrap();
        assert!(dump.starts_with(r#"{"memcore":{"format":2,"features":["example"]}}"#));
        let restored = Store::open(unused(&folder)).unwrap();
        let stripped = restored.admin().restore(dump.replacen(r#""example""#, "", 1).as_bytes());
        assert_eq!(stripped.unwrap_err().kind(), ErrorKind::InvalidInput);
        restored.admin().restore(dump.as_bytes()).unwrap();
        assert_eq!(features(&restored), ["example"]);
    }
}

#[test]
fn a_feature_upgrades_a_folder_and_asks_for_the_upgrade_on_postgresql() {
    let folder = tempfile::tempdir().unwrap();
    let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen/1/store.redb");
    std::fs::write(folder.path().join("store.redb"), std::fs::read(frozen).unwrap()).unwrap();
    let location = unused(&folder);
    Store::open(folder.path()).unwrap().admin().backup(&location).unwrap();
    let store = Store::open(location).unwrap();
    assert_eq!(store.read(|rows| rows.format()).unwrap(), 1);

    if store.is_on_server() {
        let scope = remember(&store);
        let featured = Store::in_memory();
        require(&featured).unwrap();
        let refusals = [
            require(&store),
            store.read(|rows| Staged::new(rows).require(Feature::EXAMPLE)),
            write(&store, |rows| INDEX.advance(rows, scope, 1)),
            {
                for scope in store.admin().scopes().unwrap() {
                    store.admin().drop_scope(&scope.scope).unwrap();
                }
                featured.admin().backup(store.location())
            },
        ];
        for error in refusals.map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::UnsupportedFormat);
            assert!(error.message().contains("example"), "{error}");
            assert!(error.message().contains("memcore upgrade"), "{error}");
        }
        assert_eq!(features(&store), [""; 0]);
        store.admin().upgrade().unwrap();
    }
    require(&store).unwrap();
    assert_eq!(store.read(|rows| rows.format()).unwrap(), 2);
    assert_eq!(features(&store), ["example"]);
}

#[test]
fn a_derived_index_keeps_its_version_and_progress() {
    let store = Store::in_memory();
    let scope = remember(&store);
    let next = DerivedIndex { version: "2", ..INDEX };
    let advance = |index: DerivedIndex<'_>, seq, row: &[u8]| {
        let staged = write(&store, |rows| {
            index.advance(rows, scope, seq)?;
            rows.put_bytes(index.key(scope, row), Vec::new());
            Ok(())
        });
        staged.unwrap();
    };
    let state = || {
        let read = store.read(|rows| {
            let own = rows.scan(INDEX.span(scope, b"r"))?.len();
            Ok((INDEX.caught_up(rows, scope)?, next.caught_up(rows, scope)?, own))
        });
        read.unwrap()
    };

    advance(next, 1, b"r0");
    assert_eq!(state(), (0, 1, 1));
    advance(INDEX, 1, b"r1");
    assert_eq!(state(), (1, 0, 1));
    assert_eq!(store.admin().verify().unwrap().problems, []);
    advance(INDEX, 2, b"r2");
    assert_eq!(state(), (2, 0, 2));
    assert!(store.admin().verify().unwrap().problems[0].message.contains("ahead of the log"));
    store.admin().reindex().unwrap();
    assert_eq!(state(), (0, 0, 0));
}
