//! Conflicts that stop a promotion or a merge, and their resolutions.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Error, Record, RecordId, Result, quoted};

/// Why two records conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ClashReason {
    /// The fact was changed on both sides.
    Divergent,
    /// Another fact has the path.
    PathTaken,
}

impl ClashReason {
    /// Returns the name used in every interface, such as `path-taken`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Divergent => "divergent",
            Self::PathTaken => "path-taken",
        }
    }
}

/// A record being moved to another scope, and the record that it conflicts with.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Clash {
    /// The id to resolve it by, which is that of `theirs`. If `theirs` changes meanwhile, the
    /// resolution no longer applies.
    pub id: RecordId,
    /// Why they clash.
    pub reason: ClashReason,
    /// The record being promoted or merged.
    pub ours: Record,
    /// The record that `ours` conflicts with.
    pub theirs: Record,
}

/// Which side of a [`Clash`] is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Resolution {
    /// The record being moved supersedes the other.
    Ours,
    /// The other stays, and the record being moved is withdrawn.
    Theirs,
}

impl FromStr for Resolution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "ours" => Ok(Self::Ours),
            "theirs" => Ok(Self::Theirs),
            _ => Err(Error::invalid(format!("{} is not a resolution", quoted(text)))
                .with_hint("use ours or theirs")),
        }
    }
}
