//! Shorthand for this crate's errors.

use memcore::{Error, ErrorKind};

pub(crate) fn invalid(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, cause)
}

pub(crate) fn denied(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Denied, cause)
}

pub(crate) fn another_identity() -> Error {
    denied("this is an agent's shell, so the command acts as that agent and no other identity")
}
