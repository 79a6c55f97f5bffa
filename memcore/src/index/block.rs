//! Terms and their postings, packed so that one can be found without decoding the rest.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::Result;
use crate::model::codec::{Codec, codec_struct, malformed, take};

const ANCHOR_ZEROS: u32 = 16;
/// The names of the months, as the stemmer reduces them.
pub(super) const MONTHS: [&str; 12] = [
    "januari", "februari", "march", "april", "may", "june", "juli", "august", "septemb", "octob",
    "novemb", "decemb",
];

/// A term's 64-bit hash. The index holds no words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(pub(super) u64);

impl Term {
    pub(crate) fn word(term: &str) -> Self {
        Self(xxh3_64_with_seed(term.as_bytes(), 0))
    }

    /// Returns the term for the month or year in which a record was learned, or `None` if `term`
    /// cannot name one.
    pub(crate) fn date(term: &str) -> Option<Self> {
        let is_year = term.len() <= 5 && term.bytes().all(|byte| byte.is_ascii_digit());
        (is_year || MONTHS.contains(&term)).then(|| Self(xxh3_64_with_seed(term.as_bytes(), 1)))
    }

    /// Returns the term for a word of the name that opens a turn of a conversation.
    pub(crate) fn speaker(term: &str) -> Self {
        Self(xxh3_64_with_seed(term.as_bytes(), 3))
    }

    /// Returns the term for an anchor: the part of a trigger by which the trigger is looked up.
    pub(super) fn anchor(part: &str) -> Self {
        Self(xxh3_64_with_seed(part.as_bytes(), 2) >> ANCHOR_ZEROS)
    }

    /// Returns the term of the notes in which a user says how to work. No trigger has this anchor,
    /// since an anchor has no capitals unless it starts as a file's name does.
    pub(crate) fn standing_rule() -> Self {
        Self::anchor("Standing rule")
    }

    /// Returns true if the hash is in the range reserved for anchors. A word whose hash falls in
    /// that range by chance is stored with the anchors, which is harmless.
    pub(super) fn is_anchor(self) -> bool {
        self.0.leading_zeros() >= ANCHOR_ZEROS
    }

    /// Returns the number of the segment row that holds this term. Rows are in term order.
    pub(super) fn bucket(self, bucket_bits: BucketBits) -> u32 {
        let top = |hash: u64, bits: u8| {
            hash.checked_shr(64 - u32::from(bits.min(31))).unwrap_or(0) as u32
        };
        if self.is_anchor() {
            top(self.0 << ANCHOR_ZEROS, bucket_bits.anchors)
        } else {
            1 << 31 | top(self.0, bucket_bits.words)
        }
    }
}

/// How many rows a segment's terms are spread over, as base-2 logarithms. Anchors have separate
/// rows because a query looks up many anchors and a segment holds few.
#[derive(Clone, Copy, Debug)]
pub(super) struct BucketBits {
    pub(super) anchors: u8,
    pub(super) words: u8,
}

codec_struct!(BucketBits { anchors, words });

impl Codec for Term {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.to_be_bytes().encode(out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        Codec::decode(input).map(|bytes| Self(u64::from_be_bytes(bytes)))
    }
}

/// One term in one passage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Posting {
    pub(crate) unit: u32,
    /// The count in the passage (4 bits), the weight in the record's labels (3), and whether only
    /// an earlier version had it (1).
    pub(super) counts: u8,
}

impl Posting {
    pub(super) const FORMER: u8 = 0x80;

    pub(super) fn counts(in_passage: u32, in_labels: u32) -> u8 {
        in_passage.min(15) as u8 | (in_labels.min(7) as u8) << 4
    }

    pub(crate) fn in_passage(self) -> u8 {
        self.counts & 15
    }

    pub(crate) fn in_labels(self) -> u8 {
        self.counts >> 4 & 7
    }

    pub(crate) fn is_former(self) -> bool {
        self.counts == Self::FORMER
    }
}

pub(super) fn encode_postings(postings: impl IntoIterator<Item = Posting>, out: &mut Vec<u8>) {
    let mut previous = 0;
    for posting in postings {
        (posting.unit - previous).encode(out);
        out.push(posting.counts);
        previous = posting.unit;
    }
}

/// Calls `visit` with each posting. Fails if a posting's unit number is `units` or more.
#[inline]
pub(super) fn decode_postings(
    mut bytes: &[u8],
    units: usize,
    mut visit: impl FnMut(Posting),
) -> Result<()> {
    let mut unit = 0u64;
    loop {
        let (gap, counts);
        (gap, counts, bytes) = match *bytes {
            [gap @ ..0x80, counts, ref rest @ ..] => (u64::from(gap), counts, rest),
            [low @ 0x80..=0xff, high @ ..0x80, counts, ref rest @ ..] => {
                (u64::from(low - 0x80) | u64::from(high) << 7, counts, rest)
            }
            [] => return Ok(()),
            _ => {
                let mut rest = bytes;
                (u64::from(u32::decode(&mut rest)?), u8::decode(&mut rest)?, rest)
            }
        };
        unit += gap;
        if unit >= units as u64 {
            return Err(malformed("has a posting beyond its segment"));
        }
        visit(Posting { unit: unit as u32, counts });
    }
}

/// Builds a [`Block`] from terms in ascending order.
#[derive(Default)]
pub(super) struct BlockBuilder {
    entries: Vec<[u8; ENTRY_BYTES]>,
    postings: Vec<u8>,
}

/// The size of a block entry: a term, and the offset at which its postings end.
pub(super) const ENTRY_BYTES: usize = 12;

impl BlockBuilder {
    pub(super) fn push(&mut self, term: Term, postings: &[u8]) {
        self.postings.extend_from_slice(postings);
        let mut entry = [0; ENTRY_BYTES];
        entry[..8].copy_from_slice(&term.0.to_be_bytes());
        entry[8..].copy_from_slice(&(self.postings.len() as u32).to_be_bytes());
        self.entries.push(entry);
    }

    pub(super) fn finish(self, out: &mut Vec<u8>) {
        self.entries.len().encode(out);
        out.extend_from_slice(self.entries.as_flattened());
        out.extend_from_slice(&self.postings);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    entries: &'a [[u8; ENTRY_BYTES]],
    postings: &'a [u8],
}

impl<'a> Block<'a> {
    pub(super) fn read(mut bytes: &'a [u8]) -> Result<Self> {
        let count = usize::decode(&mut bytes)?;
        Ok(Self {
            entries: take(&mut bytes, count.saturating_mul(ENTRY_BYTES))?.as_chunks().0,
            postings: bytes,
        })
    }

    pub(super) fn find(self, term: Term) -> Result<Option<&'a [u8]>> {
        self.entries
            .binary_search_by_key(&term, |entry| split(entry).0)
            .ok()
            .map(|index| self.postings_at(index))
            .transpose()
    }

    pub(super) fn terms(self) -> impl Iterator<Item = Result<(Term, &'a [u8])>> {
        self.entries
            .iter()
            .enumerate()
            .map(move |(index, entry)| Ok((split(entry).0, self.postings_at(index)?)))
    }

    fn postings_at(self, index: usize) -> Result<&'a [u8]> {
        let start = index.checked_sub(1).map_or(0, |before| split(&self.entries[before]).1);
        self.postings
            .get(start..split(&self.entries[index]).1)
            .ok_or_else(|| malformed("has postings out of bounds"))
    }
}

fn split(&[term @ .., a, b, c, d]: &[u8; ENTRY_BYTES]) -> (Term, usize) {
    (Term(u64::from_be_bytes(term)), u32::from_be_bytes([a, b, c, d]) as usize)
}

#[cfg(test)]
mod tests {
    #[test]
    fn buckets_are_those_of_format_1() {
        let bucket_bits = super::BucketBits { anchors: 4, words: 12 };
        let buckets = [0xabcd_ef01_2345_6789, 0x0000_abcd_ef01_2345]
            .map(|term| super::Term(term).bucket(bucket_bits));
        assert_eq!(buckets, [0x8000_0abc, 0xa]);
    }

    #[test]
    fn the_months_are_as_a_query_stems_them() {
        for (number, stem) in (1..).zip(super::MONTHS) {
            let name = time::Month::try_from(number).unwrap().to_string().to_lowercase();
            assert_eq!(crate::index::words::stem(&name), stem);
        }
    }
}
