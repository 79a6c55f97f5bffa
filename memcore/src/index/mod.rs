//! The search index of one scope. It is written in the same transaction as the records, and read
//! cold: a query fetches only the rows that hold its terms.
//!
//! A write appends one small row. These are folded in batches into immutable segments, which are
//! merged as they pile up.

mod block;
pub(crate) mod claims;
mod derived;
mod digest;
mod document;
pub(crate) mod first_tokeniser;
pub(crate) mod folding;
pub(crate) mod forms;
pub(crate) mod languages;
mod layout;
pub(crate) mod passages;
mod reader;
mod resident;
mod stems;
mod tokeniser;
pub(crate) mod tokens;
pub(crate) mod trigger_budget;
pub(crate) mod triggers;
mod units;
pub(crate) mod unspaced;
pub(crate) mod vectors;
mod word_table;
pub(crate) mod words;
mod writer;

pub(crate) use block::{Posting, Term};
pub(crate) use derived::DerivedIndex;
pub(crate) use digest::digest;
pub(crate) use document::TextTerms;
pub(crate) use layout::is_current;
pub(crate) use reader::{Corpus, record_counts};
pub(crate) use resident::Resident;
pub(crate) use tokeniser::Tokeniser;
pub(crate) use units::Shape;
pub(crate) use writer::{fold, replace};

#[cfg(any(fuzzing, test))]
pub(crate) fn decode_as_each_row(bytes: &[u8]) -> [crate::model::Result<()>; 3] {
    let walk = |block: block::Block<'_>, units| {
        block.terms().try_for_each(|entry| {
            let (term, postings) = entry?;
            block.find(term)?;
            block::decode_postings(postings, units, |posting| {
                assert!((posting.unit as usize) < units)
            })
        })
    };
    [
        layout::Manifest::read(Some(bytes.to_vec()), Tokeniser::Second).map(drop),
        layout::Pending::read(bytes).and_then(|pending| walk(pending.block, pending.units.len())),
        block::Block::read(bytes).and_then(|block| walk(block, 1000)),
    ]
}
