//! Fetching the postings of a query's terms from several scopes, in three round trips.

use std::ops::Range;

use super::block::{Block, Posting, Term, decode_postings};
use super::layout::{Keys, Manifest, Pending, Segment, incomplete};
use super::units::{Shape, Units};
use crate::model::Result;
use crate::storage::{Key, Partition, Reader};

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
    row: Vec<u8>,
}

/// Encoded postings, which count from the unit `range.start`. Long ones are in a row of their own.
struct Run<'a> {
    term: usize,
    range: Range<usize>,
    bytes: Result<&'a [u8], Key>,
}

/// The buckets of a segment that hold the terms, in order.
fn buckets(segment: &Segment, terms: &[Term]) -> Vec<u32> {
    let mut buckets: Vec<_> = terms.iter().map(|term| term.bucket(segment.spread)).collect();
    buckets.sort_unstable();
    buckets.dedup();
    buckets
}

impl Corpus {
    pub(crate) fn fetch(rows: &dyn Reader, partitions: &[Partition], terms: &[Term]) -> Result<Self> {
        let keys: Vec<_> = partitions.iter().map(|partition| Keys(*partition)).collect();
        let spans: Vec<_> = keys.iter().map(|keys| keys.pending_and_manifest()).collect();
        let mut pending_rows = rows.scan_many(&spans)?;
        let manifest = |rows: &mut Vec<(Key, Vec<u8>)>| Manifest::read(rows.pop().map(|(_, row)| row));
        let manifests = pending_rows.iter_mut().map(manifest).collect::<Result<Vec<_>>>()?;

        let segments =
            || keys.iter().zip(&manifests).flat_map(|(keys, all)| all.segments.iter().map(move |one| (keys, one)));
        let buckets: Vec<_> = segments().map(|(_, segment)| buckets(segment, terms)).collect();
        let mut wanted: Vec<_> = segments().map(|(keys, segment)| keys.units(segment.id)).collect();
        for ((keys, segment), buckets) in segments().zip(&buckets) {
            wanted.extend(buckets.iter().map(|bucket| keys.bucket(segment.id, *bucket)));
        }
        let mut unit_rows = rows.get_many(&wanted)?;
        let bucket_rows = unit_rows.split_off(buckets.len());
        let unit_bytes: usize = unit_rows.iter().flatten().map(Vec::len).sum();
        let (mut per_segment, mut bucket_rows) = (unit_rows.into_iter().zip(&buckets), &bucket_rows[..]);

        // The manifests are not trusted with an allocation, so the rows' sizes stand in for their counts.
        let most_units = unit_bytes / 2 + pending_rows.iter().map(Vec::len).sum::<usize>();
        let mut corpus =
            Self { shapes: Vec::with_capacity(most_units), postings: vec![Vec::new(); terms.len()], parts: Vec::new() };
        let mut runs = Vec::new();
        for (partition, ((keys, manifest), pending_rows)) in keys.iter().zip(&manifests).zip(&pending_rows).enumerate()
        {
            for (segment, (units, buckets)) in manifest.segments.iter().zip(&mut per_segment) {
                let range = corpus.add_part(partition, units.ok_or_else(incomplete)?)?;
                let own_rows = bucket_rows.split_off(..buckets.len()).unwrap_or_default();
                for (index, term) in terms.iter().enumerate() {
                    let row =
                        own_rows[buckets.partition_point(|bucket| *bucket < term.bucket(segment.spread))].as_ref();
                    if let Some(bytes) = row.map(|row| Block::read(row)?.find(*term)).transpose()?.flatten() {
                        let bytes =
                            if bytes.is_empty() { Err(keys.long_postings(segment.id, *term)) } else { Ok(bytes) };
                        runs.push(Run { term: index, range: range.clone(), bytes });
                    }
                }
            }
            let (mut units, mut removed) = (Vec::new(), Vec::new());
            for (_, row) in pending_rows {
                let (pending, start) = (Pending::read(row)?, corpus.shapes.len() + units.len());
                let range = start..start + pending.units.len();
                removed.extend(pending.removed);
                units.extend(pending.units);
                for (index, term) in terms.iter().enumerate() {
                    let run = |bytes| Run { term: index, range: range.clone(), bytes: Ok(bytes) };
                    runs.extend(pending.block.find(*term)?.map(run));
                }
            }
            let mut row = Vec::new();
            Units::encode(&units, &mut row);
            corpus.add_part(partition, row)?;
            corpus.kill(partition, &removed)?;
        }
        corpus.decode(rows, &runs)?;
        Ok(corpus)
    }

    fn add_part(&mut self, partition: usize, row: Vec<u8>) -> Result<Range<usize>> {
        let first = self.shapes.len();
        self.shapes.extend(Units::decode(&mut row.as_slice())?.shapes());
        self.parts.push(Part { first, partition, row });
        Ok(first..self.shapes.len())
    }

    fn kill(&mut self, partition: usize, seqs: &[u64]) -> Result<()> {
        for part in self.parts.iter().filter(|part| part.partition == partition) {
            let units = Units::decode(&mut part.row.as_slice())?;
            seqs.iter().flat_map(|seq| units.of_record(*seq)).for_each(|unit| self.shapes[part.first + unit].kill());
        }
        Ok(())
    }

    fn decode(&mut self, rows: &dyn Reader, runs: &[Run<'_>]) -> Result<()> {
        let long_keys: Vec<_> = runs.iter().filter_map(|run| run.bytes.as_ref().err().cloned()).collect();
        let long = rows.get_many(&long_keys)?;
        let mut long = long.iter();
        let mut encoded = Vec::with_capacity(runs.len());
        let mut most = vec![0; self.postings.len()];
        for run in runs {
            let bytes = run.bytes.as_ref().ok().copied().or_else(|| long.next()?.as_deref()).ok_or_else(incomplete)?;
            most[run.term] += bytes.len() / 2;
            encoded.push(bytes);
        }
        self.postings = most.into_iter().map(|most| vec![Posting::default(); most]).collect();
        let mut lengths = vec![0; self.postings.len()];
        for (run, bytes) in runs.iter().zip(encoded) {
            // Filling a slice keeps the length in a register, which pushing does not.
            let (shapes, first) = (&self.shapes[run.range.clone()], run.range.start as u32);
            let (postings, mut length) = (&mut self.postings[run.term][..], lengths[run.term]);
            decode_postings(bytes, shapes.len(), |posting| {
                postings[length] = Posting { unit: posting.unit + first, ..posting };
                length += usize::from(!shapes[posting.unit as usize].is_dead());
            })?;
            lengths[run.term] = length;
        }
        self.postings.iter_mut().zip(lengths).for_each(|(postings, length)| postings.truncate(length));
        Ok(())
    }

    /// Which of the partitions a unit is from, and its record's position in that log.
    pub(crate) fn address(&self, unit: usize) -> (usize, u64) {
        let part = &self.parts[self.parts.partition_point(|part| part.first <= unit) - 1];
        // The row was decoded when it was added.
        (part.partition, Units::decode(&mut part.row.as_slice()).map_or(0, |units| units.seq(unit - part.first)))
    }

    /// All the units of the record that `unit` is in.
    pub(crate) fn record_of(&self, unit: usize) -> Range<usize> {
        let first = self.shapes[..=unit].iter().rposition(|shape| shape.is_first()).unwrap_or(0);
        first..unit + 1 + self.shapes[unit + 1..].iter().take_while(|shape| !shape.is_first()).count()
    }
}

/// How many records each scope holds, counting those that have expired.
pub(crate) fn record_counts(rows: &dyn Reader, partitions: &[Partition]) -> Result<Vec<u64>> {
    let keys: Vec<_> = partitions.iter().map(|partition| Keys(*partition).manifest()).collect();
    rows.get_many(&keys)?.into_iter().map(|row| Ok(Manifest::read(row)?.records)).collect()
}
