//! Translating the client's events and tools into a conversation's.

use memcore::agent::{Event, ToolCall, ToolClass};
use serde_json::Value;

use super::payload::{HookEvent, Payload};
use crate::clients::arguments::{self, collect_strings};
use crate::clients::web;

/// A prompt that starts so is the client's report of a finished task, and not the user's words.
const TASK_REPORT: &str = "<task-notification>";
/// Tools whose arguments are the agent's own bookkeeping, or only name a file.
const WORDLESS: [&str; 5] = ["Read", "TodoWrite", "TaskCreate", "TaskUpdate", "ToolSearch"];

/// Only a tool that acts may be paused, since a pause spends the warning.
pub(super) fn class_of(tool: &str) -> ToolClass {
    match tool {
        "Bash" | "PowerShell" | "Monitor" => ToolClass::Shell,
        "Read"
        | "Grep"
        | "Glob"
        | "LSP"
        | "Skill"
        | "TaskGet"
        | "TaskList"
        | "TaskOutput"
        | "CronList"
        | "ListAgents"
        | "ListMcpResourcesTool"
        | "ReadMcpResourceTool" => ToolClass::Read,
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => ToolClass::Edit,
        "SendMessage" | "AskUserQuestion" | "ExitPlanMode" | "SubagentHandback"
        | "ScheduleWakeup" | "CronCreate" | "PushNotification" | "SendUserMessage"
        | "ReportFindings" | "StructuredOutput" => ToolClass::Message,
        "Agent" | "Task" | "Workflow" => ToolClass::Delegate,
        _ if web::is_web_tool(tool) => ToolClass::Web,
        _ => ToolClass::Other,
    }
}

pub(super) fn is_own_tool(name: &str) -> bool {
    let server = name.strip_prefix("mcp__").and_then(|rest| rest.rsplit_once("__"));
    server.is_some_and(|(server, _)| {
        server == "memcore" || (server.starts_with("plugin_") && server.ends_with("_memcore"))
    })
}

/// Returns the command, if the tool is a shell.
pub(super) fn command<'a>(tool: &str, input: &'a Value) -> Option<&'a str> {
    input["command"].as_str().filter(|_| class_of(tool) == ToolClass::Shell)
}

/// Returns true if the call brings text that strangers could have written.
pub(super) fn reads_web(tool: &str, input: &Value) -> bool {
    let is_web = |command| web::is_web_command(&ToolCall::new(ToolClass::Shell, command));
    !is_own_tool(tool) && (web::is_web_tool(tool) || command(tool, input).is_some_and(is_web))
}

pub(super) fn translate(payload: &Payload<'_>) -> Option<Event> {
    if is_own_tool(payload.tool()) {
        return None;
    }
    let text = |field| payload.text(field).unwrap_or_default().to_owned();
    Some(match payload.event {
        // A resumed conversation still has what it was shown, and any other has not.
        HookEvent::SessionStart if payload.text("source") != Some("resume") => Event::Compacted,
        HookEvent::SessionStart | HookEvent::SubagentStart => Event::Started,
        HookEvent::UserPromptSubmit => {
            let is_report = text("prompt").trim_start().starts_with(TASK_REPORT);
            Event::Prompt { text: if is_report { String::new() } else { text("prompt") } }
        }
        HookEvent::PreToolUse | HookEvent::PreSkillShellCommand => {
            Event::BeforeTool { call: call(payload) }
        }
        HookEvent::PostToolUse => Event::AfterTool { call: call(payload), output: output(payload) },
        HookEvent::PostToolUseFailure => {
            let is_interrupt = payload.field("is_interrupt") == true;
            let output = if is_interrupt { String::new() } else { text("error") };
            Event::Failed { call: call(payload), output }
        }
        // A reply forces another turn, and the client says when one has been forced already.
        HookEvent::Stop if payload.field("stop_hook_active") != true => {
            Event::Answering { text: text("last_assistant_message") }
        }
        // The client's own helpers, such as the one that compacts, have no type.
        HookEvent::SubagentStop
            if payload.field("stop_hook_active") != true
                && payload.text("agent_type").is_some() =>
        {
            Event::Answering { text: text("last_assistant_message") }
        }
        _ => return None,
    })
}

fn call(payload: &Payload<'_>) -> ToolCall {
    let tool = payload.tool();
    let class = class_of(tool);
    let input = payload.field("tool_input");
    let mut texts = Vec::new();
    if let Some(command) = command(tool, input) {
        texts.push(command);
    } else if class == ToolClass::Edit {
        texts = arguments::new_content(input);
    } else if !WORDLESS.contains(&tool) {
        texts.extend(tool.strip_prefix("mcp__").into_iter().flat_map(|name| name.split("__")));
        collect_strings(input, &mut texts);
    }
    let call =
        ToolCall::new(class, texts.join("\n")).files(arguments::files(input, &payload.cwd()));
    let call = if reads_web(tool, input) { call.untrusted() } else { call };
    if tool == "WebSearch" { call.harmless() } else { call }
}

/// Returns what a command printed, or the words of another tool's result.
fn output(payload: &Payload<'_>) -> String {
    let response = payload.field("tool_response");
    if class_of(payload.tool()) != ToolClass::Shell {
        return arguments::words(response);
    }
    let streams = ["stdout", "stderr"].into_iter().filter_map(|stream| response[stream].as_str());
    streams.collect::<Vec<_>>().join("\n")
}
