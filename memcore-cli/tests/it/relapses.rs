//! Retracted claims, through the command and the hook.

use serde_json::{Value, json};

use crate::hook_support::Project;

const OLD: &str = "The gateway listens on port 7443.";
const NEW: &str = "The gateway listens on port 8443.";

#[test]
fn the_command_corrects_reports_copies_and_checks_a_text() {
    let project = Project::new();
    let shell = &project.shell;
    let old = shell.remember(&[OLD]);
    let copy = shell.remember(&["Note that the gateway listens on port 7443."]);
    let said = shell.ok(&["supersede", &old, NEW]);
    assert!(said.contains(&format!("Record {}", &copy[..12])), "{said}");

    assert_eq!(shell.json(&["corrections-to", OLD])[0]["current"]["text"], NEW);
    assert!(shell.ok(&["corrections-to", OLD]).contains("corrected by"));
    assert_eq!(shell.json(&["corrections-to", NEW]), json!([]));

    let lunch = shell.remember(&["Lunch is served at noon."]);
    shell.ok(&["supersede", &lunch, "We eat at midday.", "--minor"]);
    assert_eq!(shell.json(&["corrections-to", "Lunch is served at noon."]), json!([]));
}

#[test]
fn an_answer_is_paused_once_without_capture_and_never_in_a_forced_turn() {
    let project = Project::new();
    let shared = project.shared();
    shared.supersede(&shared.remember(OLD).unwrap(), NEW).unwrap();
    let main = project.client("s");
    main.start("startup");
    let helper = main.field("agent_id", "compactor").field("agent_type", "");
    let stop = |is_forced| json!({"last_assistant_message": OLD, "stop_hook_active": is_forced});
    assert_eq!(helper.send("SubagentStop", stop(false)), Value::Null);

    for (client, event) in [(main.subagent("a1", "Explore"), "SubagentStop"), (main, "Stop")] {
        assert_eq!(client.send(event, stop(true)), Value::Null);
        assert!(client.context(event, stop(false)).contains(NEW));
        assert_eq!(client.send(event, stop(false)), Value::Null);
    }
}
