//! What a caller asks for.

use crate::model::Filter;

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

    /// Sets the most hits to return.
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
