//! The further terms by which a word is found when a query spells it another way.
//!
//! A Latin word's own term is its English stem in every language, so that a name matches across
//! languages. Its stem in the text's language and the words that it is made of are forms.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::folding::{fold, is_latin};
use super::languages::{Foreign, Language};
use super::tokens::{JOINERS, Role, is_version, reduced};
use super::words;

/// These set a form apart from every word's own term.
const STEM: char = '~';
const PIECE: char = '+';
/// A shorter stem or piece would join unrelated words, and a longer word is data.
const LETTERS: RangeInclusive<usize> = 4..=48;
const MISSPELLED_LETTERS: RangeInclusive<usize> = 5..=20;

/// Calls `visit` with the forms that the index holds for a word.
pub(super) fn for_each_stored(
    word: &str,
    role: Role,
    language: Language,
    mut visit: impl FnMut(&str),
) {
    let least_compound = match language {
        Language::Other(language) if language.joins_words() => 8,
        Language::Unknown => 11,
        Language::English | Language::Other(_) => 16,
    };
    if role == Role::Word && language == Language::English && word.len() < least_compound {
        return;
    }
    if let Some(joined) = joined(word, role) {
        visit(&joined);
    }
    // The version 3.18.2 is also one of 3.18.
    if let Some((series, _)) = word.trim_start_matches(['v', 'V']).rsplit_once('.')
        && is_version(word)
        && is_version(series)
    {
        visit(series);
    }
    let Some(lowercase) = inflected(word, role, language) else { return };
    match language {
        Language::Other(language) => stems(&lowercase, [language]),
        Language::Unknown if words::is_everyday(&lowercase) => BTreeSet::new(),
        Language::Unknown if word.is_ascii() => stems(&lowercase, Foreign::commonest()),
        Language::Unknown => stems(&lowercase, Foreign::with_distinct_stemmers()),
        Language::English => BTreeSet::new(),
    }
    .iter()
    .for_each(|stem| visit(stem));

    // With no dictionary, any start or end of a long word may be a word of its own.
    let letters = lowercase.chars().count();
    if letters >= least_compound {
        let cuts = lowercase.char_indices().take(letters + 1 - LETTERS.start());
        for (at, _) in cuts.skip(*LETTERS.start()) {
            visit(&piece(&lowercase[..at]));
            visit(&piece(&lowercase[at..]));
        }
    }
}

/// Returns the forms that are surely the same word.
pub(crate) fn close(word: &str, role: Role, language: Language) -> BTreeSet<String> {
    let mut forms = BTreeSet::from_iter(joined(word, role));
    if let Language::Other(foreign) = language
        && let Some(lowercase) = inflected(word, role, language)
    {
        forms.extend(stems(&lowercase, [foreign]));
    }
    forms
}

/// Returns the forms that the word has in any language, or as a piece of a compound.
pub(crate) fn loose(word: &str) -> BTreeSet<String> {
    let Some(lowercase) = inflected(word, Role::Word, Language::Unknown) else {
        return BTreeSet::new();
    };
    let mut forms = stems(&lowercase, Foreign::with_distinct_stemmers());
    forms.insert(piece(&lowercase));
    forms
}

/// Returns the terms of the words that are one slip of the hand away: a letter missing, added,
/// wrong or swapped with the next. The first letter is taken to be right.
pub(crate) fn corrected(word: &str) -> BTreeSet<String> {
    let folded = fold(word);
    let letters: Vec<_> = folded.chars().collect();
    let alphabet = [('a'..='z'), ('а'..='я')]
        .into_iter()
        .find(|alphabet| letters.iter().all(|letter| alphabet.contains(letter)))
        .filter(|_| MISSPELLED_LETTERS.contains(&letters.len()) && !words::is_everyday(&folded));
    let mut terms = BTreeSet::new();
    let Some(alphabet) = alphabet else { return terms };
    let mut add = |parts: [&[char]; 3]| {
        terms.insert(reduced(&String::from_iter(parts.concat())));
    };
    for at in 1..=letters.len() {
        let (start, rest) = letters.split_at(at);
        alphabet.clone().for_each(|letter| add([start, &[letter], rest]));
        if let [_, after @ ..] = rest {
            add([start, &[], after]);
            alphabet.clone().for_each(|letter| add([start, &[letter], after]));
        }
        if let [first, second, after @ ..] = rest {
            add([start, &[*second, *first], after]);
        }
    }
    terms
}

/// Returns the term of a short identifier without its joiners: that of `nodejs` for `Node.js`.
fn joined(word: &str, role: Role) -> Option<String> {
    let is_short = role == Role::Whole
        && (1..=2).contains(&word.matches(JOINERS).count())
        && word.starts_with(char::is_alphabetic)
        && !word.contains('/')
        && !is_version(word);
    is_short.then(|| reduced(&word.replace(JOINERS, "")))
}

/// Returns the word in lower case, if it may be an inflected Latin word.
fn inflected(word: &str, role: Role, language: Language) -> Option<String> {
    let is_prose =
        role == Role::Word || (role == Role::Part && matches!(language, Language::Other(_)));
    let is_word = is_prose
        && is_latin(word)
        && LETTERS.contains(&word.chars().count())
        && word.chars().all(char::is_alphabetic);
    is_word.then(|| word.to_lowercase())
}

fn stems(lowercase: &str, languages: impl IntoIterator<Item = Foreign>) -> BTreeSet<String> {
    let form = |language: Foreign| {
        let stem = language.stem(lowercase);
        let stem = if stem.len() < *LETTERS.start() { fold(lowercase) } else { stem };
        format!("{STEM}{stem}")
    };
    languages.into_iter().map(form).collect()
}

/// One stemmer serves every language here, so that a query has one such form to look up.
fn piece(lowercase: &str) -> String {
    format!("{PIECE}{}", Foreign::GERMAN.stem(lowercase))
}
