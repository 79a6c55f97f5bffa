//! Who the hook takes each context to be.

use memcore::{Identity, ScopeKind};
use serde_json::json;

use crate::hook_support::Project;

#[test]
fn the_agent_is_the_variable_else_the_clients_flag() {
    let project = Project::new();
    for agent in ["ann", "bob"] {
        project.memory(Identity::new().agent(agent)).remember(format!("Kept by {agent}.")).unwrap();
    }
    let flagged =
        project.client("a").field("agent_type", "bob").with("MEMCORE_AGENT", "").start("startup");
    assert!(flagged.contains("Kept by bob") && !flagged.contains("Kept by ann"));
    let named = project
        .client("b")
        .field("agent_type", "bob")
        .with("MEMCORE_AGENT", "ann")
        .start("startup");
    assert!(named.contains("Kept by ann") && !named.contains("Kept by bob"));
    assert_eq!(project.client("c").start("startup"), "");
}

#[test]
fn session_memory_follows_clear_and_resume_but_no_other_start() {
    let project = Project::new();
    project.memory(Identity::new().session("first")).remember("Step three is next.").unwrap();
    let is_kept = |id, pid, source| {
        project.client(id).with("CLAUDE_PID", pid).start(source).contains("Step three")
    };
    assert!(is_kept("first", "101", "startup"));
    assert!(!is_kept("neighbour", "102", "startup"));
    assert!(is_kept("second", "101", "clear"));
    assert!(!is_kept("neighbour-2", "102", "clear"));
    assert!(is_kept("second", "101", "compact"));
    is_kept("second", "103", "resume");
    assert!(is_kept("third", "103", "clear"));
    assert!(!is_kept("forked", "103", "fork"));
    assert!(!is_kept("new", "101", "startup"));
}

#[test]
fn a_subagent_is_an_agent_only_if_its_definition_says_so() {
    let project = Project::new();
    let define = |shell: &crate::support::Shell, file: &str, text: &str| {
        shell.write(&format!(".claude/agents/{file}.md"), text);
    };
    define(
        &project.shell,
        "team/any",
        "\u{feff}---\r\nname: \"keeper\"\r\nabout: a: b\r\nmemory: project # why\r\n---\r\n",
    );
    define(&project.shell, "plain", "---\nname: plain\n---\nmemory: user\n");
    define(&project.shell, "lead", "---\nname: lead\nmemory: project\n---\n");
    define(&project.home.shell(), "plain", "---\nname: plain\nmemory: user\n---\n");
    define(&project.home.shell(), "rover", "---\nname: rover\nmemory: user\n---\n");
    for agent in ["lead", "keeper", "plain", "rover"] {
        project.memory(Identity::new().agent(agent)).remember(format!("Kept by {agent}.")).unwrap();
    }
    project
        .memory(Identity::new().agent("lead").session("s").home(ScopeKind::Session))
        .remember("Kept by s.")
        .unwrap();
    project.shared().remember("Known to all.").unwrap();

    let parent = project.client("s").with("MEMCORE_AGENT", "lead");
    assert_eq!(parent.start("startup").matches("Kept by").count(), 2);
    for (kind, has_memory) in
        [("keeper", true), ("rover", true), ("plain", false), ("lead", false), ("Plan", false)]
    {
        let briefing = parent.subagent(kind, kind).context("SubagentStart", json!({}));
        assert!(briefing.contains("Known to all."), "{kind}");
        assert_eq!(briefing.matches("Kept by").count(), usize::from(has_memory), "{kind}");
        assert_eq!(briefing.contains(&format!("Kept by {kind}")), has_memory, "{kind}");
    }
}
