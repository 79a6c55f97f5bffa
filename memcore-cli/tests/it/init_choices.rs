//! What `init` remembers, whom its wiring serves, and how it hands back.

use std::fs;

use serde_json::json;

use crate::doctor::{amiss, edit};
use crate::hook_support::Project;
use crate::init::{LOCAL, auto_memory, text};
use crate::support::{Home, Shell};

const NONE: [&str; 0] = [];
const INDEX: &str =
    "# Memory\n- [Port](port.md) — it is 80\n- [Vpn](vpn.md) — needed\n\nUse tabs.\n";

/// Gives the repository an auto memory folder, and returns a shell in it.
fn with_auto_memory(shop: &Shell) -> Shell {
    let folder = shop.cd(format!("../.claude/{}", auto_memory(shop)));
    folder.write("port.md", "The port is 80.");
    folder.write("vpn.md", "The VPN is needed.");
    folder.write("MEMORY.md", INDEX);
    folder
}

fn correct(shop: &Shell) {
    let port = shop.json(&["show", "port.md"]);
    shop.ok(&["supersede", port["id"].as_str().unwrap(), "The port is 443."]);
    shop.ok(&["forget", "vpn.md"]);
}

#[test]
fn commands_use_the_store_and_user_that_init_was_given() {
    let home = Home::new();
    let shop = home.repository("shop");
    let default = shop.json(&["init", "--dry-run"])["store"].clone();
    let store = shop.json(&["init", "--store", "../kept", "--user", "ana"])["store"].clone();
    let note = shop.worktree("fix").cd("src").json(&["remember", "mine", "--scope", "user"]);
    assert_eq!(note["scope"]["user"], "ana");
    assert!(!shop.dir.join(default.as_str().unwrap()).exists());
    assert_eq!(shop.with("MEMCORE_STORE", "elsewhere").run(&["list"]).code, 1);

    shop.git(&["clean", "-xdf"]);
    assert_eq!(shop.json(&["init"])["store"], store);
    assert!(shop.ok(&["init", "--undo"]).contains("--undo --export --store="));
    assert_eq!(shop.json(&["init"])["store"], default);
    shop.write(".git/memcore.json", "{");
    assert_eq!(shop.run(&["purge"]).code, 2);
}

#[test]
fn a_folder_is_not_imported_again_where_its_corrections_are_unknown() {
    for (flag, is_recorded) in [("--workspace", true), ("--workspace", false), ("--store", true)] {
        let home = Home::new();
        let shop = home.repository("shop");
        with_auto_memory(&shop);
        shop.ok(&["init"]);
        correct(&shop);
        if !is_recorded {
            edit(&shop, ".git/memcore.json", |file| file["imported"] = json!({}));
        }
        assert!(shop.ok(&["init", flag, "other"]).contains("left out"));
        shop.ok(&["init"]);
        assert_eq!(shop.texts(), NONE);
    }
}

#[test]
fn one_command_hands_the_current_notes_back() {
    for by_flag in [true, false] {
        let home = Home::new();
        let shop = home.repository("shop");
        let folder = with_auto_memory(&shop);
        shop.write(".claude/agent-memory/critic/style.md", "Small diffs.");
        shop.write(".claude/agent-memory-local/critic/host.md", "My own host.");
        shop.ok(&["init"]);
        correct(&shop);
        folder.write("own.md", "Never imported.");
        if by_flag {
            shop.worktree("fix").ok(&["init", "--undo", "--export"]);
            assert_eq!(text(&shop, ".claude/agent-memory-local/critic/style.md"), "Small diffs.");
            assert!(!shop.dir.join(".claude/agent-memory/critic/host.md").exists());
        } else {
            shop.ok(&["init", "--undo"]);
            shop.ok(&["export", folder.dir.to_str().unwrap()]);
        }
        let index = text(&folder, "MEMORY.md");
        assert!(index.contains("Use tabs.") && index.contains("443"), "{index}");
        assert!(!index.contains("is 80") && !folder.dir.join("vpn.md").exists(), "{index}");
        assert_eq!(text(&folder, "port.md"), "The port is 443.");
        assert_eq!(text(&folder, "own.md"), "Never imported.");
        assert!(!shop.dir.join(LOCAL).exists());
    }
}

#[test]
fn an_index_with_words_that_were_never_imported_is_kept() {
    let home = Home::new();
    let shop = home.repository("shop");
    let folder = with_auto_memory(&shop);
    shop.ok(&["init"]);
    let edits =
        [("tabs", "spaces"), ("needed", "needed on Fridays"), ("# Memory", "# Memory\n<!-- a -->")];
    for (old, new) in edits {
        folder.write("MEMORY.md", &INDEX.replace(old, new));
        let ran = shop.run(&["init", "--undo", "--export"]);
        assert!(ran.code == 3 && ran.stdout.contains("skipped MEMORY.md"), "{ran:?}");
        assert!(ran.stdout.contains("move this file aside"), "{ran:?}");
        assert_eq!(text(&folder, "MEMORY.md"), INDEX.replace(old, new));
    }
    fs::rename(folder.dir.join("MEMORY.md"), shop.home.join("aside.md")).unwrap();
    shop.ok(&["init", "--undo", "--export"]);
}

#[test]
fn undo_touches_only_the_files_that_init_writes() {
    let home = Home::new();
    let shop = home.repository("shop");
    let other = home.repository("other");
    let moved = shop.with("CLAUDE_CONFIG_DIR", home.shell().cd("config").dir.to_str().unwrap());
    moved.ok(&["init"]);
    let foreign = other.dir.join(LOCAL).to_str().unwrap().to_owned();
    let files = ["package.json", "../notes.json", &foreign];
    files.iter().for_each(|file| shop.write(file, "{}"));
    edit(&shop, ".git/memcore-init.json", |journal| {
        journal["checkouts"] = json!([other.dir]);
        for file in files {
            journal["edits"][file] = json!({
                "added": [],
                "left": blake3::hash(b"{}").to_string(),
                "original": {"start": 0, "end": 2, "text": "planted"},
            });
        }
    });
    let undone = shop.json(&["init", "--undo"]);
    let left = undone["files"].as_array().unwrap().iter().filter(|it| it["change"] == "left");
    assert_eq!(left.count(), 4);
    assert_eq!(files.map(|file| text(&shop, file)), ["{}"; 3]);
    assert!(!shop.dir.join(LOCAL).exists());
    moved.ok(&["init", "--undo"]);
    assert!(!fs::exists(shop.home.join("config/.claude.json")).unwrap());
}

#[test]
fn an_sdk_app_gets_no_notes_unless_its_developer_shares_them() {
    let project = Project::new();
    project.shell.remember(&["The staging host is amber."]);
    let (entry, sdk) = ("CLAUDE_CODE_ENTRYPOINT", ("CLAUDE_AGENT_SDK_VERSION", "0.2.205"));
    let cases: [(&[(&str, &str)], bool); 6] = [
        (&[(entry, "sdk-py"), sdk], false),
        (&[(entry, "sdk-ts")], false),
        (&[(entry, "sdk-cli"), sdk], false),
        (&[(entry, "sdk-cli")], true),
        (&[(entry, "claude-vscode"), sdk], true),
        (&[(entry, "sdk-py"), sdk, ("MEMCORE_ALLOW_SDK", "1")], true),
    ];
    for (number, (variables, is_served)) in cases.into_iter().enumerate() {
        let session = number.to_string();
        let client = project.client(&session);
        let client =
            variables.iter().fold(client, |client, (name, value)| client.with(name, value));
        assert_eq!(client.start("startup").contains("amber"), is_served, "{variables:?}");
        let shell = client.shell.with("CLAUDECODE", "1").with("CLAUDE_CODE_SESSION_ID", &session);
        assert_eq!(shell.run(&["list"]).code, if is_served { 0 } else { 4 }, "{variables:?}");
    }
}

#[test]
fn a_client_that_ignores_the_hooks_arguments_is_not_blocked() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init"]);
    assert_eq!(shop.run(&[]).code, 2);
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": "long ".repeat(50_000)});
    for input in [prompt.to_string(), "\u{feff} {\"hookEventName\": \"PreToolUse\"}".to_owned()] {
        let ran = shop.run_with_input(&[], input);
        assert_eq!((ran.code, ran.stdout.as_str()), (0, ""));
    }
    assert_eq!(amiss(&shop), ["problem hook-failures"]);
}
