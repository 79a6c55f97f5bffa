//! Which words of a text are commands or identifiers.

use std::collections::HashSet;

use crate::index::tokens;

const RUNNING_WORDS: [&str; 7] = ["run", "ran", "running", "use", "using", "call", "execute"];

/// Returns the words that are in backticks, on a shell line, after `run` or shaped like an
/// identifier.
fn code_words(text: &str) -> Vec<&str> {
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
pub(super) fn code_terms(text: &str) -> HashSet<String> {
    let is_name_character = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_');
    let names: HashSet<_> = code_words(text)
        .into_iter()
        .flat_map(|word| word.split(|c| !is_name_character(c)))
        .collect();
    names.into_iter().filter_map(|name| tokens::terms(name).into_iter().next()).collect()
}
