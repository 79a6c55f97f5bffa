//! BM25 over passages. A record scores as its best passage does.
//!
//! One pass over the postings gives each unit a ceiling: an upper bound on its score. Only the few
//! units whose ceilings could put them among the best are then scored exactly.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::lookup::Search;
use super::terms::QueryTerm;
use crate::index::words::Specificity;
use crate::index::{Posting, Shape};

const K1: f32 = 1.2;
/// A feed has to tell a note on the subject from one that only names it, so there a word that is
/// repeated counts for more.
const K1_OUT_OF_CONTEXT: f32 = 2.0;
const B: f32 = 0.5;
/// What a term counts for when only an earlier version had it.
const FORMER_COUNT: f32 = 0.7;
/// The fraction of a turn's term counts that is added to the two turns after it, and to the two
/// turns before it.
const SHARE_FORWARD: f32 = 0.3;
const SHARE_BACK: f32 = 0.2;
const NEIGHBOURS: usize = 2;
/// A turn's score is multiplied by this if the query names its speaker. The name itself adds little
/// as a word, because it is in so many turns.
const NAMED_SPEAKER: f32 = 1.3;
/// A margin for floating-point error. A ceiling is summed in a different order from its score, so
/// rounding could leave it just below the score.
const ROUNDING: f32 = 1.001;

pub(crate) fn rank_weight(term: &QueryTerm) -> f32 {
    if term.specificity == Specificity::Generic { 0.5 } else { 1.0 }
}

/// A record's best passage. When scores are equal, the newer record compares as greater.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scored {
    pub(crate) unit: usize,
    pub(crate) score: f32,
}

impl Eq for Scored {}

impl Ord for Scored {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then(self.unit.cmp(&other.unit))
    }
}

impl PartialOrd for Scored {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The scores of the records that contain a query term themselves, not only through a neighbour.
pub(crate) struct Ranking<'a> {
    pub(super) search: &'a Search<'a>,
    weights: Vec<f32>,
    /// Whether dates, speakers and neighbouring turns add to a score. If not, a ceiling is the
    /// score itself.
    in_context: bool,
    per_term_of_length: f32,
    ceilings: Vec<f32>,
}

/// Applies BM25's saturation to a count. The score of a sum of counts is at most the sum of their
/// scores, which is why a ceiling is an upper bound.
fn saturated(weight: f32, count: f32) -> f32 {
    saturated_by(K1, weight, count)
}

fn saturated_by(k1: f32, weight: f32, count: f32) -> f32 {
    weight * count * (k1 + 1.0) / (count + k1)
}

/// Calls `visit` with each neighbouring turn of `unit` in its conversation, and whether that turn
/// comes later. Dead units are skipped, so that a score is the same before and after a merge drops
/// them.
#[inline]
fn for_each_neighbour(shapes: &[Shape], unit: usize, mut visit: impl FnMut(usize, bool)) {
    let (mut at, mut wanted) = (unit, if shapes[unit].continues() { NEIGHBOURS } else { 0 });
    while wanted > 0 && at > 0 {
        at -= 1;
        if !shapes[at].is_dead() {
            visit(at, false);
            wanted = if shapes[at].continues() { wanted - 1 } else { 0 };
        }
    }
    let (mut at, mut wanted) = (unit + 1, NEIGHBOURS);
    while let Some(shape) =
        shapes.get(at).filter(|shape| wanted > 0 && (shape.is_dead() || shape.continues()))
    {
        if !shape.is_dead() {
            visit(at, true);
            wanted -= 1;
        }
        at += 1;
    }
}

/// Raises the ceilings of the unit's neighbours. It may raise those of other adjacent units too,
/// which is faster than finding the exact neighbours. That is safe: a ceiling that is too high only
/// causes one more exact score to be computed.
#[inline]
fn raise_neighbour_ceilings(ceilings: &mut [f32], shapes: &[Shape], unit: usize, share: f32) {
    const { assert!(NEIGHBOURS == 2, "the patterns below are for two on each side") };
    let around = unit.wrapping_sub(NEIGHBOURS)..unit + NEIGHBOURS + 1;
    match (shapes.get(around.clone()), ceilings.get_mut(around)) {
        (Some(&[a, b, own, c, d]), Some([before, last, _, next, after]))
            if !Shape::any_is_dead([a, b, c, d]) =>
        {
            if own.continues() || c.continues() {
                [before, last, next, after].into_iter().for_each(|ceiling| *ceiling += share);
            }
        }
        _ => for_each_neighbour(shapes, unit, |neighbour, _| ceilings[neighbour] += share),
    }
}

fn from(postings: &[Posting], unit: usize) -> &[Posting] {
    &postings[postings.partition_point(|posting| (posting.unit as usize) < unit)..]
}

impl<'a> Ranking<'a> {
    pub(crate) fn new(
        search: &'a Search<'a>,
        weight: impl Fn(&QueryTerm) -> f32,
        in_context: bool,
    ) -> Self {
        let k1 = if in_context { K1 } else { K1_OUT_OF_CONTEXT };
        let per_term_of_length = B / search.mean_length;
        let mut ranking = Self {
            search,
            weights: Vec::new(),
            in_context,
            per_term_of_length,
            ceilings: Vec::new(),
        };
        let (shapes, mut ceilings) = (search.shapes(), vec![0.0; search.shapes().len()]);
        for (index, term) in search.terms.iter().enumerate() {
            let dated = ranking.dated(index);
            let weight = weight(term)
                * search.idf((search.records_with(index) + dated.len()).min(search.records));
            // The score of a count is at most its slope at zero times the count.
            let most_per_count = weight * (K1 + 1.0) / K1 * SHARE_FORWARD.max(SHARE_BACK);
            for &posting in search.postings(index) {
                let (unit, (own, in_passage)) = (posting.unit as usize, ranking.counts(posting));
                ceilings[unit] += saturated_by(k1, weight, own);
                if in_context {
                    raise_neighbour_ceilings(
                        &mut ceilings,
                        shapes,
                        unit,
                        most_per_count * in_passage,
                    );
                }
            }
            dated
                .iter()
                .for_each(|posting| ceilings[posting.unit as usize] += saturated(weight, 1.0));
            ranking.weights.push(weight);
        }
        if in_context {
            search.spoken.iter().for_each(|turn| ceilings[turn.unit as usize] *= NAMED_SPEAKER);
        }
        Self { ceilings, ..ranking }
    }

    fn dated(&self, term: usize) -> &'a [Posting] {
        if self.in_context { self.search.dated(term) } else { &[] }
    }

    /// Returns a posting's weighted count in its own unit, and the part of that count that comes
    /// from the passage's text.
    fn counts(&self, posting: Posting) -> (f32, f32) {
        let length = f32::from(self.search.shapes()[posting.unit as usize].length());
        let in_passage =
            f32::from(posting.in_passage()) / (1.0 - B + self.per_term_of_length * length);
        (
            if posting.is_former() {
                FORMER_COUNT
            } else {
                in_passage + f32::from(posting.in_labels())
            },
            in_passage,
        )
    }

    /// Returns the unit's exact score, or `None` if the unit itself contains no query term.
    fn score(&self, unit: usize) -> Option<f32> {
        if !self.in_context || self.ceilings[unit] == 0.0 {
            return Some(self.ceilings[unit]).filter(|score| *score > 0.0);
        }
        let (mut neighbours, mut found) = ([(unit, 0.0); 2 * NEIGHBOURS], 0);
        for_each_neighbour(self.search.shapes(), unit, |neighbour, is_later| {
            neighbours[found] = (neighbour, if is_later { SHARE_BACK } else { SHARE_FORWARD });
            found += 1;
        });
        let (first, last) = neighbours
            .iter()
            .fold((unit, unit), |(first, last), (at, _)| (first.min(*at), last.max(*at)));

        let mut score = 0.0;
        let mut has_own = false;
        for (term, weight) in self.weights.iter().enumerate() {
            let mut count = 0.0;
            for &posting in from(self.search.postings(term), first)
                .iter()
                .take_while(|posting| posting.unit as usize <= last)
            {
                let (at, (own, in_passage)) = (posting.unit as usize, self.counts(posting));
                let from_neighbour = neighbours
                    .iter()
                    .find(|(neighbour, _)| *neighbour == at)
                    .map_or(0.0, |(_, share)| share * in_passage);
                count += if at == unit { own } else { from_neighbour };
                has_own |= at == unit;
            }
            let is_dated = from(self.dated(term), unit)
                .first()
                .is_some_and(|posting| posting.unit as usize == unit);
            score += saturated(*weight, count + f32::from(u8::from(is_dated)));
        }
        let is_spoken = self.search.spoken.binary_search_by_key(&unit, |it| it.unit as usize);
        has_own.then_some(if is_spoken.is_ok() { score * NAMED_SPEAKER } else { score })
    }

    /// Returns the best passage of the record that `unit` is in, among those whose ceilings reach
    /// `least`.
    fn of_record_above(&self, unit: usize, least: f32) -> Option<Scored> {
        let candidates =
            self.search.record_of(unit).filter(|unit| self.ceilings[*unit] * ROUNDING >= least);
        let scored = candidates.filter_map(|unit| Some(Scored { unit, score: self.score(unit)? }));
        scored.reduce(|best, next| if best.score < next.score { next } else { best })
    }

    pub(crate) fn of_record(&self, unit: usize) -> Option<Scored> {
        self.of_record_above(unit, 0.0)
    }

    /// Returns a bound on the score of the record that starts at `first`, if it may have one.
    pub(super) fn ceiling_of_record(&self, first: usize) -> Option<f32> {
        let rest = self.search.shapes()[first + 1..].iter().take_while(|shape| !shape.is_first());
        let others = rest.zip(&self.ceilings[first + 1..]).map(|(_, ceiling)| *ceiling);
        Some(others.fold(self.ceilings[first], f32::max) * ROUNDING).filter(|most| *most > 0.0)
    }

    /// Returns the best `count` records, best first.
    pub(crate) fn best(&self, count: usize) -> Vec<Scored> {
        let mut best = BinaryHeap::new();
        let mut least = 0.0;
        let mut is_scored = FxHashSet::default();
        // Start with the rare terms. They find the best records, so the cutoff rises soonest.
        let mut lists: Vec<_> =
            (0..self.weights.len()).map(|term| self.search.postings(term)).collect();
        lists.sort_unstable_by_key(|postings| postings.len());
        for postings in lists {
            for unit in postings.iter().map(|posting| posting.unit as usize) {
                if self.ceilings[unit] * ROUNDING >= least && !is_scored.contains(&unit) {
                    is_scored.extend(self.search.record_of(unit));
                    best.extend(self.of_record_above(unit, least).map(Reverse));
                    if best.len() > count {
                        best.pop();
                    }
                    least = best
                        .peek()
                        .filter(|_| best.len() == count)
                        .map_or(0.0, |Reverse(last)| last.score);
                }
            }
        }
        best.into_sorted_vec().into_iter().map(|Reverse(scored)| scored).collect()
    }
}
