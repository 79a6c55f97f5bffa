//! Finding the records whose triggers fire.
//!
//! Each trigger is indexed under one anchor that any match must contain, so the cost follows the
//! text at hand and not the number of triggers. The few candidates are then matched exactly.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::block::Term;
use super::tokens::{is_cjk, is_letter, normalised};
use super::trigger_budget::affordable;
use crate::model::{Error, Result, Trigger, TriggerKind, limits};

/// The anchor of a trigger with no fixed word, which is a candidate every time.
const ALWAYS: &str = "";
const GLOB_SYNTAX: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];
/// How many globs are compiled together. A matcher has a size limit, and this many of the longest
/// globs stay within it.
const GLOBS_AT_ONCE: usize = 32;

/// Returns the text normalised, in lower case, and with single spaces.
fn folded(text: &str) -> String {
    normalised(text).to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_word_character(c: char) -> bool {
    is_letter(c) || c == '_'
}

/// Splits the text into words: runs of letters, and single CJK characters.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = &text[text.find(|c| is_word_character(c) || is_cjk(c))?..];
        let first = text.chars().next()?;
        let length = if is_cjk(first) {
            first.len_utf8()
        } else {
            text.find(|c| !is_word_character(c)).unwrap_or(text.len())
        };
        let (word, rest) = text.split_at(length);
        text = rest;
        Some(word)
    })
}

/// Splits the text wherever a literal may start or end: everywhere but inside a word.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let word = text.find(|c| !is_word_character(c)).unwrap_or(text.len());
        let (piece, rest) = text.split_at(word.max(first.len_utf8()));
        text = rest;
        Some(piece)
    })
}

fn of_kind(triggers: &[&Trigger], kind: TriggerKind) -> impl Iterator<Item = usize> {
    (0..triggers.len()).filter(move |index| triggers[*index].kind == kind)
}

pub(super) fn anchor(trigger: &Trigger) -> Term {
    let pattern = trigger.pattern.trim();
    if trigger.kind == TriggerKind::Literal {
        // The longest pair of words is likely the rarest: many triggers may start with `git`.
        let folded = folded(pattern);
        let words: Vec<_> = words(&folded).collect();
        let pair = words.windows(2).map(|pair| pair.join(" ")).max_by_key(String::len);
        return Term::anchor(pair.as_deref().or(words.first().copied()).unwrap_or(ALWAYS));
    }
    // Within braces or brackets, what looks like a fixed name is only one choice.
    let fixed = pattern.split(['{', '[', '\\']).next().unwrap_or_default();
    let fixed = if fixed.len() == pattern.len() {
        fixed
    } else {
        fixed.rsplit_once('/').map_or("", |(folders, _)| folders)
    };
    let name =
        fixed.rsplit('/').find(|name| !name.contains(GLOB_SYNTAX) && !matches!(*name, "" | "."));
    let extension = pattern
        .rsplit_once('.')
        .map(|(_, end)| end)
        .filter(|end| !end.contains(GLOB_SYNTAX) && !end.contains('/'));
    Term::anchor(
        &name
            .map(|name| format!("/{name}"))
            .or(extension.map(|end| format!(".{end}")))
            .unwrap_or_default(),
    )
}

/// The text and the files that triggers are tried against.
pub(crate) struct TriggerInput<'a> {
    text: String,
    files: &'a [String],
    folded_files: Vec<String>,
}

impl<'a> TriggerInput<'a> {
    pub(crate) fn new(text: &str, files: &'a [String]) -> Self {
        Self {
            text: folded(text),
            files,
            folded_files: files.iter().map(|file| folded(file)).collect(),
        }
    }

    /// Returns the anchors of every trigger that could fire.
    pub(crate) fn anchors(&self) -> Vec<Term> {
        let mut anchors = BTreeSet::from([Term::anchor(ALWAYS)]);
        for text in [&self.text].into_iter().chain(&self.folded_files) {
            let words: Vec<_> = words(text).collect();
            anchors.extend(words.iter().map(|word| Term::anchor(word)));
            anchors.extend(words.windows(2).map(|pair| Term::anchor(&pair.join(" "))));
        }
        for file in self.files {
            anchors.extend(file.split('/').map(|name| Term::anchor(&format!("/{name}"))));
            anchors.extend(file.rsplit_once('.').map(|(_, end)| Term::anchor(&format!(".{end}"))));
        }
        anchors.into_iter().collect()
    }

    /// Returns whether each trigger of each record fires, in one list. One that the step cannot
    /// afford does not.
    pub(crate) fn fires(&self, records: &[&[Trigger]]) -> Result<Vec<bool>> {
        let all = || records.iter().copied().flatten();
        let excluded: Vec<_> = all().map(Trigger::excluded).collect();
        let triggers: Vec<_> =
            all().zip(&excluded).map(|(own, excluded)| excluded.as_ref().unwrap_or(own)).collect();
        let mut fired = vec![false; triggers.len()];
        self.fire_literals(&triggers, &mut fired);

        let matched = self.files_matched(&triggers)?;
        let mut start = 0;
        for record in records {
            let own = start..start + record.len();
            start = own.end;
            let is_positive =
                |at: &usize| triggers[*at].kind == TriggerKind::Glob && excluded[*at].is_none();
            let Some(first) = own.clone().find(is_positive) else { continue };
            // A negated glob applies to the globs before it, as in `.gitignore`. One that comes
            // before them all would mean nothing there, so it applies to all.
            let mut taken_away = vec![false; self.files.len()];
            for at in (own.start..first).chain((first..own.end).rev()) {
                let mut files = matched[at].iter().zip(&mut taken_away);
                if excluded[at].is_some() {
                    files.for_each(|(is_match, is_away)| *is_away |= is_match);
                } else {
                    fired[at] |= files.any(|(is_match, is_away)| *is_match && !*is_away);
                }
            }
        }
        Ok(fired)
    }

    fn fire_literals(&self, triggers: &[&Trigger], fired: &mut [bool]) {
        let kind = TriggerKind::Literal;
        let literals = affordable(triggers, of_kind(triggers, kind).collect(), kind, 0);
        if literals.is_empty() {
            return;
        }
        // The patterns form a tree of pieces, so that those that start alike are tried together.
        let patterns: Vec<_> = literals.iter().map(|at| folded(&triggers[*at].pattern)).collect();
        let mut tree: FxHashMap<(usize, &str), usize> = FxHashMap::default();
        let mut ends = Vec::new();
        for pattern in &patterns {
            ends.push(pieces(pattern).fold(0, |node, piece| {
                let new = tree.len() + 1;
                *tree.entry((node, piece)).or_insert(new)
            }));
        }
        let mut reached = vec![false; tree.len() + 1];
        let text: Vec<_> = pieces(&self.text).collect();
        for start in 0..text.len() {
            let mut node = 0;
            for piece in &text[start..] {
                let Some(next) = tree.get(&(node, *piece)) else { break };
                (node, reached[*next]) = (*next, true);
            }
        }
        // A literal may name a file: its whole path, or the end of it from some folder on.
        let file_ends: BTreeSet<_> = (self.folded_files.iter())
            .flat_map(|file| {
                file.match_indices('/').map(|(at, _)| &file[at + 1..]).chain([file.as_str()])
            })
            .collect();
        for ((index, pattern), end) in literals.into_iter().zip(&patterns).zip(ends) {
            fired[index] = reached[end] || file_ends.contains(pattern.as_str());
        }
    }

    /// Returns whether each glob matches each file. The list of one that matches none is empty.
    fn files_matched(&self, triggers: &[&Trigger]) -> Result<Vec<Vec<bool>>> {
        let kind = TriggerKind::Glob;
        let mut matched = vec![Vec::new(); triggers.len()];
        let mut globs: Vec<_> = of_kind(triggers, kind).collect();
        if self.files.is_empty() || globs.is_empty() {
            return Ok(matched);
        }
        // One trigger made its record a candidate. The others need be tried only if they would too.
        let anchors = self.anchors();
        globs.retain(|index| anchors.binary_search(&anchor(triggers[*index])).is_ok());
        let folders = self.folders();
        let names = self.files.iter().map(String::as_str).chain(folders.keys().copied());
        let globs = affordable(triggers, globs, kind, names.map(str::len).sum());
        let too_many = |cause: globset::Error| {
            Error::storage(format!("the triggers cannot be compiled: {cause}"))
                .with_hint("use fewer")
        };
        for globs in globs.chunks(GLOBS_AT_ONCE) {
            let compiled = globs
                .iter()
                .map(|index| triggers[*index].compile_glob())
                .collect::<Result<Vec<_>>>()?;
            let set = globset::GlobSet::new(compiled).map_err(too_many)?;
            let mut mark = |index: usize, file: usize| {
                matched[index].resize(self.files.len(), false);
                matched[index][file] = true;
            };
            for (file, name) in self.files.iter().enumerate() {
                set.matches(name).into_iter().for_each(|position| mark(globs[position], file));
            }
            // A glob that ends in a fixed name also matches the files in a folder of that name.
            for (folder, files) in &folders {
                for index in set.matches(folder).into_iter().map(|position| globs[position]) {
                    let last = triggers[index].pattern.rsplit('/').next();
                    if last.is_some_and(|name| !name.contains(GLOB_SYNTAX)) {
                        files.iter().for_each(|file| mark(index, *file));
                    }
                }
            }
        }
        Ok(matched)
    }

    /// Returns each folder, with the positions of the files in it.
    fn folders(&self) -> BTreeMap<&str, Vec<usize>> {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for (position, file) in self.files.iter().enumerate() {
            for (at, _) in file.match_indices('/').take(limits::PATH_SEGMENTS) {
                folders.entry(&file[..at]).or_default().push(position);
            }
        }
        folders
    }
}
