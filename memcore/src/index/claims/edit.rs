//! Compares two versions of a text, and tells a correction from a harmless edit.

use std::collections::HashSet;

use super::claim::{Change, Claim, TELLING, Weighed, total};
use super::reading::{Kind, Sentence, Word};
use super::sentences::{self, Piece};
use super::{Term, lexicon};
use crate::index::languages::Language;
use crate::index::words;

/// The most sentences of each version that are compared, of those that the other lacks.
const MOST_SENTENCES: usize = 256;
/// A note with more sentences than this says much in passing. One that it merely loses counts only
/// if it is repeated nearly word for word.
const SHORT_NOTE: usize = 3;
/// The least weight of such a sentence.
const LEAST_IN_PASSING: f32 = 3.5;
/// A script without spaces needs more terms than this to say anything.
const FEWEST_CHARACTERS: usize = 3;

/// A sentence that only the new version has.
struct Added<'a> {
    text: &'a str,
    sentence: Sentence,
}

/// Returns the claims of `old` that `new` takes back. A forgetting has no new text.
pub(crate) fn retracted(old: &str, new: &str) -> Vec<Claim> {
    let (before, after) = (sentences::split(old), sentences::split(new));
    let removed = only_in(&before, &after);
    if removed.is_empty() {
        return Vec::new();
    }
    let read = |piece: Piece<'_>| Sentence::read(piece.text);
    let added: Vec<_> = (only_in(&after, &before).into_iter())
        .map(|piece| Added { text: piece.text, sentence: read(piece) })
        .collect();
    let language = Language::of(old);
    let is_long = before.len() > SHORT_NOTE;
    let claim = |(at, piece): (usize, &Piece<'_>)| {
        let said = read(*piece);
        if said.is_question()
            || is_scrap(piece.text, &said)
            || lexicon::reports_progress(piece.text)
        {
            return None;
        }
        let mut terms = Weighed::all(&said, language);
        let in_its_place = added.get(at).filter(|_| added.len() == removed.len());
        let successor = closest(&terms, &added).or(in_its_place);
        let (change, came) = compare(&said, &mut terms, successor, &added, language)?;
        let is_passing = change == Change::Dropped && is_long;
        if change == Change::Dropped
            && ((!piece.is_prose && before.len() > 1)
                || (is_passing && total(&terms, |_| true) < LEAST_IN_PASSING))
        {
            return None;
        }
        let texts = (piece.text.to_owned(), successor.map(|it| it.text.to_owned()));
        Claim::new(said, language, terms, came, change, is_passing, texts)
    };
    removed.iter().enumerate().filter_map(claim).collect()
}

/// Returns true for a line with nothing of a statement: no capital, punctuation or number, and too
/// few words that stand apart. It is data or debris, whose few words other lines have by chance.
fn is_scrap(text: &str, said: &Sentence) -> bool {
    let is_stray = |c: char| !c.is_alphanumeric() && !"-_/'\"()*".contains(c);
    let is_word = |it: &&str| !it.is_empty() && !it.contains(is_stray);
    let apart: HashSet<_> = text.split(' ').filter(is_word).collect();
    let characters = said.words.iter().filter(|word| word.kind == Kind::Character);
    !text.contains(|c: char| c.is_uppercase() || ".,:=!`。，！।".contains(c))
        && !apart.iter().any(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        && apart.len() < 3
        && characters.map(|word| word.term).collect::<HashSet<_>>().len() <= FEWEST_CHARACTERS
}

fn only_in<'a>(pieces: &[Piece<'a>], others: &[Piece<'a>]) -> Vec<Piece<'a>> {
    let mut seen: HashSet<_> = others.iter().map(|piece| piece.text).collect();
    pieces.iter().filter(|piece| seen.insert(piece.text)).take(MOST_SENTENCES).copied().collect()
}

/// Returns the words with which a new sentence says what holds. "Blue was retired" does not keep
/// a claim about blue.
fn holding<'a>(
    sentence: &'a Sentence,
    old: &[Weighed],
) -> impl Iterator<Item = &'a Word> + use<'a> {
    let was_past = old.iter().any(|it| it.word.is_past);
    let is_all_past = sentence.words.iter().all(|word| word.is_past);
    sentence.words.iter().filter(move |word| !word.is_past || was_past || is_all_past)
}

/// Returns the first of the added sentences that have most of the old one's weight.
fn closest<'a, 't>(old: &[Weighed], added: &'a [Added<'t>]) -> Option<&'a Added<'t>> {
    let shared = |it: &Added<'_>| total(old, |term| it.sentence.has(term.word.term));
    let scored = added.iter().rev().map(|it| (shared(it), it)).filter(|(score, _)| *score > 0.0);
    scored.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, it)| it)
}

/// Marks the terms that the edit took away or reversed, and returns the kind of change with the
/// terms that came instead. Returns `None` for a harmless edit.
fn compare(
    said: &Sentence,
    old: &mut [Weighed],
    successor: Option<&Added<'_>>,
    added: &[Added<'_>],
    language: Language,
) -> Option<(Change, Vec<Weighed>)> {
    let blank = Sentence::default();
    let new = successor.map_or(&blank, |it| &it.sentence);
    let words: Vec<_> = holding(new, old).collect();
    let mut came = Weighed::all(new, language);
    came.retain(|it| !said.has(it.word.term) && words.iter().any(|own| own.term == it.word.term));

    let mut typos: Vec<Term> = Vec::new();
    let mut reversed = 0.0;
    for term in old.iter_mut() {
        let same = || words.iter().filter(|word| word.term == term.word.term);
        let spelling = said.spelling(&term.word);
        if same().next().is_some() {
            term.is_changed = same().all(|word| word.is_denied != term.word.is_denied);
            term.is_reversed = term.is_changed;
            reversed += if term.is_changed { term.weight } else { 0.0 };
            term.lingers = gave_way(term.word.term, said, new);
            term.is_changed |= term.lingers;
        } else if let Some(at) =
            came.iter().position(|it| is_slip(spelling, new.spelling(&it.word)))
        {
            typos.extend([term.word.term, came.remove(at).word.term]);
        } else {
            term.is_changed = true;
        }
    }
    if reversed >= 0.5 {
        return Some((Change::Reversed, came));
    }

    // The sentence may have been divided, or spread over several.
    let is_elsewhere = |term: &Weighed| {
        let asserted = |it: &Added<'_>| {
            let is_same = |word: &Word| word.term == term.word.term && !word.is_past;
            it.sentence.words.iter().any(|it| is_same(it) && it.is_denied == term.word.is_denied)
        };
        added.iter().any(asserted)
    };
    let lost = total(old, |term| term.is_changed && !is_elsewhere(term));
    let went: Vec<_> = old.iter().filter(|term| term.is_changed).collect();
    // What a clause of its own adds is detail, and replaces nothing.
    let is_beside_old = |it: &&Weighed| {
        let clause = words.iter().filter(|word| word.clause == it.word.clause);
        clause.into_iter().any(|word| said.has(word.term) || typos.contains(&word.term))
    };
    let has_kind = |terms: &[&Weighed], kind| terms.iter().any(|it| it.word.kind == kind);
    let all_new: Vec<_> = came.iter().collect();
    let instead: Vec<_> = came.iter().filter(is_beside_old).collect();
    let count = |terms: &[&Weighed]| terms.iter().map(|it| it.words()).sum::<f32>();
    // A correction replaces one phrase, whose vague words do not count. A rewording changes several.
    let runs = old.chunk_by(|one, next| one.is_changed == next.is_changed);
    let is_one_phrase = runs.filter(|run| run[0].is_changed).count() == 1;
    let counts = |it: &&Weighed| !is_one_phrase || it.weight >= TELLING;
    let telling: Vec<_> = went.iter().copied().filter(counts).collect();
    let is_replaced = (has_kind(&went, Kind::Number) && has_kind(&all_new, Kind::Number))
        || (!went.is_empty()
            && (!instead.is_empty() || (!came.is_empty() && lost > 0.0 && went.len() == 1))
            && (count(&telling) <= 2.0
                || [Kind::Number, Kind::Name, Kind::Part].iter().any(|it| has_kind(&went, *it))));
    let kept = total(old, |term| !term.is_changed);
    if is_replaced && kept >= 0.3 * total(old, |_| true) {
        Some((Change::Replaced, came))
    } else if lost >= 0.5 * total(old, |_| true) {
        // A sentence that was only shortened still says what it kept.
        Some((
            if kept >= 1.5 && !came.is_empty() { Change::Replaced } else { Change::Dropped },
            came,
        ))
    } else {
        None
    }
}

/// Returns whether a new word stands in one of the places where `old` has the term, as it does
/// from "--profile dist writes to dist" to "--profile ship writes to dist".
fn gave_way(term: Term, old: &Sentence, new: &Sentence) -> bool {
    let count = |sentence: &Sentence| sentence.terms().filter(|it| *it == term).count();
    let is_replaced = |was: &[Word]| {
        new.words.windows(2).any(|is| {
            let is_new =
                !old.has(is[1].term) && !is_slip(old.spelling(&was[1]), new.spelling(&is[1]));
            is[0].term == was[0].term && is_new
        })
    };
    count(new) < count(old)
        && old.words.windows(2).any(|was| was[1].term == term && is_replaced(was))
}

/// Returns whether one word is the other with a slip of the hand: a letter missing, added, wrong or
/// swapped with the next. A long word may have two slips side by side.
fn is_slip(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    let is_word = |word: &str| word.chars().all(char::is_alphabetic) && word.chars().count() >= 4;
    if !is_word(&one) || !is_word(&other) || words::is_everyday(&one) {
        return false;
    }
    let (one, other): (Vec<_>, Vec<_>) = (one.chars().collect(), other.chars().collect());
    let start = one.iter().zip(&other).take_while(|(a, b)| a == b).count();
    let ends = one[start..].iter().rev().zip(other[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    match (&one[start..one.len() - end], &other[start..other.len() - end]) {
        ([a, b], [c, d]) if (a, b) == (d, c) => true,
        (a, b) => {
            start > 0 && a.len().max(b.len()) <= if start > 2 && one.len() >= 8 { 2 } else { 1 }
        }
    }
}
