//! Asking an agent, as it stops, to save what it has learned.

use super::state::ConversationState;
use super::{Event, command_line};

/// This many prompts and tool calls with no write are a long stretch.
const STRETCH: u32 = 40;
/// Only the start of a prompt is searched for signs of a correction.
const OPENING_CHARS: usize = 200;
const OPENERS: [&str; 7] = ["no,", "no.", "no!", "nope", "wrong", "actually,", "correction"];
const PHRASES: [&str; 11] = [
    "that's wrong",
    "that is wrong",
    "that's not right",
    "that's incorrect",
    "you're wrong",
    "not what i asked",
    "i told you",
    "i already said",
    "you forgot",
    "from now on",
    "don't do that",
];
const REQUEST: &str = "If that taught you something that will still hold in a later session, and \
that the code does not already say, save it now with memcore's remember tool, or supersede the \
note that it corrects. If not, just stop.";

fn is_correction(prompt: &str) -> bool {
    let opening = prompt
        .trim_start()
        .chars()
        .take(OPENING_CHARS)
        .collect::<String>()
        .to_lowercase()
        .replace('’', "'");
    OPENERS.iter().any(|opener| opening.starts_with(opener))
        || PHRASES.iter().any(|phrase| opening.contains(phrase))
}

/// Counts the event towards the next request.
pub(super) fn observe(state: &mut ConversationState, event: &Event) {
    match event {
        Event::AfterTool { call, .. }
            if call.command().is_some_and(command_line::writes_memory) =>
        {
            reset(state);
        }
        Event::Prompt { .. } | Event::BeforeTool { .. } | Event::Delegating { .. } => {
            state.steps_since_write = state.steps_since_write.saturating_add(1);
            state.was_corrected |= matches!(event, Event::Prompt { text } if is_correction(text));
        }
        _ => {}
    }
}

/// Starts counting again, after the agent has saved something or has been asked to.
pub(super) fn reset(state: &mut ConversationState) {
    state.steps_since_write = 0;
    state.was_corrected = false;
}

/// Returns what to ask, if anything. Each occasion is asked about once, whatever the agent does.
pub(super) fn request(state: &mut ConversationState) -> Option<String> {
    let occasion = if state.was_corrected {
        "The user seems to have corrected you."
    } else if state.steps_since_write >= STRETCH {
        "You have done much work since you last saved anything to memory."
    } else {
        return None;
    };
    reset(state);
    Some(format!("{occasion} {REQUEST}"))
}
