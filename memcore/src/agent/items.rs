//! Keeps a model's tools from changing a program's items.

use crate::api::Memory;
use crate::model::ErrorKind::{InvalidInput, NotFound};
use crate::model::{Error, Result, item};

/// Refuses a path in the items' folder.
pub(super) fn check_path(path: &str) -> Result<()> {
    if item::is_reserved(path) {
        let cause = format!("the folder {} holds a program's own data", item::FOLDER);
        return Err(Error::denied(cause).with_hint("leave it alone, and keep notes elsewhere"));
    }
    Ok(())
}

/// Refuses the id of an item. Any other fault in an id is left for the write to report.
pub(super) fn check_id(memory: &Memory, id: &str) -> Result<()> {
    match memory.get(id) {
        Ok(record) => check_path(record.path()),
        Err(error) if matches!(error.kind(), NotFound | InvalidInput) => Ok(()),
        Err(error) => Err(error),
    }
}
