//! Reading the data folder.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Result;

#[derive(Deserialize)]
pub struct Question {
    pub query: String,
    pub relevant: HashSet<String>,
    #[serde(default)]
    pub style: String,
}

pub fn lines<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let text = fs::read_to_string(file).map_err(|cause| format!("{}: {cause}", file.display()))?;
    Ok(text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(serde_json::from_str)
        .collect::<serde_json::Result<_>>()?)
}

/// The files in `folder` whose names end in `suffix`, each with the rest of its name.
pub fn sets(folder: &Path, suffix: &str) -> Vec<(String, PathBuf)> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut sets: Vec<_> = files
        .filter_map(|file| {
            Some((file.file_name().to_str()?.strip_suffix(suffix)?.to_owned(), file.path()))
        })
        .collect();
    sets.sort();
    sets
}
