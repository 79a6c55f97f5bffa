use crate::support::*;

#[test]
fn an_agents_shell_acts_as_that_agent_and_no_more() {
    let home = Home::new();
    let person = home.repository("shop");
    let secret = short_id(&person.json(&["--agent", "alice", "remember", "alice's note"]));
    let agent = person
        .with("CLAUDECODE", "1")
        .with("CLAUDE_CODE_SESSION_ID", "s1")
        .with("MEMCORE_AGENT", "bob");
    assert_eq!(agent.json(&["remember", "bob's note"])["scope"]["agent"], "bob");
    assert_eq!(agent.texts(), ["bob's note"]);
    assert_eq!(
        [
            agent.run(&["show", &secret]).code,
            agent.run(&["history", &secret]).code,
            person.run(&["show", &secret]).code
        ],
        [1, 1, 0]
    );

    let identities = ["--agent", "--user", "--workspace", "--session", "--branch"]
        .map(|flag| vec![flag, "alice", "list"]);
    let verbs = [
        "status",
        "scopes",
        "log",
        "check",
        "purge",
        "gc",
        "verify",
        "reindex",
        "dump",
        "policy open",
        "list --all",
        "backup b",
        "restore -",
        "merge b",
    ];
    let targeted = [
        vec!["erase", &secret, "--yes"],
        vec!["revert", &secret],
        vec!["drop", "workspace", "--yes"],
        vec!["remember", "x", "--as-operator"],
    ];
    for arguments in
        identities.into_iter().chain(verbs.map(|verb| verb.split(' ').collect())).chain(targeted)
    {
        assert_eq!(agent.run(&arguments).code, 4, "{arguments:?}");
    }
}

#[test]
fn status_shows_what_needs_the_operator_and_review_settles_proposals() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.remember(&["cites a file", "--cite", "first.txt"]);
    shell.write("first.txt", "changed");
    let copies = ["a", "b"].map(|agent| {
        short_id(&shell.json(&["--agent", agent, "remember", "Always run the linter first"]))
    });
    shell.ok(&["policy", "review", "--reviewer", "lead"]);
    let [good, bad] = ["good", "bad"].map(|text| {
        short_id(&shell.json(&["--agent", "a", "remember", text, "--scope", "workspace"]))
    });

    let status = shell.json(&["status"]);
    assert_eq!(
        ["proposals", "stale", "duplicates", "divergent"]
            .map(|key| status[key].as_array().unwrap().len()),
        [2, 1, 1, 0]
    );
    assert!(shell.ok(&["review"]).contains("+good"));
    assert_eq!(shell.run(&["--agent", "a", "review", "approve", &good]).code, 4);
    shell.ok(&["--agent", "lead", "review", "approve", &good]);
    shell.ok(&["review", "reject", &bad, "--reason", "wrong"]);
    assert_eq!(shell.run(&["promote", &copies[0]]).code, 4);
    shell.ok(&["promote", &copies[0], "--as-operator"]);
    assert_eq!(shell.texts(), ["Always run the linter first", "cites a file", "good"]);
}

#[test]
fn a_grant_is_made_visited_and_revoked() {
    let home = Home::new();
    let shell = home.repository("shop");
    let (worker, coordinator) =
        (shell.with("MEMCORE_AGENT", "worker"), shell.with("MEMCORE_AGENT", "coordinator"));
    worker.remember(&["progress", "--path", "p.md"]);
    let grant = worker.json(&["grant", "coordinator", "--expires", "2h"])["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(coordinator.ok(&["grant"]).starts_with(&grant));
    assert_eq!(coordinator.json(&["visit", &grant, "p.md"])["text"], "progress");
    assert!(shell.ok(&["log", "--by", "coordinator"]).contains("visit"));
    shell.ok(&["revoke", &grant]);
    assert_eq!(coordinator.run(&["visit", &grant]).code, 4);
}

#[test]
fn the_store_is_reverted_erased_copied_and_verified() {
    let home = Home::new();
    let shell = home.repository("shop");
    let (kept, doomed) = (shell.remember(&["kept"]), shell.remember(&["okapi"]));
    shell.ok(&["--agent", "vandal", "supersede", &kept, "defaced"]);
    shell.ok(&["--session", "old", "remember", "scratch"]);
    shell.ok(&["revert", "--by", "vandal", "--since", "1h"]);
    shell.ok(&["erase", &doomed, "--yes"]);
    assert!(shell.ok(&["gc", "--idle", "0s"]).contains("Dropped 1 session"));
    for verb in ["purge", "reindex", "verify"] {
        shell.ok(&[verb]);
    }
    shell.ok(&["backup", "../backup"]);
    shell.ok(&["dump", "../dump.jsonl"]);
    assert_eq!(shell.run(&["dump", "../dump.jsonl"]).code, 3);
    assert!(!shell.ok(&["dump"]).contains("okapi"));
    shell.ok(&["--store", "../restored", "restore", "../dump.jsonl"]);
    for store in ["../backup", "../restored"] {
        assert_eq!(shell.with("MEMCORE_STORE", store).texts(), ["kept"]);
    }
}

#[test]
fn a_scopes_way_with_secrets_is_set_kept_and_inherited_again() {
    let home = Home::new();
    let shell = home.repository("shop");
    assert_eq!(shell.json(&["policy", "--on-secret", "redact"])["on_secret"], "redact");
    assert_eq!(shell.json(&["policy", "review"])["on_secret"], "redact");
    assert_eq!(
        shell.json(&["policy", "--on-secret", "inherit"])["on_secret"],
        serde_json::Value::Null
    );
    assert_eq!(shell.run(&["policy", "--on-secret", "ignore"]).code, 2);
}

#[test]
fn a_forgotten_record_has_a_history_and_can_be_erased_by_its_path() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.remember(&["okapi", "--path", "db.md"]);
    shell.ok(&["forget", "db.md"]);
    assert!(shell.ok(&["history", "db.md"]).contains("okapi"));
    shell.ok(&["erase", "db.md", "--yes"]);
    assert!(!shell.ok(&["dump"]).contains("okapi"));
    assert_eq!(shell.run(&["history", "db.md"]).code, 1);
}

#[test]
fn erasing_by_path_names_the_earlier_facts_that_had_it() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.remember(&["okapi", "--path", "db.md"]);
    shell.ok(&["forget", "db.md"]);
    shell.remember(&["tapir", "--path", "db.md"]);
    let said = shell.ok(&["erase", "db.md", "--yes"]);
    let named: Vec<_> = said.lines().filter_map(|line| line.strip_prefix("Record ")).collect();
    assert_eq!(named.len(), 1, "{said}");
    shell.ok(&["erase", named[0].split(' ').next().unwrap(), "--yes"]);
    assert!(!shell.ok(&["dump"]).contains("okapi"));
}

#[test]
fn a_tilde_that_no_shell_expanded_is_the_home_folder() {
    let home = Home::new();
    let shell = home.repository("shop").with("MEMCORE_STORE", "~/notes");
    shell.remember(&["okapi"]);
    assert!(
        home.repository("other").with("MEMCORE_STORE", "~/notes").ok(&["dump"]).contains("okapi")
    );
}

#[test]
fn a_revert_that_finds_nothing_says_so() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.ok(&["--agent", "vandal", "remember", "defaced", "--scope", "workspace"]);
    let finds_nothing = |agent| shell.ok(&["revert", "--by", agent]).contains("nothing to revert");
    assert_eq!(["vandel", "vandal", "vandal"].map(finds_nothing), [true, false, true]);
}

#[test]
fn restoring_what_is_no_whole_dump_makes_no_store() {
    let home = Home::new();
    let shell = home.repository("shop");
    shell.remember(&["kept"]);
    shell.ok(&["backup", "backup"]);
    shell.write("cut.jsonl", shell.ok(&["dump"]).lines().next().unwrap());
    for (file, code, cause) in
        [("backup", 2, "is a folder"), ("cut.jsonl", 2, "cut short"), ("none", 1, "not exist")]
    {
        let ran = shell.run(&["--store", "new", "restore", file]);
        assert!(
            ran.code == code && ran.stderr.contains(cause) && !shell.dir.join("new").exists(),
            "{ran:?}"
        );
    }
}
