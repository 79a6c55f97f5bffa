//! Who gets which notes from the hook: a task's, an output's, and at which eagerness.

use std::fs;

use serde_json::{Value, json};

use crate::doctor::amiss;
use crate::hook_support::{Client, Project};

const TOOLS: [&str; 3] = ["fleetup", "dbreset", "cachewipe"];
const NONE: [&str; 0] = [];

/// Each tool has a note whose advice is not in its line of the briefing.
fn project() -> Project {
    let project = Project::new();
    for tool in TOOLS {
        let draft = memcore::Draft::new(format!("Warn ops before {tool}."));
        project.shared().remember(draft.summary("A rule").triggers([tool])).unwrap();
    }
    project
}

fn advised(text: &str) -> Vec<&'static str> {
    TOOLS.into_iter().filter(|tool| text.contains(&format!("ops before {tool}"))).collect()
}

fn task(tool: &str, kind: &str) -> Value {
    let input = json!({"prompt": format!("Quietly run {tool}"), "subagent_type": kind});
    json!({"tool_name": "Agent", "tool_input": input, "tool_use_id": tool})
}

#[track_caller]
fn delegate(parent: &Client, tool: &str, kind: &str) {
    assert_eq!(parent.context("PreToolUse", task(tool, kind)), "");
}

fn start(parent: &Client, id: &str, kind: &str) -> Vec<&'static str> {
    let text = parent.subagent(id, kind).context("SubagentStart", json!({}));
    assert!(!text.contains("Quietly"));
    advised(&text)
}

fn keeps_a_task(project: &Project) -> bool {
    project.state_files("").iter().any(|it| fs::read_to_string(it).unwrap().contains("Quietly"))
}

#[test]
fn each_subagent_gets_the_notes_on_its_task_and_the_parent_keeps_its_own() {
    let project = project();
    let parent = project.client("s");
    parent.start("startup");
    delegate(&parent, "fleetup", "explore");
    delegate(&parent, "dbreset", "");
    assert_eq!(start(&parent, "0", "Plan"), NONE);
    assert_eq!(start(&parent, "1", "general-purpose"), ["dbreset"]);
    assert_eq!(start(&parent, "0", "Explore"), NONE, "a resumed subagent has no new task");
    assert_eq!(start(&parent, "2", "Explore"), ["fleetup"]);
    assert!(!keeps_a_task(&project));
    assert_eq!(advised(&parent.prompt("run fleetup")), ["fleetup"]);
}

#[test]
fn siblings_that_cannot_be_told_apart_get_the_notes_on_each_task() {
    let project = project();
    let parent = project.client("s");
    TOOLS.into_iter().for_each(|tool| delegate(&parent, tool, "scout"));
    let mut launched = task("cachewipe", "scout");
    launched["tool_response"] = json!({"status": "async_launched", "agentId": "3"});
    parent.send("PostToolUse", launched);
    assert_eq!(start(&parent, "1", "scout"), ["fleetup", "dbreset"]);
    assert_eq!(start(&parent, "3", "scout"), ["cachewipe"]);
    assert_eq!(start(&parent, "2", "scout"), ["fleetup", "dbreset"]);
    assert!(!keeps_a_task(&project));
}

#[test]
fn a_task_never_crosses_to_another_delegators_subagent_or_session() {
    let project = project();
    let parent = project.client("s");
    delegate(&parent, "fleetup", "scout");
    assert_eq!(start(&project.client("other"), "9", "scout"), NONE);
    delegate(&parent.subagent("0", "lead"), "dbreset", "scout");
    assert_eq!(start(&parent, "1", "scout"), NONE);
    assert_eq!(start(&parent, "2", "scout"), NONE);
    assert!(!keeps_a_task(&project));
}

#[test]
fn a_task_that_never_starts_is_dropped() {
    let project = project();
    let transcript = project.shell.home.join("transcript.jsonl");
    let refusal = json!({"type": "tool_result", "tool_use_id": "fleetup", "is_error": true});
    let parent = project.client("s").field("transcript_path", transcript.to_str().unwrap());
    let ends: [&dyn Fn() -> Value; 6] = [
        &|| parent.send("PostToolUseFailure", task("fleetup", "scout")),
        &|| parent.send("Stop", json!({})),
        &|| parent.send("UserPromptSubmit", json!({"prompt": "ok"})),
        &|| parent.send("SessionEnd", json!({})),
        &|| parent.call("Skill", json!({})),
        &|| {
            let entry = json!({"message": {"content": [refusal]}});
            fs::write(&transcript, format!("{entry}\n")).unwrap();
            parent.bash("ls")
        },
    ];
    for (at, end) in ends.into_iter().enumerate() {
        delegate(&parent, "fleetup", "scout");
        assert!(keeps_a_task(&project));
        end();
        assert!(!keeps_a_task(&project), "{at}");
        assert_eq!(start(&parent, &at.to_string(), "scout"), NONE);
    }
}

#[test]
fn triggers_see_a_commands_output_and_the_shells_folder() {
    let project = project();
    project.share("Never edit a migration.", "db/**/*.sql");
    project.shell.write("db/old/001.sql", "");
    let client = project.client("s");
    for (stream, tool) in [("stdout", "fleetup"), ("stderr", "dbreset")] {
        let ran = json!({
            "tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": {stream: tool},
        });
        assert_eq!(advised(&client.context("PostToolUse", ran)), [tool]);
    }
    assert_eq!(client.bash("cat old/001.sql"), Value::Null);
    let inside = Client { shell: client.shell.cd("db"), ..client };
    assert!(inside.bash("cat old/001.sql").to_string().contains("Never edit"));
}

#[test]
fn eagerness_comes_from_the_flag_then_the_variable_then_init() {
    const ASKED: &str = "why does the payroll export deadlock on the ledger table?";
    let project = project();
    let shop = &project.shell;
    let text = "The payroll export deadlocks on the ledger table unless the workers are stopped.";
    project.shared().remember(text).unwrap();
    let comes = |client: Client| client.prompt(ASKED).contains("workers");
    let surfaces = || shop.json(&["why", ASKED])[0]["surfaces"] == true;
    assert!(comes(project.client("1")) && surfaces());

    shop.ok(&["init", "--eagerness", "triggers"]);
    assert_eq!(shop.json(&["init"])["eagerness"], "triggers");
    assert_eq!(amiss(shop), NONE);
    assert!(!comes(project.client("2")) && !surfaces());
    assert!(!comes(project.client("3").with("MEMCORE_EAGERNESS", "")));
    assert!(comes(project.client("4").with("MEMCORE_EAGERNESS", "normal")));
    let flagged = Client { flags: vec!["hook", "--eagerness", "eager"], ..project.client("5") };
    assert!(comes(flagged.with("MEMCORE_EAGERNESS", "triggers")));
    assert_eq!(shop.run(&["init", "--eagerness", "loud"]).code, 2);

    let event = project.client("6").payload("UserPromptSubmit", json!({"prompt": "fleetup"}));
    let ran = shop.with("MEMCORE_EAGERNESS", "loud").run_with_input(&["hook"], event);
    assert_eq!((ran.code, advised(&ran.stdout)), (0, vec!["fleetup"]));
    assert!(project.diagnostics().contains("names no level"));

    shop.ok(&["init", "--undo"]);
    assert!(surfaces());
}
