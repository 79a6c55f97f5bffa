//! `init` and `doctor` for the clients that are wired per user.

use std::fs;

use serde_json::{Value, json};

use crate::init::{LOCAL, parsed, text};
use crate::support::{Home, Shell};

const ALL: &str = "--client=codex,gemini,opencode,copilot";
const CONFIG: &str = "../.codex/config.toml";
const GEMINI: &str = "../.gemini/settings.json";
const USERS_FILES: [(&str, &str); 4] = [
    (CONFIG, "# Mine.\r\nmodel  =  'm'\r\n\r\n[mcp_servers.other]\r\ncommand = \"other\""),
    ("../.codex/hooks.json", "{\"hooks\":{\"Stop\":[{\"hooks\":[{\"command\":\"say done\"}]}]}}"),
    (GEMINI, "{\n\t// Mine.\n\t\"ui\": {\"theme\": \"Ayu\"} /* Dark. */\n}\n"),
    ("../.copilot/mcp-config.json", "\u{feff}{ \"mcpServers\": {} }"),
];

/// Every path in the home, apart from the repositories and the store.
fn listing(shell: &Shell) -> String {
    let script = "find . -path ./shop -prune -o -path ./.local -prune -o -print | sort";
    let output = shell.cd(&shell.home).command("sh").args(["-c", script]).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

/// The problems and warnings of one check.
fn findings(shell: &Shell, check: &str) -> String {
    let report: Value = serde_json::from_str(&shell.run(&["--json", "doctor"]).stdout).unwrap();
    let all = report["findings"].as_array().unwrap().iter();
    all.filter(|it| it["check"] == check && it["status"] != "ok").map(Value::to_string).collect()
}

#[test]
fn the_users_settings_keep_every_byte_and_come_back_whole() {
    let home = Home::new();
    let shop = home.repository("shop");
    USERS_FILES.iter().for_each(|(file, content)| shop.write(file, content));
    let before = listing(&shop);
    shop.ok(&["init", ALL, "--dry-run"]);
    assert_eq!(listing(&shop), before);

    let done = shop.json(&["init", ALL]);
    assert_eq!(done["clients"], json!(["codex", "gemini", "opencode", "copilot"]));
    assert!(!shop.dir.join(LOCAL).exists());
    for (file, content) in USERS_FILES {
        let now = text(&shop, file);
        let mut kept = now.chars();
        assert!(
            now.contains("memcore") && content.chars().all(|c| kept.any(|it| it == c)),
            "{now}"
        );
    }
    assert!(!text(&shop, CONFIG).contains("trust"));
    let again = shop.json(&["init", "--client=codex"]);
    assert!(again["files"].as_array().unwrap().iter().all(|it| it["change"] == "unchanged"));

    shop.ok(&["init", "--undo"]);
    assert_eq!(listing(&shop), before);
    USERS_FILES.iter().for_each(|(file, content)| assert_eq!(text(&shop, file), *content));
    assert!(shop.ok(&["init", "--undo"]).contains("nothing to undo"));
}

#[test]
fn an_undo_keeps_what_was_added_since() {
    let home = Home::new();
    let shop = home.repository("shop");
    for (added, left) in [
        ("\n[hooks.state.a]\nx = 1\n", "[tui]\na = 1\n\n[hooks.state.a]\nx = 1\n"),
        ("enabled = true\n[mcp_servers.memcore.env]\nA = '1'\n", "[tui]\na = 1\n"),
    ] {
        shop.write(CONFIG, "[tui]\na = 1\n");
        shop.ok(&["init", ALL]);
        shop.write(CONFIG, &(text(&shop, CONFIG) + added));
        shop.write(GEMINI, &text(&shop, GEMINI).replacen('{', "{\"mine\": 1,", 1));
        shop.ok(&["init", "--undo"]);
        assert_eq!(text(&shop, CONFIG), left);
        assert_eq!(parsed(&shop, GEMINI), json!({"mine": 1}));
        fs::remove_file(shop.dir.join(GEMINI)).unwrap();
    }
}

#[test]
fn the_settings_go_with_the_last_repository_that_uses_them() {
    let home = Home::new();
    let [shop, blog, gone] = ["shop", "blog", "gone"].map(|name| home.repository(name));
    shop.ok(&["init", "--client=codex", ".", "../blog", "../gone"]);
    fs::remove_dir_all(&gone.dir).unwrap();
    assert!(shop.ok(&["init", "--undo"]).contains("other repositories use it"));
    assert_eq!(findings(&blog, "codex"), "");
    blog.ok(&["init", "--undo"]);
    assert!(!shop.home.join(".codex").exists());
}

#[test]
fn a_choice_reaches_every_client_and_outlasts_the_undoing_of_one() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init", "--capture"]);
    shop.ok(&["init", "--client=gemini", "--store=../elsewhere", "--fleet=ours"]);
    assert!(text(&shop, LOCAL).contains("elsewhere"));
    shop.ok(&["init", "--undo", "--client=claude-code"]);
    assert!(!shop.dir.join(LOCAL).exists());
    let done = shop.json(&["init", "--client=gemini"]);
    assert_eq!((&done["capture"], &done["fleet"]), (&json!(true), &json!("ours")));
    assert!(done["store"].as_str().unwrap().ends_with("elsewhere"));
    assert_eq!(findings(&shop, "hooks") + &findings(&shop, "gemini"), "");
}

#[test]
fn a_file_that_cannot_be_wired_is_named_and_nothing_changes() {
    for (file, content, cause) in [
        (CONFIG, "key = 'hunter2", "not valid TOML"),
        (CONFIG, "mcp_servers = {}", "inline"),
        (CONFIG, "[mcp_servers.memcore]\ncommand = 'memcore'", "did not write"),
        (GEMINI, r#"{"mcpServers": {"memcore": {"command": "memcore"}}}"#, "did not write"),
        (GEMINI, "{", "not valid JSON"),
        ("../.config/opencode/plugins/memcore.js", "// Mine.", "did not write"),
    ] {
        let home = Home::new();
        let shop = home.repository("shop");
        shop.write(file, content);
        let before = listing(&shop);
        let ran = shop.run(&["init", ALL]);
        assert!(ran.stderr.contains(cause) && ran.stderr.contains(&file[3..]), "{ran:?}");
        assert!(!ran.stderr.contains("hunter2"));
        assert_eq!((ran.code, listing(&shop), text(&shop, file)), (2, before, content.into()));
    }
}

#[test]
fn plain_init_names_the_other_clients_and_leaves_them_alone() {
    let home = Home::new();
    let shop = home.repository("shop").with_program("codex", "exit 1");
    shop.write(GEMINI, "{}");
    let report = shop.ok(&["init"]);
    assert!(report.contains("--client codex") && report.contains("--client gemini"), "{report}");
    assert_eq!(text(&shop, GEMINI), "{}");
    assert_eq!(shop.run(&["init", "--client=emacs"]).code, 2);
}

#[test]
fn geminis_memory_is_imported_beside_notes_of_the_same_name() {
    let home = Home::new();
    let shop = home.repository("shop");
    let (linked, other) = (shop.worktree("fix"), home.repository("other"));
    let projects = [(&shop, "shop"), (&linked, "fix"), (&other, "other")];
    for (_, slug) in projects {
        let folder = format!("../.gemini/tmp/{slug}/memory");
        shop.write(&format!("{folder}/deploys.md"), &format!("Deploys, by {slug}."));
        shop.write(&format!("{folder}/MEMORY.md"), "- [Deploys](deploys.md) — When to ship\n");
    }
    let slugs = projects.map(|(shell, slug)| (shell.dir.to_str().unwrap().to_owned(), json!(slug)));
    let slugs = json!({"projects": serde_json::Map::from_iter(slugs)});
    shop.write("../.gemini/projects.json", &slugs.to_string());
    shop.remember(&["Deploys, by hand.", "--path=deploys.md"]);
    for _ in 0..2 {
        shop.ok(&["init", "--client=gemini"]);
        assert_eq!(shop.texts(), ["Deploys, by fix.", "Deploys, by hand.", "Deploys, by shop."]);
    }
    assert_eq!(shop.json(&["show", "gemini/shop/deploys.md"])["summary"], "When to ship");
}

#[test]
fn doctor_finds_what_defeats_each_client() {
    for (client, file, from, to, finding) in [
        ("codex", "../.codex/hooks.json", "PreToolUse", "Unused", "lacks or has altered"),
        ("codex", CONFIG, "args", "enabled = false\nargs", "server is disabled"),
        ("gemini", GEMINI, "{", r#"{"hooksConfig": {"enabled": false},"#, "turned off"),
        ("gemini", GEMINI, "{", r#"{"mcp": {"allowed": ["other"]},"#, "not allowed"),
        ("copilot", "../.copilot/mcp-config.json", "memcore", "old", "lacks or has altered"),
        ("opencode", "../.config/opencode/plugins/memcore.js", "5000", "1", "has altered"),
    ] {
        let home = Home::new();
        let shop = home.repository("shop");
        shop.ok(&["init", "--client", client]);
        assert_eq!(findings(&shop, client), "");
        shop.write(file, &text(&shop, file).replacen(from, to, 1));
        assert!(findings(&shop, client).contains(finding), "{client}: {finding}");
    }
}

#[test]
fn doctor_names_a_disabled_server_a_move_and_a_damaged_record() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init", ALL]);
    shop.write("opencode.json", r#"{"mcp": {"memcore": {"enabled": false}}}"#);
    shop.write("../.gemini/mcp-server-enablement.json", r#"{"memcore": {"enabled": false}}"#);
    for client in ["opencode", "gemini"] {
        assert!(findings(&shop, client).contains("server is disabled"), "{client}");
    }
    let moved = shop.cd(shop.home.join("moved"));
    fs::rename(&shop.dir, &moved.dir).unwrap();
    assert!(findings(&moved, "copilot").contains("has moved"));
    moved.write(".git/memcore-clients.json", "{");
    assert!(findings(&moved, "clients").contains("memcore-clients.json"));
}

#[test]
fn an_undo_keeps_a_comment_beside_our_entries_and_needs_no_record_of_them() {
    let home = Home::new();
    let shop = home.repository("shop");
    let journal = shop.home.join(".gemini/memcore-init.json");
    for is_lost in [false, true] {
        shop.write(GEMINI, r#"{"n":1,"hooks":{"BeforeTool":[{"hooks":[]} /* a */ ] /* b */ }}"#);
        shop.ok(&["init", "--client=gemini"]);
        shop.write(GEMINI, &text(&shop, GEMINI).replacen('1', "2", 1));
        if is_lost {
            fs::remove_file(&journal).unwrap();
            shop.ok(&["init", "--client=gemini"]);
        }
        shop.ok(&["init", "--undo"]);
        let left = text(&shop, GEMINI);
        assert!(left.contains("/* a */") && left.contains("/* b */"), "{left}");
        assert!(!left.contains("memcore"), "{left}");
    }
    shop.ok(&["init", "--client=gemini"]);
    fs::remove_file(&journal).unwrap();
    assert!(shop.ok(&["init", "--undo"]).contains("settings remain"));
}
