//! What format 2 adds to the frozen files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use memcore::ScopeKind::*;
use memcore::agent::Event;
use memcore::internal::{self, Answer, Bearer};
use memcore::{
    ConcernKind, Embed, ErrorKind, Filter, Follow, FreshnessState, Identity, LogFilter, Memory,
    Store, SyncOptions,
};
use serde_json::{Value, json};

use super::{copy_of, frozen, next_day, open, rows_of, time};
use crate::meaning::model::embedder;
use crate::support::*;

pub const CLAIM: &str = "A restart strands every cursor.";
pub const CORRECTION: &str = "Cursors survive a restart.";
pub const PLAIN: &str = "---\npinned: true\n---\nOnly text.";
/// Enough for a delta that is two patches from its root.
pub const VERSIONS: usize = 11;

pub fn chemist() -> Identity {
    Identity::new().user("ada").workspace("lab").fleet("crew").agent("chemist")
}

pub fn teammate() -> Identity {
    Identity::new().user("ada").workspace("team").home(Workspace)
}

pub fn diary(version: usize) -> String {
    (0..150 + version).map(|day| format!("Sample {day} was weighed today.\n")).collect()
}

/// Makes a write with an idempotency key.
pub fn once(bearer: &Bearer) -> Answer {
    let arguments = json!({"text": "Sent once.", "repeat": true});
    bearer.clone().once("key").unwrap().call("memory", "remember", arguments).unwrap()
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// Returns something that a program kept outside the store.
fn kept(format: u64, name: &str) -> String {
    let all = fs::read(frozen(format).join("kept.json")).unwrap();
    serde_json::from_slice::<Value>(&all).unwrap()[name].as_str().unwrap().to_owned()
}

#[test]
fn the_frozen_store_has_every_table_and_every_feature() {
    let rows = rows_of(2);
    let tables: BTreeSet<_> = rows.iter().map(|(key, _)| key[0]).collect();
    assert_eq!(tables, (1..=4).chain(24..=27).chain(29..=45).chain([50, 128]).collect());

    let names = |bytes: &[u8], name: &str| String::from_utf8_lossy(bytes).contains(name);
    let (_, required) = rows.iter().find(|(key, _)| key[0] == 4).unwrap();
    for name in "changes deltas dismissals fleet minor plain quotas situations sync tokens \
                 valid-time"
        .split(' ')
    {
        assert!(names(required, name), "{name}");
    }
    for name in ["folders", "retractions", "usage", "vectors"] {
        assert!(rows.iter().any(|(key, _)| key[0] == 128 && names(key, name)), "{name}");
    }
    let synced = rows.iter().filter(|(key, _)| key[0] == 50).map(|(key, _)| key[1]);
    assert_eq!(synced.collect::<BTreeSet<_>>(), [1, 2, 3].into());
    assert!(fs::read_to_string(frozen(2).join("dump.jsonl")).unwrap().contains("undismissed"));
}

/// No dump or backup has these, so the other frozen files lack them.
#[test]
fn a_frozen_folder_honours_its_tokens_and_cursors() {
    let folder = copy_of([frozen(2).join("store.redb")]);
    let store = open(folder.path(), false);
    let changes = store.admin().changes(Follow::new().after(kept(2, "cursor"))).unwrap();
    let (drops, entries): (Vec<_>, Vec<_>) =
        changes.entries.iter().partition(|entry| entry.action == "drop");
    let mut log = store.admin().log(LogFilter::new()).unwrap();
    log.retain(|it| {
        matches!(it.scope.workspace(), Some("annex" | "lab" | "team")) || it.scope.kind() == Fleet
    });
    assert_eq!((drops.len(), entries.len()), (1, log.len()));

    let bearer = internal::bearer(&store, &kept(2, "token")).unwrap();
    let token = bearer.token();
    assert_eq!(
        (&token.sees[..], &token.writes[..], token.fleet.as_deref(), token.frontmatter),
        (&[Session, Agent, Fleet][..], &[Session, Agent][..], Some("crew"), false)
    );
    assert!(once(&bearer).is_replay);
    bearer.acting_as(Identity::new().session(kept(2, "session"))).unwrap();
    let tokens = store.admin().tokens().unwrap();
    assert!(tokens.iter().any(|token| token.operator.as_deref() == Some("ops")));
}

pub fn check(store: &Store, format: u64) {
    let root = folder_with(&[("config.toml", "port = 9090\n")]);
    let memory = store.memory(chemist().root(root.path())).unwrap();
    check_fields(&memory);
    check_fleet(store, &memory, root.path());
    check_corrections(&memory, format);
    check_sync(store, format);
    let annex = store.memory(chemist().workspace("annex")).unwrap();
    assert_eq!(kind(annex.remember("One too many.")), ErrorKind::TooLarge);

    let with_meaning = next_day().embedder(embedder()).open(store.location().clone()).unwrap();
    with_meaning.admin().embed(Embed::new()).unwrap();
    let hits = recalled(&with_meaning.memory(chemist()).unwrap(), "I just moved to Berlin");
    assert_eq!(hits[0], "Lives in Paris.");
}

fn check_fields(memory: &Memory) {
    let read = |path| memory.read(path, None).unwrap();
    let home = read("home.md");
    assert_eq!(
        (home.valid_from(), home.valid_until(), home.situations()),
        (
            Some(time("2019-03-01")),
            Some(time("2040-01-01")),
            &["where do I post the letter".to_owned()][..]
        )
    );
    assert_eq!(recalled(memory, "letter"), [home.text()]);
    assert_eq!((read("plain.md").text(), read("plain.md").pinned()), (PLAIN, false));

    let longer = memory.supersede(&read("diary.md"), diary(VERSIONS).as_str()).unwrap();
    assert_eq!(
        texts_of(&memory.history(&longer).unwrap()),
        (0..=VERSIONS).map(diary).collect::<Vec<_>>()
    );
}

fn check_fleet(store: &Store, memory: &Memory, root: &Path) {
    let elsewhere = store.memory(chemist().workspace("annex").root(root)).unwrap();
    let mirrors = [memory, &elsewhere].map(|memory| memory.read("mirror.md", None).unwrap());
    assert_eq!(texts_of(&mirrors), ["The mirror is in Lima.", "The mirror is in Oslo."]);
    let is_stale = |memory: &Memory| {
        let cited = memory.read("proxy.md", None).unwrap();
        memory.freshness(&cited).unwrap().state == FreshnessState::Stale
    };
    assert_eq!([memory, &elsewhere].map(is_stale), [true, false]);
}

fn check_corrections(memory: &Memory, format: u64) {
    let [found] = &memory.corrections_to(CLAIM).unwrap()[..] else { panic!("one correction") };
    assert_eq!(found.current.as_ref().unwrap().text(), CORRECTION);
    for minor in ["The scales weigh up to 2 kg.", "The fume hood is in room 12."] {
        assert_eq!(memory.corrections_to(minor).unwrap(), []);
    }
    let kinds: Vec<_> = memory.concerns().unwrap().iter().map(|concern| concern.kind).collect();
    assert!(kinds.contains(&ConcernKind::Overlap) && !kinds.contains(&ConcernKind::Relapse));

    let mut conversation = memory.resume_conversation(&kept(format, "conversation")).unwrap();
    let reply = conversation.on(Event::Prompt { text: "hello".to_owned() }).unwrap();
    assert!(reply.text().contains(CORRECTION), "{reply:?}");
}

/// The folder is in step with the store, and gives a new store the same notes.
fn check_sync(store: &Store, format: u64) {
    let folder = folder_with(&[]);
    copy_folder(&frozen(format).join("synced"), folder.path());
    let [ours, new] =
        [store, &next_day().in_memory().unwrap()].map(|store| store.memory(teammate()).unwrap());
    let report = ours.sync_dir(folder.path(), SyncOptions::new()).unwrap();
    assert_eq!([report.added, report.updated, report.written, report.removed].concat(), [""; 0]);
    assert_eq!(new.sync_dir(folder.path(), SyncOptions::new()).unwrap().skipped, []);
    for memory in [ours, new] {
        assert_eq!(
            texts(&memory),
            [
                "Deploys stop on Fridays.\n",
                "In other words.",
                "Ours.",
                "Theirs.",
                "Typed by hand.\n"
            ]
        );
        assert!(memory.read("both.md", None).unwrap().divergent());
        let [full] = &memory.list(Filter::new().kind("rule")).unwrap()[..] else { panic!("one") };
        assert_eq!(
            (full.path(), full.summary(), full.pinned(), full.valid_from()),
            ("rules/full.md", Some("No late deploys"), true, Some(time("2025-01-01")))
        );
        assert_eq!((full.triggers().len(), json!(full.metadata())), (1, json!({"n": 1})));
    }
}
