//! The settings that apply in one worktree, across their files.

use std::path::Path;

use memcore::Error;
use serde_json::Value;

use super::{Document, SettingsPaths, load};

pub struct Layers<'a> {
    /// The files that could be read, highest precedence first.
    pub files: Vec<(&'a Path, Document)>,
    /// Why the others could not.
    pub failures: Vec<Error>,
}

impl<'a> Layers<'a> {
    pub fn read(paths: &'a SettingsPaths) -> Self {
        let mut layers = Self { files: Vec::new(), failures: Vec::new() };
        for file in [&paths.local, &paths.shared, &paths.user] {
            match load(file) {
                Ok(settings) => layers.files.push((file, settings)),
                Err(error) => layers.failures.push(error),
            }
        }
        layers
    }

    /// Returns the effective value at `keys`, and the file that sets it.
    pub fn get(&self, keys: &[&str]) -> Option<(&Path, Value)> {
        self.files.iter().find_map(|(file, settings)| Some((*file, settings.get(keys)?)))
    }

    /// Returns the first file whose list at `keys` has a string that satisfies `applies`.
    pub fn with_element(&self, keys: &[&str], applies: impl Fn(&str) -> bool) -> Option<&Path> {
        let has = |settings: &Document| {
            settings.list(keys).iter().filter_map(Value::as_str).any(&applies)
        };
        self.files.iter().find(|(_, settings)| has(settings)).map(|(file, _)| *file)
    }

    /// Returns the first file whose permission list `list` has a rule that satisfies `applies`.
    pub fn with_rule(&self, list: &str, applies: impl Fn(&str) -> bool) -> Option<&Path> {
        self.with_element(&["permissions", list], applies)
    }
}
