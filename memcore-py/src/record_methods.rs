//! The calls that `Memory` and `Transaction` both have.

use memcore::{Draft, Id, Ids, ScopeKind, Timestamp};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::keywords::{self, Keywords};
use crate::memory::Memory;
use crate::queries::history_page;
use crate::transaction::Transaction;

pub(crate) fn draft(text: &Object<'_>, fields: Option<&Keywords<'_>>) -> PyResult<Draft> {
    keywords::draft(Draft::new(arg::<String>("text", text)?), fields)
}

macro_rules! record_methods {
    ($class:ident) => {
        #[pymethods]
        impl $class {
            /// Writes a new fact. `fields` takes path, scope, summary, kind, triggers, situations,
            /// pinned, evidence, expires, recheck_after, at, valid_from, valid_until, metadata and
            /// untrusted.
            #[pyo3(signature = (text, **fields))]
            fn remember<'py>(
                &self,
                text: &Object<'py>,
                fields: Option<&Keywords<'_>>,
            ) -> PyResult<Object<'py>> {
                let draft = draft(text, fields)?;
                self.call(text.py(), |target| target.remember(draft))
            }

            /// Replaces one record or several with a new version. `fields` are as for `remember`.
            #[pyo3(signature = (ids, text, **fields))]
            fn supersede<'py>(
                &self,
                ids: &Object<'_>,
                text: &Object<'py>,
                fields: Option<&Keywords<'_>>,
            ) -> PyResult<Object<'py>> {
                let ids: Ids = arg("ids", ids)?;
                let draft = draft(text, fields)?;
                self.call(text.py(), |target| target.supersede(ids, draft))
            }

            /// Forgets a fact, in its own scope or in a narrower `scope`. A `minor` forgetting
            /// retracts nothing.
            #[pyo3(signature = (ids, scope=None, *, minor=None))]
            fn forget<'py>(
                &self,
                ids: &Object<'py>,
                scope: Option<&Object<'_>>,
                minor: Option<&Object<'_>>,
            ) -> PyResult<Object<'py>> {
                let named: Ids = arg("ids", ids)?;
                let scope: Option<ScopeKind> = optional("scope", scope)?;
                match optional("minor", minor)? {
                    Some(true) => self.call(ids.py(), |target| target.forget_minor(named, scope)),
                    _ => self.call(ids.py(), |target| target.forget(named, scope)),
                }
            }

            /// Removes an overlay, so that what it hid is seen again.
            fn withdraw<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
                let named: Id = arg("id", id)?;
                self.call(id.py(), |target| target.withdraw(named))
            }

            /// Moves a record to a wider scope, or from a private scope to a shared one.
            #[pyo3(signature = (id, to, *, path=None, resolve=None))]
            fn promote<'py>(
                &self,
                id: &Object<'py>,
                to: &Object<'_>,
                path: Option<&Object<'_>>,
                resolve: Option<&Object<'_>>,
            ) -> PyResult<Object<'py>> {
                let named: Id = arg("id", id)?;
                let to = keywords::promotion(
                    arg("to", to)?,
                    optional("path", path)?,
                    optional("resolve", resolve)?,
                );
                self.call(id.py(), |target| target.promote(named, to))
            }

            /// Confirms that a record was checked and still holds, with its cited files as they are
            /// now.
            fn confirm<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
                let named: Id = arg("id", id)?;
                self.call(id.py(), |target| target.confirm(named))
            }

            /// Flags a record as probably wrong. It is stale until it is confirmed or corrected.
            fn dispute<'py>(&self, id: &Object<'py>, reason: &Object<'_>) -> PyResult<Object<'py>> {
                let named: Id = arg("id", id)?;
                let reason: String = arg("reason", reason)?;
                self.call(id.py(), |target| target.dispute(named, reason))
            }

            /// Returns the versions in the view of this record's fact, oldest first by default.
            #[pyo3(signature = (id, *, order=None, limit=None, after=None))]
            fn history<'py>(
                &self,
                id: &Object<'py>,
                order: Option<&Object<'_>>,
                limit: Option<&Object<'_>>,
                after: Option<&Object<'_>>,
            ) -> PyResult<Object<'py>> {
                let named: Id = arg("id", id)?;
                let (order, limit, after) = history_page(order, limit, after)?;
                self.call(id.py(), |target| target.history_page(named, order, limit, after))
            }
        }
    };
}

record_methods!(Memory);
record_methods!(Transaction);

#[pymethods]
impl Memory {
    /// Returns the live records that best match some text, best first. `kind`, `since`, `until`,
    /// `valid_at` and `where` narrow them further.
    #[pyo3(signature = (
        query, limit=None, *, scope=None, prefix=None, offset=None, as_of=None, **filter
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn recall<'py>(
        &self,
        query: &Object<'py>,
        limit: Option<&Object<'_>>,
        scope: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        offset: Option<&Object<'_>>,
        as_of: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter =
            keywords::filter(optional("scope", scope)?, optional("prefix", prefix)?, filter)?;
        let request = keywords::query(query, limit, offset, filter)?;
        match optional::<Timestamp>("as_of", as_of)? {
            Some(time) => self.call(query.py(), |memory| memory.as_of(time).recall(request)),
            None => self.call(query.py(), |memory| memory.recall(request)),
        }
    }
}

#[pymethods]
impl Transaction {
    /// As `Memory.recall`. The commit fails if any scope that it read has changed.
    #[pyo3(signature = (query, limit=None, *, scope=None, prefix=None, offset=None, **filter))]
    fn recall<'py>(
        &self,
        query: &Object<'py>,
        limit: Option<&Object<'_>>,
        scope: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        offset: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter =
            keywords::filter(optional("scope", scope)?, optional("prefix", prefix)?, filter)?;
        let request = keywords::query(query, limit, offset, filter)?;
        self.call(query.py(), |transaction| transaction.recall(request))
    }
}
