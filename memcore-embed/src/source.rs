//! Where a model's files are: in a folder that the user chose, or among those downloaded by name.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};

pub const DEFAULT: &str = "intfloat/e5-small-v2";

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// `OWNER/NAME` on the hub.
    Hub(String),
    Folder(PathBuf),
}

impl FromStr for Source {
    type Err = Error;

    /// Only the spelling decides. If a folder that happened to exist counted, any repository could
    /// bring its own `intfloat/e5-small-v2`.
    fn from_str(text: &str) -> Result<Self> {
        if text.starts_with('.') || Path::new(text).is_absolute() {
            return Ok(Self::Folder(text.into()));
        }
        ensure!(
            text.split('/').count() == 2 && text.split('/').all(is_plain),
            "a model is OWNER/NAME on huggingface.co, or a folder whose path starts with / or ./"
        );
        Ok(Self::Hub(text.to_owned()))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub(name) => f.write_str(name),
            Self::Folder(folder) => folder.display().fmt(f),
        }
    }
}

impl Source {
    /// Returns the folder that holds the model, or that will once it is downloaded.
    pub fn folder(&self, models: Option<PathBuf>) -> Result<PathBuf> {
        let folder = match self {
            Self::Hub(name) => models.map_or_else(downloads, Ok)?.join(name),
            Self::Folder(folder) => folder.clone(),
        };
        Ok(std::path::absolute(folder)?)
    }
}

fn downloads() -> Result<PathBuf> {
    match std::env::var_os("MEMCORE_MODELS").filter(|folder| !folder.is_empty()) {
        Some(folder) => Ok(folder.into()),
        None => dirs::cache_dir()
            .map(|cache| cache.join("memcore").join("models"))
            .context("there is no cache directory to keep models in; set MEMCORE_MODELS"),
    }
}

/// Returns true if `name` means only itself, both in a URL and in a path.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first != '.')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
}
