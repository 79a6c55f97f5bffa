//! Merges, review and grants, and `Visit`.

use memcore::{GrantId, Id, Terms};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::handle::Handle;
use crate::keywords::{self, Keywords};
use crate::memory::Memory;
use crate::queries::history_page;
use crate::results::ToPython;

pub(crate) fn terms(agent: &Object<'_>, rest: Option<&Keywords<'_>>) -> PyResult<Terms> {
    keywords::terms(Terms::to(arg::<String>("agent", agent)?), rest)
}

/// Defines the review and grant methods that `Memory` and `Admin` share.
macro_rules! review_methods {
    ($class:ty) => {
        #[pymethods]
        impl $class {
            /// Returns the pending proposals that this handle may see, oldest first.
            fn proposals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
                self.handle.call(py, |target| target.proposals())
            }

            /// Approves a proposal, and returns the records written.
            fn approve<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
                let named: Id = arg("id", id)?;
                self.handle.call(id.py(), |target| target.approve(named))
            }

            /// Rejects a proposal. Its content is discarded, and the reason is logged.
            #[pyo3(signature = (id, reason=None))]
            fn reject(&self, id: &Object<'_>, reason: Option<&Object<'_>>) -> PyResult<()> {
                let named: Id = arg("id", id)?;
                let reason: String = optional("reason", reason)?.unwrap_or_default();
                self.handle.run(id.py(), |target| target.reject(named, &reason))
            }

            /// Returns the active grants that this handle may see.
            fn grants<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
                self.handle.call(py, |target| target.grants())
            }

            /// Ends a grant at once, for visits under way too.
            fn revoke(&self, id: &Object<'_>) -> PyResult<()> {
                let grant: GrantId = arg("id", id)?;
                self.handle.run(id.py(), |target| target.revoke(grant))
            }
        }
    };
}

review_methods!(Memory);
review_methods!(crate::admin::Admin);

#[pymethods]
impl Memory {
    /// Promotes all of this handle's branch into its workspace, or nothing.
    #[pyo3(signature = (*, dry_run=None, resolve=None))]
    fn merge<'py>(
        &self,
        py: Python<'py>,
        dry_run: Option<&Object<'_>>,
        resolve: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let options = keywords::merge(dry_run, resolve)?;
        self.call(py, |memory| memory.merge(options))
    }

    /// Lets another agent read a private scope, by visiting it. `rest` takes expires, reason and
    /// user.
    #[pyo3(signature = (agent, scope=None, **rest))]
    fn grant<'py>(
        &self,
        agent: &Object<'py>,
        scope: Option<&Object<'_>>,
        rest: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let terms = terms(agent, rest)?.scope(optional::<memcore::ScopeKind>("scope", scope)?);
        self.call(agent.py(), |memory| memory.grant(terms))
    }

    /// Opens the scope of a grant made to this identity. The visit is logged.
    fn visit(&self, id: &Object<'_>) -> PyResult<Visit> {
        let grant: GrantId = arg("id", id)?;
        self.handle.derive(id.py(), |memory| memory.visit(grant)).map(Visit)
    }
}

/// Read-only access to another agent's scope.
#[pyclass(frozen, module = "memcore")]
pub(crate) struct Visit(pub(crate) Handle<memcore::Visit>);

#[pymethods]
impl Visit {
    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let Ok(grant) = self.grant(py) else { return Ok("<Visit closed>".to_owned()) };
        Ok(format!("<Visit to {}>", grant.getattr("scope")?.repr()?))
    }

    /// The grant that permits this visit.
    #[getter]
    fn grant<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.run(py, |visit| Ok(visit.grant().clone()))?.to_python(py)
    }

    /// Returns the record with this id, as `Memory.get` does.
    fn get<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
        let named: Id = arg("id", id)?;
        self.0.call(id.py(), |visit| visit.get(named))
    }

    /// Returns the live record at a path, as `Memory.read` does.
    fn read<'py>(&self, path: &Object<'py>) -> PyResult<Object<'py>> {
        let named: String = arg("path", path)?;
        self.0.call(path.py(), |visit| visit.read(&named))
    }

    /// Lists the live records, as `Memory.list` does.
    #[pyo3(signature = (*, prefix=None, **filter))]
    fn list<'py>(
        &self,
        py: Python<'py>,
        prefix: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter = keywords::filter(None, optional("prefix", prefix)?, filter)?;
        self.0.call(py, |visit| visit.list(filter))
    }

    /// Returns the versions of a fact, as `Memory.history` does.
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
        self.0.call(id.py(), |visit| visit.history_page(named, order, limit, after))
    }

    /// Searches the live records, as `Memory.recall` does.
    #[pyo3(signature = (query, limit=None, *, prefix=None, offset=None, **filter))]
    fn recall<'py>(
        &self,
        query: &Object<'py>,
        limit: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        offset: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let request = keywords::query(
            query,
            limit,
            offset,
            keywords::filter(None, optional("prefix", prefix)?, filter)?,
        )?;
        self.0.call(query.py(), |visit| visit.recall(request))
    }
}
