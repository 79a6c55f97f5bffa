//! Parses a query into terms. A query has no syntax, so any text is valid.

use std::collections::{HashMap, HashSet};

use crate::index::tokens;
use crate::index::words::{self, Specificity};

/// The most terms in a query. A longer query keeps the terms at its start and end, because that is
/// where a prompt usually says what it wants.
const MOST_TERMS: usize = 512;
const RUNNING_WORDS: [&str; 7] = ["run", "ran", "running", "use", "using", "call", "execute"];

pub(crate) struct QueryTerm {
    pub(crate) term: String,
    /// The word as the query spelled it.
    pub(crate) word: String,
    pub(crate) specificity: Specificity,
    /// Whether the query uses it as a command or an identifier.
    pub(crate) is_code: bool,
}

pub(crate) fn parse(text: &str, files: &[String]) -> Vec<QueryTerm> {
    let mut order = Vec::new();
    let mut known = HashMap::new();
    let mut add = |term: &str, word: &str| {
        if !known.contains_key(term) {
            known.insert(term.to_owned(), word.to_owned());
            order.push(term.to_owned());
        }
    };
    tokens::for_each_term(text, &mut add);
    let mut code = code_terms(text);
    // Only a file's whole path and whole name count. Parts such as `src` and `rs` are too common.
    for name in
        files.iter().flat_map(|file| [file.as_str(), file.rsplit('/').next().unwrap_or_default()])
    {
        if let Some(term) = tokens::terms(name).into_iter().next() {
            add(&term, name);
            code.insert(term);
        }
    }
    if order.len() > MOST_TERMS {
        order.drain(MOST_TERMS / 2..order.len() - MOST_TERMS / 2);
    }
    let describe = |term: String| QueryTerm {
        word: known.remove(&term).unwrap_or_default(),
        specificity: words::specificity(&term),
        is_code: code.contains(&term),
        term,
    };
    order.into_iter().map(describe).collect()
}

/// Returns the words that are in backticks, on a shell line, after `run` or shaped like an
/// identifier.
pub(crate) fn code_words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for line in text.lines() {
        let has_flag = line.split(' ').skip(1).any(|word| {
            word.starts_with('-')
                && word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
        });
        let is_shell =
            has_flag || line.starts_with("$ ") || line.contains(" | ") || line.contains("&&");
        for (position, span) in line.split('`').enumerate() {
            let mut previous = "";
            for word in span.split_whitespace() {
                let follows_run =
                    RUNNING_WORDS.iter().any(|running| previous.eq_ignore_ascii_case(running));
                if is_shell || position % 2 == 1 || follows_run || is_identifier(word) {
                    words.push(word);
                }
                previous = word;
            }
        }
    }
    words
}

pub(crate) fn is_identifier(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_ascii_alphanumeric());
    word.contains(['.', '_', '/'])
        || word
            .as_bytes()
            .windows(2)
            .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
}

/// Returns the most specific term of each part of each code word.
fn code_terms(text: &str) -> HashSet<String> {
    let is_name_character = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_');
    let names: HashSet<_> = code_words(text)
        .into_iter()
        .flat_map(|word| word.split(|c| !is_name_character(c)))
        .collect();
    names.into_iter().filter_map(|name| tokens::terms(name).into_iter().next()).collect()
}
