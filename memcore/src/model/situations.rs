//! Situations: what a user might say just before a record matters.
//!
//! Those in frontmatter are read from the text and not stored again. Such a text therefore needs no
//! feature of the format, and has its situations whichever release wrote it.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::codec::Codec;
use super::frontmatter::{self, SearchWords};
use super::{Content, Error, Result, limits};

/// Precedes the list in a record's fields. The file encoding, which is next, has no such tag.
const TAG: u8 = 0x80;

/// The situations that a record stores, which take the place of its frontmatter's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Situations(pub(crate) Option<Vec<String>>);

impl Situations {
    pub(crate) fn is_unset(&self) -> bool {
        self.0.is_none()
    }

    /// Returns what a record with this text must store to have exactly `wanted`.
    pub(crate) fn to_have(wanted: &[String], text: &str) -> Self {
        Self((wanted != in_text(text)).then(|| wanted.to_vec()))
    }

    /// Returns what a correction of `old` stores: the old situations, unless its frontmatter
    /// changes them. Deleting them from the frontmatter counts only if the writer `saw` them there.
    pub(super) fn carried_over(old: &Content, text: &str, saw: bool) -> Self {
        let before = SearchWords::read(old.front()).situations;
        let is_changed = match SearchWords::read(text).situations {
            None => saw && before.is_some() && frontmatter::is_in(text),
            after => after != before,
        };
        if is_changed { Self::default() } else { Self::to_have(&old.situations(), text) }
    }

    /// Returns what an edit of nothing but the frontmatter's situations stores. The ledger takes it
    /// for no correction only if they are set.
    pub(super) fn edited(old: &Content, text: &str, saw: bool) -> Self {
        let unstated = || if saw { Vec::new() } else { old.situations().into_owned() };
        Self(Some(SearchWords::read(text).situations.unwrap_or_else(unstated)))
    }

    pub(super) fn check(&self) -> Result<()> {
        let list = self.0.as_deref().unwrap_or_default();
        limits::check("the record", list.len(), limits::SITUATIONS, "situations")?;
        list.iter().try_for_each(|situation| check(situation))
    }
}

/// Nothing is encoded unless they are set, so that other records keep their ids.
impl Codec for Situations {
    fn encode(&self, out: &mut Vec<u8>) {
        if let Some(list) = &self.0 {
            out.push(TAG);
            list.encode(out);
        }
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let Some(rest) = input.strip_prefix(&[TAG]) else {
            return Ok(Self::default());
        };
        *input = rest;
        Vec::decode(input).map(|list| Self(Some(list)))
    }
}

pub(super) fn check(situation: &str) -> Result<()> {
    limits::check("a situation", situation.len(), limits::SITUATION_BYTES, "bytes")?;
    if situation.trim().is_empty() {
        return Err(Error::invalid("a situation is empty")
            .with_hint("give what a user might say just before the record matters"));
    }
    Ok(())
}

fn in_text(text: &str) -> Vec<String> {
    SearchWords::read(text).situations.unwrap_or_default()
}

impl Content {
    pub(crate) fn situations(&self) -> Cow<'_, [String]> {
        self.fields.situations.0.as_deref().map_or_else(|| in_text(self.front()).into(), Cow::from)
    }

    /// Returns true if `text` differs from this text in its frontmatter's situations alone.
    pub(crate) fn differs_only_in_situations(&self, text: &str) -> bool {
        !self.fields.plain.0
            && in_text(&self.text) != in_text(text)
            && frontmatter::without_situations(&self.text).trim()
                == frontmatter::without_situations(text).trim()
    }
}

/// A record's situations, read from its content when they are first asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct LazySituations(OnceLock<Vec<String>>);

impl LazySituations {
    pub(super) fn of(&self, content: &Content) -> &[String] {
        self.0.get_or_init(|| content.situations().into_owned())
    }
}

/// They follow from the content, so they take no part in comparing records.
impl PartialEq for LazySituations {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
