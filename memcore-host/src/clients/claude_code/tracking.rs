//! Following who is calling, from event to event. None of this needs the store to be readable.

use std::cell::Cell;
use std::path::PathBuf;

use memcore::agent::ToolClass;
use memcore::{Error, ErrorKind, Location, Result};

use super::payload::{HookEvent, Payload};
use super::session::{Host, Session, ShellCommand, Subagent};
use super::transcript::{News, Transcript};
use super::{definitions, events, tasks, variable};
use crate::clients::process;
use crate::context::{ModelContext, PendingCall, Thread, untrusted_mark};
use crate::diagnostics;
use crate::git::Repository;
use crate::state::{Folder, Slot};

/// This many of a fork's tool calls look for what it inherited.
const FORK_LOOKS: u8 = 3;

fn state_lost() -> Error {
    let cause = "a session's state could not be read and was begun afresh, so it is untrusted \
        and may have lost its session notes";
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
    let (thread, news) = follow(store_location, folder, payload, named).inspect_err(|_| {
        // The error at hand is the one to report.
        let _ = Session::gap_mark(folder, payload.session_id).mark();
    })?;
    for id in [&thread.lineage, &thread.session_id] {
        untrusted_mark(folder, id).touch();
    }
    let has_run = matches!(payload.event, HookEvent::PostToolUse | HookEvent::PostToolUseFailure);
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
    // A subagent that is resumed starts again, with no new task.
    let is_resumed = payload.event == HookEvent::SubagentStart && thread.state(folder).exists();
    let mut context = ModelContext::new(folder.clone(), cwd, thread);
    if !is_resumed {
        match tasks::follow(folder, payload, &news.refused) {
            Ok(tasks) => context.tasks = tasks,
            // The briefing and the corrections do not depend on the task.
            Err(error) => {
                diagnostics::record(store_location, &format!("{:?}", payload.event), &error);
            }
        }
    }
    Ok(context)
}

/// Brings the session's file up to date.
fn follow(
    store_location: &Location,
    folder: &Folder,
    payload: &Payload<'_>,
    named: Option<&str>,
) -> Result<(Thread, News)> {
    let session_id = payload.session_id;
    let cleared = cleared_session(folder, payload)?;
    let is_damaged = Cell::new(false);
    let report_loss = || {
        is_damaged.set(true);
        diagnostics::record(store_location, &format!("{:?}", payload.event), &state_lost());
    };
    Session::slot(folder, session_id).update_noting(report_loss, |session| {
        if let Some((id, before)) = cleared {
            // Subagents in the background outlive `/clear`.
            *session = Session {
                is_untrusted: before.is_untrusted || untrusted_mark(folder, &id).may_exist(),
                lineage: before.lineage.clone().or(Some(id)),
                transcript: Transcript::default(),
                ..before
            };
        }
        session.is_untrusted |= is_damaged.get();
        if session.is_alone() && payload.subagent_id().is_none() {
            Session::gap_mark(folder, session_id).remove();
        }
        let flagged = payload.text("agent_type").filter(|_| payload.subagent_id().is_none());
        let agent = named.or(flagged).map(str::to_owned).or(session.agent.clone());
        let is_another = payload.text("source") == Some("resume") && agent != session.agent;
        session.agent = agent;
        // A subagent's last answer is judged as its own, before the session forgets who it is.
        let stopping = (payload.event == HookEvent::SubagentStop)
            .then(|| session.thread(session_id, payload.subagent_id()));
        follow_subagents(session, payload);
        follow_delegations(session, payload);
        follow_commands(session, payload);
        let news = follow_transcript(session, payload);

        let thread = stopping.unwrap_or_else(|| session.thread(session_id, payload.subagent_id()));
        // An older memcore's server knows only the mark under the session's first id.
        if session.is_untrusted || untrusted_mark(folder, session_id).exists() {
            let _ = untrusted_mark(folder, &thread.lineage).mark();
        }
        if news.was_rewound || is_another {
            thread.state(folder).update(|state| {
                state.forget_shown();
                Ok(())
            })?;
        }
        Ok((thread, news))
    })
}

/// Returns what the transcript has gained.
///
/// A fork has its original's context, and no event says which session that was. So it is in doubt
/// until its transcript has been read.
fn follow_transcript(session: &mut Session, payload: &Payload<'_>) -> News {
    if payload.text("source") == Some("fork") {
        session.fork_looks_left = FORK_LOOKS;
    }
    if !payload.is_before_call() || payload.subagent_id().is_some() {
        return News::default();
    }
    let is_fork = session.fork_looks_left > 0;
    let news = session.transcript.follow(payload, is_fork);
    session.is_untrusted |= news.has_read_web;
    if news.is_current {
        session.fork_looks_left = 0;
    } else if is_fork && !session.transcript.is_behind {
        session.fork_looks_left -= 1;
        session.is_untrusted |= session.fork_looks_left == 0;
    }
    news
}

/// Marks a session as untrusted. Where no file can be made, its own file is changed in place.
pub fn distrust(folder: &Folder, session_id: &str) -> Result<()> {
    untrusted_mark(folder, session_id).mark().or_else(|_| {
        Session::slot(folder, session_id).update(|session| {
            session.is_untrusted = true;
            Ok(())
        })
    })
}

/// Notes that the call will not run after all.
pub fn cancel(store: &Location, payload: &Payload<'_>) -> Result<()> {
    Session::slot(&Folder::of(store)?, payload.session_id).update(|session| {
        let id = payload.text("tool_use_id").unwrap_or_default();
        session.commands.remove(id);
        session.delegations.remove(id);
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
    Some(folder.slot("host", &[&pid.to_string(), &process::start_time(pid).unwrap_or_default()]))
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
            session.commands.values_mut().for_each(|command| command.may_be_over = true);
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

/// A subagent may be running although none of its own events has arrived.
fn follow_delegations(session: &mut Session, payload: &Payload<'_>) {
    if payload.subagent_id().is_some() || payload.event == HookEvent::SubagentStop {
        return;
    }
    session.is_idle = payload.event == HookEvent::Stop;
    let id = payload.text("tool_use_id").unwrap_or_default();
    match payload.event {
        HookEvent::PreToolUse if events::class_of(payload.tool()) == ToolClass::Delegate => {
            session.delegations.insert(id.to_owned());
        }
        HookEvent::PostToolUse | HookEvent::PostToolUseFailure => {
            session.delegations.remove(id);
        }
        HookEvent::Stop | HookEvent::SessionStart => session.delegations.clear(),
        _ => {}
    }
}

fn follow_commands(session: &mut Session, payload: &Payload<'_>) {
    let id = payload.text("tool_use_id").unwrap_or_default();
    let is_inline = payload.event == HookEvent::PreSkillShellCommand;
    let is_command = events::command(payload.tool(), payload.field("tool_input")).is_some();
    if !is_inline {
        let own = payload.subagent_id();
        session.commands.retain(|_, it| !it.is_inline || it.subagent_id.as_deref() != own);
    }
    match payload.event {
        _ if payload.is_before_call() && is_command => {
            let is_background = payload.field("tool_input")["run_in_background"] == true
                || payload.tool() == "Monitor";
            let subagent_id = payload.subagent_id().map(str::to_owned);
            let command =
                ShellCommand { subagent_id, is_background, is_inline, may_be_over: false };
            session.commands.insert(id.to_owned(), command);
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
