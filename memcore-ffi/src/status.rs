//! Status codes and errors.

use memcore::{Error, ErrorKind};

use crate::boundary;
use crate::text::{memcore_str, memcore_string};

/// `MEMCORE_OK`, or the kind of error. The numbers never change, and later versions may add more.
pub type memcore_status = i32;

/// Success.
pub const MEMCORE_OK: memcore_status = 0;
/// Nothing in this view has that id or path.
pub const MEMCORE_NOT_FOUND: memcore_status = 1;
/// The path holds other text.
pub const MEMCORE_EXISTS: memcore_status = 2;
/// Something that the call relied on has changed. Read again and retry.
pub const MEMCORE_CONFLICT: memcore_status = 3;
/// This identity may not do that.
pub const MEMCORE_DENIED: memcore_status = 4;
/// An argument is malformed, NULL or not UTF-8.
pub const MEMCORE_INVALID_INPUT: memcore_status = 5;
/// An argument is over a limit.
pub const MEMCORE_TOO_LARGE: memcore_status = 6;
/// The write holds what looks like a credential.
pub const MEMCORE_SECRET_DETECTED: memcore_status = 7;
/// The deadline passed while waiting. Nothing was written.
pub const MEMCORE_BUSY: memcore_status = 8;
/// The commit may have been stored. Look before repeating it.
pub const MEMCORE_OUTCOME_UNKNOWN: memcore_status = 9;
/// The store is damaged.
pub const MEMCORE_CORRUPT: memcore_status = 10;
/// The store was written by a newer memcore.
pub const MEMCORE_UNSUPPORTED_FORMAT: memcore_status = 11;
/// The file system or memcore itself failed.
pub const MEMCORE_STORAGE: memcore_status = 12;

/// Why a call failed.
pub struct memcore_error {
    pub(crate) status: memcore_status,
    message: memcore_string,
    json: memcore_string,
}

impl memcore_error {
    pub(crate) fn new(error: &Error) -> Self {
        let status = match error.kind() {
            ErrorKind::NotFound => MEMCORE_NOT_FOUND,
            ErrorKind::Exists => MEMCORE_EXISTS,
            ErrorKind::Conflict => MEMCORE_CONFLICT,
            ErrorKind::Denied => MEMCORE_DENIED,
            ErrorKind::InvalidInput => MEMCORE_INVALID_INPUT,
            ErrorKind::TooLarge => MEMCORE_TOO_LARGE,
            ErrorKind::SecretDetected => MEMCORE_SECRET_DETECTED,
            ErrorKind::Busy => MEMCORE_BUSY,
            ErrorKind::OutcomeUnknown => MEMCORE_OUTCOME_UNKNOWN,
            ErrorKind::Corrupt => MEMCORE_CORRUPT,
            ErrorKind::UnsupportedFormat => MEMCORE_UNSUPPORTED_FORMAT,
            _ => MEMCORE_STORAGE,
        };
        Self { status, message: memcore_string::new(error), json: memcore_string::json(error) }
    }
}

/// The status that the call returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_status(error: Option<&memcore_error>) -> memcore_status {
    error.map_or(MEMCORE_OK, |error| error.status)
}

/// The cause and the next step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_message(error: Option<&memcore_error>) -> memcore_str {
    memcore_string::lend(error.map(|error| &error.message))
}

/// A JSON object with `kind`, `message`, the `current` record, `clashes` and `fingerprint`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_json(error: Option<&memcore_error>) -> memcore_str {
    memcore_string::lend(error.map(|error| &error.json))
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_free(error: Option<Box<memcore_error>>) {
    boundary::free(error);
}
