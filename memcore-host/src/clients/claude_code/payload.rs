//! What the client sends. Unknown fields and events are ignored.

use std::path::PathBuf;

use memcore::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::client::HookInput;
use crate::failure::invalid;
use crate::json;

/// The events to wire to `memcore hook`, each with no matcher.
pub const EVENTS: [&str; 10] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PreSkillShellCommand",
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
    PreSkillShellCommand,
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

const HINT: &str = "it takes a Claude Code hook event";

fn bad_input(what: &str) -> Error {
    invalid(format!("the hook's input {what}")).with_hint(HINT)
}

pub fn parse_json(bytes: &[u8]) -> Result<Value> {
    json::parse_input(bytes).map_err(|error| error.with_hint(HINT))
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

    /// Returns true if a tool or a skill's command is about to run.
    pub fn is_before_call(&self) -> bool {
        matches!(self.event, HookEvent::PreToolUse | HookEvent::PreSkillShellCommand)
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
