//! Import and export of Claude Code memory folders: topic files, and a `MEMORY.md` index.
//! A folder can also be kept in step with a scope.

mod candidates;
mod dates;
mod encoding;
mod export;
mod import;
mod imported;
mod index;
mod manifest;
mod provenance;
mod report;
mod sync;
mod walk;

pub use encoding::decode_text;
pub use report::{ExportReport, ImportReport, Skipped};
pub use sync::{Directive, DirectiveKind, SyncOptions, SyncReport};

use std::io;
use std::path::Path;

use crate::model::Error;

const INDEX: &str = "MEMORY.md";

fn folder_error(folder: &Path, cause: io::Error) -> Error {
    let error = match cause.kind() {
        io::ErrorKind::NotFound => {
            Error::not_found(format!("there is no folder {folder:?}")).with_hint("check its name")
        }
        io::ErrorKind::NotADirectory
        | io::ErrorKind::AlreadyExists
        | io::ErrorKind::InvalidInput => {
            Error::invalid(format!("{folder:?} is not a folder")).with_hint("name a folder")
        }
        _ => Error::storage(format!("cannot use the folder {folder:?}: {cause}"))
            .with_hint("check its permissions"),
    };
    error.with_source(cause)
}

fn file_error(cause: io::Error) -> Error {
    Error::storage(format!("the file system refused it: {cause}"))
        .with_hint("check its permissions and the folders above it")
        .with_source(cause)
}
