//! Finds the live records of a view that match some text.
//!
//! A [`Source`] suggests stored versions, and the [`Pipeline`] decides which records are shown.

mod code;
mod line;
mod lookup;
mod meaning;
mod offset;
mod pipeline;
mod present;
mod query;
mod rank;
mod source;
pub(crate) mod terms;
#[cfg(test)]
mod tests;
mod triggers;
mod unspaced;
mod words;

pub(crate) use lookup::Search;
pub(crate) use meaning::Meaning;
pub(crate) use offset::page_of;
pub(crate) use pipeline::{Candidate, Pipeline};
pub(crate) use present::present_first;
pub use query::Query;
pub(crate) use query::{candidates, candidates_by_scope, close_notes};
pub(crate) use rank::{Ranking, Scored};
pub(crate) use source::Source;
pub(crate) use triggers::Triggered;
