use memcore::ScopeKind::*;
use memcore::{ErrorKind, Filter, Memory, Record, Status};

use crate::support::*;

fn with_base() -> (Fixture, Memory, Record) {
    let fixture = Fixture::new();
    let trunk = fixture.agent("trunk");
    let base = trunk.remember(shared("fact.md", "base")).unwrap();
    (fixture, trunk, base)
}

fn divergent(memory: &Memory) -> Vec<String> {
    let records = memory.list(Filter::new()).unwrap();
    records
        .iter()
        .filter(|record| record.divergent())
        .map(|record| record.text().to_owned())
        .collect()
}

#[test]
fn an_overlay_hides_the_fact_in_its_scope_alone_until_withdrawn() {
    let (fixture, trunk, base) = with_base();
    let branch = fixture.on_branch("b");
    let overlay = branch.supersede(&base, within(Branch, "here")).unwrap();
    let overlay = branch.supersede(&overlay, "here, edited").unwrap();

    assert_eq!(texts(&branch), ["here, edited"]);
    assert_eq!(branch.read("fact.md", None).unwrap(), overlay);
    assert_eq!(branch.read("fact.md", Workspace).unwrap().status(), Status::Overlaid);
    assert_eq!(texts(&fixture.on_branch("other")), ["base"]);
    assert_eq!(trunk.history(&base).unwrap(), std::slice::from_ref(&base));

    assert_eq!(branch.withdraw(&overlay).unwrap().status(), Status::Withdrawn);
    assert_eq!(texts(&branch), ["base"]);
    assert_eq!(
        texts_of(&branch.as_of(overlay.committed()).list(Filter::new()).unwrap()),
        ["here, edited"]
    );
    assert_eq!(kind(trunk.withdraw(&base)), ErrorKind::InvalidInput);
}

#[test]
fn on_a_branch_a_change_to_a_workspace_record_must_name_its_scope() {
    let (fixture, trunk, base) = with_base();
    let branch = fixture.on_branch("b");
    assert_eq!(kind(branch.supersede(&base, "where?")), ErrorKind::InvalidInput);
    assert_eq!(kind(branch.forget(&base, None)), ErrorKind::InvalidInput);
    assert_eq!(
        kind(branch.supersede(&base, within(User, "not narrower"))),
        ErrorKind::InvalidInput
    );
    branch.supersede(&base, within(Workspace, "for everyone")).unwrap();
    assert_eq!(texts(&trunk), ["for everyone"]);
}

#[test]
fn a_forgotten_or_expired_overlay_goes_on_hiding() {
    let (fixture, trunk, base) = with_base();
    let (forgets, lapses) = (fixture.on_branch("a"), fixture.on_branch("b"));
    let forgetting = forgets.forget(&base, Branch).unwrap();
    lapses.supersede(&base, within(Branch, "for an hour").expires(HOUR)).unwrap();
    fixture.skip(DAY);
    assert_eq!((texts(&forgets).len(), texts(&lapses).len(), texts(&trunk).len()), (0, 0, 1));
    forgets.withdraw(&forgetting).unwrap();
    assert_eq!(texts(&forgets), ["base"]);
}

#[test]
fn a_changed_base_diverges_until_all_sides_are_superseded() {
    let (fixture, trunk, base) = with_base();
    let branch = fixture.on_branch("b");
    let overlay = branch.supersede(&base, within(Branch, "overlay")).unwrap();
    let renamed = trunk.supersede(&base, at("renamed.md", "base")).unwrap();
    assert_eq!(texts(&branch), ["overlay"]);

    let changed = trunk.supersede(&renamed, "changed").unwrap();
    assert_eq!(
        (divergent(&branch), divergent(&trunk).len()),
        (vec!["overlay".into(), "changed".into()], 0)
    );
    assert_eq!(branch.get(&overlay).unwrap().rivals(), [changed.id()]);
    assert_eq!(
        kind(branch.supersede(&changed, within(Branch, "ignores the overlay"))),
        ErrorKind::Conflict
    );

    let edited = branch.supersede(&overlay, "one side only").unwrap();
    assert!(edited.divergent());
    let settled = branch.supersede([&edited, &changed], "settled").unwrap();
    assert_eq!((settled.scope().kind(), settled.divergent()), (Branch, false));
    assert_eq!((texts(&branch), texts(&trunk)), (vec!["settled".into()], vec!["changed".into()]));
}

#[test]
fn a_divergence_can_be_settled_for_everyone() {
    let (fixture, trunk, base) = with_base();
    let branch = fixture.on_branch("b");
    let overlay = branch.supersede(&base, within(Branch, "overlay")).unwrap();
    let changed = trunk.supersede(&base, "changed").unwrap();
    let settled = branch.supersede([&overlay, &changed], within(Workspace, "settled")).unwrap();
    assert_eq!(settled.supersedes(), [changed.id()]);
    assert_eq!((texts(&branch), texts(&trunk)), (vec!["settled".into()], vec!["settled".into()]));
}

#[test]
fn a_forgotten_base_diverges_too() {
    let (fixture, trunk, base) = with_base();
    let branch = fixture.on_branch("b");
    let overlay = branch.supersede(&base, within(Branch, "overlay")).unwrap();
    let forgetting = trunk.forget(&base, None).unwrap();
    assert_eq!(branch.get(&overlay).unwrap().rivals(), [forgetting.id()]);
    assert!(!branch.supersede([&overlay, &forgetting], "overlay").unwrap().divergent());
    assert!(texts(&trunk).is_empty());
}

#[test]
fn the_narrowest_overlay_wins_and_two_with_no_narrowest_diverge() {
    let (fixture, _, base) = with_base();
    let run = fixture.memory(in_shop("builder").branch("b").session("s"));
    let in_session = run.supersede(&base, within(Session, "session")).unwrap();
    let in_agent = fixture.agent("builder").supersede(&base, within(Agent, "agent")).unwrap();
    assert_eq!(texts(&run), ["session"]);
    run.withdraw(&in_session).unwrap();

    let on_branch = fixture
        .memory(in_shop("other").branch("b"))
        .supersede(&base, within(Branch, "branch"))
        .unwrap();
    assert_eq!(divergent(&run), ["agent", "branch"]);
    let settled = run.supersede([&on_branch, &in_agent], "settled").unwrap();
    assert_eq!((settled.scope().kind(), texts(&run)), (Agent, vec!["settled".into()]));
    assert_eq!(texts(&fixture.memory(in_shop("other").branch("b"))), ["branch"]);
}

#[test]
fn an_overlay_of_several_facts_hides_and_restores_them_all() {
    let (fixture, trunk, base) = with_base();
    let second = trunk.remember(shared("second.md", "second")).unwrap();
    let branch = fixture.on_branch("b");
    let both = branch.supersede([&base, &second], within(Branch, "both")).unwrap();
    let both = branch.supersede(&both, "both, edited").unwrap();
    assert_eq!(texts(&branch), ["both, edited"]);
    branch.withdraw(&both).unwrap();
    assert_eq!(texts(&branch), ["base", "second"]);
}

#[test]
fn an_overlay_that_repeats_the_base_is_not_hidden_by_another_overlay() {
    let fixture = Fixture::new();
    let agent = fixture.on_branch("b");
    let base = agent.remember(shared("a.md", "base")).unwrap();
    let on_branch = agent.supersede(&base, within(Branch, "changed")).unwrap();
    let own = agent.supersede(&base, within(Agent, "base").pinned(true)).unwrap();
    assert_eq!((own.status(), own.rivals()), (Status::Live, &[on_branch.id()][..]));
    assert_eq!(kind(agent.promote(&on_branch, Workspace)), ErrorKind::Conflict);
}

#[test]
fn an_overlay_is_settled_with_its_rivals_when_its_base_went_with_another_fact() {
    for ending in ["merged", "merged and corrected", "forgotten"] {
        let fixture = Fixture::new();
        let (agent, other) = (fixture.agent("a"), fixture.agent("other"));
        let facts = remember_all(&other, [shared("a.md", "a"), shared("b.md", "b")]);
        let overlay = agent.supersede(&facts[1], within(Agent, "my b")).unwrap();
        let both = [&facts[0], &facts[1]];
        let rival = if ending == "forgotten" {
            other.forget(both, None)
        } else {
            other.supersede(both, "both")
        }
        .unwrap();
        if ending == "merged and corrected" {
            other.supersede(&rival, "both, corrected").unwrap();
        }
        assert_eq!(agent.get(&overlay).unwrap().rivals(), [rival.id()]);

        let settled = agent.supersede([&overlay, &rival], "settled").unwrap();
        assert_eq!((settled.status(), settled.divergent()), (Status::Live, false), "{ending}");
    }
}

#[test]
fn settling_two_overlays_does_not_uncover_a_base_that_one_of_them_hid() {
    let fixture = Fixture::new();
    let agent = fixture.on_branch("b");
    let first = agent.remember(shared("a.md", "first")).unwrap();
    let own = agent.supersede(&first, within(Agent, "mine")).unwrap();
    let second = agent.supersede(&first, within(Workspace, "second")).unwrap();
    let on_branch = agent.supersede(&second, within(Branch, "the branch's")).unwrap();
    assert_eq!(texts(&agent), ["mine", "the branch's"]);
    agent.supersede([&own, &on_branch], "settled").unwrap();
    assert_eq!(texts(&agent), ["settled"]);
}

#[test]
fn a_recall_gives_every_side_whatever_its_limit() {
    let fixture = Fixture::new();
    let (trunk, branch) = (fixture.agent("a"), fixture.on_branch("b"));
    let base = trunk.remember(shared("port.md", "The port is 80.").triggers(["listen"])).unwrap();
    branch.supersede(&base, within(Agent, "The port is 81.")).unwrap();
    branch.supersede(&base, within(Branch, "The port is 82.")).unwrap();
    trunk.supersede(&base, "The port is 83.").unwrap();
    trunk.remember(shared("other.md", "Ships wait for hours outside any busy port.")).unwrap();
    for query in ["port 81", "port 83", "listen"] {
        let mut found = recalled(&branch, memcore::Query::new(query).limit(1));
        found.sort();
        assert_eq!(found, ["The port is 81.", "The port is 82.", "The port is 83."], "{query}");
    }
    assert!(recalled(&branch, memcore::Query::new("listen").limit(0)).is_empty());
}

#[test]
fn an_intercept_on_either_side_of_a_divergent_fact_pauses() {
    for ours_intercepts in [false, true] {
        let fixture = Fixture::new();
        let (trunk, branch) = (fixture.agent("a"), fixture.on_branch("b"));
        let side = |scope, text, intercepts: bool| {
            let trigger = memcore::Trigger::literal("fleetup");
            within(scope, text).triggers([if intercepts {
                trigger.intercepting()
            } else {
                trigger
            }])
        };
        let base = trunk.remember(shared("a.md", "base")).unwrap();
        branch.supersede(&base, side(Branch, "ours", ours_intercepts)).unwrap();
        trunk.supersede(&base, side(Workspace, "theirs", !ours_intercepts)).unwrap();
        let cue = memcore::Cue::new("fleetup").can_pause(true);
        assert!(branch.feed().surface(cue).unwrap().intercept, "{ours_intercepts}");
    }
}
