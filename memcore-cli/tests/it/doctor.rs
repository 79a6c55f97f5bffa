use std::fs;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Home, Shell};

const LOCAL: &str = ".claude/settings.local.json";
const STATE: &str = "../.claude.json";

fn findings(shell: &Shell) -> Vec<Value> {
    let ran = shell.run(&["doctor", "--json"]);
    let findings =
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["findings"].as_array().unwrap().clone();
    assert_eq!(
        ran.code,
        if findings.iter().any(|finding| finding["status"] == "problem") { 8 } else { 0 }
    );
    assert!(
        findings.iter().all(|finding| finding["remedy"].is_string() == (finding["status"] != "ok"))
    );
    findings
}

/// The checks that are not ok, but for those that depend on the machine that the tests run on.
pub fn amiss(shell: &Shell) -> Vec<String> {
    let amiss = findings(shell).into_iter().filter(|it| {
        it["status"] != "ok" && it["check"] != "durability" && it["check"] != "client"
    });
    amiss
        .map(|it| format!("{} {}", it["status"].as_str().unwrap(), it["check"].as_str().unwrap()))
        .collect()
}

pub fn edit(shell: &Shell, path: &str, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_slice(&fs::read(shell.dir.join(path)).unwrap()).unwrap();
    change(&mut value);
    shell.write(path, &value.to_string());
}

#[test]
fn init_mends_all_that_a_new_repository_lacks() {
    let home = Home::new();
    let shop = home.repository("shop");
    let lacking = [
        "problem store",
        "problem workspace",
        "problem hooks",
        "problem server",
        "warning tools",
        "problem auto-memory",
    ];
    assert_eq!(amiss(&shop), lacking);
    assert!(shop.run(&["doctor"]).stdout.contains("remedy: run `memcore init`"));
    assert_eq!(amiss(&shop.with("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")), lacking[..5]);
    shop.ok(&["init"]);
    assert_eq!(amiss(&shop.worktree("topic")), [""; 0]);
    assert_eq!(amiss(&home.shell()), ["warning workspace"]);

    fs::rename(&shop.dir, shop.home.join("moved")).unwrap();
    let moved = home.shell().cd("moved");
    assert_eq!(amiss(&moved), ["problem server"]);
    moved.ok(&["init"]);
    assert_eq!(amiss(&moved), [""; 0]);
}

#[test]
fn each_fault_in_the_wiring_is_found() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init"]);
    let project = format!("/projects/{}", shop.dir.to_str().unwrap().replace('/', "~1"));
    let server = format!("{project}/mcpServers/memcore");
    let faults = [
        (LOCAL, "/hooks", "Stop", json!([]), "problem hooks"),
        (LOCAL, "/hooks/PreToolUse/0", "matcher", json!("Bash"), "problem hooks"),
        (LOCAL, "/hooks/Stop/0/hooks/0", "command", json!("/gone/memcore"), "problem hooks"),
        (LOCAL, "", "disableAllHooks", json!(true), "problem hooks"),
        (LOCAL, "", "autoMemoryEnabled", json!(true), "problem auto-memory"),
        (LOCAL, "/permissions", "deny", json!(["mcp__memcore__*"]), "problem tools"),
        (LOCAL, "/permissions", "ask", json!(["mcp__memcore__forget"]), "warning tools"),
        (LOCAL, "/permissions", "deny", json!(["mcp__*"]), "problem tools"),
        (LOCAL, "/hooks/Stop/0/hooks/0", "args", json!(["hook", "--user=x"]), "problem hooks"),
        (LOCAL, "", "env", json!({"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "0"}), "problem auto-memory"),
        (STATE, &server, "args", json!([]), "problem server"),
        (STATE, &project, "disabledMcpServers", json!(["memcore"]), "problem server"),
        (STATE, &server, "args", json!(["mcp", "--store=/other"]), "problem server"),
        (STATE, &server, "alwaysLoad", json!(false), "warning server"),
    ];
    for (file, object, key, value, expected) in faults {
        let sound = fs::read_to_string(shop.dir.join(file)).unwrap();
        edit(&shop, file, |whole| whole.pointer_mut(object).unwrap()[key] = value);
        assert_eq!(amiss(&shop), [expected], "{key}");
        shop.write(file, &sound);
    }
    let again =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "memcore hook"}]}]}});
    shop.write("../.claude/settings.json", &again.to_string());
    assert!(shop.run(&["doctor"]).stdout.contains("runs more than once on Stop"));
    shop.write("../.claude/settings.json", "{");
    assert_eq!(amiss(&shop), ["problem settings"]);
}

#[test]
fn the_store_that_the_agents_use_is_the_one_checked() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init", "--store", "../store"]);
    assert_eq!(amiss(&shop), [""; 0]);
    assert_eq!(amiss(&shop.with("MEMCORE_STORE", "other")), ["warning store"]);
    let store = shop.home.join("store");
    let shop = shop.with("MEMCORE_STORE", store.to_str().unwrap());
    assert_eq!(amiss(&shop), [""; 0]);
    #[cfg(unix)]
    {
        fs::set_permissions(&store, fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(amiss(&shop), ["problem permissions"]);
        fs::set_permissions(&store, fs::Permissions::from_mode(0o700)).unwrap();
    }
    fs::write(store.join("store.redb"), "not a database".repeat(1000)).unwrap();
    assert_eq!(amiss(&shop), ["problem store"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_store_that_a_restart_would_lose_is_a_problem() {
    let home = Home::new();
    let shell = home.shell();
    let durability = |shell: &Shell| {
        let findings =
            findings(shell).into_iter().filter(|finding| finding["check"] == "durability");
        findings
            .map(|finding| format!("{} {}", finding["status"], finding["message"]))
            .collect::<String>()
    };
    std::os::unix::fs::symlink("/dev/shm", shell.dir.join("link")).unwrap();
    let in_memory = durability(&shell.with("MEMCORE_STORE", "link/no-such-store"));
    assert!(in_memory.starts_with("\"problem\"") && in_memory.contains("tmpfs"), "{in_memory}");
    assert!(
        durability(&shell.with("MEMCORE_STORE", "/tmp/no-such-store")).starts_with("\"problem\"")
    );

    let remote =
        shell.with("CLAUDE_CODE_REMOTE_MEMORY_DIR", shell.cd("kept").dir.to_str().unwrap());
    assert!(durability(&remote).contains("REMOTE_MEMORY_DIR"));
    assert!(
        !durability(&remote.with("MEMCORE_STORE", "kept/memcore")).contains("REMOTE_MEMORY_DIR")
    );
}

#[test]
fn a_failed_hook_is_reported() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init"]);
    assert_eq!(shop.run_with_input(&["hook"], "{not json").code, 0);
    assert_eq!(amiss(&shop), ["problem hook-failures"]);
}

/// The statuses of a check's findings, and "note" for each of its notes.
fn outcomes(shell: &Shell, check: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(&shell.run(&["doctor", "--json"]).stdout).unwrap();
    let all = ["findings", "notes"].into_iter().flat_map(|list| report[list].as_array().unwrap());
    all.filter(|it| it["check"] == check)
        .map(|it| it["status"].as_str().unwrap_or("note").to_owned())
        .collect()
}

#[test]
fn what_could_not_be_read_is_not_called_ok() {
    let home = Home::new();
    let shop = home.repository("shop");
    shop.ok(&["init"]);
    let checks = ["hooks", "server", "tools", "auto-memory"];
    assert_eq!(checks.map(|check| outcomes(&shop, check)), [["ok"]; 4]);
    shop.write(".claude/settings.json", "{");
    assert_eq!(checks.map(|check| outcomes(&shop, check)), [["note"]; 4]);
}

#[test]
fn a_client_that_is_too_old_is_named_by_init_and_doctor() {
    let home = Home::new();
    let shop = home.repository("shop");
    let versions = [
        ("2.1.322 (Claude Code)", "problem"),
        ("2.1.99 (Claude Code)", "problem"),
        ("2.1.323 (Claude Code)", "warning"),
        ("2.1.332 (Claude Code)", "ok"),
        ("2.10.0-beta", "ok"),
        ("no such flag", "note"),
    ];
    for (version, expected) in versions {
        let shell = shop.with_program("claude", &format!("echo '{version}'"));
        let names_the_least = shell.ok(&["init"]).contains("2.1.323 or later");
        assert_eq!(names_the_least, matches!(expected, "problem" | "note"), "{version}");
        assert_eq!(outcomes(&shell, "client"), [expected], "{version}");
    }
}

#[test]
fn a_subagent_with_memory_and_no_tool_to_save_is_named() {
    let home = Home::new();
    let shop = home.repository("shop");
    let definitions = [
        ("memory: project\ntools: Read, Grep", true),
        ("tools: [\"Read\", mcp__memcore__recall]\r\nmemory: user", true),
        ("memory: local\ntools:\n  - Read\n  # - mcp__memcore\ndescription: mcp__memcore", true),
        ("memory: project\ndisallowedTools: mcp__memcore", true),
        ("memory: project\ntools: Read, mcp__memcore", false),
        ("memory: project\ntools:\n- Read\n- 'mcp__memcore__remember'", false),
        ("memory: project", false),
        ("tools: Read", false),
    ];
    for (fields, is_named) in definitions {
        shop.write(".claude/agents/team/r.md", &format!("---\nname: critic\n{fields}\n---\nHelp."));
        let said = shop.ok(&["init"]);
        assert_eq!(said.contains("\"critic\"") && said.contains("r.md"), is_named, "{fields}");
        assert_eq!(outcomes(&shop, "subagents"), [if is_named { "warning" } else { "ok" }]);
    }
}

#[test]
fn the_store_is_hidden_on_request_and_doctor_says_what_holds() {
    let home = Home::new();
    let shop = home.repository("shop");
    assert!(shop.ok(&["init"]).contains("--hide-store"));
    assert_eq!(outcomes(&shop, "sandbox"), ["note"]);
    shop.write("../.claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);
    assert_eq!(outcomes(&shop, "sandbox"), ["warning"]);

    shop.ok(&["init", "--hide-store"]);
    assert_eq!(outcomes(&shop, "sandbox"), ["ok"]);
    let store = shop.home.join("moved");
    shop.ok(&["init", "--store", store.to_str().unwrap()]);
    let settings = crate::init::parsed(&shop, LOCAL);
    assert_eq!(settings["sandbox"]["filesystem"]["denyRead"], json!([store]));
    assert_eq!(settings["permissions"]["deny"], json!([format!("Read(/{}/**)", store.display())]));
    shop.write("../.claude/settings.json", "{}");
    assert_eq!(outcomes(&shop, "sandbox"), ["warning"]);

    // This is how the sandbox shows it to a command.
    fs::remove_dir_all(&store).unwrap();
    fs::create_dir(&store).unwrap();
    let agent = shop.with("CLAUDECODE", "1").with("CLAUDE_CODE_SESSION_ID", "one");
    let ran = agent.run(&["remember", "It would be lost."]);
    assert!(ran.code == 1 && ran.stderr.contains("MCP tools"), "{ran:?}");

    shop.ok(&["init", "--no-hide-store"]);
    assert!(!crate::init::text(&shop, LOCAL).contains("deny"));
}
