//! The clients that memcore knows.

mod arguments;
mod claude_code;
mod codex;
mod copilot;
mod gemini;
mod opencode;
mod per_user;
mod process;
mod settings;
mod web;

pub use claude_code::{ClaudeCode, PendingTasks};

use self::per_user::PerUser;
use crate::client::Client;

/// Every client.
pub static ALL: &[&dyn Client] = &[
    &ClaudeCode,
    &PerUser(&codex::Codex),
    &PerUser(&gemini::Gemini),
    &PerUser(&opencode::OpenCode),
    &PerUser(&copilot::Copilot),
];

/// The key in an MCP call's `_meta` whose token names the caller.
pub(crate) const CALLER_META: &str = "memcore/caller";
/// The argument that carries the token, where a hook cannot set `_meta`.
pub(crate) const CALLER_ARGUMENT: &str = "memcore_caller";

/// Returns the client whose [`id`](Client::id) this is.
pub fn named(id: &str) -> Option<&'static dyn Client> {
    ALL.iter().copied().find(|client| client.id() == id)
}

/// Returns an environment variable that is set to something.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
