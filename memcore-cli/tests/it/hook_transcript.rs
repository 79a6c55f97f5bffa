//! What the hook learns from a session's transcript.

use std::fs::OpenOptions;
use std::io::Write;

use memcore::Trigger;
use serde_json::{Value, json};

use crate::hook_support::{Client, Project};

fn session(project: &Project) -> Client {
    let path = project.shell.home.join("transcript.jsonl");
    let client = project.client("s").with("CLAUDE_CODE_SESSION_ID", "s");
    client.field("transcript_path", path.to_str().unwrap())
}

fn append(client: &Client, entry: Value) {
    let path = client.fields["transcript_path"].as_str().unwrap();
    let mut file = OpenOptions::new().create(true).append(true).open(path).unwrap();
    file.write_all(format!("{entry}\n").as_bytes()).unwrap();
}

/// Adds the user's prompt `id` after the entry `parent`, and the model's answer `id-answer`.
fn turn(client: &Client, id: &str, parent: Option<&str>, content: Value) -> Client {
    append(client, json!({"type": "user", "uuid": id, "parentUuid": parent, "promptId": id}));
    let (uuid, message) = (format!("{id}-answer"), json!({"id": id, "content": content}));
    append(
        client,
        json!({"type": "assistant", "uuid": uuid, "parentUuid": id, "message": message}),
    );
    client.field("prompt_id", id)
}

fn is_untrusted(client: &Client) -> bool {
    client.bash("memcore remember");
    let text = format!("Learned in turn {}.", client.fields["prompt_id"]);
    client.shell.json(&["remember", &text])["untrusted"] == true
}

#[test]
fn a_rewind_brings_the_warning_back_once() {
    let project = Project::new();
    project.share("It strands every cursor.", Trigger::literal("fleetup").intercepting());
    let client = session(&project);
    let is_paused = |client: &Client| client.bash("fleetup")["permissionDecision"] == "deny";
    turn(&client, "1", None, json!([]));
    assert!(is_paused(&turn(&client, "2", Some("1-answer"), json!([]))));
    assert!(!is_paused(&turn(&client, "3", Some("2-answer"), json!([]))));
    for (id, parent) in [("4", Some("1-answer")), ("5", None)] {
        let rewound = turn(&client, id, parent, json!([]));
        assert!(is_paused(&rewound) && !is_paused(&rewound));
    }
}

#[test]
fn a_web_call_that_no_hook_saw_is_found() {
    let project = Project::new();
    let client = turn(&session(&project), "1", None, json!([]));
    assert!(!is_untrusted(&client));
    let fetch = json!([{"type": "tool_use", "id": "t", "name": "WebFetch", "input": {}}]);
    assert!(is_untrusted(&turn(&client, "2", Some("1-answer"), fetch)));
}

#[test]
fn a_fork_is_untrusted_until_its_transcript_is_read() {
    let project = Project::new();
    let client = session(&project).field("prompt_id", "1");
    client.start("fork");
    assert_eq!(client.shell.json(&["remember", "Too soon."])["untrusted"], true);
    assert!(!is_untrusted(&turn(&client, "1", None, json!([]))));
}
