use std::fs;
use std::path::PathBuf;

use memcore::{Draft, Identity, Memory, Record, ScopeKind, Store, Trigger};
use serde_json::{Value, json};

use crate::support::{Home, Shell};

/// A repository whose workspace is `shop`, and a store.
pub struct Project {
    pub home: Home,
    pub shell: Shell,
    pub location: PathBuf,
}

/// Sends the events of one model context.
#[derive(Clone)]
pub struct Client {
    pub shell: Shell,
    pub fields: Value,
    pub flags: Vec<&'static str>,
}

impl Project {
    pub fn new() -> Self {
        let home = Home::new();
        let shell = home.repository("shop");
        shell.write(".git/memcore.json", r#"{"workspace": "shop", "trunk": "main"}"#);
        let location = shell.home.join("store");
        Store::open(&location).unwrap();
        Self { shell: shell.with("MEMCORE_STORE", location.to_str().unwrap()), home, location }
    }

    pub fn memory(&self, identity: Identity) -> Memory {
        Store::open(&self.location).unwrap().memory(identity.workspace("shop")).unwrap()
    }

    pub fn shared(&self) -> Memory {
        self.memory(Identity::new().home(ScopeKind::Workspace))
    }

    pub fn share(&self, text: &str, trigger: impl Into<Trigger>) -> Record {
        self.shared().remember(Draft::new(text).triggers([trigger])).unwrap()
    }

    pub fn client(&self, session_id: &str) -> Client {
        Client {
            shell: self.shell.clone(),
            fields: json!({"session_id": session_id}),
            flags: vec!["hook"],
        }
    }

    pub fn state_files(&self, kind: &str) -> Vec<PathBuf> {
        let files =
            fs::read_dir(self.location.join("claude")).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|file| file.file_name().unwrap().to_str().unwrap().starts_with(kind)).collect()
    }

    /// Every diagnostic, wherever in the home it was left.
    pub fn diagnostics(&self) -> String {
        let mut find = self.home.shell().command("find");
        let output =
            find.args([".", "-name", "diagnostics-*", "-exec", "cat", "{}", ";"]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Client {
    pub fn with(&self, name: &str, value: &str) -> Self {
        Self { shell: self.shell.with(name, value), ..self.clone() }
    }

    pub fn field(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.fields[name] = value.into();
        client
    }

    pub fn subagent(&self, id: &str, kind: &str) -> Self {
        self.field("agent_id", id).field("agent_type", kind)
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> String {
        fields.as_object_mut().unwrap().extend(self.fields.as_object().unwrap().clone());
        fields["hook_event_name"] = event.into();
        fields["cwd"] = json!(self.shell.dir);
        fields.to_string()
    }

    /// The answer to an event that must go well, or null.
    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> Value {
        let ran = self.shell.run_with_input(&self.flags, self.payload(event, fields));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        if ran.stdout.is_empty() {
            return Value::Null;
        }
        let answer =
            serde_json::from_str::<Value>(&ran.stdout).unwrap()["hookSpecificOutput"].take();
        assert_eq!(answer["hookEventName"], event);
        answer
    }

    #[track_caller]
    pub fn context(&self, event: &str, fields: Value) -> String {
        let answer = self.send(event, fields);
        assert_eq!(answer["permissionDecision"], Value::Null);
        answer["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn start(&self, source: &str) -> String {
        self.context("SessionStart", json!({"source": source}))
    }

    #[track_caller]
    pub fn prompt(&self, text: &str) -> String {
        self.context("UserPromptSubmit", json!({"prompt": text}))
    }

    #[track_caller]
    pub fn call(&self, tool: &str, input: Value) -> Value {
        self.send(
            "PreToolUse",
            json!({"tool_name": tool, "tool_input": input, "tool_use_id": "call"}),
        )
    }

    #[track_caller]
    pub fn bash(&self, command: &str) -> Value {
        self.call("Bash", json!({"command": command}))
    }
}
