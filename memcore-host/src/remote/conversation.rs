//! A model's context, when its conversation runs on a server. Its state stays on this machine.

use std::path::MAIN_SEPARATOR;
use std::time::Instant;

use memcore::Result;
use memcore::agent::{ConversationState, Event, Reply};
use serde_json::{Value, json};

use super::Remote;
use crate::client::{Client, HookInput};
use crate::context::ModelContext;
use crate::options::{Access, Options};

/// Only the start and the end of a tool's output are matched against notes, and no more than this.
const OUTPUT_END_BYTES: usize = 64 << 10;

/// Puts a hook's event to the server, in one request.
pub(crate) fn reply(
    client: &dyn Client,
    input: &HookInput,
    options: &Options,
    context: &ModelContext,
    event: &Event,
    captures: bool,
    deadline: Instant,
) -> Result<Reply> {
    let identity = context.identity(options, Access::Read)?;
    let mut request = json!({
        "event": portable(event, json!(identity)["root"].as_str()),
        "capture": captures,
        "eagerness": options.eagerness_in(context.cwd())?,
        "max_bytes": client.max_reply_bytes(),
    });
    let remote = Remote::new(&options.store_location()?, Some(deadline))?;
    context.state().update(|state| {
        request["state"] = state.to_string().into();
        let answer = remote.read(&identity, "conversation/on", &request)?;
        let text = answer["result"]["text"].as_str().unwrap_or_default().to_owned();
        let reply = match answer["result"]["kind"].as_str() {
            Some("pause") => Reply::Pause(text),
            // What the client would drop must not count as shown.
            _ if input.takes_only_pause => return Ok(Reply::Nothing),
            Some("add") => Reply::Add(text),
            _ => Reply::Nothing,
        };
        *state = state_in(&answer)?;
        Ok(reply)
    })
}

/// Runs a model's tool, and returns its text, as an error if it failed.
#[cfg(feature = "mcp")]
pub(crate) fn run_tool(
    remote: &Remote,
    identity: &memcore::Identity,
    context: Option<&ModelContext>,
    toolbox: memcore::agent::Toolbox,
    (name, input): (&str, &Value),
) -> Result<Result<String, String>> {
    let key = toolbox.writes(name).then(super::idempotency_key).transpose()?;
    let run = |state: &ConversationState| {
        let request =
            json!({"name": name, "input": input, "toolbox": toolbox, "state": state.to_string()});
        remote.call(identity, "conversation/run_tool", &request, key.as_deref())
    };
    // The state is locked only afterwards, so that the context's hooks never wait for a write.
    let before = context.and_then(|it| it.state().get().ok().flatten()).unwrap_or_default();
    let answer = run(&before)?;
    let is_error = answer["result"]["is_error"] == true;
    if let Some(context) = context {
        let noted = context.state().update(|state| {
            if *state == before {
                *state = state_in(&answer)?;
            } else if !is_error {
                // A hook has moved the state on. With the same key, this writes nothing again.
                *state = state_in(&run(state)?)?;
            }
            Ok(())
        });
        if let Err(error) = noted {
            crate::diagnostics::record(&remote.location, "MCP", &error);
        }
    }
    let text = answer["result"]["text"].as_str().unwrap_or_default().to_owned();
    Ok(if is_error { Err(text) } else { Ok(text) })
}

fn state_in(answer: &Value) -> Result<ConversationState> {
    memcore::from_json::<String>(answer["state"].clone(), "the server's answer")?.parse()
}

/// Returns the event with its paths from `root`, which the server does not know, and without the
/// middle of a long output.
fn portable(event: &Event, root: Option<&str>) -> Value {
    let mut event = json!(event);
    if let Some(Value::String(output)) = event.get_mut("output")
        && output.len() > 2 * OUTPUT_END_BYTES
    {
        let boundary = |at| (0..=at).rfind(|at| output.is_char_boundary(*at)).unwrap_or_default();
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
