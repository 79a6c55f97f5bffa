//! Claude Code: who is calling, its hooks, and its settings.

pub mod callers;
pub mod diagnostics;
pub mod hook;
pub mod shell;
mod state;
