//! Who is behind a tool call.
//!
//! One MCP server serves a session and all its subagents, and outlives `/clear`. So the hook
//! records who makes each call, and the server looks that up.

use std::path::PathBuf;

use memcore::{Identity, Location, Memory, Record, Result, ScopeKind};
use serde::{Deserialize, Serialize};

use super::diagnostics;
use super::progress::Progress;
use super::state::{CALL, Folder, Slot};
use crate::options::{Access, Options, Who};

/// One model context: a session's main thread, or one of its subagents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    /// The client's id, which changes at `/clear`.
    pub session_id: String,
    /// The id that the session first had.
    pub lineage: String,
    pub subagent_id: Option<String>,
    pub agent: Option<String>,
    /// Whether its notes follow it to every workspace.
    #[serde(default)]
    pub is_global: bool,
}

/// What the hook leaves for the server, which may be an older memcore that is still running. Where
/// and in which session have no defaults, so that a call that lacks them is refused.
#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub cwd: PathBuf,
    pub thread: Thread,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub cwd: PathBuf,
    pub who: Who,
    pub(super) thread: Thread,
}

/// The caller of one of our MCP tools, if the hook saw the call.
pub fn behind_tool_use(store_location: &Location, tool_use_id: &str) -> Result<Option<Caller>> {
    let folder = Folder::of(store_location)?;
    Ok(call(&folder, tool_use_id)
        .get()?
        .map(|Call { cwd, thread }| Caller::new(&folder, cwd, thread)))
}

pub(super) fn call(folder: &Folder, tool_use_id: &str) -> Slot<Call> {
    folder.slot(CALL, &[tool_use_id])
}

impl Thread {
    /// Exists once the session has read the web. Text passes freely between a session and its
    /// subagents, so they share it.
    pub(super) fn untrusted_mark(&self, folder: &Folder) -> Slot<()> {
        folder.slot("untrusted", &[&self.lineage])
    }

    pub(super) fn progress(&self, folder: &Folder) -> Slot<Progress> {
        folder.slot("context", &[&self.session_id, self.subagent_id.as_deref().unwrap_or_default()])
    }

    pub(super) fn who(&self, folder: &Folder) -> Who {
        let session = self
            .subagent_id
            .as_ref()
            .map_or(self.lineage.clone(), |id| format!("{}/{id}", self.lineage));
        Who {
            agent: self.agent.clone(),
            session: Some(session),
            untrusted: self.untrusted_mark(folder).exists(),
        }
    }
}

impl Caller {
    pub(super) fn new(folder: &Folder, cwd: PathBuf, thread: Thread) -> Self {
        Self { cwd, who: thread.who(folder), thread }
    }

    /// As [`Options::identity`], with the home that a subagent's definition asks for.
    pub fn identity(&self, options: &Options, access: Access) -> Result<Identity> {
        let identity = options.identity(&self.cwd, &self.who, access)?;
        Ok(if self.thread.is_global { identity.home(ScopeKind::AgentGlobal) } else { identity })
    }

    /// Notes records that this context has read or written, so that they are not offered again and
    /// corrections to them reach it.
    pub fn mark_shown(&self, store_location: &Location, memory: &Memory, records: &[Record]) {
        self.change(store_location, |progress| {
            progress.with_feed(memory, |feed| {
                // One that is outside the view, as a proposal is, must not keep the others out.
                if feed.mark_shown(records).is_err() {
                    records.iter().for_each(|record| drop(feed.mark_shown([record])));
                }
                Ok(())
            })
        });
    }

    /// Notes that this context has saved something, so that it is not asked to.
    pub fn note_write(&self, store_location: &Location) {
        self.change(store_location, |progress| {
            progress.settle();
            Ok(())
        });
    }

    fn change(&self, store_location: &Location, change: impl FnOnce(&mut Progress) -> Result<()>) {
        if let Err(error) = Folder::of(store_location)
            .and_then(|folder| self.thread.progress(&folder).update(change))
        {
            diagnostics::record(store_location, "MCP", error.message());
        }
    }
}
