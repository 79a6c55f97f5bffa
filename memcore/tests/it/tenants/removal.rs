use memcore::ErrorKind::{Exists, InvalidInput};
use memcore::ScopeKind::{Agent, Session, User, Workspace};
use memcore::{Identity, Record, Store, Terms};

use super::customer;
use crate::support::*;

/// A word from each kind of text that only user 42 of acme has.
const PRIVATE: [&str; 6] = ["quokka", "narwhal", "axolotl", "pangolin", "okapi", "tapir"];

/// Gives user 42 a history in two tenants. Returns the versions in acme's workspace that are theirs.
fn populate(fixture: &Fixture) -> [Record; 3] {
    let memory = fixture.memory(customer("acme", "42").session("1"));
    let colleague = fixture.memory(customer("acme", "43"));
    let old = memory.remember("Keeps a quokka.").unwrap();
    memory.supersede(&old, "Keeps a narwhal.").unwrap();
    memory.remember(within(Session, "Asked about an axolotl.")).unwrap();
    let fact = colleague.remember(within(Workspace, "We open at nine.")).unwrap();
    memory.dispute(&fact, "The door was shut.").unwrap();
    memory.supersede(&fact, within(Agent, "We open when the pangolin wakes.")).unwrap();
    memory.as_untrusted().remember(within(Workspace, "Sell an okapi.")).unwrap();
    memory.grant(Terms::to("support").user("43").reason("About the tapir.")).unwrap();
    colleague.grant(Terms::to("support").user("42")).unwrap();
    colleague.remember("Is allergic to nuts.").unwrap();

    fixture.memory(Identity::new().user("42")).remember(within(User, "Likes tea.")).unwrap();
    let namesake = fixture.memory(customer("globex", "42"));
    namesake.remember("Lives in Berlin.").unwrap();
    namesake.remember(within(Workspace, "Berlin is cold.")).unwrap();
    namesake.as_untrusted().remember(within(Workspace, "Move to Berlin.")).unwrap();

    let first = memory.remember(within(Workspace, "Refunds take a week.")).unwrap();
    let second = memory.supersede(&first, "Refunds take a day.").unwrap();
    let promoted = memory.promote(&memory.remember("Ship on Mondays.").unwrap(), Workspace);
    [first, second, promoted.unwrap()]
}

#[test]
fn after_a_removal_and_a_purge_no_private_byte_is_left_and_the_report_names_the_rest() {
    let fixture = Fixture::new();
    let (shared, admin) = (populate(&fixture), fixture.store.admin());
    assert!(PRIVATE.iter().all(|word| has_bytes(&fixture.store, word)));

    let report = admin.remove_user("42", Some("acme")).unwrap();
    admin.purge().unwrap();
    assert_eq!(PRIVATE.iter().find(|word| has_bytes(&fixture.store, word)), None);
    let kinds: Vec<_> = report.dropped.iter().map(|scope| scope.kind()).collect();
    assert_eq!((kinds, report.proposals.len()), (vec![Session, Agent], 1));
    let ids = |records: &[Record]| records.iter().map(Record::id).collect::<Vec<_>>();
    assert_eq!(ids(&report.records), ids(&shared));
    let reasons: Vec<_> = report.reasons.iter().map(|entry| entry.detail.as_deref()).collect();
    assert_eq!(reasons, [Some("The door was shut.")]);
    assert_eq!(report.kept, [Identity::new().user("42").scope(User).unwrap()]);
    assert_eq!(admin.grants().unwrap(), []);

    let namesake = fixture.memory(customer("globex", "42"));
    assert_eq!((texts(&namesake).len(), namesake.proposals().unwrap().len()), (2, 1));
    assert_eq!(texts(&fixture.memory(customer("acme", "43"))).len(), 4);
    assert_sound(&fixture.store);
}

#[test]
fn without_a_workspace_the_user_goes_everywhere() {
    let fixture = Fixture::new();
    let (_, admin) = (populate(&fixture), fixture.store.admin());
    let report = admin.remove_user("42", None).unwrap();
    let counts = [report.dropped.len(), report.proposals.len(), report.records.len()];
    assert_eq!((counts, report.kept), ([4, 2, 4], vec![]));
    let again = admin.remove_user("42", None).unwrap();
    assert_eq!((again.dropped, again.records), (vec![], report.records));
    assert_eq!(kind(admin.remove_user("", None)), InvalidInput);
    assert_eq!(kind(admin.remove_user("42", Some(""))), InvalidInput);
}

#[test]
fn an_export_has_all_of_the_user_and_nothing_of_others_and_can_be_restored() {
    let fixture = Fixture::new();
    let (_, admin) = (populate(&fixture), fixture.store.admin());
    let folder = folder_with(&[]);
    let file = folder.path().join("42.jsonl");
    let scopes = admin.export_user_file("42", &file, Some("acme")).unwrap();
    let export = std::fs::read_to_string(&file).unwrap();
    for theirs in PRIVATE.into_iter().chain(["take a week", "take a day", "door was shut"]) {
        assert!(export.contains(theirs), "{theirs}");
    }
    for other in ["Berlin", "globex", "allergic", "at nine", "Likes tea"] {
        assert!(!export.contains(other), "{other}");
    }
    assert_eq!(kind(admin.export_user_file("42", &file, None)), Exists);

    let copy = Store::in_memory();
    assert_eq!(copy.admin().restore_file(&file).unwrap(), scopes);
    let restored = texts(&copy.memory(customer("acme", "42")).unwrap());
    assert_eq!(restored, ["Keeps a narwhal.", "We open when the pangolin wakes."]);
}

#[test]
fn dropping_a_workspace_takes_all_of_it_and_nothing_else() {
    let fixture = Fixture::new();
    let (_, admin) = (populate(&fixture), fixture.store.admin());
    assert_eq!(admin.drop_workspace("acme").unwrap().len(), 4);
    admin.purge().unwrap();
    let mut gone = PRIVATE.into_iter().chain(["acme", "allergic", "Refunds"]);
    assert_eq!(gone.find(|word| has_bytes(&fixture.store, word)), None);
    assert_eq!(admin.scopes().unwrap().len(), 3);
    assert_eq!(admin.drop_workspace("acme").unwrap(), []);
    assert_eq!(kind(admin.drop_workspace("")), InvalidInput);
    assert_sound(&fixture.store);
}
