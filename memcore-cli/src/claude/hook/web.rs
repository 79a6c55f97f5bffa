//! Whether a session has read the web, which makes its writes untrusted.

use std::fs::File;
use std::io::{BufRead, BufReader};

use serde_json::Value;

use super::payload::{Event, Payload};
use crate::claude::session::Session;

const TOOLS: [&str; 2] = ["WebFetch", "WebSearch"];

pub fn is_web_tool(name: &str) -> bool {
    TOOLS.contains(&name)
}

/// A fork has its original's context, and no event says which session that was. So its transcript
/// is read, once, before its first tool call.
pub fn is_inherited(session: &mut Session, payload: &Payload) -> bool {
    session.is_unread_fork |= payload.text("source") == Some("fork");
    if !session.is_unread_fork || payload.event != Event::PreToolUse {
        return false;
    }
    let Some(transcript) = payload.text("transcript_path").and_then(|path| File::open(path).ok()) else {
        return false;
    };
    session.is_unread_fork = false;
    let calls_web = |entry: Value| {
        let mut blocks = entry["message"]["content"].as_array().into_iter().flatten();
        blocks.any(|block| block["type"] == "tool_use" && block["name"].as_str().is_some_and(is_web_tool))
    };
    let mut lines = BufReader::new(transcript).lines().map_while(Result::ok);
    lines.any(|line| TOOLS.iter().any(|tool| line.contains(tool)) && serde_json::from_str(&line).is_ok_and(calls_web))
}
