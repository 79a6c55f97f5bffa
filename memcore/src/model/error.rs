//! The one error type.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::{Clash, Record};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The kinds are stable, and the same in every language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Nothing in this view has that id or path.
    NotFound,
    /// The path holds other text. [`Error::current`] is the record there.
    Exists,
    /// Something the call relied on has changed. Nothing was written; read again and retry.
    Conflict,
    /// This identity may not do that.
    Denied,
    /// An argument is malformed.
    InvalidInput,
    /// An argument is over one of the [`limits`](crate::limits).
    TooLarge,
    /// The write holds what looks like a credential.
    SecretDetected,
    /// The deadline passed while waiting. Nothing was written.
    Busy,
    /// The commit failed at a point where it may have been stored. Look before repeating it.
    OutcomeUnknown,
    /// The store is damaged.
    Corrupt,
    /// The store was written by a newer version of memcore.
    UnsupportedFormat,
    /// The file system or database failed. Nothing was written.
    Storage,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A failure: a stable [`ErrorKind`], and a message that names the cause and the next step.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    /// The cause, and then the hint if there is one. They share a string so that it can be lent.
    message: String,
    cause_length: usize,
    detail: Option<Box<Detail>>,
}

#[derive(Clone, Debug, Default)]
struct Detail {
    current: Option<Record>,
    clashes: Vec<Clash>,
    fingerprint: Option<String>,
    source: Option<Source>,
}

/// The source is only ever read, so a panic cannot leave it half changed.
#[derive(Debug)]
struct Source(AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>);

impl Clone for Source {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

const HINT_SEPARATOR: &str = "; ";

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.detail.as_ref()?.source.as_ref()?.0.0.as_ref())
    }
}

/// An error's message, split into what went wrong and what to do next. The first may quote
/// anything, so the split is at the last semicolon.
pub fn cause_and_step(message: &str) -> (&str, Option<&str>) {
    message.rsplit_once("; ").map_or((message, None), |(cause, step)| (cause, Some(step)))
}

impl Error {
    /// Makes an error. Bindings use it for arguments that they cannot convert.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, cause_length: message.len(), message, detail: None }
    }

    /// Sets the next step, in place of any that the error had.
    pub fn with_hint(mut self, hint: impl AsRef<str>) -> Self {
        self.message.truncate(self.cause_length);
        self.message.extend([HINT_SEPARATOR, hint.as_ref()]);
        self
    }

    /// Keeps the failure that led to this one, for [`std::error::Error::source`]. It must not hold
    /// a note's text or a secret.
    pub(crate) fn with_source(
        mut self,
        source: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        self.detail.get_or_insert_default().source =
            Some(Source(AssertUnwindSafe(Arc::new(source))));
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause and the next step.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The part of the message that says what went wrong.
    pub fn cause_text(&self) -> &str {
        &self.message[..self.cause_length]
    }

    /// The part of the message that says what to do next.
    pub fn hint(&self) -> Option<&str> {
        self.message.get(self.cause_length + HINT_SEPARATOR.len()..)
    }

    /// For `Exists` and `Conflict`, the record that stands in the way.
    pub fn current(&self) -> Option<&Record> {
        self.detail.as_ref()?.current.as_ref()
    }

    /// For a `Conflict` from a promotion or a merge, each clash that needs a resolution.
    pub fn clashes(&self) -> &[Clash] {
        self.detail.as_ref().map_or(&[], |detail| &detail.clashes)
    }

    /// For `SecretDetected`, what the operator can allow the finding by. It is a short hash,
    /// against which a weak password could be guessed.
    pub fn fingerprint(&self) -> Option<&str> {
        self.detail.as_ref()?.fingerprint.as_deref()
    }

    pub(crate) fn with_fingerprint(mut self, fingerprint: String) -> Self {
        self.detail.get_or_insert_default().fingerprint = Some(fingerprint);
        self
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// The same error, saying first what it is about.
    pub(crate) fn about(self, subject: &str) -> Self {
        self.reworded(|cause| format!("{subject}: {cause}"))
    }

    /// The same error with another cause. The hint stays.
    pub(crate) fn reworded(self, reword: impl FnOnce(&str) -> String) -> Self {
        let cause = reword(self.cause_text());
        let message = [&cause, &self.message[self.cause_length..]].concat();
        Self { message, cause_length: cause.len(), ..self }
    }

    /// The same error, with `change` applied to its cause and to its hint.
    pub(crate) fn map_text(self, change: impl Fn(&str) -> String) -> Self {
        let hint = self.hint().map(&change);
        let error = self.reworded(change);
        match hint {
            Some(hint) => error.with_hint(hint),
            None => error,
        }
    }

    pub(crate) fn with_clashes(mut self, clashes: Vec<Clash>) -> Self {
        let detail = self.detail.get_or_insert_default();
        detail.current = clashes.first().map(|clash| clash.theirs.clone());
        detail.clashes = clashes;
        self
    }

    pub(crate) fn with_current(mut self, record: Record) -> Self {
        self.detail.get_or_insert_default().current = Some(record);
        self
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub(crate) fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Denied, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn storage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Storage, message)
    }

    pub(crate) fn corrupt(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Corrupt, format!("the store is damaged: {cause}"))
            .with_hint("restore it from a backup")
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = serializer.serialize_struct("Error", 5)?;
        json.serialize_field("kind", &self.kind)?;
        json.serialize_field("message", &self.message)?;
        json.serialize_field("current", &self.current())?;
        json.serialize_field("clashes", self.clashes())?;
        json.serialize_field("fingerprint", &self.fingerprint())?;
        json.end()
    }
}

/// Quotes a caller's text for a message: escaped, so that it stays text, and cut if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 120;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
