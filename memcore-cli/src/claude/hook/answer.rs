//! What each event is answered with.

use std::time::{Duration, Instant};

use memcore::internal::claude_code::{ANSWER_BYTES, PAUSED};
use memcore::{Budget, Error, ErrorKind, Feed, Result, Store};
use serde_json::{Value, json};

use super::payload::{Event, Payload};
use super::{capture, cues, tracking};
use crate::claude::state::Folder;
use crate::options::{Access, Options};

pub const TOO_SLOW: &str = "the hook ran out of time; look for a suspended memcore process, a slow disk or an overloaded machine";
const STORE_TIMEOUT: Duration = Duration::from_millis(400);
const BUDGET: Budget = Budget::new(Budget::BRIEFING.lines, ANSWER_BYTES);

pub enum Answer {
    Context(String),
    /// There is no answer that allows a call, since that would skip the user's permission prompt.
    Deny(String),
}

impl Answer {
    pub fn to_json(&self, event: Event) -> Value {
        let event = format!("{event:?}");
        json!({"hookSpecificOutput": match self {
            Self::Context(text) => json!({"hookEventName": event, "additionalContext": text}),
            Self::Deny(reason) => {
                json!({"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason})
            }
        }})
    }
}

/// Nothing is answered unless it has been recorded as shown, so a call is never denied twice.
pub fn answer(
    payload: &Payload,
    options: &Options,
    captures: bool,
    deadline: Instant,
) -> Result<Option<Answer>> {
    let location = options.store_location()?;
    let folder = Folder::of(&location)?;
    let caller = tracking::track(
        &location,
        &folder,
        payload,
        options.agent.as_deref().filter(|agent| !agent.is_empty()),
    )?;
    let progress = caller.thread.progress(&folder);
    match payload.event {
        Event::Stop if captures && payload.field("stop_hook_active") != true => {
            return progress.update(|progress| Ok(capture::request(progress).map(Answer::Context)));
        }
        Event::Stop | Event::SessionEnd | Event::SubagentStop => {
            folder.prune();
            return Ok(None);
        }
        _ if cues::is_own_tool(payload.tool()) => return Ok(None),
        _ => {}
    }
    // A resumed conversation has what it was shown. After `/compact` that is gone, even if the
    // store cannot be read just now.
    let is_resumed = payload.text("source") == Some("resume");
    if payload.event == Event::SessionStart && !is_resumed {
        progress.update(|progress| {
            progress.feeds.clear();
            Ok(())
        })?;
    }

    let store = Store::options().create(false).timeout(STORE_TIMEOUT).open(&location)?;
    let memory = store.memory(caller.identity(options, Access::Read)?)?;
    let answer = progress.update(|progress| {
        capture::observe(progress, payload);
        let is_opening = matches!(payload.event, Event::SessionStart | Event::SubagentStart);
        let needs_briefing = is_opening && progress.feeds.is_empty();
        let answer = progress.with_feed(&memory, |feed| deliver(feed, payload, needs_briefing))?;
        // What may never be printed must not count as shown.
        if Instant::now() > deadline {
            return Err(Error::new(ErrorKind::Busy, TOO_SLOW));
        }
        Ok(answer)
    })?;
    if let Some(Answer::Deny(_)) = answer {
        // The denial is on record, so it must be given whether or not this works.
        let _ = tracking::cancel(&folder, payload);
    }
    Ok(answer)
}

fn deliver(feed: &mut Feed, payload: &Payload, needs_briefing: bool) -> Result<Option<Answer>> {
    let (cue, can_pause) = (cues::cue(payload), cues::can_pause(payload));
    let delivery = if needs_briefing {
        feed.briefing_within(BUDGET)?
    } else {
        feed.surface(cue.can_pause(can_pause))?
    };
    Ok(if delivery.intercept && can_pause {
        Some(Answer::Deny(format!("{PAUSED}{}", delivery.text)))
    } else {
        (!delivery.text.is_empty()).then_some(Answer::Context(delivery.text))
    })
}

const _: () = assert!(Budget::SURFACE.bytes + PAUSED.len() <= BUDGET.bytes);
