//! Cues: the input from which a feed chooses records.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::Eagerness;
use crate::model::{Result, limits};
use crate::render::Budget;

/// The most file names that are taken from the text itself.
const FILES_IN_TEXT: usize = 256;

/// What is happening now: a prompt, a command or an error, and the files in play. Plain text
/// converts to one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cue {
    pub(super) text: String,
    files: Vec<PathBuf>,
    pub(super) can_pause: bool,
    pub(super) eagerness: Eagerness,
    #[serde(skip)]
    pub(super) budget: Option<Budget>,
    #[serde(skip)]
    pub(super) origin: Origin,
    /// A tool's output that is examined only for retracted claims.
    #[serde(skip)]
    output: String,
}

/// Where a cue's text comes from, if the host has said.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Someone's words, unless they look like a command.
    #[default]
    Unknown,
    /// A tool call.
    Action,
    /// The error of a tool call.
    Failure,
    /// What a call printed. It can be anything, so only literal triggers see it.
    Output,
}

impl Cue {
    /// Creates a cue with this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Sets the files being read or changed. Paths are absolute, or relative to the handle's root.
    pub fn files(mut self, files: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.files = files.into_iter().map(Into::into).collect();
        self
    }

    /// Says that this is an action which has not run yet, and that the host can pause. An
    /// intercepting trigger then fires once in a feed, even if its record was shown before.
    pub fn can_pause(mut self, can_pause: bool) -> Self {
        self.can_pause = can_pause;
        self
    }

    /// Sets how readily notes come for their words. The default is [`Eagerness::Normal`].
    pub fn eagerness(mut self, eagerness: Eagerness) -> Self {
        self.eagerness = eagerness;
        self
    }

    pub(crate) fn origin(mut self, origin: Origin) -> Self {
        self.origin = origin;
        self
    }

    /// Returns this cue's text as a tool's output, which is examined only for retracted claims.
    pub(crate) fn only_for_claims(self) -> Self {
        Self { output: self.text, ..Self::default() }
    }

    /// Returns the text that the context has been given. What it does itself is not that.
    pub(super) fn received(&self) -> &str {
        match self.origin {
            Origin::Action => "",
            _ if self.output.is_empty() => &self.text,
            _ => &self.output,
        }
    }

    /// Sets the most text to show. The default is [`Budget::SURFACE`].
    pub fn budget(mut self, budget: Budget) -> Self {
        self.budget = Some(budget);
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        limits::check("the text", self.text.len(), limits::QUERY_BYTES, "bytes")?;
        limits::check("the cue", self.files.len(), limits::FILES_IN_PLAY, "files")?;
        self.files.iter().try_for_each(|file| {
            limits::check("a file's name", file.as_os_str().len(), 4 * limits::PATH_BYTES, "bytes")
        })
    }

    /// Returns the cue's files, relative to `root` and with `/` between segments.
    pub(super) fn files_given(&self, root: Option<&Path>) -> Vec<String> {
        self.files.iter().map(|file| relative(file, root)).collect()
    }

    /// Returns the words of the text that look like files. A relative one may be meant from the
    /// root or from `dir`, which a `cd` in the text changes.
    pub(super) fn files_mentioned(&self, root: Option<&Path>, dir: Option<&str>) -> Vec<String> {
        let text = if self.origin == Origin::Output { "" } else { &self.text };
        let words = text.split(|c: char| c.is_whitespace() || "\"'`()<>,;:=|&".contains(c));
        let words = words.filter(|word| (1..=limits::PATH_BYTES).contains(&word.len()));
        let (mut dir, mut previous) = (PathBuf::from(dir.unwrap_or_default()), "");
        let (mut files, mut count) = (Vec::new(), 0);
        for word in words {
            let file = word.trim_end_matches(['.', '?', '!']);
            if file.contains(['/', '.']) {
                files.extend([Path::new(file), &dir.join(file)].map(|file| relative(file, root)));
                count += 1;
            }
            if matches!(previous, "cd" | "pushd") {
                dir = Some(relative(&dir.join(word), root))
                    .filter(|dir| dir.len() <= limits::PATH_BYTES)
                    .map_or(dir, PathBuf::from);
            }
            previous = word;
            if count == FILES_IN_TEXT {
                break;
            }
        }
        files.dedup();
        files
    }
}

fn relative(file: &Path, root: Option<&Path>) -> String {
    let spelled = file.to_string_lossy().replace('\\', "/");
    let mut plain = PathBuf::new();
    for component in Path::new(&spelled).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    let file = root.and_then(|root| plain.strip_prefix(root).ok()).unwrap_or(&plain);
    let folder_mark = if spelled.ends_with('/') && file.file_name().is_some() { "/" } else { "" };
    file.to_string_lossy().replace('\\', "/") + folder_mark
}

impl From<&str> for Cue {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Cue {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}
