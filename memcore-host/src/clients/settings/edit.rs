//! A change to one JSON file, with what is needed to undo it.

use serde::{Deserialize, Serialize};

use super::document::{Document, Syntax};
use super::entry::{Added, Entry};

/// What was done to one file.
#[derive(Serialize, Deserialize)]
pub struct Edit {
    added: Vec<Added>,
    /// The hash of the file's text just after the edit.
    left: String,
    /// The splice that restores the original text, or `None` if there was no file.
    original: Option<Splice>,
}

/// A replacement that turns one text into another. It holds only the span that differs, because the
/// client's state file is large and private.
#[derive(Serialize, Deserialize)]
struct Splice {
    start: usize,
    end: usize,
    text: String,
}

impl Splice {
    fn between(from: &str, to: &str) -> Self {
        fn common_length(pairs: impl Iterator<Item = (char, char)>) -> usize {
            pairs.take_while(|(one, other)| one == other).map(|(one, _)| one.len_utf8()).sum()
        }
        let start = common_length(from.chars().zip(to.chars()));
        let tail = common_length(from[start..].chars().rev().zip(to[start..].chars().rev()));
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
    /// Returns the edit that puts `entries` in place of those of an `earlier` one, and the text
    /// that results. Returns `None` if the file is already as it should be.
    pub fn plan(
        earlier: Option<&Self>,
        before: Option<&str>,
        entries: &[Entry],
        syntax: Syntax,
    ) -> Result<Option<(Self, String)>, String> {
        let current = Document::parse(before.unwrap_or_default(), syntax)?;
        let mut added = earlier.into_iter().flat_map(|edit| &edit.added);
        if entries.iter().all(|entry| entry.is_in(&current))
            && added.all(|added| entries.contains(&added.entry))
        {
            return Ok(None);
        }
        let base = match (earlier, before) {
            (Some(edit), Some(text)) => edit.undo_in(text, syntax)?,
            _ => before.map(str::to_owned),
        };
        let document = Document::parse(base.as_deref().unwrap_or_default(), syntax)?;
        let missing = entries.iter().filter(|entry| !entry.is_in(&document));
        let added = missing.map(|entry| entry.add_to(&document)).collect::<Result<_, _>>()?;
        let after = document.to_string();
        let original = base.map(|base| Splice::between(&after, &base));
        Ok(Some((Self { added, left: hash(&after), original }, after)))
    }

    /// Returns an edit by which to take out entries whose adding is no longer on record.
    pub fn unrecorded(entries: &[Entry]) -> Self {
        let original = Some(Splice::between("", ""));
        Self {
            added: entries.iter().map(Added::unrecorded).collect(),
            left: String::new(),
            original,
        }
    }

    /// Returns the text without this edit, or `None` if the file should be removed.
    pub fn undo_in(&self, text: &str, syntax: Syntax) -> Result<Option<String>, String> {
        let is_untouched = hash(text) == self.left;
        if let Some(original) =
            self.original.as_ref().filter(|_| is_untouched).and_then(|splice| splice.apply(text))
        {
            return Ok(Some(original));
        }
        let document = Document::parse(text, syntax)?;
        self.added.iter().rev().try_for_each(|added| added.remove_from(&document))?;
        Ok((self.original.is_some() || !document.is_empty(&[])).then(|| document.to_string()))
    }
}
