//! What the hooks have learned of one of the client's sessions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::context::Thread;
use crate::state::{Folder, Slot};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// The id that it first had, if that is not its id now.
    pub lineage: Option<String>,
    /// The main thread's agent.
    pub agent: Option<String>,
    /// For a fork, how many more tool calls may look for what it inherited.
    pub fork_looks_left: u8,
    /// Those that are running, by id.
    pub subagents: BTreeMap<String, Subagent>,
    /// The shell commands that may be running, by the id of the tool call.
    pub commands: BTreeMap<String, ShellCommand>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Subagent {
    /// Only one whose definition declares `memory:` is an agent of its own.
    pub agent: Option<String>,
    pub is_global: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShellCommand {
    pub subagent_id: Option<String>,
    /// It goes on after its tool call has returned.
    pub is_background: bool,
}

/// One process of the client.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    /// The session that it has open.
    pub session_id: Option<String>,
}

impl Session {
    pub fn slot(folder: &Folder, session_id: &str) -> Slot<Self> {
        folder.slot("session", &[session_id])
    }

    pub fn thread(&self, session_id: &str, subagent_id: Option<&str>) -> Thread {
        let Subagent { agent, is_global } = match subagent_id {
            Some(id) => self.subagents.get(id).cloned().unwrap_or_default(),
            None => Subagent { agent: self.agent.clone(), is_global: false },
        };
        Thread {
            session_id: session_id.to_owned(),
            lineage: self.lineage.as_deref().unwrap_or(session_id).to_owned(),
            subagent_id: subagent_id.map(str::to_owned),
            agent,
            is_global,
        }
    }

    /// The thread that a shell command belongs to, if only one can have started it. A subagent's
    /// shell has exactly its parent's environment.
    pub fn thread_in_shell(&self, session_id: &str) -> Option<Thread> {
        if self.subagents.is_empty() {
            return Some(self.thread(session_id, None));
        }
        let mut owners = self.commands.values().map(|command| command.subagent_id.as_deref());
        let first = owners.next()?;
        owners.all(|other| other == first).then(|| self.thread(session_id, first))
    }
}
