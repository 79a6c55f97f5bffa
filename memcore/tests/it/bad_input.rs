use memcore::ErrorKind::{InvalidInput, TooLarge};
use memcore::{Draft, Evidence, Identity, ScopeKind, Store, Trigger};
use serde_json::json;

use crate::support::*;

#[test]
fn bad_paths_are_refused_by_cause() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    for (path, cause) in [
        ("", "empty"),
        ("/etc/passwd", "absolute"),
        ("a//b", "empty segment"),
        ("a/", "empty segment"),
        ("../a", "`..`"),
        ("a/./b", "`..`"),
        ("a\\b", "backslash"),
        ("%2e%2E/a", "percent-encoded"),
        ("a%2Fb", "percent-encoded"),
        ("a%255cb", "percent-encoded"),
        ("a\0b", "control"),
        ("a\nb", "control"),
        ("a\u{202e}b", "bidirectional"),
        ("@workspace/a", "starts with @"),
    ] {
        let error = agent.remember(at(path, "text")).unwrap_err();
        assert!(
            error.kind() == InvalidInput && error.message().contains(cause),
            "{path:?}: {error}"
        );
        assert!(!error.message().contains(['\0', '\n', '\u{202e}']), "{error:?}");
    }
    for path in ["x".repeat(1025), ["x"; 33].join("/")] {
        assert_eq!(kind(agent.remember(at(&path, "text"))), TooLarge);
    }
    assert!(texts(&agent).is_empty());

    for path in [
        "100%.md",
        "a/@b",
        "..a",
        ".hidden",
        "部署/计划 1.md",
        &"y".repeat(1024),
        &["x"; 32].join("/"),
    ] {
        assert_eq!(agent.remember(at(path, "text")).unwrap().path(), path);
    }
}

#[test]
fn bad_fields_change_nothing() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let text = || Draft::new("text");
    for draft in [
        text().metadata(json!([1])),
        text().triggers([" "]),
        text().triggers([Trigger::glob("a[")]),
        text().triggers([Trigger::glob("{a,b".repeat(100) + &"}".repeat(100))]),
        text().evidence([Evidence::quote("../secret", "x")]),
        text().evidence([Evidence::quote("/etc/passwd", "x")]),
    ] {
        assert_eq!(kind(agent.remember(draft)), InvalidInput);
    }
    for id in ["", "abc", "not an id", "部署部署"] {
        assert_eq!(kind(agent.get(id)), InvalidInput);
    }
    assert_eq!(kind(agent.supersede(Vec::<String>::new(), "text")), InvalidInput);
    assert!(texts(&agent).is_empty());
}

#[test]
fn the_text_limit_can_be_changed() {
    let folder = tempfile::tempdir().unwrap();
    let agent = Store::options()
        .max_text_bytes(4)
        .open(folder.path())
        .unwrap()
        .memory(in_shop("a"))
        .unwrap();
    agent.remember("four").unwrap();
    assert_eq!(kind(agent.remember("seven")), TooLarge);
}

#[test]
fn bad_identities_are_refused() {
    let fixture = Fixture::new();
    for identity in [
        in_shop(""),
        in_shop("a\nb"),
        in_shop("a").user(""),
        in_shop("a").dir("../elsewhere"),
        in_shop("a").home(ScopeKind::Branch),
        Identity::new().branch("no workspace"),
    ] {
        assert_eq!(kind(fixture.store.memory(identity)), InvalidInput);
    }
}
