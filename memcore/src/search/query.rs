//! What a caller asks for, and the sources that answer it.

use super::pipeline::{Candidate, Pipeline, Wanted};
use super::{Ranking, Search, Triggered, rank_weight, terms};
use crate::index::triggers::TriggerInput;
use crate::ledger::{Actor, View};
use crate::model::{Filter, Result, limits};

/// What to recall. Plain text converts to one, and is never read as syntax.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub(crate) text: String,
    pub(crate) limit: usize,
    pub(crate) filter: Filter,
}

impl Query {
    /// Creates a query for the ten records that best match this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), limit: 10, filter: Filter::new() }
    }

    /// Sets the most hits to return. The other sides of a divergent hit are returned even if they
    /// go over it.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Sets which records may be returned.
    pub fn filter(mut self, filter: impl Into<Filter>) -> Self {
        self.filter = filter.into();
        self
    }
}

impl From<&str> for Query {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Query {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

/// Returns the live records that best match the query, best first.
pub(crate) fn candidates(view: &View<'_>, actor: &Actor, query: &Query) -> Result<Vec<Candidate>> {
    limits::check("the query", query.text.len(), limits::QUERY_BYTES, "bytes")?;
    limits::check("the recall", query.limit, limits::HITS, "hits")?;
    let prefix = query.filter.path_prefix()?;
    let only = actor.slot_or_all(query.filter.scope)?;
    let wanted = Wanted { limit: query.limit, only, prefix: &prefix, filter: &query.filter };

    let terms = terms::parse(&query.text, &[]);
    let input = TriggerInput::new(&query.text, &[]);
    let search = Search::new(view, only, &terms, &input.anchors())?;
    let words = Ranking::new(&search, rank_weight, true);
    let triggered = Triggered::find(view, &input, &words)?;
    Pipeline::new(view).fuse(&triggered, &words, &wanted)
}
