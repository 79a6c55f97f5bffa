use memcore::ScopeKind::*;
use memcore::{ErrorKind, FreshnessState, LogFilter};

use crate::support::*;

#[test]
fn each_kind_of_change_can_be_reverted() {
    let fixture = Fixture::new();
    let (agent, other, admin) =
        (fixture.on_branch("b"), fixture.agent("other"), fixture.store.admin());
    remember_all(
        &agent,
        [shared("a", "a").summary("about a"), shared("b", "b"), at("mine", "mine")],
    );
    let read = |path| agent.read(path, None).unwrap();
    let changes: [&dyn Fn() -> memcore::Result<memcore::Record>; 7] = [
        &|| agent.remember(shared("c", "c")),
        &|| agent.supersede(&read("a"), shared("moved", "changed")),
        &|| agent.forget(&read("a"), Workspace),
        &|| agent.supersede([&read("a"), &read("b")], within(Workspace, "both")),
        &|| agent.supersede(&read("a"), within(Branch, "overlay")),
        &|| agent.forget(&read("a"), Branch),
        &|| agent.promote(&read("mine"), Workspace),
    ];
    for change in changes {
        admin.revert(&change().unwrap()).unwrap();
        assert_eq!(
            (paths(&agent), texts(&agent)),
            (texts(&agent), vec!["a".into(), "b".into(), "mine".into()])
        );
        assert_eq!(
            (texts(&other).len(), read("a").summary(), read("mine").divergent()),
            (2, Some("about a"), false)
        );
    }

    let overlay = agent.supersede(&read("a"), within(Branch, "overlay")).unwrap();
    admin.revert(&agent.withdraw(&overlay).unwrap()).unwrap();
    assert_eq!(texts(&agent), ["b", "mine", "overlay"]);
    assert_eq!(kind(admin.revert(&overlay)), ErrorKind::Conflict);
    assert_sound(&fixture.store);
}

#[test]
fn reverting_an_agent_keeps_what_others_wrote_and_reports_what_they_built_on() {
    let fixture = Fixture::new();
    let (bad, good, admin) = (fixture.agent("bad"), fixture.agent("good"), fixture.store.admin());
    let facts = remember_all(&good, ["a", "b", "c", "d"].map(|name| shared(name, name)));
    bad.remember(shared("earlier", "earlier")).unwrap();
    let first = bad.supersede(&facts[0], "bad a").unwrap();
    bad.supersede(&first, "worse a").unwrap();
    let built_on =
        good.supersede(&bad.supersede(&facts[1], "bad b").unwrap(), "bad b, edited").unwrap();
    bad.forget(&facts[2], None).unwrap();
    let squatter = good.remember(shared("c", "another c")).unwrap();
    bad.dispute(&facts[3], "lies").unwrap();

    assert_eq!(
        [admin.revert_all(LogFilter::new()), admin.revert_all(LogFilter::new().agent(""))]
            .map(kind),
        [ErrorKind::InvalidInput; 2]
    );
    let report = admin.revert_all(LogFilter::new().agent("bad").since(first.committed())).unwrap();
    assert_eq!(texts(&good), ["a", "another c", "bad b, edited", "d", "earlier"]);
    assert_eq!(
        (report.kept, good.freshness(&facts[3]).unwrap().state),
        (vec![built_on, squatter], FreshnessState::Unchecked)
    );
    assert_sound(&fixture.store);
}

#[test]
fn reverting_an_agent_finds_its_text_behind_an_earlier_revert_and_a_merge() {
    let fixture = Fixture::new();
    let (bad, good, admin) =
        (fixture.memory(in_shop("bad").branch("b")), fixture.on_branch("b"), fixture.store.admin());
    let first = bad
        .supersede(&good.remember(shared("a", "good")).unwrap(), within(Workspace, "bad"))
        .unwrap();
    admin.revert(&bad.supersede(&first, within(Workspace, "worse")).unwrap()).unwrap();
    bad.remember(within(Branch, "smuggled")).unwrap();
    good.merge(memcore::Merge::new()).unwrap();
    assert_eq!(texts(&good), ["bad", "smuggled"]);

    for reverted in [2, 0] {
        let report = admin.revert_all(LogFilter::new().agent("bad")).unwrap();
        assert_eq!(
            (report.reverted.len(), report.kept.len(), texts(&good)),
            (reverted, 0, vec!["good".into()])
        );
    }
}

#[test]
fn a_revert_to_text_that_was_collected_is_refused() {
    let fixture = Fixture::new();
    let (agent, admin) = (fixture.agent("a"), fixture.store.admin());
    let new = agent.supersede(&agent.remember("old").unwrap(), "new").unwrap();
    admin.gc(memcore::Gc::new().old_text(std::time::Duration::ZERO)).unwrap();
    assert_eq!(
        (kind(admin.revert(&new)), texts(&agent)),
        (ErrorKind::Conflict, vec!["new".into()])
    );
}

#[test]
fn reverting_an_agent_gives_a_path_back_to_the_last_fact_that_had_it() {
    for later_path in ["a", "a/b"] {
        let fixture = Fixture::new();
        let (bad, good) = (fixture.agent("bad"), fixture.agent("good"));
        let moved = bad
            .supersede(&good.remember(shared("a", "first")).unwrap(), at("moved", "first"))
            .unwrap();
        bad.forget(&good.remember(shared(later_path, "second")).unwrap(), None).unwrap();

        let report = fixture.store.admin().revert_all(LogFilter::new().agent("bad")).unwrap();
        assert_eq!(
            (report.kept, paths(&good)),
            (vec![moved], vec![later_path.into(), "moved".into()])
        );
    }
}

#[test]
fn a_revert_leaves_alone_another_change_that_has_the_same_time() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let promoted = agent.promote(&agent.remember("first").unwrap(), Workspace).unwrap();
    fixture.rewind(DAY);
    let corrected = agent.supersede(&promoted, "corrected").unwrap();
    let overlay = agent.supersede(&corrected, within(Agent, "overlay")).unwrap();
    assert_eq!(overlay.committed(), corrected.committed());

    fixture.store.admin().revert(&overlay).unwrap();
    assert_eq!(texts(&agent), ["corrected"]);
}

#[test]
fn text_that_was_disputed_comes_back_disputed() {
    let fixture = Fixture::new();
    let (agent, rogue) = (fixture.agent("a"), fixture.agent("rogue"));
    let paths = ["forgotten", "changed", "confirmed", "corrected"];
    let read = |path| agent.read(path, None).unwrap();
    for record in remember_all(&agent, paths.map(|path| shared(path, path))) {
        agent.dispute(&record, "wrong").unwrap();
    }
    agent.confirm(&read("confirmed")).unwrap();
    agent.supersede(&read("corrected"), "right").unwrap();
    rogue.forget(&read("forgotten"), None).unwrap();
    paths[1..].iter().for_each(|path| _ = rogue.supersede(&read(path), "spoilt").unwrap());

    fixture.store.admin().revert_all(LogFilter::new().agent("rogue")).unwrap();
    let is_stale = |path| agent.freshness(&read(path)).unwrap().state == FreshnessState::Stale;
    assert_eq!(paths.map(is_stale), [true, true, false, false]);
    assert_sound(&fixture.store);
}

#[test]
fn an_agents_merged_work_is_reverted_after_its_branch_is_dropped() {
    let fixture = Fixture::new();
    let (rogue, admin) = (fixture.on_branch("b"), fixture.store.admin());
    rogue.remember(within(Branch, "earlier")).unwrap();
    let bad = rogue.remember(within(Branch, "bad")).unwrap();
    admin.merge(bad.scope(), memcore::Merge::new()).unwrap();
    admin.drop_scope(bad.scope()).unwrap();
    admin.revert_all(LogFilter::new().agent("builder").since(bad.committed())).unwrap();
    assert_eq!(texts(&rogue), ["earlier"]);
}

#[test]
fn a_change_of_fields_alone_is_reverted_once() {
    let fixture = Fixture::new();
    let (admin, text) = (fixture.store.admin(), "Deploys need the VPN.");
    let first = fixture.agent("a").remember(within(Workspace, text)).unwrap();
    fixture.agent("b").supersede(&first, within(Workspace, text).pinned(true)).unwrap();
    let reverted = || admin.revert_all(LogFilter::new().agent("b")).unwrap().reverted.len();
    assert_eq!([reverted(), reverted()], [1, 0]);
}

#[test]
fn a_divergence_comes_back_after_each_of_two_reverted_settlements() {
    let fixture = Fixture::new();
    let (admin, trunk, branch) =
        (fixture.store.admin(), fixture.agent("a"), fixture.on_branch("b"));
    let first = trunk.remember(within(Workspace, "Docker")).unwrap();
    let overlay = branch.supersede(&first, within(Branch, "Podman")).unwrap();
    let rival = trunk.supersede(&first, "Docker 2").unwrap();
    let settled = branch.supersede([&overlay, &rival], "Podman").unwrap();
    let restored = admin.revert(&settled).unwrap().written.remove(0);
    admin.revert(&branch.withdraw(&restored).unwrap()).unwrap();
    assert!(branch.get(first.fact()).unwrap().divergent());
}
