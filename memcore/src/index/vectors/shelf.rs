//! A shelf as it is held in memory, and the comparison of a text with what is on it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::calibration::{Calibration, LEAST_LENGTH};
use super::direction::{Direction, scale_of};
use super::embedder::{Embedder, Kind};
use super::layout::{self, Head, INDEX, Keys, damaged};
use crate::model::codec::Codec;
use crate::model::{Arrange, Result};
use crate::storage::{Partition, Reader, lock};

/// An embedder keeps this much of the shelves that were last searched, and always the latest.
const CACHE_BYTES: usize = 512 << 20;
const BLOCKS_READ: usize = 256;

/// One model's vectors in one scope.
pub(crate) struct Shelf {
    sum: u64,
    pub(crate) calibration: Calibration,
    blocks: Vec<Arc<Block>>,
    bytes: usize,
}

struct Block {
    number: u64,
    digest: u64,
    records: Vec<Slot>,
    measures: Vec<Measure>,
    values: Vec<i8>,
}

struct Slot {
    seq: u64,
    id: [u8; 8],
    is_item: bool,
    vectors: Range<u32>,
}

/// What turns one product with a stored vector into both of its cosines.
struct Measure {
    scale: f32,
    /// Its product with the mean of passages, and with that of queries.
    along: [f32; 2],
    /// One over its distance from the mean of passages.
    centred_scale: f32,
}

pub(super) fn centred_scale(square: f32, along_mean: f32, mean_square: f32) -> f32 {
    (square - 2.0 * along_mean + mean_square).max(LEAST_LENGTH * LEAST_LENGTH).sqrt().recip()
}

impl Block {
    fn read(number: u64, digest: u64, row: &[u8], calibration: &Calibration) -> Result<Self> {
        if layout::digest_of_block(number, row) != digest {
            return Err(damaged());
        }
        let size = calibration.dimensions();
        let (mut records, mut values) = (Vec::new(), Vec::with_capacity(row.len()));
        for entry in layout::decode_block(number, row)? {
            if !entry.has_vectors() || !entry.values.0.len().is_multiple_of(size) {
                return Err(damaged());
            }
            let first = (values.len() / size) as u32;
            values.extend(entry.values.0);
            let vectors = first..(values.len() / size) as u32;
            records.push(Slot { seq: entry.seq, id: entry.id, is_item: entry.is_item, vectors });
        }
        let means = [&calibration.passages, &calibration.queries];
        let mean_square = means[0].dot(means[0]);
        let measure = |stored: &[i8]| {
            let scale = scale_of(stored);
            let along = means.map(|mean| mean.dot_stored(stored) * scale);
            Measure { scale, along, centred_scale: centred_scale(1.0, along[0], mean_square) }
        };
        let measures = values.chunks(size.max(1)).map(measure).collect();
        Ok(Self { number, digest, records, measures, values })
    }
}

impl Shelf {
    /// Reads a shelf that the scope has, but for the blocks that `known` shares with it.
    pub(crate) fn read(
        rows: &dyn Reader,
        partition: Partition,
        model: &str,
        known: Option<&Self>,
    ) -> Result<Self> {
        let keys = Keys::new(partition, model);
        let head: Head = rows.load(keys.head())?.ok_or_else(damaged)?;
        let calibration: Calibration = rows.load(keys.calibration())?.ok_or_else(damaged)?;
        let known =
            known.filter(|it| it.calibration == calibration).map_or(&[][..], |it| &it.blocks);
        let mut sum = layout::digest_of_calibration(&calibration);
        let (mut blocks, mut unread) = (Vec::new(), Vec::new());
        for (key, digest) in rows.load_span::<u64>(keys.digests())? {
            let number = u64::from_be_bytes(key.tail()?);
            sum ^= digest;
            match known.binary_search_by_key(&number, |block| block.number) {
                Ok(at) if known[at].digest == digest => blocks.push(known[at].clone()),
                _ => unread.push((number, digest)),
            }
        }
        if sum != head.sum {
            return Err(damaged());
        }
        for batch in unread.chunks(BLOCKS_READ) {
            let wanted: Vec<_> = batch.iter().map(|(number, _)| keys.block(*number)).collect();
            rows.visit_many(&wanted, &mut |at, row| {
                let ((number, digest), row) = (batch[at], row.ok_or_else(damaged)?);
                blocks.push(Arc::new(Block::read(number, digest, row, &calibration)?));
                Ok(())
            })?;
        }
        blocks.arrange_by_key(|block| block.number);
        let held = blocks.iter().map(|it| it.values.capacity() + 48 * it.measures.len());
        let bytes = held.sum::<usize>() + 6 * calibration.dimensions();
        Ok(Self { sum, calibration, blocks, bytes })
    }

    /// Returns the number of rows that hold it.
    pub(crate) fn rows(&self) -> usize {
        2 + 2 * self.blocks.len()
    }

    /// Returns its records, in the order of the log.
    pub(crate) fn records(&self) -> impl Iterator<Item = Held<'_>> {
        self.blocks.iter().flat_map(|block| block.records.iter().map(|slot| Held { block, slot }))
    }
}

/// One record's vectors on a shelf.
#[derive(Clone, Copy)]
pub(crate) struct Held<'a> {
    block: &'a Block,
    slot: &'a Slot,
}

impl<'a> Held<'a> {
    pub(crate) fn seq(self) -> u64 {
        self.slot.seq
    }

    pub(crate) fn id(self) -> [u8; 8] {
        self.slot.id
    }

    pub(crate) fn is_item(self) -> bool {
        self.slot.is_item
    }

    pub(crate) fn is_note_of_many_parts(self) -> bool {
        !self.slot.is_item && self.slot.vectors.len() > 1
    }

    fn vectors(self, size: usize) -> impl Iterator<Item = (&'a [i8], &'a Measure)> {
        let block = self.block;
        let at = self.slot.vectors.clone().map(|at| at as usize);
        at.map(move |at| (&block.values[at * size..][..size], &block.measures[at]))
    }

    /// Returns its vectors, each with what scales it to the length 1.
    pub(super) fn scaled(self, size: usize) -> impl Iterator<Item = (&'a [i8], f32)> {
        self.vectors(size).map(|(stored, measure)| (stored, measure.scale))
    }

    /// Returns the direction of its first passage.
    pub(crate) fn opening(self, calibration: &Calibration) -> Direction {
        let first = self.vectors(calibration.dimensions()).take(1).flat_map(|(stored, _)| stored);
        Direction::of(&first.map(|value| f32::from(*value)).collect::<Vec<_>>())
    }
}

/// How like a record a text is, by the record's nearest vector.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Likeness {
    /// The cosine once the means are taken away. Unrelated texts have about 0.
    pub(crate) centred: f32,
    /// The cosine of the vectors as the model gave them.
    pub(crate) plain: f32,
    /// The position of the nearest vector among the record's.
    pub(crate) vector: u32,
}

impl Likeness {
    pub(super) fn keep_nearest(&mut self, other: Self) {
        // Two texts are not alike just because both are far from the mean.
        let centred = other.centred.min(other.plain);
        if centred > self.centred {
            (self.centred, self.vector) = (centred, other.vector);
        }
        self.plain = self.plain.max(other.plain);
    }
}

/// A text's vector, ready to compare with those of shelves that have one calibration.
pub(crate) struct Probe<'a> {
    direction: &'a Direction,
    kind: Kind,
    offset: f32,
    scale: f32,
    /// Its centred cosine with nonsense.
    pub(crate) nonsense: f32,
}

impl<'a> Probe<'a> {
    /// The direction must have as many dimensions as the calibration.
    pub(crate) fn new(direction: &'a Direction, kind: Kind, calibration: &Calibration) -> Self {
        let mean = calibration.mean(kind);
        let scale = centred_scale(direction.dot(direction), direction.dot(mean), mean.dot(mean));
        let centred_along = |other| direction.dot(other) - mean.dot(other);
        let nonsense = centred_along(&calibration.nonsense) * scale;
        Self { direction, kind, offset: centred_along(&calibration.passages), scale, nonsense }
    }

    pub(crate) fn likeness(&self, held: Held<'_>) -> Likeness {
        self.likeness_of_first(held, usize::MAX)
    }

    /// Compares with only the first `count` of the record's vectors.
    pub(crate) fn likeness_of_first(&self, held: Held<'_>, count: usize) -> Likeness {
        let mut best = Likeness { centred: f32::MIN, plain: f32::MIN, vector: 0 };
        let vectors = held.vectors(self.direction.dimensions()).take(count);
        for (vector, (stored, measure)) in (0..).zip(vectors) {
            let plain = self.direction.dot_stored(stored) * measure.scale;
            let along = measure.along[usize::from(self.kind == Kind::Query)];
            let centred = (plain - along - self.offset) * self.scale * measure.centred_scale;
            best.keep_nearest(Likeness { centred, plain, vector });
        }
        best
    }
}

/// The shelves that an embedder has searched. One is used only if the reader's own rows have its
/// digest, so it holds nothing that the reader could not read.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<Partition, (Arc<Shelf>, Instant)>>);

impl Cache {
    fn get(&self, partition: Partition) -> Option<Arc<Shelf>> {
        let mut shelves = lock(&self.0);
        let (shelf, used) = shelves.get_mut(&partition)?;
        *used = Instant::now();
        Some(shelf.clone())
    }

    fn keep(&self, partition: Partition, shelf: Arc<Shelf>, in_use_since: Instant) {
        let mut shelves = lock(&self.0);
        shelves.insert(partition, (shelf, Instant::now()));
        if shelves.values().map(|(shelf, _)| shelf.bytes).sum::<usize>() > CACHE_BYTES {
            let mut uses: Vec<_> = shelves.values().map(|(_, used)| *used).collect();
            uses.sort_unstable();
            let least = uses[uses.len().div_ceil(4).min(uses.len() - 1)].min(in_use_since);
            shelves.retain(|_, (_, used)| *used >= least);
        }
    }
}

impl Embedder {
    /// Returns each scope's shelf for `model`, which is this embedder's, if it has one.
    pub(crate) fn shelves(
        &self,
        rows: &dyn Reader,
        partitions: &[Partition],
        model: &str,
    ) -> Result<Vec<Option<Arc<Shelf>>>> {
        let started = Instant::now();
        let keys_of = |it: &Partition| [INDEX.key(*it, &[]), Keys::new(*it, model).head()];
        let found = rows.get_many(&partitions.iter().flat_map(keys_of).collect::<Vec<_>>())?;
        let shelf = |(partition, found): (&Partition, &[Option<Vec<u8>>])| {
            let [Some(stamp), Some(head)] = found else { return Ok(None) };
            if INDEX.covered_by(Some(Codec::from_bytes(stamp)?)) == 0 {
                return Ok(None);
            }
            let (sum, known) =
                (Head::from_bytes(head)?.sum, self.with_cache(|it| it.get(*partition)));
            if known.as_ref().is_some_and(|known| known.sum == sum) {
                return Ok(known);
            }
            let shelf = Arc::new(Shelf::read(rows, *partition, model, known.as_deref())?);
            self.with_cache(|cache| cache.keep(*partition, shelf.clone(), started));
            Ok(Some(shelf))
        };
        partitions.iter().zip(found.chunks(2)).map(shelf).collect()
    }
}
