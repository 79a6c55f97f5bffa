//! Editing a client's settings, so that every other byte stays and the change can be undone.

mod document;
mod edit;
mod entry;
pub mod files;
mod launch;

use std::path::{Path, PathBuf};

use memcore::Result;

pub use self::document::{Document, Syntax};
pub use self::edit::Edit;
pub use self::entry::{Entry, Shape, unconditional_hooks};
pub use self::launch::{LaunchCommand, check_program};
use crate::failure::invalid;

/// The MCP server's name.
pub const SERVER: &str = "memcore";
/// The hook limits itself to one second. This longer timeout allows for a slow start on a busy
/// machine.
pub const HOOK_TIMEOUT_SECONDS: u32 = 5;

/// Returns the absolute path of the folder that an environment variable names.
pub fn folder_from(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

pub fn home() -> Result<PathBuf> {
    std::env::home_dir()
        .ok_or_else(|| invalid("the home directory is unknown").with_hint("set HOME"))
}

/// Loads a settings file. A missing file loads as an empty object.
pub fn load(file: &Path, syntax: Syntax) -> Result<Document> {
    Document::parse(&files::read(file)?.unwrap_or_default(), syntax)
        .map_err(|cause| files::unusable_file(file, &cause))
}
