//! Parses a query into terms. A query has no syntax, so any text is valid.

use std::collections::{BTreeSet, HashSet};

use super::code::code_terms;
pub(crate) use super::code::is_identifier;
use super::line::{Line, Purpose, Usage};
use crate::index::languages::Language;
use crate::index::words::{self, Specificity};
use crate::index::{Tokeniser, first_tokeniser, tokens};

/// The most terms in a query. A longer query keeps the terms at its start and end, because that is
/// where a prompt usually says what it wants.
const MOST_TERMS: usize = 512;
/// This many lines at each end of a text are asked for their own language, since a prompt is often
/// in another than what is pasted into it.
const LINES_JUDGED: usize = 8;

/// One word of a query. It counts once, in however many forms a record has it.
#[derive(Clone, Debug)]
pub(crate) struct QueryTerm {
    pub(crate) term: String,
    /// The word as the query spelled it.
    pub(crate) word: String,
    pub(crate) specificity: Specificity,
    /// Whether the query uses it as a command or an identifier.
    pub(crate) is_code: bool,
    pub(crate) forms: Forms,
    /// Whether to look for it among the speakers of conversations.
    pub(crate) may_be_speaker: bool,
}

/// The terms of the index by which a passage has a word.
#[derive(Clone, Debug)]
pub(crate) enum Forms {
    /// The word's own term, or any of these.
    Any(BTreeSet<String>),
    /// All of these. They are the pairs of characters in a word that is not indexed whole.
    All(Vec<String>),
}

impl QueryTerm {
    pub(super) fn new(term: &str, word: &str, specificity: Specificity) -> Self {
        Self {
            term: term.to_owned(),
            word: word.to_owned(),
            specificity,
            is_code: false,
            forms: Forms::Any(BTreeSet::new()),
            may_be_speaker: false,
        }
    }

    /// Returns the word as the first tokeniser would have indexed it.
    pub(super) fn for_first_tokeniser(&self) -> Self {
        let mut terms = Vec::new();
        first_tokeniser::for_each_term(&self.word, |term, _| terms.push(term.to_owned()));
        let own = Self::new(terms.first().unwrap_or(&self.term), &self.word, self.specificity);
        if self.word.starts_with(tokens::is_cjk) && terms.len() > 1 {
            return Self { forms: Forms::All(terms), ..own };
        }
        own
    }
}

/// The distinct terms of a text, in order.
#[derive(Default)]
pub(super) struct Terms {
    seen: HashSet<String>,
    all: Vec<(QueryTerm, Option<Usage>)>,
    /// Those that are searched for only if there is no other.
    spare: Vec<QueryTerm>,
}

impl Terms {
    pub(super) fn has(&self, term: &str) -> bool {
        self.seen.contains(term)
    }

    pub(super) fn add(&mut self, term: QueryTerm) {
        if self.seen.insert(term.term.clone()) {
            self.all.push((term, None));
        }
    }

    pub(super) fn add_unjudged(&mut self, term: &str, word: &str, usage: Usage) {
        if self.seen.insert(term.to_owned()) {
            self.all.push((QueryTerm::new(term, word, Specificity::Generic), Some(usage)));
        }
    }

    pub(super) fn add_spare(&mut self, term: &str, word: &str) {
        if self.spare.len() < MOST_TERMS {
            self.spare.push(QueryTerm::new(term, word, Specificity::Generic));
        }
    }

    fn read(text: &str, purpose: Purpose) -> Self {
        let text = tokens::normalised(text);
        let (overall, count) = (Language::of(&text), text.lines().count());
        let mut terms = Self::default();
        for (number, line) in text.lines().enumerate() {
            let is_judged = count > 1 && number.min(count - 1 - number) < LINES_JUDGED;
            let own = is_judged.then(|| Language::of(line)).filter(|it| *it != Language::Unknown);
            Line::new(line, own.unwrap_or(overall), purpose).add_terms(&mut terms);
        }
        terms
    }

    fn finish(mut self) -> Vec<QueryTerm> {
        if self.all.len() > MOST_TERMS {
            self.all.drain(MOST_TERMS / 2..self.all.len() - MOST_TERMS / 2);
        }
        let judged = |(mut term, usage): (QueryTerm, Option<Usage>)| {
            if let Some(usage) = usage {
                usage.judge(&mut term);
            }
            term
        };
        self.all.into_iter().map(judged).collect()
    }
}

/// Returns the words that show what a text is about, each with its worth as evidence.
pub(crate) fn parse(text: &str, files: &[String]) -> Vec<QueryTerm> {
    let mut terms = Terms::read(text, Purpose::Evidence);
    let mut code = code_terms(text);
    // Only a file's whole path and whole name count. Parts such as `src` and `rs` are too common.
    for name in
        files.iter().flat_map(|file| [file.as_str(), file.rsplit('/').next().unwrap_or_default()])
    {
        if let Some(term) = tokens::terms(name).into_iter().next() {
            terms.add(QueryTerm::new(&term, name, words::specificity(&term)));
            code.insert(term);
        }
    }
    let mut terms = terms.finish();
    terms.iter_mut().for_each(|term| term.is_code = code.contains(&term.term));
    terms
}

/// Returns the words to look for when someone has asked. Less is left out than by [`parse`], and
/// more forms are tried.
pub(super) fn parse_request(text: &str, tokeniser: Tokeniser) -> Vec<QueryTerm> {
    let mut terms = Terms::default();
    match tokeniser {
        Tokeniser::First => first_tokeniser::for_each_term(text, |term, word| {
            terms.add(QueryTerm::new(term, word, words::specificity(term)));
        }),
        Tokeniser::Second => terms = Terms::read(text, Purpose::Request),
    }
    if terms.all.is_empty() {
        std::mem::take(&mut terms.spare).into_iter().for_each(|term| terms.add(term));
    }
    terms.finish()
}

#[cfg(test)]
mod tests;
