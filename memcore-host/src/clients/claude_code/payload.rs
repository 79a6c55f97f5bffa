//! What the client sends. Unknown fields and events are ignored.

use std::path::PathBuf;

use memcore::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::client::HookInput;
use crate::failure::invalid;

/// The events to wire to `memcore hook`, each with no matcher.
pub const EVENTS: [&str; 9] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Stop",
];

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum HookEvent {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    SubagentStart,
    SubagentStop,
    Stop,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy)]
pub struct Payload<'a> {
    pub event: HookEvent,
    pub session_id: &'a str,
    fields: &'a Value,
}

fn bad_input(what: &str) -> Error {
    invalid(format!("the hook's input {what}")).with_hint("it takes a Claude Code hook event")
}

pub fn parse_json(bytes: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(bytes);
    let json = mend_surrogates(text.trim_start_matches('\u{feff}').into());
    serde_json::from_slice(&json).map_err(|cause| {
        bad_input(&format!("is not JSON (line {}, column {})", cause.line(), cause.column()))
    })
}

impl<'a> Payload<'a> {
    /// Returns `None` if the event is not one of [`EVENTS`].
    pub fn new(fields: &'a Value) -> Result<Option<Self>> {
        let event = HookEvent::deserialize(&fields["hook_event_name"])
            .map_err(|_| bad_input("names no event"))?;
        if event == HookEvent::Other {
            return Ok(None);
        }
        let session_id =
            text(&fields["session_id"]).ok_or_else(|| bad_input("names no session"))?;
        Ok(Some(Self { event, session_id, fields }))
    }

    pub fn of(input: &'a HookInput) -> Result<Self> {
        Self::new(&input.fields)?.ok_or_else(|| bad_input("is of an unknown event"))
    }

    /// Returns a field that holds some text.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        text(&self.fields[name])
    }

    pub fn field(&self, name: &str) -> &'a Value {
        &self.fields[name]
    }

    pub fn subagent_id(&self) -> Option<&'a str> {
        self.text("agent_id")
    }

    pub fn tool(&self) -> &'a str {
        self.text("tool_name").unwrap_or_default()
    }

    pub fn cwd(&self) -> PathBuf {
        self.text("cwd").map_or_else(|| std::env::current_dir().unwrap_or_default(), PathBuf::from)
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The client cuts long text between UTF-16 units, and JSON with half of a pair is refused.
fn mend_surrogates(mut json: Vec<u8>) -> Vec<u8> {
    let unit = |json: &[u8], at: usize| {
        u16::from_str_radix(
            std::str::from_utf8(json.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?,
            16,
        )
        .ok()
    };
    let mut at = 0;
    while let Some(ahead) =
        json.get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
    {
        at += ahead;
        match (unit(&json, at), unit(&json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 10,
            (Some(0xd800..=0xdfff), _) => json[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    json
}
