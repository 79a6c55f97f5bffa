//! BM25 over passages. A record scores as its best passage does.

use super::query::QueryTerm;
use crate::index::words::Register;
use crate::index::{Corpus, Posting, Term, Unit};
use crate::ledger::{Address, View};
use crate::model::Result;

const K1: f32 = 1.2;
const B: f32 = 0.5;
/// Unrelated records imagined beside the real ones, so that a word in two records of three still
/// counts as rare.
const BACKGROUND_RECORDS: f32 = 300.0;
/// What a term counts for when only an earlier version had it.
const FORMER_COUNT: f32 = 0.7;
/// The share of a turn's terms that the two turns after it, and the two before it, take on.
const SHARE_FORWARD: f32 = 0.3;
const SHARE_BACK: f32 = 0.2;
const NEIGHBOURS: usize = 2;

pub(super) fn rank_weight(term: &QueryTerm) -> f32 {
    if term.register == Register::Chatter { 0.5 } else { 1.0 }
}

/// The postings of one query in some scopes of a view. Its statistics are of those scopes alone.
pub(super) struct Search<'a> {
    pub(super) terms: &'a [QueryTerm],
    slots: Vec<usize>,
    /// The postings of each term as a word, then of each as a date, then of the trigger anchors.
    corpus: Corpus,
    pub(super) records: usize,
    mean_length: f32,
}

/// A record's best passage.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scored {
    pub(super) unit: usize,
    pub(super) score: f32,
}

/// Which of the query's terms a record has, by their positions in the query.
#[derive(Clone, Debug, Default)]
pub(super) struct Matches {
    pub(super) current: Vec<usize>,
    pub(super) former: Vec<usize>,
}

impl<'a> Search<'a> {
    pub(super) fn new(view: &View<'_>, only: Option<usize>, terms: &'a [QueryTerm], anchors: &[Term]) -> Result<Self> {
        let slots = view.slots(only);
        let partitions: Vec<_> = slots.iter().map(|slot| view.places[*slot].partition).collect();
        let words = terms.iter().map(|term| Term::word(&term.term));
        let dates = terms.iter().map(|term| Term::date(&term.term));
        let corpus = Corpus::fetch(
            view.rows,
            &partitions,
            &words.chain(dates).chain(anchors.iter().copied()).collect::<Vec<_>>(),
        )?;
        let (mut records, mut units, mut length) = (0, 0u64, 0u64);
        for unit in corpus.units.iter().filter(|unit| !unit.is_dead()) {
            records += usize::from(unit.is_first());
            units += 1;
            length += u64::from(unit.length());
        }
        Ok(Self { terms, slots, corpus, records, mean_length: length.max(1) as f32 / units.max(1) as f32 })
    }

    pub(super) fn idf(&self, records_with_term: usize) -> f32 {
        ((self.records as f32 + BACKGROUND_RECORDS + 1.0) / (records_with_term as f32 + 0.5)).ln()
    }

    pub(super) fn records_with(&self, term: usize) -> usize {
        let seq = |posting: &Posting| self.corpus.units[posting.unit as usize].seq();
        self.corpus.postings[term].chunk_by(|one, other| seq(one) == seq(other)).count()
    }

    /// Scores every record that has a term of its own. `in_context` lets dates and neighbouring
    /// turns add to a score.
    pub(super) fn score(&self, weight: impl Fn(&QueryTerm) -> f32, in_context: bool) -> Vec<Scored> {
        let units = &self.corpus.units;
        let (mut scores, mut has_own) = (vec![0.0f32; units.len()], vec![false; units.len()]);
        let mut counts = Counts { of_unit: vec![0.0; units.len()], touched: Vec::new() };
        for (index, term) in self.terms.iter().enumerate() {
            let dated = if in_context { &self.corpus.postings[self.terms.len() + index][..] } else { &[] };
            for posting in &self.corpus.postings[index] {
                let unit = posting.unit as usize;
                let in_passage =
                    f32::from(posting.in_passage()) / (1.0 - B + B * units[unit].length() as f32 / self.mean_length);
                has_own[unit] = true;
                counts.add(
                    unit,
                    if posting.is_former() { FORMER_COUNT } else { in_passage + f32::from(posting.in_labels()) },
                );
                if in_context && in_passage > 0.0 {
                    counts.share_with_neighbours(units, unit, in_passage);
                }
            }
            dated.iter().for_each(|posting| counts.add(posting.unit as usize, 1.0));

            let weight = weight(term) * self.idf((self.records_with(index) + dated.len()).min(self.records));
            for unit in counts.touched.drain(..) {
                let count = std::mem::take(&mut counts.of_unit[unit as usize]);
                scores[unit as usize] += weight * count * (K1 + 1.0) / (count + K1);
            }
        }

        let (mut best, mut is_new_record) = (Vec::<Scored>::new(), true);
        for (unit, score) in scores.into_iter().enumerate() {
            is_new_record |= units[unit].is_first();
            if has_own[unit] {
                match best.last_mut().filter(|_| !is_new_record) {
                    Some(last) if last.score < score => *last = Scored { unit, score },
                    Some(_) => {}
                    None => best.push(Scored { unit, score }),
                }
                is_new_record = false;
            }
        }
        best
    }

    pub(super) fn address(&self, unit: usize) -> Address {
        (self.slots[self.corpus.partition_of(unit)], self.corpus.units[unit].seq())
    }

    /// The unit's position among its record's passages.
    pub(super) fn passage(&self, unit: usize) -> usize {
        unit - self.corpus.record_of(unit).start
    }

    pub(super) fn matches(&self, unit: usize) -> Matches {
        let (record, mut matches) = (self.corpus.record_of(unit), Matches::default());
        for (index, postings) in self.corpus.postings[..self.terms.len()].iter().enumerate() {
            let first = postings.get(postings.partition_point(|posting| (posting.unit as usize) < record.start));
            if let Some(posting) = first.filter(|posting| record.contains(&(posting.unit as usize))) {
                if posting.is_former() { &mut matches.former } else { &mut matches.current }.push(index);
            }
        }
        matches
    }

    /// The records with a trigger that could fire.
    pub(super) fn anchored(&self) -> Vec<Address> {
        let mut units: Vec<_> = self.corpus.postings[2 * self.terms.len()..]
            .iter()
            .flatten()
            .map(|posting| posting.unit as usize)
            .collect();
        units.sort_unstable();
        units.dedup();
        units.into_iter().map(|unit| self.address(unit)).collect()
    }
}

/// One term's count in each unit.
struct Counts {
    of_unit: Vec<f32>,
    touched: Vec<u32>,
}

impl Counts {
    fn add(&mut self, unit: usize, count: f32) {
        if self.of_unit[unit] == 0.0 {
            self.touched.push(unit as u32);
        }
        self.of_unit[unit] += count;
    }

    /// Dead units are passed over, so that a score is the same before and after a merge drops them.
    fn share_with_neighbours(&mut self, units: &[Unit], unit: usize, count: f32) {
        let is_alive = |other: &usize| !units[*other].is_dead();
        for after in
            (unit + 1..units.len()).filter(is_alive).take(NEIGHBOURS).take_while(|after| units[*after].continues())
        {
            self.add(after, SHARE_FORWARD * count);
        }
        let mut later = unit;
        for before in (0..unit).rev().filter(is_alive).take(NEIGHBOURS) {
            if !units[std::mem::replace(&mut later, before)].continues() {
                break;
            }
            self.add(before, SHARE_BACK * count);
        }
    }
}

/// Takes the best `count` out of `scored`, best first. Of equals, the newer comes first.
pub(super) fn take_best(scored: &mut Vec<Scored>, count: usize) -> Vec<Scored> {
    let order = |one: &Scored, other: &Scored| one.score.total_cmp(&other.score).then(one.unit.cmp(&other.unit));
    let split = scored.len().saturating_sub(count);
    if split > 0 && count > 0 {
        scored.select_nth_unstable_by(split, order);
    }
    let mut best = scored.split_off(split);
    best.sort_unstable_by(|one, other| order(other, one));
    best
}
