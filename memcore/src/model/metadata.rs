//! A record's JSON metadata.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::codec::{Codec, decode_bytes, encode_bytes, malformed};
use super::{Error, Result, limits};

const EMPTY: &str = "{}";

/// A JSON object within the limits.
#[derive(Clone, Debug)]
pub(crate) struct Metadata {
    members: Map<String, Value>,
    /// The JSON exactly as it was first written. The record's id covers these bytes, and another
    /// version of serde_json may print a number differently.
    json: Cow<'static, str>,
}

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
        let mut sorted = value.clone();
        // Another crate in the build may have switched serde_json to insertion order.
        sorted.sort_all_objects();
        let json = sorted.to_string();
        limits::check("the metadata", json.len(), limits::METADATA_BYTES, "bytes")?;
        match sorted {
            Value::Null => Ok(Self::default()),
            Value::Object(members) => Ok(Self { members, json: json.into() }),
            _ => Err(Error::invalid("the metadata is not a JSON object")
                .with_hint("put the value under a key")),
        }
    }

    fn from_stored(json: &[u8]) -> Option<Self> {
        match str::from_utf8(json).ok()? {
            EMPTY => Some(Self::default()),
            json => Some(Self {
                members: serde_json::from_str(json).ok()?,
                json: json.to_owned().into(),
            }),
        }
    }

    pub(crate) fn members(&self) -> &Map<String, Value> {
        &self.members
    }
}

impl Default for Metadata {
    fn default() -> Self {
        Self { members: Map::new(), json: EMPTY.into() }
    }
}

impl PartialEq for Metadata {
    fn eq(&self, other: &Self) -> bool {
        self.members == other.members
    }
}

impl Codec for Metadata {
    fn encode(&self, out: &mut Vec<u8>) {
        encode_bytes(self.json.as_bytes(), out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        Self::from_stored(decode_bytes(input)?).ok_or_else(|| malformed("is not JSON"))
    }
}

/// A dump holds metadata as a string, so that JSON tools cannot reformat it and change its hash.
impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.json)
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_stored(String::deserialize(deserializer)?.as_bytes())
            .ok_or_else(|| serde::de::Error::custom("the metadata is not a JSON object"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_spelling_that_they_were_hashed_in() {
        for json in [r#"{"a":1e45}"#, r#"{"a":1e+45}"#] {
            let bytes = json.to_owned().to_bytes();
            let stored = Metadata::from_bytes(&bytes).unwrap();
            assert_eq!(stored.members()["a"], 1e45);
            let restored: Metadata =
                serde_json::from_str(&serde_json::to_string(&stored).unwrap()).unwrap();
            assert_eq!([stored.to_bytes(), restored.to_bytes()], [bytes.clone(), bytes]);
        }
    }
}
