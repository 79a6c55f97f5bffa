//! How alike two texts are, and whether they disagree.

use std::collections::BTreeSet;

use crate::index::tokens;
use crate::model::frontmatter;

const NEGATIONS: [&str; 10] =
    ["not", "no", "never", "cannot", "without", "none", "nor", "neither", "dont", "avoid"];
const CJK_NEGATIONS: [char; 6] = ['不', '没', '别', '勿', '无', '禁'];
const NUMBER_WORDS: [&str; 11] =
    ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twice", "hundred"];
/// Stems that are ignored because they usually change along with a negation: "always" becomes
/// "never", or "no longer" is added.
const EMPHASIS: [&str; 2] = ["alway", "longer"];

/// A text's features for comparison: the words that give its subject, and the numbers and negations
/// that could reverse its meaning.
pub(super) struct TextFeatures {
    pub(super) words: BTreeSet<String>,
    numbers: BTreeSet<String>,
    negations: usize,
    /// The words and the numbers, each in the order of the text.
    order: (Vec<String>, Vec<String>),
}

impl TextFeatures {
    pub(super) fn of(text: &str) -> Self {
        let text = frontmatter::body(text).to_lowercase();
        let plain_words = || text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '\'' | '’'));
        let is_negation = |word: &&str| {
            NEGATIONS.contains(word) || word.ends_with("n't") || word.ends_with("n’t")
        };
        let digits = text
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .map(|number| number.trim_matches('.'))
            .filter(|number| !number.is_empty());
        let is_about = |term: &String| {
            !term.contains(|c: char| c.is_ascii_digit() || CJK_NEGATIONS.contains(&c))
                && ![&NEGATIONS[..], &NUMBER_WORDS, &EMPHASIS]
                    .iter()
                    .any(|list| list.contains(&term.as_str()))
        };
        let words: Vec<_> = tokens::terms(&text).into_iter().filter(is_about).collect();
        let numbers: Vec<_> = digits
            .chain(plain_words().filter(|word| NUMBER_WORDS.contains(word)))
            .map(str::to_owned)
            .collect();
        Self {
            words: words.iter().cloned().collect(),
            numbers: numbers.iter().cloned().collect(),
            order: (words, numbers),
            negations: plain_words().filter(is_negation).count()
                + text.matches(CJK_NEGATIONS).count(),
        }
    }

    pub(super) fn shared(&self, other: &Self) -> usize {
        self.words.intersection(&other.words).count()
    }

    /// Returns the Jaccard similarity: the fraction of all their words that both texts have.
    pub(super) fn resemblance(&self, other: &Self) -> f64 {
        let shared = self.shared(other);
        shared as f64 / (self.words.len() + other.words.len() - shared).max(1) as f64
    }

    /// Returns the fraction of the shorter text's words that the longer text also has.
    pub(super) fn overlap(&self, other: &Self) -> f64 {
        self.shared(other) as f64 / self.words.len().min(other.words.len()).max(1) as f64
    }

    /// Returns how two texts on one subject disagree, if they seem to.
    pub(super) fn disagreement(&self, other: &Self) -> Option<&'static str> {
        let ((words, numbers), (their_words, their_numbers)) = (&self.order, &other.order);
        let are_swapped = words == their_words
            && numbers.len() == their_numbers.len()
            && numbers != their_numbers;
        if are_swapped
            || !(self.numbers.is_subset(&other.numbers) || other.numbers.is_subset(&self.numbers))
        {
            Some("a number")
        } else {
            (self.negations % 2 != other.negations % 2).then_some("a negation")
        }
    }
}
