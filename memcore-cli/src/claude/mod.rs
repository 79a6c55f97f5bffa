//! Claude Code: who is calling, its hooks, and its settings.

pub mod auto_memory;
pub mod callers;
pub mod diagnostics;
pub mod hook;
mod progress;
mod session;
pub mod settings;
pub mod shell;
mod state;
#[cfg(test)]
mod tests;

/// An environment variable that is set to something.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
