//! What a record says: its text and fields.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::codec::{Codec, codec_enum, codec_struct, malformed};
use super::{Error, Evidence, RecordPath, Result, Timestamp, Trigger, When, limits};

/// The part of a record that erasure removes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) text: String,
    #[serde(flatten)]
    pub(crate) fields: Fields,
}

codec_struct!(Content { text, fields });

impl Content {
    /// Whether `new` would change nothing that a reader sees in this content, written at `committed`.
    pub(crate) fn says_the_same(&self, new: &Self, committed: Timestamp) -> bool {
        let at = self.fields.at.or(Some(committed));
        self.text == new.text && new.fields == Fields { at, inherited: new.fields.inherited, ..self.fields.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fields {
    pub(crate) path: RecordPath,
    pub(crate) summary: Option<String>,
    /// Its line in the index that it was imported with, where that is not its summary.
    pub(crate) hook: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) pinned: bool,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) expires: Option<Timestamp>,
    pub(crate) recheck_after: Option<When>,
    pub(crate) at: Option<Timestamp>,
    pub(crate) metadata: Metadata,
    pub(crate) inherited: Inherited,
    pub(crate) encoding: Encoding,
}

codec_struct!(Fields {
    path,
    summary,
    hook,
    kind,
    triggers,
    pinned,
    evidence,
    expires,
    recheck_after,
    at,
    metadata,
    inherited,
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
        self.triggers.iter().try_for_each(Trigger::check)?;
        self.evidence.iter().try_for_each(Evidence::check)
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

/// How the file that a record was imported from spelled its text, so that export can too.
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

codec_enum!(Encoding { 0 => Utf8, 1 => Utf8Bom, 2 => Utf16Le, 3 => Utf16LeBom, 4 => Utf16Be, 5 => Utf16BeBom, 6 => Windows1252 });

/// A JSON object within the limits. It is encoded as compact JSON with sorted keys.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Metadata(pub(crate) Map<String, Value>);

impl Metadata {
    pub(crate) fn new(value: &Value) -> Result<Self> {
        let mut level = vec![value];
        let mut depth = 0;
        while level.iter().any(|value| value.is_array() || value.is_object()) {
            depth += 1;
            limits::check("the metadata", depth, limits::METADATA_DEPTH, "levels or more")?;
            let items = level.iter().filter_map(|value| value.as_array()).flatten();
            let members = level.iter().filter_map(|value| value.as_object()).flat_map(Map::values);
            level = items.chain(members).collect();
        }
        let metadata = match value {
            Value::Null => Self::default(),
            Value::Object(members) => Self(members.clone()),
            _ => return Err(Error::invalid("the metadata is not a JSON object; put the value under a key")),
        };
        limits::check("the metadata", metadata.to_json().len(), limits::METADATA_BYTES, "bytes")?;
        Ok(metadata)
    }

    pub(crate) fn to_json(&self) -> String {
        let mut value = Value::Object(self.0.clone());
        // Another crate in the build may have switched serde_json to insertion order.
        value.sort_all_objects();
        value.to_string()
    }
}

impl Codec for Metadata {
    fn encode(&self, out: &mut Vec<u8>) {
        self.to_json().encode(out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        serde_json::from_slice(super::codec::decode_bytes(input)?).map(Self).map_err(|_| malformed("is not JSON"))
    }
}

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
