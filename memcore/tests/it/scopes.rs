use memcore::ScopeKind::*;
use memcore::{ErrorKind, Filter, Identity, ScopeKind};

use crate::support::*;

fn everything() -> Identity {
    in_shop("a").user("u").branch("b").dir("src/api").session("s")
}

#[test]
fn each_scope_is_seen_by_exactly_those_who_share_its_keys() {
    let fixture = Fixture::new();
    let writer = fixture.memory(everything());
    for scope in ScopeKind::ALL {
        writer.remember(within(*scope, scope.as_str())).unwrap();
    }
    drop(writer);
    let fixture = fixture.reopen();

    for (identity, hidden) in [
        (everything(), &[][..]),
        (everything().dir("./src//api/v2/"), &[]),
        (everything().session("other"), &[Session]),
        (everything().agent("other"), &[Session, Agent, AgentGlobal]),
        (everything().user("other"), &[Session, Agent, AgentGlobal, User]),
        (everything().branch("other"), &[Branch]),
        (everything().dir("src"), &[Dir]),
        (everything().dir("src/api2"), &[Dir]),
        (everything().workspace("other"), &[Session, Agent, Dir, Branch, Workspace]),
    ] {
        let mut expected: Vec<_> = ScopeKind::ALL
            .iter()
            .filter(|kind| !hidden.contains(kind))
            .map(|kind| kind.as_str())
            .collect();
        expected.sort();
        assert_eq!(texts(&fixture.memory(identity.clone())), expected, "{identity:?}");
    }
}

#[test]
fn names_that_look_alike_stay_apart() {
    let fixture = Fixture::new();
    let names = [
        "acme",
        "acme-corp",
        "acme/sub",
        "john_doe",
        "john-doe",
        "e%",
        "ACME",
        "部署",
        "部",
        "a@b.c",
    ];
    let mut identities: Vec<_> = names.iter().map(|name| (in_shop(name), Agent)).collect();
    identities.extend(names.iter().map(|name| (Identity::new().workspace(*name), Workspace)));
    identities.extend(
        [("a/b", "c"), ("a", "b/c")]
            .map(|(workspace, agent)| (Identity::new().workspace(workspace).agent(agent), Agent)),
    );

    let handles: Vec<_> =
        identities.iter().map(|(identity, _)| fixture.memory(identity.clone())).collect();
    let write = |number: usize| {
        handles[number]
            .remember(at("style-guide.md", &format!("guide {number}")).scope(identities[number].1))
    };
    let records: Vec<_> = (0..handles.len()).map(|number| write(number).unwrap()).collect();
    for (handle, own) in handles.iter().zip(&records) {
        assert_eq!(handle.list(Filter::new()).unwrap(), std::slice::from_ref(own));
        assert_eq!(&handle.read("style-guide.md", None).unwrap(), own);
        assert_eq!(recalled(handle, "guide"), [own.text()]);
        assert_eq!(
            records.iter().filter(|record| handle.get(*record).is_ok()).collect::<Vec<_>>(),
            [own]
        );
    }
}

#[test]
fn an_id_outside_the_view_is_like_one_that_never_existed() {
    let (fixture, elsewhere) = (Fixture::new(), Fixture::new());
    let secret = fixture.agent("owner").remember("private").unwrap();
    let errors = |fixture: &Fixture| {
        let other = fixture.agent("other");
        [
            other.get(&secret),
            other.get(secret.fact()),
            other.get(secret.id().short()),
            other.supersede(&secret, "x"),
            other.forget(&secret, None),
            other.promote(&secret, Workspace),
        ]
        .map(|outcome| outcome.map_err(|error| (error.kind(), error.to_string())).unwrap_err())
    };
    assert_eq!(errors(&fixture), errors(&elsewhere));
    assert!(errors(&fixture).iter().all(|(kind, _)| *kind == ErrorKind::NotFound));
}

#[test]
fn a_write_that_names_no_scope_goes_home() {
    let fixture = Fixture::new();
    let home =
        |identity| fixture.memory(identity).remember("text").map(|record| record.scope().kind());
    assert_eq!(home(everything()).unwrap(), Agent);
    assert_eq!(home(everything().home(Branch)).unwrap(), Branch);
    assert_eq!(home(Identity::new().workspace("shop").session("s")).unwrap(), Session);
    assert_eq!(home(Identity::new().agent("a")).unwrap(), AgentGlobal);
    assert_eq!(kind(home(Identity::new().workspace("shop"))), ErrorKind::InvalidInput);
    assert_eq!(kind(fixture.agent("a").remember(within(Branch, "text"))), ErrorKind::InvalidInput);
}

#[test]
fn a_shared_record_names_no_workspace_or_session_beyond_its_scope() {
    let fixture = Fixture::new();
    let agent = fixture
        .memory(Identity::new().workspace("secret-project").agent("a").session("secret-run"));
    let draft = agent.remember(within(Session, "text")).unwrap();
    let record = agent.promote(&draft, User).unwrap();
    let json = serde_json::to_string(&record).unwrap();
    assert_eq!(record.author().agent.as_deref(), Some("a"));
    assert!(!json.contains("secret") && !json.contains(&draft.id().to_string()), "{json}");
}

#[test]
fn a_scope_in_json_has_exactly_its_own_keys() {
    let read = |json| serde_json::from_value::<memcore::Scope>(json).ok();
    assert_eq!(
        read(serde_json::json!({"kind": "workspace", "workspace": "shop"})),
        Some(workspace())
    );
    assert_eq!(
        read(serde_json::json!({"kind": "workspace", "workspace": "shop", "branch": "b"})),
        None
    );
    assert_eq!(read(serde_json::json!({"kind": "branch", "workspace": "shop"})), None);
}
