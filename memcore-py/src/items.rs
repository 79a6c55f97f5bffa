//! The private calls on a program's items, which `MemcoreStore` makes.

use memcore::{Filter, Hit, ListPosition, Order, Query, ScopeKind, internal};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::memory::Memory;
use crate::transaction::Transaction;

/// Returns the filter for a folder's items whose values meet the conditions.
fn filter(scope: &Object<'_>, prefix: &Object<'_>, conditions: &Object<'_>) -> PyResult<Filter> {
    let filter = Filter::new().scope(arg::<ScopeKind>("scope", scope)?);
    let filter = filter.prefix(arg::<String>("prefix", prefix)?);
    Ok(optional("filter", Some(conditions))?.into_iter().fold(filter, internal::item_where))
}

#[pymethods]
impl Memory {
    /// Erases the expired items of a scope, and returns their number.
    fn _sweep_items(&self, scope: &Object<'_>) -> PyResult<usize> {
        let kind: ScopeKind = arg("scope", scope)?;
        self.handle.run(scope.py(), |memory| internal::sweep_items(memory, kind))
    }
}

#[pymethods]
impl Transaction {
    /// Returns one item of each folder under `prefix`.
    fn _first_items<'py>(
        &self,
        scope: &Object<'py>,
        prefix: &Object<'_>,
        depth: &Object<'_>,
    ) -> PyResult<Object<'py>> {
        let kind: ScopeKind = arg("scope", scope)?;
        let prefix: String = arg("prefix", prefix)?;
        let depth = optional("depth", Some(depth))?.unwrap_or(usize::MAX);
        self.call(scope.py(), |transaction| {
            internal::first_items(transaction, kind, &prefix, depth, usize::MAX, None)
        })
    }

    /// Returns a page of the items under `prefix`, the latest first.
    fn _newest_items<'py>(
        &self,
        scope: &Object<'py>,
        prefix: &Object<'_>,
        conditions: &Object<'_>,
        limit: &Object<'_>,
        after: &Object<'_>,
    ) -> PyResult<Object<'py>> {
        let page = filter(scope, prefix, conditions)?.order(Order::Newest);
        let page = page.limit(arg("limit", limit)?);
        let after: Option<ListPosition> = optional("after", Some(after))?;
        let page = after.into_iter().fold(page, Filter::after);
        self.call(scope.py(), |transaction| transaction.list(page))
    }

    /// Returns the best items of a kind under `prefix`, each with its score. By meaning, a score is
    /// a cosine, which an item that was found only by its words lacks.
    #[expect(clippy::too_many_arguments, reason = "they are Python's arguments")]
    fn _search_items<'py>(
        &self,
        scope: &Object<'py>,
        prefix: &Object<'_>,
        conditions: &Object<'_>,
        kind: &str,
        query: &Object<'_>,
        limit: &Object<'_>,
        by_meaning: bool,
    ) -> PyResult<Object<'py>> {
        let query = Query::new(arg::<String>("query", query)?).limit(arg("limit", limit)?);
        let query = query.filter(filter(scope, prefix, conditions)?.kind(kind));
        let query = if by_meaning { internal::nearest(query) } else { query };
        let scored = |hit: Hit| {
            let cosine = internal::is_close(&hit).then_some(hit.score.min(1.0));
            (hit.record, if by_meaning { cosine } else { Some(hit.score) })
        };
        self.call(scope.py(), |transaction| {
            Ok(transaction.recall(query)?.into_iter().map(scored).collect::<Vec<_>>())
        })
    }
}
