//! The `Store` class.

use std::path::PathBuf;

use memcore::{Identity, Location};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::admin::Admin;
use crate::arguments::optional;
use crate::handle::Handle;
use crate::keywords::{self, Keywords};
use crate::memory::Memory;
use crate::pickling::{ReduceResult, reduce_to_partial};
use crate::{Object, wait};

/// A folder or a PostgreSQL schema, which any number of threads and processes may have open at
/// once.
#[pyclass(frozen, weakref, module = "memcore")]
pub(crate) struct Store {
    handle: Handle<memcore::Store>,
    location: Location,
    /// The options with which a copy opens it again. A store in memory cannot be, and has none.
    options: Option<Py<PyDict>>,
}

impl Store {
    fn of(py: Python<'_>, store: memcore::Store, options: Option<Py<PyDict>>) -> Self {
        Self { location: store.location().clone(), handle: Handle::new(py, store), options }
    }
}

#[pymethods]
impl Store {
    #[new]
    #[pyo3(
        signature = (location=None, **options),
        text_signature = "(location=None, *, timeout=None, cache_bytes=None, max_text_bytes=None, \
                          create=True, embedder=None)"
    )]
    fn new(
        py: Python<'_>,
        location: Option<&Object<'_>>,
        options: Option<&Keywords<'_>>,
    ) -> PyResult<Self> {
        let location: Option<PathBuf> = optional("location", location)?;
        let opener = keywords::store_options(
            memcore::Store::options().interrupt(wait::interrupted),
            options,
        )?;
        let store = wait::detached(py, || {
            opener.open(
                location.map_or_else(memcore::Store::default_location, |given| Ok(given.into()))?,
            )
        })?;
        let options =
            options.map_or_else(|| Ok(PyDict::new(py)), |options| options.copy())?.unbind();
        Ok(Self::of(py, store, Some(options)))
    }

    /// Makes an empty store that lives in this process's memory, until it is closed.
    #[staticmethod]
    #[pyo3(
        signature = (**options),
        text_signature = "(*, timeout=None, max_text_bytes=None, embedder=None)"
    )]
    fn in_memory(py: Python<'_>, options: Option<&Keywords<'_>>) -> PyResult<Self> {
        let opener = keywords::in_memory_options(
            memcore::Store::options().interrupt(wait::interrupted),
            options,
        )?;
        Ok(Self::of(py, wait::detached(py, || opener.in_memory())?, None))
    }

    /// The store's location: an absolute path, or a URL without its password.
    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        Ok(match self.location.folder() {
            Some(folder) => folder.as_os_str().into_pyobject(py)?,
            None => PyString::new(py, &self.location.to_string()),
        })
    }

    /// Whether `close` has been called.
    #[getter]
    fn closed(&self) -> bool {
        self.handle.store_is_closed()
    }

    /// Returns a handle that acts as this identity and sees its scopes.
    #[pyo3(
        signature = (**identity),
        text_signature = "($self, *, user=None, workspace=None, branch=None, dir=None, \
                          agent=None, session=None, fleet=None, home=None, root=None, \
                          untrusted=False, sees=None, writes=None, frontmatter=True)"
    )]
    fn memory(this: &Bound<'_, Self>, identity: Option<&Keywords<'_>>) -> PyResult<Memory> {
        let identity = keywords::identity(Identity::new(), identity)?;
        let handle = this.get().handle.derive(this.py(), |store| store.memory(identity.clone()))?;
        Ok(Memory::new(handle, this.as_any(), identity))
    }

    /// Returns the operator's handle, which sees every scope.
    fn admin(this: &Bound<'_, Self>) -> PyResult<Admin> {
        let handle = this.get().handle.derive(this.py(), |store| Ok(store.admin()))?;
        Ok(Admin { handle, store: this.clone().unbind() })
    }

    /// Closes the store and every handle made from it.
    fn close(&self, py: Python<'_>) {
        self.handle.close_store(py);
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) {
        self.close(py);
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<ReduceResult<'py>> {
        let options = self.options.as_ref().ok_or_else(|| {
            PyTypeError::new_err("a store in memory cannot be pickled; use one in a folder")
        })?;
        reduce_to_partial(
            py.get_type::<Self>().into_any(),
            self.location.expose().into_pyobject(py)?.into_any(),
            options.bind(py),
        )
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        if self.options.is_none() {
            return Ok("Store.in_memory()".to_owned());
        }
        Ok(format!("Store({})", self.location(py)?.repr()?))
    }
}
