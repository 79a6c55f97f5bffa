//! The error type of the whole crate.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::{Clash, Record};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The kinds are stable, and the same in every language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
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
    /// The commit failed at a point where it may have been stored. Check before repeating it.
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
    /// The cause, followed by the hint if there is one. They share one string so that `message` can
    /// return a borrow.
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

/// An underlying error. `AssertUnwindSafe` is sound because it is only read, so a panic cannot
/// leave it half changed.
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

    /// Returns what went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns the cause and the next step.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns the part of the message that says what went wrong.
    pub fn cause_text(&self) -> &str {
        &self.message[..self.cause_length]
    }

    /// Returns the part of the message that says what to do next.
    pub fn hint(&self) -> Option<&str> {
        self.message.get(self.cause_length + HINT_SEPARATOR.len()..)
    }

    /// Returns the conflicting record, for `Exists` and `Conflict`.
    pub fn current(&self) -> Option<&Record> {
        self.detail.as_ref()?.current.as_ref()
    }

    /// Returns each clash that needs a resolution, for a `Conflict` from a promotion or a merge.
    pub fn clashes(&self) -> &[Clash] {
        self.detail.as_ref().map_or(&[], |detail| &detail.clashes)
    }

    /// Returns the fingerprint with which the operator can allow a `SecretDetected` finding. It is
    /// a short hash, so someone who has it could guess a weak password.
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

    /// Prefixes the cause with `subject`.
    pub(crate) fn about(self, subject: &str) -> Self {
        self.map_cause(|cause| format!("{subject}: {cause}"))
    }

    /// Rewrites the cause and keeps the hint.
    pub(crate) fn map_cause(self, reword: impl FnOnce(&str) -> String) -> Self {
        let cause = reword(self.cause_text());
        let message = [&cause, &self.message[self.cause_length..]].concat();
        Self { message, cause_length: cause.len(), ..self }
    }

    /// Applies `change` to both the cause and the hint.
    pub(crate) fn map_text(self, change: impl Fn(&str) -> String) -> Self {
        let hint = self.hint().map(&change);
        let error = self.map_cause(change);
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

/// A failure.
#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename = "Error")]
pub(super) struct ErrorFields<'a> {
    kind: ErrorKind,
    /// The cause and the next step.
    message: &'a str,
    /// The part of the message that says what to do next.
    hint: Option<&'a str>,
    current: Option<&'a Record>,
    clashes: &'a [Clash],
    fingerprint: Option<&'a str>,
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = ErrorFields {
            kind: self.kind,
            message: &self.message,
            hint: self.hint(),
            current: self.current(),
            clashes: self.clashes(),
            fingerprint: self.fingerprint(),
        };
        fields.serialize(serializer)
    }
}

/// Quotes a caller's text for a message, escaping special characters and truncating long text.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 120;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
