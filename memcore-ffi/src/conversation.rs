//! One model context's memory, driven by JSON calls.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use memcore::agent::{Conversation, Toolbox};
use serde::Deserialize;

use crate::boundary::{self, guard_output, lock, non_null};
use crate::memory::memcore_memory;
use crate::status::{memcore_error, memcore_status};
use crate::text::{Fields, memcore_str, memcore_string};

/// The memory of one model context: its briefing, notes, pauses and tools.
pub struct memcore_conversation(Mutex<Conversation>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    state: Option<String>,
    toolbox: Toolbox,
    capture: bool,
    eagerness: memcore::Eagerness,
    max_bytes: Option<usize>,
}

/// Begins or resumes a conversation. `options` is absent, or a JSON object with any of `state`,
/// `toolbox`, `capture`, `eagerness` and `max_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_conversation_new(
    memory: Option<&memcore_memory>,
    options: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_conversation>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let memory = &non_null(memory, "memory")?.0;
        let options: Options = Fields::from_json(options, "options")?.parse("options")?;
        let conversation = match &options.state {
            Some(state) => memory.resume_conversation(state)?,
            None => memory.conversation(),
        };
        let conversation = conversation
            .toolbox(options.toolbox)
            .capture(options.capture)
            .eagerness(options.eagerness)
            .max_bytes(options.max_bytes.unwrap_or(usize::MAX));
        Ok(memcore_conversation(Mutex::new(conversation)))
    })
}

/// Runs a JSON request on a conversation, such as {"call": "on", "event": {"kind": "started"}}.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_conversation_call(
    conversation: Option<&memcore_conversation>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        request.call_json_on(&mut *lock(&non_null(conversation, "conversation")?.0))
    })
}

/// Frees a conversation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_conversation_free(
    conversation: Option<Box<memcore_conversation>>,
) {
    boundary::free(conversation);
}
