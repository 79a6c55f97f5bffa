//! Which sessions are untrusted, whatever happens to their hooks.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::hook_support::{Client, Project};
use crate::mcp_support::{Server, call};

fn started(project: &Project, session_id: &str) -> Client {
    let client = project.client(session_id).with("CLAUDE_CODE_SESSION_ID", session_id);
    client.start("startup");
    client
}

/// Whether a write to the workspace takes effect, which the shell and MCP must agree on.
#[track_caller]
fn is_trusted(project: &Project, client: &Client) -> bool {
    let text = format!("Learned in {}.", client.fields["session_id"]);
    client.call("mcp__memcore__remember", json!({}));
    let mut write = call(1, "remember", json!({"text": text, "scope": "workspace"}));
    write["params"]["_meta"] = json!({"claudecode/toolUseId": "call"});
    let answer = Server::start(&project.shell, &[]).text(write);
    let note = client.shell.json(&["remember", &format!("Also: {text}"), "--scope", "workspace"]);
    assert_eq!(answer.starts_with("Proposed"), note["status"] == "proposed", "{answer}");
    note["status"] == "live"
}

fn fetched(client: &Client, event: &str, page: &str) -> String {
    client.payload(event, json!({"tool_name": "WebFetch", "tool_response": {"result": page}}))
}

#[test]
fn the_mark_is_made_before_the_call() {
    let project = Project::new();
    assert!(is_trusted(&project, &started(&project, "other")));
    let client = started(&project, "s");
    client.call("WebFetch", json!({"url": "https://example.invalid"}));
    assert!(!is_trusted(&project, &client));
}

#[test]
fn the_mark_is_made_while_the_state_is_locked_and_outlasts_a_clear() {
    let project = Project::new();
    let client =
        |id| project.client(id).with("CLAUDE_PID", "101").with("CLAUDE_CODE_SESSION_ID", id);
    client("first").start("startup");
    client("second").start("clear");
    let held: Vec<_> =
        project.state_files("").iter().map(|it| fs::File::open(it).unwrap()).collect();
    held.iter().for_each(|file| file.lock().unwrap());
    let ran =
        project.shell.run_with_input(&["hook"], fetched(&client("second"), "PostToolUse", ""));
    assert!(ran.code == 0 && !ran.stderr.is_empty(), "{ran:?}");
    held.iter().for_each(|file| file.unlock().unwrap());
    client("third").start("clear");
    assert!(!is_trusted(&project, &client("third")));
}

#[test]
fn an_event_that_cannot_be_read_may_have_been_a_web_call() {
    let project = Project::new();
    let late = started(&project, "late");
    let mut command = late.shell.command(env!("CARGO_BIN_EXE_memcore"));
    let mut hook = command.arg("hook").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _open = hook.stdin.take();
    assert!(hook.wait().unwrap().success());
    assert!(!is_trusted(&project, &late));

    let cut = started(&project, "cut");
    cut.shell.run_with_input(&["hook"], &fetched(&cut, "PostToolUse", "")[..20]);
    assert!(!is_trusted(&project, &cut));

    let huge = started(&project, "huge");
    huge.shell.run_with_input(&["hook"], fetched(&huge, "PostToolUse", &"é\n".repeat(2 << 20)));
    assert!(!is_trusted(&project, &huge));
}

#[cfg(unix)]
#[test]
fn the_mark_is_made_when_no_byte_can_be_written() {
    let project = Project::new();
    let client = started(&project, "s");
    project.shell.write("event.json", &fetched(&client, "PostToolUse", ""));
    let script = r#"trap '' XFSZ; ulimit -f 0; exec "$0" hook < event.json"#;
    let mut command = client.shell.command("sh");
    let ran = command.args(["-c", script, env!("CARGO_BIN_EXE_memcore")]).output().unwrap();
    assert!(ran.status.success() && !ran.stderr.is_empty(), "{ran:?}");
    assert!(!is_trusted(&project, &client));
}

#[test]
fn a_session_whose_state_is_damaged_is_untrusted() {
    let project = Project::new();
    let client = started(&project, "s");
    fs::write(&project.state_files("session")[0], "{\"lin").unwrap();
    assert!(!is_trusted(&project, &client));
}

#[test]
fn browsers_and_fetchers_mark_a_session_and_the_operator_has_the_last_word() {
    let project = Project::new();
    let mut sessions = 0..;
    let mut marks = |variable: (&str, &str), tool: &str, input: Value| {
        let client = started(&project, &sessions.next().unwrap().to_string());
        client.with(variable.0, variable.1).call(tool, input);
        client.shell.json(&["remember", "A note."])["untrusted"] == true
    };
    let usual = ("MEMCORE_TRUSTED_TOOLS", "");
    for (tool, is_web) in [
        ("mcp__browser__navigate", true),
        ("mcp__plugin_playwright_playwright__browser_snapshot", true),
        ("mcp__claude-in-chrome__get_page_text", true),
        ("mcp__fetch__fetch", true),
        ("mcp__kit__web_search", true),
        ("mcp__git__git_fetch", false),
        ("mcp__example__query", false),
    ] {
        assert_eq!(marks(usual, tool, json!({})), is_web, "{tool}");
    }
    let exempt = ("MEMCORE_TRUSTED_TOOLS", "WebSearch, mcp__browser");
    assert!(!marks(exempt, "mcp__browser__navigate", json!({})));
    assert!(!marks(exempt, "WebSearch", json!({})));
    assert!(marks(exempt, "mcp__browserbase__navigate", json!({})));
    let added = ("MEMCORE_UNTRUSTED_TOOLS", "mcp__mail__read*");
    assert!(marks(added, "mcp__mail__read_thread", json!({})));
    assert!(!marks(added, "mcp__mail__send", json!({})));
    let (commands, curl) =
        (("MEMCORE_UNTRUSTED_COMMANDS", "wget,curl"), json!({"command": "curl a"}));
    assert!(marks(commands, "Bash", curl.clone()));
    assert!(!marks(commands, "Bash", json!({"command": "man curl"})));
    assert!(!marks(usual, "Bash", curl));
}
