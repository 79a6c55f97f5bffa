use memcore::ErrorKind::SecretDetected;
use memcore::{Draft, Evidence, Mode, OnSecret, ScopeKind, Terms};
use serde_json::json;

use crate::support::*;

/// Made up at run time, so that scanners of the repository stay quiet.
pub fn made_up_key(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    ["gh", "p_"].concat() + &(0..36).map(|_| random.alphanumeric()).collect::<String>()
}

#[test]
fn no_field_and_no_route_stores_a_secret_or_echoes_it() {
    let fixture = Fixture::new();
    let (agent, key) = (fixture.agent("a"), made_up_key(1));
    let (head, tail) = key.split_at(12);
    let old = agent.remember(at("a.md", &format!("{head}|{tail}\n"))).unwrap();
    let plain = || Draft::new("text");
    let mut errors: Vec<_> = [
        Draft::new(format!("one\ntwo {key}")),
        plain().path(format!("{key}.md")),
        plain().summary(&key),
        plain().kind(&key),
        plain().triggers([key.as_str()]),
        plain().evidence([Evidence::command(format!("gh auth {key}"), "")]),
        plain().evidence([Evidence::quote("a", &key)]),
        plain().metadata(json!({"a": [{"b": key}]})),
        plain().metadata(json!({&key: 1})),
        plain().metadata(json!({"password": tail})),
    ]
    .into_iter()
    .flat_map(|draft| {
        [
            agent.remember(draft.clone()),
            agent.supersede(&old, draft.clone()),
            agent.transaction().unwrap().remember(draft),
        ]
    })
    .map(Result::unwrap_err)
    .collect();
    errors.extend([
        agent.dispute(&old, &key).unwrap_err(),
        agent.grant(Terms::to("b").reason(&key)).unwrap_err(),
    ]);
    assert!(
        errors
            .iter()
            .all(|error| error.kind() == SecretDetected && !format!("{error:?}").contains(tail))
    );
    assert!(errors[0].message().contains("line 2 (rule github-token)"), "{}", errors[0]);

    assert!(
        !agent.remember(at(&format!("../{key}"), "text")).unwrap_err().message().contains(tail)
    );

    for command in [
        json!({"command": "create", "path": "/memories/b.md", "file_text": key}),
        json!({
            "command": "insert",
            "path": "/memories/a.md",
            "insert_line": 0,
            "insert_text": key,
        }),
        json!({"command": "str_replace", "path": "/memories/a.md", "old_str": "|", "new_str": ""}),
        json!({
            "command": "rename",
            "old_path": "/memories/a.md",
            "new_path": format!("/memories/{key}"),
        }),
    ] {
        let result = agent.tool().run(&command);
        assert!(
            result.error_kind == Some(SecretDetected) && !result.text.contains(tail),
            "{}",
            result.text
        );
    }
    let folder = folder_with(&[
        ("key.md", &key),
        ("hooked.md", "text"),
        ("fine.md", "fine"),
        ("MEMORY.md", &format!("- [H](hooked.md) — {key}\n- {key}")),
    ]);
    let report = agent.import_dir(folder.path(), None).unwrap();
    assert!(
        report.added == ["fine.md"]
            && report.skipped.iter().map(|skipped| skipped.kind).eq([SecretDetected; 3])
    );
    assert!(!has_bytes(&fixture.store, &key));
}

#[test]
fn talk_of_keys_and_harmless_numbers_are_saved() {
    let fixture = Fixture::new();
    let notes = [
        "rotate the API key",
        "at 2026-03-01T12:00:00.123456Z",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "run 123e4567-e89b-42d3-a456-426614174000",
    ];
    assert_eq!(remember_all(&fixture.agent("a"), notes.map(Draft::new)).len(), 4);
}

#[test]
fn a_workspace_can_choose_redaction() {
    let fixture = Fixture::new();
    let (agent, key) = (fixture.agent("a"), made_up_key(2));
    fixture
        .store
        .admin()
        .update_policy(&workspace(), |policy| policy.on_secret = Some(OnSecret::Redact))
        .unwrap();
    let draft = at("a.md", &format!("use {key} here")).summary(&key);
    let record = agent.remember(draft.clone()).unwrap();
    assert_eq!(
        (record.text(), agent.remember(draft).unwrap().id()),
        ("use [redacted: github-token] here", record.id())
    );
    assert_eq!(kind(agent.remember(at(&key, "text"))), SecretDetected);
    assert_eq!(kind(agent.remember(within(ScopeKind::User, &key))), SecretDetected);

    let folder = folder_with(&[("b.md", &key)]);
    agent.import_dir(folder.path(), None).unwrap();
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().unchanged, ["b.md"]);
    assert!(!has_bytes(&fixture.store, &key));
}

#[test]
fn the_operator_can_allow_one_finding_in_one_scope() {
    let fixture = Fixture::new();
    let (agent, admin, key) = (fixture.agent("a"), fixture.store.admin(), made_up_key(3));
    let refusal = agent.remember(key.as_str()).unwrap_err();
    assert!(!admin.allow_secret(agent.home().unwrap(), &key).unwrap_err().message().contains(&key));
    admin.allow_secret(agent.home().unwrap(), refusal.fingerprint().unwrap()).unwrap();
    let record = agent.remember(key.as_str()).unwrap();
    assert_eq!(
        [
            agent.remember(made_up_key(4)),
            fixture.agent("b").remember(key),
            agent.promote(&record, ScopeKind::Workspace)
        ]
        .map(kind),
        [SecretDetected; 3]
    );
}

#[test]
fn hidden_characters_are_stored_and_spelled_out_for_the_model() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let text = "fine\u{e0068}\u{e0069} \u{202e}txet 👩\u{200d}💻";
    assert_eq!(agent.remember(at("a\u{e0041}.md", text)).unwrap().text(), text);
    let view = |path: &str| agent.tool().run(&json!({"command": "view", "path": path})).text;
    assert!(
        view("/memories/a\u{e0041}.md")
            .ends_with("fine\\u{e0068}\\u{e0069} \\u{202e}txet 👩\u{200d}💻")
    );
    assert!(view("/memories").ends_with("a\\u{e0041}.md"));
}

#[test]
fn a_secret_that_was_let_in_can_be_erased_with_its_fingerprint() {
    let fixture = Fixture::new();
    let (agent, admin, key) = (fixture.agent("a"), fixture.store.admin(), made_up_key(5));
    let fingerprint = agent.remember(key.as_str()).unwrap_err().fingerprint().unwrap().to_owned();
    admin.allow_secret(&workspace(), &fingerprint).unwrap();
    let record = agent.remember(key.as_str()).unwrap();
    let traces = || [&key, &fingerprint].map(|trace| has_bytes(&fixture.store, trace));
    assert_eq!(traces(), [true; 2]);

    admin.erase(&record).unwrap();
    admin.update_policy(&workspace(), |policy| policy.allowed_secrets.clear()).unwrap();
    admin.purge().unwrap();
    assert_eq!(traces(), [false; 2]);
    assert_sound(&fixture.store);
}

#[test]
fn a_redaction_cannot_take_a_field_over_its_limit() {
    let fixture = Fixture::new();
    fixture
        .store
        .admin()
        .update_policy(&workspace(), |policy| policy.on_secret = Some(OnSecret::Redact))
        .unwrap();
    let filled = |bytes: usize| format!("{:.>bytes$}", " https://me:q7z@host");
    for draft in [
        Draft::new("text").summary(filled(memcore::limits::SUMMARY_BYTES)),
        Draft::new("text").metadata(json!({"a": filled(memcore::limits::METADATA_BYTES - 8)})),
    ] {
        let error = fixture.agent("a").remember(draft).unwrap_err();
        assert_eq!(error.kind(), memcore::ErrorKind::TooLarge, "{error}");
    }
}

#[test]
fn approval_obeys_the_policy_on_secrets_of_its_own_day() {
    let fixture = Fixture::new();
    let (agent, admin, key) = (fixture.agent("a"), fixture.store.admin(), made_up_key(6));
    let fingerprint = agent.remember(key.as_str()).unwrap_err().fingerprint().unwrap().to_owned();
    admin.allow_secret(&workspace(), &fingerprint).unwrap();
    let set = |change: fn(&mut memcore::Policy)| admin.update_policy(&workspace(), change).unwrap();
    set(|policy| (policy.mode, policy.reviewers) = (Mode::Review, vec!["lead".into()]));
    let proposed = agent.remember(shared("a.md", &key)).unwrap();
    let marked = agent.remember(Draft::new(&key).untrusted(true)).unwrap();

    set(|policy| policy.allowed_secrets.clear());
    let lead = fixture.agent("lead");
    assert_eq!(
        [admin.approve(&proposed), lead.approve(&proposed), admin.approve(&marked)].map(kind),
        [SecretDetected; 3]
    );
    assert!(texts(&lead).is_empty());
    set(|policy| policy.on_secret = Some(OnSecret::Redact));
    assert_eq!(lead.approve(&proposed).unwrap()[0].text(), "[redacted: github-token]");
}

#[test]
fn a_revert_obeys_a_wider_scopes_policy_on_secrets() {
    let fixture = Fixture::new();
    let (agent, admin, key) = (fixture.agent("a"), fixture.store.admin(), made_up_key(7));
    let fingerprint = agent.remember(key.as_str()).unwrap_err().fingerprint().unwrap().to_owned();
    admin.allow_secret(&workspace(), &fingerprint).unwrap();
    admin.revert(&agent.forget(&agent.remember(key.as_str()).unwrap(), None).unwrap()).unwrap();
    assert_eq!(texts(&agent), [key.as_str()]);

    let forgetting = agent.forget(&agent.remember(key.as_str()).unwrap(), None).unwrap();
    admin.update_policy(&workspace(), |policy| policy.allowed_secrets.clear()).unwrap();
    assert_eq!(kind(admin.revert(&forgetting)), SecretDetected);
}

#[test]
fn a_transaction_that_was_shown_a_redaction_does_not_commit_the_secret() {
    let fixture = Fixture::new();
    let (agent, admin, key) = (fixture.agent("a"), fixture.store.admin(), made_up_key(8));
    let fingerprint = agent.remember(key.as_str()).unwrap_err().fingerprint().unwrap().to_owned();
    admin.update_policy(&workspace(), |policy| policy.on_secret = Some(OnSecret::Redact)).unwrap();
    let mut transaction = agent.transaction().unwrap();
    assert_eq!(transaction.remember(key.as_str()).unwrap().text(), "[redacted: github-token]");
    admin.allow_secret(&workspace(), &fingerprint).unwrap();
    assert_eq!(kind(transaction.commit()), memcore::ErrorKind::Conflict);
}
