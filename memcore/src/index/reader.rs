//! Fetching the postings of a query's terms from several scopes, in three round trips.

use std::ops::Range;

use super::block::{Block, Posting, Term, decode_postings};
use super::layout::{Keys, Manifest, Pending, Segment, incomplete};
use super::units::{Positions, Shape, Units};
use crate::model::Result;
use crate::storage::{Key, Partition, Reader, Row};

/// A manifest's counts are not trusted with a larger allocation.
const MOST_RESERVED_UNITS: usize = 1 << 22;

/// The part of some scopes' indexes that one query needs. Units are numbered across the scopes.
pub(crate) struct Corpus {
    pub(crate) shapes: Vec<Shape>,
    /// For each term asked for, its postings in live units, in order.
    pub(crate) postings: Vec<Vec<Posting>>,
    parts: Vec<Part>,
}

/// The units of one segment, or of one scope's pending rows.
struct Part {
    first: usize,
    partition: usize,
    positions: Positions,
}

/// One term's encoded postings in one part, which count from the unit `units.start`.
struct Run {
    term: usize,
    units: Range<usize>,
    bytes: Encoded,
}

enum Encoded {
    /// Where they are among the short ones.
    Short(Range<usize>),
    /// The row that they have to themselves.
    Long(Key),
}

/// What a row is fetched for. A segment's units come before its buckets.
enum Purpose<'a> {
    Units,
    /// With the terms that it could hold, and their positions in the query.
    Bucket {
        segment: u32,
        terms: &'a [(Term, usize)],
    },
}

/// A corpus whose postings are not yet decoded.
struct Gathering<'a> {
    terms: &'a [Term],
    corpus: Corpus,
    runs: Vec<Run>,
    short: Vec<u8>,
    /// The scopes whose pending rows have been added.
    scopes_done: usize,
}

impl Gathering<'_> {
    fn add_part(&mut self, partition: usize, mut row: &[u8]) -> Result<Range<usize>> {
        let (first, units) = (self.corpus.shapes.len(), Units::decode(&mut row)?);
        self.corpus.shapes.extend(units.shapes());
        self.corpus.parts.push(Part { first, partition, positions: units.positions() });
        Ok(first..self.corpus.shapes.len())
    }

    fn add_short(&mut self, term: usize, units: Range<usize>, bytes: &[u8]) {
        let start = self.short.len();
        self.short.extend_from_slice(bytes);
        self.runs.push(Run { term, units, bytes: Encoded::Short(start..self.short.len()) });
    }

    /// Adds the pending rows of each of these scopes that is not done. They follow its segments.
    fn finish_scopes(&mut self, pending_rows: &[Vec<Row>]) -> Result<()> {
        for (partition, rows) in pending_rows.iter().enumerate().skip(self.scopes_done) {
            let (mut units, mut removed, mut row) = (Vec::new(), Vec::new(), Vec::new());
            for (_, row) in rows {
                let (pending, start) =
                    (Pending::read(row)?, self.corpus.shapes.len() + units.len());
                for (index, term) in self.terms.iter().enumerate() {
                    if let Some(bytes) = pending.block.find(*term)? {
                        self.add_short(index, start..start + pending.units.len(), bytes);
                    }
                }
                removed.extend(pending.removed);
                units.extend(pending.units);
            }
            Units::encode(&units, &mut row);
            self.add_part(partition, &row)?;
            let Corpus { shapes, parts, .. } = &mut self.corpus;
            for part in parts.iter().filter(|part| part.partition == partition) {
                let dying = removed.iter().flat_map(|seq| part.positions.of_record(*seq));
                dying.for_each(|unit| shapes[part.first + unit].kill());
            }
        }
        self.scopes_done = pending_rows.len();
        Ok(())
    }

    fn decode(self, rows: &dyn Reader) -> Result<Corpus> {
        let Self { terms, mut corpus, runs, short, .. } = self;
        let long_key =
            |run: &Run| if let Encoded::Long(key) = &run.bytes { Some(key.clone()) } else { None };
        let long = rows.get_many(&runs.iter().filter_map(long_key).collect::<Vec<_>>())?;
        let (mut long, mut encoded, mut most) =
            (long.iter(), Vec::with_capacity(runs.len()), vec![0; terms.len()]);
        for run in &runs {
            let bytes = match &run.bytes {
                Encoded::Short(range) => &short[range.clone()],
                Encoded::Long(_) => {
                    long.next().and_then(Option::as_deref).ok_or_else(incomplete)?
                }
            };
            most[run.term] += bytes.len() / 2;
            encoded.push(bytes);
        }
        corpus.postings = most.into_iter().map(|most| vec![Posting::default(); most]).collect();
        let mut lengths = vec![0; terms.len()];
        for (run, bytes) in runs.iter().zip(encoded) {
            // Filling a slice keeps the length in a register, which pushing does not.
            let (shapes, first) = (&corpus.shapes[run.units.clone()], run.units.start as u32);
            let (postings, mut length) = (&mut corpus.postings[run.term][..], lengths[run.term]);
            decode_postings(bytes, shapes.len(), |posting| {
                postings[length] = Posting { unit: posting.unit + first, ..posting };
                length += usize::from(!shapes[posting.unit as usize].is_dead());
            })?;
            lengths[run.term] = length;
        }
        corpus
            .postings
            .iter_mut()
            .zip(lengths)
            .for_each(|(postings, length)| postings.truncate(length));
        Ok(corpus)
    }
}

impl Corpus {
    pub(crate) fn fetch(
        rows: &dyn Reader,
        partitions: &[Partition],
        terms: &[Term],
    ) -> Result<Self> {
        let keys: Vec<_> = partitions.iter().map(|partition| Keys(*partition)).collect();
        let mut pending_rows = rows
            .scan_many(&keys.iter().map(|keys| keys.pending_and_manifest()).collect::<Vec<_>>())?;

        // A bucket is a range of terms, so in this order the terms of one are adjacent.
        let mut sorted: Vec<_> = terms.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        let (mut wanted, mut purposes, mut units) = (Vec::new(), Vec::new(), 0usize);
        for (partition, (keys, pending_rows)) in keys.iter().zip(&mut pending_rows).enumerate() {
            let manifest = Manifest::read(pending_rows.pop().map(|(_, row)| row))?;
            units = units.saturating_add(pending_rows.len());
            for Segment { id, spread, units: count, .. } in manifest.segments {
                units = units.saturating_add(count);
                wanted.push(keys.units(id));
                purposes.push((partition, Purpose::Units));
                for terms in
                    sorted.chunk_by(|one, other| one.0.bucket(spread) == other.0.bucket(spread))
                {
                    wanted.push(keys.bucket(id, terms[0].0.bucket(spread)));
                    purposes.push((partition, Purpose::Bucket { segment: id, terms }));
                }
            }
        }

        let shapes = Vec::with_capacity(units.min(MOST_RESERVED_UNITS));
        let corpus = Self { shapes, postings: Vec::new(), parts: Vec::new() };
        let mut gathering =
            Gathering { terms, corpus, runs: Vec::new(), short: Vec::new(), scopes_done: 0 };
        let mut units = 0..0;
        rows.visit_many(&wanted, &mut |index, row| {
            match (&purposes[index], row) {
                ((partition, Purpose::Units), row) => {
                    gathering.finish_scopes(&pending_rows[..*partition])?;
                    units = gathering.add_part(*partition, row.ok_or_else(incomplete)?)?;
                }
                ((partition, Purpose::Bucket { segment, terms }), Some(row)) => {
                    let block = Block::read(row)?;
                    for &(term, index) in *terms {
                        match block.find(term)? {
                            Some([]) => {
                                let bytes =
                                    Encoded::Long(keys[*partition].long_postings(*segment, term));
                                gathering.runs.push(Run {
                                    term: index,
                                    units: units.clone(),
                                    bytes,
                                });
                            }
                            Some(bytes) => gathering.add_short(index, units.clone(), bytes),
                            None => {}
                        }
                    }
                }
                (_, None) => {}
            }
            Ok(())
        })?;
        gathering.finish_scopes(&pending_rows)?;
        gathering.decode(rows)
    }

    /// Which of the partitions a unit is from, and its record's position in that log.
    pub(crate) fn address(&self, unit: usize) -> (usize, u64) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= unit) - 1];
        (part.partition, part.positions.seq(unit - part.first))
    }

    /// All the units of the record that `unit` is in.
    pub(crate) fn record_of(&self, unit: usize) -> Range<usize> {
        let first = self.shapes[..=unit].iter().rposition(|shape| shape.is_first()).unwrap_or(0);
        first
            ..unit
                + 1
                + self.shapes[unit + 1..].iter().take_while(|shape| !shape.is_first()).count()
    }
}

/// How many records each scope holds, counting those that have expired.
pub(crate) fn record_counts(rows: &dyn Reader, partitions: &[Partition]) -> Result<Vec<u64>> {
    let keys: Vec<_> = partitions.iter().map(|partition| Keys(*partition).manifest()).collect();
    rows.get_many(&keys)?.into_iter().map(|row| Ok(Manifest::read(row)?.records)).collect()
}
