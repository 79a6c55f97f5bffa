//! The state files as the first release writes them. Never edit these: every later version must
//! read them, and must write what they hold.

use memcore::internal::ConversationState;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::session::{Host, Session};
use crate::context::PendingCall;
use crate::diagnostics::Diagnostic;

fn holds(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => {
            fields.iter().all(|(name, part)| whole.get(name).is_some_and(|it| holds(it, part)))
        }
        _ => whole == part,
    }
}

/// It is read, even beside a later version's field, and is written again with nothing lost.
#[track_caller]
fn survives<T: Serialize + DeserializeOwned>(file: Value) {
    let mut later = file.clone();
    later["from_a_later_version"] = true.into();
    let written = json!(serde_json::from_value::<T>(later).unwrap());
    assert!(holds(&written, &file), "{written}");
}

#[test]
fn the_first_releases_files_are_read_and_written() {
    survives::<Session>(json!({
        "lineage": "first", "agent": "lead", "fork_looks_left": 2,
        "subagents": {"a1": {"agent": "scout", "is_global": true}},
        "commands": {"toolu_1": {"subagent_id": "a1", "is_background": true}},
    }));
    survives::<PendingCall>(json!({
        "cwd": "/shop",
        "thread": {
            "session_id": "second", "lineage": "first",
            "subagent_id": "a1", "agent": "scout", "is_global": true,
        },
    }));
    survives::<Host>(json!({"session_id": "second"}));
    survives::<ConversationState>(
        json!({"feeds": ["state"], "steps_since_write": 3, "was_corrected": true}),
    );
    survives::<Diagnostic>(
        json!({"time": "2026-12-25T10:00:00.123456Z", "event": "Stop", "message": "it failed"}),
    );
}

#[test]
fn a_missing_field_loses_no_other_but_a_call_must_name_its_session() {
    survives::<Session>(
        json!({"lineage": "first", "subagents": {"a1": {}}, "commands": {"toolu_1": {}}}),
    );
    survives::<PendingCall>(
        json!({"cwd": "/shop", "thread": {"session_id": "second", "lineage": "first"}}),
    );
    assert!(serde_json::from_value::<PendingCall>(json!({"cwd": "/shop", "thread": {}})).is_err());
}
