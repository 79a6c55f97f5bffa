//! Claude Code: who is calling, its hooks, and its settings.

pub mod auto_memory;
pub mod callers;
pub mod diagnostics;
pub mod hook;
pub mod settings;
pub mod shell;
mod state;
