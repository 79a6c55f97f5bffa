//! Finding whether a forked session inherited text from the web.

use std::time::{Duration, Instant};
use std::{fs, thread};

use memcore::agent::ToolClass;
use serde_json::Value;

use super::events::class_of;
use super::payload::{HookEvent, Payload};
use super::session::Session;

/// The client writes a transcript a moment late. This many tool calls wait this long for it.
const LOOKS: u8 = 3;
const WAIT: Duration = Duration::from_millis(300);

fn is_web_tool(name: &str) -> bool {
    class_of(name) == ToolClass::Web
}

/// A fork has its original's context, and no event says which session that was. So its transcript
/// is read before its first tool call.
pub fn has_read_the_web(session: &mut Session, payload: &Payload<'_>) -> bool {
    if payload.text("source") == Some("fork") {
        session.fork_looks_left = LOOKS;
    }
    if session.fork_looks_left == 0 || payload.event != HookEvent::PreToolUse {
        return false;
    }
    session.fork_looks_left -= 1;
    let Some(path) = payload.text("transcript_path") else { return false };
    let start = Instant::now();
    loop {
        let bytes = fs::read(path).unwrap_or_default();
        let transcript = String::from_utf8_lossy(&bytes);
        let has_web = transcript.lines().any(calls_web);
        let mut this_turn =
            ["prompt_id", "tool_use_id"].into_iter().filter_map(|field| payload.text(field));
        if has_web || this_turn.any(|id| transcript.contains(id)) {
            session.fork_looks_left = 0;
            return has_web;
        }
        if start.elapsed() > WAIT {
            return false;
        }
        thread::sleep(WAIT / 10);
    }
}

fn calls_web(line: &str) -> bool {
    let is_call = |block: &Value| {
        block["type"] == "tool_use" && block["name"].as_str().is_some_and(is_web_tool)
    };
    line.contains("\"tool_use\"")
        && serde_json::from_str::<Value>(line).is_ok_and(|entry| {
            entry["message"]["content"].as_array().is_some_and(|blocks| blocks.iter().any(is_call))
        })
}
