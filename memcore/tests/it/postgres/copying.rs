//! Moving a store, backing it up, and what erasure leaves.

use std::process::Stdio;

use memcore::{ErrorKind, LogFilter, ScopeKind, Store};

use super::server::{output, program, psql, sql, url_and_schema};
use crate::support::*;

fn dumped(store: &Store) -> String {
    let mut dump = Vec::new();
    store.admin().dump(&mut dump).unwrap();
    String::from_utf8(dump).unwrap()
}

fn fill(fixture: &Fixture) {
    let (agent, branch) = (fixture.agent("a"), fixture.on_branch("fix"));
    let old = agent.remember(shared("brokers.md", "A restart strands every cursor.")).unwrap();
    let new = agent.supersede(&old, "Brokers survive a restart.").unwrap();
    branch.supersede(&new, within(ScopeKind::Branch, "Brokers are replaced here.")).unwrap();
    remember_all(
        &agent,
        (0..300).map(|number| at(&format!("notes/{number}"), &format!("note {number}"))),
    );
    agent.grant("builder").unwrap();
}

#[test]
fn a_copy_there_and_back_keeps_everything() {
    let location = schema_or_skip!();
    let (original, folder) = (Fixture::in_folder(), tempfile::tempdir().unwrap());
    fill(&original);
    let report = original.store.admin().copy(&location).unwrap();
    assert_eq!((report.records, report.problems), (303, vec![]));
    assert_eq!(kind(original.store.admin().copy(&location)), ErrorKind::Exists);

    let there = Fixture::at(Some(location));
    assert!(there.store.admin().copy(folder.path()).unwrap().is_ok());
    let back = Store::open(folder.path()).unwrap();
    for copy in [&there.store, &back] {
        assert!(dumped(copy) == dumped(&original.store));
        assert_eq!(
            copy.admin().log(LogFilter::default()).unwrap(),
            original.store.admin().log(LogFilter::default()).unwrap()
        );
    }
    assert_eq!(
        there.agent("a").recall("cursor").unwrap(),
        original.agent("a").recall("cursor").unwrap()
    );
    there.agent("a").remember("It goes on from there.").unwrap();
    assert_sound(&there.store);
}

#[test]
fn a_copy_of_a_damaged_store_says_so() {
    let location = schema_or_skip!();
    let (fixture, folder) = (Fixture::at(Some(location.clone())), tempfile::tempdir().unwrap());
    let record = fixture.agent("a").remember("the lemur").unwrap();
    sql(&location, "UPDATE rows SET value = 'the loris' WHERE value = 'the lemur'");
    assert_eq!(
        fixture.store.admin().copy(folder.path()).unwrap().problems[0].record,
        Some(record.id())
    );
}

#[test]
fn pg_dump_is_a_backup() {
    let location = schema_or_skip!();
    let fixture = Fixture::at(Some(location.clone()));
    fill(&fixture);
    let (before, (url, schema)) = (dumped(&fixture.store), url_and_schema(&location));
    let folder =
        folder_with(&[("backup.sql", &output(program("pg_dump").args(["--schema", schema, url])))]);
    sql(&location, &format!("DROP SCHEMA {schema} CASCADE"));
    assert_eq!(kind(fixture.agent("a").remember("nowhere to go")), ErrorKind::NotFound);
    assert_eq!(kind(Store::options().create(false).open(&location)), ErrorKind::NotFound);

    output(psql(&location).arg("-f").arg(folder.path().join("backup.sql")).stdin(Stdio::null()));
    assert!(dumped(&fixture.store) == before);
    assert_sound(&fixture.store);
}
