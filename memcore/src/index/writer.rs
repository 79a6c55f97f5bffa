//! Updates the index. Each write appends one row, and rows are folded and merged in batches.

use std::collections::BTreeSet;
use std::ops::Range;

use super::block::{Block, BlockBuilder, BucketBits, ENTRY_BYTES, Term, decode_postings};
use super::document::{Document, TextTerms, terms_of};
use super::layout::{Keys, Manifest, Pending, Segment, incomplete, is_made_by};
use super::tokeniser::Tokeniser;
use super::units::{Unit, Units, mark_dead};
use crate::model::codec::Codec;
use crate::model::{Result, Version};
use crate::storage::{Partition, Staged};

/// Every query reads all pending rows, so they are folded at this many, or this size.
const PENDING_ROWS: usize = 32;
const PENDING_BYTES: usize = 64 << 10;
/// Segments are merged when this many of about one size have piled up.
const MERGE_FANOUT: usize = 4;
/// A segment of this many units is merged no further, which bounds the memory and time of a merge.
const LARGE_SEGMENT: usize = 1 << 15;
/// A bucket is about this size, and longer postings get a row of their own.
const BUCKET_BYTES: usize = 1500;
const LONG_POSTINGS_BYTES: usize = 512;
/// How many terms of a fact's earlier versions still lead to it. The latest are kept.
const FORMER_TERMS: usize = 1024;

/// Takes the `old` records out of the index and puts `new` in, as the log entry `seq` says. An
/// index that another tokeniser made is left alone, because the commit ends by rebuilding it.
pub(crate) fn replace(
    rows: &mut Staged<'_>,
    partition: Partition,
    seq: u64,
    old: &[(u64, Version)],
    new: Option<&Version>,
    terms: Option<&TextTerms>,
) -> Result<()> {
    let keys = Keys(partition);
    let stored = rows.reader().get(keys.manifest())?;
    let tokeniser = Tokeniser::of(rows.reader())?;
    if !stored.as_deref().map_or(Ok(true), |row| is_made_by(row, tokeniser))? {
        return Ok(());
    }
    let mut manifest = Manifest::read(stored, tokeniser)?;
    let mut document = new
        .map(|new| Document::new(tokeniser, seq, new, terms, manifest.last_turn))
        .unwrap_or_default();
    let is_indexed = !document.units.is_empty();

    let mut former = Vec::new();
    for (_, version) in old {
        let key = keys.former(version.header.fact);
        let earlier: Option<Vec<Term>> = rows.reader().load(key.clone())?;
        if earlier.is_some() {
            rows.delete(key);
        }
        if is_indexed {
            former.extend(
                terms_of(tokeniser, version)
                    .into_iter()
                    .chain(earlier.unwrap_or_default())
                    .filter(|term| !document.has(*term)),
            );
        }
    }
    let mut distinct = BTreeSet::new();
    former.retain(|term| distinct.len() < FORMER_TERMS && distinct.insert(*term));
    if let Some(new) = new.filter(|_| !former.is_empty()) {
        rows.put(keys.former(new.header.fact), &former);
        document.add_former(&former);
    }

    let mut row = old.iter().map(|(seq, _)| *seq).collect::<Vec<_>>().to_bytes();
    Units::encode(&document.units, &mut row);
    document.encode_block(&mut row);
    manifest.records = (manifest.records + u64::from(is_indexed)).saturating_sub(old.len() as u64);
    manifest.last_turn = if is_indexed { document.turn } else { manifest.last_turn };
    manifest.pending_rows += 1;
    manifest.pending_bytes += row.len();
    rows.put_bytes(keys.pending(seq), row);
    rows.put(keys.manifest(), &manifest);
    Ok(())
}

/// Folds the pending rows into a segment if there are enough. Call it once a commit.
pub(crate) fn fold(rows: &mut Staged<'_>, partition: Partition) -> Result<()> {
    let keys = Keys(partition);
    let stored = rows.reader().get(keys.manifest())?;
    let mut manifest = Manifest::read(stored, Tokeniser::of(rows.reader())?)?;
    if manifest.pending_rows < PENDING_ROWS && manifest.pending_bytes < PENDING_BYTES {
        return Ok(());
    }
    let pending_rows = rows.reader().scan(keys.all_pending())?;
    let pending =
        pending_rows.iter().map(|(_, row)| Pending::read(row)).collect::<Result<Vec<_>>>()?;
    let removed: BTreeSet<u64> =
        pending.iter().flat_map(|pending| pending.removed.iter().copied()).collect();
    let kept = segments_to_keep(
        &manifest.segments,
        pending.iter().map(|pending| pending.units.len()).sum(),
    );

    let mut merger = Merger::default();
    let mut first = 0;
    for (position, segment) in std::mem::take(&mut manifest.segments).into_iter().enumerate() {
        let removed_here: Vec<_> =
            removed.range(first..).take_while(|seq| **seq <= segment.last).collect();
        first = segment.last + 1;
        if position < kept && removed_here.is_empty() {
            manifest.segments.push(segment);
            continue;
        }
        let row = rows.reader().get(keys.units(segment.id))?.ok_or_else(incomplete)?;
        let mut units = Units::decode(&mut row.as_slice())?.to_vec();
        removed_here.into_iter().for_each(|seq| mark_dead(&mut units, *seq));
        if position >= kept {
            merger.take_segment(rows, keys, segment, &units)?;
        } else if units.iter().filter(|unit| unit.shape.is_dead()).count() * 2 > units.len() {
            let mut alone = Merger::default();
            alone.take_segment(rows, keys, segment, &units)?;
            alone.write(rows, keys, &mut manifest);
        } else {
            put_units(rows, keys, segment.id, &units);
            manifest.segments.push(segment);
        }
    }
    for Pending { units, block, .. } in pending {
        if units.first().is_some_and(|unit| !removed.contains(&unit.seq)) {
            let new_numbers = merger.take_units(&units);
            block.terms().try_for_each(|entry| {
                entry
                    .and_then(|(term, postings)| merger.take_postings(term, postings, &new_numbers))
            })?;
        }
    }
    merger.write(rows, keys, &mut manifest);

    pending_rows.into_iter().for_each(|(key, _)| rows.delete(key));
    (manifest.pending_rows, manifest.pending_bytes) = (0, 0);
    rows.put(keys.manifest(), &manifest);
    Ok(())
}

/// Returns how many of the oldest segments stay as they are when `new_units` are folded in.
fn segments_to_keep(segments: &[Segment], mut new_units: usize) -> usize {
    let tier = |units: usize| (units / PENDING_ROWS).max(1).ilog(MERGE_FANOUT);
    let mut kept = segments.len();
    loop {
        let is_peer = |segment: &&Segment| {
            segment.units < LARGE_SEGMENT && tier(segment.units) <= tier(new_units)
        };
        let peers = segments[..kept].iter().rev().take_while(is_peer).count();
        if peers + 1 < MERGE_FANOUT {
            return kept;
        }
        new_units +=
            segments[kept - peers..kept].iter().map(|segment| segment.units).sum::<usize>();
        kept -= peers;
    }
}

fn put_units(rows: &mut Staged<'_>, keys: Keys, segment: u32, units: &[Unit]) {
    let mut row = Vec::new();
    Units::encode(units, &mut row);
    rows.put_bytes(keys.units(segment), row);
}

/// Gathers live units and their postings, oldest first, into one new segment.
#[derive(Default)]
struct Merger {
    units: Vec<Unit>,
    postings: Vec<u8>,
    runs: Vec<Run>,
}

/// One source's postings of a term, already numbered for the new segment.
struct Run {
    term: Term,
    /// Where they are in [`Merger::postings`]. The first lacks its gap, which depends on the run
    /// before it.
    bytes: Range<u32>,
    first_unit: u32,
    last_unit: u32,
}

impl Merger {
    /// Appends the live units. Returns each unit's number in the new segment, or `None` if it is
    /// dead.
    fn take_units(&mut self, units: &[Unit]) -> Vec<Option<u32>> {
        let renumber = |unit: &Unit| {
            (!unit.shape.is_dead()).then(|| {
                self.units.push(*unit);
                self.units.len() as u32 - 1
            })
        };
        units.iter().map(renumber).collect()
    }

    fn take_postings(
        &mut self,
        term: Term,
        encoded: &[u8],
        new_numbers: &[Option<u32>],
    ) -> Result<()> {
        let start = self.postings.len() as u32;
        let mut units: Option<(u32, u32)> = None;
        decode_postings(encoded, new_numbers.len(), |posting| {
            let Some(unit) = new_numbers[posting.unit as usize] else { return };
            match &mut units {
                Some((_, last)) => {
                    (unit - std::mem::replace(last, unit)).encode(&mut self.postings)
                }
                None => units = Some((unit, unit)),
            }
            self.postings.push(posting.counts);
        })?;
        let bytes = start..self.postings.len() as u32;
        let run = |(first_unit, last_unit)| Run { term, bytes, first_unit, last_unit };
        self.runs.extend(units.map(run));
        Ok(())
    }

    /// Copies a segment's live units and postings, and deletes the segment's rows.
    fn take_segment(
        &mut self,
        rows: &mut Staged<'_>,
        keys: Keys,
        segment: Segment,
        units: &[Unit],
    ) -> Result<()> {
        let new_numbers = self.take_units(units);
        let mut long = Vec::new();
        for (key, row) in rows.reader().scan(keys.all_buckets(segment.id))? {
            for entry in Block::read(&row)?.terms() {
                match entry? {
                    (term, []) => long.push(term),
                    (term, postings) => self.take_postings(term, postings, &new_numbers)?,
                }
            }
            rows.delete(key);
        }
        let long_keys: Vec<_> =
            long.iter().map(|term| keys.long_postings(segment.id, *term)).collect();
        for (term, row) in long.into_iter().zip(rows.reader().get_many(&long_keys)?) {
            self.take_postings(term, &row.ok_or_else(incomplete)?, &new_numbers)?;
        }
        long_keys.into_iter().chain([keys.units(segment.id)]).for_each(|key| rows.delete(key));
        Ok(())
    }

    fn write(mut self, rows: &mut Staged<'_>, keys: Keys, manifest: &mut Manifest) {
        let Some(last) = self.units.last() else {
            return;
        };
        let id = manifest.next_segment;
        self.runs
            .sort_unstable_by_key(|run| u128::from(run.term.0) << 32 | u128::from(run.first_unit));
        let mut short = Vec::new();
        let mut entries = Vec::new();
        for same in self.runs.chunk_by(|one, other| one.term == other.term) {
            let (term, start, mut previous) = (same[0].term, short.len(), 0);
            for Run { bytes, first_unit, last_unit, .. } in same {
                (first_unit - previous).encode(&mut short);
                short.extend_from_slice(&self.postings[bytes.start as usize..bytes.end as usize]);
                previous = *last_unit;
            }
            if short.len() - start > LONG_POSTINGS_BYTES {
                rows.put_bytes(keys.long_postings(id, term), short.split_off(start));
            }
            entries.push((term, start..short.len()));
        }

        let bits = |entries: &[(Term, Range<usize>)]| {
            let bytes: usize = entries.iter().map(|(_, range)| ENTRY_BYTES + range.len()).sum();
            (bytes / BUCKET_BYTES).max(1).next_power_of_two().ilog2() as u8
        };
        let (anchors, words) =
            entries.split_at(entries.partition_point(|(term, _)| term.is_anchor()));
        let bucket_bits = BucketBits { anchors: bits(anchors), words: bits(words) };
        for bucket in
            entries.chunk_by(|one, other| one.0.bucket(bucket_bits) == other.0.bucket(bucket_bits))
        {
            let mut block = BlockBuilder::default();
            let mut row = Vec::new();
            bucket.iter().for_each(|(term, range)| block.push(*term, &short[range.clone()]));
            block.finish(&mut row);
            rows.put_bytes(keys.bucket(id, bucket[0].0.bucket(bucket_bits)), row);
        }
        put_units(rows, keys, id, &self.units);
        manifest.segments.push(Segment {
            id,
            bucket_bits,
            units: self.units.len(),
            last: last.seq,
        });
        manifest.next_segment = id.wrapping_add(1);
    }
}
