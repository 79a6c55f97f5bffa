//! What a view and a commit cannot reach.

use std::fs;
use std::sync::Arc;

use super::{World, agent, workspace};
use crate::ledger::plan::checks::Confirm;
use crate::ledger::plan::correct::{Remember, Supersede};
use crate::ledger::{Clock, Commit, Verb, gate};
use crate::model::{Digest, Draft, Evidence, ScopeKind, Timestamp};
use crate::storage::{Partition, Span};

#[test]
fn a_view_refuses_the_rows_of_other_scopes() {
    let world = World::new();
    let private = world.peer.remember(Draft::new("private").scope(ScopeKind::Agent)).unwrap();
    let (own, other) = (Partition::of(&workspace()), Partition::of(private.scope()));
    let check = |view: crate::ledger::View<'_>| {
        let rows = view.rows();
        assert!(rows.get(own.state_key())?.is_some() && !rows.scan(own.all())?.is_empty());
        assert!(rows.get_many(&[own.state_key(), other.state_key()]).is_err());
        assert!(rows.visit_many(&[other.state_key()], &mut |_, _| Ok(())).is_err());
        assert!(rows.scan(other.all()).is_err());
        assert!(rows.scan(Span::between(own.state_key(), other.state_key())).is_err());
        assert!(rows.partitions().is_err());
        Ok(())
    };
    world.trunk.with_view(check).unwrap();
}

#[test]
fn cited_files_are_read_only_while_the_write_lock_is_free() {
    let root = tempfile::tempdir().unwrap();
    let file = root.path().join("cited");
    fs::write(&file, "free").unwrap();
    let world = World::new();
    let memory = world.store.memory(agent("reader").root(root.path())).unwrap();
    let citing = |text: &str| Draft::new(text).evidence([Evidence::file("cited")]);
    let old = memory.remember(citing("old")).unwrap();
    let clock: Clock = Arc::new(Timestamp::now);
    let free = Digest::of(b"free");

    let verbs: [&dyn Verb; 3] = [
        &Confirm((&old).into()),
        &Remember(citing("new")),
        &Supersede((&old).into(), citing("corrected")),
    ];
    let [_, remembered, corrected] = verbs.map(|verb| {
        // The file has other bytes for as long as the gate runs under the lock.
        let mut record = None;
        Commit::run(world.store.storage(), &clock, &mut |commit| {
            fs::write(&file, "locked").unwrap();
            record = Some(gate::submit(commit, &memory.actor, verb)?);
            fs::write(&file, "free").unwrap();
            Ok(())
        })
        .map(|()| record.unwrap())
        .inspect(|record| {
            if record.id() == old.id() {
                let checks = memory.with_view(|view| view.checks(&[&view.find(&record.into())?]));
                let (_, note) = checks.unwrap().remove(0).unwrap();
                assert_eq!(note.files, [("cited".to_owned(), Some(free))]);
            }
        })
        .unwrap()
    });
    let hashed = Evidence::File { file: "cited".into(), quote: None, hash: Some(free.to_string()) };
    assert_eq!([remembered.evidence(), corrected.evidence()], [std::slice::from_ref(&hashed); 2]);
}
