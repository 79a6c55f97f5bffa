//! Fetching the postings of a query's terms from several scopes, in three round trips.

use std::collections::BTreeMap;
use std::ops::Range;

use super::block::{Block, Posting, Term, decode_postings};
use super::layout::{Keys, Manifest, Pending, Unit, decode_units, incomplete, kill};
use crate::model::Result;
use crate::storage::{Key, Partition, Reader, Span};

/// The part of some scopes' indexes that one query needs. Units are numbered across the scopes.
pub(crate) struct Corpus {
    pub(crate) units: Vec<Unit>,
    /// Which units are each partition's.
    ranges: Vec<Range<usize>>,
    /// For each term asked for, its postings in live units, in order.
    pub(crate) postings: Vec<Vec<Posting>>,
}

/// Encoded postings, which count from the unit `range.start`.
struct Run<'a> {
    term: usize,
    range: Range<usize>,
    bytes: Result<&'a [u8], Key>,
}

impl Corpus {
    pub(crate) fn fetch(rows: &dyn Reader, partitions: &[Partition], terms: &[Term]) -> Result<Self> {
        let keys: Vec<_> = partitions.iter().map(|partition| Keys(*partition)).collect();
        let spans: Vec<_> = keys.iter().map(|keys| Span::between(keys.manifest(), keys.all_pending().end)).collect();
        let mut pending_rows = rows.scan_many(&spans)?;
        let manifest = |rows: &mut Vec<(Key, Vec<u8>)>| Manifest::read((!rows.is_empty()).then(|| rows.remove(0).1));
        let manifests = pending_rows.iter_mut().map(manifest).collect::<Result<Vec<_>>>()?;

        let mut wanted = Vec::new();
        for (keys, manifest) in keys.iter().zip(&manifests) {
            for segment in &manifest.segments {
                let mut buckets: Vec<_> = terms.iter().map(|term| term.bucket(segment.bits)).collect();
                buckets.sort_unstable();
                buckets.dedup();
                wanted.extend(
                    buckets.into_iter().map(|bucket| keys.bucket(segment.id, bucket)).chain([keys.units(segment.id)]),
                );
            }
        }
        let fetched = rows.get_many(&wanted)?;
        let fetched: BTreeMap<_, _> =
            wanted.into_iter().zip(fetched).filter_map(|(key, row)| Some((key, row?))).collect();

        let mut corpus = Self { units: Vec::new(), ranges: Vec::new(), postings: vec![Vec::new(); terms.len()] };
        let mut runs = Vec::new();
        for ((keys, manifest), pending_rows) in keys.iter().zip(&manifests).zip(&pending_rows) {
            let first = corpus.units.len();
            for segment in &manifest.segments {
                let start = corpus.units.len();
                decode_units(
                    &mut fetched.get(&keys.units(segment.id)).ok_or_else(incomplete)?.as_slice(),
                    &mut corpus.units,
                )?;
                for (index, term) in terms.iter().enumerate() {
                    let bucket = fetched.get(&keys.bucket(segment.id, term.bucket(segment.bits)));
                    if let Some(bytes) = bucket.map(|row| Block::read(row)?.find(*term)).transpose()?.flatten() {
                        let bytes =
                            if bytes.is_empty() { Err(keys.long_postings(segment.id, *term)) } else { Ok(bytes) };
                        runs.push(Run { term: index, range: start..corpus.units.len(), bytes });
                    }
                }
            }
            for (_, row) in pending_rows {
                let (pending, start) = (Pending::read(row)?, corpus.units.len());
                pending.removed.iter().for_each(|seq| kill(&mut corpus.units[first..], *seq));
                corpus.units.extend(pending.units);
                for (index, term) in terms.iter().enumerate() {
                    runs.extend(pending.block.find(*term)?.map(|bytes| Run {
                        term: index,
                        range: start..corpus.units.len(),
                        bytes: Ok(bytes),
                    }));
                }
            }
            corpus.ranges.push(first..corpus.units.len());
        }
        corpus.decode(rows, &runs)?;
        Ok(corpus)
    }

    fn decode(&mut self, rows: &dyn Reader, runs: &[Run<'_>]) -> Result<()> {
        let long_keys: Vec<_> = runs.iter().filter_map(|run| run.bytes.as_ref().err().cloned()).collect();
        let long = rows.get_many(&long_keys)?;
        let mut long = long.iter();
        for run in runs {
            let bytes = run.bytes.as_ref().ok().copied().or_else(|| long.next()?.as_deref()).ok_or_else(incomplete)?;
            let (units, postings) = (&self.units[run.range.clone()], &mut self.postings[run.term]);
            postings.reserve(bytes.len() / 2);
            decode_postings(bytes, units.len(), |posting| {
                if !units[posting.unit as usize].is_dead() {
                    postings.push(Posting { unit: posting.unit + run.range.start as u32, ..posting });
                }
            })?;
        }
        Ok(())
    }

    /// Which of the partitions a unit is from.
    pub(crate) fn partition_of(&self, unit: usize) -> usize {
        self.ranges.partition_point(|range| range.end <= unit)
    }

    /// All the units of the record that `unit` is in.
    pub(crate) fn record_of(&self, unit: usize) -> Range<usize> {
        let first = self.units[..=unit].iter().rposition(|unit| unit.is_first()).unwrap_or(0);
        first..unit + 1 + self.units[unit + 1..].iter().take_while(|unit| !unit.is_first()).count()
    }
}

/// How many records each scope holds, counting those that have expired.
pub(crate) fn record_counts(rows: &dyn Reader, partitions: &[Partition]) -> Result<Vec<u64>> {
    let keys: Vec<_> = partitions.iter().map(|partition| Keys(*partition).manifest()).collect();
    rows.get_many(&keys)?.into_iter().map(|row| Ok(Manifest::read(row)?.records)).collect()
}
