//! A page of fenced text, and the budget that limits its size.

use super::Lines;
use super::fence::{CLOSE, OPEN};
use crate::model::{Error, Result};

/// The most that a delivery's text may take, fence included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Budget {
    /// Lines.
    pub lines: usize,
    /// Bytes of UTF-8.
    pub bytes: usize,
}

impl Budget {
    /// The default for a briefing.
    pub const BRIEFING: Self = Self::new(200, 25_000);
    /// The default for surfacing.
    pub const SURFACE: Self = Self::new(120, 8_000);
    /// The smallest budget: enough for the fence, one short record, and the count of omitted
    /// records.
    pub(crate) const LEAST: Self = Self::new(5, 400);

    /// Creates a budget. It must be at least 5 lines and 400 bytes.
    pub const fn new(lines: usize, bytes: usize) -> Self {
        Self { lines, bytes }
    }
}

/// Fenced text that never outgrows its budget.
pub(crate) struct Page {
    body: String,
    /// What is left, after keeping room for the fence and the last line.
    room: Budget,
}

impl Page {
    const LAST_LINE_BYTES: usize = 64;

    pub(crate) fn new(budget: Budget) -> Result<Self> {
        let least = Budget::LEAST;
        if budget.lines < least.lines || budget.bytes < least.bytes {
            return Err(Error::invalid("the budget has no room for a record").with_hint(format!(
                "give at least {} lines and {} bytes",
                least.lines, least.bytes
            )));
        }
        let room = Budget::new(
            budget.lines - 3,
            budget.bytes - OPEN.len() - CLOSE.len() - Self::LAST_LINE_BYTES,
        );
        Ok(Self { body: String::new(), room })
    }

    pub(crate) fn room(&self) -> Budget {
        self.room
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.body.is_empty()
    }

    /// Reserves half of the remaining room, and returns the amount so that it can be released
    /// later.
    pub(crate) fn reserve_half(&mut self) -> Budget {
        let kept = Budget::new(self.room.lines / 2, self.room.bytes / 2);
        self.room = Budget::new(self.room.lines - kept.lines, self.room.bytes - kept.bytes);
        kept
    }

    pub(crate) fn release(&mut self, kept: Budget) {
        self.room = Budget::new(self.room.lines + kept.lines, self.room.bytes + kept.bytes);
    }

    /// Adds the lines if they all fit, and returns whether they did.
    pub(crate) fn add(&mut self, lines: &Lines) -> bool {
        let size = lines.size();
        match (self.room.lines.checked_sub(size.lines), self.room.bytes.checked_sub(size.bytes)) {
            (Some(lines_left), Some(bytes_left)) => self.room = Budget::new(lines_left, bytes_left),
            _ => return false,
        }
        self.body.push_str(&lines.0);
        true
    }

    pub(crate) fn finish(self, omitted: usize) -> String {
        match omitted {
            0 if self.is_empty() => String::new(),
            0 => format!("{OPEN}{}{CLOSE}", self.body),
            _ => format!("{OPEN}{}{omitted} more left out; recall finds them.\n{CLOSE}", self.body),
        }
    }
}
