//! What an import or an export did, by path.

use serde::Serialize;

use crate::model::{Error, ErrorKind};

/// What [`Memory::import_dir`](crate::Memory::import_dir) did with each file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ImportReport {
    /// Files stored as new facts.
    pub added: Vec<String>,
    /// Files stored as new versions of existing facts.
    pub updated: Vec<String>,
    /// Files that are waiting for a reviewer.
    pub proposed: Vec<String>,
    /// Files that were already in the store.
    pub unchanged: Vec<String>,
    /// Files left out because the store has a later change to them.
    pub stale: Vec<String>,
    /// Files that could not be imported.
    pub skipped: Vec<Skipped>,
    /// Frontmatter fields that were ignored in imported files, such as an expiry of `01/02/2027`.
    pub unread_fields: Vec<Skipped>,
}

/// What [`Memory::export_dir`](crate::Memory::export_dir) did with each file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ExportReport {
    /// Files created or updated.
    pub written: Vec<String>,
    /// Files that were already up to date.
    pub unchanged: Vec<String>,
    /// Files removed because their records are no longer live. Each was written by an earlier
    /// export and not changed since.
    pub removed: Vec<String>,
    /// Files left as they were, such as those that someone has changed.
    pub skipped: Vec<Skipped>,
}

/// A file or frontmatter field that was skipped, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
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
