//! What of an event is put to the feed.

use std::path::PathBuf;

use memcore::internal::claude_code::{FILE_FIELDS, HARMLESS, SHELLS, TASK_REPORT, WORDLESS};
use memcore::{Cue, limits};
use serde_json::Value;

use super::command_line;
use super::payload::{Event, Payload};

/// Of a longer text, the start and the end are used.
const TEXT_BYTES: usize = 64 << 10;

pub fn is_own_tool(name: &str) -> bool {
    let server = name
        .strip_prefix("mcp__")
        .and_then(|rest| rest.rsplit_once("__"))
        .map(|(server, _)| server);
    server.is_some_and(|server| {
        server == "memcore" || (server.starts_with("plugin_") && server.ends_with("_memcore"))
    })
}

/// The command, if the tool is a shell.
pub fn command(payload: &Payload) -> Option<&str> {
    payload.field("tool_input")["command"].as_str().filter(|_| SHELLS.contains(&payload.tool()))
}

/// What the user typed.
pub fn prompt(payload: &Payload) -> Option<&str> {
    payload.text("prompt").filter(|prompt| !prompt.trim_start().starts_with(TASK_REPORT))
}

pub fn can_pause(payload: &Payload) -> bool {
    payload.event == Event::PreToolUse && !HARMLESS.contains(&payload.tool())
}

/// An empty cue still brings the corrections that are owed.
pub fn cue(payload: &Payload) -> Cue {
    match payload.event {
        Event::UserPromptSubmit => Cue::new(clip(prompt(payload).unwrap_or_default())),
        Event::PreToolUse => Cue::new(clip(&call_text(payload))).files(files(payload)),
        Event::PostToolUseFailure
            if payload.field("is_interrupt") != true
                && command(payload).and_then(command_line::without_memcore).is_none() =>
        {
            Cue::new(clip(payload.text("error").unwrap_or_default()))
        }
        _ => Cue::default(),
    }
}

fn call_text(payload: &Payload) -> String {
    if let Some(command) = command(payload) {
        return command_line::without_memcore(command).unwrap_or_else(|| command.to_owned());
    }
    let mut texts = Vec::new();
    if !WORDLESS.contains(&payload.tool()) {
        texts.extend(
            payload.tool().strip_prefix("mcp__").into_iter().flat_map(|name| name.split("__")),
        );
        collect(payload.field("tool_input"), &mut texts);
    }
    texts.join("\n")
}

fn collect<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(values) => values.iter().for_each(|value| collect(value, texts)),
        Value::Object(fields) => fields.values().for_each(|value| collect(value, texts)),
        _ => {}
    }
}

fn files(payload: &Payload) -> Vec<PathBuf> {
    // The workspace's root has its links resolved, and the client's paths do not.
    let resolve = |file: PathBuf| {
        let resolved = file.ancestors().skip(1).find_map(|folder| {
            Some(dunce::canonicalize(folder).ok()?.join(file.strip_prefix(folder).ok()?))
        });
        resolved.unwrap_or(file)
    };
    let named = FILE_FIELDS.iter().filter_map(|field| payload.field("tool_input")[field].as_str());
    named
        .filter(|name| name.len() <= limits::PATH_BYTES)
        .map(|name| resolve(payload.cwd().join(name)))
        .collect()
}

fn clip(text: &str) -> String {
    if text.len() <= TEXT_BYTES {
        return text.to_owned();
    }
    let boundary = |at: usize| (0..=at).rfind(|at| text.is_char_boundary(*at)).unwrap_or_default();
    format!(
        "{}\n{}",
        &text[..boundary(TEXT_BYTES / 2)],
        &text[boundary(text.len() - TEXT_BYTES / 2)..]
    )
}
