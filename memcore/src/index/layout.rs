//! The index's rows and their keys.

use super::block::{Block, BucketBits, Term};
use super::tokeniser::Tokeniser;
use super::units::{Unit, Units};
use crate::model::codec::{Codec, codec_struct};
use crate::model::{Error, ErrorKind, FactId, Result, Timestamp};
use crate::storage::{Key, Partition, Reader, Span, Table};

/// The list of a scope's segments, and the counters of its index.
#[derive(Debug)]
pub(super) struct Manifest {
    tokeniser: String,
    /// Oldest first.
    pub(super) segments: Vec<Segment>,
    pub(super) next_segment: u32,
    pub(super) pending_rows: usize,
    pub(super) pending_bytes: usize,
    /// The number of records that are the heads of their facts, including expired ones.
    pub(super) records: u64,
    /// When the last record was learned, if the next may continue it.
    pub(super) last_turn: Option<Timestamp>,
}

codec_struct!(Manifest {
    tokeniser,
    segments,
    next_segment,
    pending_rows,
    pending_bytes,
    records,
    last_turn
});

impl Manifest {
    pub(super) fn read(row: Option<Vec<u8>>, tokeniser: Tokeniser) -> Result<Self> {
        let Some(row) = row else {
            return Ok(Self {
                tokeniser: tokeniser.name().to_owned(),
                segments: Vec::new(),
                next_segment: 0,
                pending_rows: 0,
                pending_bytes: 0,
                records: 0,
                last_turn: None,
            });
        };
        if !is_made_by(&row, tokeniser)? {
            return Err(Error::new(
                ErrorKind::UnsupportedFormat,
                "the search index was made by another version of memcore",
            )
            .with_hint("reindex the store"));
        }
        Self::from_bytes(&row)
    }
}

/// Every version's manifest starts with its tokeniser, whatever follows.
pub(super) fn is_made_by(mut manifest: &[u8], tokeniser: Tokeniser) -> Result<bool> {
    Ok(String::decode(&mut manifest)? == tokeniser.name())
}

/// Returns false if a tokeniser other than the store's made the scope's index. Reading it fails
/// with `UnsupportedFormat`, and the ledger then rebuilds it.
pub(crate) fn is_current(rows: &dyn Reader, partition: Partition) -> Result<bool> {
    rows.get(Keys(partition).manifest())?
        .map_or(Ok(true), |row| is_made_by(&row, Tokeniser::of(rows)?))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub(super) id: u32,
    pub(super) bucket_bits: BucketBits,
    pub(super) units: usize,
    /// The log position of its last record.
    pub(super) last: u64,
}

codec_struct!(Segment { id, bucket_bits, units, last });

/// What one write did to the index, until it is folded into a segment.
pub(super) struct Pending<'a> {
    pub(super) removed: Vec<u64>,
    pub(super) units: Vec<Unit>,
    pub(super) block: Block<'a>,
}

impl<'a> Pending<'a> {
    pub(super) fn read(mut bytes: &'a [u8]) -> Result<Self> {
        let removed = Codec::decode(&mut bytes)?;
        let units = Units::decode(&mut bytes)?.to_vec();
        Ok(Self { removed, units, block: Block::read(bytes)? })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Keys(pub(super) Partition);

impl Keys {
    pub(super) fn manifest(self) -> Key {
        self.0.key(Table::IndexPending, &[])
    }

    /// Returns the key of a pending row. `seq` is inverted, so the newest row sorts next to the
    /// manifest.
    pub(super) fn pending(self, seq: u64) -> Key {
        self.0.key(Table::IndexPending, &[&(!seq).to_be_bytes()])
    }

    /// Returns the span of all pending rows, oldest first.
    pub(super) fn all_pending(self) -> Span {
        Span::between(self.pending(u64::MAX), self.pending(0)).descending()
    }

    /// Returns the span of all pending rows, oldest first, followed by the manifest.
    pub(super) fn pending_and_manifest(self) -> Span {
        Span { start: self.manifest(), ..self.all_pending() }
    }

    pub(super) fn units(self, segment: u32) -> Key {
        self.0.key(Table::IndexSegments, &[&segment.to_be_bytes(), b"u"])
    }

    pub(super) fn bucket(self, segment: u32, bucket: u32) -> Key {
        self.0.key(Table::IndexSegments, &[&segment.to_be_bytes(), b"b", &bucket.to_be_bytes()])
    }

    pub(super) fn all_buckets(self, segment: u32) -> Span {
        self.0.span(Table::IndexSegments, &[&segment.to_be_bytes(), b"b"])
    }

    /// Returns the key for postings that are too long to share a row. The term's entry in its
    /// bucket is then empty.
    pub(super) fn long_postings(self, segment: u32, term: Term) -> Key {
        self.0.key(Table::IndexSegments, &[&segment.to_be_bytes(), b"l", &term.0.to_be_bytes()])
    }

    /// Returns the key for the terms that only earlier versions of a fact had.
    pub(super) fn former(self, fact: FactId) -> Key {
        self.0.key(Table::IndexFormer, &[&fact.0])
    }
}

pub(super) fn incomplete() -> Error {
    Error::new(ErrorKind::Corrupt, "the search index is damaged: a row is missing")
        .with_hint("reindex the store")
}
