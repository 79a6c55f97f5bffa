//! Other programs that run the hooks in Claude Code's settings, or those of its plugins.
//!
//! They are told apart by their input, since Claude Code inherits their variables when one of them
//! starts it.

use serde_json::Value;

use super::variable;
use crate::clients;

/// Returns whether the sender of this input takes more than a pause, or `None` if it must be
/// given nothing.
pub fn takes_text(fields: &Value) -> Option<bool> {
    let has = |name: &str| !fields[name].is_null();
    let transcript = fields["transcript_path"].as_str().unwrap_or_default();
    let is_codex =
        transcript.rsplit(['/', '\\']).next().is_some_and(|it| it.starts_with("rollout-"));
    if has("cursor_version") || has("turn_id") || is_codex {
        return None;
    }
    if !has("timestamp") || variable("COPILOT_CLI").is_none() {
        return Some(true);
    }
    // Copilot drops nearly every answer in this format. Its own hooks do the work, if it has them.
    let cwd = fields["cwd"].as_str().unwrap_or(".").as_ref();
    let has_own = clients::named("copilot").is_some_and(|copilot| copilot.is_active_in(cwd));
    (!has_own && fields["hook_event_name"] == "PreToolUse").then_some(false)
}
