//! What the hooks have learned of one of the client's sessions.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::transcript::Transcript;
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
    /// The main thread's calls that start a subagent and have not returned, by id.
    pub delegations: BTreeSet<String>,
    /// Whether the main thread has ended its turn.
    pub is_idle: bool,
    /// Whether it is untrusted, where its mark is lost or could not be made.
    pub is_untrusted: bool,
    pub transcript: Transcript,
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
    /// A subagent has started since, so it may be a call whose end was never reported.
    pub may_be_over: bool,
    /// It is a skill's, whose end is not reported.
    pub is_inline: bool,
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

    /// Returns the file that exists once a hook has failed to record an event.
    pub fn gap_mark(folder: &Folder, session_id: &str) -> Slot<()> {
        folder.slot("gap", &[session_id])
    }

    /// Returns true if no subagent can be running.
    pub fn is_alone(&self) -> bool {
        self.subagents.is_empty() && self.delegations.is_empty()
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
            is_in_doubt: self.is_untrusted || self.fork_looks_left > 0 || self.transcript.is_behind,
            is_unidentified: false,
        }
    }

    /// The thread that a shell command belongs to, if only one can have started it. A subagent's
    /// shell has exactly its parent's environment. `has_gap` says that an event was lost.
    pub fn thread_in_shell(&self, session_id: &str, has_gap: bool) -> Option<Thread> {
        if self.is_alone() {
            return Some(self.thread(session_id, None));
        }
        let mut owners = self.commands.values().map(|command| command.subagent_id.as_deref());
        let owner = owners.next()?;
        // An old command does not show who is calling now, since a hook can be lost unnoticed.
        let is_calling = self.commands.values().any(|it| !it.is_background && !it.may_be_over);
        let is_only_one_awake = self.is_idle && owner.is_some() && self.subagents.len() == 1;
        (!has_gap && owners.all(|other| other == owner) && (is_calling || is_only_one_awake))
            .then(|| self.thread(session_id, owner))
    }
}
