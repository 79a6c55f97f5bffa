//! Status codes and errors.

use memcore::{Error, ErrorKind};

use crate::boundary;
use crate::results::memcore_record;
use crate::text::{WithJson, memcore_str, memcore_string};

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
/// The commit may have been stored. Check whether it was before you retry.
pub const MEMCORE_OUTCOME_UNKNOWN: memcore_status = 9;
/// The store is damaged.
pub const MEMCORE_CORRUPT: memcore_status = 10;
/// The store was written by a newer memcore.
pub const MEMCORE_UNSUPPORTED_FORMAT: memcore_status = 11;
/// The file system, the database or memcore itself failed.
pub const MEMCORE_STORAGE: memcore_status = 12;

const KINDS: [(memcore_status, ErrorKind, &str); 12] = [
    (MEMCORE_NOT_FOUND, ErrorKind::NotFound, "NotFound\0"),
    (MEMCORE_EXISTS, ErrorKind::Exists, "Exists\0"),
    (MEMCORE_CONFLICT, ErrorKind::Conflict, "Conflict\0"),
    (MEMCORE_DENIED, ErrorKind::Denied, "Denied\0"),
    (MEMCORE_INVALID_INPUT, ErrorKind::InvalidInput, "InvalidInput\0"),
    (MEMCORE_TOO_LARGE, ErrorKind::TooLarge, "TooLarge\0"),
    (MEMCORE_SECRET_DETECTED, ErrorKind::SecretDetected, "SecretDetected\0"),
    (MEMCORE_BUSY, ErrorKind::Busy, "Busy\0"),
    (MEMCORE_OUTCOME_UNKNOWN, ErrorKind::OutcomeUnknown, "OutcomeUnknown\0"),
    (MEMCORE_CORRUPT, ErrorKind::Corrupt, "Corrupt\0"),
    (MEMCORE_UNSUPPORTED_FORMAT, ErrorKind::UnsupportedFormat, "UnsupportedFormat\0"),
    (MEMCORE_STORAGE, ErrorKind::Storage, "Storage\0"),
];

/// Returns "Ok", or the name that every binding uses for the error kind, such as "NotFound".
/// Returns "Unknown" for any other number. The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn memcore_status_name(status: memcore_status) -> memcore_str {
    let otherwise = if status == MEMCORE_OK { "Ok\0" } else { "Unknown\0" };
    memcore_str::terminated(
        KINDS.iter().find(|(number, ..)| *number == status).map_or(otherwise, |(.., name)| name),
    )
}

pub(crate) fn status_of(kind: ErrorKind) -> memcore_status {
    KINDS
        .iter()
        .find(|(_, known, _)| *known == kind)
        .map_or(MEMCORE_STORAGE, |(number, ..)| *number)
}

/// The details of a failed call.
pub struct memcore_error {
    error: WithJson<Error>,
    message: memcore_string,
    current: Option<memcore_record>,
}

impl memcore_error {
    pub(crate) fn new(error: Error) -> Self {
        Self {
            message: memcore_string::new(&error),
            current: error.current().cloned().map(memcore_record::new),
            error: WithJson::new(error),
        }
    }
}

/// Returns the status that the call returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_status(error: Option<&memcore_error>) -> memcore_status {
    error.map_or(MEMCORE_OK, |error| status_of(error.error.value.kind()))
}

/// Returns the error's message, which gives the cause and the next step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_message(error: Option<&memcore_error>) -> memcore_str {
    memcore_string::lend(error.map(|error| &error.message))
}

/// Returns the conflicting record of a `MEMCORE_EXISTS` or `MEMCORE_CONFLICT` error, if there is
/// one. Otherwise returns NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_current(
    error: Option<&memcore_error>,
) -> Option<&memcore_record> {
    error?.current.as_ref()
}

/// Returns a JSON object with `kind`, `message`, `current`, `clashes` and `fingerprint`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_json(error: Option<&memcore_error>) -> memcore_str {
    WithJson::lend(error.map(|error| &error.error))
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_error_free(error: Option<Box<memcore_error>>) {
    boundary::free(error);
}
