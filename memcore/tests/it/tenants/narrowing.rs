use memcore::ErrorKind::{Denied, InvalidInput, NotFound, TooLarge};
use memcore::ScopeKind::{Agent, AgentGlobal, Branch, Session, User, Workspace};
use memcore::agent::Toolbox;
use memcore::{Identity, Merge, Mode, OnSecret, Status, Terms, internal};
use serde_json::json;

use crate::support::*;

#[test]
fn what_a_handle_does_not_see_is_outside_its_view() {
    let fixture = Fixture::new();
    let hidden = fixture.agent("a").remember(within(User, "Likes tea.")).unwrap();
    let narrow = fixture.memory(in_shop("a").sees([Workspace, Agent, Branch]));
    let kinds: Vec<_> = narrow.scopes().iter().map(|scope| scope.kind()).collect();
    assert_eq!(kinds, [Agent, Workspace]);
    assert_eq!(kind(narrow.get(&hidden)), NotFound);
    assert_eq!(kind(narrow.remember(within(User, "Likes coffee."))), InvalidInput);
    let listing = narrow.tool().run(&json!({"command": "view", "path": "/memories"})).text;
    assert!(!listing.contains("@user"), "{listing}");

    let grant = fixture.agent("b").grant(Terms::to("a").scope(AgentGlobal)).unwrap();
    assert_eq!((kind(narrow.visit(grant.id)), narrow.grants().unwrap()), (NotFound, vec![]));
    fixture.agent("a").visit(grant.id).unwrap();
}

#[test]
fn lists_that_make_no_sense_are_refused() {
    let store = Fixture::new().store;
    for identity in [
        in_shop("a").sees([]),
        in_shop("a").sees([Branch]),
        in_shop("a").sees([Agent]).writes([Workspace]),
        in_shop("a").sees([Agent]).home(Workspace),
    ] {
        assert_eq!(kind(store.memory(identity)), InvalidInput);
    }
}

#[test]
fn home_is_a_scope_that_it_may_write() {
    let fixture = Fixture::new();
    let home = |identity| fixture.memory(identity).home().map(|scope| scope.kind());
    assert_eq!(home(in_shop("a").session("1").writes([Session])), Some(Session));
    assert_eq!(home(in_shop("a").session("1").writes([])), Some(Agent));
    assert_eq!(home(in_shop("a").sees([Workspace])), None);
    assert_eq!(home(Identity::new().agent("a").sees([Agent])), Some(AgentGlobal));
}

#[test]
fn it_changes_nothing_where_it_may_not_write() {
    let fixture = Fixture::new();
    let (admin, wide) = (fixture.store.admin(), fixture.on_branch("fix"));
    let fact = wide.remember(shared("a.md", "Port 80.")).unwrap();
    let on_branch = wide.remember(within(Branch, "Port 81.")).unwrap();
    let proposal = fixture.agent("other").as_untrusted().remember(shared("b.md", "No.")).unwrap();
    admin.update_policy(&workspace(), |policy| policy.reviewers = vec!["builder".into()]).unwrap();
    let narrow = fixture.memory(wide.identity().clone().writes([Agent]));
    let own = narrow.remember("Port 82.").unwrap();

    let log = || admin.log(Default::default()).unwrap();
    let before = log();
    let create =
        json!({"command": "create", "path": "/memories/@workspace/c.md", "file_text": "x"});
    let folder = folder_with(&[("d.md", "Imported.")]);
    let refusals = [
        kind(narrow.remember(shared("c.md", "New."))),
        kind(narrow.as_untrusted().remember(shared("c.md", "Proposed."))),
        kind(narrow.supersede(&fact, within(Workspace, "Port 8080."))),
        kind(narrow.supersede(&fact, within(Branch, "Port 8080."))),
        kind(narrow.forget(&fact, Workspace)),
        kind(narrow.promote(&own, Workspace)),
        kind(narrow.confirm(&fact)),
        kind(narrow.dispute(&on_branch, "It failed.")),
        kind(narrow.merge(Merge::new())),
        kind(narrow.approve(&proposal)),
        kind(narrow.reject(&proposal, "")),
        kind(narrow.grant(Terms::to("other").scope(AgentGlobal))),
        kind(internal::sweep_items(&narrow, Workspace)),
        kind(narrow.transaction().unwrap().remember(shared("c.md", "New."))),
        narrow.tool().run(&create).error_kind.unwrap(),
        narrow.import_dir(folder.path(), Workspace).unwrap().skipped[0].kind,
    ];
    assert_eq!(refusals, [Denied; 16]);
    assert_eq!(log(), before);

    narrow.supersede(&fact, within(Agent, "Port 8080, for me.")).unwrap();
    assert_eq!(texts(&fixture.agent("other")), ["Port 80."]);
}

#[test]
fn the_tools_offer_only_what_it_may_do() {
    let fixture = Fixture::new();
    let tools = |identity| Toolbox::Full.definitions(Some(&fixture.memory(identity)));
    let narrow = tools(in_shop("a").sees([Agent, Workspace]).writes([Agent]));
    let scopes = |tool: usize| &narrow[tool].input_schema["properties"]["scope"]["enum"];
    assert_eq!((scopes(0), scopes(1)), (&json!(["agent"]), &json!(["agent", "workspace"])));
    let names: Vec<_> = tools(in_shop("a").writes([])).into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["recall", "read"]);
}

#[test]
fn a_policy_still_applies_when_its_scope_is_not_seen() {
    let fixture = Fixture::new();
    let wide = fixture.on_branch("fix");
    let fact = wide.remember(shared("a.md", "Port 80.")).unwrap();
    let overlay = wide.supersede(&fact, within(Branch, "Port 81.")).unwrap();
    let strict = |policy: &mut memcore::Policy| {
        (policy.mode, policy.on_secret) = (Mode::Review, Some(OnSecret::Redact));
        policy.max_records = Some(1);
    };
    fixture.store.admin().update_policy(&workspace(), strict).unwrap();

    let narrow = fixture.memory(wide.identity().clone().sees([Agent, Branch]));
    assert_eq!(narrow.supersede(&overlay, "Port 82.").unwrap().status(), Status::Proposed);
    let stored = narrow.remember(crate::secrets::made_up_key(1)).unwrap();
    assert!(stored.text().starts_with("[redacted"));
    assert_eq!(kind(narrow.remember("A second.")), TooLarge);
}
