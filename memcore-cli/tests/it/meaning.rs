//! The command and the MCP server with an embedder that is a program.

use serde_json::json;

use crate::hook_support::Project;
use crate::mcp_support::{Server, call};
use crate::support::Shell;

/// It knows one subject, and notes each time that it starts.
const EMBEDDER: &str = r#"echo started >> "$HOME/starts"
exec python3 -c '
import json, sys
print(json.dumps({"model": sys.argv[1]}), flush=True)
for line in sys.stdin:
    about = [("Refund" in it or "money" in it) for it in json.loads(line)["texts"]]
    print(json.dumps({"vectors": [[int(it), int(not it)] for it in about]}), flush=True)
' "$1""#;
const REFUNDS: &str = "Refunds take 14 days.";

fn project() -> (Project, Shell) {
    let project = Project::new();
    let shell = project.shell.with_program("embedder", EMBEDDER);
    (project, shell)
}

fn starts(shell: &Shell) -> usize {
    std::fs::read_to_string(shell.home.join("starts")).unwrap_or_default().lines().count()
}

fn set_up(shell: &Shell) {
    let file = json!({"workspace": "shop", "trunk": "main", "embedder": "embedder 'my model'"});
    shell.write(".git/memcore.json", &file.to_string());
}

#[test]
fn embed_catches_up_and_the_flag_and_the_variable_go_before_the_setting() {
    let (_project, shell) = project();
    shell.remember(&[REFUNDS]);
    let refusal = shell.run(&["embed"]);
    assert!(refusal.code == 2 && refusal.stderr.contains("no embedder is set up"), "{refusal:?}");

    set_up(&shell);
    assert_eq!(shell.ok(&["embed", "--dry-run"]), "Would embed 1 record with my model.\n");
    assert_eq!(shell.ok(&["embed"]), "Embedded 1 record with my model.\n");
    assert_eq!(shell.json(&["recall", "money"])[0]["why"], "is close in meaning");
    assert_eq!(shell.run(&["recall", "money", "--embedder=none"]).code, 1);
    let other = shell.with("MEMCORE_EMBEDDER", "embedder other");
    assert_eq!(
        other.json(&["embed", "--prune"]),
        json!({"model": "other", "embedded": 1, "withheld": 0, "remaining": 0})
    );
    assert_eq!(shell.json(&["embed", "--dry-run"])["remaining"], 1);
    assert_eq!(shell.run(&["list", "--embedder='open"]).code, 2);
}

#[test]
fn a_dead_embedder_is_a_warning() {
    let (_project, shell) = project();
    let shell = shell.with("MEMCORE_EMBEDDER", "false");
    for verb in ["remember", "recall"] {
        let ran = shell.run(&[verb, REFUNDS]);
        let warns = ran.stderr.contains("because the embedder ended without answering");
        assert!(ran.code == 0 && warns, "{ran:?}");
    }
    assert_eq!(shell.run(&["embed"]).code, 8);
}

#[test]
fn the_server_starts_it_once_and_the_hook_never() {
    let (_project, shell) = project();
    set_up(&shell);
    let mut server = Server::start(&shell, &["--agent=a"]);
    server.text(call(1, "remember", json!({"text": REFUNDS, "scope": "workspace"})));
    assert!(server.text(call(2, "recall", json!({"query": "money"}))).contains(REFUNDS));
    assert_eq!(starts(&shell), 1);

    let client = shell.with("MEMCORE_EMBEDDER", "embedder 'my model'");
    let event = json!({
        "session_id": "s", "cwd": shell.dir, "hook_event_name": "UserPromptSubmit",
        "prompt": "How many days do refunds take?",
    });
    assert!(client.run_with_input(&["hook"], event.to_string()).stdout.contains(REFUNDS));
    assert_eq!(starts(&shell), 1);
}

#[test]
fn an_agents_shell_uses_the_embedder_and_cannot_name_another() {
    let (_project, shell) = project();
    set_up(&shell);
    shell.remember(&[REFUNDS]);
    let agent = shell.with("CLAUDECODE", "1").with("CLAUDE_CODE_SESSION_ID", "s");
    assert!(agent.ok(&["recall", "money"]).contains(REFUNDS));
    let before = starts(&shell);
    assert_eq!(agent.run(&["recall", "money", "--embedder=embedder other"]).code, 4);
    assert_eq!(starts(&shell), before);
}
