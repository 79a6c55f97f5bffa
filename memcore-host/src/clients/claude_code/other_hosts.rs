//! Other programs that run the hooks in Claude Code's settings, or those of its plugins.
//!
//! They drop some answers, and name their sessions and subagents otherwise, so they are given
//! nothing. They are told apart by their input, since Claude Code inherits their variables when one
//! of them starts it.

use std::path::Path;

use serde_json::Value;

use super::variable;

pub fn has_sent(fields: &Value) -> bool {
    let has = |name: &str| !fields[name].is_null();
    let transcript = Path::new(fields["transcript_path"].as_str().unwrap_or_default()).file_name();
    let is_codex = transcript.is_some_and(|name| name.to_string_lossy().starts_with("rollout-"));
    let is_copilot = has("timestamp") && variable("COPILOT_CLI").is_some();
    is_codex || is_copilot || has("cursor_version")
}
