//! The search index of one scope. It is written in the same transaction as the records, and read
//! cold: a query fetches only the rows that hold its terms.
//!
//! A write appends one small row. These are folded in batches into immutable segments, which are
//! merged as they pile up.

mod block;
mod digest;
mod document;
mod layout;
pub(crate) mod passages;
mod reader;
pub(crate) mod tokens;
pub(crate) mod triggers;
pub(crate) mod words;
mod writer;

pub(crate) use block::{Posting, Term};
pub(crate) use digest::digest;
pub(crate) use layout::Unit;
pub(crate) use reader::{Corpus, record_counts};
pub(crate) use writer::{fold, replace};
