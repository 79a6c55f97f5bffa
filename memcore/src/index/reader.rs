//! Fetching the postings of a query's terms from several scopes, in two round trips.

use std::ops::Range;

use super::block::{Block, Posting, Term, decode_postings};
use super::layout::{Keys, Manifest, Pending, Segment, incomplete};
use super::tokeniser::Tokeniser;
use super::units::{Positions, Shape, Units};
use crate::model::Result;
use crate::storage::{Key, Partition, Reader, Row};

/// The most units to preallocate. A corrupt count in a manifest must not cause a huge allocation.
const MOST_RESERVED_UNITS: usize = 1 << 22;

/// The part of some scopes' indexes that one query needs. Units are numbered across the scopes.
#[derive(Default)]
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

/// One term's encoded postings in one part. Their unit numbers are relative to `units.start`.
struct Run {
    term: usize,
    units: Range<usize>,
    bytes: Encoded,
}

enum Encoded {
    /// The range of the postings in the shared buffer of short postings.
    Short(Range<usize>),
    /// The key of the separate row that holds the postings.
    Long(Key),
}

/// Why a row is fetched. A segment's units row is always fetched before its buckets.
enum Purpose<'a> {
    Units,
    /// A bucket, with the query terms that it could hold and their positions in the query.
    Bucket {
        segment: u32,
        terms: &'a [(Term, usize)],
    },
}

/// A corpus whose postings are not yet decoded.
struct CorpusBuilder<'a> {
    terms: &'a [Term],
    corpus: Corpus,
    runs: Vec<Run>,
    short: Vec<u8>,
    /// The number of scopes whose pending rows have been added.
    scopes_done: usize,
}

impl CorpusBuilder<'_> {
    fn add_part(&mut self, partition: usize, mut row: &[u8]) -> Result<Range<usize>> {
        let first = self.corpus.shapes.len();
        let units = Units::decode(&mut row)?;
        self.corpus.shapes.extend(units.shapes());
        self.corpus.parts.push(Part { first, partition, positions: units.positions() });
        Ok(first..self.corpus.shapes.len())
    }

    fn add_short(&mut self, term: usize, units: Range<usize>, bytes: &[u8]) {
        let start = self.short.len();
        self.short.extend_from_slice(bytes);
        self.runs.push(Run { term, units, bytes: Encoded::Short(start..self.short.len()) });
    }

    /// Adds the pending rows of each of these scopes, unless they have been added already. A
    /// scope's pending units must follow the units of its segments.
    fn finish_scopes(&mut self, pending_rows: &[Vec<Row>]) -> Result<()> {
        for (partition, rows) in pending_rows.iter().enumerate().skip(self.scopes_done) {
            let mut units = Vec::new();
            let mut removed = Vec::new();
            let mut row = Vec::new();
            for (_, row) in rows {
                let pending = Pending::read(row)?;
                let start = self.corpus.shapes.len() + units.len();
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
            for part in parts.iter().rev().take_while(|part| part.partition == partition) {
                let removed_units = removed.iter().flat_map(|seq| part.positions.of_record(*seq));
                removed_units.for_each(|unit| shapes[part.first + unit].mark_dead());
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
        let mut long = long.iter();
        let mut encoded = Vec::with_capacity(runs.len());
        let mut most = vec![0; terms.len()];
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
            let shapes = &corpus.shapes[run.units.clone()];
            let first = run.units.start as u32;
            let postings = &mut corpus.postings[run.term][..];
            let mut length = lengths[run.term];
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

        let tokeniser = Tokeniser::of(rows)?;

        // A bucket covers a range of terms, so sorting makes each bucket's terms adjacent.
        let mut sorted: Vec<_> = terms.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        let mut wanted = Vec::new();
        let mut purposes = Vec::new();
        let mut units = 0usize;
        for (partition, (keys, pending_rows)) in keys.iter().zip(&mut pending_rows).enumerate() {
            let manifest = Manifest::read(pending_rows.pop().map(|(_, row)| row), tokeniser)?;
            units = units.saturating_add(pending_rows.len());
            for Segment { id, bucket_bits, units: count, .. } in manifest.segments {
                units = units.saturating_add(count);
                wanted.push(keys.units(id));
                // Only a bucket says which terms have rows of their own, and that would be too late.
                rows.anticipate_keys(terms.iter().map(|term| keys.long_postings(id, *term)));
                purposes.push((partition, Purpose::Units));
                for terms in sorted
                    .chunk_by(|one, other| one.0.bucket(bucket_bits) == other.0.bucket(bucket_bits))
                {
                    wanted.push(keys.bucket(id, terms[0].0.bucket(bucket_bits)));
                    purposes.push((partition, Purpose::Bucket { segment: id, terms }));
                }
            }
        }

        let shapes = Vec::with_capacity(units.min(MOST_RESERVED_UNITS));
        let corpus = Self { shapes, postings: Vec::new(), parts: Vec::new() };
        let mut builder =
            CorpusBuilder { terms, corpus, runs: Vec::new(), short: Vec::new(), scopes_done: 0 };
        let mut units = 0..0;
        rows.visit_many(&wanted, &mut |index, row| {
            match (&purposes[index], row) {
                ((partition, Purpose::Units), row) => {
                    builder.finish_scopes(&pending_rows[..*partition])?;
                    units = builder.add_part(*partition, row.ok_or_else(incomplete)?)?;
                }
                ((partition, Purpose::Bucket { segment, terms }), Some(row)) => {
                    let block = Block::read(row)?;
                    for &(term, index) in *terms {
                        match block.find(term)? {
                            Some([]) => {
                                let bytes =
                                    Encoded::Long(keys[*partition].long_postings(*segment, term));
                                builder.runs.push(Run { term: index, units: units.clone(), bytes });
                            }
                            Some(bytes) => builder.add_short(index, units.clone(), bytes),
                            None => {}
                        }
                    }
                }
                (_, None) => {}
            }
            Ok(())
        })?;
        builder.finish_scopes(&pending_rows)?;
        builder.decode(rows)
    }

    /// Has what every search of these scopes reads first come with the next round trip.
    pub(crate) fn anticipate(rows: &dyn Reader, partitions: &[Partition]) {
        rows.anticipate(|| Self::fetch(rows, partitions, &[]));
        rows.anticipate(|| record_counts(rows, partitions));
    }

    /// Appends the units of the scope `at` an index in `other`, as the scope at `partition`.
    /// Returns the numbers that they have in `other`.
    pub(super) fn append(&mut self, other: &Self, at: usize, partition: usize) -> Range<usize> {
        let [low, high] =
            [at, at + 1].map(|at| other.parts.partition_point(|it| it.partition < at));
        let start_of =
            |part: usize| other.parts.get(part).map_or(other.shapes.len(), |it| it.first);
        let units = start_of(low)..start_of(high);
        for part in &other.parts[low..high] {
            let first = self.shapes.len() + part.first - units.start;
            self.parts.push(Part { first, partition, positions: part.positions.clone() });
        }
        self.shapes.extend_from_slice(&other.shapes[units.clone()]);
        units
    }

    /// Returns the index of the unit's partition, and its record's position in that partition's
    /// log.
    pub(crate) fn address(&self, unit: usize) -> (usize, u64) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= unit) - 1];
        (part.partition, part.positions.seq(unit - part.first))
    }

    /// Calls `visit` with the [`address`](Self::address) and the first unit of each live record, in
    /// order.
    pub(crate) fn for_each_record(&self, mut visit: impl FnMut(usize, u64, usize)) {
        let ends = self.parts.iter().skip(1).map(|part| part.first).chain([self.shapes.len()]);
        for (part, end) in self.parts.iter().zip(ends) {
            for (unit, shape) in self.shapes[part.first..end].iter().enumerate() {
                if shape.is_first() && !shape.is_dead() {
                    visit(part.partition, part.positions.seq(unit), part.first + unit);
                }
            }
        }
    }

    /// Returns all the units of the record that `unit` is in.
    pub(crate) fn record_of(&self, unit: usize) -> Range<usize> {
        let first = self.shapes[..=unit].iter().rposition(|shape| shape.is_first()).unwrap_or(0);
        first
            ..unit
                + 1
                + self.shapes[unit + 1..].iter().take_while(|shape| !shape.is_first()).count()
    }
}

/// Returns how many records each scope holds, counting those that have expired.
pub(crate) fn record_counts(rows: &dyn Reader, partitions: &[Partition]) -> Result<Vec<u64>> {
    let keys: Vec<_> = partitions.iter().map(|partition| Keys(*partition).manifest()).collect();
    let (manifests, tokeniser) = (rows.get_many(&keys)?, Tokeniser::of(rows)?);
    manifests.into_iter().map(|row| Ok(Manifest::read(row, tokeniser)?.records)).collect()
}
