//! A hash of an index's contents that does not depend on how they are split into segments.

use xxhash_rust::xxh3::xxh3_64;

use super::block::Block;
use super::layout::{Keys, Manifest, Pending};
use super::{Corpus, Tokeniser};
use crate::model::Result;
use crate::storage::{Partition, Reader};

/// How many terms' postings are in memory at once.
const TERMS_AT_ONCE: usize = 1 << 16;

pub(crate) fn digest(rows: &dyn Reader, partition: Partition) -> Result<u64> {
    let keys = Keys(partition);
    let manifest = Manifest::read(rows.get(keys.manifest())?, Tokeniser::of(rows)?)?;
    let mut terms = Vec::new();
    let mut gather = |block: Block<'_>| {
        block.terms().try_for_each(|entry| entry.map(|(term, _)| terms.push(term)))
    };
    for segment in &manifest.segments {
        rows.scan(keys.all_buckets(segment.id))?
            .iter()
            .try_for_each(|(_, row)| gather(Block::read(row)?))?;
    }
    rows.scan(keys.all_pending())?
        .iter()
        .try_for_each(|(_, row)| gather(Pending::read(row)?.block))?;
    terms.sort_unstable();
    terms.dedup();

    let mut sum = manifest.records;
    let mut add = |parts: [u64; 4]| {
        sum = sum.wrapping_add(xxh3_64(parts.map(u64::to_le_bytes).as_flattened()))
    };
    for terms in terms.chunks(TERMS_AT_ONCE) {
        let corpus = Corpus::fetch(rows, &[partition], terms)?;
        for (term, postings) in terms.iter().zip(&corpus.postings) {
            for posting in postings {
                let unit = corpus.shapes[posting.unit as usize];
                add([
                    term.0,
                    corpus.address(posting.unit as usize).1,
                    u64::from(unit.length()) << 2
                        | u64::from(unit.is_first()) << 1
                        | u64::from(unit.continues()),
                    u64::from(posting.counts),
                ]);
            }
        }
    }
    Ok(sum)
}
