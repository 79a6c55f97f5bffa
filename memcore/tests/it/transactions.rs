use memcore::{ErrorKind, Filter, ScopeKind, Transaction};

use crate::support::*;

#[test]
fn a_transaction_sees_its_own_writes_and_commits_them_at_one_time() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let mut tx = agent.transaction().unwrap();
    let first = tx.remember(at("a.md", "one")).unwrap();
    let second = tx.supersede(&first, "two").unwrap();
    tx.remember(shared("b.md", "shared")).unwrap();
    assert_eq!(tx.read("a.md", None).unwrap(), second);
    assert_eq!(kind(tx.remember(at("a.md", "refused"))), ErrorKind::Exists);
    assert!(texts(&agent).is_empty());

    // It holds no lock, and a write that it did not read is no conflict.
    let other = agent.remember(at("other.md", "other")).unwrap();
    let written = tx.commit().unwrap();
    assert_eq!(texts_of(&written), ["one", "two", "shared"]);
    assert!(written.iter().all(|record| record.committed() == written[0].committed()
        && record.committed() > other.committed()));
    assert_eq!(written[1].supersedes(), [written[0].id()]);
    assert_eq!(agent.get(&second).unwrap(), written[1]);
    agent.supersede(&second, "a provisional id still works").unwrap();
}

#[test]
fn it_reads_one_snapshot_and_dropping_it_writes_nothing() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let old = agent.remember(at("a.md", "old")).unwrap();
    let mut tx = agent.transaction().unwrap();
    agent.supersede(&old, "new").unwrap();
    assert_eq!(tx.read("a.md", None).unwrap(), old);
    tx.remember("discarded").unwrap();
    drop(tx);
    assert_eq!(texts(&agent), ["new"]);
}

#[test]
fn every_kind_of_read_is_checked_at_commit() {
    type Read = fn(&mut Transaction, &memcore::Record);
    let reads: [(Read, &str); 6] = [
        (|tx, old| drop(tx.get(old)), "a.md"),
        (|tx, _| drop(tx.read("a.md", None)), "a.md"),
        (|tx, old| drop(tx.supersede(old, "mine")), "a.md"),
        (|tx, _| drop(tx.read("absent.md", None)), "absent.md"),
        (|tx, _| drop(tx.remember(shared("absent.md", "mine"))), "absent.md"),
        (|tx, _| drop(tx.list(Filter::new().prefix("unrelated/"))), "absent.md"),
    ];
    for (read, changed) in reads {
        let fixture = Fixture::new();
        let (agent, other) = (fixture.agent("a"), fixture.agent("other"));
        let old = agent.remember(shared("a.md", "old")).unwrap();
        let mut tx = agent.transaction().unwrap();
        read(&mut tx, &old);
        tx.remember("consequence").unwrap();

        if changed == "a.md" {
            other.supersede(&old, "theirs")
        } else {
            other.remember(shared(changed, "theirs"))
        }
        .unwrap();
        assert_eq!(kind(tx.commit()), ErrorKind::Conflict);
        assert!(!texts(&agent).contains(&"consequence".to_owned()));
    }
}

#[test]
fn writes_to_scopes_that_it_did_not_list_are_no_conflict() {
    let fixture = Fixture::new();
    let (agent, other) = (fixture.agent("a"), fixture.agent("other"));
    let mut tx = agent.transaction().unwrap();
    tx.list(ScopeKind::Agent).unwrap();
    tx.remember("mine").unwrap();
    other.remember("private").unwrap();
    other.remember(shared("a.md", "shared")).unwrap();
    assert_eq!(tx.commit().unwrap().len(), 1);
}

#[test]
fn a_clock_that_jumped_back_revives_nothing_inside_a_transaction() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.remember(at("old.md", "expired").expires(HOUR)).unwrap();
    fixture.skip(DAY);
    agent.remember(at("new.md", "new")).unwrap();
    fixture.rewind(DAY);

    let mut tx = agent.transaction().unwrap();
    tx.remember(at("other.md", "other")).unwrap();
    assert_eq!(kind(tx.read("old.md", None)), ErrorKind::NotFound);
    tx.remember(at("old.md", "its path is free")).unwrap();
    assert_eq!(tx.commit().unwrap().len(), 2);
}

#[test]
fn a_read_has_changed_if_its_rival_has() {
    let fixture = Fixture::new();
    let (agent, other) = (fixture.agent("a"), fixture.agent("other"));
    let base = other.remember(shared("a.md", "base")).unwrap();
    let overlay = agent.supersede(&base, within(ScopeKind::Agent, "mine")).unwrap();
    let rival = other.supersede(&base, "theirs").unwrap();

    let mut tx = agent.transaction().unwrap();
    assert_eq!(tx.get(&overlay).unwrap().rivals(), [rival.id()]);
    tx.remember("a note on the two").unwrap();
    other.supersede(&rival, "theirs again").unwrap();
    assert_eq!(kind(tx.commit()), ErrorKind::Conflict);
}

#[test]
fn a_forgetting_that_is_withdrawn_and_repeated_has_an_id_of_its_own() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let base = agent.remember(shared("a.md", "base")).unwrap();
    let mut tx = agent.transaction().unwrap();
    let first = tx.forget(&base, ScopeKind::Agent).unwrap();
    tx.withdraw(&first).unwrap();
    tx.forget(&base, ScopeKind::Agent).unwrap();
    let written = tx.commit().unwrap();
    assert_ne!(written[0].id(), written[2].id());
    assert_sound(&fixture.store);
}

#[test]
fn a_write_that_found_its_text_there_conflicts_if_that_has_gone() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let known = agent.remember(at("a.md", "known")).unwrap();
    let mut tx = agent.transaction().unwrap();
    assert_eq!(tx.remember(at("a.md", "known")).unwrap(), known);
    tx.remember("other").unwrap();
    agent.forget(&known, None).unwrap();
    assert_eq!(kind(tx.commit()), ErrorKind::Conflict);
    assert_eq!((agent.get(&known).unwrap().id(), texts(&agent)), (known.id(), vec![]));
}
