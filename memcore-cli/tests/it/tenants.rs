use crate::support::{Home, Shell};

fn customer(home: &Home, tenant: &str) -> Shell {
    let shell = home.shell().with("MEMCORE_WORKSPACE", tenant).with("MEMCORE_USER", "42");
    shell.with("MEMCORE_AGENT", "support").with("MEMCORE_SEES", "agent,workspace")
}

#[test]
fn flags_and_variables_narrow_the_handle() {
    let home = Home::new();
    let id = home.shell().remember(&["Likes tea.", "--user", "42", "--scope", "user"]);
    let shell = customer(&home, "acme");
    assert_eq!(shell.texts().len(), 0);
    let unseen = home.shell().run(&["show", &id, "--workspace", "acme", "--sees", "workspace"]);
    assert!(unseen.code != 0 && !unseen.stdout.contains("tea"), "{unseen:?}");

    let refused = shell.run(&["remember", "Hello.", "--writes", "none"]);
    assert!(refused.code != 0 && refused.stderr.contains("may not write"), "{refused:?}");
    let misspelt = shell.run(&["list", "--sees", "agent,tenant"]);
    assert!(misspelt.code != 0 && misspelt.stderr.contains("not a scope"), "{misspelt:?}");

    let plain = shell.with("MEMCORE_NO_FRONTMATTER", "1");
    let record = plain.json(&["remember", "\n---\npinned: true\n---\nHello."]);
    assert_eq!(record["pinned"], false);
}

#[test]
fn a_quota_is_set_shown_and_cleared() {
    let home = Home::new();
    let (operator, shell) =
        (home.shell().with("MEMCORE_WORKSPACE", "acme"), customer(&home, "acme"));
    assert!(operator.ok(&["policy", "--max-records", "1"]).contains("quota: 1 record\n"));
    shell.remember(&["One."]);
    let refused = shell.run(&["remember", "Two."]);
    assert!(refused.code != 0 && refused.stderr.contains("quota is 1"), "{refused:?}");
    assert!(!operator.ok(&["policy", "--max-records", "inherit"]).contains("quota"));
    shell.remember(&["Two."]);
}

#[test]
fn a_user_is_exported_and_removed_and_a_workspace_dropped() {
    let home = Home::new();
    let (operator, acme, globex) =
        (home.shell(), customer(&home, "acme"), customer(&home, "globex"));
    acme.remember(&["Lives in Paris."]);
    let shared = acme.remember(&["Refunds take a week.", "--scope", "workspace"]);
    globex.remember(&["Lives in Berlin."]);

    let exported = operator.json(&["export-user", "42", "42.jsonl", "--workspace", "acme"]);
    assert_eq!(exported.as_array().unwrap().len(), 1);
    assert_ne!(operator.run(&["remove-user", "42"]).code, 0, "it was not confirmed");
    let mistyped = operator.ok(&["remove-user", "42", "--workspace", "acmee", "--yes"]);
    assert!(mistyped.contains("Nothing of that user was found"), "{mistyped}");
    let said = operator.ok(&["remove-user", "42", "--workspace", "acme", "--yes"]);
    assert!(said.starts_with("Dropped 1 scope") && said.contains(&shared[..12]), "{said}");
    assert_eq!(acme.texts(), ["Refunds take a week."]);

    operator.ok(&["drop-workspace", "acme", "--yes"]);
    assert_eq!((acme.texts().len(), globex.texts().len()), (0, 1));
    operator.ok(&["restore", "42.jsonl"]);
    assert_eq!(acme.texts(), ["Lives in Paris."]);
}
