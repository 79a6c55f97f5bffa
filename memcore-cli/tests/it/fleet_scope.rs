//! Repositories that have joined a fleet.

use std::fs;

use serde_json::{Value, json};

use crate::hook_support::Client;
use crate::mcp_support::{Server, call, request};
use crate::support::{Home, Shell, short_id};

const OLD: &str = "The registry is at registry.old.example.";
const NEW: &str = "The registry is at packages.new.example.";
const NONE: [&str; 0] = [];

/// The home's shell and four repositories. Their store is on PostgreSQL if a server is named.
fn repositories(home: &Home, schema: &str) -> (Shell, [Shell; 4]) {
    let mut top = home.shell().with("MEMCORE_USER", "me");
    top = match crate::postgres::on_server(&top, schema) {
        Some((shell, url, _)) => shell.with("MEMCORE_STORE", &url),
        None => top.with("MEMCORE_STORE", top.home.join("store").to_str().unwrap()),
    };
    let each = ["shop", "blog", "docs", "wiki"].map(|name| top.cd(home.repository(name).dir));
    (top, each)
}

fn agent(shell: &Shell, session: &str) -> Client {
    Client { shell: shell.clone(), fields: json!({"session_id": session}), flags: vec!["hook"] }
}

fn fleet_of(shell: &Shell) -> Value {
    let file = fs::read(shell.dir.join(".git/memcore.json")).unwrap();
    serde_json::from_slice::<Value>(&file).unwrap()["fleet"].take()
}

#[test]
fn a_fact_is_promoted_in_one_repository_corrected_in_a_second_and_told_in_a_third() {
    let home = Home::new();
    let (top, [shop, blog, docs, wiki]) = repositories(&home, "fleet_told");
    top.ok(&["init", "--fleet", "acme", "shop", "blog", "docs"]);
    wiki.ok(&["init"]);

    let local = shop.remember(&[OLD, "--path", "registry.md"]);
    assert_eq!(blog.texts(), NONE);
    let promoted = shop.json(&["promote", &local, "--to", "fleet"]);
    assert_eq!(promoted["scope"], json!({"kind": "fleet", "fleet": "acme"}));
    let (colleague, stranger) = (agent(&docs.with("MEMCORE_USER", "ann"), "a"), agent(&wiki, "b"));
    assert!(colleague.start("startup").contains(OLD));
    assert!(!stranger.start("startup").contains("registry"));

    let corrected = short_id(&blog.json(&["supersede", &short_id(&promoted), NEW]));
    let told = colleague.prompt("Carry on.");
    assert!(told.contains(NEW) && !told.contains("blog"), "{told}");
    assert!(!stranger.prompt("Where is the registry?").contains("example"));
    assert_eq!((shop.texts(), wiki.texts()), (vec![NEW.to_owned()], vec![]));
    assert_eq!(wiki.run(&["show", &corrected, "--agent", "builder"]).code, 1);
    assert_eq!(wiki.run(&["recall", "registry"]).code, 1);
    assert!(!wiki.ok(&["status"]).contains("acme"));
    // Another workspace is not in the fleet for being named from a repository that is.
    assert_eq!(shop.with("MEMCORE_WORKSPACE", "other").texts(), NONE);

    let in_session = stranger.shell.with("CLAUDE_CODE_SESSION_ID", "b");
    assert_eq!(in_session.run(&["list", "--fleet", "acme"]).code, 4);
    top.ok(&["verify"]);
}

#[test]
fn the_operators_verbs_reach_it() {
    let home = Home::new();
    let (top, [shop, blog, ..]) = repositories(&home, "fleet_verbs");
    top.ok(&["init", "--fleet", "acme", "shop", "blog"]);
    shop.write(".nvmrc", "22");
    shop.remember(&["We are on Node 22.", "--scope", "fleet", "--cite", ".nvmrc"]);
    shop.write(".nvmrc", "24");
    let status = shop.ok(&["status"]);
    assert!(status.contains("in the fleet acme") && status.contains("Stale (1)"), "{status}");
    assert_eq!(shop.json(&["status"])["stale"].as_array().unwrap().len(), 1);
    assert!(blog.ok(&["status"]).contains("Nothing needs you"));
    assert!(top.ok(&["status", "--all"]).contains("Fleet acme"));

    blog.ok(&["policy", "read-only", "--scope", "fleet"]);
    assert_eq!(shop.run(&["remember", "Refused.", "--scope", "fleet"]).code, 4);
    assert!(blog.ok(&["log", "--scope", "fleet", "--all-users"]).contains("policy"));
    let examined = |shell: &Shell| {
        let report: Value = serde_json::from_str(&shell.run(&["doctor", "--json"]).stdout).unwrap();
        let mut findings = report["findings"].as_array().unwrap().iter();
        findings.find(|it| it["check"] == "fleet").unwrap().clone()
    };
    assert_eq!(examined(&blog)["message"], "acme, with 1 note");
    assert_eq!(examined(&blog.with("MEMCORE_FLEET", "acne"))["status"], "warning");

    top.ok(&["drop", "fleet", "--fleet", "acme", "--yes"]);
    assert_eq!(blog.texts(), NONE);
}

#[test]
fn joining_lasts_until_it_is_undone() {
    let home = Home::new();
    let (top, [shop, blog, ..]) = repositories(&home, "fleet_undo");
    let planned = top.json(&["init", "--fleet", "acme", "--dry-run", "shop", "blog", "shop/."]);
    assert_eq!((planned.as_array().unwrap().len(), &planned[1]["fleet"]), (2, &json!("acme")));
    assert!(!shop.dir.join(".git/memcore.json").exists());

    top.ok(&["init", "--fleet", "acme", "shop", "blog"]);
    shop.remember(&[OLD, "--scope", "fleet"]);
    assert_eq!(blog.json(&["init"])["fleet"], "acme");
    assert_eq!(blog.worktree("fix").texts(), [OLD]);
    assert_eq!(blog.json(&["init", "--no-fleet"])["former_fleet"], "acme");
    assert_eq!(blog.texts(), NONE);
    blog.ok(&["init", "--fleet", "acme"]);
    assert_eq!(blog.texts(), [OLD]);

    assert!(top.ok(&["init", "--undo", "shop", "blog"]).contains("the fleet acme"));
    for repository in [&shop, &blog] {
        assert_eq!((fleet_of(repository), repository.texts()), (Value::Null, vec![]));
        assert!(!repository.dir.join(".claude").exists());
    }
    assert_eq!(top.with("MEMCORE_FLEET", "acme").texts(), [OLD]);
}

#[test]
fn one_mistake_leaves_every_repository_as_it_was() {
    let home = Home::new();
    let (top, shop, blog) = (home.shell(), home.repository("shop"), home.repository("blog"));
    top.cd("plain");
    home.repository("broken").write(".claude/settings.local.json", "{");
    blog.ok(&["init", "--store", "../apart"]);
    for (fleet, other, cause) in [
        ("acme", "absent", "absent"),
        ("acme", "plain", "plain"),
        ("acme", "broken", "broken"),
        ("acme", "blog", "one store"),
        ("", "shop", "empty"),
    ] {
        let ran = top.run(&["init", "--fleet", fleet, "shop", other]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
        assert!(!shop.dir.join(".git/memcore.json").exists() && !shop.dir.join(".claude").exists());
    }
    assert_eq!(fleet_of(&blog), Value::Null);
}

#[test]
fn the_server_offers_it_only_in_a_repository_that_has_joined() {
    let home = Home::new();
    let (top, [shop, blog, _, wiki]) = repositories(&home, "fleet_served");
    top.ok(&["init", "--fleet", "acme", "shop", "blog"]);
    for (repository, is_member) in [(&shop, true), (&wiki, false)] {
        let mut server = Server::start(repository, &["--agent", "one"]);
        let tools = server.ask(request(1, "tools/list", json!({}))).to_string();
        assert_eq!(tools.contains("fleet"), is_member);
        if is_member {
            server.text(call(2, "remember", json!({"text": OLD, "scope": "fleet"})));
        }
    }
    assert_eq!(blog.texts(), [OLD]);
}

#[test]
fn a_fleets_proposals_are_listed_only_for_its_members_or_when_asked_for() {
    let home = Home::new();
    let (top, [shop, _, _, wiki]) = repositories(&home, "fleet_proposals");
    top.ok(&["init", "--fleet", "acme", "shop"]);
    wiki.ok(&["init"]);
    for (scope, text) in [("fleet", NEW), ("workspace", OLD)] {
        shop.ok(&["policy", "review", "--scope", scope]);
        shop.ok(&["--agent=builder", "remember", text, "--scope", scope]);
    }
    let outside = wiki.ok(&["review"]);
    assert!(outside.contains(OLD) && !outside.contains(NEW), "{outside}");
    for shown in
        [shop.ok(&["review"]), wiki.ok(&["review", "--all"]), wiki.ok(&["--fleet=acme", "review"])]
    {
        assert!(shown.contains(NEW), "{shown}");
    }
}
