//! Finds the overlaps of a few notes through the index, without reading the rest of the view.

use std::collections::BTreeSet;

use super::statement::{Statement, Weights, for_each_term, opening};
use super::{SERIES, dismissal, is_note, least_that_counts, similarity};
use crate::attention::Freshness;
use crate::attention::relapses::retain_uncorrected;
use crate::index::words::Specificity;
use crate::ledger::{Address, LoadedRecord, View};
use crate::model::{Arrange, Record, Result};
use crate::search::Search;
use crate::search::terms::{Forms, QueryTerm};

/// This many of the nearest records are read first. More are read only if most of these overlap.
const FIRST_READ: usize = 4;
const MOST_READ: usize = SERIES + 4;
/// The most other sides that a model is told of, for one note.
const MOST_TOLD: usize = 2;
/// The terms in a usual sentence. A word of a longer passage is less likely to be in its first.
const SENTENCE_TERMS: f32 = 12.0;

/// One of a statement's terms: its position in the search, its weight, and how many terms a note
/// may share by having it.
type Sought = (usize, f32, u8);

/// Adds its open overlaps to each note's freshness, for its label. Returns the other sides whose
/// text may be shown unasked, which an untrusted note's may not.
pub(crate) fn mark_overlaps(
    view: &View<'_>,
    notes: &[&Record],
    freshness: &mut [Freshness],
) -> Result<Vec<LoadedRecord>> {
    let sides = view.rows().or_guess(|| other_sides(view, notes))?;
    for (freshness, sides) in freshness.iter_mut().zip(&sides) {
        freshness.overlaps = sides.iter().map(|side| side.record.id()).collect();
    }
    let mut seen: BTreeSet<_> = notes.iter().map(|note| note.id()).collect();
    let is_new = |side: &LoadedRecord| !side.record.untrusted() && seen.insert(side.record.id());
    Ok(sides.into_iter().flatten().filter(is_new).collect())
}

/// Returns, for each note, the closest others with which it has an open overlap.
fn other_sides(view: &View<'_>, notes: &[&Record]) -> Result<Vec<Vec<LoadedRecord>>> {
    if !notes.iter().any(|note| is_note(note)) {
        return Ok(notes.iter().map(|_| Vec::new()).collect());
    }
    let mut weights = Weights::default();
    let mut terms = Vec::new();
    let sought: Vec<_> = notes.iter().map(|note| seek(note, &mut weights, &mut terms)).collect();
    let search = Search::new(view, None, &terms, &[])?;
    let scores = &mut vec![(0.0, 0); search.shapes().len()];
    let nearest: Vec<_> = sought.iter().map(|sought| nearest(&search, sought, scores)).collect();

    view.anticipate_records(nearest.iter().flatten().copied());

    // One more is read, since a note is nearest to itself.
    let split = |nearest: &[Address]| nearest.len().min(FIRST_READ + 1);
    let first: Vec<_> = nearest.iter().flat_map(|all| &all[..split(all)]).copied().collect();
    let mut first = view.load(&first)?.into_iter();
    let mut sides = Vec::new();
    for (position, (note, nearest)) in notes.iter().zip(&nearest).enumerate() {
        let statement = Statement::of(note, &mut weights);
        let mut compare = |other: LoadedRecord| {
            let theirs = Statement::of(&other.record, &mut weights);
            let alike = similarity((note, &statement), (&other.record, &theirs))?;
            is_note(&other.record).then_some((alike, other))
        };
        let (read, rest) = nearest.split_at(split(nearest));
        let mut found: Vec<_> = first.by_ref().take(read.len()).filter_map(&mut compare).collect();
        if found.len() + 1 >= FIRST_READ && !rest.is_empty() {
            found.extend(view.load(rest)?.into_iter().filter_map(compare));
        }
        let in_own_scope = found.iter().filter(|(_, other)| other.record.scope() == note.scope());
        let least = least_that_counts(in_own_scope.map(|(alike, _)| *alike).collect());
        found.retain(|(alike, _)| *alike >= least);
        found.sort_by(|one, other| other.0.total_cmp(&one.0));
        sides.extend(
            found
                .into_iter()
                .map(|(_, it)| (position, (*note).clone(), dismissal(note, &it.record), it)),
        );
    }
    let rows = view.rows();
    rows.or_guess(|| view.retain_open(&mut sides, |(_, _, dismissal, _)| dismissal))?;
    rows.or_guess(|| retain_uncorrected(view, &mut sides, |(_, note, _, it)| [note, &it.record]))?;
    let mut told: Vec<Vec<_>> = notes.iter().map(|_| Vec::new()).collect();
    for (position, _, _, other) in sides {
        if told[position].len() < MOST_TOLD {
            told[position].push(other);
        }
    }
    Ok(told)
}

/// Adds the terms of a note's statement to `terms`.
fn seek(note: &Record, weights: &mut Weights, terms: &mut Vec<QueryTerm>) -> Vec<Sought> {
    let mut sought: Vec<Sought> = Vec::new();
    if !is_note(note) {
        return sought;
    }
    for_each_term(&opening(note), weights, |weighed| {
        let Some((term, word)) = weighed.spelling else {
            // The index has no such term, so the word before the number stands for it.
            if let [.., (_, _, shares), _] = &mut sought[..] {
                *shares = 2;
            }
            return;
        };
        let position = terms.iter().position(|known| known.term == term).unwrap_or_else(|| {
            terms.push(QueryTerm {
                term: term.to_owned(),
                word: word.to_owned(),
                specificity: Specificity::Ordinary,
                is_code: false,
                forms: Forms::Any(BTreeSet::new()),
                may_be_speaker: false,
            });
            terms.len() - 1
        });
        sought.push((position, weighed.weight, 1));
    });
    sought.arrange_by_key(|(position, _, shares)| (*position, std::cmp::Reverse(*shares)));
    sought.dedup_by_key(|(position, ..)| *position);
    sought
}

/// Returns the records whose summary or first passage has the most of a statement, best first.
/// `scores` has room for each unit's score and count of shared terms. It is all zeros between calls.
fn nearest(search: &Search<'_>, sought: &[Sought], scores: &mut [(f32, u8)]) -> Vec<Address> {
    let (least, mut best) = (sought.len().min(2), Vec::new());
    for &(term, weight, shares) in sought {
        let weight = weight * search.idf(search.records_with(term));
        for posting in search.postings(term).iter().filter(|posting| !posting.is_former()) {
            let shape = search.shapes()[posting.unit as usize];
            if shape.is_first() {
                let length = if posting.in_labels() > 0 { 0.0 } else { f32::from(shape.length()) };
                let (score, shared) = &mut scores[posting.unit as usize];
                *score += weight * (SENTENCE_TERMS / length.max(SENTENCE_TERMS)).sqrt();
                *shared = shared.saturating_add(shares);
            }
        }
    }
    for posting in sought.iter().flat_map(|(term, ..)| search.postings(*term)) {
        let (score, shared) = std::mem::take(&mut scores[posting.unit as usize]);
        if usize::from(shared) >= least {
            best.push(std::cmp::Reverse((score.to_bits(), posting.unit)));
        }
    }
    if best.len() > MOST_READ {
        best.select_nth_unstable(MOST_READ);
        best.truncate(MOST_READ);
    }
    best.sort_unstable();
    best.into_iter().map(|std::cmp::Reverse((_, unit))| search.address(unit as usize)).collect()
}
