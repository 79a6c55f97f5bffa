//! The terms of a claim, with no spelling. The index stores this, to pass over most sentences
//! without reading the ledger.

use std::cmp::Reverse;

use super::reading::Word;
use super::{Sentence, Term};

/// The share of a claim's weight that a sentence must have, in percent.
const ENOUGH: u32 = 60;
/// The same for a claim that needs nearly all its words, and for a clause that stands for it.
const NEARLY_ALL: u32 = 85;
/// A claim may be spread over twice its own number of words, and this many more.
const SLACK: usize = 4;
const MOST_ANCHORS: usize = 4;
const MOST_PAIRS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Mark {
    pub(super) term: Term,
    pub(super) weight: u8,
    /// The number, from 1, of its clause if that is a claim by itself, and otherwise 0.
    pub(super) clause: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outline {
    pub(super) is_strict: bool,
    pub(super) marks: Vec<Mark>,
}

impl Outline {
    /// Returns whether the sentence has enough of the terms. It may still deny them.
    pub(crate) fn fits(&self, sentence: &Sentence) -> bool {
        self.fits_whole(sentence) || self.clauses_in(sentence).next().is_some()
    }

    pub(super) fn fits_whole(&self, sentence: &Sentence) -> bool {
        self.share(sentence, |_| true) >= if self.is_strict { NEARLY_ALL } else { ENOUGH }
    }

    /// Returns the clauses that are claims by themselves, and that the sentence has.
    pub(super) fn clauses_in(&self, sentence: &Sentence) -> impl Iterator<Item = u8> {
        let last = self.marks.iter().map(|mark| mark.clause).max().unwrap_or(0);
        (1..=last).filter(|clause| self.share(sentence, |it| it.clause == *clause) >= NEARLY_ALL)
    }

    fn share(&self, sentence: &Sentence, counts: impl Fn(&Mark) -> bool) -> u32 {
        let within = |words: &[Word]| {
            let (mut held, mut all) = (0, 0);
            for mark in self.marks.iter().filter(|mark| counts(mark)) {
                let is_held = words.iter().any(|word| word.term == mark.term);
                all += u32::from(mark.weight);
                held += if is_held { u32::from(mark.weight) } else { 0 };
            }
            100 * held / all.max(1)
        };
        // A long sentence has a few scattered words of anything, so they must be near each other.
        let (overall, reach) = (within(&sentence.words), 2 * self.marks.len() + SLACK);
        if overall < ENOUGH {
            return overall;
        }
        sentence.words.windows(reach).map(within).max().unwrap_or(overall)
    }

    /// Returns the pairs of terms to file it under. The first of each is one of `changed`, and the
    /// second tells it from the many other claims that may have the first.
    pub(super) fn pairs(&self, changed: impl Fn(Term) -> bool) -> Vec<(Term, Term)> {
        let mut marks = self.marks.clone();
        marks.sort_by_key(|mark| Reverse(mark.weight));
        let changed: Vec<_> = marks.iter().filter(|mark| changed(mark.term)).collect();
        // Clauses take turns, since a sentence may repeat only one.
        let turn =
            |at: usize| changed[..at].iter().filter(|it| it.clause == changed[at].clause).count();
        let mut order: Vec<_> = (0..changed.len()).collect();
        order.sort_by_key(|at| turn(*at));
        order.truncate(MOST_ANCHORS);
        let partners = (MOST_PAIRS / order.len().max(1)).min(MOST_ANCHORS);
        let pairs_of = |anchor: Term| {
            let others = marks.iter().filter(move |mark| mark.term != anchor);
            others.take(partners).map(move |mark| (anchor, mark.term))
        };
        order.into_iter().flat_map(|at| pairs_of(changed[at].term)).collect()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![u8::from(self.is_strict)];
        for mark in &self.marks {
            bytes.extend(mark.term.to_be_bytes());
            bytes.extend([mark.weight, mark.clause]);
        }
        bytes
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (is_strict, rest) = bytes.split_first()?;
        let mark = |bytes: &[u8]| match *bytes {
            [a, b, c, d, weight, clause] => {
                Some(Mark { term: Term::from_be_bytes([a, b, c, d]), weight, clause })
            }
            _ => None,
        };
        Some(Self {
            is_strict: *is_strict != 0,
            marks: rest.chunks(6).map(mark).collect::<Option<_>>()?,
        })
    }
}
