//! Which records a read returns.

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::{Record, Result, ScopeKind, Timestamp, limits};

/// Narrows a read. The default is everything live in the view.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub(crate) scope: Option<ScopeKind>,
    pub(crate) prefix: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) since: Option<Timestamp>,
    #[serde(deserialize_with = "super::end_of_period")]
    pub(crate) until: Option<Timestamp>,
}

impl Filter {
    /// Creates a filter that matches everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Matches only this scope.
    pub fn scope(mut self, scope: impl Into<Option<ScopeKind>>) -> Self {
        self.scope = scope.into();
        self
    }

    /// Matches only paths that start with this text. End it with `/` to name a folder.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Matches only records of this kind.
    pub fn kind(mut self, kind: impl Into<String>) -> Self {
        self.kind = Some(kind.into());
        self
    }

    /// Matches only records learned at this time or later.
    pub fn since(mut self, time: impl Into<Timestamp>) -> Self {
        self.since = Some(time.into());
        self
    }

    /// Matches only records learned at this time or earlier.
    pub fn until(mut self, time: impl Into<Timestamp>) -> Self {
        self.until = Some(time.into());
        self
    }

    /// Returns the prefix normalised to NFC, as stored paths are.
    pub(crate) fn path_prefix(&self) -> Result<String> {
        let prefix = self.prefix.as_deref().unwrap_or_default();
        limits::check("the prefix", prefix.len(), limits::PATH_BYTES, "bytes")?;
        Ok(prefix.nfc().collect())
    }

    pub(crate) fn is_selective(&self) -> bool {
        *self != Self::new().scope(self.scope)
    }

    pub(crate) fn admits_kind_and_time(&self, kind: Option<&str>, at: Timestamp) -> bool {
        self.kind.as_deref().is_none_or(|wanted| kind == Some(wanted))
            && self.since.is_none_or(|since| since <= at)
            && self.until.is_none_or(|until| at <= until)
    }

    /// Checks the record's kind and time. Scope and prefix are not checked here, because they
    /// already decide which rows a read visits.
    pub(crate) fn admits(&self, record: &Record) -> bool {
        self.admits_kind_and_time(record.kind(), record.at())
    }
}

impl From<ScopeKind> for Filter {
    fn from(scope: ScopeKind) -> Self {
        Self::new().scope(scope)
    }
}
