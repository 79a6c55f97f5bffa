//! Following who is calling, from event to event. None of this needs the store to be readable.

use std::path::PathBuf;

use memcore::{Error, ErrorKind, Location, Result};

use super::payload::{HookEvent, Payload};
use super::session::{Host, Session, ShellCommand, Subagent};
use super::{definitions, events, fork, variable};
use crate::context::{ModelContext, PendingCall};
use crate::diagnostics;
use crate::git::Repository;
use crate::state::{Folder, Slot};

fn state_lost() -> Error {
    let cause = "a session's state could not be read and was begun afresh, so it may have lost \
        its session notes and its untrusted mark";
    Error::new(ErrorKind::Corrupt, cause).with_hint("start a new session")
}

/// Records what the event says of its session, and gives who it is about. `named` is the agent
/// that the operator named.
pub fn track(
    store_location: &Location,
    payload: &Payload<'_>,
    named: Option<&str>,
) -> Result<ModelContext> {
    let folder = &Folder::of(store_location)?;
    let cleared = cleared_session(folder, payload)?;
    let report_loss =
        || diagnostics::record(store_location, &format!("{:?}", payload.event), &state_lost());
    let (thread, inherits_web) =
        Session::slot(folder, payload.session_id).update_noting(report_loss, |session| {
            if let Some((id, before)) = cleared {
                // Subagents in the background outlive `/clear`.
                *session = Session { lineage: before.lineage.clone().or(Some(id)), ..before };
            }
            let flagged = payload.text("agent_type").filter(|_| payload.subagent_id().is_none());
            session.agent = named.or(flagged).map(str::to_owned).or(session.agent.take());
            follow_subagents(session, payload);
            follow_commands(session, payload);
            Ok((
                session.thread(payload.session_id, payload.subagent_id()),
                fork::has_read_the_web(session, payload),
            ))
        })?;

    let mark = thread.untrusted_mark(folder);
    let has_run = matches!(payload.event, HookEvent::PostToolUse | HookEvent::PostToolUseFailure);
    if inherits_web {
        mark.put(&())?;
    } else {
        mark.touch();
    }
    let cwd = place(payload);
    if let Some(id) = payload.text("tool_use_id").filter(|_| events::is_own_tool(payload.tool())) {
        let call = PendingCall::slot(folder, id);
        if has_run {
            call.remove()
        } else {
            call.put(&PendingCall { cwd: cwd.clone(), thread: thread.clone() })?
        }
    }
    if matches!(payload.event, HookEvent::Stop | HookEvent::SessionEnd | HookEvent::SubagentStop) {
        folder.prune();
    }
    Ok(ModelContext::new(folder.clone(), cwd, thread))
}

/// Notes that the call will not run after all.
pub fn cancel(store: &Location, payload: &Payload<'_>) -> Result<()> {
    Session::slot(&Folder::of(store)?, payload.session_id).update(|session| {
        session.commands.remove(payload.text("tool_use_id").unwrap_or_default());
        Ok(())
    })
}

/// An agent that steps out of every repository is still at work on its project.
fn place(payload: &Payload<'_>) -> PathBuf {
    let cwd = payload.cwd();
    variable("CLAUDE_PROJECT_DIR")
        .filter(|_| matches!(Repository::discover(&cwd), Ok(None)))
        .map_or(cwd, PathBuf::from)
}

/// The session that this one continues. No event names it, but the client's process is the same.
fn cleared_session(folder: &Folder, payload: &Payload<'_>) -> Result<Option<(String, Session)>> {
    let is_boundary = matches!(payload.event, HookEvent::SessionStart | HookEvent::SessionEnd);
    let Some(host) = is_boundary.then(|| host(folder)).flatten() else { return Ok(None) };
    let previous =
        host.update(|host| Ok(host.session_id.replace(payload.session_id.to_owned())))?;
    let Some(id) = previous.filter(|_| payload.text("source") == Some("clear")) else {
        return Ok(None);
    };
    let before = Session::slot(folder, &id).get()?.unwrap_or_default();
    Ok(Some((id, before)))
}

fn host(folder: &Folder) -> Option<Slot<Host>> {
    let pid: u32 = variable("CLAUDE_PID")?.parse().ok()?;
    // Containers that share a store reuse process ids. The start time is the 20th field after the
    // name.
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let started = status.rsplit_once(')').and_then(|(_, fields)| fields.split_whitespace().nth(19));
    Some(folder.slot("host", &[&pid.to_string(), started.unwrap_or_default()]))
}

fn follow_subagents(session: &mut Session, payload: &Payload<'_>) {
    match (payload.event, payload.subagent_id()) {
        (HookEvent::SubagentStop, Some(id)) => {
            session.subagents.remove(id);
            session.commands.retain(|_, command| command.subagent_id.as_deref() != Some(id));
        }
        (_, Some(id)) if !session.subagents.contains_key(id) => {
            // One that is named like its parent would have its parent's notes.
            let name =
                payload.text("agent_type").filter(|name| Some(*name) != session.agent.as_deref());
            let subagent = name.and_then(|name| {
                let memory = definitions::memory(name, &payload.cwd())?;
                Some(Subagent { agent: Some(name.to_owned()), is_global: memory == "user" })
            });
            session.subagents.insert(id.to_owned(), subagent.unwrap_or_default());
        }
        // An interrupted subagent may never report that it has stopped.
        (event, None)
            if (event == HookEvent::Stop
                && payload.field("background_tasks").as_array().is_some_and(Vec::is_empty))
                || matches!(payload.text("source"), Some("startup" | "resume")) =>
        {
            session.subagents.clear();
            session.commands.clear();
        }
        _ => {}
    }
}

fn follow_commands(session: &mut Session, payload: &Payload<'_>) {
    let id = payload.text("tool_use_id").unwrap_or_default();
    match payload.event {
        HookEvent::PreToolUse if events::command(payload).is_some() => {
            let is_background = payload.field("tool_input")["run_in_background"] == true
                || payload.tool() == "Monitor";
            let subagent_id = payload.subagent_id().map(str::to_owned);
            session.commands.insert(id.to_owned(), ShellCommand { subagent_id, is_background });
        }
        // The client moves a command that takes too long to the background.
        HookEvent::PostToolUse
            if payload.field("tool_response")["backgroundTaskId"].is_string() =>
        {
            session
                .commands
                .entry(id.to_owned())
                .and_modify(|command| command.is_background = true);
        }
        HookEvent::PostToolUse => {
            session.commands.retain(|call, command| call != id || command.is_background)
        }
        HookEvent::PostToolUseFailure => drop(session.commands.remove(id)),
        // A call that the user refused has no event at its end.
        HookEvent::Stop => session
            .commands
            .retain(|_, command| command.subagent_id.is_some() || command.is_background),
        _ => {}
    }
}
