//! What the command's hook and the Claude Agent SDK integration both know of Claude Code.

/// The client's cap on what a hook adds is 10,000 UTF-16 units, and no text has more of those than
/// it has bytes.
pub const ANSWER_BYTES: usize = 9_500;
/// What the model is told before the note that paused its call.
pub const PAUSED: &str = "memcore paused this call, once, so that you read the note below first. It has not run. \
If it is still the right thing to do, make the same call again and it will go through.\n";
/// How a prompt starts that is the client's report of a finished task, and no words of the user's.
pub const TASK_REPORT: &str = "<task-notification>";

/// The arguments of a tool that name a file.
pub const FILE_FIELDS: [&str; 3] = ["file_path", "notebook_path", "path"];
/// Tools whose `command` is all that they do.
pub const SHELLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];
/// Tools after which a session's writes are untrusted.
pub const WEB: [&str; 2] = ["WebFetch", "WebSearch"];
/// Tools whose text is a file's content or the agent's own bookkeeping, which says little of what
/// it is doing.
pub const WORDLESS: [&str; 9] = [
    "Read",
    "Write",
    "Edit",
    "MultiEdit",
    "NotebookEdit",
    "TodoWrite",
    "TaskCreate",
    "TaskUpdate",
    "ToolSearch",
];
/// Tools that only look or talk. To pause one would use up the warning before the action that it is
/// about.
pub const HARMLESS: [&str; 11] = [
    "Read",
    "Grep",
    "Glob",
    "LSP",
    "WebSearch",
    "Agent",
    "Task",
    "SendMessage",
    "AskUserQuestion",
    "ExitPlanMode",
    "Skill",
];
