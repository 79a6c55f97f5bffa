//! Shorthand for this crate's errors.

use memcore::{Error, ErrorKind};

pub(crate) fn invalid(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, cause)
}

pub(crate) fn denied(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Denied, cause)
}
