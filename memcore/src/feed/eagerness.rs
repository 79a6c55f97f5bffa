//! The setting for how readily a feed speaks up.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::{Error, Result, quoted};

/// How much evidence a feed needs before it shows a note for its words. Triggers, corrections and
/// announcements come at every setting.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Eagerness {
    /// No note comes for its words.
    Triggers,
    /// Only clear matches come.
    Quiet,
    /// Strong matches come whole, and plausible ones are mentioned.
    #[default]
    Normal,
    /// Weaker matches come too.
    Eager,
}

impl Eagerness {
    /// Returns the name used in every interface, such as `quiet`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Triggers => "triggers",
            Self::Quiet => "quiet",
            Self::Normal => "normal",
            Self::Eager => "eager",
        }
    }
}

impl fmt::Display for Eagerness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Eagerness {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [Self::Triggers, Self::Quiet, Self::Normal, Self::Eager];
        all.into_iter().find(|one| one.as_str() == text).ok_or_else(|| {
            Error::invalid(format!("{} is not an eagerness", quoted(text)))
                .with_hint("use triggers, quiet, normal or eager")
        })
    }
}
