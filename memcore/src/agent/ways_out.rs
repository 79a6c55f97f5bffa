//! The five ways by which a claim leaves a context: answers, messages, delegated tasks, commands
//! and file content. Each is paused once if it repeats what has been retracted.

use std::borrow::Cow;

use super::{Event, ToolClass, command_line};

const CALL_PAUSED: &str = "memcore paused this call, once, because it repeats a retracted claim. It \
has not run. Correct it, or if it is right as it is, make the same call again and it will go \
through.\n";
const ANSWER_PAUSED: &str = "memcore paused your answer, once, because it repeats a retracted \
claim. Give a corrected answer, or if yours is right as it is, say so again and it will go \
through.\n";
/// Only this much of a text is checked.
const MOST_BYTES: usize = 1 << 20;

/// A text that is about to leave the context.
pub(super) struct Outgoing<'a> {
    pub(super) text: Cow<'a, str>,
    /// What the model is told before the corrections.
    pub(super) preface: &'static str,
}

/// Returns the text that the event sends, if it sends any.
pub(super) fn outgoing(event: &Event) -> Option<Outgoing<'_>> {
    let (text, preface) = match event {
        Event::Answering { text } => (text, ANSWER_PAUSED),
        Event::Delegating { text } => (text, CALL_PAUSED),
        // A search for the old words is how their copies are found.
        Event::BeforeTool { call } if !matches!(call.class, ToolClass::Read | ToolClass::Web) => {
            (&call.text, CALL_PAUSED)
        }
        _ => return None,
    };
    let text = &text[..text.floor_char_boundary(MOST_BYTES)];
    // What is said to memcore itself gets advice, and is never paused.
    let is_command = matches!(event, Event::BeforeTool { call } if call.command().is_some());
    let rest = is_command.then(|| command_line::what_it_asserts(text)).flatten();
    let text = rest.map_or(Cow::Borrowed(text), Cow::Owned);
    (!text.trim().is_empty()).then_some(Outgoing { text, preface })
}

/// Returns the output of a tool that is not a shell, which no trigger sees but which may repeat a
/// retracted claim. An edit's output only echoes what it replaced.
pub(super) fn output(event: &Event) -> Option<&str> {
    match event {
        Event::AfterTool { call, output }
            if !matches!(call.class, ToolClass::Shell | ToolClass::Edit) =>
        {
            Some(output)
        }
        _ => None,
    }
}
