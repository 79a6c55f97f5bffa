//! One model context of a client, and the state that carries it from one process to the next.

use std::path::{Path, PathBuf};

use memcore::internal::ConversationState;
use memcore::{Error, Identity, Result, ScopeKind};
use serde::{Deserialize, Serialize};

use crate::failure::denied;
use crate::options::{Access, Options, Who};
use crate::state::{CALL, Folder, Slot};

/// Names a session's main thread, or one of its subagents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Thread {
    /// The client's id, which may change when the context is cleared.
    pub session_id: String,
    /// The id that the session first had.
    pub lineage: String,
    pub subagent_id: Option<String>,
    pub agent: Option<String>,
    /// Whether its notes follow it to every workspace.
    #[serde(default)]
    pub is_global: bool,
    /// Whether it is unknown what the session has read.
    #[serde(default)]
    pub is_in_doubt: bool,
    /// Whether it stands for several threads that the client does not tell apart.
    #[serde(default)]
    pub is_unidentified: bool,
}

/// Returns the file that exists once a session is untrusted. Text passes freely between a session
/// and its subagents, so they share it. `id` is any id that the session has had.
pub(crate) fn untrusted_mark(folder: &Folder, id: &str) -> Slot<()> {
    folder.slot("untrusted", &[id])
}

/// A tool call that the hook has seen and the MCP server is about to get.
///
/// The server may be an older memcore that is still running. The directory and the session have no
/// defaults, so that a call that lacks them is refused.
#[derive(Serialize, Deserialize)]
pub(crate) struct PendingCall {
    pub cwd: PathBuf,
    pub thread: Thread,
}

pub(crate) fn unannounced_call() -> Error {
    denied("memcore's hook did not say who is calling")
        .with_hint("try once more, then ask your user to run `memcore doctor`")
}

/// One model context: a session's main thread or one of its subagents, and where it is working.
#[derive(Clone, Debug)]
pub struct ModelContext {
    pub(crate) folder: Folder,
    cwd: PathBuf,
    thread: Thread,
    /// If it is a subagent that is starting, the tasks that it may have been given.
    pub(crate) tasks: Vec<String>,
}

impl PendingCall {
    pub(crate) fn slot(folder: &Folder, tool_use_id: &str) -> Slot<Self> {
        folder.slot(CALL, &[tool_use_id])
    }
}

impl Thread {
    pub(crate) fn state(&self, folder: &Folder) -> Slot<ConversationState> {
        folder.slot("context", &[&self.session_id, self.subagent_id.as_deref().unwrap_or_default()])
    }

    pub(crate) fn who(&self, folder: &Folder) -> Who {
        let session = match &self.subagent_id {
            Some(id) => format!("{}/{id}", self.lineage),
            None => self.lineage.clone(),
        };
        Who {
            agent: self.agent.clone(),
            session: Some(session),
            is_unidentified: self.is_unidentified,
            untrusted: self.is_in_doubt
                || [&self.lineage, &self.session_id]
                    .iter()
                    .any(|id| untrusted_mark(folder, id).may_exist()),
        }
    }
}

impl ModelContext {
    pub(crate) fn new(folder: Folder, cwd: PathBuf, thread: Thread) -> Self {
        Self { folder, cwd, thread, tasks: Vec::new() }
    }

    /// Returns the directory that it is working in.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Returns its identity, as [`Options::identity`] does, with the home that a subagent's
    /// definition asks for.
    pub fn identity(&self, options: &Options, access: Access) -> Result<Identity> {
        let identity = options.identity(&self.cwd, &self.thread.who(&self.folder), access)?;
        Ok(if self.thread.is_global { identity.home(ScopeKind::AgentGlobal) } else { identity })
    }

    pub(crate) fn state(&self) -> Slot<ConversationState> {
        self.thread.state(&self.folder)
    }
}
