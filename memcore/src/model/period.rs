//! Valid time: when a fact was true, apart from when it was stored.

use serde::{Deserialize, Serialize};

use super::codec::Codec;
use super::{Error, Record, Result, Timestamp};

/// Precedes the period in a record's fields. What comes next there is never this byte.
const TAG: u8 = 0x8c;

/// From `from` up to but not including `until`. Either end may be open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Period {
    pub(crate) from: Option<Timestamp>,
    pub(crate) until: Option<Timestamp>,
}

impl Period {
    pub(crate) fn is_unset(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn contains(self, time: Timestamp) -> bool {
        self.from.is_none_or(|from| from <= time) && !self.has_ended(time)
    }

    pub(crate) fn has_ended(self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until <= now)
    }

    /// Returns true if this period ends no later than `other` starts.
    pub(crate) fn precedes(self, other: Self) -> bool {
        other.from.is_some_and(|from| self.has_ended(from))
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        !self.precedes(other) && !other.precedes(self)
    }

    /// Returns this period, with the ends that it lacks taken from `other`.
    pub(crate) fn or(self, other: Self) -> Self {
        Self { from: self.from.or(other.from), until: self.until.or(other.until) }
    }

    pub(crate) fn check(self) -> Result<()> {
        match self.from.zip(self.until) {
            Some((from, until)) if until <= from => Err(Error::invalid(format!(
                "valid_until, {until}, is not after valid_from, {from}"
            ))
            .with_hint("give the first moment at which the fact was no longer true")),
            _ => Ok(()),
        }
    }
}

/// Nothing is encoded unless it is set, so that other records keep their ids.
impl Codec for Period {
    fn encode(&self, out: &mut Vec<u8>) {
        if !self.is_unset() {
            out.push(TAG);
            (self.from, self.until).encode(out);
        }
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let Some(rest) = input.strip_prefix(&[TAG]) else {
            return Ok(Self::default());
        };
        *input = rest;
        Codec::decode(input).map(|(from, until)| Self { from, until })
    }
}

impl Record {
    /// Returns when the fact became true, if the writer said.
    pub fn valid_from(&self) -> Option<Timestamp> {
        self.period().from
    }

    /// Returns the first moment at which the fact was not true, if the writer said.
    pub fn valid_until(&self) -> Option<Timestamp> {
        self.period().until
    }

    pub(crate) fn period(&self) -> Period {
        self.version.fields().map(|fields| fields.valid).unwrap_or_default()
    }

    pub(crate) fn is_valid_at(&self, time: Timestamp) -> bool {
        self.period().contains(time)
    }
}
