//! What a note states: the terms of its summary, or else of its first sentence.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use crate::index::languages::Language;
use crate::index::tokens::{self, Role, Token};
use crate::index::words::{self, Specificity};
use crate::index::{Term, unspaced};
use crate::model::Record;

/// A longer sentence is judged by its start.
const MOST_BYTES: usize = 400;
/// The least similarity of two short statements on one subject, and of two long ones. One word
/// decides much of a short statement, and long ones share more by chance.
const SIMILAR: [f32; 2] = [0.37, 0.45];
/// The weights up to which a statement is short, and from which it is long.
const LENGTHS: [f32; 2] = [8.0, 12.0];
/// The least weight of a term that could not be said of anything.
const TELLING: f32 = 0.5;
const GENERIC: f32 = 0.25;
const NUMBER: f32 = 0.5;

/// The weights of the terms met so far. Looking one up in the word lists is slow.
#[derive(Default)]
pub(super) struct Weights(FxHashMap<Term, f32>);

impl Weights {
    fn of(&mut self, hashed: Term, term: &str) -> f32 {
        *self.0.entry(hashed).or_insert_with(|| match words::specificity(term) {
            Specificity::Generic => GENERIC,
            Specificity::Bigram => TELLING,
            Specificity::Ordinary => 1.0,
            Specificity::Name => 1.5,
        })
    }
}

/// One term of a statement.
pub(super) struct Weighed<'a> {
    pub(super) term: Term,
    pub(super) weight: f32,
    /// The term in letters, and the word that it came from. They are `None` for the term that says
    /// that the last word has a number after it.
    pub(super) spelling: Option<(&'a str, &'a str)>,
}

/// Calls `visit` with each term of a sentence.
///
/// A word with a number after it gives a second term, whatever the number. So "port 8080" and
/// "port 9090" have two in common.
pub(super) fn for_each_term(text: &str, weights: &mut Weights, mut visit: impl FnMut(Weighed<'_>)) {
    let text = tokens::normalised(text);
    let language = Language::of(&text);
    let mut last_word = String::new();
    let mut add = |term: &str, word: &str, role: Role| {
        let hashed = Term::word(term);
        let spelling = Some((term, word));
        if term.contains(char::is_alphabetic) {
            // An identifier's parts must not outweigh the rest of the sentence.
            let weight = weights.of(hashed, term) * if role == Role::Part { 0.5 } else { 1.0 };
            visit(Weighed { term: hashed, weight, spelling });
            (if weight >= TELLING { term } else { "" }).clone_into(&mut last_word);
        } else if role != Role::Part {
            visit(Weighed { term: hashed, weight: NUMBER, spelling });
            if !last_word.is_empty() {
                last_word += " #";
                visit(Weighed { term: Term::word(&last_word), weight: GENERIC, spelling: None });
                last_word.clear();
            }
        }
    };
    tokens::for_each_token(&text, |token| match token {
        Token::Term { word, role: Role::Word, .. } if language.has_filler(word) => {}
        Token::Term { term, word, role } => add(term, word, role),
        Token::Run(run) => unspaced::for_each_term(run, |term| add(term, term, Role::Word)),
    });
}

/// The distinct terms of a sentence, sorted, with their weights.
pub(super) struct Statement {
    pub(super) terms: Vec<(Term, f32)>,
    weight: f32,
}

impl Statement {
    pub(super) fn of(record: &Record, weights: &mut Weights) -> Self {
        Self::of_sentence(&opening(record), weights)
    }

    pub(super) fn of_sentence(text: &str, weights: &mut Weights) -> Self {
        let mut terms = Vec::new();
        for_each_term(text, weights, |it| terms.push((it.term, it.weight)));
        terms.sort_unstable_by(|one, other| one.0.cmp(&other.0).then(other.1.total_cmp(&one.1)));
        terms.dedup_by_key(|(term, _)| *term);
        Self { weight: terms.iter().map(|(_, weight)| weight).sum(), terms }
    }

    /// Returns the shared weight as a part of the whole, from 0 to 1. It is 0 unless that is
    /// enough for one subject, two terms are shared, and one of them tells something.
    pub(super) fn similarity(&self, other: &Self) -> f32 {
        let (mut ours, mut theirs) = (&self.terms[..], &other.terms[..]);
        let (mut count, mut sum, mut most) = (0, 0.0, 0.0f32);
        while let ([one, our_rest @ ..], [another, their_rest @ ..]) = (ours, theirs) {
            match one.0.cmp(&another.0) {
                Ordering::Less => ours = our_rest,
                Ordering::Greater => theirs = their_rest,
                Ordering::Equal => {
                    let weight = one.1.min(another.1);
                    (count, sum, most) = (count + 1, sum + weight, most.max(weight));
                    (ours, theirs) = (our_rest, their_rest);
                }
            }
        }
        let whole = (self.weight * other.weight).sqrt();
        let length = ((whole - LENGTHS[0]) / (LENGTHS[1] - LENGTHS[0])).clamp(0.0, 1.0);
        let least = SIMILAR[0] + length * (SIMILAR[1] - SIMILAR[0]);
        if count < 2 || most < TELLING || sum < least * whole { 0.0 } else { sum / whole }
    }
}

/// Returns the words in which a note states its fact.
pub(super) fn opening(record: &Record) -> String {
    if let Some(summary) = record.summary() {
        return start_of(summary).to_owned();
    }
    let body = start_of(record.body().trim_start());
    let mut sentences = sentences(body).map(|(_, sentence)| sentence);
    let first = sentences.next().unwrap_or_default();
    // A heading may name only a topic.
    if body.starts_with('#') {
        return format!("{first}: {}", sentences.next().unwrap_or_default());
    }
    first.to_owned()
}

pub(super) fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MOST_BYTES)]
}

/// Returns the sentences of Markdown, each with its offset. A heading or a list's item ends one,
/// and a line break within a paragraph does not.
pub(super) fn sentences(text: &str) -> impl Iterator<Item = (usize, &str)> {
    const MARKS: [char; 6] = ['#', '-', '*', '+', '>', '|'];
    let starts_block = |rest: &str| {
        let line = rest.trim_start_matches([' ', '\t', '\r']);
        let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
        line.starts_with(MARKS) || line.starts_with('\n') || after_digits.starts_with(". ")
    };
    let mut start = 0;
    let all = std::iter::from_fn(move || {
        let (offset, rest) = (start, Some(&text[start..]).filter(|rest| !rest.is_empty())?);
        let ends = |(at, c): &(usize, char)| {
            let (before, after) = (&rest[..*at], &rest[at + c.len_utf8()..]);
            match c {
                '\n' => rest.starts_with('#') || starts_block(after),
                '.' if before.ends_with("e.g") || before.ends_with("i.e") => false,
                '.' | '!' | '?' => after.starts_with(char::is_whitespace),
                _ => matches!(c, '。' | '！' | '？'),
            }
        };
        start += rest.char_indices().find(ends).map_or(rest.len(), |(at, c)| at + c.len_utf8());
        let bare = text[offset..start]
            .trim_start_matches(|c: char| c.is_whitespace() || MARKS.contains(&c));
        Some((start - bare.len(), bare.trim_end()))
    });
    all.filter(|(_, sentence)| sentence.contains(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sentence_runs_over_a_wrapped_line_and_ends_at_an_item() {
        let text = "# Ports\nThe API, e.g. v1.2, is\r\non 80. it stays\n\n1. One\n- 两个。三个";
        let found: Vec<_> = super::sentences(text).collect();
        assert!(found.iter().all(|(at, sentence)| text[*at..].starts_with(sentence)));
        assert_eq!(
            found.iter().map(|(_, sentence)| *sentence).collect::<Vec<_>>(),
            ["Ports", "The API, e.g. v1.2, is\r\non 80.", "it stays", "One", "两个。", "三个"]
        );
    }
}
