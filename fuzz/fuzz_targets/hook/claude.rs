//! The command has no library, so its modules are included as they are, without the part that
//! reads standard input and watches the clock.

#[path = "../../../memcore-cli/src/claude/callers.rs"]
pub mod callers;
#[path = "../../../memcore-cli/src/claude/diagnostics.rs"]
mod diagnostics;
#[path = "../../../memcore-cli/src/claude/progress.rs"]
mod progress;
#[path = "../../../memcore-cli/src/claude/session.rs"]
mod session;
#[path = "../../../memcore-cli/src/claude/state.rs"]
mod state;

#[path = "../../../memcore-cli/src/claude/hook"]
pub mod hook {
    pub mod answer;
    mod capture;
    mod command_line;
    mod cues;
    mod definitions;
    pub mod payload;
    mod tracking;
    mod web;
}

/// The environment of whoever runs the fuzzer counts for nothing, and no folder of theirs is read.
fn variable(name: &str) -> Option<String> {
    (name == "CLAUDE_CONFIG_DIR").then(|| crate::WORLD.scratch("config").display().to_string())
}
