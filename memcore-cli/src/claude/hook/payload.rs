//! What the client sends. Unknown fields and events are ignored.

use std::io::Read;
use std::path::PathBuf;

use memcore::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::failure::invalid;

/// Room for a tool's result that is an image or a document.
const INPUT_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Event {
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

pub struct Payload {
    pub event: Event,
    pub session_id: String,
    fields: Value,
}

impl Payload {
    /// `None` if the event is not ours.
    pub fn read(input: impl Read) -> Result<Option<Self>> {
        let bad = |what: &str| {
            invalid(format!("the hook's input {what}; it takes a Claude Code hook event"))
        };
        let mut bytes = Vec::new();
        input
            .take(INPUT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| bad(&format!("cannot be read ({cause})")))?;
        if bytes.len() > INPUT_BYTES {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!("the hook's input is over the limit of {INPUT_BYTES} bytes"),
            )
            .with_hint("the event was ignored"));
        }
        let json =
            mend_surrogates(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into());
        let fields: Value = serde_json::from_slice(&json).map_err(|cause| {
            bad(&format!("is not JSON (line {}, column {})", cause.line(), cause.column()))
        })?;
        let event =
            Event::deserialize(&fields["hook_event_name"]).map_err(|_| bad("names no event"))?;
        if event == Event::Other {
            return Ok(None);
        }
        let session_id =
            text(&fields["session_id"]).ok_or_else(|| bad("names no session"))?.to_owned();
        Ok(Some(Self { event, session_id, fields }))
    }

    /// A field that holds some text.
    pub fn text(&self, name: &str) -> Option<&str> {
        text(&self.fields[name])
    }

    pub fn field(&self, name: &str) -> &Value {
        &self.fields[name]
    }

    pub fn subagent_id(&self) -> Option<&str> {
        self.text("agent_id")
    }

    pub fn tool(&self) -> &str {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_input_is_too_large() {
        assert_eq!(
            Payload::read(std::io::repeat(b' ')).err().map(|error| error.kind()),
            Some(ErrorKind::TooLarge)
        );
    }
}
