//! Languages other than English: their fillers, their stemmers, and which of them a text is in.
//!
//! A filler is a stop word or a word of chatter. It stays in the index, because one language's
//! filler is another's subject: `die`, `war`, `car`. Only a query in that language leaves it out.

use std::borrow::Cow;
use std::cmp::Reverse;

use rust_stemmers::{Algorithm, Stemmer};

use super::folding::{fold, is_latin, listed_form};
use super::words::{self, FILLERS, split_at_byte};

/// The languages that are written in Latin letters. A tie goes to the earlier one.
const LATIN: [(&str, Option<Algorithm>); 25] = [
    ("es", Some(Algorithm::Spanish)),
    ("de", Some(Algorithm::German)),
    ("fr", Some(Algorithm::French)),
    ("pt", Some(Algorithm::Portuguese)),
    ("it", Some(Algorithm::Italian)),
    ("nl", Some(Algorithm::Dutch)),
    ("tr", Some(Algorithm::Turkish)),
    ("sv", Some(Algorithm::Swedish)),
    ("da", Some(Algorithm::Danish)),
    ("no", Some(Algorithm::Norwegian)),
    ("fi", Some(Algorithm::Finnish)),
    ("hu", Some(Algorithm::Hungarian)),
    ("ro", Some(Algorithm::Romanian)),
    ("pl", None),
    ("cs", None),
    ("sk", None),
    ("id", None),
    ("vi", None),
    ("ca", None),
    ("hr", None),
    ("sl", None),
    ("lt", None),
    ("lv", None),
    ("tl", None),
    ("sw", None),
];
/// How many of the first in [`LATIN`] are tried when a text does not show its language.
const COMMONEST: usize = 6;
/// How many of the first in [`LATIN`] have every way of stemming among them.
const DISTINCT_STEMMERS: usize = 14;
/// The short fillers that show a language by themselves. Any other is as likely an abbreviation,
/// such as `ci` or `os`.
const ARTICLES: [&str; 22] = [
    "el", "la", "los", "las", "del", "un", "una", "le", "les", "des", "une", "der", "das", "den",
    "ein", "il", "gli", "het", "een", "o", "uma", "que",
];
/// A text's language is judged by this many of its words.
const SAMPLE: usize = 64;
/// A text is English as soon as English leads by this many words.
const CLEAR_LEAD: usize = 4;
/// Where no stemmer is at hand, a word is cut to this many letters.
const LETTERS_KEPT: usize = 6;

/// Returns the first filler that does not sort before `listed`.
fn first_from(listed: &str) -> &'static str {
    let (mut lines, mut first) = (FILLERS.lines, "");
    while !lines.is_empty() {
        let before_middle = &lines.as_bytes()[..lines.len() / 2];
        let start = before_middle.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let (line, after) = split_at_byte(&lines[start..], b'\n');
        let (word, _) = split_at_byte(line, b' ');
        if word < listed {
            lines = after;
        } else {
            (first, lines) = (word, &lines[..start]);
        }
    }
    first
}

/// Returns the word as `convert` gives it, which must leave lower-case ASCII as it is.
fn unless_plain(word: &str, convert: fn(&str) -> String) -> Cow<'_, str> {
    if word.bytes().all(|it| it.is_ascii_lowercase()) { word.into() } else { convert(word).into() }
}

/// Returns the codes of the languages in which the word is a filler.
fn languages_of(word: &str) -> impl Iterator<Item = &'static str> + use<> {
    FILLERS.get(&unless_plain(word, listed_form)).unwrap_or_default().split_ascii_whitespace()
}

/// Returns the position in [`LATIN`] of the language with this code.
fn position_of(code: &str) -> Option<usize> {
    // Arrays are compared without a call.
    let code: [u8; 2] = code.as_bytes().try_into().ok()?;
    LATIN.iter().position(|(listed, _)| listed.as_bytes().first_chunk() == Some(&code))
}

/// Returns whether a filler of any language starts with this text.
pub(crate) fn starts_filler(text: &str) -> bool {
    let listed = listed_form(text);
    first_from(&listed).starts_with(&listed)
}

/// A language other than English that is written in Latin letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Foreign(usize);

impl Foreign {
    pub(super) const GERMAN: Self = Self(1);

    pub(super) fn commonest() -> impl Iterator<Item = Self> {
        (0..COMMONEST).map(Self)
    }

    pub(super) fn with_distinct_stemmers() -> impl Iterator<Item = Self> {
        (0..DISTINCT_STEMMERS).map(Self)
    }

    fn code(self) -> &'static str {
        LATIN[self.0].0
    }

    pub(super) fn joins_words(self) -> bool {
        matches!(self.code(), "de" | "nl" | "sv" | "da" | "no" | "fi" | "hu")
    }

    pub(crate) fn capitalises_nouns(self) -> bool {
        self == Self::GERMAN
    }

    /// Returns whether spaces part syllables and not words.
    pub(crate) fn spaces_syllables(self) -> bool {
        self.code() == "vi"
    }

    /// Returns the folded stem of a word in lower case.
    pub(super) fn stem(self, lowercase: &str) -> String {
        match LATIN[self.0].1 {
            Some(algorithm) => fold(&Stemmer::create(algorithm).stem(lowercase)),
            None => {
                let start: String = fold(lowercase).chars().take(LETTERS_KEPT).collect();
                start.trim_end_matches(['a', 'e', 'i', 'o', 'u', 'y']).to_owned()
            }
        }
    }
}

/// The language of a text's Latin words. Any other word shows its own by its script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    English,
    Other(Foreign),
    /// The text is too short to tell, or is not prose.
    Unknown,
}

impl Language {
    /// Returns the language that has the most fillers in the text.
    pub(crate) fn of(text: &str) -> Self {
        let is_prose = |word: &&str| {
            (word.len() > 1 || ARTICLES.contains(word))
                && is_latin(word)
                && word.starts_with(char::is_alphabetic)
                && word.chars().skip(1).all(char::is_lowercase)
        };
        let prose = (text.split(|c: char| c.is_whitespace() || matches!(c, '\'' | '’')))
            .filter(|word| !word.starts_with('-'))
            .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()))
            .filter(is_prose);

        let (mut votes, mut is_told) = ([0; LATIN.len()], [false; LATIN.len()]);
        let (mut count, mut english, mut known, mut most) = (0, 0, 0, 0);
        let (mut has_stop_word, mut has_accent) = (false, false);
        for word in prose.take(SAMPLE) {
            let (lowercase, mut is_filler) = (unless_plain(word, str::to_lowercase), false);
            for code in languages_of(word) {
                if let Some(at) = position_of(code) {
                    votes[at] += 1;
                    is_told[at] |= word.len() > 3 || ARTICLES.contains(&&*lowercase);
                    (most, is_filler) = (most.max(votes[at]), true);
                }
            }
            // Other languages borrow English nouns, so one counts only against a filler.
            let is_stop_word = words::is_stop_word(&lowercase);
            let is_known = is_stop_word || words::is_everyday(&lowercase);
            english += usize::from(is_stop_word || (is_known && is_filler));
            known += usize::from(is_known);
            count += 1;
            has_stop_word |= is_stop_word;
            has_accent |= !word.is_ascii();
            if english >= most + CLEAR_LEAD {
                return Self::English;
            }
        }
        let best = (0..LATIN.len()).min_by_key(|at| Reverse(votes[*at])).unwrap_or_default();
        most += usize::from(most > 0 && has_accent && !has_stop_word);
        if most > english && most * 5 >= count && (most > 1 || is_told[best]) {
            Self::Other(Foreign(best))
        } else if known * 2 > count || english > most + 1 {
            Self::English
        } else {
            Self::Unknown
        }
    }

    /// Returns whether the word is a filler in a text of this language.
    pub(crate) fn has_filler(self, word: &str) -> bool {
        match self {
            _ if !is_latin(word) => languages_of(word).next().is_some(),
            Self::Other(language) => languages_of(word).any(|code| code == language.code()),
            Self::English | Self::Unknown => false,
        }
    }

    /// Returns whether the word would be a filler if the text's language were known.
    pub(crate) fn may_have_filler(self, word: &str) -> bool {
        self == Self::Unknown
            && !word.contains(|c: char| c.is_ascii_digit())
            && !word.chars().skip(1).any(char::is_uppercase)
            && languages_of(word).any(|code| Foreign::commonest().any(|it| it.code() == code))
            && !words::is_everyday(&word.to_lowercase())
    }
}

/// Returns the stem of a folded word that is not Latin, by the main language of its script.
pub(super) fn stem_by_script(folded: &str) -> String {
    let algorithm = match folded.chars().next() {
        Some('\u{370}'..='\u{3ff}') => Algorithm::Greek,
        Some('\u{400}'..='\u{4ff}') => Algorithm::Russian,
        Some('\u{600}'..='\u{6ff}') => Algorithm::Arabic,
        Some('\u{b80}'..='\u{bff}') => Algorithm::Tamil,
        _ => return folded.to_owned(),
    };
    let stem = Stemmer::create(algorithm).stem(folded);
    if stem.chars().count() < 2 { folded.to_owned() } else { stem.into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_filler_is_found_and_nothing_between_them() {
        for line in FILLERS.lines.lines() {
            let (word, codes) = line.split_once(' ').unwrap();
            if listed_form(word) == word {
                assert!(languages_of(word).eq(codes.split(' ')), "{line}");
                assert_eq!(languages_of(&format!("{word}\u{1}")).count(), 0, "{line}");
            }
        }
    }

    #[test]
    fn a_text_shows_its_language_by_its_fillers() {
        for (text, expected) in [
            ("haz commit y push del branch", "es"),
            ("Die Rechnung war falsch", "de"),
            ("car il n'est pas là", "fr"),
            ("o build dos pacotes não funciona", "pt"),
            ("The car will die in a war", "en"),
            ("dos attack", ""),
            ("pnpm ci", ""),
            ("the café in Zürich", ""),
            ("Rechnungen", ""),
        ] {
            let found = match Language::of(text) {
                Language::English => "en",
                Language::Other(language) => language.code(),
                Language::Unknown => "",
            };
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn no_word_makes_a_stemmer_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let listed: Vec<_> =
            FILLERS.lines.lines().filter_map(|line| line.split(' ').next()).collect();
        for (at, word) in listed.iter().enumerate() {
            // Neighbours share a script, and real endings reach more rules than random letters.
            let other = listed[(at + random.usize(..200)).min(listed.len() - 1)];
            let ending: String = other.chars().skip(random.usize(..4)).collect();
            for word in [fold(word), fold(&format!("{word}{ending}")), fold(&ending)] {
                assert_eq!(stem_by_script(&word).is_empty(), word.is_empty());
                if is_latin(&word) {
                    Foreign(at % DISTINCT_STEMMERS).stem(&word);
                }
            }
        }
    }
}
