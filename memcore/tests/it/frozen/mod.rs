//! What a release stored opens, whole, in every later one. The files in `tests/frozen` never
//! change.

#[cfg(all(feature = "postgres", unix))]
mod history;
mod second;
#[cfg(all(feature = "postgres", unix))]
mod second_history;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use memcore::ScopeKind::*;
use memcore::{
    ErrorKind, Evidence, Filter, FreshnessState, Identity, Location, LogFilter, Memory, Mode,
    NoticeKind, OnSecret, Origin, Status, Store, StoreOptions, Timestamp, Trigger, When,
};
use redb::{ReadableDatabase, ReadableTable};
use serde_json::json;

use crate::support::*;

const FORMATS: [u64; 2] = [1, 2];
/// The operator has allowed this made-up password.
const ALLOWED: &str = "postgres://app:zq7wk2xv@db.example/app";
const ENCODED_FILES: [(&str, &[u8]); 7] = [
    ("utf-8.md", b"caf\xc3\xa9 1"),
    ("utf-8-bom.md", b"\xef\xbb\xbfcaf\xc3\xa9 2"),
    ("utf-16le.md", b"c\0a\0f\0\xe9\0 \x003\0"),
    ("utf-16le-bom.md", b"\xff\xfec\0a\0f\0\xe9\0 \x004\0"),
    ("utf-16be.md", b"\0c\0a\0f\0\xe9\0 \x005"),
    ("utf-16be-bom.md", b"\xfe\xff\0c\0a\0f\0\xe9\0 \x006"),
    ("windows-1252.md", b"caf\xe9 7"),
];

fn frozen(format: u64) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/frozen/{format}"))
}

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn builder() -> Identity {
    in_shop("builder").branch("feature/x").dir("src/api").session("s1")
}

/// Opens it on the day after it was written.
fn open(location: impl Into<Location>, create: bool) -> Store {
    next_day().create(create).open(location).unwrap()
}

fn next_day() -> StoreOptions {
    Store::options().clock(|| time("2026-01-02"))
}

/// Returns the rows of a frozen folder, by their keys less the partition.
fn rows_of(format: u64) -> Vec<(Vec<u8>, Vec<u8>)> {
    let folder = copy_of([frozen(format).join("store.redb")]);
    let database = redb::Database::open(folder.path().join("store.redb")).unwrap();
    let table = redb::TableDefinition::<&[u8], &[u8]>::new("rows");
    let table = database.begin_read().unwrap().open_table(table).unwrap();
    let rows = table.iter().unwrap().map(Result::unwrap);
    rows.map(|(key, value)| (key.value()[16..].to_vec(), value.value().to_vec())).collect()
}

fn copy_of(files: impl IntoIterator<Item = PathBuf>) -> tempfile::TempDir {
    let folder = folder_with(&[]);
    files.into_iter().for_each(|file| {
        _ = fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap()
    });
    folder
}

#[test]
fn a_frozen_folder_opens_whole() {
    for format in FORMATS {
        let folder = copy_of([frozen(format).join("store.redb")]);
        check(&open(folder.path(), false), format);
    }
}

#[test]
fn a_frozen_dump_restores_whole() {
    for format in FORMATS {
        let folder = folder_with(&[]);
        let store = open(new_schema().unwrap_or_else(|| folder.path().into()), true);
        store.admin().restore_file(frozen(format).join("dump.jsonl")).unwrap();
        check(&store, format);
    }
}

#[cfg(all(feature = "postgres", unix))]
#[test]
fn a_frozen_schema_opens_whole() {
    use crate::postgres::server::{output, psql, sql, url_and_schema};

    for format in FORMATS {
        let Some(location) = new_schema() else {
            return eprintln!("skipped: run `scripts/test postgres`");
        };
        output(psql(&location).arg("--file").arg(frozen(format).join("postgres.sql")));
        sql(&location, &format!("ALTER SCHEMA frozen RENAME TO {}", url_and_schema(&location).1));
        check(&open(location, false), format);
    }
}

#[test]
fn the_frozen_store_has_every_table_and_every_kind_of_entry() {
    let folder = copy_of([frozen(1).join("store.redb")]);
    let log = open(folder.path(), false).admin().log(LogFilter::new()).unwrap();
    let actions = "approve confirm dispute erase forget gc grant import invite policy promote \
                   propose reject remember retract revert revoke supersede visit withdraw";
    assert_eq!(
        log.iter().map(|entry| entry.action).collect::<BTreeSet<_>>(),
        actions.split(' ').collect()
    );
    assert!(fs::read_to_string(frozen(1).join("dump.jsonl")).unwrap().contains(r#"{"unchecked":"#));

    let keys: Vec<_> = rows_of(1).into_iter().map(|(key, _)| key).collect();
    let tables: BTreeSet<_> = keys.iter().map(|key| key[0]).collect();
    assert_eq!(tables, (1..=3).chain(30..=44).collect());
    assert_eq!(
        keys.iter().filter(|key| key[0] == 33).map(|key| key[5]).collect::<BTreeSet<_>>(),
        (*b"blu").into()
    );
}

fn check(store: &Store, format: u64) {
    assert_sound(store);
    let mut dump = Vec::new();
    store.admin().dump(&mut dump).unwrap();
    assert!(dump == fs::read(frozen(format).join("dump.jsonl")).unwrap(), "the dump differs");
    let memory = store.memory(builder()).unwrap();
    check_fields(&memory);
    check_history(&memory);
    check_recall(&memory, format);
    check_files(&memory, format);
    check_sharing(store, &memory);
    check_review(store);
    if format >= 2 {
        second::check(store, format);
    }

    // It goes on working.
    memory.supersede(&memory.read("queue.md", None).unwrap(), "The queue is gone.").unwrap();
    assert_sound(store);
    store.admin().reindex().unwrap();
    assert_eq!(recalled(&memory, "okapi"), ["The queue is gone."]);
}

fn check_fields(memory: &Memory) {
    for scope in memory.scopes().iter().map(|scope| scope.kind()) {
        assert_eq!(memory.read("scope.md", scope).unwrap().text(), format!("Kept in {scope}."));
    }
    let full = memory.read("infra/brokers.md", None).unwrap();
    assert_eq!(
        (full.text(), full.summary(), full.kind(), full.pinned()),
        (
            "Brokers survive a restart.\r\n\0部署 🚀",
            Some("Restarts are safe"),
            Some("decision"),
            true
        )
    );
    assert_eq!(
        full.triggers(),
        [Trigger::literal("fleetup").intercepting(), Trigger::glob("deploy/*.yaml")]
    );
    assert_eq!(
        full.evidence()[1..],
        [Evidence::quote("config.toml", "8080"), Evidence::command("up", "ok")]
    );
    assert_eq!(json!(full.evidence()[0])["hash"], blake3::hash(b"port = 8080\n").to_hex().as_str());
    assert_eq!(
        (full.at(), full.expires(), full.recheck_after()),
        (time("2025-06-01"), Some(time("2036-01-01")), Some(When::from(365 * DAY)))
    );
    assert_eq!(json!(full.metadata()), json!({"z": 0.1, "a": [null, 1e300, "é"]}));
    assert_eq!(full.author().to_string(), "builder (me)");
    assert!(memory.read("rumour.md", None).unwrap().untrusted());

    let doubted = memory.read("doubted.md", None).unwrap();
    let freshness = memory.freshness(&doubted).unwrap();
    assert!(freshness.state == FreshnessState::Stale && freshness.reason.ends_with("It was warm."));
    assert_eq!(doubted.recheck_after(), Some(time("2030-01-01").into()));
}

fn check_history(memory: &Memory) {
    let own = memory.list(Filter::new().scope(Agent)).unwrap();
    let paths: Vec<_> =
        own.iter().map(|record| record.path()).filter(|path| !path.starts_with("note-")).collect();
    assert_eq!(
        paths,
        ["collected.md", "doubted.md", "one.md", "queue.md", "rumour.md", "scope.md", "twin.md"]
    );
    assert!(own.contains(&memory.remember("It was given no path.").unwrap()));
    assert_eq!(memory.remember("Said twice.").unwrap().path(), "twin.md");

    let history = |path| memory.history(&memory.read(path, None).unwrap()).unwrap();
    assert_eq!(
        texts_of(&history("queue.md")),
        ["The okapi queue is slow.", "The queue is fast.", "The queue is fast."]
    );
    assert_eq!(texts_of(&history("one.md")), ["One half.", "Other half.", "Both halves."]);
    assert_eq!(texts_of(&history("reverted.md")), ["Sound.", "Unsound.", "Sound."]);
    assert_eq!(
        history("collected.md").iter().map(|it| it.status()).collect::<Vec<_>>(),
        [Status::Erased, Status::Live]
    );
    let then = memory.as_of(history("queue.md")[0].committed());
    assert_eq!(then.read("draft.md", None).unwrap().text(), "The okapi queue is slow.");
    assert_eq!(
        memory.as_of(time("2026-01-01T00:30:00Z")).read("expired.md", None).unwrap().text(),
        "Expired."
    );
}

fn check_recall(memory: &Memory, format: u64) {
    let paths = |query: &str| -> Vec<_> {
        memory.recall(query).unwrap().iter().map(|hit| hit.record.path().to_owned()).collect()
    };
    for (query, path) in [
        ("fleetup", "infra/brokers.md"),
        ("部署", "infra/brokers.md"),
        ("okapi", "queue.md"),
        ("lemur", "many/trigger.md"),
        ("1269", "many/long.md"),
    ] {
        assert_eq!(paths(query), [path]);
    }
    assert_eq!(
        (paths("zebras"), &paths("tapir 17")[0][..]),
        (vec!["many/long.md".to_owned()], "many/17.md")
    );
    assert_eq!(memory.feed().briefing().unwrap().records[0].path(), "infra/brokers.md");

    let mut feed =
        memory.resume_feed(&fs::read_to_string(frozen(format).join("feed.txt")).unwrap()).unwrap();
    let notices = feed.surface("hello").unwrap().notices;
    assert_eq!(
        notices.iter().map(|notice| notice.kind).collect::<Vec<_>>(),
        [NoticeKind::Corrected]
    );
}

/// An export that was made by that release is brought up to date, and not taken for hand edits.
fn check_files(memory: &Memory, format: u64) {
    let hooked = memory.read("hooked.md", None).unwrap();
    assert_eq!((hooked.summary(), hooked.origin()), (Some("Own summary"), Origin::Imported));
    assert_eq!(recalled(memory, "line"), [hooked.text()]);
    let fresh = folder_with(&[]);
    memory.export_dir(fresh.path(), AgentGlobal).unwrap();
    for (number, (name, bytes)) in (1..).zip(ENCODED_FILES) {
        assert_eq!(memory.read(name, None).unwrap().text(), format!("café {number}"));
        assert_eq!(fs::read(fresh.path().join(name)).unwrap(), bytes);
    }
    let old = copy_of(
        fs::read_dir(frozen(format).join("export")).unwrap().map(|file| file.unwrap().path()),
    );
    memory.supersede(&hooked, "Unhooked.").unwrap();
    assert_eq!(
        memory.export_dir(old.path(), AgentGlobal).unwrap().written,
        ["hooked.md", "MEMORY.md"]
    );
}

fn check_sharing(store: &Store, memory: &Memory) {
    let read = |path| memory.read(path, None).unwrap();
    assert_eq!(
        texts_of(&["overlay.md", "withdrawn.md"].map(read)),
        ["Overlay of overlay.md", "Base of withdrawn.md"]
    );
    assert_eq!(["overlay.md", "divergent.md"].map(|path| read(path).divergent()), [false, true]);
    assert_eq!(
        ["promoted.md", "merged.md", "reverted.md"].map(|path| read(path).origin()),
        [Origin::Promoted(Agent), Origin::Promoted(Branch), Origin::Reverted]
    );

    let guest = store.memory(in_shop("guest")).unwrap();
    assert_eq!(guest.read("overlay.md", None).unwrap().text(), "Base of overlay.md");
    assert_eq!(kind(guest.read("queue.md", None)), ErrorKind::NotFound);
    let [grant] = &store.admin().grants().unwrap()[..] else { panic!("one grant stands") };
    assert_eq!(json!(grant)["reason"], "To hand over.");
    assert_eq!(guest.visit(grant.id).unwrap().read("queue.md").unwrap(), read("queue.md"));
}

fn check_review(store: &Store) {
    let identity = |agent| Identity::new().user("me").workspace("bank").agent(agent);
    let [teller, auditor] =
        ["teller", "auditor"].map(|agent| store.memory(identity(agent)).unwrap());
    let policy = store.admin().policy(&identity("teller").scope(Workspace).unwrap()).unwrap();
    assert_eq!((policy.mode, policy.on_secret), (Mode::Review, Some(OnSecret::Redact)));
    assert_eq!(
        texts(&auditor).iter().filter(|text| text.ends_with("ed")).collect::<Vec<_>>(),
        ["approved"]
    );

    let [waiting] = &auditor.proposals().unwrap()[..] else { panic!("one proposal waits") };
    assert_eq!(texts_of(&auditor.approve(waiting.id).unwrap()), ["waiting"]);
    assert_eq!(teller.list(Filter::new().scope(Agent)).unwrap(), []);
    assert_eq!(teller.remember(ALLOWED).unwrap().text(), ALLOWED);
    let closed = store.memory(identity("teller").branch("closed")).unwrap();
    assert_eq!(kind(closed.remember(within(Branch, "text"))), ErrorKind::Denied);
}
