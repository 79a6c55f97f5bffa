//! Answering a client's hook: one event, put to the conversation of the context that it is about.

use std::io::Read;
use std::time::{Duration, Instant};

use memcore::agent::{Event, Reply};
use memcore::internal::{self, ConversationState, Showing};
use memcore::{Error, ErrorKind, Result, Store};
use serde_json::{Value, json};

use crate::client::{Client, HookInput};
use crate::failure::invalid;
use crate::options::{Access, Options};
use crate::{diagnostics, finished, remote, sessions, team};

/// Room for a tool's result that is an image or a document.
const INPUT_BYTES: usize = 64 << 20;
const STORE_TIMEOUT: Duration = Duration::from_millis(400);
/// The time before the deadline that merging branches' notes leaves for the briefing.
const BRIEFING_TIME: Duration = Duration::from_millis(400);

/// Reads and parses a hook's input. Returns `None` for an event that is of no interest.
///
/// # Errors
/// `InvalidInput` or `TooLarge` if it is not an event of this client's.
pub fn read(client: &dyn Client, input: impl Read) -> Result<Option<HookInput>> {
    let mut bytes = Vec::new();
    input.take(INPUT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|cause| {
        invalid(format!("the hook's input cannot be read ({cause})"))
            .with_hint(format!("it takes a {} hook event", client.name()))
    })?;
    if bytes.len() > INPUT_BYTES {
        let cause = format!("the hook's input is over the limit of {INPUT_BYTES} bytes");
        return Err(Error::new(ErrorKind::TooLarge, cause).with_hint("the event was ignored"));
    }
    if !client.is_served() {
        return Ok(None);
    }
    client.parse(&bytes)
}

/// Returns what the hook should print, if anything. With `captures`, an agent that stops may be
/// asked to save what it has learned.
///
/// Nothing is answered unless it has been recorded as shown, so a call is never paused twice.
///
/// # Errors
/// `Busy` once `deadline` has passed, and whatever the store or the session's state fails with.
/// Nothing then counts as shown.
pub fn answer(
    client: &dyn Client,
    input: &HookInput,
    options: &Options,
    captures: bool,
    deadline: Instant,
) -> Result<Option<Value>> {
    let location = options.store_location()?;
    // The mark comes first, so that it holds whatever fails next.
    if input.event.as_ref().is_some_and(internal::is_untrusted) {
        client.distrust(Some(input), &location)?;
    }
    let context = client.track(input, options)?;
    let event = match &input.event {
        None => return Ok(client.write_reply(input, &Reply::Nothing, &location)),
        Some(Event::Started) if !context.tasks.is_empty() => {
            Event::Assigned { tasks: context.tasks.clone() }
        }
        Some(event) => event.clone(),
    };
    // A compaction must hold even if the store cannot be read just now.
    match event {
        Event::Compacted => context.state().update(|state| {
            state.forget_shown();
            Ok(())
        })?,
        Event::Answering { ref text } if !captures && text.is_empty() => return Ok(None),
        _ => {}
    }

    if remote::is_server(&location) {
        let identity = context.identity(options, Access::Read)?;
        let eagerness = options.eagerness_in(context.cwd())?;
        let server = remote::Remote::new(&location, Some(deadline))?;
        let put = |state: &ConversationState, event, max_bytes| {
            let settings =
                json!({"capture": captures, "eagerness": eagerness, "max_bytes": max_bytes});
            let (reply, next) = remote::put(&server, &identity, state, &event, settings)?;
            Ok((reply, next, Vec::new()))
        };
        let reply = context.state().update(|state| {
            let turn = converse(client, input, event, state, put)?;
            Ok(deliver(input, turn, state, deadline)?.0)
        })?;
        return Ok(client.write_reply(input, &reply, &location));
    }
    let is_start = input.event == Some(Event::Started);
    if let Err(error) = team::catch_up_apart(options, context.cwd(), is_start, deadline) {
        diagnostics::record(&location, &input.name, &error);
    }
    let store = Store::options().create(false).timeout(STORE_TIMEOUT).open(&location)?;
    let is_narrowed = options.sees.is_some() || options.writes.is_some();
    if matches!(event, Event::Started | Event::Compacted)
        && !is_narrowed
        && let Some(until) = deadline.checked_sub(BRIEFING_TIME)
        && let Err(error) = finished::merge_unasked(&store.admin(), context.cwd(), until)
    {
        diagnostics::record(&location, &input.name, &error);
    }
    let memory = store.memory(context.identity(options, Access::Read)?)?;
    let eagerness = options.eagerness_in(context.cwd())?;
    let is_afresh = event == Event::Compacted;
    let reply: Reply = context.state().update(|state| {
        let put = |state: &ConversationState, event, max_bytes| {
            let mut conversation = internal::conversation(&memory, state.clone())
                .capture(captures)
                .eagerness(eagerness)
                .max_bytes(max_bytes);
            let reply = conversation.on(event)?;
            Ok((reply, internal::state_of(&conversation), internal::showings(&conversation).into()))
        };
        let turn = converse(client, input, event, state, put)?;
        let (reply, showings) = deliver(input, turn, state, deadline)?;
        // The model's reply matters more than the operator's account of it.
        if let Some(showings) = showings
            && let Err(error) =
                sessions::record(&context, &memory, &showings, reply.text(), is_afresh)
        {
            diagnostics::record(&location, &input.name, &error);
        }
        Ok(reply)
    })?;
    Ok(client.write_reply(input, &reply, &location))
}

/// A reply, the state after it, and what it shows.
type Turn = (Reply, ConversationState, Vec<Showing>);

/// Moves `state` on, and returns the reply with what it shows, unless the client would drop it.
/// What may never be printed must not count as shown.
fn deliver(
    input: &HookInput,
    (reply, next, showings): Turn,
    state: &mut ConversationState,
    deadline: Instant,
) -> Result<(Reply, Option<Vec<Showing>>)> {
    if Instant::now() > deadline {
        return Err(too_slow());
    }
    if input.takes_only_pause && !matches!(reply, Reply::Pause(_)) {
        return Ok((Reply::Nothing, None));
    }
    *state = next;
    Ok((reply, Some(showings)))
}

/// Has `put` answer `event`, after the input's overdue event, with which it shares one reply.
fn converse(
    client: &dyn Client,
    input: &HookInput,
    event: Event,
    state: &ConversationState,
    put: impl Fn(&ConversationState, Event, usize) -> Result<Turn>,
) -> Result<Turn> {
    let room = client.max_reply_bytes();
    let overdue = input.overdue.clone().map(|overdue| put(state, overdue, room / 2)).transpose()?;
    match overdue {
        Some((Reply::Add(earlier), state, shown)) => {
            let (reply, state, showings) = put(&state, event, room - earlier.len() - 1)?;
            let text = format!("{earlier}\n{}", reply.text());
            Ok((Reply::Add(text.trim_end().to_owned()), state, [shown, showings].concat()))
        }
        Some((Reply::Nothing, state, shown)) => {
            let (reply, state, showings) = put(&state, event, room)?;
            Ok((reply, state, [shown, showings].concat()))
        }
        // It is too late for a pause, so that stays unspent.
        Some((Reply::Pause(_), ..)) | None => put(state, event, room),
    }
}

/// Returns the error of a hook that has passed its deadline.
pub fn too_slow() -> Error {
    Error::new(ErrorKind::Busy, "the hook ran out of time")
        .with_hint("look for a distant database, a suspended writer, a slow disk or a busy machine")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::ClaudeCode;

    #[test]
    fn endless_input_is_too_large() {
        let error = read(&ClaudeCode, std::io::repeat(b' ')).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
    }
}
