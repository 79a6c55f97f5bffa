//! The clients that memcore knows.

mod arguments;
mod claude_code;
mod settings;
mod web;

pub use claude_code::{ClaudeCode, PendingTasks};

use crate::client::Client;

/// Every client.
pub static ALL: &[&dyn Client] = &[&ClaudeCode];

/// Returns an environment variable that is set to something.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
