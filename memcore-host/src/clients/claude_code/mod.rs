//! Claude Code: who is calling, its hooks, and its settings.

mod auto_memory;
mod cautions;
mod definitions;
mod events;
mod examine;
mod other_hosts;
mod payload;
mod sdk;
mod session;
mod settings;
mod shell;
#[cfg(test)]
mod state_tests;
mod tasks;
mod tracking;
mod transcript;
mod wire;

use std::path::{Path, PathBuf};

use memcore::agent::Reply;
use memcore::{Location, Result};
use serde_json::{Map, Value, json};

use self::payload::{HookEvent, Payload};
use self::session::Session;
use self::settings::{Layers, SettingsPaths};
pub use self::tasks::PendingTasks;
use super::variable;
use crate::client::{Client, FileChange, HookInput, InitOptions, MemoryFolder};
use crate::context::{ModelContext, PendingCall, unannounced_call};
use crate::failure::denied;
use crate::findings::Findings;
use crate::git::{JOURNAL_FILE, Repository};
use crate::options::{Options, Who};
use crate::program::locate;
use crate::state::Folder;

/// The client's cap is 10,000 UTF-16 units, and no text has more of those than it has bytes.
const MAX_REPLY_BYTES: usize = 9_500;
const MCP_CLIENT_NAME: &str = "claude-code";
const SESSION_ID: &str = "CLAUDE_CODE_SESSION_ID";
const TOOL_USE_ID: &str = "claudecode/toolUseId";

/// Claude Code, and the Claude Agent SDK, whose hooks get the same events.
#[derive(Clone, Copy, Debug)]
pub struct ClaudeCode;

impl Client for ClaudeCode {
    fn id(&self) -> &'static str {
        "claude-code"
    }

    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn is_installed(&self) -> bool {
        locate("claude").is_some()
    }

    fn is_wired(&self, repository: &Repository) -> bool {
        repository.common_dir.join(JOURNAL_FILE).exists()
    }

    fn recognise_shell(&self, options: &Options, named: Option<&str>) -> Result<Option<Who>> {
        shell::agent(options, named)?.map(|who| sdk::refuse_app().map(|()| who)).transpose()
    }

    fn parse(&self, input: &[u8]) -> Result<Option<HookInput>> {
        let fields = payload::parse_json(input)?;
        if other_hosts::has_sent(&fields) {
            return Ok(None);
        }
        let Some(payload) = Payload::new(&fields)? else { return Ok(None) };
        let name = format!("{:?}", payload.event);
        let event = events::translate(&payload);
        // A subagent that stops is not asked to save what it has learned.
        let takes_only_pause =
            matches!(payload.event, HookEvent::PreSkillShellCommand | HookEvent::SubagentStop);
        Ok(Some(HookInput { takes_only_pause, ..HookInput::new(name, event, fields) }))
    }

    fn track(&self, input: &HookInput, options: &Options) -> Result<ModelContext> {
        let named = options.agent.as_deref().filter(|agent| !agent.is_empty());
        tracking::track(&options.store_location()?, &Payload::of(input)?, named)
    }

    fn distrust(&self, input: Option<&HookInput>, store: &Location) -> Result<()> {
        let folder = Folder::of(store)?;
        if let Some(input) = input {
            return tracking::distrust(&folder, Payload::of(input)?.session_id);
        }
        let Some(session_id) = variable(SESSION_ID) else { return Ok(()) };
        tracking::distrust(&folder, &session_id)?;
        Session::gap_mark(&folder, &session_id).mark()
    }

    fn max_reply_bytes(&self) -> usize {
        MAX_REPLY_BYTES
    }

    /// No reply allows a call, since that would skip the user's permission prompt.
    fn write_reply(&self, input: &HookInput, reply: &Reply, store: &Location) -> Option<Value> {
        if let (Reply::Pause(_), Ok(payload)) = (reply, Payload::of(input)) {
            // The pause is on record, so it must be given whether or not this works.
            let _ = tracking::cancel(store, &payload);
        }
        match reply {
            // The reason becomes part of the skill's text, where `@name` attaches a file.
            Reply::Pause(reason) if input.name == "PreSkillShellCommand" => {
                Self::hook_output(&input.name, &Reply::Pause(reason.replace('@', "\\@")))
            }
            _ => Self::hook_output(&input.name, reply),
        }
    }

    /// One MCP server serves a session and all its subagents, and outlives `/clear`. So the hook
    /// records who makes each call, and the server looks that up.
    fn identify_mcp_call(
        &self,
        store: &Location,
        client_name: Option<&str>,
        meta: &Map<String, Value>,
    ) -> Result<Option<ModelContext>> {
        let id = meta.get(TOOL_USE_ID);
        if id.is_none() && client_name != Some(MCP_CLIENT_NAME) {
            return Ok(None);
        }
        sdk::refuse_app()?;
        let id = id.and_then(Value::as_str).ok_or_else(|| {
            denied("Claude Code did not identify this call").with_hint("ask your user to update it")
        })?;
        let folder = Folder::of(store)?;
        let call = PendingCall::slot(&folder, id).get()?.ok_or_else(unannounced_call)?;
        Ok(Some(ModelContext::new(folder, call.cwd, call.thread)))
    }

    fn wired_options(&self, repository: &Repository) -> Result<InitOptions> {
        wire::wired_options(repository)
    }

    fn memory_folders(&self, repository: &Repository) -> Result<Vec<MemoryFolder>> {
        auto_memory::sources(&SettingsPaths::of(repository)?)
    }

    fn instruction_paths(&self, repository: &Repository, folders: &[PathBuf]) -> Vec<PathBuf> {
        let names = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules"];
        let users = SettingsPaths::of(repository)
            .map(|paths| ["CLAUDE.md", "rules"].map(|name| paths.config.join(name)));
        let projects = folders.iter().flat_map(|folder| names.map(|name| folder.join(name)));
        projects.chain(users.into_iter().flatten()).collect()
    }

    fn wire(
        &self,
        repository: &Repository,
        program: &str,
        options: &InitOptions,
        dry_run: bool,
    ) -> Result<Vec<FileChange>> {
        wire::wire(repository, program, options, dry_run)
    }

    fn unwire(&self, repository: &Repository, dry_run: bool) -> Result<Vec<FileChange>> {
        wire::unwire(repository, dry_run)
    }

    fn examine(&self, repository: &Repository, findings: &mut Findings) {
        examine::examine(findings, repository);
        self.cautions(repository, findings);
    }

    fn cautions(&self, repository: &Repository, findings: &mut Findings) {
        cautions::examine(findings, repository);
    }

    fn is_served(&self) -> bool {
        !sdk::is_app()
    }

    fn lasting_folder(&self) -> Option<(&'static str, PathBuf)> {
        Some((auto_memory::REMOTE_DIR, settings::folder_from(auto_memory::REMOTE_DIR)?))
    }
}

impl ClaudeCode {
    /// Returns true if the settings that a session which starts in `dir` reads run the hook. The
    /// plugin's hook and server then stand aside, so that nothing comes twice.
    pub fn has_hook_in_settings(dir: &Path) -> bool {
        let project = variable("CLAUDE_PROJECT_DIR").map_or_else(|| dir.to_owned(), PathBuf::from);
        let Ok(Some(repository)) = Repository::innermost(&project) else { return false };
        SettingsPaths::of(&repository).is_ok_and(|paths| {
            let layers = Layers::read(&paths);
            layers.files.iter().any(|(_, settings)| InitOptions::found_in(settings).is_some())
        })
    }

    /// Returns what a hook in Claude Code's settings must print if it has nothing to say. Cursor
    /// runs such hooks too, and may take no output for malformed output, which blocks the call.
    pub fn empty_output() -> Option<Value> {
        variable("CURSOR_VERSION").map(|_| json!({}))
    }

    /// Returns the output of a hook for the event `name`, for a host that keeps its own
    /// conversations, as one built on the Agent SDK does.
    pub fn hook_output(name: &str, reply: &Reply) -> Option<Value> {
        let output = match reply {
            Reply::Nothing => return None,
            Reply::Add(text) => json!({"hookEventName": name, "additionalContext": text}),
            // An agent that is given text as it stops takes another turn.
            Reply::Pause(text) if matches!(name, "Stop" | "SubagentStop") => {
                json!({"hookEventName": name, "additionalContext": text})
            }
            Reply::Pause(reason) => json!({
                "hookEventName": name,
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            }),
        };
        Some(json!({"hookSpecificOutput": output}))
    }
}
