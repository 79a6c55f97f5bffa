//! Who the command acts as when an agent runs it through its shell.

use memcore::Identity;
use serde_json::json;

use crate::hook_support::{Client, Project};
use crate::support::Shell;

fn shell_of(project: &Project, session_id: &str) -> Shell {
    project.shell.with("CLAUDECODE", "1").with("CLAUDE_CODE_SESSION_ID", session_id)
}

fn command(client: &Client, event: &str, id: &str, is_background: bool) {
    let input = json!({"command": "./script", "run_in_background": is_background});
    client.send(event, json!({"tool_name": "Bash", "tool_input": input, "tool_use_id": id}));
}

#[test]
fn it_has_the_clients_agent_the_first_session_and_the_untrusted_mark() {
    let project = Project::new();
    let client = |id| project.client(id).with("CLAUDE_PID", "101").field("agent_type", "bob");
    client("first").start("startup");
    let note = shell_of(&project, "first").json(&[
        "remember",
        "Step three is next.",
        "--scope",
        "session",
    ]);
    assert_eq!((&note["author"]["agent"], &note["untrusted"]), (&json!("bob"), &json!(false)));
    client("first").subagent("1", "Explore").send("PostToolUse", json!({"tool_name": "WebFetch"}));
    client("first").subagent("1", "Explore").send("SubagentStop", json!({}));
    client("second").start("clear");

    let shell = shell_of(&project, "second");
    assert!(shell.ok(&["list"]).contains("Step three"));
    assert_eq!(shell.json(&["remember", "Read on a page."])["untrusted"], true);
    assert_eq!(shell.with("MEMCORE_AGENT", "ann").run(&["list"]).code, 4);
    let flagged = shell.with("MEMCORE_STORE", "elsewhere");
    assert!(
        flagged.ok(&["list", "--store", project.location.to_str().unwrap()]).contains("Step three")
    );
}

#[test]
fn a_subagents_shell_is_its_own_or_is_refused() {
    let project = Project::new();
    project.memory(Identity::new().agent("lead")).remember("Kept by the parent.").unwrap();
    project.memory(Identity::new().session("s/1")).remember("Kept by the child.").unwrap();
    let parent = project.client("s").field("agent_type", "lead");
    let child = parent.subagent("1", "Explore");
    let seen = || {
        let ran = shell_of(&project, "s").run(&["list"]);
        (ran.code, ran.stdout.contains("the parent"), ran.stdout.contains("the child"))
    };
    let (as_parent, as_child, refused) = ((0, true, false), (0, false, true), (4, false, false));
    parent.start("startup");
    assert_eq!(seen(), as_parent);
    child.send("SubagentStart", json!({}));
    assert_eq!(seen(), refused);
    command(&child, "PreToolUse", "a", false);
    assert_eq!(seen(), as_child);
    command(&parent, "PreToolUse", "b", false);
    assert_eq!(seen(), refused);
    command(&child, "PostToolUse", "a", false);
    assert_eq!(seen(), as_parent);

    command(&child, "PreToolUse", "c", true);
    command(&child, "PostToolUse", "c", true);
    assert_eq!(seen(), refused);
    parent.send("Stop", json!({"background_tasks": [{}]}));
    assert_eq!(seen(), as_child);
    parent.send("Stop", json!({"background_tasks": []}));
    assert_eq!(seen(), as_parent);
}
