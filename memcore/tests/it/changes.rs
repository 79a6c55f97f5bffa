//! Following the changes of a whole store.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use memcore::{
    Admin, Draft, ErrorKind, Follow, Gc, JsonCalls, Location, LogEntry, LogFilter, Scope,
    ScopeKind, Store,
};
use serde_json::json;

use crate::child::Process;
use crate::seeded;
use crate::support::*;
use crate::upgrade::raw::Raw;

const WRITERS: usize = 8;

/// The changes that each writer makes.
fn each() -> usize {
    seeded::size(24, 10_000 / WRITERS)
}

/// A writer's role. Half of its changes go to a scope that all share.
pub fn write(store: &Store, name: &str) {
    let agent = store.memory(in_shop(name)).unwrap();
    for number in 0..each() {
        let path = format!("{name}/{number}");
        let draft = if number % 2 == 0 { shared(&path, &path) } else { at(&path, &path) };
        // The same text at the same path is stored once, however often it is tried.
        while let Err(error) = agent.remember(draft.clone()) {
            use ErrorKind::{Busy, OutcomeUnknown, Storage};
            assert!(matches!(error.kind(), Busy | OutcomeUnknown | Storage), "{error}");
        }
    }
}

/// Follows a store beside writing processes. `midway` is called once all have begun, and a
/// third of the changes have come.
pub fn follow_beside_writers(location: &Location, midway: impl FnOnce()) {
    let open = || Store::open(location.clone()).unwrap();
    let (mut admin, mut midway) = (open().admin(), Some(midway));
    let spawn = |number| Process::spawn(location.clone(), "changes", &format!("p{number}"));
    let mut writers: Vec<_> = (0..WRITERS).map(spawn).collect();
    let (total, mut random) = (WRITERS * each(), seeded::random());
    let (mut seen, mut follow) = (Vec::<LogEntry>::new(), Follow::new());
    while seen.len() < total {
        let limit = random.usize(1..40);
        let page = admin.changes(follow.limit(limit).wait(Duration::from_secs(120))).unwrap();
        assert!((1..=limit).contains(&page.entries.len()), "{} of {total} came", seen.len());
        seen.extend(page.entries);
        follow = Follow::new().after(page.cursor);
        let has_begun =
            |it: usize| seen.iter().any(|entry| entry.actor.agent == Some(format!("p{it}")));
        let is_midway = midway.is_some() && seen.len() >= total / 3 && (0..WRITERS).all(has_begun);
        if let Some(midway) = midway.take_if(|_| is_midway) {
            midway();
            admin = open().admin();
        }
    }
    assert!(writers.iter_mut().all(Process::succeeds));
    assert_eq!(admin.changes(follow).unwrap().entries, []);
    assert_eq!(seen.len(), total);
    assert_eq!(by_scope(seen), by_scope(admin.log(LogFilter::new()).unwrap()));
    assert_eq!(admin.verify().unwrap().problems, []);
    println!("{total} changes, each once");
}

/// Each scope's entries in the order given, without their content.
fn by_scope(entries: Vec<LogEntry>) -> BTreeMap<Scope, Vec<LogEntry>> {
    let mut scopes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for mut entry in entries {
        (entry.path, entry.detail) = (None, None);
        scopes.entry(entry.scope.clone()).or_default().push(entry);
    }
    scopes
}

/// Reads to the end, `limit` at a time, and moves the cursor there.
pub fn drain(admin: &Admin, cursor: &mut String, limit: usize) -> Vec<LogEntry> {
    let mut all = Vec::new();
    loop {
        let page = admin.changes(Follow::new().after(&*cursor).limit(limit)).unwrap();
        assert!(page.entries.len() <= limit);
        *cursor = page.cursor;
        if page.entries.is_empty() {
            return all;
        }
        all.extend(page.entries);
    }
}

pub fn beginning(admin: &Admin) -> String {
    admin.changes(Follow::new().limit(0)).unwrap().cursor
}

fn actions(entries: &[LogEntry]) -> Vec<(&str, u64)> {
    entries.iter().map(|entry| (entry.action, entry.seq)).collect()
}

#[test]
fn every_change_of_eight_processes_comes_once() {
    let fixture = Fixture::new();
    follow_beside_writers(fixture.store.location(), || {});
}

#[test]
fn pages_of_any_size_give_the_logs_and_no_content() {
    for fixture in [Fixture::new(), Fixture::in_memory()] {
        let (admin, ann, bob) = (fixture.store.admin(), fixture.agent("ann"), fixture.agent("bob"));
        let old = ann.remember(at("okapi.md", "An okapi.")).unwrap();
        bob.remember(shared("b.md", "From before the first reader.")).unwrap();
        let start = beginning(&admin);
        ann.dispute(&old, "It was a quagga.").unwrap();
        ann.promote(&old, ScopeKind::Workspace).unwrap();
        remember_all(&bob, (0..7).map(|number| Draft::new(format!("Fact {number}."))));

        let logs = by_scope(admin.log(LogFilter::new()).unwrap());
        for limit in [1, 2, 3, 100] {
            let entries = drain(&admin, &mut start.clone(), limit);
            let printed = json!(entries).to_string();
            assert!(!printed.contains("okapi") && !printed.contains("quagga"), "{printed}");
            assert_eq!(by_scope(entries), logs);
        }
        assert_sound(&fixture.store);
    }
}

#[test]
fn a_wait_ends_with_the_first_change_and_now_skips_the_past() {
    let fixture = Fixture::new();
    let (mut admin, agent) = (fixture.store.admin(), fixture.agent("a"));
    agent.remember("Old.").unwrap();
    let quiet = admin.call(&json!({"call": "changes", "after": "now", "wait": 0.02})).unwrap();
    assert_eq!(quiet["entries"], json!([]));

    let follow = Follow::new().after(quiet["cursor"].as_str().unwrap()).wait(Duration::MAX);
    let waiting = std::thread::spawn(move || admin.changes(follow).unwrap());
    let new = agent.remember("New.").unwrap();
    let records: Vec<_> = waiting.join().unwrap().entries.iter().map(|it| it.record).collect();
    assert_eq!(records, [Some(new.id())]);

    let interrupted = Store::options().interrupt(|| true).in_memory().unwrap().admin();
    assert_eq!(kind(interrupted.changes(Follow::new().wait(Duration::MAX))), ErrorKind::Busy);
}

#[test]
fn a_drop_takes_the_place_of_unread_entries_until_gc_removes_it() {
    let fixture = Fixture::new();
    let (admin, agent) = (fixture.store.admin(), fixture.agent("a"));
    let scope = agent.remember("Read.").unwrap().scope().clone();
    let mut cursor = beginning(&admin);
    drain(&admin, &mut cursor, 10);
    let behind = cursor.clone();
    agent.remember("Unread.").unwrap();
    admin.drop_scope(&scope).unwrap();
    remember_all(&agent, ["One.", "Two.", "Three."].map(Draft::new));
    let anew = [("remember", 1), ("remember", 2), ("remember", 3)];
    let entries = drain(&admin, &mut cursor, 1);
    assert_eq!(actions(&entries), [&[("drop", 3)], &anew[..]].concat());
    assert_eq!(entries[0].scope, scope);

    fixture.skip(29 * DAY);
    admin.gc(Gc::new()).unwrap();
    fixture.skip(2 * DAY);
    admin.gc(Gc::new().dry_run(true)).unwrap();
    assert_eq!(drain(&admin, &mut behind.clone(), 10), entries);
    let mut newcomer = beginning(&admin);

    admin.gc(Gc::new()).unwrap();
    let error = admin.changes(Follow::new().after(behind)).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains("too old"));
    assert_eq!(drain(&admin, &mut cursor, 10), []);
    assert_eq!(actions(&drain(&admin, &mut newcomer, 1)), anew);
    assert_sound(&fixture.store);
}

#[test]
fn a_collected_drop_leaves_no_name_and_its_place_is_not_given_again() {
    let fixture = Fixture::new();
    let admin = fixture.store.admin();
    fixture.memory(in_shop("a").user("wombat")).remember("Private.").unwrap();
    let mut cursor = beginning(&admin);
    admin.drop_user("wombat").unwrap();
    assert_eq!(actions(&drain(&admin, &mut cursor, 10)), [("drop", 2)]);

    fixture.skip(31 * DAY);
    admin.gc(Gc::new()).unwrap();
    if fixture.store.location().folder().is_some() {
        admin.purge().unwrap();
    }
    assert!(!has_bytes(&fixture.store, "wombat"));
    fixture.agent("b").remember("Later.").unwrap();
    assert_eq!(actions(&drain(&admin, &mut cursor, 10)), [("remember", 1)]);
}

#[test]
fn erasures_collected_sessions_and_restores_are_changes() {
    let fixture = Fixture::new();
    let admin = fixture.store.admin();
    let session = fixture.memory(in_shop("a").session("s"));
    let note = session.remember(within(ScopeKind::Session, "Brief.")).unwrap();
    let mut cursor = beginning(&admin);
    admin.erase(&note).unwrap();
    assert_eq!(actions(&drain(&admin, &mut cursor, 10)), [("remember", 1), ("erase", 2)]);

    let mut dump = Vec::new();
    admin.dump(&mut dump).unwrap();
    assert!(dump.starts_with(b"{\"memcore\":{\"format\":1}}"));
    fixture.skip(31 * DAY);
    admin.gc(Gc::new()).unwrap();
    assert_eq!(actions(&drain(&admin, &mut cursor, 10)), [("drop", 3)]);
    admin.restore(&dump[..]).unwrap();
    assert_eq!(actions(&drain(&admin, &mut cursor, 10)), [("remember", 1), ("erase", 2)]);
    assert_sound(&fixture.store);
}

#[test]
fn a_cursor_works_only_whole_and_in_its_own_store() {
    let fixture = Fixture::new();
    let (mut admin, agent) = (fixture.store.admin(), fixture.agent("a"));
    agent.remember("One.").unwrap();
    let cursor = admin.changes(Follow::new()).unwrap().cursor;
    let last = if cursor.ends_with('0') { "1" } else { "0" };
    let altered = format!("{}{last}", &cursor[..cursor.len() - 1]);
    for bad in ["", "c1", "c1é0", "7", &cursor[..cursor.len() - 2], &altered] {
        assert_eq!(kind(admin.changes(Follow::new().after(bad))), ErrorKind::InvalidInput, "{bad}");
    }
    let backwards = json!({"call": "changes", "wait": -1});
    assert_eq!(kind(admin.call(&backwards)), ErrorKind::InvalidInput);

    let elsewhere = Raw::unused();
    admin.backup(elsewhere.location.clone()).unwrap();
    let copy = Store::open(elsewhere.location.clone()).unwrap();
    copy.memory(in_shop("a")).unwrap().remember("Two.").unwrap();
    let resumed = || copy.admin().changes(Follow::new().after(&cursor));
    assert_eq!(kind(resumed()), ErrorKind::InvalidInput);
    let all = copy.admin().changes(Follow::new()).unwrap().entries;
    assert_eq!(actions(&all), [("remember", 1), ("remember", 2)]);
    assert_eq!(kind(resumed()), ErrorKind::InvalidInput);
    assert_sound(&copy);
}

#[test]
fn a_store_that_nobody_follows_has_no_journal_and_a_damaged_one_is_mended() {
    let raw = Raw::unused();
    let journal = || raw.rows().into_keys().filter(|key| key[16] == 24).collect::<BTreeSet<_>>();
    let write = |text| drop(raw.open().memory(in_shop("a")).unwrap().remember(text).unwrap());
    write("One.");
    assert_eq!(journal().len(), 0);
    let cursor = beginning(&raw.open().admin());
    write("Two.");
    // Its start, what the log held then, and the later commit.
    assert_eq!(journal().len(), 3);

    raw.put([(journal().pop_last().unwrap(), Vec::new())]);
    let admin = raw.open().admin();
    assert!(admin.verify().unwrap().problems[0].message.contains("journal"));
    admin.reindex().unwrap();
    assert_eq!(admin.verify().unwrap().problems, []);
    assert_eq!(kind(admin.changes(Follow::new().after(cursor))), ErrorKind::InvalidInput);
    assert_eq!(admin.changes(Follow::new()).unwrap().entries.len(), 2);
}

#[test]
fn what_release_1_logged_is_followed_too() {
    let raw = Raw::release_1();
    let admin = raw.open().admin();
    if raw.file().is_none() {
        let error = admin.changes(Follow::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnsupportedFormat);
        assert!(error.to_string().contains("memcore upgrade"), "{error}");
        admin.upgrade().unwrap();
    }
    let entries = drain(&admin, &mut beginning(&admin), 7);
    assert!(entries.len() > 10);
    assert_eq!(by_scope(entries), by_scope(admin.log(LogFilter::new()).unwrap()));
}
