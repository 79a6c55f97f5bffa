//! Claude Code's settings: where they are, and how memcore is wired into them.
//!
//! A client in a linked worktree or a subfolder reads neither the main checkout's
//! `.claude/settings.json` nor, from outside it, its `.mcp.json`. It does read the main checkout's
//! `.claude/settings.local.json`, and the servers that its own state lists for that checkout. So
//! those two are what is changed. Where there is no main checkout to read, as in a bare repository,
//! each worktree has local settings of its own.

mod journal;
mod layers;
pub mod wiring;

use std::path::{Path, PathBuf};

use memcore::Result;

pub use self::journal::Journal;
pub use self::layers::Layers;
use crate::clients::settings::{self, Syntax};
pub use crate::clients::settings::{Document, SERVER, files, folder_from};
use crate::git::Repository;

/// The path of the local settings, relative to the main checkout.
pub const LOCAL: &str = ".claude/settings.local.json";

/// The client's files, for one repository.
pub struct SettingsPaths {
    pub home: PathBuf,
    /// `~/.claude`, or what replaces it.
    pub config: PathBuf,
    /// The main checkout, or this worktree if there is none.
    pub checkout: PathBuf,
    /// The top of this worktree.
    pub root: PathBuf,
    /// The folder by which the client knows the project. For a worktree with no main checkout, it
    /// is git's common directory.
    pub project: PathBuf,
    /// The settings of this clone. They take precedence over `shared` (this worktree's committed
    /// settings), which take precedence over `user` (the user's own).
    pub local: PathBuf,
    pub shared: PathBuf,
    pub user: PathBuf,
    /// `~/.claude.json`, which lists each project's own servers.
    pub state: PathBuf,
}

impl SettingsPaths {
    pub fn of(repository: &Repository) -> Result<Self> {
        let home = settings::home()?;
        let moved = folder_from("CLAUDE_CONFIG_DIR");
        let state = moved.as_ref().unwrap_or(&home).join(".claude.json");
        let config = moved.unwrap_or_else(|| home.join(".claude"));
        let checkout = repository.main_checkout().unwrap_or(&repository.root).to_owned();
        let is_apart = repository.is_linked() && repository.main_checkout().is_none();
        Ok(Self {
            root: repository.root.clone(),
            project: if is_apart { &repository.common_dir } else { &checkout }.clone(),
            local: checkout.join(LOCAL),
            shared: repository.root.join(".claude/settings.json"),
            user: config.join("settings.json"),
            home,
            config,
            checkout,
            state,
        })
    }

    /// Returns the repository's key in the client's state.
    pub fn project(&self) -> Result<String> {
        Ok(files::as_text(&self.project)?.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

/// Loads a settings file. A missing file loads as an empty object.
pub fn load(file: &Path) -> Result<Document> {
    settings::load(file, Syntax::Json)
}
