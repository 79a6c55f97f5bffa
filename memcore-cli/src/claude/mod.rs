//! Claude Code: who is calling, its hooks, and its settings.

pub mod shell;
