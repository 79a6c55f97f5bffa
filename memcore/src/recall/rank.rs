//! BM25 over passages. A record scores as its best passage does.
//!
//! One pass over the postings gives each unit a ceiling. Only the few units whose ceilings could
//! put them among the best are then scored exactly.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::query::QueryTerm;
use super::search::Search;
use crate::index::words::Register;
use crate::index::{Posting, Shape};

const K1: f32 = 1.2;
const B: f32 = 0.5;
/// What a term counts for when only an earlier version had it.
const FORMER_COUNT: f32 = 0.7;
/// The share of a turn's terms that the two turns after it, and the two before it, take on.
const SHARE_FORWARD: f32 = 0.3;
const SHARE_BACK: f32 = 0.2;
const NEIGHBOURS: usize = 2;
/// A ceiling is summed in another order than its score, so rounding could leave it just below.
const ROUNDING: f32 = 1.001;

pub(super) fn rank_weight(term: &QueryTerm) -> f32 {
    if term.register == Register::Chatter { 0.5 } else { 1.0 }
}

/// A record's best passage. Of equal scores, the newer record is the greater.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scored {
    pub(super) unit: usize,
    pub(super) score: f32,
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

/// The scores of the records that have a term of their own.
pub(super) struct Ranking<'a> {
    search: &'a Search<'a>,
    weights: Vec<f32>,
    /// Whether dates and neighbouring turns add to a score. If not, a ceiling is the score itself.
    in_context: bool,
    per_term_of_length: f32,
    ceilings: Vec<f32>,
}

/// The score of a sum of counts is at most the sum of their scores, which is why ceilings hold.
fn saturated(weight: f32, count: f32) -> f32 {
    weight * count * (K1 + 1.0) / (count + K1)
}

/// Visits the turns before `unit` in its conversation with false, and those after it with true.
/// Dead units are passed over, so that a score is the same before and after a merge drops them.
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

/// Raises the ceilings of the unit's neighbours. It may raise others too, since that is quicker
/// than asking which are neighbours, and a ceiling that is too high costs only an exact score.
#[inline]
fn lend(ceilings: &mut [f32], shapes: &[Shape], unit: usize, share: f32) {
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
    pub(super) fn new(
        search: &'a Search<'a>,
        weight: impl Fn(&QueryTerm) -> f32,
        in_context: bool,
    ) -> Self {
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
                ceilings[unit] += saturated(weight, own);
                if in_context {
                    lend(&mut ceilings, shapes, unit, most_per_count * in_passage);
                }
            }
            dated
                .iter()
                .for_each(|posting| ceilings[posting.unit as usize] += saturated(weight, 1.0));
            ranking.weights.push(weight);
        }
        Self { ceilings, ..ranking }
    }

    fn dated(&self, term: usize) -> &'a [Posting] {
        if self.in_context { self.search.dated(term) } else { &[] }
    }

    /// What a posting counts for in its own unit, and the part of that which is in the passage.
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

    /// `None` unless the unit has a term of its own.
    fn score(&self, unit: usize) -> Option<f32> {
        if !self.in_context || self.ceilings[unit] == 0.0 {
            return Some(self.ceilings[unit]).filter(|score| *score > 0.0);
        }
        let (mut lenders, mut found) = ([(unit, 0.0); 2 * NEIGHBOURS], 0);
        for_each_neighbour(self.search.shapes(), unit, |neighbour, is_later| {
            lenders[found] = (neighbour, if is_later { SHARE_BACK } else { SHARE_FORWARD });
            found += 1;
        });
        let (first, last) = lenders
            .iter()
            .fold((unit, unit), |(first, last), (at, _)| (first.min(*at), last.max(*at)));

        let (mut score, mut has_own) = (0.0, false);
        for (term, weight) in self.weights.iter().enumerate() {
            let mut count = 0.0;
            for &posting in from(self.search.postings(term), first)
                .iter()
                .take_while(|posting| posting.unit as usize <= last)
            {
                let (at, (own, in_passage)) = (posting.unit as usize, self.counts(posting));
                let lent = lenders
                    .iter()
                    .find(|(lender, _)| *lender == at)
                    .map_or(0.0, |(_, share)| share * in_passage);
                count += if at == unit { own } else { lent };
                has_own |= at == unit;
            }
            let is_dated = from(self.dated(term), unit)
                .first()
                .is_some_and(|posting| posting.unit as usize == unit);
            score += saturated(*weight, count + f32::from(u8::from(is_dated)));
        }
        has_own.then_some(score)
    }

    /// The best passage of the record that `unit` is in, of those that could reach `least`.
    fn of_record_above(&self, unit: usize, least: f32) -> Option<Scored> {
        let hopeful =
            self.search.record_of(unit).filter(|unit| self.ceilings[*unit] * ROUNDING >= least);
        let scored = hopeful.filter_map(|unit| Some(Scored { unit, score: self.score(unit)? }));
        scored.reduce(|best, next| if best.score < next.score { next } else { best })
    }

    pub(super) fn of_record(&self, unit: usize) -> Option<Scored> {
        self.of_record_above(unit, 0.0)
    }

    /// The best `count` records, best first.
    pub(super) fn best(&self, count: usize) -> Vec<Scored> {
        let (mut best, mut least) = (BinaryHeap::new(), 0.0);
        let mut is_scored = FxHashSet::default();
        // Rare terms find the best records, and so raise the bar soonest.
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
