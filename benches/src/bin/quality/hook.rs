//! A repository with imported notes, and Claude Code's side of the real `memcore hook`.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use memcore::{Filter, Identity, ScopeKind, Store};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Result;

pub struct Project {
    folder: TempDir,
    /// Each note's path, by its short id.
    paths: HashMap<String, String>,
    flags: Vec<String>,
    sessions: Cell<usize>,
}

/// The notes in some text for a model, by their paths.
#[derive(Default)]
pub struct Shown {
    pub whole: Vec<String>,
    /// Those on one line, in a mention or a briefing.
    pub listed: Vec<String>,
    pub bytes: usize,
}

pub struct Session<'a> {
    project: &'a Project,
    id: usize,
}

impl Project {
    pub fn new(notes: &Path, flags: &[String]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Command::new("git").args(["init", "-q", "-b", "main"]).arg(folder.path()).status()?;
        let identity = Identity::new().workspace("shop").home(ScopeKind::Workspace);
        let memory = Store::open(folder.path().join("store"))?.memory(identity)?;
        memory.import_dir(notes, None)?;
        let records = memory.list(Filter::new())?;
        let paths = records.iter().map(|it| (it.id().short(), it.path().to_owned())).collect();
        Ok(Self { folder, paths, flags: flags.to_vec(), sessions: Cell::new(0) })
    }

    /// Starts a session, which is briefed.
    pub fn start(&self) -> Result<Session<'_>> {
        let session = Session { project: self, id: self.sessions.replace(self.sessions.get() + 1) };
        if session.send("SessionStart", json!({"source": "startup"}))?.listed.is_empty() {
            return Err("the hook gave no briefing".into());
        }
        Ok(session)
    }
}

impl Session<'_> {
    pub fn prompt(&self, text: &str) -> Result<Shown> {
        self.send("UserPromptSubmit", json!({"prompt": text}))
    }

    pub fn command(&self, command: &str) -> Result<Shown> {
        self.send("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}))
    }

    pub fn open(&self, tool: &str, file: &str) -> Result<Shown> {
        let input = json!({"file_path": self.project.folder.path().join(file)});
        self.send("PreToolUse", json!({"tool_name": tool, "tool_input": input}))
    }

    pub fn failure(&self, command: &str, error: &str) -> Result<Shown> {
        let fields =
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "error": error});
        self.send("PostToolUseFailure", fields)
    }

    fn send(&self, event: &str, mut payload: Value) -> Result<Shown> {
        let folder = self.project.folder.path();
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.id.to_string().into();
        payload["cwd"] = json!(folder);
        let program = std::env::current_exe()?.with_file_name("memcore");
        let mut command = Command::new(&program);
        command.arg("hook").args(&self.project.flags).env_clear().env("HOME", folder);
        command.env("MEMCORE_STORE", folder.join("store")).env("MEMCORE_WORKSPACE", "shop");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|cause| format!("{program:?}: {cause}"))?;
        child.stdin.take().ok_or("no input")?.write_all(payload.to_string().as_bytes())?;
        let output = child.wait_with_output()?;
        if !output.stderr.is_empty() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        if output.stdout.is_empty() {
            return Ok(Shown::default());
        }
        let reply: Value = serde_json::from_slice(&output.stdout)?;
        let fields = ["additionalContext", "permissionDecisionReason"];
        let text = fields.iter().find_map(|field| reply["hookSpecificOutput"][field].as_str());
        let text = text.ok_or("the hook's reply has no text")?;
        let after = |start: &str| -> Vec<String> {
            let ids = text.lines().filter_map(|line| line.strip_prefix(start)?.get(..12));
            ids.map(|id| self.project.paths[id].clone()).collect()
        };
        Ok(Shown { whole: after("["), listed: after("- ["), bytes: text.len() })
    }
}
