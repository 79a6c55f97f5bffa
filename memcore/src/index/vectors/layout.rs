//! The rows of a scope's shelves, and their keys. `docs/format.md` describes them.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::calibration::Calibration;
use super::direction::quantised;
use crate::index::DerivedIndex;
use crate::model::codec::{Codec, codec_struct, decode_bytes, encode_bytes};
use crate::model::{Digest, Error, ErrorKind, RecordId, Result};
use crate::storage::{Key, Partition, Reader, Span};

pub(super) const INDEX: DerivedIndex<'static> = DerivedIndex::VECTORS;
/// The log positions that share a row. A write stores its whole row again.
pub(super) const BLOCK: u64 = 32;

/// The first byte of each kind of row.
const HEAD: u8 = 1;
const CALIBRATION: u8 = 2;
const DIGESTS: u8 = 3;
const BLOCKS: u8 = 4;

/// The keys of one model's shelf in one scope.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    partition: Partition,
    model: [u8; 16],
}

impl Keys {
    pub(super) fn new(partition: Partition, model: &str) -> Self {
        Self { partition, model: Digest::in_domain("memcore model", &[model.as_bytes()]).prefix() }
    }

    fn key(self, kind: u8, rest: &[u8]) -> Key {
        INDEX.key(self.partition, &[&[kind], &self.model[..], rest].concat())
    }

    fn span(self, kind: u8) -> Span {
        INDEX.span(self.partition, &[&[kind], &self.model[..]].concat())
    }

    pub(super) fn head(self) -> Key {
        self.key(HEAD, &[])
    }

    pub(super) fn calibration(self) -> Key {
        self.key(CALIBRATION, &[])
    }

    pub(super) fn digest(self, block: u64) -> Key {
        self.key(DIGESTS, &block.to_be_bytes())
    }

    pub(super) fn digests(self) -> Span {
        self.span(DIGESTS)
    }

    pub(super) fn block(self, block: u64) -> Key {
        self.key(BLOCKS, &block.to_be_bytes())
    }

    pub(super) fn all(self) -> [Span; 4] {
        [HEAD, CALIBRATION, DIGESTS, BLOCKS].map(|kind| self.span(kind))
    }
}

/// What a search reads first, to tell whether the shelf that it has in memory is still the one.
pub(super) struct Head {
    pub(super) model: String,
    /// The exclusive or of the digests of the calibration and of every block.
    pub(super) sum: u64,
}

codec_struct!(Head { model, sum });

pub(super) fn digest_of_block(number: u64, row: &[u8]) -> u64 {
    xxh3_64_with_seed(row, number + 1)
}

pub(super) fn digest_of_calibration(calibration: &Calibration) -> u64 {
    xxh3_64(&calibration.to_bytes())
}

/// The vectors of one record.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) seq: u64,
    pub(crate) id: [u8; 8],
    /// The digest of the texts that were embedded, so that a later version can keep the vectors.
    inputs: [u8; 8],
    pub(super) is_item: bool,
    pub(super) values: Values,
}

codec_struct!(Entry { seq, id, inputs, is_item, values });

/// Vectors, end to end.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Values(pub(super) Vec<i8>);

impl Codec for Values {
    fn encode(&self, out: &mut Vec<u8>) {
        encode_bytes(&self.0.iter().map(|value| *value as u8).collect::<Vec<_>>(), out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok(Self(decode_bytes(input)?.iter().map(|byte| *byte as i8).collect()))
    }
}

pub(crate) fn id_prefix(id: RecordId) -> [u8; 8] {
    std::array::from_fn(|at| id.0[at])
}

impl Entry {
    /// Creates the entry of a record with these texts, as yet with no vectors.
    pub(crate) fn new(seq: u64, id: RecordId, is_item: bool, texts: &[String]) -> Self {
        let digest = Digest::of(&texts.to_vec().to_bytes());
        let inputs = std::array::from_fn(|at| digest.0[at]);
        Self { seq, id: id_prefix(id), inputs, is_item, values: Values(Vec::new()) }
    }

    pub(crate) fn has_vectors(&self) -> bool {
        !self.values.0.is_empty()
    }

    pub(crate) fn add(&mut self, vector: &[f32]) {
        self.values.0.extend(quantised(vector));
    }

    /// Takes the vectors of one of `others` that was made from the same texts, if there is one.
    pub(crate) fn inherit(&mut self, others: &[Self]) {
        if let Some(same) = others.iter().find(|other| other.inputs == self.inputs) {
            self.values.clone_from(&same.values);
        }
    }
}

/// Returns the entries of a block, having checked that they are in order and in their place.
pub(super) fn decode_block(number: u64, row: &[u8]) -> Result<Vec<Entry>> {
    let entries = Vec::<Entry>::from_bytes(row).map_err(|_| damaged())?;
    let is_sound = entries.is_sorted_by(|one, other| one.seq < other.seq)
        && entries.iter().all(|entry| entry.seq / BLOCK == number);
    if is_sound { Ok(entries) } else { Err(damaged()) }
}

pub(super) fn damaged() -> Error {
    Error::new(ErrorKind::Corrupt, "the index of vectors is damaged")
        .with_hint("reindex the store, and then embed what lacks a vector")
}

pub(super) fn is_current(rows: &dyn Reader, partition: Partition) -> Result<bool> {
    Ok(INDEX.caught_up(rows, partition)? > 0)
}

/// Returns the names of the models that have a shelf in the scope.
pub(crate) fn models(rows: &dyn Reader, partition: Partition) -> Result<Vec<String>> {
    if !is_current(rows, partition)? {
        return Ok(Vec::new());
    }
    let heads = rows.load_span::<Head>(INDEX.span(partition, &[HEAD]))?;
    Ok(heads.into_iter().map(|(_, head)| head.model).collect())
}

/// Returns the calibration of the scope's shelf for this model, if it has one.
pub(crate) fn calibration(
    rows: &dyn Reader,
    partition: Partition,
    model: &str,
) -> Result<Option<Calibration>> {
    if !is_current(rows, partition)? {
        return Ok(None);
    }
    rows.load(Keys::new(partition, model).calibration())
}

/// Returns the shelf's entries at these positions.
pub(crate) fn entries(
    rows: &dyn Reader,
    partition: Partition,
    model: &str,
    seqs: &BTreeSet<u64>,
) -> Result<Vec<Entry>> {
    if seqs.is_empty() || !is_current(rows, partition)? {
        return Ok(Vec::new());
    }
    let (keys, mut found) = (Keys::new(partition, model), Vec::new());
    let numbers: BTreeSet<_> = seqs.iter().map(|seq| seq / BLOCK).collect();
    let blocks = rows.get_many(&numbers.iter().map(|it| keys.block(*it)).collect::<Vec<_>>())?;
    for (number, row) in numbers.into_iter().zip(blocks) {
        let entries = row.map(|row| decode_block(number, &row)).transpose()?;
        found.extend(entries.into_iter().flatten().filter(|entry| seqs.contains(&entry.seq)));
    }
    Ok(found)
}
