//! Evidence: the files and commands against which a record can be checked.

use serde::{Deserialize, Serialize};

use super::codec::codec_enum;
use super::{Error, Result, limits, quoted};

/// A way to tell whether a record still holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "evidence: an object with `file` and perhaps `quote`, or with \
                 `command` and `expect`"
)]
#[non_exhaustive]
pub enum Evidence {
    /// A file under the handle's root.
    #[non_exhaustive]
    File {
        /// Its path from the root.
        file: String,
        /// Words that must still occur in it. Without them, any change to the file counts.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        quote: Option<String>,
        /// Its BLAKE3 hash, taken when the record was written.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hash: Option<String>,
    },
    /// A command. memcore shows it and never runs it.
    #[non_exhaustive]
    Command {
        /// The shell command.
        command: String,
        /// What its output should contain.
        #[serde(default)]
        expect: String,
    },
}

codec_enum!(Evidence { 0 => File { file, quote, hash }, 1 => Command { command, expect } });

impl Evidence {
    /// Cites a file. The record holds while the file is unchanged.
    pub fn file(path: impl Into<String>) -> Self {
        Self::File { file: path.into(), quote: None, hash: None }
    }

    /// Cites words in a file. The record holds while the file contains `quote`.
    pub fn quote(path: impl Into<String>, quote: impl Into<String>) -> Self {
        Self::File { file: path.into(), quote: Some(quote.into()), hash: None }
    }

    /// Cites a command. The record holds while its output contains `expect`.
    pub fn command(command: impl Into<String>, expect: impl Into<String>) -> Self {
        Self::Command { command: command.into(), expect: expect.into() }
    }

    /// Returns every string in the evidence.
    pub(crate) fn parts(&self) -> Vec<&String> {
        match self {
            Self::File { file, quote, hash } => {
                [Some(file), quote.as_ref(), hash.as_ref()].into_iter().flatten().collect()
            }
            Self::Command { command, expect } => vec![command, expect],
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        for part in self.parts() {
            limits::check("a piece of evidence", part.len(), limits::EVIDENCE_BYTES, "bytes")?;
        }
        match self {
            Self::File { file, .. } if !stays_under_root(file) => Err(Error::invalid(format!(
                "the evidence file {} is not under the root",
                quoted(file)
            ))
            .with_hint("name it from the root, without `..`")),
            Self::File { quote: Some(words), .. } | Self::Command { command: words, .. }
                if words.trim().is_empty() =>
            {
                Err(Error::invalid("the evidence has an empty quote or command")
                    .with_hint("fill it in or leave it out"))
            }
            _ => Ok(()),
        }
    }
}

/// Returns true if `file` cannot escape the root. Unix and Windows rules both apply everywhere,
/// because the record may be read on another platform.
fn stays_under_root(file: &str) -> bool {
    let has_drive = file.as_bytes().get(1) == Some(&b':');
    !file.is_empty()
        && !has_drive
        && !file.starts_with(['/', '\\'])
        && !file.contains(char::is_control)
        && !file.split(['/', '\\']).any(|segment| segment == "..")
}
