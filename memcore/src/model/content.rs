//! What a record says: its text and fields.

use serde::{Deserialize, Serialize};

use super::codec::{Codec, codec_enum, codec_struct};
use super::plain::Plain;
use super::{
    Citations, Evidence, Metadata, RecordPath, Result, Situations, Timestamp, Trigger, When, limits,
};

/// The part of a record that erasure removes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) text: String,
    #[serde(flatten)]
    pub(crate) fields: Fields,
}

codec_struct!(Content { text, fields });

impl Content {
    /// Returns true if replacing this content, which was written at `committed`, with `new` would
    /// change nothing that a reader sees.
    pub(crate) fn is_equivalent_to(&self, new: &Self, committed: Timestamp) -> bool {
        let at = self.fields.at.or(Some(committed));
        let Fields { inherited, minor, .. } = new.fields;
        self.text == new.text
            && new.fields == Fields { at, inherited, minor, ..self.fields.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fields {
    pub(crate) path: RecordPath,
    pub(crate) summary: Option<String>,
    /// The record's description in the `MEMORY.md` it was imported with, if that differs from its
    /// summary.
    pub(crate) hook: Option<String>,
    #[serde(default, skip_serializing_if = "Plain::is_unset")]
    pub(crate) plain: Plain,
    pub(crate) kind: Option<String>,
    pub(crate) triggers: Vec<Trigger>,
    #[serde(default, skip_serializing_if = "Minor::is_unset")]
    pub(crate) minor: Minor,
    pub(crate) pinned: bool,
    pub(crate) evidence: Vec<Evidence>,
    #[serde(default, skip_serializing_if = "Citations::is_unset")]
    pub(crate) citations: Citations,
    pub(crate) expires: Option<Timestamp>,
    pub(crate) recheck_after: Option<When>,
    pub(crate) at: Option<Timestamp>,
    pub(crate) metadata: Metadata,
    pub(crate) inherited: Inherited,
    #[serde(default, skip_serializing_if = "super::Period::is_unset")]
    pub(crate) valid: super::Period,
    #[serde(default, skip_serializing_if = "Situations::is_unset")]
    pub(crate) situations: Situations,
    pub(crate) encoding: Encoding,
}

codec_struct!(Fields {
    path,
    summary,
    hook,
    plain,
    kind,
    triggers,
    minor,
    pinned,
    evidence,
    citations,
    expires,
    recheck_after,
    at,
    metadata,
    inherited,
    valid,
    situations,
    encoding
});

impl Fields {
    pub(crate) fn check(&self) -> Result<()> {
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        limits::check("the summary", length(&self.summary), limits::SUMMARY_BYTES, "bytes")?;
        limits::check("the hook", length(&self.hook), limits::SUMMARY_BYTES, "bytes")?;
        limits::check("the kind", length(&self.kind), limits::KIND_BYTES, "bytes")?;
        limits::check("the record", self.triggers.len(), limits::TRIGGERS, "triggers")?;
        limits::check("the record", self.evidence.len(), limits::EVIDENCE, "pieces of evidence")?;
        self.situations.check()?;
        self.valid.check()?;
        self.triggers.iter().try_for_each(Trigger::check)?;
        self.evidence.iter().try_for_each(Evidence::check)
    }
}

/// Whether the writer said that this version retracts nothing of those that it replaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Minor(pub(crate) bool);

impl Minor {
    /// The flag that is next in a record's fields is never this byte.
    const TAG: u8 = 0x81;

    fn is_unset(&self) -> bool {
        !self.0
    }
}

/// Nothing is encoded unless it is set, so that other records keep their ids.
impl Codec for Minor {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.0.then_some(Self::TAG));
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let rest = input.strip_prefix(&[Self::TAG]);
        *input = rest.unwrap_or(input);
        Ok(Self(rest.is_some()))
    }
}

/// Which fields a correction inherits: those that a caller gave, not those read from frontmatter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Inherited {
    pub(crate) kind: bool,
    pub(crate) triggers: bool,
    pub(crate) pinned: bool,
}

codec_struct!(Inherited { kind, triggers, pinned });

/// The encoding of the file that a record was imported from. Export writes the same encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Encoding {
    #[default]
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16LeBom,
    Utf16Be,
    Utf16BeBom,
    Windows1252,
}

codec_enum!(Encoding {
    0 => Utf8,
    1 => Utf8Bom,
    2 => Utf16Le,
    3 => Utf16LeBom,
    4 => Utf16Be,
    5 => Utf16BeBom,
    6 => Windows1252,
});
