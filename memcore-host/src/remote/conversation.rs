//! A model's context, when its conversation runs on a server. Its state stays on this machine.

use std::path::MAIN_SEPARATOR;

use memcore::agent::{Event, Reply};
use memcore::internal::{self, ConversationState};
use memcore::{Identity, Result};
use serde_json::{Value, json};

use super::Remote;

/// Only the start and the end of a tool's output are matched against notes, and no more than this.
const OUTPUT_END_BYTES: usize = 64 << 10;

/// Puts an event to the server, in one request, and returns the reply and the state after it.
/// `settings` has the conversation's other arguments.
pub(crate) fn put(
    remote: &Remote,
    identity: &Identity,
    state: &ConversationState,
    event: &Event,
    mut settings: Value,
) -> Result<(Reply, ConversationState)> {
    settings["event"] = portable(event, json!(identity)["root"].as_str());
    settings["state"] = state.to_string().into();
    let answer = remote.read(identity, "conversation/on", &settings)?;
    let text = answer["result"]["text"].as_str().unwrap_or_default().to_owned();
    let reply = match answer["result"]["kind"].as_str() {
        Some("pause") => Reply::Pause(text),
        Some("add") => Reply::Add(text),
        _ => Reply::Nothing,
    };
    Ok((reply, state_in(&answer)?))
}

pub(super) fn state_in(answer: &Value) -> Result<ConversationState> {
    internal::from_json::<String>(answer["state"].clone(), "the server's answer")?.parse()
}

/// Returns the event with its paths from `root`, which the server does not know, and without the
/// middle of a long output.
fn portable(event: &Event, root: Option<&str>) -> Value {
    let mut event = json!(event);
    if let Some(Value::String(output)) = event.get_mut("output")
        && output.len() > 2 * OUTPUT_END_BYTES
    {
        let boundary = |at| output.floor_char_boundary(at);
        let middle = boundary(OUTPUT_END_BYTES)..boundary(output.len() - OUTPUT_END_BYTES);
        output.replace_range(middle, "\n");
    }
    let Some(top) = root.map(|root| format!("{root}{MAIN_SEPARATOR}")) else { return event };
    let files = event.pointer_mut("/call/files").and_then(Value::as_array_mut);
    for file in files.into_iter().flatten() {
        if let Some(inner) = file.as_str().and_then(|file| file.strip_prefix(&top)) {
            *file = inner.into();
        }
    }
    for place in ["/text", "/call/text", "/output"] {
        if let Some(Value::String(text)) = event.pointer_mut(place) {
            *text = text.replace(&top, "");
        }
    }
    event
}
