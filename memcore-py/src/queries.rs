//! Counting on each handle, the arguments that say where a page starts, and times for `to_dict`.

use memcore::{Id, ListPosition, LogEntry, LogPosition, Order, Record, Scope, Timestamp, When};
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Object;
use crate::admin::Admin;
use crate::arguments::{FromPython, arg, optional, parsed};
use crate::errors::{exception, wrong_type};
use crate::keywords::{self, Keywords};
use crate::memory::Memory;
use crate::results::Class;
use crate::sharing::Visit;
use crate::transaction::Transaction;

impl FromPython for Order {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        parsed(name, value)
    }
}

/// Reads the keywords of `history`. Without them, the page is all of it.
pub(crate) fn history_page(
    order: Option<&Object<'_>>,
    limit: Option<&Object<'_>>,
    after: Option<&Object<'_>>,
) -> PyResult<(Order, usize, Option<Id>)> {
    Ok((
        optional("order", order)?.unwrap_or(Order::Oldest),
        optional("limit", limit)?.unwrap_or(usize::MAX),
        optional("after", after)?,
    ))
}

/// Returns a time or a span as the JSON calls write it.
#[pyfunction]
pub(crate) fn spelled(when: &Object<'_>) -> PyResult<String> {
    Ok(arg::<When>("when", when)?.to_string())
}

fn field<T: FromPython>(result: &Object<'_>, name: &str) -> PyResult<T> {
    arg(name, &result.getattr(name)?)
}

fn from_json<T: DeserializeOwned>(py: Python<'_>, name: &str, json: Value) -> PyResult<T> {
    memcore::internal::from_json(json, name).map_err(|error| exception(py, &error))
}

impl FromPython for ListPosition {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let is_record = value.is_instance(Record::class(value.py())?)?;
        if !is_record && !value.is_instance_of::<PyString>() {
            return Err(wrong_type(name, "a Record or its id", value));
        }
        if !is_record || value.getattr("path")?.is_none() {
            return arg::<Id>(name, value).map(Self::from);
        }
        let listed = json!({
            "id": field::<String>(value, "id")?,
            "fact": field::<String>(value, "fact")?,
            "scope": field::<Scope>(value, "scope")?,
            "path": field::<String>(value, "path")?,
            "at": field::<Timestamp>(value, "at")?,
            "divergent": field::<bool>(value, "divergent")?,
        });
        from_json(value.py(), name, listed)
    }
}

impl FromPython for LogPosition {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if !value.is_instance(LogEntry::class(value.py())?)? {
            return Err(wrong_type(name, "a LogEntry", value));
        }
        let position = json!({
            "scope": field::<Scope>(value, "scope")?,
            "seq": field::<usize>(value, "seq")?,
            "time": field::<Timestamp>(value, "time")?,
        });
        from_json(value.py(), name, position)
    }
}

#[pymethods]
impl Memory {
    /// Returns how many records `list` would return.
    #[pyo3(signature = (scope=None, prefix=None, as_of=None, **filter))]
    fn count<'py>(
        &self,
        py: Python<'py>,
        scope: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        as_of: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter =
            keywords::filter(optional("scope", scope)?, optional("prefix", prefix)?, filter)?;
        match optional::<Timestamp>("as_of", as_of)? {
            Some(time) => self.call(py, |memory| memory.as_of(time).count(filter)),
            None => self.call(py, |memory| memory.count(filter)),
        }
    }
}

#[pymethods]
impl Transaction {
    /// Counts the live records, as `Memory.count` does. The commit fails if any scope that it read
    /// has changed.
    #[pyo3(signature = (scope=None, prefix=None, **filter))]
    fn count<'py>(
        &self,
        py: Python<'py>,
        scope: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter =
            keywords::filter(optional("scope", scope)?, optional("prefix", prefix)?, filter)?;
        self.call(py, |transaction| transaction.count(filter))
    }
}

#[pymethods]
impl Visit {
    /// Counts the live records, as `Memory.count` does.
    #[pyo3(signature = (*, prefix=None, **filter))]
    fn count<'py>(
        &self,
        py: Python<'py>,
        prefix: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter = keywords::filter(None, optional("prefix", prefix)?, filter)?;
        self.0.call(py, |visit| visit.count(filter))
    }
}

#[pymethods]
impl Admin {
    /// Counts one scope's live records, as `Memory.count` does.
    #[pyo3(signature = (scope, prefix=None, **filter))]
    fn count<'py>(
        &self,
        scope: &Object<'py>,
        prefix: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let named: Scope = arg("scope", scope)?;
        let filter = keywords::filter(None, optional("prefix", prefix)?, filter)?;
        self.handle.call(scope.py(), |admin| admin.count(&named, filter))
    }
}
