//! Plans changes to the settings, and keeps what is needed to undo them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use memcore::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Document;
use super::entry::{Added, Entry};
use super::files::{self, Rewrite, unusable};
use crate::git::Repository;

const FILE: &str = "memcore-init.json";
/// Raise it for a change that an older memcore would undo wrongly, and go on reading the earlier
/// ones.
const FORMAT: u32 = 1;

/// What was done to one file.
#[derive(Serialize, Deserialize)]
struct Edit {
    added: Vec<Added>,
    /// The hash of the text as it was left.
    left: String,
    /// `None` if there was no file.
    original: Option<Splice>,
}

/// Turns one text into another. It holds only the span that differs, since the client's state is
/// large and private.
#[derive(Serialize, Deserialize)]
struct Splice {
    start: usize,
    end: usize,
    text: String,
}

impl Splice {
    fn between(from: &str, to: &str) -> Self {
        fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
            pairs.take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum()
        }
        let start = shared(from.chars().zip(to.chars()));
        let tail = shared(from[start..].chars().rev().zip(to[start..].chars().rev()));
        Self { start, end: from.len() - tail, text: to[start..to.len() - tail].to_owned() }
    }

    fn apply(&self, from: &str) -> Option<String> {
        Some([from.get(..self.start)?, &self.text, from.get(self.end..)?].concat())
    }
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

impl Edit {
    fn undone(&self, text: &str) -> Result<Option<String>, String> {
        let is_untouched = hash(text) == self.left;
        if let Some(original) =
            self.original.as_ref().filter(|_| is_untouched).and_then(|splice| splice.apply(text))
        {
            return Ok(Some(original));
        }
        let document = Document::parse(text)?;
        self.added.iter().rev().try_for_each(|added| added.remove_from(&document))?;
        Ok((self.original.is_some() || !document.is_empty(&[])).then(|| document.to_string()))
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    /// By path, from the main checkout if within it, so that the repository may move.
    edits: BTreeMap<PathBuf, Edit>,
    /// What was appended to git's own list of files to ignore.
    excluded: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    #[serde(default)]
    format: u32,
    #[serde(flatten)]
    contents: T,
}

impl Contents {
    fn parse(file: &Path, text: &str) -> Result<Self> {
        let damaged = |cause: serde_json::Error| unusable(file, &cause.to_string());
        let Saved::<Value> { format, contents } = serde_json::from_str(text).map_err(damaged)?;
        if format > FORMAT {
            let message = format!(
                "{file:?} has format {format}, and this memcore knows only {FORMAT}; upgrade memcore"
            );
            return Err(Error::new(ErrorKind::UnsupportedFormat, message));
        }
        serde_json::from_value(contents).map_err(damaged)
    }
}

/// It is kept in git's common directory, beside the workspace file.
pub struct Journal<'a> {
    repository: &'a Repository,
    text: Option<String>,
    contents: Contents,
}

impl<'a> Journal<'a> {
    pub fn read(repository: &'a Repository) -> Result<Self> {
        let file = repository.common_dir.join(FILE);
        let text = files::read(&file)?;
        let contents = text
            .as_deref()
            .map(|text| Contents::parse(&file, text))
            .transpose()?
            .unwrap_or_default();
        Ok(Self { repository, text, contents })
    }

    /// The rewrite that gives `file` these entries, in place of those it was given before.
    pub fn add(&mut self, file: &Path, entries: &[Entry]) -> Result<Rewrite> {
        let before = files::read(file)?;
        let key = file.strip_prefix(self.repository.main_checkout()).unwrap_or(file);
        let mut plan = || -> Result<Option<String>, String> {
            let current = Document::parse(before.as_deref().unwrap_or_default())?;
            if entries.iter().all(|entry| entry.is_in(&current)) {
                return Ok(before.clone());
            }
            let base = match (self.contents.edits.get(key), &before) {
                (Some(edit), Some(text)) => edit.undone(text)?,
                _ => before.clone(),
            };
            let document = Document::parse(base.as_deref().unwrap_or_default())?;
            let missing = entries.iter().filter(|entry| !entry.is_in(&document));
            let added = missing.map(|entry| entry.add_to(&document)).collect::<Result<_, _>>()?;
            let after = document.to_string();
            let original = base.map(|base| Splice::between(&after, &base));
            self.contents
                .edits
                .insert(key.to_owned(), Edit { added, left: hash(&after), original });
            Ok(Some(after))
        };
        let after = plan().map_err(|cause| unusable(file, &cause))?;
        Ok(Rewrite { file: file.to_owned(), before, after })
    }

    fn excludes(&self) -> Result<Rewrite> {
        let file = self.repository.common_dir.join("info").join("exclude");
        let before = files::read(&file)?;
        Ok(Rewrite { file, after: before.clone(), before })
    }

    /// The rewrite that has git ignore a path, in this clone only.
    pub fn exclude(&mut self, pattern: &str) -> Result<Rewrite> {
        let mut rewrite = self.excludes()?;
        let text = rewrite.before.clone().unwrap_or_default();
        if !text.lines().any(|line| line == pattern) {
            let line = format!(
                "{}{pattern}\n",
                if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }
            );
            rewrite.after = Some(text + &line);
            self.contents.excluded = Some(line);
        }
        Ok(rewrite)
    }

    /// The rewrites that undo every edit. Git goes on ignoring `ignored` if that file stays.
    pub fn undo(&mut self, ignored: &Path) -> Result<Vec<Rewrite>> {
        let Contents { edits, excluded } = std::mem::take(&mut self.contents);
        let mut rewrites = Vec::new();
        for (key, edit) in edits {
            let file = self.repository.main_checkout().join(key);
            let before = files::read(&file)?;
            let after = before.as_deref().map(|text| edit.undone(text)).transpose();
            rewrites.push(Rewrite {
                after: after.map_err(|cause| unusable(&file, &cause))?.flatten(),
                file,
                before,
            });
        }
        let stays =
            rewrites.iter().any(|rewrite| rewrite.file == ignored && rewrite.after.is_some());
        if let Some(line) = excluded.filter(|_| !stays) {
            let rewrite = self.excludes()?;
            let without = |text: &String| match text.strip_suffix(&line) {
                Some(start) => start.to_owned(),
                None => {
                    text.split_inclusive('\n').filter(|other| other.trim() != line.trim()).collect()
                }
            };
            rewrites.push(Rewrite { after: rewrite.before.as_ref().map(without), ..rewrite });
        }
        Ok(rewrites)
    }

    /// The rewrite of the journal itself.
    pub fn save(self) -> Result<Rewrite> {
        let file = self.repository.common_dir.join(FILE);
        let saved = Saved { format: FORMAT, contents: &self.contents };
        let after =
            (!self.contents.edits.is_empty()).then(|| serde_json::to_string(&saved)).transpose();
        Ok(Rewrite {
            after: after.map_err(|cause| unusable(&file, &cause.to_string()))?,
            file,
            before: self.text,
        })
    }
}
