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

#[test]
fn an_old_command_does_not_vouch_for_a_shell_whose_hook_was_lost() {
    let project = Project::new();
    let code = |id| shell_of(&project, id).run(&["list", "--scope", "session"]).code;
    for (id, is_background) in [("background", true), ("never ended", false)] {
        let parent = project.client(id);
        command(&parent, "PreToolUse", "a", is_background);
        assert_eq!(code(id), 0);
        parent.subagent("1", "Explore").send("SubagentStart", json!({}));
        assert_eq!(code(id), 4, "{id}");
    }

    let parent = project.client("unannounced");
    parent.call("Agent", json!({}));
    assert_eq!(code("unannounced"), 4);
    parent.send("PostToolUse", json!({"tool_name": "Agent", "tool_use_id": "call"}));
    assert_eq!(code("unannounced"), 0);

    let parent = project.client("busy");
    parent.subagent("1", "Explore").send("SubagentStart", json!({}));
    command(&parent, "PreToolUse", "a", false);
    assert_eq!(code("busy"), 0);
    shell_of(&project, "busy").run_with_input(&["hook"], "{\"cut\": ");
    assert_eq!(code("busy"), 4);
}

#[test]
fn an_ides_own_terminal_is_the_operators() {
    let project = Project::new();
    let terminal = project.shell.with("CLAUDECODE", "1");
    assert_eq!(terminal.run(&["scopes"]).code, 0);
    assert_eq!(terminal.with("CLAUDE_CODE_CHILD_SESSION", "1").run(&["scopes"]).code, 4);
}
