//! What a conversation carries from one process to the next.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::memory_tool::SeenFile;
use crate::model::{Error, Result};

/// In the first form of a state, which is a feed's, this prefix stands for the untrusted mark.
const UNTRUSTED_PREFIX: &str = "untrusted:";

/// All that a [`Conversation`](super::Conversation) knows. It is small, and holds no note's text.
///
/// Keep it as text, with `to_string` and `parse`, or with serde. The default is the state of a
/// context whose start was missed: it is briefed at its next `Started` or `Compacted`.
// Two versions of memcore may share a state, so a new field needs a default and none is renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConversationState {
    /// One feed's state for each workspace that the context has been in, least recent first.
    pub(super) feeds: Vec<String>,
    pub(super) needs_briefing: bool,
    pub(super) untrusted: bool,
    /// The versions of files that the memory tool may overwrite.
    pub(super) seen_files: Vec<SeenFile>,
    pub(super) steps_since_write: u32,
    pub(super) was_corrected: bool,
}

impl ConversationState {
    pub(crate) fn is_untrusted(&self) -> bool {
        self.untrusted
    }

    /// Notes that the context has lost what it was shown, so that its next event briefs it.
    ///
    /// [`Event::Compacted`](super::Event::Compacted) does this too. This needs no store.
    pub fn forget_shown(&mut self) {
        self.feeds.clear();
        self.seen_files.clear();
        self.needs_briefing = true;
    }
}

impl fmt::Display for ConversationState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for ConversationState {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim_start().starts_with('{') {
            return serde_json::from_str(text).map_err(|cause| {
                Error::invalid("the conversation's state is damaged")
                    .with_hint("start a new conversation")
                    .with_source(cause)
            });
        }
        let feed = text.strip_prefix(UNTRUSTED_PREFIX);
        Ok(Self {
            untrusted: feed.is_some(),
            feeds: vec![feed.unwrap_or(text).to_owned()],
            ..Self::default()
        })
    }
}
