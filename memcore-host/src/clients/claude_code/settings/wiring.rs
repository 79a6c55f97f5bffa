//! The entries that connect the client to this command.

use std::path::Path;

use serde_json::json;

use super::{Document, SERVER};
use crate::client::InitOptions;
use crate::clients::claude_code::payload::EVENTS;
use crate::clients::settings::{
    Entry, HOOK_TIMEOUT_SECONDS, LaunchCommand, Shape, unconditional_hooks,
};

/// The permission rule for all of the server's tools.
pub const TOOLS: &str = "mcp__memcore";
/// The list of what a sandboxed command may not read.
pub const DENY_READ: [&str; 3] = ["sandbox", "filesystem", "denyRead"];

impl LaunchCommand {
    /// Returns the command lines that run `memcore hook` at every occurrence of `event`.
    pub fn hooks(settings: &Document, event: &str) -> Vec<Self> {
        let is_ours = |launch: &Self| {
            launch.has("hook")
                && Path::new(&launch.program)
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().contains("memcore"))
        };
        unconditional_hooks(&settings.list(&["hooks", event]))
            .filter_map(Self::of)
            .filter(is_ours)
            .collect()
    }

    pub fn choices(&self) -> InitOptions {
        InitOptions {
            store: self.flag("--store"),
            user: self.flag("--user"),
            capture: self.has("--capture"),
            hidden: None,
        }
    }
}

impl InitOptions {
    /// Returns the options that `init` recorded in the hooks of these settings.
    pub(crate) fn found_in(settings: &Document) -> Option<Self> {
        let launch = EVENTS.iter().find_map(|event| LaunchCommand::hooks(settings, event).pop());
        launch.map(|launch| launch.choices())
    }

    fn arguments(&self, subcommand: &str) -> Vec<String> {
        let mut arguments = vec![subcommand.to_owned()];
        for (flag, value) in [("--store", &self.store), ("--user", &self.user)] {
            match value {
                Some(value) if value.starts_with('-') => arguments.push(format!("{flag}={value}")),
                Some(value) => arguments.extend([flag.to_owned(), value.clone()]),
                None => {}
            }
        }
        arguments
    }

    /// Returns the entries that the project's local settings should hold.
    pub(crate) fn settings(&self, program: &str) -> Vec<Entry> {
        let mut arguments = self.arguments("hook");
        arguments.extend(self.capture.then(|| "--capture".to_owned()));
        let hook = json!({
            "type": "command",
            "command": program,
            "args": arguments,
            // Copilot CLI runs these hooks too, without their arguments, and denies every call if
            // the command is gone. It runs this in their place, and Claude Code ignores it.
            "bash": "true",
            "timeout": HOOK_TIMEOUT_SECONDS,
        });
        let mut entries = vec![
            Entry::new(Shape::Value, &["autoMemoryEnabled"], json!(false)),
            Entry::new(Shape::Element, &["permissions", "allow"], json!(TOOLS)),
        ];
        // The sandbox holds only commands, and the permission holds only the client's own tools.
        if let Some(folder) = &self.hidden {
            let rule = format!("Read(/{folder}/**)");
            entries.push(Entry::new(Shape::Element, &DENY_READ, json!(folder)));
            entries.push(Entry::new(Shape::Element, &["permissions", "deny"], json!(rule)));
        }
        // These variables make the command use the same store and user in an agent's shell.
        for (variable, value) in [("MEMCORE_STORE", &self.store), ("MEMCORE_USER", &self.user)] {
            entries.extend(
                value
                    .as_ref()
                    .map(|value| Entry::new(Shape::Value, &["env", variable], json!(value))),
            );
        }
        entries.extend(
            EVENTS.iter().map(|event| Entry::new(Shape::Hook, &["hooks", event], hook.clone())),
        );
        entries
    }

    /// Returns the server entry that the client's state should hold for `project`.
    pub(crate) fn server(&self, program: &str, project: &str) -> Entry {
        let mut server = json!({
            "type": "stdio",
            "command": program,
            "args": self.arguments("mcp"),
            "alwaysLoad": true,
        });
        // When run by the client, the command accepts only the user that its environment names.
        if let Some(user) = &self.user {
            server["env"] = json!({"MEMCORE_USER": user});
        }
        Entry::new(Shape::Value, &["projects", project, "mcpServers", SERVER], server)
    }
}
