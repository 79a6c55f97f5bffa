//! A copy in memory of many small scopes' indexes, for a process that searches them all often.
//!
//! A search reads every pending row of each scope, which for thousands of small scopes is most of
//! the index. The copy is ordered by term instead. It answers only for a scope whose log still ends
//! where it did, so a search finds the same with it as without.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::block::{Block, Posting, Term, decode_postings, encode_postings};
use super::layout::{Keys, Manifest, Pending, incomplete};
use super::reader::Corpus;
use super::tokeniser::Tokeniser;
use crate::model::{Digest, Result};
use crate::storage::{Partition, Reader};

/// A larger scope is mostly in segments, which are quick to search where they are.
const MOST_RECORDS_IN_A_SCOPE: u64 = 4096;
/// This bounds the copy's memory.
const MOST_UNITS: usize = 500_000;
const LEFT_OUT: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Resident {
    tokeniser: Option<Tokeniser>,
    /// Each scope's position in `units`, by its partition and the hash at the end of its log.
    scopes: BTreeMap<(Partition, Digest), usize>,
    units: Corpus,
    /// Each term's encoded postings, and the unit of the last.
    postings: FxHashMap<Term, (Vec<u8>, u32)>,
}

impl Resident {
    /// Copies the indexes of these scopes, each given with the hash at the end of its log.
    pub(crate) fn load(rows: &dyn Reader, scopes: &[(Partition, Digest)]) -> Result<Self> {
        let tokeniser = Tokeniser::of(rows)?;
        let mut copy = Self { tokeniser: Some(tokeniser), ..Self::default() };
        for &(partition, hash) in scopes {
            let keys = Keys(partition);
            let mut pending = rows.scan(keys.pending_and_manifest())?;
            let manifest = Manifest::read(pending.pop().map(|(_, row)| row), tokeniser)?;
            let mut first = copy.units.shapes.len();
            if manifest.records > MOST_RECORDS_IN_A_SCOPE || first > MOST_UNITS {
                continue;
            }
            let position = copy.scopes.len();
            copy.units.append(&Corpus::fetch(rows, &[partition], &[])?, 0, position);
            copy.scopes.insert((partition, hash), position);
            for segment in manifest.segments {
                for (_, row) in rows.scan(keys.all_buckets(segment.id))? {
                    for entry in Block::read(&row)?.terms() {
                        let (term, short) = entry?;
                        let long = || rows.get(keys.long_postings(segment.id, term));
                        match short {
                            [] => copy.add(term, &long()?.ok_or_else(incomplete)?, first)?,
                            short => copy.add(term, short, first)?,
                        }
                    }
                }
                first += segment.units;
            }
            for (_, row) in &pending {
                let Pending { units, block, .. } = Pending::read(row)?;
                for entry in block.terms() {
                    entry.and_then(|(term, postings)| copy.add(term, postings, first))?;
                }
                first += units.len();
            }
        }
        Ok(copy)
    }

    /// Adds the postings of live units. They are numbered from the unit `first`.
    fn add(&mut self, term: Term, encoded: &[u8], first: usize) -> Result<()> {
        let shapes = self.units.shapes.get(first..).ok_or_else(incomplete)?;
        let (bytes, last) = self.postings.entry(term).or_default();
        decode_postings(encoded, shapes.len(), |posting| {
            if !shapes[posting.unit as usize].is_dead() {
                let unit = posting.unit + first as u32;
                encode_postings([Posting { unit: unit - *last, ..posting }], bytes);
                *last = unit;
            }
        })
    }

    /// Returns what [`Corpus::fetch`] would, and reads only the scopes that it lacks.
    pub(crate) fn fetch(
        &self,
        rows: &dyn Reader,
        scopes: &[(Partition, Digest)],
        terms: &[Term],
    ) -> Result<Corpus> {
        let is_usable = self.tokeniser == Some(Tokeniser::of(rows)?);
        let held = |scope: &_| self.scopes.get(scope).copied().filter(|_| is_usable);
        let lacking: Vec<_> =
            scopes.iter().filter(|it| held(*it).is_none()).map(|it| it.0).collect();
        let fetched = Corpus::fetch(rows, &lacking, terms)?;

        // Each source's units get the numbers that they would have had in one fetch.
        let mut corpus = Corpus::default();
        let mut of_held = vec![LEFT_OUT; self.units.shapes.len()];
        let mut of_fetched = vec![LEFT_OUT; fetched.shapes.len()];
        let mut fetched_so_far = 0;
        for (position, scope) in scopes.iter().enumerate() {
            let first = corpus.shapes.len() as u32;
            let numbers = match held(scope) {
                Some(at) => &mut of_held[corpus.append(&self.units, at, position)],
                None => {
                    fetched_so_far += 1;
                    &mut of_fetched[corpus.append(&fetched, fetched_so_far - 1, position)]
                }
            };
            numbers.iter_mut().zip(first..).for_each(|(number, unit)| *number = unit);
        }
        for (term, mut postings) in terms.iter().zip(fetched.postings) {
            postings.iter_mut().for_each(|it| it.unit = of_fetched[it.unit as usize]);
            let bytes = self.postings.get(term).map_or(&[][..], |(bytes, _)| bytes);
            decode_postings(bytes, of_held.len(), |posting| {
                let unit = of_held[posting.unit as usize];
                postings.extend((unit != LEFT_OUT).then_some(Posting { unit, ..posting }));
            })?;
            postings.sort_by_key(|posting| posting.unit);
            corpus.postings.push(postings);
        }
        Ok(corpus)
    }
}
