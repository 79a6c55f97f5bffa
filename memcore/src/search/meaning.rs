//! The source that weighs records by their words and their meaning together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::lookup::Search;
use super::rank::{Ranking, Scored, rank_weight};
use super::source::{Lead, Reason, Source};
use crate::index::vectors::{Direction, Embedder, Kind, Likeness, Probe, Shelf, writer};
use crate::ledger::View;
use crate::model::{ErrorKind, Result};

/// What a centred cosine counts for, beside the evidence of words. That evidence is BM25 over the
/// score of a word that only one record has, and over the square root of the query's length.
const WEIGHT: f32 = 2.0;
const LENGTH_OF_ANY_QUERY: f32 = 3.0;
/// The shares of the turns that are one and two away, in a turn's own meaning.
const NEIGHBOURS: [f32; 2] = [0.3, 0.15];
/// How alike the turns of one conversation are taken to be, to scale their sum to the length 1.
const AMONG_TURNS: f32 = 0.3;
/// A record is close if it is nearer than the nearest of the view's unrelated records would be by
/// chance, times this. The floor stays within these bounds for any model and any view.
const OVER_CHANCE: f32 = 1.0;
const FLOORS: [f32; 2] = [0.12, 0.6];
/// It must also be nearer than this much of the query's likeness to nonsense. Short queries have
/// some of that likeness too.
const OVER_NONSENSE: f32 = 0.7;
/// A writer judges the nearest notes, so these need only be this many deviations from unrelated.
const NOTES_OVER_SPREAD: f32 = 2.0;

const WHY: &str = "is close in meaning";

/// A text that has been embedded, to search with.
#[derive(Clone, Debug)]
pub(crate) struct Meaning {
    pub(crate) embedder: Embedder,
    pub(crate) model: String,
    pub(crate) kind: Kind,
    pub(crate) direction: Direction,
}

impl PartialEq for Meaning {
    fn eq(&self, other: &Self) -> bool {
        (&self.model, self.kind, &self.direction) == (&other.model, other.kind, &other.direction)
    }
}

impl Meaning {
    /// Returns the shelf of each scope of the search, or none at all if they cannot be used.
    fn shelves(&self, view: &View<'_>, search: &Search<'_>) -> Result<Vec<Option<Arc<Shelf>>>> {
        let partitions: Vec<_> = search.slots.iter().map(|it| view.places[*it].partition).collect();
        let unusable = match self.embedder.shelves(view.rows(), &partitions, &self.model) {
            Ok(shelves) => {
                let fits = |shelf: &Arc<Shelf>| {
                    let sizes = (shelf.calibration.dimensions(), self.direction.dimensions());
                    writer::check_size(&self.model, sizes.0, sizes.1)
                };
                let Err(error) = shelves.iter().flatten().try_for_each(fits) else {
                    return Ok(shelves);
                };
                error
            }
            Err(error) if error.kind() == ErrorKind::Corrupt => error,
            Err(error) => return Err(error),
        };
        tracing::warn!("searched by words alone, because {unusable}");
        Ok(Vec::new())
    }
}

/// How a search weighs meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weighing {
    /// Beside words.
    Hybrid,
    /// Alone, for the notes that are close.
    CloseNotes,
    /// Alone and by the plain cosine, however far a record is, as a vector store does.
    Nearest,
}

/// A live record of the search, and how like the text it is.
#[derive(Clone, Copy)]
struct Compared {
    unit: u32,
    likeness: Option<Likeness>,
    is_item: bool,
    /// Whether meaning alone may suggest it.
    is_close: bool,
    /// What meaning adds to its score.
    gain: f32,
}

pub(super) struct Weighed<'a> {
    words: &'a Ranking<'a>,
    weighing: Weighing,
    /// In the order of their units.
    records: Vec<Compared>,
}

/// Returns the centred cosine from which a record is close, among this many.
fn floor(shelf: &Shelf, probe: &Probe<'_>, records: usize, weighing: Weighing) -> f32 {
    let spreads = |count: f32| (count * shelf.calibration.spread()).clamp(FLOORS[0], FLOORS[1]);
    if weighing == Weighing::CloseNotes {
        return spreads(NOTES_OVER_SPREAD);
    }
    let by_chance = (2.0 * (records as f32 + 10.0).ln()).sqrt();
    spreads(OVER_CHANCE * by_chance).max(OVER_NONSENSE * probe.nonsense)
}

impl<'a> Weighed<'a> {
    /// Returns `None` if the search's scopes have no vectors to compare with.
    pub(super) fn new(
        view: &View<'_>,
        words: &'a Ranking<'a>,
        meaning: &Meaning,
        weighing: Weighing,
    ) -> Result<Option<Self>> {
        let search = words.search;
        let shelves = meaning.shelves(view, search)?;
        if shelves.iter().all(Option::is_none) {
            return Ok(None);
        }
        let cursor = |shelf: &Shelf| {
            let probe = Probe::new(&meaning.direction, meaning.kind, &shelf.calibration);
            (floor(shelf, &probe, search.records, weighing), probe)
        };
        let mut cursors: Vec<_> = (shelves.iter().map(Option::as_deref))
            .map(|shelf| shelf.map(|shelf| (cursor(shelf), shelf.records().peekable())))
            .collect();
        let mut records = Vec::with_capacity(search.records);
        search.for_each_record(|scope, seq, unit| {
            let unit = unit as u32;
            let mut record =
                Compared { unit, likeness: None, is_item: false, is_close: false, gain: 0.0 };
            if let Some(((floor, probe), held)) = &mut cursors[scope] {
                while held.next_if(|held| held.seq() < seq).is_some() {}
                if let Some(held) = held.next_if(|held| held.seq() == seq) {
                    let likeness = probe.likeness(held);
                    (record.likeness, record.is_item) = (Some(likeness), held.is_item());
                    (record.is_close, record.gain) = match weighing {
                        Weighing::Hybrid => (likeness.centred >= *floor, likeness.centred),
                        Weighing::CloseNotes => {
                            (likeness.centred >= *floor && !held.is_item(), likeness.centred)
                        }
                        Weighing::Nearest => (true, likeness.plain),
                    };
                }
            }
            records.push(record);
        });
        if weighing == Weighing::Hybrid {
            weigh_in_context(search, &mut records);
        }
        Ok(Some(Self { words, weighing, records }))
    }

    /// Returns the record's score, given that of its words, if it is to be suggested.
    fn score(&self, record: &Compared, words: Option<f32>) -> Option<f32> {
        match (self.weighing, record.is_close, words) {
            (Weighing::Hybrid, _, Some(words)) => Some(words + record.gain),
            (_, true, _) => Some(record.gain),
            // What has no vector follows the farthest that has one.
            (Weighing::Nearest, _, Some(words)) => Some(-1.0 - (1.0 + words).recip()),
            _ => None,
        }
    }

    fn words_of(&self, record: &Compared) -> Option<Scored> {
        self.words.of_record(record.unit as usize)
    }

    fn lead(&self, Scored { unit: key, score }: Scored) -> Lead {
        let (record, search) = (&self.records[key], self.words.search);
        let (units, words) = (search.record_of(record.unit as usize), self.words_of(record));
        // The vectors of an item, and the last of a note with a summary, are not of passages.
        let nearest = record.likeness.filter(|_| !record.is_item).map(|it| it.vector as usize);
        let nearest = nearest.map(|at| units.start + at).filter(|unit| units.contains(unit));
        let unit = match (words, nearest) {
            (Some(words), Some(nearest)) if record.is_close && words.score < record.gain => nearest,
            (words, nearest) => words.map(|it| it.unit).or(nearest).unwrap_or(units.start),
        };
        Lead { key, ..self.words.lead(Scored { unit, score }) }
    }
}

/// Turns each record's cosine into a gain on the scale of BM25. A turn takes in its neighbours'.
fn weigh_in_context(search: &Search<'_>, records: &mut [Compared]) {
    let length = search.terms.iter().map(rank_weight).sum::<f32>() + LENGTH_OF_ANY_QUERY;
    let scale = WEIGHT * search.idf(1) * length.sqrt();
    let cosines: Vec<_> = records.iter().map(|it| it.likeness.map(|it| it.centred)).collect();
    let continues: Vec<_> =
        records.iter().map(|it| search.shapes()[it.unit as usize].continues()).collect();
    for (at, record) in records.iter_mut().enumerate() {
        let Some(mut sum) = cosines[at] else { continue };
        let (mut shares, mut squares) = (1.0, 1.0);
        let mut add = |other: usize, share: f32| {
            if let Some(cosine) = cosines[other] {
                (sum, shares, squares) =
                    (sum + share * cosine, shares + share, squares + share * share);
            }
        };
        let (mut goes_back, mut goes_on) = (true, true);
        for (step, share) in NEIGHBOURS.into_iter().enumerate() {
            goes_back = goes_back && at > step && continues[at - step];
            goes_on = goes_on && continues.get(at + step + 1) == Some(&true);
            if goes_back {
                add(at - step - 1, share);
            }
            if goes_on {
                add(at + step + 1, share);
            }
        }
        let length = (squares + AMONG_TURNS * (shares * shares - squares)).sqrt();
        record.gain = scale * (sum / length).max(0.0);
    }
}

impl Source for Weighed<'_> {
    fn leads(&self, count: usize) -> Result<Vec<Lead>> {
        let exactly = |it: &Compared| self.score(it, self.words_of(it).map(|words| words.score));
        // The best by words give a score to beat, so that few others need an exact one.
        let record_at =
            |unit: usize| self.records.partition_point(|it| it.unit as usize <= unit) - 1;
        let seeds = self.words.best(count).into_iter();
        let seeds: Vec<_> =
            seeds.filter_map(|it| exactly(&self.records[record_at(it.unit)])).collect();
        let is_full = seeds.len() == count;
        let mut least = seeds.into_iter().reduce(f32::min).filter(|_| is_full).unwrap_or(f32::MIN);

        let mut best = BinaryHeap::new();
        for (at, record) in self.records.iter().enumerate() {
            let most = self.score(record, self.words.ceiling_of_record(record.unit as usize));
            if most.is_some_and(|most| most >= least) {
                best.extend(exactly(record).map(|score| Reverse(Scored { unit: at, score })));
                if best.len() > count {
                    best.pop();
                }
                if let Some(Reverse(last)) = best.peek().filter(|_| best.len() == count) {
                    least = least.max(last.score);
                }
            }
        }
        Ok(best.into_sorted_vec().into_iter().map(|Reverse(scored)| self.lead(scored)).collect())
    }

    fn reason(&self, lead: &Lead) -> Reason<'_> {
        let record = &self.records[lead.key];
        let Some(words) = self.words_of(record) else {
            return Reason {
                why: WHY.to_owned(),
                terms: Vec::new(),
                trigger: None,
                is_close: true,
            };
        };
        let mut reason = self.words.reason(&self.words.lead(words));
        if record.is_close {
            (reason.why, reason.is_close) = (format!("{}, and {WHY}", reason.why), true);
        }
        reason
    }
}
