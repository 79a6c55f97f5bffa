//! How alike two texts are, and whether they disagree.

use std::collections::{BTreeMap, BTreeSet};

use crate::index::tokens;
use crate::index::words::Specificity;
use crate::model::frontmatter;
use crate::search::terms;

const NEGATIONS: [&str; 24] = [
    "not",
    "no",
    "never",
    "cannot",
    "without",
    "none",
    "nor",
    "neither",
    "dont",
    "avoid",
    "nicht",
    "kein",
    "keine",
    "nie",
    "niemals",
    "nunca",
    "não",
    "pas",
    "jamais",
    "niet",
    "не",
    "нет",
    "никогда",
    "нельзя",
];
const CJK_NEGATIONS: [char; 6] = ['不', '没', '别', '勿', '无', '禁'];
const NUMBER_WORDS: [&str; 11] =
    ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twice", "hundred"];
/// Stems that are ignored because they usually change along with a negation: "always" becomes
/// "never", or "no longer" is added.
const EMPHASIS: [&str; 2] = ["alway", "longer"];

/// The least similarity of two texts on one subject, and the least part of the shorter that the
/// longer then has.
const SIMILAR: f64 = 0.35;
const OVERLAPPING: f64 = 0.4;
/// A text that has this much of a shorter one is on its subject, whatever else it says.
const CONTAINED: f64 = 0.8;
/// The least part of a draft that one line of a long record must have.
const IN_A_LINE: f64 = 0.5;

/// What a text is about: its words, each weighed by how much it tells.
pub(super) struct Subject(BTreeMap<String, f64>);

impl Subject {
    pub(super) fn of(text: &str) -> Self {
        let weighed = terms::parse(frontmatter::body(text), &[]).into_iter().filter_map(|term| {
            let weight = match term.specificity {
                _ if !term.term.contains(char::is_alphabetic) => return None,
                Specificity::Generic => 0.25,
                Specificity::Bigram => 0.5,
                Specificity::Ordinary => 1.0,
                Specificity::Name => 1.5,
            };
            Some((term.term, weight))
        });
        Self(weighed.collect())
    }

    fn weight(&self) -> f64 {
        self.0.values().sum()
    }

    /// Returns the weights of the words that both texts have.
    fn shared(&self, other: &Self) -> impl Iterator<Item = f64> {
        self.0.iter().filter_map(|(term, weight)| Some(weight.min(*other.0.get(term)?)))
    }

    /// Returns 0 for texts with no word in common, and 1 for texts with the same words.
    pub(super) fn similarity(&self, other: &Self) -> f64 {
        let both = (self.weight() * other.weight()).sqrt().max(f64::MIN_POSITIVE);
        self.shared(other).sum::<f64>() / both
    }

    /// Returns whether the texts are on one subject. One word in common does not show that, and
    /// nor do words that could be said of anything.
    pub(super) fn is_shared_with(&self, other: &Self) -> bool {
        let telling: f64 = self.shared(other).filter(|it| *it >= 0.5).map(|it| it.min(1.0)).sum();
        let overlap = self.shared(other).sum::<f64>() / self.weight().min(other.weight());
        (telling >= 2.0 && overlap >= OVERLAPPING && self.similarity(other) >= SIMILAR)
            || (telling >= 3.0 && overlap >= CONTAINED)
    }

    /// Returns whether a line of a long text has enough of this one. Such a text has many lines,
    /// and one of them has two of any few words by chance.
    pub(super) fn is_told_in_line(&self, line: &Self) -> bool {
        self.shared(line).sum::<f64>() >= IN_A_LINE * self.weight()
            && self.shared(line).filter(|it| *it >= 0.5).count() >= 3
    }
}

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

    fn shared(&self, other: &Self) -> usize {
        self.words.intersection(&other.words).count()
    }

    /// Returns the Jaccard similarity: the fraction of all their words that both texts have.
    pub(super) fn resemblance(&self, other: &Self) -> f64 {
        let shared = self.shared(other);
        shared as f64 / (self.words.len() + other.words.len() - shared).max(1) as f64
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
