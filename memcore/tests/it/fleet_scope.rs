//! The scope that spans workspaces and users.

use memcore::ScopeKind::{Branch, Fleet, User, Workspace};
use memcore::internal::{self, Survey};
use memcore::{
    ConcernKind, Draft, ErrorKind, Identity, Memory, Merge, Mode, NoticeKind, OnSecret, Record,
    Reviewer, Scope, Status,
};
use serde_json::json;

use crate::support::*;

const OLD: &str = "The registry is at old.example.";
const NEW: &str = "The registry is at new.example.";
const LOCAL: &str = "The registry is mirrored on localhost.";
const NONE: [&str; 0] = [];

pub fn member(workspace: &str) -> Identity {
    outsider(workspace).fleet("acme")
}

fn outsider(workspace: &str) -> Identity {
    Identity::new().user("me").workspace(workspace).agent("builder")
}

fn acme() -> Scope {
    Identity::new().fleet("acme").scope(Fleet).unwrap()
}

fn fleet_fact(memory: &Memory) -> Record {
    memory.remember(at("registry.md", OLD).scope(Fleet)).unwrap()
}

fn set_policy(fixture: &Fixture, scope: &Scope, mode: Mode, reviewers: &[&str]) {
    let reviewers: Vec<Reviewer> = reviewers.iter().map(|name| (*name).into()).collect();
    let admin = fixture.store.admin();
    admin.update_policy(scope, |it| (it.mode, it.reviewers) = (mode, reviewers.clone())).unwrap();
}

#[test]
fn a_fact_is_promoted_from_one_workspace_corrected_from_another_and_told_in_a_third() {
    let fixture = Fixture::new();
    let (shop, blog) = (fixture.memory(member("shop")), fixture.memory(member("blog")));
    let colleague = fixture.memory(member("docs").user("ann"));
    let promoted =
        shop.promote(&shop.remember(shared("registry.md", OLD)).unwrap(), Fleet).unwrap();
    assert_eq!((promoted.scope(), promoted.promoted_from()), (&acme(), Some(Workspace)));
    assert!(!json!(colleague.history(&promoted).unwrap()).to_string().contains("shop"));

    let mut feed = colleague.feed();
    assert!(feed.briefing().unwrap().text.contains(OLD));
    let corrected = blog.supersede(&promoted, NEW).unwrap();
    let told = feed.surface("").unwrap();
    assert_eq!(told.notices[0].kind, NoticeKind::Corrected);
    assert!(told.text.contains(NEW) && !told.text.contains("blog"), "{}", told.text);
    assert_eq!(colleague.corrections_to(OLD).unwrap()[0].current.as_ref(), Some(&corrected));
    assert_eq!(texts(&shop), [NEW]);

    for identity in [outsider("wiki"), outsider("shop"), outsider("wiki").fleet("acme-2")] {
        let stranger = fixture.memory(identity);
        assert_eq!(texts(&stranger), NONE);
        assert_eq!(recalled(&stranger, "registry"), NONE);
        assert_eq!(kind(stranger.get(&corrected)), ErrorKind::NotFound);
        assert_eq!(stranger.corrections_to(OLD).unwrap(), []);
    }
    assert_sound(&fixture.store);
}

#[test]
fn it_is_keyed_by_its_name_alone() {
    let fixture = Fixture::new();
    assert_eq!(json!(acme()), json!({"kind": "fleet", "fleet": "acme"}));
    assert_eq!(serde_json::from_value::<Scope>(json!(acme())).unwrap(), acme());
    for wrong in [
        json!({"kind": "fleet"}),
        json!({"kind": "fleet", "fleet": "acme", "workspace": "shop"}),
        json!({"kind": "workspace", "fleet": "acme", "workspace": "shop"}),
    ] {
        assert!(serde_json::from_value::<Scope>(wrong).is_err());
    }
    for name in ["", "a\nb"] {
        assert_eq!(kind(fixture.store.memory(outsider("w").fleet(name))), ErrorKind::InvalidInput);
    }
    let shop = fixture.memory(outsider("shop"));
    assert_eq!(kind(shop.remember(within(Fleet, OLD))), ErrorKind::InvalidInput);
    assert_eq!(json!(shop.identity()).get("fleet"), None);
    assert!(!workspace().is_narrower_than(&acme()) && !acme().is_narrower_than(&workspace()));

    let own = fixture.memory(member("shop"));
    let personal = own.remember(within(User, OLD)).unwrap();
    assert_eq!(kind(own.promote(&personal, Fleet)), ErrorKind::InvalidInput);
}

#[test]
fn an_overlay_stays_in_its_workspace_and_is_an_ordinary_record_outside_the_fleet() {
    let fixture = Fixture::new();
    let (shop, blog) = (fixture.memory(member("shop")), fixture.memory(member("blog")));
    let guest = fixture.memory(outsider("shop"));
    let base = fleet_fact(&blog);
    let overlay = shop.supersede(&base, within(Workspace, LOCAL)).unwrap();
    assert_eq!([texts(&shop), texts(&guest), texts(&blog)], [[LOCAL], [LOCAL], [OLD]]);
    assert_eq!(guest.history(&overlay).unwrap(), std::slice::from_ref(&overlay));
    assert_eq!(guest.corrections_to(OLD).unwrap(), []);
    assert_eq!(kind(guest.withdraw(&overlay)), ErrorKind::InvalidInput);

    let edited = guest.supersede(&overlay, "The mirror has moved.").unwrap();
    assert_eq!(texts(&shop), ["The mirror has moved."]);
    let corrected = blog.supersede(&base, NEW).unwrap();
    assert_eq!(shop.get(&edited).unwrap().rivals(), [corrected.id()]);
    assert!(!guest.get(&edited).unwrap().divergent());
    assert_eq!(guest.concerns().unwrap(), []);

    let settled = shop.supersede([&edited, &corrected], LOCAL).unwrap();
    assert_eq!((settled.scope(), texts(&blog)), (&workspace(), vec![NEW.to_owned()]));
    shop.promote(&settled, Fleet).unwrap();
    assert_eq!((texts(&blog), texts(&guest)), (vec![LOCAL.to_owned()], vec![]));
    assert_sound(&fixture.store);
}

#[test]
fn a_branchs_changes_to_fleet_facts_stay_overlays_whoever_merges_them() {
    for merger in ["member", "outsider", "operator"] {
        let fixture = Fixture::new();
        let (shop, branch) = (member("shop"), member("shop").branch("mirror"));
        let (shop, branch) = (fixture.memory(shop), fixture.memory(branch));
        let base = fleet_fact(&shop);
        let other = shop.remember(within(Fleet, "Deploys need a ticket.")).unwrap();
        assert_eq!(kind(branch.supersede(&base, LOCAL)), ErrorKind::InvalidInput);
        let scope = branch.supersede(&base, within(Branch, LOCAL)).unwrap().scope().clone();
        branch.forget(&other, Branch).unwrap();

        let report = match merger {
            "member" => branch.merge(Merge::new()),
            "outsider" => fixture.memory(outsider("shop").branch("mirror")).merge(Merge::new()),
            _ => fixture.store.admin().merge(&scope, Merge::new()),
        };
        let replaced = report.unwrap().changes.iter().filter(|it| it.theirs.is_some()).count();
        assert_eq!(replaced, if merger == "outsider" { 0 } else { 2 });
        assert_eq!(texts(&shop), [LOCAL], "{merger}");
        assert_eq!(texts(&fixture.memory(member("blog"))), ["Deploys need a ticket.", OLD]);
        assert_sound(&fixture.store);
    }
}

#[test]
fn its_policy_and_reviewers_reach_no_other_scope() {
    let fixture = Fixture::new();
    let (shop, lead) = (member("shop"), member("shop").agent("lead"));
    let (shop, lead) = (fixture.memory(shop), fixture.memory(lead));
    let base = fleet_fact(&shop);
    set_policy(&fixture, &acme(), Mode::ReadOnly, &["lead"]);
    assert_eq!(kind(shop.supersede(&base, NEW)), ErrorKind::Denied);
    let overlay = shop.supersede(&base, within(Workspace, LOCAL)).unwrap();
    assert_eq!(overlay.status(), Status::Live);

    let redact = |it: &mut memcore::Policy| it.on_secret = Some(OnSecret::Redact);
    fixture.store.admin().update_policy(&acme(), redact).unwrap();
    let leak = within(Workspace, &crate::secrets::made_up_key(1));
    assert_eq!(kind(shop.remember(leak)), ErrorKind::SecretDetected);

    set_policy(&fixture, &acme(), Mode::Review, &["lead"]);
    set_policy(&fixture, &workspace(), Mode::Review, &["owner"]);
    let local = shop.remember(within(Workspace, "A local proposal.")).unwrap();
    assert_eq!(kind(lead.approve(&local)), ErrorKind::NotFound);
    let direct = shop.remember(within(Fleet, "A proposal for all.")).unwrap();
    let owner = fixture.memory(member("shop").agent("owner"));
    assert_eq!(kind(owner.approve(&direct)), ErrorKind::NotFound);
    lead.approve(&direct).unwrap();

    // A promotion would also take the record out of the workspace.
    let promotion = shop.promote(&overlay, Fleet).unwrap();
    assert_eq!(kind(lead.approve(&promotion)), ErrorKind::Denied);
    set_policy(&fixture, &workspace(), Mode::Open, &[]);
    fixture.memory(member("blog").agent("lead")).approve(&promotion).unwrap();
    assert_eq!(texts(&fixture.memory(member("blog"))), ["A proposal for all.", LOCAL]);
}

#[test]
fn an_untrusted_write_to_it_waits_for_review() {
    let fixture = Fixture::new();
    let proposed = fleet_fact(&fixture.memory(member("shop").untrusted(true)));
    assert_eq!(proposed.status(), Status::Proposed);
    assert_eq!(texts(&fixture.memory(member("blog"))), NONE);
}

#[test]
fn the_tools_offer_it_only_to_its_members() {
    let fixture = Fixture::new();
    let (shop, wiki) = (fixture.memory(member("shop")), fixture.memory(outsider("wiki")));
    let path = "/memories/@fleet/registry.md";
    let create = json!({"command": "create", "path": path, "file_text": OLD});
    assert!(wiki.tool().run(&create).is_error);
    assert!(!shop.tool().run(&create).is_error);
    let blog = fixture.memory(member("blog").branch("fix"));
    let tool = blog.tool();
    assert!(tool.run(&json!({"command": "view", "path": "/memories"})).text.contains("@fleet"));
    let edit = json!({"command": "str_replace", "path": path, "old_str": OLD, "new_str": NEW});
    assert!(!tool.run(&edit).is_error);

    let tools = memcore::agent::Toolbox::Basic;
    let offers = |memory| json!(tools.definitions(Some(memory))).to_string().contains("fleet");
    assert!(offers(&shop) && !offers(&wiki));
    assert!(
        !tools.run(&blog, "remember", &json!({"text": "Pin Node.", "scope": "fleet"})).is_error
    );
    assert_eq!(texts(&shop), ["Pin Node.", NEW]);
}

#[test]
fn a_note_pinned_in_it_is_announced_in_other_workspaces() {
    let fixture = Fixture::new();
    let mut feed = fixture.memory(member("blog").user("ann")).feed();
    feed.briefing().unwrap();
    fixture.memory(member("shop")).remember(within(Fleet, NEW).pinned(true)).unwrap();
    assert!(feed.surface("").unwrap().text.contains(NEW));
}

#[test]
fn the_operator_has_its_concerns_where_a_workspace_is_known_to_be_in_it() {
    let fixture = Fixture::new();
    let (admin, shop) = (fixture.store.admin(), fixture.memory(member("shop")));
    let kinds = |survey: Survey| -> Vec<_> {
        internal::survey(&admin, &survey).unwrap().iter().map(|concern| concern.kind).collect()
    };
    let base = fleet_fact(&shop);
    shop.supersede(&base, within(Workspace, "We vendor everything.")).unwrap();
    for name in ["blog", "wiki"] {
        fixture.memory(outsider(name)).remember(within(Workspace, OLD)).unwrap();
    }
    let current = fixture.memory(member("docs")).supersede(&base, NEW).unwrap();

    assert_eq!(kinds(Survey::new()), [ConcernKind::Divergent]);
    assert_eq!(kinds(Survey::new().workspace("shop")), [ConcernKind::Divergent]);
    assert_eq!(kinds(Survey::new().workspace("wiki")), []);
    let in_blog = || Survey::new().workspace("blog").checkout(member("blog"));
    assert_eq!(kinds(in_blog()), [ConcernKind::Relapse]);
    for survey in [in_blog(), Survey::new().workspace("shop")] {
        let concern = internal::survey(&admin, &survey).unwrap().remove(0);
        assert_eq!(admin.dismiss(&concern).unwrap().kind(), Workspace);
        assert_eq!(kinds(survey), []);
    }

    shop.dispute(&current, "It does not resolve.").unwrap();
    assert_eq!(kinds(in_blog()), [ConcernKind::Stale]);
    assert_eq!(kinds(Survey::new().workspace("wiki")), []);
}

#[test]
fn the_operator_dumps_reverts_erases_and_drops_it() {
    let fixture = Fixture::new();
    let (admin, shop) = (fixture.store.admin(), fixture.memory(member("shop")));
    let blog = fixture.memory(member("blog"));
    let dump = || {
        let mut bytes = Vec::new();
        admin.dump(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    };
    let local = shop.remember(Draft::new(OLD).scope(Workspace)).unwrap();
    assert!(!dump().contains("fleet"));
    admin.revert(&shop.promote(&local, Fleet).unwrap()).unwrap();
    assert_eq!((texts(&shop), texts(&blog)), (vec![OLD.to_owned()], vec![]));

    let promoted = shop.promote(&shop.get(local.fact()).unwrap(), Fleet).unwrap();
    blog.supersede(&promoted, within(Workspace, LOCAL)).unwrap();
    shop.remember(within(Fleet, "Pin Node.")).unwrap();
    assert!(dump().lines().next().unwrap().contains(r#""fleet""#));
    let copy = Fixture::new();
    copy.store.admin().restore(dump().as_bytes()).unwrap();
    assert_eq!(texts(&copy.memory(member("blog"))), ["Pin Node.", LOCAL]);
    assert_sound(&copy.store);

    assert_eq!(admin.erase(&promoted).unwrap().scopes.len(), 3);
    admin.purge().unwrap();
    assert!(!has_bytes(&fixture.store, "old.example") && !has_bytes(&fixture.store, "localhost"));
    admin.drop_user("me").unwrap();
    assert_eq!(texts(&blog), ["Pin Node."]);
    assert!(admin.scopes().unwrap().iter().any(|it| it.scope == acme() && it.records == 1));
    admin.drop_scope(&acme()).unwrap();
    assert_eq!(texts(&blog), NONE);
    assert_sound(&fixture.store);
}

#[test]
fn a_narrowed_handle_neither_sees_nor_writes_it() {
    let fixture = Fixture::new();
    let base = fleet_fact(&fixture.memory(member("blog")));
    let blind = fixture.memory(member("shop").sees([Workspace]));
    assert_eq!((texts(&blind), kind(blind.get(&base))), (vec![], ErrorKind::NotFound));
    assert!(blind.tool().run(&json!({"command": "view", "path": "/memories/@fleet"})).is_error);

    let reader = fixture.memory(member("shop").writes([Workspace]));
    assert_eq!(kind(reader.supersede(&base, NEW)), ErrorKind::Denied);
    let overlay = reader.supersede(&base, within(Workspace, LOCAL)).unwrap();
    assert_eq!(kind(reader.promote(&overlay, Fleet)), ErrorKind::Denied);
    assert_eq!(texts(&fixture.memory(member("shop").sees([Fleet]))), [OLD]);
}

#[test]
fn its_quota_is_its_own() {
    let fixture = Fixture::new();
    let shop = fixture.memory(member("shop"));
    fixture.store.admin().update_policy(&acme(), |it| it.max_records = Some(1)).unwrap();
    fleet_fact(&shop);
    let local = [NEW, LOCAL].map(|text| shop.remember(within(Workspace, text)).unwrap());
    assert_eq!(kind(shop.promote(&local[0], Fleet)), ErrorKind::TooLarge);
}

#[test]
fn a_removal_reports_what_a_user_wrote_in_it() {
    let fixture = Fixture::new();
    let admin = fixture.store.admin();
    let record = fleet_fact(&fixture.memory(member("shop").user("ann")));
    assert_eq!(admin.remove_user("ann", Some("shop")).unwrap().kept, [acme()]);
    assert_eq!(admin.remove_user("ann", None).unwrap().records, [record]);
}
