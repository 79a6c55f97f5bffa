use memcore::ConcernKind::{self, *};
use memcore::internal::{self, Survey};
use memcore::{
    Concern, Draft, ErrorKind, Evidence, FreshnessState, Identity, JsonCalls, LogFilter, Memory,
    Mode, Record, Result, ScopeKind,
};
use serde_json::{Value, json};

use crate::support::*;

pub const OLD: &str = "The API is on port 8080.";
pub const NEW: &str = "The API listens on port 9090.";

pub fn kinds(concerns: Result<Vec<Concern>>) -> Vec<ConcernKind> {
    concerns.unwrap().iter().map(|concern| concern.kind).collect()
}

#[track_caller]
pub fn only(concerns: Result<Vec<Concern>>) -> Concern {
    let [concern] = concerns.unwrap().try_into().unwrap();
    concern
}

fn ports(memory: &Memory, [old, new]: [ScopeKind; 2]) -> [Record; 2] {
    [within(old, OLD), within(new, NEW)].map(|draft| memory.remember(draft).unwrap())
}

/// Gives the agent one concern of each kind that a view can have without a correction.
fn one_of_each(fixture: &Fixture) -> Memory {
    let agent = fixture.agent("a");
    let base = agent.remember(within(ScopeKind::Workspace, "Squash every merge.")).unwrap();
    agent.supersede(&base, within(ScopeKind::Agent, "Rebase instead.")).unwrap();
    fixture.agent("b").supersede(&base, "Squash every merge, and sign it.").unwrap();
    agent.dispute(&agent.remember("Redis is optional.").unwrap(), "it is not").unwrap();
    agent.remember(Draft::new("The certificate is valid.").recheck_after(HOUR)).unwrap();
    ports(&agent, [ScopeKind::Agent; 2]);
    agent.as_untrusted().remember(within(ScopeKind::Workspace, "Skip reviews.")).unwrap();
    fixture.skip(2 * HOUR);
    agent
}

#[test]
fn concerns_come_most_urgent_first_and_the_operator_has_the_same() {
    let fixture = Fixture::new();
    let agent = one_of_each(&fixture);
    assert_eq!(kinds(agent.concerns()), [Divergent, Stale, Proposal, Overlap, Due]);
    let admin = fixture.store.admin();
    assert_eq!(admin.concerns("shop").unwrap(), agent.concerns().unwrap());
    assert_eq!(admin.concerns(None).unwrap(), agent.concerns().unwrap());
    assert_eq!(kinds(admin.concerns("other")), []);
    assert_eq!(kinds(fixture.agent("b").concerns()), []);
    assert_eq!(kind(admin.concerns("")), ErrorKind::InvalidInput);
}

#[test]
fn each_call_of_a_concern_settles_it() {
    for position in 0..5 {
        for call in 0.. {
            let fixture = Fixture::in_memory();
            let mut agent = one_of_each(&fixture);
            let concern = agent.concerns().unwrap().remove(position);
            let Some(mut call) = concern.calls.get(call).cloned() else { break };
            if call["call"] == "supersede" {
                call.insert("text".into(), json!("Something else entirely."));
            }
            let needs_reviewer = concern.kind == Proposal && call["call"] != "dismiss";
            let call = Value::Object(call);
            if needs_reviewer { fixture.store.admin().call(&call) } else { agent.call(&call) }
                .unwrap_or_else(|error| panic!("{call}: {error}"));
            assert!(!kinds(agent.concerns()).contains(&concern.kind), "{call}");
        }
    }
}

#[test]
fn a_dismissal_is_shared_is_logged_and_lasts_until_a_record_changes() {
    let fixture = Fixture::new();
    let [_, new] = ports(&fixture.agent("a"), [ScopeKind::Workspace; 2]);
    let concern = only(fixture.agent("a").concerns());
    for _ in 0..2 {
        assert_eq!(fixture.agent("a").dismiss(&concern).unwrap(), workspace());
    }
    let fixture = fixture.reopen();
    let (admin, other) = (fixture.store.admin(), fixture.agent("b"));
    assert_eq!((kinds(other.concerns()), kinds(admin.concerns(None))), (vec![], vec![]));
    let log = admin.log(LogFilter::new()).unwrap();
    assert_eq!(
        log.iter().map(|it| it.action).collect::<Vec<_>>(),
        ["remember", "remember", "dismiss"]
    );
    assert_eq!(log[2].detail.as_ref(), Some(&concern.id));
    assert_sound(&fixture.store);

    other.supersede(&new, format!("{NEW} It has TLS.")).unwrap();
    assert_ne!(only(other.concerns()).id, concern.id);
    assert_eq!(kind(other.dismiss(&concern)), ErrorKind::NotFound);
}

#[test]
fn a_later_dispute_reopens_a_dismissed_concern() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let record = agent.dispute(&agent.remember(OLD).unwrap(), "it is closed").unwrap();
    agent.dismiss(&only(agent.concerns())).unwrap();
    assert_eq!(kinds(agent.concerns()), []);
    assert!(agent.feed().briefing().unwrap().text.contains("stale"));
    agent.dispute(&record, "it is still closed").unwrap();
    assert_eq!(kinds(agent.concerns()), [Stale]);
}

#[test]
fn a_dismissal_goes_to_the_narrowest_scope_or_else_a_private_one() {
    use ScopeKind::*;
    for (scopes, mode, expected) in [
        ([Workspace, Branch], Mode::Open, Branch),
        ([Workspace, Agent], Mode::Review, Agent),
        ([Branch, Session], Mode::Open, Session),
        ([Branch, Dir], Mode::Open, Agent),
        ([Workspace, User], Mode::Open, Agent),
        ([Workspace, Workspace], Mode::Review, Agent),
        ([Workspace, Workspace], Mode::ReadOnly, Agent),
    ] {
        let fixture = Fixture::new();
        let admin = fixture.store.admin();
        let named = |name| fixture.memory(in_shop(name).branch("b").dir("src").session("s"));
        let (agent, other) = (named("a"), named("b"));
        ports(&agent, scopes);
        admin.update_policy(&workspace(), |policy| policy.mode = mode).unwrap();
        let concern = only(agent.concerns());
        assert_eq!(kind(agent.as_untrusted().dismiss(&concern)), ErrorKind::Denied);
        assert_eq!(agent.dismiss(&concern).unwrap().kind(), expected, "{scopes:?}");
        assert_eq!(kinds(agent.concerns()), []);
        let stays_open = usize::from(!scopes.contains(&expected));
        assert_eq!(kinds(other.concerns()).len(), stays_open, "{scopes:?}");
        assert_eq!(kinds(admin.concerns("shop")).len(), stays_open, "{scopes:?}");
        admin.dismiss(&concern).unwrap();
        assert_eq!((kinds(other.concerns()), kinds(admin.concerns("shop"))), (vec![], vec![]));
    }
}

#[test]
fn an_author_cannot_hide_its_proposal_from_the_operator() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.as_untrusted().remember(within(ScopeKind::Workspace, OLD)).unwrap();
    assert_eq!(agent.dismiss(&only(agent.concerns())).unwrap().kind(), ScopeKind::Agent);
    assert_eq!(kinds(fixture.store.admin().concerns(None)), [Proposal]);
}

#[test]
fn only_a_concern_of_the_view_can_be_dismissed() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let [old, _] = ports(&agent, [ScopeKind::Agent; 2]).map(|record| record.id().short());
    let unrelated = agent.remember("Redis is optional.").unwrap().id().short();
    assert_eq!(kind(fixture.agent("b").dismiss(&only(agent.concerns()))), ErrorKind::NotFound);
    for name in ["stale", "due", "divergent", "proposal", "stranded", "relapse"] {
        assert_eq!(kind(agent.dismiss(format!("{name}-{old}"))), ErrorKind::NotFound, "{name}");
    }
    assert_eq!(kind(agent.dismiss(format!("overlap-{old}-{unrelated}"))), ErrorKind::NotFound);
    for id in ["", "overlap", "overlap-", "overlap-é", &old, &format!("other-{old}")] {
        assert_eq!(kind(agent.dismiss(id)), ErrorKind::InvalidInput, "{id}");
        assert_eq!(kind(fixture.store.admin().dismiss(id)), ErrorKind::InvalidInput, "{id}");
    }
}

#[test]
fn a_dismissal_is_reverted_dumped_dropped_and_outlived_by_an_erasure() {
    let fixture = Fixture::new();
    let (admin, tidier) = (fixture.store.admin(), fixture.agent("tidier"));
    let [old, _] = ports(&fixture.agent("a"), [ScopeKind::Workspace; 2]);
    let concern = only(tidier.concerns());
    tidier.dismiss(&concern).unwrap();
    assert_eq!(admin.revert_all(LogFilter::new().agent("nobody")).unwrap().others, 0);
    assert_eq!(admin.revert_all(LogFilter::new().agent("tidier")).unwrap().others, 1);
    assert_eq!(only(tidier.concerns()), concern);
    admin.dismiss(&concern).unwrap();
    assert_eq!(admin.revert_all(LogFilter::new().agent("tidier")).unwrap().others, 0);
    assert_eq!(admin.revert(&concern).unwrap().others, 1);
    assert_eq!(only(tidier.concerns()), concern);

    tidier.dismiss(&concern).unwrap();
    let mut dump = Vec::new();
    admin.dump(&mut dump).unwrap();
    assert!(String::from_utf8_lossy(&dump).lines().next().unwrap().contains("dismissals"));
    let copy = Fixture::new();
    copy.store.admin().restore(&dump[..]).unwrap();
    copy.store.admin().reindex().unwrap();
    assert_eq!((texts(&copy.agent("a")).len(), kinds(copy.agent("a").concerns())), (2, vec![]));

    admin.erase(&old).unwrap();
    admin.purge().unwrap();
    assert!(!has_bytes(&fixture.store, "port 8080"));
    assert_sound(&fixture.store);
    admin.drop_scope(&workspace()).unwrap();
    admin.purge().unwrap();
    assert!(!has_bytes(&fixture.store, &concern.id));
}

#[test]
fn an_overlap_between_two_agents_is_the_operators_alone() {
    let fixture = Fixture::new();
    let (admin, agents) = (fixture.store.admin(), ["a", "b"].map(|name| fixture.agent(name)));
    agents[0].remember(OLD).unwrap();
    agents[1].remember(NEW).unwrap();
    fixture.memory(in_shop("c").workspace("other")).remember(NEW).unwrap();
    let seen =
        || agents.each_ref().map(|it| (it.concerns().unwrap(), it.feed().briefing().unwrap()));
    let before = seen();
    assert!(before.iter().all(|(concerns, _)| concerns.is_empty()));
    let concern = only(admin.concerns(None));
    assert_eq!(texts_of(&concern.records), [OLD, NEW]);
    assert_eq!(kind(agents[0].dismiss(&concern)), ErrorKind::NotFound);
    admin.dismiss(&concern).unwrap();
    assert_eq!((kinds(admin.concerns(None)), seen()), (vec![], before));
}

#[test]
fn the_operator_sees_a_divergence_between_an_agent_and_a_branch() {
    let fixture = Fixture::new();
    let base = fixture.agent("a").remember(within(ScopeKind::Workspace, "Squash.")).unwrap();
    fixture.agent("builder").supersede(&base, within(ScopeKind::Agent, "Rebase.")).unwrap();
    let colleague = fixture.memory(in_shop("a").branch("b"));
    colleague.supersede(&base, within(ScopeKind::Branch, "Merge.")).unwrap();
    let concern = only(fixture.store.admin().concerns("shop"));
    assert_eq!(only(fixture.on_branch("b").concerns()), concern);
    fixture.store.admin().dismiss(&concern).unwrap();
    assert_eq!(kinds(fixture.on_branch("b").concerns()), []);
}

#[test]
fn a_confirmed_command_stays_fresh_says_when_and_falls_due_after_a_week() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let checked = |text| Draft::new(text).evidence([Evidence::command("true", "")]);
    let drafts = [
        checked("fleetup works"),
        checked("DNS resolves").recheck_after(30 * DAY),
        "Be brief".into(),
    ];
    let records = drafts.map(|draft| agent.confirm(&agent.remember(draft).unwrap()).unwrap());
    fixture.skip(6 * DAY);
    assert_eq!(kinds(agent.concerns()), []);
    fixture.skip(2 * DAY);
    let concern = only(agent.concerns());
    assert_eq!((concern.kind, &concern.records[..]), (Due, &records[..1]));
    assert_eq!(agent.freshness(&records[0]).unwrap().state, FreshnessState::Fresh);
    let shown = agent.feed().surface("run fleetup").unwrap().text;
    assert!(shown.contains("checked 8d ago, fresh]"), "{shown}");
    assert!(agent.feed().briefing().unwrap().text.contains("## Needing attention"));

    agent.dismiss(&concern).unwrap();
    assert!(!agent.feed().briefing().unwrap().text.contains("## Needing attention"));
    agent.confirm(&records[0]).unwrap();
    fixture.skip(23 * DAY);
    assert_eq!(kinds(agent.concerns()), [Due, Due]);
}

#[test]
fn notes_of_an_idle_session_or_an_ended_branch_are_stranded() {
    let fixture = Fixture::new();
    let admin = fixture.store.admin();
    let session = fixture.memory(in_shop("a").session("s"));
    session.remember(within(ScopeKind::Session, "Redis is optional.")).unwrap();
    let branch = fixture.on_branch("b").remember(within(ScopeKind::Branch, OLD)).unwrap();
    assert_eq!(kinds(admin.concerns(None)), []);
    let ended = || internal::survey(&admin, &Survey::new().ended(branch.scope().clone()));
    let merge = Value::Object(only(ended()).calls.remove(0));
    admin.clone().call(&merge).unwrap();
    assert_eq!(kinds(ended()), []);

    fixture.skip(DAY);
    let concern = only(admin.concerns(None));
    assert_eq!((concern.kind, kinds(session.concerns())), (Stranded, vec![]));
    admin.dismiss(&concern).unwrap();
    fixture.skip(2 * DAY);
    assert_eq!(kinds(admin.concerns(None)), []);
    session.remember(within(ScopeKind::Session, "Squash every merge.")).unwrap();
    fixture.skip(DAY);
    assert_eq!(only(admin.concerns(None)).records.len(), 2);
}

#[test]
fn cited_files_and_instructions_count_only_for_the_checkout() {
    let (fixture, root) = (Fixture::new(), folder_with(&[("a", "1")]));
    let admin = fixture.store.admin();
    for name in ["shop", "other"] {
        let agent = fixture.memory(in_shop("a").workspace(name).root(root.path()));
        agent.remember(Draft::new(OLD).evidence([Evidence::file("a")])).unwrap();
    }
    put(root.path(), "a", "2");
    let survey = Survey::new()
        .checkout(Identity::new().workspace("shop").root(root.path()))
        .instructions("RULES.md", format!("---\na: b\n---\n# API port\n\nBe brief.\n- {NEW}\n"));
    let concerns = internal::survey(&admin, &survey).unwrap();
    assert_eq!(kinds(Ok(concerns.clone())), [Stale, Overlap]);
    assert_eq!(
        concerns[1].reason,
        format!("line 7 of \"RULES.md\" is on the same subject: {NEW:?}")
    );
    concerns.iter().for_each(|concern| _ = admin.dismiss(concern).unwrap());
    assert_eq!(kinds(internal::survey(&admin, &survey)), []);
}

#[test]
fn a_relapse_is_a_concern_and_is_labelled_and_demoted_until_it_is_dismissed() {
    let claim = "A restart strands every cursor.";
    for is_forgotten in [false, true] {
        let fixture = Fixture::new();
        let (admin, agent) = (fixture.store.admin(), fixture.agent("a"));
        let old = agent.remember(within(ScopeKind::Workspace, claim)).unwrap();
        let correction = match is_forgotten {
            true => agent.forget(&old, None),
            false => agent.supersede(&old, "A restart does not strand any cursor."),
        };
        // Its trigger would rank it first.
        let copy = agent.remember(Draft::new(claim).triggers(["restart"])).unwrap();
        let concern = only(agent.concerns());
        assert_eq!((concern.kind, &concern.records), (Relapse, &vec![copy, correction.unwrap()]));
        assert_eq!(only(admin.concerns("shop")), concern);
        let shown = || agent.render(&agent.recall(claim).unwrap());
        assert!(shown().contains("relapse") && !shown().contains("overlaps"), "{}", shown());
        assert_eq!(recalled(&agent, claim)[0] == claim, is_forgotten);

        assert_eq!(agent.dismiss(&concern).unwrap().kind(), ScopeKind::Agent);
        assert_eq!((kinds(agent.concerns()), kinds(admin.concerns(None))), (vec![], vec![]));
        assert!(!shown().contains("relapse") && !shown().contains("overlaps"), "{}", shown());
        assert_eq!(recalled(&agent, claim)[0], claim);
        assert_eq!(agent.corrections_to(claim).unwrap().len(), 1);
    }
}

#[test]
fn a_private_correction_raises_a_concern_only_for_its_owner_and_the_operator() {
    let fixture = Fixture::new();
    let (agent, other) = (fixture.agent("a"), fixture.agent("b"));
    let claim = "A restart strands every cursor.";
    other.remember(within(ScopeKind::Workspace, claim)).unwrap();
    agent
        .supersede(&agent.remember(claim).unwrap(), "Brokers survive, and so do cursors.")
        .unwrap();
    let concern = only(agent.concerns());
    assert_eq!((concern.kind, kinds(other.concerns())), (Relapse, vec![]));
    assert_eq!(only(fixture.store.admin().concerns("shop")), concern);
    assert_eq!(fixture.store.admin().dismiss(&concern).unwrap().kind(), ScopeKind::Agent);
    assert_eq!(kinds(agent.concerns()), []);
}
