//! Merges, review and grants, and `Visit`.

use memcore::{GrantId, Id, Terms};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::handle::Handle;
use crate::keywords::{self, Keywords};
use crate::memory::Memory;
use crate::results::ToPython;

pub(crate) fn terms(agent: &Object<'_>, rest: Option<&Keywords<'_>>) -> PyResult<Terms> {
    keywords::terms(Terms::to(arg::<String>("agent", agent)?), rest)
}

/// The calls that `Memory` and `Admin` both have.
macro_rules! deciding {
    ($class:ty) => {
        #[pymethods]
        impl $class {
            /// The waiting proposals that it may see, oldest first.
            fn proposals<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
                self.handle.call(py, |target| target.proposals())
            }

            /// Approves a proposal, and gives the records written.
            fn approve<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
                let named: Id = arg("id", id)?;
                self.handle.call(id.py(), |target| target.approve(named))
            }

            /// Rejects a proposal. Its content is discarded, and the reason is logged.
            #[pyo3(signature = (id, reason=None))]
            fn reject(&self, id: &Object<'_>, reason: Option<&Object<'_>>) -> PyResult<()> {
                let (named, reason): (Id, String) =
                    (arg("id", id)?, optional("reason", reason)?.unwrap_or_default());
                self.handle.run(id.py(), |target| target.reject(named, &reason))
            }

            /// The grants in force that it may see.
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

deciding!(Memory);
deciding!(crate::admin::Admin);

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

    /// Lets another agent read a private scope, by visiting it. `rest` are expires, reason and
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

/// Another agent's scope, to read and nothing else.
#[pyclass(frozen, module = "memcore")]
pub(crate) struct Visit(Handle<memcore::Visit>);

#[pymethods]
impl Visit {
    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let Ok(grant) = self.grant(py) else { return Ok("<Visit closed>".to_owned()) };
        Ok(format!("<Visit to {}>", grant.getattr("scope")?.repr()?))
    }

    /// The grant that it is under.
    #[getter]
    fn grant<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.run(py, |visit| Ok(visit.grant().clone()))?.to_python(py)
    }

    /// As `Memory.get`.
    fn get<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
        let named: Id = arg("id", id)?;
        self.0.call(id.py(), |visit| visit.get(named))
    }

    /// As `Memory.read`.
    fn read<'py>(&self, path: &Object<'py>) -> PyResult<Object<'py>> {
        let named: String = arg("path", path)?;
        self.0.call(path.py(), |visit| visit.read(&named))
    }

    /// As `Memory.list`.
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

    /// As `Memory.history`.
    fn history<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
        let named: Id = arg("id", id)?;
        self.0.call(id.py(), |visit| visit.history(named))
    }

    /// As `Memory.recall`.
    #[pyo3(signature = (query, limit=None, *, prefix=None, **filter))]
    fn recall<'py>(
        &self,
        query: &Object<'py>,
        limit: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let sought = keywords::query(
            query,
            limit,
            keywords::filter(None, optional("prefix", prefix)?, filter)?,
        )?;
        self.0.call(query.py(), |visit| visit.recall(sought))
    }
}
