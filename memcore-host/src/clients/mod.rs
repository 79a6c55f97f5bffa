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
use memcore::Result;

use self::per_user::PerUser;
use crate::client::Client;
use crate::options::Options;
use crate::state::Folder;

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

/// Returns the state in which a shell's session is `known`. A hook that is installed per user takes
/// its store from the repository, and the shell may have left that repository or be in another.
fn state_of_shell(options: &Options, known: impl Fn(&Folder) -> bool) -> Result<Folder> {
    let named = Folder::of(&options.store_location()?)?;
    let within = options.clone().within(&std::env::current_dir().unwrap_or_default());
    let found = within.and_then(|options| Folder::of(&options.store_location()?));
    Ok(found.ok().filter(|found| !known(&named) && known(found)).unwrap_or(named))
}
