//! Converts redb's errors and panics to memcore's errors.

use std::io;
use std::path::Path;

use crate::model::{Error, ErrorKind, Result};
use crate::storage::catch_panic;

/// Runs `work`, turning a panic into a `Corrupt` error. redb does not validate its file, and may
/// panic on a damaged one.
pub(super) fn catch_corruption<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work, &|panic| Error::corrupt(format!("its pages cannot be read ({panic})")))
}

pub(super) fn translate(error: impl Into<redb::Error>) -> Error {
    use redb::Error::*;
    match error.into() {
        Backend(cause) => cause.downcast().map_or_else(|other| failed(&other), |ours| *ours),
        Io(cause)
            if matches!(
                cause.kind(),
                io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData
            ) =>
        {
            Error::corrupt(&cause).with_source(cause)
        }
        Io(cause) => disk_error("the store's file failed", cause),
        Corrupted(cause) => Error::corrupt(cause),
        cause @ (TableDoesNotExist(_)
        | TableTypeMismatch(_)
        | TableIsMultimap(_)
        | TypeDefinitionChanged(_)
        | UpgradeRequired(_)) => Error::corrupt(&cause).with_source(cause),
        DatabaseAlreadyOpen => {
            Error::new(ErrorKind::Busy, "another program has the store's file to itself")
                .with_hint("close it and retry")
        }
        LockProtocolMismatch => Error::new(
            ErrorKind::UnsupportedFormat,
            "the store is open in a version of memcore that locks it differently",
        )
        .with_hint("run one version at a time"),
        Unsupported => Error::storage("this file system has no byte-range locks")
            .with_hint("put the store on a local disk"),
        PreviousIo => Error::storage("an earlier use of the store's file failed")
            .with_hint("retry, which reopens it"),
        cause => failed(&cause).with_source(cause),
    }
}

fn failed(cause: &dyn std::fmt::Display) -> Error {
    Error::storage(format!("the store's file failed: {cause}"))
        .with_hint("check the disk and its free space")
}

pub(super) fn file_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| disk_error(&format!("cannot use {path:?}"), cause)
}

fn disk_error(subject: &str, cause: io::Error) -> Error {
    let hint = match cause.kind() {
        io::ErrorKind::ReadOnlyFilesystem => {
            "the disk is read-only here, so mount it for writing, or let the sandbox write there"
        }
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "the disk or its quota is full, so free some space and retry"
        }
        io::ErrorKind::PermissionDenied => {
            "check the owner and mode of the store's folder and files, and any sandbox"
        }
        _ => "check the store's location, its disk and the free space",
    };
    Error::storage(format!("{subject}: {cause}")).with_hint(hint).with_source(cause)
}
