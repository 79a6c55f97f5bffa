//! The source that weighs records by their words and their meaning together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::lookup::Search;
use super::rank::{Ranking, Scored, rank_weight};
use super::source::{Lead, Reason, Source};
use crate::index::vectors::{Centred, Direction, Embedder, Held, Kind, Likeness};
use crate::index::vectors::{Probe, Shelf, writer};
use crate::ledger::View;
use crate::model::{ErrorKind, Result};

/// What a centred cosine counts for, beside the evidence of words. That evidence is BM25 over the
/// score of a word that only one record has, and over the square root of the query's length.
const WEIGHT: f32 = 3.5;
/// The same for a turn of a conversation, which says little by itself.
const WEIGHT_OF_TURN: f32 = 2.0;
const LENGTH_OF_ANY_QUERY: f32 = 3.0;
/// The shares of the turns that are one and two away, in a turn's own meaning.
const NEIGHBOURS: [f32; 2] = [0.3, 0.15];
/// How alike the turns of one conversation are taken to be, to scale their sum to the length 1.
const AMONG_TURNS: f32 = 0.3;
/// A record that is close lies at least this many deviations from the unrelated ones.
const LEAST_DEVIATIONS: f32 = 2.0;
/// The centred cosine that this takes stays within these bounds, for any model and any view.
const FLOORS: [f32; 2] = [0.12, 0.6];
/// The middle of a view's notes is taken from about this many.
const SAMPLED: usize = 1024;
/// Recall ranks from that middle in a view of up to this many records. It takes four times the
/// products, and a larger view has many subjects, so its middle is nearer to the neutral one.
const MOST_CENTRED: usize = 10_000;

const WHY: &str = "is close in meaning";

/// A text that has been embedded, to search with.
#[derive(Clone, Debug)]
pub(crate) struct Meaning {
    pub(crate) embedder: Embedder,
    pub(crate) model: String,
    pub(crate) query: Direction,
    /// A draft is embedded as a passage too, with as many dimensions.
    pub(crate) passage: Option<Direction>,
}

impl PartialEq for Meaning {
    fn eq(&self, other: &Self) -> bool {
        (&self.model, &self.query, &self.passage) == (&other.model, &other.query, &other.passage)
    }
}

impl Meaning {
    /// Returns the shelf of each scope of the search, or none at all if they cannot be used.
    fn shelves(&self, view: &View<'_>, search: &Search<'_>) -> Result<Vec<Option<Arc<Shelf>>>> {
        let partitions: Vec<_> = search.slots.iter().map(|it| view.places[*it].partition).collect();
        let unusable = match self.embedder.shelves(view.rows(), &partitions, &self.model) {
            Ok(shelves) => {
                let fits = |shelf: &Arc<Shelf>| {
                    let sizes = (shelf.calibration.dimensions(), self.query.dimensions());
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
    // A writer is shown only the nearest few, however many pass.
    if weighing == Weighing::CloseNotes {
        return spreads(LEAST_DEVIATIONS);
    }
    // This is the normal distribution's tail: about one of the records gets so far by chance.
    let square = 2.0 * (records as f32 + 10.0).ln();
    let by_chance = (square - (std::f32::consts::TAU * square).ln()).sqrt();
    // A text that is more like nonsense than like a record is not about that record.
    spreads(by_chance.max(LEAST_DEVIATIONS)).max(probe.nonsense)
}

/// Calls `visit` with each live record's scope, its first unit and its vectors.
fn for_each_held<'s>(
    search: &Search<'_>,
    shelves: &'s [Option<Arc<Shelf>>],
    mut visit: impl FnMut(usize, usize, Option<Held<'s>>),
) {
    let mut cursors: Vec<_> =
        shelves.iter().map(|shelf| shelf.as_ref().map(|it| it.records().peekable())).collect();
    search.for_each_record(|scope, seq, unit| {
        let held = cursors[scope].as_mut().and_then(|held| {
            while held.next_if(|held| held.seq() < seq).is_some() {}
            held.next_if(|held| held.seq() == seq)
        });
        visit(scope, unit, held);
    });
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
        let Some(any) = shelves.iter().flatten().next() else { return Ok(None) };
        let probe = |shelf: &Shelf| {
            let probe = Probe::new(&meaning.query, Kind::Query, &shelf.calibration);
            (floor(shelf, &probe, search.records, weighing), probe)
        };
        let probes: Vec<_> = shelves.iter().map(|shelf| shelf.as_deref().map(probe)).collect();
        let is_draft = meaning.passage.is_some();
        let is_centred = weighing == Weighing::Hybrid && search.records <= MOST_CENTRED;
        let centred = (is_draft || is_centred).then(|| {
            let (mut all, mut turns) = (Vec::new(), 0.0);
            for_each_held(search, &shelves, |_, unit, held| {
                all.extend(held);
                turns += f32::from(search.shapes()[unit].continues()) / search.records as f32;
            });
            let sample: Vec<_> = all.iter().copied().step_by(all.len() / SAMPLED + 1).collect();
            Centred::new(&meaning.query, meaning.passage.as_ref(), &any.calibration, &sample, turns)
        });
        let mut records = Vec::with_capacity(search.records);
        for_each_held(search, &shelves, |scope, unit, held| {
            let unit = unit as u32;
            let mut record =
                Compared { unit, likeness: None, is_item: false, is_close: false, gain: 0.0 };
            if let (Some((floor, probe)), Some(held)) = (&probes[scope], held) {
                // Whether a record answers a query at all does not depend on its company.
                let likeness = match &centred {
                    Some(centred) if is_draft => centred.likeness(held),
                    _ => probe.likeness(held),
                };
                let gain = match centred.as_ref().filter(|_| !is_draft) {
                    Some(centred) if held.is_note_of_many_parts() => centred.with_whole(held),
                    Some(centred) => centred.likeness(held).centred,
                    None => likeness.centred,
                };
                (record.likeness, record.is_item) = (Some(likeness), held.is_item());
                (record.is_close, record.gain) = match weighing {
                    Weighing::Hybrid => (likeness.centred >= *floor, gain),
                    Weighing::CloseNotes => (likeness.centred >= *floor && !held.is_item(), gain),
                    Weighing::Nearest => (true, likeness.plain),
                };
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
    let scale = search.idf(1) * length.sqrt();
    let cosines: Vec<_> = records.iter().map(|it| it.likeness.and(Some(it.gain))).collect();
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
        let weight = if shares > 1.0 { WEIGHT_OF_TURN } else { WEIGHT };
        record.gain = weight * scale * (sum / length).max(0.0);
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
