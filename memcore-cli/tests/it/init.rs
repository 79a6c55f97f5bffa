use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};

use memcore::{Filter, Identity, ScopeKind, Store};
use serde_json::{Value, json};

use crate::support::{Home, Shell};

pub const LOCAL: &str = ".claude/settings.local.json";
pub const STATE: &str = "../.claude.json";

pub fn text(shell: &Shell, path: &str) -> String {
    fs::read_to_string(shell.dir.join(path)).unwrap()
}

pub fn parsed(shell: &Shell, path: &str) -> Value {
    serde_json::from_str(text(shell, path).trim_start_matches('\u{feff}')).unwrap()
}

pub fn auto_memory(shell: &Shell) -> String {
    format!(
        "projects/{}/memory",
        shell.dir.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    )
}

fn paths(done: &Value, agent: &str, scope: ScopeKind) -> Vec<String> {
    let identity = Identity::new().workspace(done["workspace"].as_str().unwrap()).agent(agent);
    let memory = Store::open(done["store"].as_str().unwrap()).unwrap().memory(identity).unwrap();
    memory
        .list(Filter::new().scope(scope))
        .unwrap()
        .iter()
        .map(|record| record.path().to_owned())
        .collect()
}

#[test]
fn wires_the_main_checkout_from_any_worktree_and_leaves_git_clean() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.worktree("topic").cd("deep").ok(&["init"]);

    let settings = parsed(&shop, LOCAL);
    assert_eq!(settings["autoMemoryEnabled"], false);
    assert_eq!(settings["permissions"]["allow"], json!(["mcp__memcore"]));
    let hook = &settings["hooks"]["PreToolUse"][0]["hooks"][0];
    assert_eq!(hook["args"], json!(["hook"]));
    assert!(
        shop.command(hook["command"].as_str().unwrap())
            .arg("--version")
            .output()
            .unwrap()
            .status
            .success()
    );
    let server =
        &parsed(&shop, STATE)["projects"][shop.dir.to_str().unwrap()]["mcpServers"]["memcore"];
    assert_eq!(
        *server,
        json!({"type": "stdio", "command": hook["command"], "args": ["mcp"], "alwaysLoad": true})
    );
    assert_eq!(shop.command("git").args(["status", "--porcelain"]).output().unwrap().stdout, b"");

    shop.ok(&["init", "--undo"]);
    assert!(!shop.dir.join(".claude").exists() && !shop.dir.join(STATE).exists());
    assert!(!text(&shop, ".git/info/exclude").contains("claude"));
    assert!(shop.ok(&["init", "--undo"]).contains("nothing to undo"));
}

#[test]
fn imports_each_memory_folder_into_its_scope_once() {
    let home = Home::new();
    let shop = home.repository("shop");
    let topic = format!("../.claude/{}/brokers.md", auto_memory(&shop));
    shop.write(&topic, "Brokers survive a restart.");
    shop.write(".claude/agent-memory/reviewer/style.md", "Prefer small diffs.");
    shop.write(".claude/agent-memory-local/reviewer/ports.md", "The sandbox is on 8080.");
    shop.write("../.claude/agent-memory/writer/tone.md", "Write plainly.");

    let planned = shop.json(&["init", "--dry-run"]);
    assert_eq!(planned["imports"].as_array().unwrap().len(), 4);
    for untouched in [LOCAL, STATE, ".git/memcore.json", planned["store"].as_str().unwrap()] {
        assert!(!shop.dir.join(untouched).exists(), "{untouched}");
    }

    let done = shop.worktree("topic").json(&["init"]);
    assert_eq!(paths(&done, "other", ScopeKind::Workspace), ["brokers.md"]);
    assert_eq!(paths(&done, "reviewer", ScopeKind::Agent), ["ports.md", "style.md"]);
    assert_eq!(paths(&done, "writer", ScopeKind::AgentGlobal), ["tone.md"]);
    assert!(paths(&done, "writer", ScopeKind::Agent).is_empty());

    let again = shop.json(&["init"]);
    assert_eq!(again["workspace"], done["workspace"]);
    assert!(again["files"].as_array().unwrap().iter().all(|file| file["change"] == "unchanged"));
    assert_eq!(again["imports"][0]["report"]["unchanged"], json!(["brokers.md"]));

    shop.ok(&["init", "--undo"]);
    assert_eq!(text(&shop, &topic), "Brokers survive a restart.");
    assert_eq!(paths(&done, "other", ScopeKind::Workspace), ["brokers.md"]);
}

#[test]
fn finds_auto_memory_that_was_moved_but_not_by_a_clone() {
    let home = Home::new();
    let shop = home.repository("shop");
    let found = |shell: &Shell| shell.json(&["init", "--dry-run"])["imports"][0]["folder"].clone();
    let [config, remote, named] = ["config", "remote", "named"].map(|name| home.shell().cd(name));
    let moved = shop.with("CLAUDE_CONFIG_DIR", config.dir.to_str().unwrap());
    let both = moved.with("CLAUDE_CODE_REMOTE_MEMORY_DIR", remote.dir.to_str().unwrap());
    let [in_config, in_remote] =
        [&config, &remote].map(|base| json!(base.cd(auto_memory(&shop)).dir));
    shop.write(".claude/settings.json", r#"{"autoMemoryDirectory": "~/named"}"#);
    assert_eq!([found(&shop), found(&moved), found(&both)], [Value::Null, in_config, in_remote]);
    config.write("settings.json", r#"{"autoMemoryDirectory": "~/named"}"#);
    assert_eq!(found(&both), json!(named.dir));
}

#[test]
#[cfg(unix)]
fn keeps_a_files_form_and_restores_it_byte_for_byte() {
    let windows = "\u{feff}{\r\n\t\"z\": 1.50,\r\n\t\"autoMemoryEnabled\": true,\r\n\
                   \t\"a\": \"\\u00e9\"\r\n}";
    let compact = concat!(
        r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"make"}]}]},"#,
        r#""permissions":{"allow":[]}}"#,
    );
    let doubled = r#"{"autoMemoryEnabled": false, "autoMemoryEnabled": true}"#;
    for original in [windows, compact, doubled, "", " \n"] {
        let home = Home::new();
        let shop = home.repository("shop");
        shop.write("../dotfiles/local.json", original);
        fs::set_permissions(
            shop.dir.join("../dotfiles/local.json"),
            fs::Permissions::from_mode(0o640),
        )
        .unwrap();
        symlink("../../dotfiles/local.json", shop.cd(".claude").dir.join("settings.local.json"))
            .unwrap();
        let state = r#"{"projects": {"/other": {"last": "cut \ud83d"}}, "userID": "private"}"#;
        shop.write(STATE, state);

        shop.ok(&["init"]);
        shop.ok(&["init", "--capture"]);
        assert_eq!(parsed(&shop, LOCAL)["autoMemoryEnabled"], false);
        assert!(shop.dir.join(LOCAL).is_symlink());
        assert_eq!(fs::metadata(shop.dir.join(LOCAL)).unwrap().permissions().mode() & 0o777, 0o640);
        assert!(!text(&shop, ".git/memcore-init.json").contains("private"));
        if original == windows {
            let wired = text(&shop, LOCAL);
            assert!(wired.starts_with(original.replace("true", "false").trim_end_matches("\r\n}")));
            assert!(!wired.replace("\r\n", "").contains('\n') && !wired.contains("\n "), "{wired}");
        }
        shop.ok(&["init", "--undo"]);
        assert_eq!([text(&shop, LOCAL), text(&shop, STATE)], [original, state]);
    }
}

#[test]
fn undo_keeps_later_edits() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.write(LOCAL, r#"{"autoMemoryEnabled": true}"#);
    shop.ok(&["init"]);
    let mut settings = parsed(&shop, LOCAL);
    let own = json!({"type": "command", "command": "make"});
    settings["permissions"]["allow"].as_array_mut().unwrap().push(json!("Edit"));
    settings["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(own.clone());
    settings["hooks"]["SessionStart"][0]["hooks"][0]["timeout"] = json!(9);
    shop.write(LOCAL, &settings.to_string());

    shop.ok(&["init"]);
    assert_eq!(text(&shop, LOCAL), settings.to_string());
    shop.ok(&["init", "--undo"]);
    assert_eq!(
        parsed(&shop, LOCAL),
        json!({
            "autoMemoryEnabled": true,
            "permissions": {"allow": ["Edit"]},
            "hooks": {"PreToolUse": [{"hooks": [own]}]},
        })
    );
}

#[test]
fn a_file_that_cannot_be_used_is_named_and_nothing_is_done() {
    let broken = [
        (LOCAL, "{,}"),
        (LOCAL, "[]"),
        (LOCAL, r#"{"hooks": []}"#),
        (STATE, "{} // mine"),
        (STATE, "{"),
    ];
    for (file, original) in broken {
        let home = Home::new();
        let shop = home.repository("shop");
        shop.write(file, original);
        let ran = shop.run(&["init", "--store", "../store"]);
        assert!(ran.code == 2 && ran.stderr.contains(file.trim_start_matches("../")), "{ran:?}");
        assert_eq!(text(&shop, file), original);
        let others = [LOCAL, STATE, "../store", ".git/memcore.json"]
            .into_iter()
            .filter(|other| *other != file);
        assert!(others.into_iter().all(|other| !shop.dir.join(other).exists()));
    }
}

#[test]
fn settings_that_the_client_could_not_read_are_refused_by_cause() {
    let home = Home::new();
    let shop = home.repository("shop");
    let saved: [(&[u8], &str); 4] = [
        (b"// mine\n{}", "no comments"),
        (b"{\"a\": 1,\n}", "stray commas"),
        (b"\xff\xfe{\0}\0", "not saved as UTF-8"),
        (b"{\"a\": \"caf\xe9\"}", "not saved as UTF-8"),
    ];
    for (bytes, cause) in saved {
        fs::write(shop.cd(".claude").dir.join("settings.local.json"), bytes).unwrap();
        let ran = shop.run(&["init"]);
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn warns_of_an_expiry_that_it_cannot_read() {
    let home = Home::new();
    let shop = home.repository("shop");
    let folder = ".claude/agent-memory/reviewer";
    shop.write(&format!("{folder}/freeze.md"), "---\nexpires: 01/02/2099\n---\nNo deploys.");
    for said in [shop.ok(&["init"]), shop.ok(&["import", folder])] {
        assert!(
            said.contains("warning freeze.md: the frontmatter's `expires` was ignored"),
            "{said}"
        );
    }
}

#[test]
fn a_failed_write_takes_back_the_earlier_ones() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.write(STATE, "{}");
    let mut permissions = fs::metadata(shop.dir.join(STATE)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(shop.dir.join(STATE), permissions).unwrap();
    assert!(shop.run(&["init"]).stderr.contains("read-only"));
    assert!(!shop.dir.join(LOCAL).exists() && !shop.dir.join(".git/memcore-init.json").exists());
}

#[test]
fn choices_reach_the_hook_and_server_and_outlast_a_repeat_and_a_move() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init"]);
    shop.ok(&["init", "--store", "kept", "--user", "ana", "--capture", "--workspace", "platform"]);
    let store = shop.dir.join("kept");
    fs::rename(&shop.dir, shop.home.join("moved")).unwrap();
    let shop = home.shell().cd("moved");
    assert_eq!(shop.json(&["init"])["workspace"], "platform");

    let groups = parsed(&shop, LOCAL)["hooks"]["SessionStart"].clone();
    assert_eq!(groups.as_array().unwrap().len(), 1);
    assert_eq!(
        groups[0]["hooks"][0]["args"],
        json!(["hook", "--store", store, "--user", "ana", "--capture"])
    );
    let projects = parsed(&shop, STATE)["projects"].clone();
    assert_eq!(projects.as_object().unwrap().len(), 1);
    let server = &projects[shop.dir.to_str().unwrap()]["mcpServers"]["memcore"];
    assert_eq!(server["args"], json!(["mcp", "--store", store, "--user", "ana"]));
    shop.ok(&["init", "--no-capture"]);
    assert!(!text(&shop, LOCAL).contains("--capture"));
}

#[test]
fn needs_a_repository_and_the_operator() {
    let home = Home::new();
    assert!(home.shell().run(&["init"]).stderr.contains("git init"));
    assert_eq!(
        home.repository("shop").with("CLAUDE_CODE_CHILD_SESSION", "1").run(&["init"]).code,
        4
    );
}

/// As the first release writes it. Never edit it.
const JOURNAL: &str = r#"{"format": 1, "excluded": "/ours\n", "edits": {
    "touched.json": {"left": "another hash", "original": {"start": 0, "end": 0, "text": ""}, "added": [
        {"entry": {"shape": "value", "keys": ["on"], "value": false}, "depth": 1, "replaced": true},
        {"entry": {"shape": "element", "keys": ["allow"], "value": "ours"}, "depth": 1, "replaced": null},
        {"entry": {"shape": "hook", "keys": ["hooks", "Stop"], "value": {"command": "memcore hook"}},
         "depth": 0, "replaced": null}]},
    "untouched.json": {"added": [], "original": {"start": 1, "end": 10, "text": " "}, "left": "HASH"}}}"#;

#[test]
fn the_first_releases_journal_is_undone_and_a_newer_one_is_refused() {
    let home = Home::new();
    let shop = home.repository("shop");
    let touched = json!({
        "on": false,
        "allow": ["theirs", "ours"],
        "hooks": {"Stop": [{"hooks": [{"command": "memcore hook"}]}]},
    });
    shop.write(LOCAL, &touched.to_string());
    let untouched = r#"{"ours": 1}"#;
    shop.write(STATE, untouched);
    shop.write(".git/info/exclude", "/theirs\n/ours\n");

    shop.write(".git/memcore-init.json", r#"{"format": 2, "edits": []}"#);
    for arguments in [&["init"][..], &["init", "--undo"]] {
        let refused = shop.run(arguments);
        assert!(refused.code == 7 && refused.stderr.contains("upgrade memcore"), "{refused:?}");
    }

    shop.write(
        ".git/memcore-init.json",
        &JOURNAL
            .replace("HASH", &blake3::hash(untouched.as_bytes()).to_hex())
            .replace("untouched.json", shop.home.join(".claude.json").to_str().unwrap())
            .replace("touched.json", LOCAL),
    );
    shop.ok(&["init", "--undo"]);
    assert_eq!(parsed(&shop, LOCAL), json!({"on": true, "allow": ["theirs"]}));
    assert_eq!([text(&shop, STATE), text(&shop, ".git/info/exclude")], ["{ }", "/theirs\n/ours\n"]);

    shop.ok(&["init"]);
    assert_eq!(parsed(&shop, ".git/memcore-init.json")["format"], 1);
}

#[test]
fn a_dry_run_says_when_the_workspaces_name_will_differ() {
    let home = Home::new();
    let shop = home.repository("shop");
    let warns = |flags: &[&str]| shop.ok(&[&["init"], flags].concat()).contains("will differ");
    let runs: [&[&str]; 4] =
        [&["--dry-run"], &["--dry-run", "--workspace", "shop"], &[], &["--dry-run"]];
    assert_eq!(runs.map(warns), [true, false, false, false]);
}
