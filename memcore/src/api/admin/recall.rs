//! The operator's search of every scope.

use super::Admin;
use crate::attention::{self, Hit};
use crate::ledger::{View, admin};
use crate::model::Result;
use crate::search::Query;

impl Admin {
    /// Searches every scope, or every scope of the filter's kind, and ranks the hits together.
    /// Each is live in its own scope, so an overlay and the record that it hides are both found.
    /// No cited file is read.
    ///
    /// # Errors
    /// As for [`Memory::recall`](crate::Memory::recall).
    pub fn recall(&self, query: impl Into<Query>) -> Result<Vec<Hit>> {
        let query = self.store.with_meaning(query);
        self.store.read(|rows| {
            let mut places = admin::places(rows)?;
            places.retain(|place| query.filter.scope.is_none_or(|kind| kind == place.scope.kind()));
            attention::recall_by_scope(&View::new(rows, &places, self.store.now())?, &query)
        })
    }
}
