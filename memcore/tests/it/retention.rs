//! Whatever removes text reaches every place that holds it.

use std::time::Duration;

use memcore::ScopeKind::*;
use memcore::{Admin, Draft, ErrorKind, Gc, Memory, Merge, Mode, Status, Timestamp};

use crate::support::*;

fn under_review() -> Fixture {
    let fixture = Fixture::new();
    let admin = fixture.store.admin();
    admin.update_policy(&workspace(), |policy| policy.mode = Mode::Review).unwrap();
    fixture
}

#[track_caller]
fn assert_purged(fixture: &Fixture, words: &[&str]) {
    fixture.store.admin().purge().unwrap();
    let left: Vec<_> = words.iter().filter(|word| has_bytes(&fixture.store, word)).collect();
    assert!(left.is_empty(), "{left:?}");
    assert_sound(&fixture.store);
}

#[test]
fn a_dropped_user_or_agent_leaves_no_proposal() {
    type Remove = fn(&Admin) -> memcore::Result<Vec<memcore::Scope>>;
    let removals: [Remove; 2] = [|admin| admin.drop_user("ann"), |it| it.drop_agent("ann", "a")];
    for remove in removals {
        let fixture = under_review();
        let admin = fixture.store.admin();
        let theirs = fixture.memory(in_shop("a").user("ann")).remember(shared("a", "okapi"));
        let other = fixture.agent("a").remember(shared("b", "kept")).unwrap();
        remove(&admin).unwrap();
        assert_eq!(kind(admin.approve(&theirs.unwrap())), ErrorKind::NotFound);
        assert_eq!(admin.approve(&other).unwrap()[0].text(), "kept");
        assert_purged(&fixture, &["okapi"]);
    }
}

#[test]
fn a_dropped_scope_leaves_no_copy_in_a_proposal() {
    let fixture = under_review();
    let admin = fixture.store.admin();
    let agent = fixture.memory(in_shop("a").branch("b").session("s"));
    let on_branch = agent.remember(within(Branch, "okapi")).unwrap();
    agent.merge(Merge::new()).unwrap();
    let promoted = agent.promote(&agent.remember(within(Session, "tapir")).unwrap(), Workspace);
    agent.remember(shared("kept.md", "kept")).unwrap();

    admin.drop_scope(on_branch.scope()).unwrap();
    fixture.skip(31 * DAY);
    let planned = admin.gc(Gc::new().dry_run(true)).unwrap();
    assert_eq!(planned.versions, [promoted.unwrap().id()]);
    assert_eq!((admin.proposals().unwrap().len(), admin.gc(Gc::new()).unwrap()), (2, planned));
    assert_eq!(admin.proposals().unwrap().len(), 1);
    assert_purged(&fixture, &["okapi", "tapir"]);
}

#[test]
fn gc_erases_what_has_expired_wherever_it_is_held() {
    let fixture = under_review();
    let (agent, admin) = (fixture.on_branch("b"), fixture.store.admin());
    let brief = |path, text| at(path, text).expires(DAY);
    let plain = agent.remember(brief("zorse.md", "okapi")).unwrap();
    agent.dispute(&plain, "lemur").unwrap();
    agent.supersede(&agent.remember("tapir").unwrap(), brief("renamed.md", "tapir")).unwrap();
    agent.promote(&agent.remember(brief("moved.md", "quagga")).unwrap(), Branch).unwrap();
    agent.remember(brief("proposed.md", "gecko").scope(Workspace)).unwrap();
    let folder = folder_with(&[("imported.md", "---\nexpires: 1d\n---\nbison")]);
    agent.import_dir(folder.path(), None).unwrap();
    let extended = agent.remember(brief("extended.md", "kept")).unwrap();
    agent.supersede(&extended, Draft::new("kept").expires(90 * DAY)).unwrap();

    fixture.skip(3 * DAY);
    assert_eq!(admin.gc(Gc::new().old_text(7 * DAY)).unwrap().versions, []);
    let planned = admin.gc(Gc::new().old_text(DAY).dry_run(true)).unwrap();
    assert_eq!((planned.versions.len(), agent.get(&plain).unwrap().text()), (7, "okapi"));
    assert_eq!(admin.gc(Gc::new().old_text(DAY)).unwrap(), planned);
    assert_purged(&fixture, &["zorse", "okapi", "lemur", "tapir", "quagga", "gecko", "bison"]);

    assert_eq!(admin.gc(Gc::new().old_text(Timestamp::now() + 365 * DAY)).unwrap().versions, []);
    admin.reindex().unwrap();
    assert_eq!(texts(&agent), ["kept"]);
    assert_eq!(agent.get(&plain).unwrap().status(), Status::Erased);
    agent.remember(at("zorse.md", "The path is free.")).unwrap();
}

#[test]
fn collecting_an_expired_correction_does_not_revive_what_it_corrected() {
    let fixture = Fixture::new();
    let (agent, other) = (fixture.agent("a"), fixture.agent("b"));
    let base = agent.remember(shared("a.md", "base")).unwrap();
    agent.supersede(&base, within(Agent, "overlay").expires(HOUR)).unwrap();
    let folder = folder_with(&[("b.md", "imported")]);
    agent.import_dir(folder.path(), None).unwrap();
    let imported = agent.read("b.md", None).unwrap();
    agent.supersede(&imported, Draft::new("corrected").expires(HOUR)).unwrap();

    fixture.skip(DAY);
    let report = fixture.store.admin().gc(Gc::new().old_text(Duration::ZERO)).unwrap();
    assert_eq!(report.versions.len(), 2);
    assert_eq!([&agent, &other].map(|it: &Memory| texts(it).len()), [0, 1]);
    assert_eq!(agent.get(&imported).unwrap().status(), Status::Superseded);
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().stale, ["b.md"]);
    assert_sound(&fixture.store);
}

#[test]
fn erasure_reaches_the_reason_for_rejecting_the_fact() {
    let fixture = under_review();
    let (agent, admin) = (fixture.agent("a"), fixture.store.admin());
    let private = agent.remember("okapi").unwrap();
    admin.reject(&agent.promote(&private, Workspace).unwrap(), "okapi is private").unwrap();
    admin.erase(&private).unwrap();
    assert_purged(&fixture, &["okapi"]);
}
