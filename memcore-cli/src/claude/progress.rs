//! What a context has been shown, and what it has done since it last wrote.

use memcore::{Feed, Memory, Result};
use serde::{Deserialize, Serialize};

/// A feed is bound to one workspace, and a context may wander between this many.
const FEEDS: usize = 8;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Least recently used first.
    pub feeds: Vec<String>,
    pub steps_since_write: u32,
    pub was_corrected: bool,
}

impl Progress {
    pub fn settle(&mut self) {
        (self.steps_since_write, self.was_corrected) = (0, false);
    }

    pub fn with_feed<T>(
        &mut self,
        memory: &Memory,
        step: impl FnOnce(&mut Feed) -> Result<T>,
    ) -> Result<T> {
        let resumed = self
            .feeds
            .iter()
            .enumerate()
            .find_map(|(at, state)| Some((at, memory.resume_feed(state).ok()?)));
        let (at, feed) = resumed.unzip();
        let mut feed = feed.unwrap_or_else(|| memory.feed());
        let result = step(&mut feed)?;
        if let Some(at) = at.or((self.feeds.len() >= FEEDS).then_some(0)) {
            self.feeds.remove(at);
        }
        self.feeds.push(feed.state());
        Ok(result)
    }
}
