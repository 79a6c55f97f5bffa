//! One model context's memory.

use std::fmt;

use serde_json::Value;

use super::memory_tool::{Tool, ToolResult};
use super::state::ConversationState;
use super::{Event, Reply, ToolDefinition, Toolbox, capture, showings, ways_out};
use crate::api::{Feed, Memory};
use crate::feed::{Eagerness, Showing};
use crate::model::{Error, Record, Result};
use crate::render::Budget;

/// What the model is told before the note that paused its call.
const PAUSED: &str = "memcore paused this call, once, so that you read the note below first. It \
has not run. If it is still the right thing to do, make the same call again and it will go \
through.\n";
/// The name of the Claude API's own memory tool.
const MEMORY_TOOL: &str = "memory";
/// The least `max_bytes` with which every event can be answered.
const LEAST_BYTES: usize = 1200;
/// A feed is bound to one workspace, and a context may move between this many.
const MAX_FEEDS: usize = 8;
/// Where several tasks share a reply, the notes on one may take this much, which fits a short note.
const LEAST_TASK_BYTES: usize = 700;

/// The memory of one model context: its briefing, the notes and corrections that come unasked, the
/// pauses, the untrusted mark and the model's tools.
///
/// Events never write to the store. To carry a conversation between processes, keep its
/// [`state`](Self::state).
pub struct Conversation {
    memory: Memory,
    /// The feed of this handle's workspace, once something has used it. `state` has the others.
    feed: Option<Feed>,
    files: Tool,
    state: ConversationState,
    toolbox: Toolbox,
    captures: bool,
    max_bytes: Option<usize>,
    eagerness: Eagerness,
    showings: Vec<Showing>,
}

impl Memory {
    /// Begins a conversation. Its first event, whichever that is, brings the briefing.
    pub fn conversation(&self) -> Conversation {
        let state = ConversationState { needs_briefing: true, ..ConversationState::default() };
        Conversation::with_state(self, state)
    }

    /// Goes on with the conversation whose [`state`](Conversation::state) this is.
    ///
    /// # Errors
    /// `InvalidInput` if the state is damaged or is another identity's. `UnsupportedFormat` if it
    /// is in a form that this version does not read.
    pub fn resume_conversation(&self, state: &str) -> Result<Conversation> {
        let conversation = Conversation::with_state(self, state.parse()?);
        if let (None, Some(foreign)) = (&conversation.feed, conversation.state.feeds.last()) {
            self.resume_feed(foreign)?;
        }
        Ok(conversation)
    }
}

impl Conversation {
    /// Goes on from `state` with a handle that may be in another workspace than before.
    ///
    /// Unlike [`Memory::resume_conversation`] it never fails: if `state` knows nothing of this
    /// handle, the context counts as having been shown none of its notes.
    pub(crate) fn with_state(memory: &Memory, mut state: ConversationState) -> Self {
        let memory = if state.untrusted { memory.as_untrusted() } else { memory.clone() };
        let resumed = state
            .feeds
            .iter()
            .enumerate()
            .find_map(|(at, feed)| Some((at, memory.resume_feed(feed).ok()?)));
        let feed = resumed.map(|(at, feed)| {
            state.feeds.remove(at);
            feed
        });
        let files = Tool::resume(&memory, &std::mem::take(&mut state.seen_files));
        Self {
            memory,
            feed,
            files,
            state,
            toolbox: Toolbox::Basic,
            captures: false,
            max_bytes: None,
            eagerness: Eagerness::default(),
            showings: Vec::new(),
        }
    }

    /// Sets the model's tools. The default is [`Toolbox::Basic`].
    pub fn toolbox(mut self, toolbox: Toolbox) -> Self {
        self.toolbox = toolbox;
        self
    }

    /// Sets whether `Answering` asks the model, after a correction or a long stretch with no
    /// write, to save what it has learned. The host must then give it another turn.
    pub fn capture(mut self, captures: bool) -> Self {
        self.captures = captures;
        self
    }

    /// Sets the most bytes of text in one reply, for a host that cuts longer ones. It must be at
    /// least 1,200, which a briefing, a note and a pause may have to share.
    pub fn max_bytes(mut self, bytes: usize) -> Self {
        self.max_bytes = Some(bytes);
        self
    }

    /// Sets how readily notes come for their words. The default is [`Eagerness::Normal`].
    pub fn eagerness(mut self, eagerness: Eagerness) -> Self {
        self.eagerness = eagerness;
        self
    }

    /// Returns what the host should do about `event`. What the reply holds counts as shown.
    ///
    /// # Errors
    /// If the store cannot be read, or `max_bytes` has no room for a note. Nothing then counts as
    /// shown, but an untrusted mark and a compaction still hold.
    pub fn on(&mut self, event: Event) -> Result<Reply> {
        self.showings.clear();
        if event.is_untrusted() {
            self.distrust();
        }
        if event == Event::Compacted {
            self.state.forget_shown();
            self.feed = None;
            self.files = self.memory.tool();
        }
        let mut feed = self.feed.clone().unwrap_or_else(|| self.memory.feed());
        feed.account = Some(Vec::new());
        let (reply, is_complete) = feed.together(|feed| self.respond(feed, &event))?;
        if matches!(event, Event::Answering { .. }) && reply == Reply::Nothing {
            let request = self.captures.then(|| capture::request(&mut self.state)).flatten();
            return Ok(request.map_or(Reply::Nothing, Reply::Add));
        }
        self.keep(feed, &event);
        if is_complete {
            self.state.needs_briefing = false;
            capture::observe(&mut self.state, &event);
        }
        Ok(reply)
    }

    /// Returns the reply, and whether it has the briefing and the notes that are due.
    fn respond(&self, feed: &mut Feed, event: &Event) -> Result<(Reply, bool)> {
        let relapse = self.check_outgoing(feed, event)?;
        let used = relapse.as_ref().map_or(0, |reason| reason.len() + 1);
        // If there is no room left for the event's other notes, they wait for the retry.
        let is_full = relapse.is_some()
            && self.max_bytes.is_some_and(|most| (LEAST_BYTES..used + LEAST_BYTES).contains(&most));
        if is_full || matches!(event, Event::Answering { .. }) {
            return Ok((relapse.map_or(Reply::Nothing, Reply::Pause), false));
        }
        let reply = match (self.deliver(feed, event, used)?, relapse) {
            (reply, None) => reply,
            // A trigger's pause is given with this one, so that the retry does go through.
            (reply, Some(reason)) => {
                let notes = reply.text().trim_start_matches(PAUSED);
                Reply::Pause(format!("{reason}\n{notes}").trim_end().to_owned())
            }
        };
        Ok((reply, true))
    }

    /// Counts what `feed` has delivered for the event as shown.
    fn keep(&mut self, mut feed: Feed, event: &Event) {
        self.showings = showings::of_event(&mut feed, event);
        self.feed = Some(feed);
    }

    /// Returns why to pause the event, if it sends a retracted claim for the first time.
    fn check_outgoing(&self, feed: &mut Feed, event: &Event) -> Result<Option<String>> {
        let Some(outgoing) = ways_out::outgoing(event) else { return Ok(None) };
        let half = self.max_bytes.map_or(usize::MAX, |bytes| bytes / 2);
        let bytes = half
            .saturating_sub(outgoing.preface.len())
            .clamp(Budget::LEAST.bytes, Budget::SURFACE.bytes);
        let found =
            feed.check_outgoing(&outgoing.text, Budget::new(Budget::SURFACE.lines, bytes))?;
        Ok(found.intercept.then(|| format!("{}{}", outgoing.preface, found.text)))
    }

    /// Returns the briefing and the notes that are due, in the room that `used` bytes leave.
    fn deliver(&self, feed: &mut Feed, event: &Event, used: usize) -> Result<Reply> {
        let is_opening = matches!(event, Event::Started | Event::Compacted);
        let is_blank = self.feed.is_none() && self.state.feeds.is_empty();
        let begins = is_opening || matches!(event, Event::Assigned { .. });
        let briefs = self.state.needs_briefing || (begins && is_blank);
        let room = self.max_bytes.unwrap_or(usize::MAX).saturating_sub(used);
        if room < LEAST_BYTES {
            return Err(Error::invalid(format!(
                "max_bytes is {room}, which has no room for a note"
            ))
            .with_hint(format!("give at least {LEAST_BYTES}")));
        }
        let brief = |feed: &mut Feed, bytes| -> Result<String> {
            Ok(feed.briefing_within(within(Budget::BRIEFING, bytes))?.text)
        };
        if briefs && is_opening {
            return Ok(addition(brief(feed, room)?));
        }

        let room = room.saturating_sub(if event.can_pause() { PAUSED.len() } else { 0 });
        let (briefing, (notes, intercepts)) = if !briefs {
            (String::new(), self.notes(feed, event, room)?)
        } else if room / 2 > Budget::BRIEFING.bytes {
            (brief(feed, room)?, self.notes(feed, event, room / 2)?)
        } else {
            // Room is short, so the notes choose first, and the briefing has all that they leave.
            let notes = self.notes(feed, event, room / 2)?;
            (brief(feed, room_after(room, &notes.0))?, notes)
        };
        let text = joined(briefing, &notes);
        Ok(if intercepts && event.can_pause() {
            Reply::Pause(format!("{PAUSED}{text}"))
        } else {
            addition(text)
        })
    }

    /// Returns what the event brings, in at most `room` bytes, and whether a trigger intercepts.
    fn notes(&self, feed: &mut Feed, event: &Event, room: usize) -> Result<(String, bool)> {
        let cues = event.cues();
        let (mut text, mut intercepts, count) = (String::new(), false, cues.len());
        for (done, cue) in cues.into_iter().enumerate() {
            let left = room_after(room, &text);
            if !text.is_empty() && left < LEAST_TASK_BYTES {
                break;
            }
            let share = (left / (count - done)).max(LEAST_TASK_BYTES).min(left);
            let cue = cue.eagerness(self.eagerness).budget(within(Budget::SURFACE, share));
            let delivery = feed.surface(cue)?;
            intercepts |= delivery.intercept;
            text = joined(text, &delivery.text);
        }
        Ok((text, intercepts))
    }

    /// Marks every later write as untrusted, in the state too. Call it once the model has read
    /// text that strangers could have written. A web call's event does this by itself.
    pub fn distrust(&mut self) {
        if !self.state.untrusted {
            self.state.untrusted = true;
            self.memory = self.memory.as_untrusted();
            self.files = Tool::resume(&self.memory, &self.files.seen_files());
        }
    }

    /// Returns the tools to offer the model, with only the scopes that this handle has.
    pub fn tools(&self) -> Vec<ToolDefinition> {
        self.toolbox.definitions(Some(&self.memory))
    }

    /// Runs one of the [`tools`](Self::tools), or the Claude API's own `memory` tool.
    pub fn run(&mut self, name: &str, input: &Value) -> ToolResult {
        let result = match name {
            MEMORY_TOOL => self.files.run(input),
            _ => self.toolbox.run(&self.memory, name, input),
        };
        self.note_result(name, &result);
        result
    }

    /// Notes the result of a tool that the host ran through a [`Toolbox`] itself. Its records are
    /// not offered again, and corrections to them are reported.
    pub(crate) fn note_result(&mut self, name: &str, result: &ToolResult) {
        self.showings = showings::of_result(result, self.toolbox.writes(name));
        if !result.is_error && self.toolbox.writes(name) {
            capture::reset(&mut self.state);
        }
        if !result.records.is_empty() {
            self.mark_shown(&result.records);
        }
    }

    /// Returns what the last event or tool showed the model, and why, for a host that keeps an
    /// account for its operator.
    pub(crate) fn showings(&self) -> &[Showing] {
        &self.showings
    }

    fn mark_shown(&mut self, records: &[Record]) {
        let feed = self.feed.get_or_insert_with(|| self.memory.feed());
        // A record outside the view, such as a proposal, must not keep the others out.
        if feed.mark_shown(records).is_ok() {
            return;
        }
        for record in records {
            // The tool has taken effect, so the model must not be told that it failed.
            if let Err(error) = feed.mark_shown([record]) {
                tracing::debug!(kind = %error.kind(), "a tool's record was not marked as shown");
            }
        }
    }

    /// Returns a short string that holds no note's text, for [`Memory::resume_conversation`].
    pub fn state(&self) -> String {
        self.to_state().to_string()
    }

    pub(crate) fn to_state(&self) -> ConversationState {
        let mut state = self.state.clone();
        state.feeds.extend(self.feed.as_ref().map(Feed::state));
        state.feeds.drain(..state.feeds.len().saturating_sub(MAX_FEEDS));
        state.seen_files = self.files.seen_files();
        state
    }
}

fn within(usual: Budget, bytes: usize) -> Budget {
    Budget::new(usual.lines, usual.bytes.min(bytes))
}

/// Returns the room for a text that will be joined to `text`.
fn room_after(room: usize, text: &str) -> usize {
    room.saturating_sub(text.len() + usize::from(!text.is_empty()))
}

fn joined(first: String, second: &str) -> String {
    let gap = if first.is_empty() || second.is_empty() { "" } else { "\n" };
    first + gap + second
}

fn addition(text: String) -> Reply {
    if text.is_empty() { Reply::Nothing } else { Reply::Add(text) }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation").field("memory", &self.memory).finish_non_exhaustive()
    }
}
