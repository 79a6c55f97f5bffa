//! Built-in English word lists, and stemming.

use std::borrow::Cow;

use super::unspaced::is_unspaced;
use super::word_table::{WordTable, regular_stem};

/// Includes a table that the build script made.
macro_rules! table {
    ($name:literal) => {
        WordTable {
            lines: include_str!(concat!(env!("OUT_DIR"), "/", $name, ".txt")),
            slots: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".slots")).as_chunks().0,
        }
    };
}

static STOP: WordTable = table!("stop");
static IRREGULAR: WordTable = table!("irregular");
static EVERYDAY: WordTable = table!("everyday");
static CHATTER_STEMS: WordTable = table!("chatter_stems");
static ORDINARY_STEMS: WordTable = table!("ordinary_stems");
/// Each word's value is the codes of the other languages in which it is a filler.
pub(super) static FILLERS: WordTable = table!("fillers");

const CAPITALISED_NAMES: [&str; 4] = ["IT", "US", "WHO", "Will"];
const CJK_STOP: &str = "的了吗呢吧啊呀我你他她它们这那是在和也就都把很么个";

impl WordTable<'static> {
    pub(super) fn get(&self, word: &str) -> Option<&'static str> {
        self.find(word).1.map(|rest| split_at_byte(rest, b'\n').0)
    }

    fn has(&self, word: &str) -> bool {
        self.find(word).1.is_some()
    }
}

/// Splits at an ASCII byte. On a few letters this is much faster than `str::split_once`.
pub(super) fn split_at_byte(text: &str, separator: u8) -> (&str, &str) {
    let at = text.bytes().position(|byte| byte == separator);
    at.map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

pub(super) fn is_stop_word(lowercase: &str) -> bool {
    STOP.has(lowercase)
}

/// Returns whether the word, or its singular, is everyday English. It is faster than stemming.
pub(super) fn is_everyday(lowercase: &str) -> bool {
    EVERYDAY.has(lowercase) || lowercase.strip_suffix('s').is_some_and(|word| EVERYDAY.has(word))
}

pub(super) fn is_cjk_particle(c: char) -> bool {
    CJK_STOP.contains(c)
}

pub(crate) fn stem(lowercase: &str) -> Cow<'_, str> {
    regular_stem(IRREGULAR.get(lowercase).unwrap_or(lowercase))
}

/// How specific a term is. This comes from word lists, because a small store has too few records
/// for term frequencies to show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specificity {
    /// A word that could be used on any subject: `good`, `continue`.
    Generic,
    /// An everyday word or a number: `database`, `8080`.
    Ordinary,
    /// A few characters of an unspaced script, or a syllable, which may or may not be a word.
    Bigram,
    /// Anything else, and so most likely a name: `fleetup`.
    Name,
}

pub(crate) fn specificity(term: &str) -> Specificity {
    match term.chars().next() {
        _ if CHATTER_STEMS.has(term) => Specificity::Generic,
        Some(first) if is_unspaced(first) && term.len() == first.len_utf8() => Specificity::Generic,
        Some(first) if is_unspaced(first) => Specificity::Bigram,
        // Capitals on any other stop word are more often emphasis.
        Some('A'..='Z') if !CAPITALISED_NAMES.contains(&term) => Specificity::Generic,
        _ if term.len() < 4
            || !term.is_ascii()
            || CAPITALISED_NAMES.contains(&term)
            || term.bytes().all(|byte| byte.is_ascii_digit())
            || ORDINARY_STEMS.has(term) =>
        {
            Specificity::Ordinary
        }
        _ => Specificity::Name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_is_found_and_so_is_its_stem() {
        for (list, stems) in [
            (include_str!("words/chatter.txt"), &CHATTER_STEMS),
            (include_str!("words/ordinary.txt"), &ORDINARY_STEMS),
        ] {
            for word in list.split_whitespace() {
                assert!(is_everyday(word) && !is_everyday(&format!("{word} ")), "{word}");
                assert!(IRREGULAR.has(word) || stems.has(&stem(word)), "{word}");
            }
        }
        assert!(include_str!("words/stop.txt").split_whitespace().all(is_stop_word));
        assert!(!is_stop_word("") && !is_stop_word("broker"));
        assert_eq!(specificity("fleetup"), Specificity::Name);
    }
}
