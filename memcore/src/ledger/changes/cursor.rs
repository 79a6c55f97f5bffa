//! How far a reader has come, as text that it can keep.

use std::fmt;

use crate::model::codec::{Codec, codec_struct};
use crate::model::{Arrange, Digest, Error, Result, quoted};
use crate::storage::{Horizon, JournalId, Mark};

const VERSION: &str = "c1";

/// The first entry that has not been given: a row, and how many of its entries have been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) mark: Mark,
    pub(super) given: u64,
}

codec_struct!(Position { mark, given });

impl From<Mark> for Position {
    fn from(mark: Mark) -> Self {
        Self { mark, given: 0 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cursor {
    pub(super) journal: JournalId,
    /// The reader began after every commit with a lower stamp, so it needs none of their drops.
    pub(super) began: u64,
    /// The rest of each of these commits is unread. They were open when `next` passed them.
    pub(super) late: Vec<Position>,
    /// Everything from here on is unread.
    pub(super) next: Position,
}

codec_struct!(Cursor { journal, began, late, next });

impl Cursor {
    pub(super) fn at_start(journal: JournalId, horizon: &Horizon) -> Self {
        let began = horizon.open.iter().copied().fold(horizon.end, u64::min);
        Self { journal, began, late: Vec::new(), next: Position::default() }
    }

    /// Moves on to `next`, and notes the open commits that it passes.
    pub(super) fn advance(&mut self, next: Position, horizon: &Horizon) {
        let passed = self.next.mark.stamp..next.mark.stamp;
        let open = horizon.open.iter().filter(|stamp| passed.contains(stamp));
        self.late.extend(open.map(|stamp| Position::from(Mark::first_of(*stamp))));
        self.late.arrange();
        self.next = next;
    }

    pub(super) fn first_unread(&self) -> Mark {
        self.late.first().unwrap_or(&self.next).mark
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        let decode = || {
            let digits = text.strip_prefix(VERSION)?;
            let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
            let bytes: Vec<_> = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
            let (body, sum) = bytes.split_last_chunk::<4>()?;
            Self::from_bytes(body).ok().filter(|_| *sum == checksum(body))
        };
        decode().ok_or_else(|| {
            Error::invalid(format!("{} is not a cursor", quoted(text)))
                .with_hint("pass the `cursor` of an earlier call, or \"now\"")
        })
    }
}

/// A cursor that was changed by accident would skip entries without a sign.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    Digest::of(bytes).prefix()
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = self.to_bytes();
        f.write_str(VERSION)?;
        body.iter().chain(&checksum(&body)).try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
