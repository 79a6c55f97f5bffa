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

/// Runs a model's tool, and returns its text, as an error if it failed. A client with no hooks has
/// no `context`, so its state is `own`, and each result brings the corrections to earlier ones.
#[cfg(feature = "mcp")]
pub(crate) fn run_tool(
    remote: &Remote,
    identity: &Identity,
    (context, own): (Option<&crate::context::ModelContext>, &std::sync::Mutex<ConversationState>),
    toolbox: memcore::agent::Toolbox,
    (name, input): (&str, &Value),
) -> Result<Result<String, String>> {
    let key = internal::writes(toolbox, name).then(super::idempotency_key).transpose()?;
    let run = |state: &ConversationState| {
        let request =
            json!({"name": name, "input": input, "toolbox": toolbox, "state": state.to_string()});
        remote.call(identity, "conversation/run", &request, key.as_deref())
    };
    let outcome = |answer: &Value, more: &str| {
        let text = answer["result"]["text"].as_str().unwrap_or_default();
        let text =
            if more.is_empty() { text.into() } else { format!("{}\n{more}", text.trim_end()) };
        if answer["result"]["is_error"] == true { Err(text) } else { Ok(text) }
    };
    let Some(context) = context else {
        let mut state = own.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let answer = run(&state)?;
        *state = state_in(&answer)?;
        // The tool has taken effect, so corrections that cannot be read wait for the next one.
        let prompt = Event::Prompt { text: String::new() };
        let told = put(remote, identity, &state, &prompt, json!({"toolbox": toolbox}));
        let Ok((reply, next)) = told else { return Ok(outcome(&answer, "")) };
        *state = next;
        return Ok(outcome(&answer, reply.text()));
    };
    // The state is locked only afterwards, so that the context's hooks never wait for a write.
    let before = context.state().get().ok().flatten().unwrap_or_default();
    let answer = run(&before)?;
    let noted = context.state().update(|state| {
        if *state == before {
            *state = state_in(&answer)?;
        } else if answer["result"]["is_error"] != true {
            // A hook has moved the state on. With the same key, this writes nothing again.
            *state = state_in(&run(state)?)?;
        }
        Ok(())
    });
    if let Err(error) = noted {
        crate::diagnostics::record(&remote.location, "MCP", &error);
    }
    Ok(outcome(&answer, ""))
}

fn state_in(answer: &Value) -> Result<ConversationState> {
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
