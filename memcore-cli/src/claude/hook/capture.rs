//! Asking an agent, as it stops, to save what it has learned.

use super::payload::{Event, Payload};
use super::{command_line, cues};
use crate::claude::progress::Progress;

/// This many prompts and tool calls with no write are a long stretch.
const STRETCH: u32 = 40;
/// A correction says so early.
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
const REQUEST: &str = "If that taught you something that will still hold in a later session, and that the code does not \
already say, save it now with memcore's remember tool, or supersede the note that it corrects. If not, just stop.";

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

/// Counts the event. The MCP server notes its own writes.
pub fn observe(progress: &mut Progress, payload: &Payload) {
    match payload.event {
        Event::PostToolUse if cues::command(payload).is_some_and(command_line::writes_memory) => {
            progress.settle()
        }
        Event::UserPromptSubmit | Event::PreToolUse => {
            progress.steps_since_write = progress.steps_since_write.saturating_add(1);
            progress.was_corrected |= cues::prompt(payload).is_some_and(is_correction);
        }
        _ => {}
    }
}

/// What to ask, if anything. Each occasion is asked about once, whatever the agent does then.
pub fn request(progress: &mut Progress) -> Option<String> {
    let occasion = if progress.was_corrected {
        "The user seems to have corrected you."
    } else if progress.steps_since_write >= STRETCH {
        "You have done much work since you last saved anything to memory."
    } else {
        return None;
    };
    progress.settle();
    Some(format!("{occasion} {REQUEST}"))
}
