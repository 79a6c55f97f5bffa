//! Finds the live records of a view that match some text. No model is used.

mod lookup;
mod pipeline;
mod query;
mod rank;
pub(crate) mod terms;

pub(crate) use lookup::Search;
pub(crate) use pipeline::{Candidate, Collector, candidates};
pub use query::Query;
pub(crate) use rank::{Ranking, Scored, rank_weight};
