//! A retracted claim, and the test of whether a sentence asserts it.

use super::outline::{Mark, Outline};
use super::reading::{Kind, Sentence, Word};
use super::{Term, lexicon};
use crate::index::languages::Language;

/// How many words of a claim a sentence must have. A vague word counts as half.
const LEAST_WORDS: f32 = 2.5;
/// A claim with fewer words than this is none.
const SHORTEST: f32 = 1.5;
/// The least weight of a word that says what a sentence is about.
pub(super) const TELLING: f32 = 0.5;

/// What an edit did to a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    /// It denies what was asserted, or the other way round.
    Reversed,
    /// Other words stand in the place of some.
    Replaced,
    Dropped,
}

/// A word, with how much it tells.
#[derive(Clone, Debug)]
pub(super) struct Weighed {
    pub(super) word: Word,
    pub(super) weight: f32,
    /// Whether the edit took it away or reversed it.
    pub(super) is_changed: bool,
    pub(super) is_reversed: bool,
    /// Whether it gave way in one place, and the new sentence still has it in another.
    pub(super) lingers: bool,
}

impl Weighed {
    /// Returns the first word with each term.
    pub(super) fn all(sentence: &Sentence, language: Language) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for word in &sentence.words {
            if all.iter().all(|known| known.word.term != word.term) {
                let (word, weight) = (word.clone(), sentence.weight(word, language));
                all.push(Self {
                    word,
                    weight,
                    is_changed: false,
                    is_reversed: false,
                    lingers: false,
                });
            }
        }
        all
    }

    /// Returns how much of a word it is.
    pub(super) fn words(&self) -> f32 {
        if matches!(self.word.kind, Kind::Character | Kind::Part) {
            self.weight.min(1.0)
        } else {
            1.0
        }
    }
}

pub(super) fn total(terms: &[Weighed], counts: impl Fn(&Weighed) -> bool) -> f32 {
    terms.iter().filter(|term| counts(term)).map(|term| term.weight).sum()
}

fn telling_words(terms: &[Weighed], counts: impl Fn(&Weighed) -> bool) -> f32 {
    terms.iter().filter(|term| counts(term)).map(|term| term.weight.clamp(0.5, 1.0)).sum()
}

/// A sentence that an edit took back.
#[derive(Debug)]
pub(crate) struct Claim {
    pub(crate) text: String,
    /// The new sentence that stands in its place, if any does.
    pub(crate) successor: Option<String>,
    pub(crate) outline: Outline,
    said: Sentence,
    language: Language,
    /// These are in the order of the outline's marks.
    terms: Vec<Weighed>,
    came: Vec<Weighed>,
    change: Change,
}

impl Claim {
    /// Returns `None` if the sentence says too little to be told from others.
    pub(super) fn new(
        said: Sentence,
        language: Language,
        terms: Vec<Weighed>,
        came: Vec<Weighed>,
        change: Change,
        is_strict: bool,
        (text, successor): (String, Option<String>),
    ) -> Option<Self> {
        if terms.len() < 2 || telling_words(&terms, |_| true) < SHORTEST {
            return None;
        }
        let mark = |term: &Weighed| {
            let is_beside = |other: &Weighed| other.word.clause == term.word.clause;
            let changed = total(&terms, |it| is_beside(it) && it.is_changed);
            let emphasis = match change {
                Change::Replaced if term.is_changed => 1.5,
                _ if changed == 0.0 => 0.5,
                _ => 1.0,
            };
            let stands_alone = !is_strict
                && !term.word.is_setting
                && changed >= 0.6 * total(&terms, is_beside)
                && telling_words(&terms, is_beside) >= LEAST_WORDS;
            let clause = u8::try_from(term.word.clause + 1).ok().filter(|_| stands_alone);
            let weight = (20.0 * emphasis * term.weight).ceil() as u8;
            Mark { term: term.word.term, weight, clause: clause.unwrap_or(0) }
        };
        let outline = Outline { is_strict, marks: terms.iter().map(mark).collect() };
        Some(Self { text, successor, outline, said, language, terms, came, change })
    }

    /// Returns true if the edit said something else in its place, and did not merely lose it.
    pub(crate) fn is_contradicted(&self) -> bool {
        self.change != Change::Dropped
    }

    /// Returns the pairs of terms to file it under. A sentence that asserts it has the first term
    /// of at least one.
    pub(crate) fn pairs(&self) -> Vec<(Term, Term)> {
        self.outline.pairs(|term| self.terms.iter().any(|it| it.word.term == term && it.is_changed))
    }

    pub(crate) fn is_asserted_by(&self, sentence: &Sentence) -> bool {
        let is_about = |within: &dyn Fn(usize) -> bool, least: f32| {
            telling_words(&self.terms, |it| sentence.has(it.word.term)) >= least
                && self.takes_the_old_side(sentence, within)
        };
        let all = telling_words(&self.terms, |_| true);
        let as_a_whole = || {
            self.outline.fits_whole(sentence)
                && is_about(&|_| true, LEAST_WORDS.min(all))
                && (all >= LEAST_WORDS || self.is_all_of_a_clause(sentence))
        };
        let by_a_clause = || {
            (self.outline.clauses_in(sentence))
                .any(|clause| is_about(&|at| at + 1 == usize::from(clause), LEAST_WORDS + 1.0))
        };
        sentence.doubts.iter().all(|doubt| self.said.doubts.contains(doubt))
            && (as_a_whole() || by_a_clause())
            && !self.has_another_subject(sentence)
            && !self.has_another_unit(sentence)
    }

    /// Returns whether, in these clauses of the claim, the sentence has more of what went than of
    /// what came, asserts what the claim did, and denies what it denied.
    fn takes_the_old_side(&self, sentence: &Sentence, within: &dyn Fn(usize) -> bool) -> bool {
        let has = |term: &Weighed| sentence.has(term.word.term);
        let agrees = |term: &Weighed| {
            sentence.words.iter().any(|word| {
                (word.term, word.is_denied) == (term.word.term, term.word.is_denied)
                    && (term.word.is_past || !word.is_past)
            })
        };
        let went = |term: &Weighed| term.is_changed && within(term.word.clause);
        let is_reversed = |term: &Weighed| term.is_reversed && went(term);
        let is_number = |term: &Weighed| term.word.kind == Kind::Number;
        let of = |counts: &dyn Fn(&Weighed) -> bool| total(&self.terms, counts);
        let came = total(&self.came, agrees);
        let held = of(&|it| went(it) && agrees(it) && !(it.lingers && came > 0.0));
        let (all, opposed) = (of(&went), of(&|it| went(it) && has(it) && !agrees(it)));
        let has_numbers = 2.0 * of(&|it| went(it) && is_number(it) && agrees(it))
            >= of(&|it| went(it) && is_number(it));
        let has_new_number = self.change == Change::Replaced
            && self.terms.iter().any(|it| went(it) && is_number(it))
            && self.came.iter().any(|it| is_number(it) && agrees(it));
        let kept = of(&|it| !it.is_changed);
        let has_subject =
            self.change != Change::Replaced || 4.0 * of(&|it| !it.is_changed && has(it)) >= kept;
        held > 2.0 * opposed
            && 3.0 * of(&|it| is_reversed(it) && agrees(it)) >= 2.0 * of(&is_reversed)
            && held >= 0.4 * all
            && held > came
            && held * total(&self.came, |_| true) >= came * all
            && has_numbers
            && !has_new_number
            && has_subject
    }

    /// Returns whether a clause of the sentence says little besides this short claim.
    fn is_all_of_a_clause(&self, sentence: &Sentence) -> bool {
        sentence.words.chunk_by(|one, next| one.clause == next.clause).any(|clause| {
            clause.len() <= self.terms.len() + 1
                && self.said.terms().all(|term| clause.iter().any(|word| word.term == term))
        })
    }

    /// Returns whether the sentence has a number of the claim in another unit, as "30 minutes" is
    /// to "30 seconds".
    fn has_another_unit(&self, sentence: &Sentence) -> bool {
        let is_amount = |of: &Sentence, pair: &[Word]| {
            pair[0].kind == Kind::Number && lexicon::is_unit(of.spelling(&pair[1]))
        };
        self.said.words.windows(2).filter(|was| is_amount(&self.said, was)).any(|was| {
            let is_same_number = |is: &[Word]| is[0].term == was[0].term && is_amount(sentence, is);
            !sentence.has(was[1].term) && sentence.words.windows(2).any(is_same_number)
        })
    }

    /// Returns whether the sentence names something else where the claim names its subject, as
    /// "the production API" does for "the staging API", or "worker 4" for "worker 3".
    fn has_another_subject(&self, sentence: &Sentence) -> bool {
        let (old, new) = (&self.said.words, &sentence.words);
        let is_foreign = |word: &Word| {
            !self.said.has(word.term) && sentence.weight(word, self.language) >= TELLING
        };
        let mut start = 0;
        old.chunk_by(|one, next| sentence.has(one.term) == sentence.has(next.term)).any(|run| {
            let (before, after) = (old[..start].last(), old.get(start + run.len()));
            start += run.len();
            let (first, last) = (&run[0], &run[run.len() - 1]);
            let is_telling = |word: &Word| self.said.weight(word, self.language) >= TELLING;
            if sentence.has(first.term) || !run.iter().any(is_telling) {
                return false;
            }
            let is_at = |at: Option<usize>, word: Option<&Word>| {
                word.is_some_and(|word| {
                    at.and_then(|at| new.get(at)).is_some_and(|it| it.term == word.term)
                })
            };
            new.iter().enumerate().filter(|(_, word)| is_foreign(word)).any(|(at, word)| {
                let (follows, precedes) =
                    (is_at(at.checked_sub(1), before), is_at(Some(at + 1), after));
                let qualifies =
                    precedes && new[at + 1].is_joined && after.is_some_and(|it| it.is_joined);
                let is_label =
                    |it: &Word| matches!(it.kind, Kind::Number | Kind::Name | Kind::Part);
                let is_alike = |it: &Word| is_label(it) && it.kind == word.kind;
                match last.kind {
                    _ if (follows && is_alike(first)) || (precedes && is_alike(last)) => true,
                    Kind::Character => qualifies && first.opens && run.len() > 1,
                    _ if run.len() > 1 || !(first.opens && word.opens) => false,
                    _ => qualifies || (follows && (precedes || after.is_none())),
                }
            })
        })
    }
}
