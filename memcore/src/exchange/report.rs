//! What an import or an export did, by path.

use serde::Serialize;

use crate::model::{Error, ErrorKind};

/// What [`Memory::import_dir`](crate::Memory::import_dir) did with each file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// Now new facts.
    pub added: Vec<String>,
    /// Now new versions.
    pub updated: Vec<String>,
    /// Waiting for a reviewer.
    pub proposed: Vec<String>,
    /// Already in the store.
    pub unchanged: Vec<String>,
    /// Left out, because the store has a later word on them.
    pub stale: Vec<String>,
    /// Could not be taken.
    pub skipped: Vec<Skipped>,
    /// Taken, but without a field of their frontmatter, such as an expiry of `01/02/2027`.
    pub unread_fields: Vec<Skipped>,
}

/// What [`Memory::export_dir`](crate::Memory::export_dir) did with each file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// Made, or brought up to date.
    pub written: Vec<String>,
    /// Already up to date.
    pub unchanged: Vec<String>,
    /// Written by an earlier export, untouched since, and no longer live.
    pub removed: Vec<String>,
    /// Left as they were, such as those that someone has changed.
    pub skipped: Vec<Skipped>,
}

/// A file, or a field of one, that was passed over, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its path within the folder.
    pub path: String,
    /// The kind of error.
    pub kind: ErrorKind,
    /// The cause and the next step.
    pub reason: String,
}

impl Skipped {
    pub(super) fn new(path: &str, error: &Error) -> Self {
        Self { path: path.to_owned(), kind: error.kind(), reason: error.to_string() }
    }
}
