//! Triggers: patterns that surface a record regardless of its score.

use serde::{Deserialize, Serialize};

use super::codec::{codec_enum, codec_struct};
use super::{Error, Result, limits, quoted};

/// How a [`Trigger`] matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TriggerKind {
    /// Matches words in the input text, at word boundaries, ignoring case.
    Literal,
    /// Matches the paths of the files being worked on.
    Glob,
}

codec_enum!(TriggerKind { 0 => Literal, 1 => Glob });

/// A literal or a file glob that surfaces its record.
///
/// Plain text converts to a glob if it has a `*` and no space, and otherwise to a literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(from = "TriggerJson")]
#[non_exhaustive]
pub struct Trigger {
    /// The words or the glob.
    pub pattern: String,
    /// How it matches.
    pub kind: TriggerKind,
    /// Whether a host that can pause an action should show the record first.
    pub intercept: bool,
}

codec_struct!(Trigger { pattern, kind, intercept });

impl Trigger {
    /// Matches these words.
    pub fn literal(words: impl Into<String>) -> Self {
        Self { pattern: words.into(), kind: TriggerKind::Literal, intercept: false }
    }

    /// Matches files, as in `.gitignore`: `*.sql` at any depth, `db/**` under one folder. One that
    /// starts with `!` takes files away from the record's other globs.
    pub fn glob(pattern: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), kind: TriggerKind::Glob, intercept: false }
    }

    /// Asks hosts that can pause an action to show the record before it runs.
    pub fn intercepting(mut self) -> Self {
        self.intercept = true;
        self
    }

    /// Returns the glob of the files that this one takes away, if it is negated.
    pub(crate) fn excluded(&self) -> Option<Self> {
        let rest = self.pattern.trim().strip_prefix('!')?;
        (self.kind == TriggerKind::Glob && !rest.is_empty()).then(|| Self::glob(rest))
    }

    /// Returns true for `**/*` and its like, which say nothing of when a record matters.
    pub(super) fn matches_every_file(&self) -> bool {
        let pattern = self.pattern.trim().trim_start_matches("./");
        let is_anchored = pattern.trim_end_matches('/').contains('/');
        let mut names = pattern.split('/').filter(|name| !name.is_empty());
        let is_wild = |name: &str| name == "*.*" || name.chars().all(|c| c == '*');
        pattern.contains('*') && (!is_anchored || pattern.contains("**")) && names.all(is_wild)
    }

    pub(crate) fn check(&self) -> Result<()> {
        limits::check("a trigger", self.pattern.len(), limits::TRIGGER_BYTES, "bytes")?;
        if self.pattern.trim().is_empty() {
            return Err(Error::invalid("a trigger is empty")
                .with_hint("give the words or glob that should bring the record up"));
        }
        if self.kind == TriggerKind::Glob {
            let glob = self.compile_glob()?;
            // A glob that parses can fail to compile only if it has `{..}` or `[..]`. Compiling is
            // slow, so other globs skip this check.
            if self.pattern.contains(['{', '[']) && globset::GlobSet::new([glob]).is_err() {
                return Err(Error::invalid(format!(
                    "the trigger {} is too intricate",
                    quoted(&self.pattern)
                ))
                .with_hint("write it as several globs"));
            }
        }
        Ok(())
    }

    pub(crate) fn compile_glob(&self) -> Result<globset::Glob> {
        let pattern = self.pattern.trim().trim_start_matches("./");
        let anchored = match pattern.strip_prefix('/') {
            Some(from_top) => from_top.to_owned(),
            None if pattern.trim_end_matches('/').contains('/') => pattern.to_owned(),
            None => format!("**/{pattern}"),
        };
        let whole = if anchored.ends_with('/') { anchored + "**" } else { anchored };
        globset::GlobBuilder::new(&whole).literal_separator(true).build().map_err(|cause| {
            Error::invalid(format!(
                "the trigger {} is not a valid glob: {}",
                quoted(&self.pattern),
                cause.kind()
            ))
        })
    }
}

impl From<String> for Trigger {
    fn from(pattern: String) -> Self {
        if pattern.contains('*') && !pattern.contains(char::is_whitespace) {
            Self::glob(pattern)
        } else {
            Self::literal(pattern)
        }
    }
}

impl From<&str> for Trigger {
    fn from(pattern: &str) -> Self {
        pattern.to_owned().into()
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a trigger: a string, or an object with `pattern`, `kind` and `intercept`"
)]
enum TriggerJson {
    Plain(String),
    Full {
        pattern: String,
        kind: Option<TriggerKind>,
        #[serde(default)]
        intercept: bool,
    },
}

impl From<TriggerJson> for Trigger {
    fn from(json: TriggerJson) -> Self {
        match json {
            TriggerJson::Plain(pattern) => pattern.into(),
            TriggerJson::Full { pattern, kind, intercept } => {
                let guessed = Self::from(pattern);
                Self { kind: kind.unwrap_or(guessed.kind), intercept, ..guessed }
            }
        }
    }
}
