//! Following changes where commits overtake each other, and across restarts and dumps.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use memcore::{ErrorKind, Follow, Store};

use super::server::{Server, psql, sql};
use crate::changes::{beginning, drain, follow_beside_writers};
use crate::support::*;

#[test]
fn every_change_comes_once_across_a_crash_of_the_server() {
    let _ = schema_or_skip!();
    let mut server = Server::new();
    server.start(&[]);
    let location = server.location();
    follow_beside_writers(&location, || {
        server.kill();
        server.start(&[]);
    });

    let store = Store::open(location).unwrap();
    let mut cursor = store.admin().changes(Follow::new().after("now")).unwrap().cursor;
    store.admin().purge().unwrap();
    store.memory(in_shop("a")).unwrap().remember("After a purge.").unwrap();
    server.kill();
    server.start(&[]);
    assert_eq!(drain(&store.admin(), &mut cursor, 10).len(), 1);
}

#[test]
fn a_slow_commit_holds_up_nobody_and_is_not_missed() {
    let location = schema_or_skip!();
    let fixture = Fixture::at(Some(location.clone()));
    let (admin, slow, quick) = (fixture.store.admin(), fixture.agent("slow"), fixture.agent("q"));
    let mut cursor = beginning(&admin);
    // A write of this text waits at its commit, for a lock that the session below holds.
    let lock = fastrand::i32(1..);
    sql(
        &location,
        &format!(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS \
             $$ BEGIN PERFORM pg_advisory_xact_lock({lock}); RETURN NULL; END $$; \
             CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON rows INITIALLY DEFERRED \
             FOR EACH ROW WHEN (NEW.value = 'Slow.') EXECUTE FUNCTION stall()"
        ),
    );
    let mut holder = psql(&location).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = holder.stdin.take().unwrap();
    writeln!(input, "SELECT pg_advisory_lock({lock});").unwrap();
    BufReader::new(holder.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let stalled = std::thread::spawn(move || {
        ["Slow.", "And its successor."].map(|text| slow.remember(text).unwrap().id())
    });
    let waiters = format!("SELECT count(*) FROM pg_locks WHERE objid = {lock} AND NOT granted");
    while sql(&location, &waiters) == "0" {
        assert!(!stalled.is_finished());
    }

    let mut read = || -> Vec<_> {
        drain(&admin, &mut cursor, 1).iter().map(|entry| entry.record.unwrap()).collect()
    };
    let overtaking = quick.remember("Quick.").unwrap();
    assert_eq!(read(), [overtaking.id()]);
    let mut now = admin.changes(Follow::new().after("now")).unwrap().cursor;
    drop(input);
    holder.wait().unwrap();
    let late = stalled.join().unwrap();
    assert_eq!(read(), late);
    assert_eq!(drain(&admin, &mut now, 10).len(), 2);
}

#[test]
fn rows_that_were_loaded_from_a_dump_start_a_new_journal() {
    let location = schema_or_skip!();
    let fixture = Fixture::at(Some(location.clone()));
    let (admin, agent) = (fixture.store.admin(), fixture.agent("a"));
    let cursor = beginning(&admin);
    agent.remember("One.").unwrap();
    // Like a restore, this gives every row to another transaction.
    sql(&location, "UPDATE rows SET value = value");
    agent.remember("Two.").unwrap();
    assert_eq!(kind(admin.changes(Follow::new().after(cursor))), ErrorKind::InvalidInput);
    assert_eq!(admin.changes(Follow::new()).unwrap().entries.len(), 2);
    assert_sound(&fixture.store);
}
