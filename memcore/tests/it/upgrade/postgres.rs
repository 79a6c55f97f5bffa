//! PostgreSQL keeps format 1, for the machines that still run release 1, until it is told to.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use memcore::agent::Toolbox;
use memcore::{Draft, ErrorKind, Gc, Location, Store};
use serde_json::json;

use super::raw::{self, Raw};
use super::{assert_whole, builder};
use crate::postgres::server::{psql, sql, url_and_schema};
use crate::support::*;

fn release_1() -> Option<Raw> {
    let raw = new_schema().map(|_| Raw::release_1());
    if raw.is_none() {
        eprintln!("skipped: run `scripts/test postgres`");
    }
    raw
}

fn with_setting(raw: &Raw, setting: &str) -> Location {
    let url = raw.location.expose().to_str().unwrap();
    format!("{url}&options=-c%20{}", setting.replace('=', "%3D")).into()
}

#[test]
fn a_read_only_connection_opens_it_whole() {
    let Some(raw) = release_1() else { return };
    let store = raw::open(&with_setting(&raw, "default_transaction_read_only=on"));
    assert_whole(&store);
    assert_eq!(kind(store.admin().upgrade()), ErrorKind::Storage);
    assert_eq!(raw.format(), 1);
}

#[test]
fn writes_leave_it_as_release_1_reads_it() {
    let Some(raw) = release_1() else { return };
    let store = raw.open();
    let (memory, admin) = (store.memory(builder()).unwrap(), store.admin());
    store.memory(in_shop("newcomer")).unwrap().remember("A new scope.").unwrap();
    admin.erase(&memory.remember("It will be erased.").unwrap()).unwrap();
    admin.gc(Gc::default()).unwrap();
    admin.reindex().unwrap();
    assert_sound(&store);

    assert_eq!(raw.format(), 1);
    for (key, value) in raw.rows() {
        assert!(matches!(key[16], 1..=3 | 30..=44), "release 1 has no table {}", key[16]);
        if key[16..] == [32] {
            let is_first = value.starts_with(b"\x151 rust-stemmers-1.2.0");
            assert!(is_first, "a store of format 1 must keep the first tokeniser");
        }
    }
}

#[test]
fn it_takes_narrow_handles_and_removals_but_no_quota_or_plain_frontmatter() {
    let Some(raw) = release_1() else { return };
    let store = raw.open();
    let narrow = in_shop("newcomer").user("42").sees([memcore::ScopeKind::Agent]);
    let (memory, admin) = (store.memory(narrow.frontmatter(false)).unwrap(), store.admin());
    memory.remember("Hello.").unwrap();
    let quota = admin.update_policy(&workspace(), |policy| policy.max_records = Some(1));
    let plain = memory.remember("---\npinned: true\n---\nHello.");
    assert_eq!([kind(quota), kind(plain)], [ErrorKind::UnsupportedFormat; 2]);
    assert_eq!(admin.remove_user("42", Some("shop")).unwrap().dropped.len(), 1);
    assert_eq!(raw.format(), 1);
}

#[test]
fn it_is_searched_by_the_first_tokeniser_until_it_is_upgraded() {
    let Some(raw) = release_1() else { return };
    let store = raw.open();
    let memory = store.memory(in_shop("newcomer").user("ann").workspace("elsewhere")).unwrap();
    let notes =
        ["Резервные копии миграции хранятся неделю", "マイグレーションとバックアップの手順"];
    let records = remember_all(&memory, notes.map(memcore::Draft::new));
    for is_upgraded in [false, true] {
        assert_eq!(recalled(&memory, "миграции"), [notes[0]]);
        assert_eq!(recalled(&memory, "миграция").len(), usize::from(is_upgraded));
        for record in &records {
            let brought = memory.feed().surface(record.text()).unwrap();
            assert_eq!([brought.records, brought.mentions].concat(), std::slice::from_ref(record));
        }
        store.admin().upgrade().unwrap();
    }
}

#[test]
fn concerns_are_listed_before_an_upgrade_and_dismissed_only_after() {
    let Some(raw) = release_1() else { return };
    let store = raw.open();
    let memory = store.memory(in_shop("newcomer").user("ann").workspace("elsewhere")).unwrap();
    remember_all(&memory, ["port 8080", "port 9090"].map(memcore::Draft::new));
    let concern = crate::concerns::only(memory.concerns());
    assert_eq!(kind(memory.dismiss(&concern)), ErrorKind::UnsupportedFormat);
    store.admin().upgrade().unwrap();
    memory.dismiss(&concern).unwrap();
    assert_eq!(memory.concerns().unwrap(), []);
}

#[test]
fn an_upgrade_waits_for_a_write_that_has_checked_the_format() {
    let Some(raw) = release_1() else { return };
    // Release 1's writers share this lock from before they read the format until they commit.
    let schema = url_and_schema(&raw.location).1;
    let id = xxhash_rust::xxh3::xxh3_64(format!("memcore {schema}").as_bytes()).cast_signed();
    let mut writer = psql(&raw.location);
    let mut writer = writer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = writer.stdin.take().unwrap();
    writeln!(input, "BEGIN; SELECT 1 FROM pg_advisory_xact_lock_shared({id});").unwrap();
    writer.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();

    let hasty = Store::options().timeout(Duration::from_millis(50)).open(&raw.location).unwrap();
    assert_eq!(kind(hasty.admin().upgrade()), ErrorKind::Busy);
    assert_eq!(raw.format(), 1);
    drop(input);
    writer.wait().unwrap();
    assert_eq!(raw.open().admin().upgrade().unwrap().previous_format, 1);
}

#[test]
fn a_role_with_only_a_clients_rights_cannot_upgrade() {
    let Some(raw) = release_1() else { return };
    let role = url_and_schema(&raw.location).1;
    sql(
        &raw.location,
        &format!(
            "CREATE ROLE {role}; GRANT USAGE ON SCHEMA {role} TO {role}; \
             GRANT SELECT ON about TO {role}; \
             GRANT SELECT, INSERT, UPDATE, DELETE ON rows TO {role}"
        ),
    );
    let client = raw::open(&with_setting(&raw, &format!("role={role}"))).admin();
    assert_eq!(kind(client.upgrade()), ErrorKind::Denied);
    raw.open().admin().upgrade().unwrap();
    assert_eq!(client.upgrade().unwrap().previous_format, 2);
}

#[test]
fn situations_wait_for_the_upgrade_and_cost_no_note() {
    let Some(raw) = release_1() else { return };
    let store = raw.open();
    let memory = store.memory(in_shop("newcomer")).unwrap();
    let given = Draft::new("Given.").situations(["wombat"]);
    let refusal = memory.remember(given.clone()).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::UnsupportedFormat);
    assert!(refusal.message().contains("memcore upgrade"), "{refusal}");

    let text = "A model wrote this note, and it is long enough to be asked for more.";
    let input = json!({"text": text, "situations": ["wombat"]});
    let saved = Toolbox::Basic.run(&memory, "remember", &input).text;
    assert!(saved.starts_with("Saved") && saved.contains("Not set: situations"), "{saved}");
    assert!(!saved.contains("no situations"), "{saved}");

    let front = |word: &str| format!("---\nsituations: [{word}]\ntags: [quokka]\n---\nA note.");
    let first = memory.remember(front("lemur")).unwrap();
    let edited = memory.supersede(&first, front("numbat")).unwrap();
    assert_eq!(edited.situations(), ["numbat"]);
    let other = memory.remember(front("lemur").replace("A note", "Another")).unwrap();
    memory.supersede(&other, "Corrected.").unwrap();
    let hits = |word| recalled(&memory, word).len();
    assert_eq!((raw.format(), hits("numbat"), hits("quokka")), (1, 0, 0));
    assert_sound(&store);

    store.admin().upgrade().unwrap();
    memory.remember(given).unwrap();
    assert_eq!(recalled(&memory, "quokka")[0], front("numbat"));
    assert_eq!((hits("numbat"), hits("wombat")), (1, 1));
    assert_sound(&store);
}

#[test]
fn a_sync_names_the_upgrade_that_it_needs_and_writes_no_file() {
    let Some(raw) = release_1() else { return };
    let (store, folder) = (raw.open(), tempfile::tempdir().unwrap());
    let memory = store.memory(builder()).unwrap();
    let error = memory.sync_dir(folder.path(), None).unwrap_err();
    assert!(error.to_string().contains("memcore upgrade"), "{error}");
    assert_eq!((raw.format(), folder.path().read_dir().unwrap().count()), (1, 0));
    store.admin().upgrade().unwrap();
    assert_ne!(memory.sync_dir(folder.path(), None).unwrap().written, [""; 0]);
}

#[test]
fn a_fleet_is_empty_until_the_upgrade_and_costs_nothing_else() {
    let Some(raw) = release_1() else { return };
    let store = raw.open();
    let memory = store.memory(in_shop("newcomer").fleet("acme")).unwrap();
    let note = memory.remember("It stays here for now.").unwrap();
    assert_eq!(memory.list(memcore::ScopeKind::Fleet).unwrap(), []);
    let refusal = memory.promote(&note, memcore::ScopeKind::Fleet).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::UnsupportedFormat);
    assert!(refusal.message().contains("memcore upgrade"), "{refusal}");
    assert_eq!((raw.format(), memory.get(note.fact()).unwrap()), (1, note.clone()));

    store.admin().upgrade().unwrap();
    memory.promote(&note, memcore::ScopeKind::Fleet).unwrap();
    assert_sound(&store);
}
