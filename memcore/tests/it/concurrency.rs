pub mod races;

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use memcore::{ErrorKind, Store};
use serde_json::json;

use crate::child::Process;
use crate::support::*;

#[test]
fn thirty_processes_inserting_into_one_file_lose_nothing() {
    let fixture = Fixture::new();
    let reader = fixture.agent("reader");
    reader.remember(shared("log.md", "")).unwrap();
    let mut children: Vec<_> = (0..30)
        .map(|number| Process::spawn(fixture.store.location(), "insert", &format!("p{number}")))
        .collect();
    assert!(children.iter_mut().all(Process::succeeds));

    let log = reader.read("log.md", None).unwrap();
    assert_eq!(
        (log.text().lines().count(), log.text().lines().collect::<BTreeSet<_>>().len()),
        (1500, 1500)
    );
}

#[test]
fn threads_lose_nothing_and_a_bad_change_fails_alone() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.remember(at("log.md", "")).unwrap();
    thread::scope(|scope| {
        for thread in 0..16 {
            let agent = &agent;
            scope.spawn(move || {
                for number in 0..20 {
                    let insert = json!({
                        "command": "insert",
                        "path": "/memories/log.md",
                        "insert_line": 0,
                        "insert_text": format!("{thread} {number}"),
                    });
                    assert!(!agent.tool().run(&insert).is_error);
                    assert_eq!(kind(agent.remember(at("log.md", "other"))), ErrorKind::Exists);
                }
            });
        }
    });
    assert_eq!(
        agent.read("log.md", None).unwrap().text().lines().collect::<BTreeSet<_>>().len(),
        320
    );
}

#[test]
fn of_racing_corrections_exactly_one_wins() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let old = agent.remember("old").unwrap();
    let outcomes: Vec<_> = thread::scope(|scope| {
        let (agent, old) = (&agent, &old);
        let threads: Vec<_> = (0..8)
            .map(|number| scope.spawn(move || agent.supersede(old, format!("new {number}"))))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let winners: Vec<_> = outcomes.iter().flatten().collect();
    assert_eq!(winners.len(), 1);
    for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
        assert_eq!((error.kind(), error.current()), (ErrorKind::Conflict, Some(winners[0])));
    }
}

#[test]
fn processes_that_create_the_store_at_once_share_it() {
    let folder = tempfile::tempdir().unwrap();
    let location = folder.path().join("new/store");
    let mut children: Vec<_> = (0..8)
        .map(|number| Process::spawn(&location, "write once", &format!("p{number}")))
        .collect();
    assert!(children.iter_mut().all(Process::succeeds));
    assert_eq!(texts(&Store::open(location).unwrap().memory(in_shop("reader")).unwrap()).len(), 8);
}

#[test]
fn a_writer_waits_for_the_lock_and_then_succeeds() {
    let fixture = Fixture::in_folder();
    let mut holder = Process::spawn(fixture.store.location(), "hold the lock", "first");
    holder.hear().unwrap();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| fixture.agent("a").remember(shared("second", "second")));
        thread::sleep(Duration::from_millis(500));
        assert!(!waiter.is_finished());
        holder.release();
        waiter.join().unwrap().unwrap();
    });
    assert_eq!(texts(&fixture.agent("a")), ["first", "second"]);
}

#[test]
fn a_hung_writer_makes_writers_busy_and_leaves_readers_alone() {
    let fixture = Fixture::in_folder();
    fixture.agent("a").remember("before").unwrap();
    let mut holder = Process::spawn(fixture.store.location(), "hold the lock", "hung");
    holder.hear().unwrap();

    let open = |options: memcore::StoreOptions| {
        options.open(fixture.store.location()).unwrap().memory(in_shop("a")).unwrap()
    };
    let impatient = open(Store::options().timeout(Duration::from_millis(100)));
    assert_eq!(texts(&impatient), ["before"]);
    assert_eq!(kind(impatient.remember("during")), ErrorKind::Busy);
    let error = open(Store::options().interrupt(|| true)).remember("during").unwrap_err();
    assert!(error.kind() == ErrorKind::Busy && error.message().contains("interrupted"), "{error}");

    holder.kill();
    fixture.agent("a").remember("after").unwrap();
    assert_eq!(texts(&impatient), ["after", "before"]);
}

#[test]
fn what_a_killed_writer_acknowledged_is_there_for_the_next_reader() {
    let folder = tempfile::tempdir().unwrap();
    let mut acknowledged = Vec::new();
    for round in 0..5 {
        let mut writer = Process::spawn(folder.path(), "write for ever", &format!("round{round}"));
        acknowledged.extend((0..3 + round).map(|_| writer.hear().unwrap()));
        writer.kill();
        acknowledged.extend(std::iter::from_fn(|| writer.hear()));

        let stored = paths(&Store::open(folder.path()).unwrap().memory(in_shop("reader")).unwrap());
        assert!(
            acknowledged.iter().all(|path| stored.contains(path)),
            "{acknowledged:?} against {stored:?}"
        );
    }
}
