//! The `Transaction` class. The methods that it shares with `Memory` are in `record_methods`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use memcore::{Error, ErrorKind, Id, ScopeKind};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::errors::exception;
use crate::handle::Handle;
use crate::keywords::{self, Keywords};
use crate::results::ToPython;

type Open = Option<memcore::Transaction>;

/// A transaction. It reads one snapshot, sees its own writes, and holds no lock.
#[pyclass(frozen, module = "memcore")]
pub(crate) struct Transaction {
    handle: Handle<Mutex<Open>>,
    ended: AtomicBool,
}

fn ended() -> Error {
    Error::new(ErrorKind::InvalidInput, "this transaction has ended").with_hint("begin another")
}

/// Locks the transaction, or fails at once. Waiting could hang a forked child, where the thread
/// that holds the lock no longer exists.
fn try_lock(open: &Mutex<Open>) -> memcore::Result<MutexGuard<'_, Open>> {
    open.try_lock().map_err(|_| {
        Error::new(ErrorKind::InvalidInput, "another thread is using this transaction")
            .with_hint("give each thread its own")
    })
}

impl Transaction {
    pub(crate) fn begin(py: Python<'_>, memory: &Handle<memcore::Memory>) -> PyResult<Self> {
        let handle = memory.derive(py, |memory| Ok(Mutex::new(Some(memory.transaction()?))))?;
        Ok(Self { handle, ended: AtomicBool::new(false) })
    }

    pub(crate) fn call<'py, R: ToPython + Send + 'static>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(&mut memcore::Transaction) -> memcore::Result<R> + Send,
    ) -> PyResult<Object<'py>> {
        if self.ended.load(Ordering::Relaxed) {
            return Err(exception(py, &ended()));
        }
        self.handle.call(py, |open| work(try_lock(open)?.as_mut().ok_or_else(ended)?))
    }
}

#[pymethods]
impl Transaction {
    /// Returns the record with this id, as `Memory.get` does. The commit fails if the answer has
    /// changed.
    fn get<'py>(&self, py: Python<'py>, id: &Object<'_>) -> PyResult<Object<'py>> {
        let id: Id = arg("id", id)?;
        self.call(py, |transaction| transaction.get(id))
    }

    /// Returns the live record at a path, as `Memory.read` does. The commit fails if the answer has
    /// changed.
    #[pyo3(signature = (path, scope=None))]
    fn read<'py>(
        &self,
        py: Python<'py>,
        path: &Object<'_>,
        scope: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let path: String = arg("path", path)?;
        let scope: Option<ScopeKind> = optional("scope", scope)?;
        self.call(py, |transaction| transaction.read(&path, scope))
    }

    /// Lists the live records, as `Memory.list` does. The commit fails if any scope that it read
    /// has changed.
    #[pyo3(signature = (scope=None, prefix=None, **filter))]
    fn list<'py>(
        &self,
        py: Python<'py>,
        scope: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter =
            keywords::filter(optional("scope", scope)?, optional("prefix", prefix)?, filter)?;
        self.call(py, |transaction| transaction.list(filter))
    }

    /// Stores all of the writes or none, and returns the final record of each.
    fn commit<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        if self.ended.swap(true, Ordering::Relaxed) {
            return Err(exception(py, &ended()));
        }
        let outcome =
            self.handle.call(py, |open| try_lock(open)?.take().ok_or_else(ended)?.commit());
        self.handle.release(py);
        outcome
    }

    /// Discards the writes. It does nothing once the transaction has ended.
    fn rollback(&self, py: Python<'_>) {
        self.ended.store(true, Ordering::Relaxed);
        self.handle.release(py);
    }

    fn __repr__(&self) -> &'static str {
        if self.ended.load(Ordering::Relaxed) {
            "<Transaction ended>"
        } else {
            "<Transaction open>"
        }
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (kind, _value, _traceback, /))]
    fn __exit__(
        &self,
        kind: &Object<'_>,
        _value: &Object<'_>,
        _traceback: &Object<'_>,
    ) -> PyResult<()> {
        if kind.is_none() && !self.ended.load(Ordering::Relaxed) {
            return self.commit(kind.py()).map(drop);
        }
        self.rollback(kind.py());
        Ok(())
    }
}
