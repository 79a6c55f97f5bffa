//! `memcore hook`: the one entry point for all of the client's events.

/// The events to wire to `memcore hook`, each with no matcher.
pub const EVENTS: [&str; 9] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Stop",
];
