use serde_json::Value;

use crate::support::{Home, Shell};

fn planned() -> (Home, Shell) {
    let home = Home::new();
    let shell = home.repository("shop");
    for path in ["plans/a.md", "plans/caf\u{e9}.md", "plans/old/c.md", "plans/*.md", "keep.md"] {
        shell.remember(&[&format!("This is {path}."), "--path", path]);
    }
    (home, shell)
}

fn paths(records: &Value) -> Vec<&str> {
    records.as_array().unwrap().iter().map(|record| record["path"].as_str().unwrap()).collect()
}

#[test]
fn the_argument_is_literal_and_only_glob_is_a_pattern() {
    let (_home, shell) = planned();
    shell.ok(&["forget", "plans/*.md"]);
    assert_eq!(shell.texts().len(), 4);
    let missed = shell.run(&["forget", "plans/a*"]);
    assert!(missed.code == 1 && missed.stderr.contains("--glob"), "{missed:?}");

    let decomposed = shell.json(&["forget", "--glob", "*/cafe\u{301}*", "-n"]);
    assert_eq!(paths(&decomposed["forgotten"]), ["plans/caf\u{e9}.md"]);
    let done = shell.json(&["forget", "--glob", "plans/*.md"]);
    assert_eq!(paths(&done["forgotten"]), ["plans/a.md", "plans/caf\u{e9}.md"]);
    assert!(shell.ok(&["forget", "--glob", "plans/**"]).starts_with("Forgot 1 record:"));
    assert_eq!(shell.texts(), ["This is keep.md."]);

    assert_eq!(shell.run(&["forget", "--glob", "plans/**"]).code, 1);
    for bad in [&["--glob", "[a"][..], &["keep.md", "--glob", "*"], &[]] {
        assert_eq!(shell.run(&[&["forget"], bad].concat()).code, 2, "{bad:?}");
    }
}

#[test]
fn a_dry_run_writes_nothing() {
    let (_home, shell) = planned();
    let before = shell.ok(&["dump"]);
    assert!(shell.ok(&["forget", "--glob", "**", "-n"]).starts_with("Would forget 5 records:"));
    assert_eq!(paths(&shell.json(&["forget", "keep.md", "--dry-run"])["forgotten"]), ["keep.md"]);
    assert_eq!(shell.ok(&["dump"]), before);
}

#[test]
fn a_glob_obeys_policy_and_forgets_all_or_nothing() {
    let (_home, shell) = planned();
    let agent = shell.with("MEMCORE_AGENT", "intern");
    agent.remember(&["My own plan.", "--path", "a.md"]);
    shell.with("MEMCORE_AGENT", "other").remember(&["Not theirs.", "--path", "b.md"]);

    shell.ok(&["policy", "read-only"]);
    for flags in [&["-n"][..], &[]] {
        assert_eq!(agent.run(&[&["forget", "--glob", "*.md"], flags].concat()).code, 4);
    }
    assert_eq!(agent.texts().len(), 6);

    shell.ok(&["policy", "review"]);
    let done = agent.json(&["forget", "--glob", "*.md"]);
    assert_eq!(
        (paths(&done["forgotten"]), paths(&done["proposed"])),
        (vec!["a.md"], vec!["keep.md"])
    );
    assert_eq!(agent.texts().len(), 5);
}

#[test]
fn a_glob_ends_both_sides_of_a_divergent_fact() {
    let home = Home::new();
    let shell = home.repository("shop");
    let id = shell.remember(&["Port 80.", "--path", "port.md"]);
    let agent = shell.with("MEMCORE_AGENT", "scout");
    agent.ok(&["supersede", &id, "Port 81.", "--scope", "agent"]);
    shell.ok(&["supersede", &id, "Port 82."]);
    assert_eq!(agent.texts().len(), 2);
    assert_eq!(paths(&agent.json(&["forget", "--glob", "port.*"])["forgotten"]).len(), 2);
    assert!(agent.texts().is_empty());
}
