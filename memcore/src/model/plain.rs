//! Text that looks as if it had frontmatter, and is only text.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::codec::Codec;
use super::{Content, Draft, Fields, Identity, Record, Result, frontmatter};

/// Whether what opens a record's text is to be taken for text, and not for frontmatter. It is set
/// only where that makes a difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Plain(pub(crate) bool);

impl Plain {
    /// The option that is next in a record's fields never starts with this byte.
    const TAG: u8 = 0x88;

    pub(super) fn is_unset(&self) -> bool {
        !self.0
    }

    /// Returns the text in which to look for frontmatter.
    pub(super) fn front(self, text: &str) -> &str {
        if self.0 { "" } else { text }
    }
}

/// Nothing is encoded unless it is set, so that other records keep their ids.
impl Codec for Plain {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.0.then_some(Self::TAG));
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let rest = input.strip_prefix(&[Self::TAG]);
        *input = rest.unwrap_or(input);
        Ok(Self(rest.is_some()))
    }
}

impl Fields {
    /// Returns what follows the frontmatter in the text that these fields go with.
    pub(crate) fn body<'a>(&self, text: &'a str) -> &'a str {
        if self.plain.0 { text } else { frontmatter::body(text) }
    }
}

impl Content {
    /// Returns the text after its frontmatter.
    pub(crate) fn body(&self) -> &str {
        self.fields.body(&self.text)
    }

    /// Returns the text in which to look for frontmatter, which is empty if it is plain.
    pub(crate) fn front(&self) -> &str {
        self.fields.plain.front(&self.text)
    }
}

impl Record {
    /// As [`Content::body`].
    pub(crate) fn body(&self) -> &str {
        self.version.content().map_or("", Content::body)
    }

    /// As [`Content::front`].
    pub(crate) fn front(&self) -> &str {
        self.version.content().map_or("", Content::front)
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.version.fields().is_some_and(|fields| fields.plain.0)
    }
}

impl Draft {
    /// Returns this draft as `writer` means it.
    pub(crate) fn written_by(&self, writer: &Identity) -> Cow<'_, Self> {
        if writer.reads_frontmatter() {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(Self { is_plain: true, ..self.clone() })
        }
    }
}
