//! Carrying a task from the call that delegates it to the start of the subagent that does it.
//!
//! The client says only a subagent's type at its start, and writes the files that tie it to its
//! call only once that hook has answered.

use std::collections::BTreeSet;

use memcore::Result;
use memcore::agent::Event;
use serde::{Deserialize, Serialize};

use super::payload::{HookEvent, Payload};
use crate::client::HookInput;
use crate::state::{CALL, Folder};

/// The oldest tasks give way beyond this many.
const MAX_TASKS: usize = 32;
/// Only the start of a longer task is kept.
const TASK_CHARS: usize = 16_000;
/// The types that the client may start for a call that names none.
const DEFAULT_TYPES: [&str; 2] = ["generalpurpose", "fork"];

/// The tasks that one session has delegated, until their subagents have started.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PendingTasks {
    tasks: Vec<Task>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Task {
    /// The id of the tool call.
    call: String,
    /// The subagent that delegated it, unless the main thread did.
    by: Option<String>,
    kind: Option<String>,
    text: String,
    /// The subagent that will do it, if the client has said.
    owner: Option<String>,
    /// The subagents that have started, and whose task it may be.
    takers: BTreeSet<String>,
}

/// The client finds a type whatever its case and separators.
fn plain(kind: &str) -> String {
    kind.to_lowercase().replace([' ', '-', '_'], "")
}

fn delegates(payload: &Payload<'_>) -> bool {
    payload.event == HookEvent::PreToolUse && matches!(payload.tool(), "Agent" | "Task")
}

impl Task {
    fn may_be_for(&self, kind: &str) -> bool {
        self.owner.is_none()
            && self.kind.as_ref().map_or(DEFAULT_TYPES.contains(&kind), |own| own == kind)
    }
}

impl PendingTasks {
    /// Follows one of the session's events, for a host that keeps its own conversations. A
    /// subagent's start becomes [`Event::Assigned`] if its task is known.
    ///
    /// # Errors
    /// `InvalidInput` if the input is not Claude Code's.
    pub fn follow(&mut self, input: &mut HookInput) -> Result<()> {
        let tasks = self.step(&Payload::of(input)?);
        if !tasks.is_empty() {
            input.event = Some(Event::Assigned { tasks });
        }
        Ok(())
    }

    /// Returns true if no task is waiting.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Returns the tasks that a starting subagent may have been given.
    fn step(&mut self, payload: &Payload<'_>) -> Vec<String> {
        let own = payload.subagent_id();
        match (payload.event, own) {
            _ if delegates(payload) => self.add(payload),
            (HookEvent::SubagentStart, Some(id)) => {
                return self.take(id, &plain(payload.text("agent_type").unwrap_or_default()));
            }
            (HookEvent::PostToolUse | HookEvent::PostToolUseFailure, _) => self.end(payload),
            // These start subagents of their own, which must not get a refused call's task.
            (HookEvent::PreToolUse, _) if matches!(payload.tool(), "Skill" | "Workflow") => {
                self.tasks.retain(|task| task.by.as_deref() != own || task.owner.is_some());
            }
            // A call that was refused or interrupted has no event at its end.
            (HookEvent::Stop | HookEvent::UserPromptSubmit, None) => {
                self.tasks.retain(|task| task.by.is_some());
            }
            (HookEvent::SubagentStop, Some(_)) => {
                self.tasks.retain(|task| task.by.as_deref() != own && task.owner.as_deref() != own);
            }
            (HookEvent::SessionStart | HookEvent::SessionEnd, None) => self.tasks.clear(),
            _ => {}
        }
        Vec::new()
    }

    fn add(&mut self, payload: &Payload<'_>) {
        let input = payload.field("tool_input");
        let call = payload.text("tool_use_id").unwrap_or_default();
        self.tasks.retain(|task| task.call != call);
        self.tasks.push(Task {
            call: call.to_owned(),
            by: payload.subagent_id().map(str::to_owned),
            kind: input["subagent_type"].as_str().filter(|kind| !kind.is_empty()).map(plain),
            text: input["prompt"].as_str().unwrap_or_default().chars().take(TASK_CHARS).collect(),
            ..Task::default()
        });
        self.tasks.drain(..self.tasks.len().saturating_sub(MAX_TASKS));
    }

    /// A call for a subagent in the background may return, and name it, before it has started.
    fn end(&mut self, payload: &Payload<'_>) {
        let call = payload.text("tool_use_id").unwrap_or_default();
        let Some(at) = self.tasks.iter().position(|task| task.call == call) else { return };
        let task = self.tasks.remove(at);
        let response = payload.field("tool_response");
        let Some(owner) = response["agentId"].as_str() else { return };
        for other in &mut self.tasks {
            other.takers.remove(owner);
        }
        if response["status"] == "async_launched" && !task.takers.contains(owner) {
            self.tasks.push(Task { owner: Some(owner.to_owned()), ..task });
        }
    }

    fn take(&mut self, id: &str, kind: &str) -> Vec<String> {
        if let Some(at) = self.tasks.iter().position(|task| task.owner.as_deref() == Some(id)) {
            return vec![self.tasks.remove(at).text];
        }
        let (mut texts, mut authors, mut takers) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for task in self.tasks.iter_mut().filter(|task| task.may_be_for(kind)) {
            task.takers.insert(id.to_owned());
            takers.extend(task.takers.iter().cloned());
            authors.insert(task.by.clone());
            texts.push(task.text.clone());
        }
        if takers.len() >= texts.len() {
            self.tasks.retain(|task| !task.may_be_for(kind));
        }
        // The choice of notes hints at a task's subject, so it must not cross between delegators.
        if authors.len() == 1 { texts } else { Vec::new() }
    }
}

/// Follows an event with the tasks in a file, and returns those of a subagent that is starting.
/// `refused` are the calls that are known to have ended in an error.
pub(super) fn follow(
    folder: &Folder,
    payload: &Payload<'_>,
    refused: &[String],
) -> Result<Vec<String>> {
    // Like a call's file, it is pruned within days if the client dies.
    let slot = folder.slot::<PendingTasks>(&format!("{CALL}-tasks"), &[payload.session_id]);
    if !delegates(payload) && !slot.exists() {
        return Ok(Vec::new());
    }
    slot.update(|pending| {
        pending.tasks.retain(|task| !refused.contains(&task.call));
        Ok(pending.step(payload))
    })
}
