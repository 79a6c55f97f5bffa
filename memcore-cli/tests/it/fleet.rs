//! The operator's view of the whole fleet.

use std::fs;

use memcore::{Draft, Identity, ScopeKind, Store, Trigger};
use serde_json::{Value, json};

use crate::hook_support::Project;
use crate::support::Shell;

const OLD: &str = "A restart by fleetup strands every broker cursor.";
const NEW: &str = "Since March the brokers survive.";

/// The operator, in a directory that is no repository.
fn outside(project: &Project) -> Shell {
    project.shell.cd(&project.shell.home)
}

fn column(rows: &Value, names: &[&str]) -> Vec<String> {
    let row = |row: &Value| {
        let cells = names.iter().map(|name| row.pointer(name).unwrap().as_str().unwrap());
        cells.collect::<Vec<_>>().join(": ")
    };
    rows.as_array().unwrap().iter().map(row).collect()
}

fn all_state(project: &Project) -> String {
    project.state_files("").iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

#[test]
fn recall_all_ranks_every_scope_together_and_none_hides_another() {
    let project = Project::new();
    let shared = project.shared().remember("The quokka gateway is on port 80.").unwrap();
    let overlay = Draft::new("The quokka gateway is on port 81.").scope(ScopeKind::Branch);
    project.memory(Identity::new().branch("spike")).supersede(&shared, overlay).unwrap();
    let store = Store::open(&project.location).unwrap();
    for number in 0..300 {
        let identity = Identity::new().workspace("blog").agent(format!("agent{number}"));
        store.memory(identity).unwrap().remember(format!("Gateway {number} is slow.")).unwrap();
    }
    let scout = project.memory(Identity::new().agent("scout"));
    scout.supersede(&scout.remember("A wombat digs.").unwrap(), "Nothing digs.").unwrap();
    scout.forget(&scout.remember("The quokka has left.").unwrap(), None).unwrap();

    let shell = outside(&project);
    assert_eq!(shell.run(&["recall", "quokka"]).code, 1);
    let hits = shell.json(&["recall", "--all", "quokka gateway", "-n", "3"]);
    let mut kinds = column(&hits, &["/record/scope/kind"]);
    kinds[..2].sort();
    assert_eq!(kinds, ["branch", "workspace", "agent"]);
    let private = shell.json(&["recall", "--all", "gateway", "--scope", "agent", "-n", "999"]);
    assert_eq!(private.as_array().unwrap().len(), 300);
    let replaced = shell.ok(&["recall", "--all", "wombat"]);
    assert!(replaced.contains("Nothing digs.") && replaced.contains(r#"workspace="shop""#));
    assert_eq!(shell.run(&["recall", "--all", "zebra"]).code, 1);
    assert_eq!(shell.run(&["recall", "--all", "quokka", "--scope", "dir"]).code, 1);
}

#[test]
fn a_session_says_what_it_was_shown_and_why_and_the_store_is_not_written() {
    let project = Project::new();
    let client = project.client("first");
    project.shared().remember("Invoices are numbered by year.").unwrap();
    client.start("startup");
    project.shared().remember(OLD).unwrap();
    project.share("It deletes the volumes.", Trigger::literal("stackdown").intercepting());
    let store = || fs::read(project.location.join("store.redb")).unwrap();
    let before = store();

    assert!(client.prompt("will fleetup strand the broker cursors, Zebedee?").contains(OLD));
    assert_eq!(client.bash("stackdown --now")["permissionDecision"], "deny");
    client.subagent("a1", "general-purpose").send("SubagentStart", json!({}));

    let shell = outside(&project);
    let shown = &shell.json(&["sessions", "fir"])[0]["shown"];
    assert_eq!(
        column(shown, &["/how", "/why"]),
        [
            "briefed: it was in the briefing",
            "whole: a prompt matched fleetup, strands, broker, cursor",
            "paused: a command fired its trigger \"stackdown\"",
        ]
    );
    let mut names = column(&shell.json(&["sessions"]), &["/session"]);
    names.sort();
    assert_eq!(names, ["first", "first/a1"]);
    assert!(shell.ok(&["sessions", "first"]).contains("It deletes the volumes."));
    assert_eq!(shell.run(&["sessions", "second"]).code, 1);
    assert!(store() == before);

    let elsewhere = project.shell.with("MEMCORE_WORKSPACE", "blog");
    assert_eq!(elsewhere.json(&["sessions"]), json!([]));
    assert_eq!(elsewhere.json(&["sessions", "--all"]).as_array().unwrap().len(), 2);
}

#[test]
fn each_reader_of_a_version_is_owed_its_correction_until_it_is_told() {
    let project = Project::new();
    let old = project.share(OLD, "fleetup");
    let [told, idle, compacted] = ["told", "idle", "compacted"].map(|name| project.client(name));
    for client in [&told, &idle, &compacted] {
        assert!(client.prompt("run fleetup").contains(OLD));
    }
    project.client("stranger").prompt("hello");
    let standings = |id: String| {
        let mut rows = column(&outside(&project).json(&["shown", &id]), &["/session", "/standing"]);
        rows.sort();
        rows
    };

    // A correction on a branch is none for those who are not on it.
    let spike = project.memory(Identity::new().branch("spike"));
    spike.supersede(&old, Draft::new("Not here.").scope(ScopeKind::Branch)).unwrap();
    assert_eq!(
        standings(old.id().short()),
        ["compacted: current", "idle: current", "told: current"]
    );

    project.shared().forget(&old, None).unwrap();
    assert!(told.prompt("go on").contains(&old.id().short()));
    compacted.start("compact");
    assert_eq!(standings(old.id().short()), ["compacted: compacted", "idle: owed", "told: told"]);
    assert!(project.shell.ok(&["shown", &old.id().short()]).contains("Not told yet"));
}

#[test]
fn a_correction_is_followed_through_a_version_that_changed_no_word() {
    let project = Project::new();
    let old = project.share(OLD, "fleetup");
    let client = project.client("s");
    client.prompt("run fleetup");
    let standings =
        |id: String| column(&project.shell.json(&["shown", &id]), &["/how", "/standing"]);
    let moved = project.shared().supersede(&old, Draft::new(OLD).path("moved.md")).unwrap();
    assert_eq!(client.prompt("go on"), "");
    assert_eq!(standings(old.id().short()), ["whole: current"]);

    let new = project.shared().supersede(&moved, NEW).unwrap();
    assert_eq!(standings(new.id().short()), ["whole: owed"]);
    assert!(client.prompt("go on").contains(NEW));
    assert_eq!(standings(new.id().short()), ["whole: told", "whole: current"]);
}

#[test]
fn a_pause_for_a_relapse_is_on_record() {
    let project = Project::new();
    let old = project.shared().remember(OLD).unwrap();
    let new = project.shared().supersede(&old, NEW).unwrap();
    let paused = project.client("s").bash(&format!("git commit -m '{OLD}'"));
    assert_eq!(paused["permissionDecision"], "deny");
    let shown =
        column(&project.shell.json(&["sessions", "s"])[0]["shown"], &["/how", "/id", "/why"]);
    for (how, record) in [("paused", new), ("retracted", old)] {
        let entry = format!("{how}: {}: a command repeated a retracted claim", record.id().short());
        assert!(shown.contains(&entry), "{shown:?}");
    }
}

#[test]
fn notes_that_always_or_never_come_up() {
    let project = Project::new();
    let always = project.share("Linting needs the cache.", "lintall");
    project.share("Releases are cut on Fridays.", "cutrelease");
    project.shared().remember("The fax is in the cellar.").unwrap();
    project.shared().remember(Draft::new("Be brief.").pinned(true)).unwrap();
    for number in 0..4 {
        let client = project.client(&format!("s{number}"));
        client.start("startup");
        client.bash(if number == 0 { "lintall && cutrelease" } else { "lintall" });
        if number == 1 {
            assert_eq!(project.shell.json(&["shown"])["never"], json!([]));
            project.shared().supersede(&always, "Linting needs a warm cache.").unwrap();
        }
    }
    project.shared().remember("No session has had a chance to see this.").unwrap();

    let report = outside(&project).json(&["shown"]);
    assert_eq!(column(&report["always"], &["/record/text"]), ["Linting needs a warm cache."]);
    assert_eq!(column(&report["never"], &["/record/text"]), ["The fax is in the cellar."]);
    assert_eq!(
        (&report["never"][0]["sessions"], &report["never"][0]["briefed"]),
        (&json!(4), &json!(4))
    );
    assert!(project.shell.ok(&["shown"]).contains("4 of 4"));
}

#[test]
fn the_account_holds_no_words_so_erasing_and_dropping_leave_none() {
    let project = Project::new();
    let erased = project.shared().remember(Draft::new(OLD).path("hazards.md")).unwrap();
    let scout = project.memory(Identity::new().agent("scout"));
    scout.remember(Draft::new("Quokkas bite.").triggers(["petzoo"])).unwrap();
    let client = project.client("s").with("MEMCORE_AGENT", "scout");
    assert!(client.prompt("will fleetup strand the broker cursors, Zebedee?").contains(OLD));
    assert!(client.prompt("petzoo").contains("Quokkas"));
    let has_none = |text: &str, words: &[&str]| {
        assert!(!words.iter().any(|word| text.contains(word)), "{text}");
    };
    let words = ["fleetup", "strand", "broker", "cursor", "hazards", "Zebedee", "Quokka", "petzoo"];
    has_none(&all_state(&project), &words);

    // Neither is done through the command, which so has no chance to clean up.
    let admin = Store::open(&project.location).unwrap().admin();
    admin.erase(&erased).unwrap();
    admin.drop_scope(scout.home().unwrap()).unwrap();
    let told = project.shell.ok(&["sessions", "s"]);
    assert!(told.contains("[erased]") && told.contains("its scope was dropped"), "{told}");
    has_none(&(told + &project.shell.ok(&["shown", &erased.id().short()])), &words);

    project.client("other").start("startup");
    project.shell.ok(&["drop", "agent", "--agent", "scout", "--all", "--yes"]);
    assert_eq!(column(&project.shell.json(&["sessions"]), &["/session"]), ["other"]);
}

#[test]
fn a_locked_or_damaged_account_costs_the_model_nothing() {
    let project = Project::new();
    project.share(OLD, "fleetup");
    project.share(NEW, "brokerctl");
    let client = project.client("s");
    client.prompt("hello");
    let file = &project.state_files("shown")[0];
    let held = fs::File::open(file).unwrap();
    held.lock().unwrap();
    assert!(client.prompt("fleetup").contains(OLD));
    assert!(project.diagnostics().contains("another process holds"));
    held.unlock().unwrap();

    fs::write(file, "{\"entr").unwrap();
    assert_eq!(project.shell.json(&["sessions"]), json!([]));
    assert!(client.prompt("brokerctl").contains(NEW));
    assert_eq!(project.shell.json(&["sessions"])[0]["whole"], 1);
}

#[test]
fn an_agents_shell_is_refused_all_of_it() {
    let project = Project::new();
    let id = project.share(OLD, "fleetup").id().short();
    project.client("s").start("startup");
    let shell = project.shell.with("CLAUDE_CODE_SESSION_ID", "s");
    for verb in [
        &["recall", "--all", "fleetup"][..],
        &["sessions"],
        &["sessions", "s"],
        &["shown"],
        &["shown", &id],
    ] {
        let ran = shell.run(verb);
        assert_eq!((ran.code, ran.stdout.as_str()), (4, ""), "{verb:?}");
    }
}
