use memcore::ErrorKind::{Denied, NotFound};
use memcore::{Filter, Identity, LogFilter, ScopeKind, Terms};

use crate::support::*;

#[test]
fn a_coordinator_reads_a_worker_only_by_a_logged_visit_while_the_grant_lasts() {
    let fixture = Fixture::new();
    let (worker, coordinator) =
        (fixture.memory(in_shop("worker").session("s")), fixture.agent("coordinator"));
    let note = worker.remember(at("a.md", "fleetup is broken")).unwrap();
    worker.remember(within(ScopeKind::Session, "not granted")).unwrap();
    let sees_nothing = || {
        texts(&coordinator).is_empty()
            && recalled(&coordinator, "fleetup").is_empty()
            && coordinator.get(&note).is_err()
            && coordinator.feed().briefing().unwrap().text.is_empty()
    };
    assert!(sees_nothing() && coordinator.grants().unwrap().is_empty());

    let grant =
        worker.grant(Terms::to("coordinator").scope(ScopeKind::Agent).reason("handover")).unwrap();
    assert!(sees_nothing());
    assert_eq!(
        (coordinator.grants().unwrap(), worker.grants().unwrap()),
        (vec![grant.clone()], vec![grant.clone()])
    );
    let visit = coordinator.visit(grant.id).unwrap();
    assert_eq!(
        (visit.list(Filter::new()).unwrap(), visit.read("a.md").unwrap()),
        (vec![note.clone()], note.clone())
    );
    assert_eq!(visit.recall("fleetup").unwrap()[0].record, note);
    let log = fixture.store.admin().log(LogFilter::new().agent("coordinator")).unwrap();
    assert_eq!(
        log.iter().map(|entry| (entry.action, &entry.scope)).collect::<Vec<_>>(),
        [("visit", note.scope())]
    );

    assert_eq!(kind(coordinator.revoke(grant.id)), NotFound);
    worker.revoke(grant.id).unwrap();
    assert_eq!(
        [
            kind(visit.list(Filter::new())),
            kind(visit.get(&note)),
            kind(coordinator.visit(grant.id))
        ],
        [Denied; 3]
    );

    let visit = coordinator
        .visit(worker.grant(Terms::to("coordinator").expires(HOUR)).unwrap().id)
        .unwrap();
    fixture.skip(2 * HOUR);
    assert_eq!(kind(visit.recall("fleetup")), Denied);
    assert!(sees_nothing() && coordinator.grants().unwrap().is_empty());
    assert_sound(&fixture.store);
}

#[test]
fn a_grant_is_of_no_use_to_anyone_else_and_does_not_chain() {
    let fixture = Fixture::new();
    let (worker, coordinator, third) =
        (fixture.agent("worker"), fixture.agent("coordinator"), fixture.agent("third"));
    worker.remember("private").unwrap();
    let grant = worker.grant("coordinator").unwrap();
    for stranger in [
        in_shop("third"),
        in_shop("coordinator").user("other"),
        Identity::new().workspace("elsewhere").agent("coordinator"),
    ] {
        assert_eq!(kind(fixture.memory(stranger).visit(grant.id)), NotFound);
    }
    assert!(
        third
            .visit(coordinator.grant("third").unwrap().id)
            .unwrap()
            .list(Filter::new())
            .unwrap()
            .is_empty()
    );

    assert_eq!(kind(worker.grant(Terms::to("third").scope(ScopeKind::Workspace))), Denied);
    assert_eq!(kind(fixture.memory(in_shop("worker").untrusted(true)).grant("third")), Denied);
    let admin = fixture.store.admin();
    let by_operator = admin.grant(&grant.scope, "third").unwrap();
    assert_eq!(
        texts_of(&third.visit(by_operator.id).unwrap().list(Filter::new()).unwrap()),
        ["private"]
    );
    admin.revoke(grant.id).unwrap();
    assert_eq!(admin.grants().unwrap().len(), 2);
}

#[test]
fn no_rendering_for_a_model_shows_an_unindexed_item() {
    let fixture = Fixture::new();
    let (owner, guest) = (fixture.agent("owner"), fixture.agent("guest"));
    let item = at("_lg/vault/=k", r#"{"text": "quokka"}"#).kind("unindexed-item");
    let records = [owner.remember(item).unwrap(), owner.remember("A wombat.").unwrap()];
    let visit = guest.visit(owner.grant(Terms::to("guest")).unwrap().id).unwrap();
    for text in [owner.render_list(&records).unwrap(), visit.render_list(&records).unwrap()] {
        assert!(text.contains("wombat") && !text.contains("quokka"), "{text}");
    }
    for text in [owner.render_record(&records[0], 1), visit.render_record(&records[0], 1)] {
        assert!(text.unwrap().ends_with("is not shown."));
    }
}
