//! The rules for a record's path.

use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::codec::codec_struct;
use super::{Error, FactId, Result, limits, quoted};

const DERIVED_PREFIX: &str = "note-";

/// A checked path: relative, in NFC, with `/` between segments. It is a key, not a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RecordPath(String);

codec_struct!(RecordPath { 0 });

impl RecordPath {
    pub(crate) fn parse(given: &str) -> Result<Self> {
        // NFC shrinks text at most threefold, so a longer path is over the limit either way and
        // need not be normalised.
        let path: String = if given.is_ascii() || given.len() > 3 * limits::PATH_BYTES {
            given.to_owned()
        } else {
            given.nfc().collect()
        };
        limits::check("the path", path.len(), limits::PATH_BYTES, "bytes")?;
        limits::check("the path", path.split('/').count(), limits::PATH_SEGMENTS, "segments")?;
        match broken_rule(&path) {
            Some((cause, hint)) => {
                Err(Error::invalid(format!("the path {} {cause}", quoted(given))).with_hint(hint))
            }
            None => Ok(Self(path)),
        }
    }

    /// Returns the default path for a record that was given none. It is not based on the text,
    /// because the path stays the same when the text is corrected.
    pub(crate) fn derived(fact: FactId) -> Self {
        Self(format!("{DERIVED_PREFIX}{}.md", fact.tail()))
    }

    pub(crate) fn is_derived_from(&self, fact: FactId) -> bool {
        self.0.starts_with(DERIVED_PREFIX) && *self == Self::derived(fact)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the path's parent folders, outermost first.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }
}

/// Returns the cause and the hint for the first rule that `path` breaks.
fn broken_rule(path: &str) -> Option<(&'static str, &'static str)> {
    let has_segment = |name: &str| path.split('/').any(|segment| segment == name);
    Some(if path.is_empty() {
        ("is empty", "give one such as notes/topic.md")
    } else if path.starts_with('/') {
        ("is absolute", "leave out the first slash")
    } else if has_segment("") {
        ("has an empty segment", "remove the doubled or final slash")
    } else if has_segment(".") || has_segment("..") {
        ("has a `.` or `..` segment", "name the file from the top")
    } else if path.contains('\\') {
        ("has a backslash", "separate segments with /")
    } else if has_encoded_dot_or_separator(path) {
        ("has a percent-encoded dot or separator", "write the character itself")
    } else if path.contains(|c: char| {
        c.is_control() || is_bidirectional(c) || matches!(c, '\u{2028}' | '\u{2029}')
    }) {
        ("has a control or bidirectional character", "remove it")
    } else if path.starts_with('@') {
        ("starts with @, which is kept for the memory tool's mounts", "choose another name")
    } else {
        return None;
    })
}

/// Returns true if the path has a percent-encoded `.`, `/` or `\`, even one that is encoded more
/// than once, such as `%252e`.
fn has_encoded_dot_or_separator(path: &str) -> bool {
    path.split('%').skip(1).any(|escape| {
        let code = escape.trim_start_matches("25").get(..2).unwrap_or_default();
        ["2e", "2f", "5c"].iter().any(|refused| code.eq_ignore_ascii_case(refused))
    })
}

fn is_bidirectional(c: char) -> bool {
    matches!(
        c,
        '\u{061c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
    )
}

impl TryFrom<String> for RecordPath {
    type Error = Error;

    fn try_from(path: String) -> Result<Self> {
        Self::parse(&path)
    }
}

impl fmt::Display for RecordPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
