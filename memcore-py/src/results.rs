//! Converts the core's results to the package's dataclasses, through their own serialisation.

use memcore::{Clash, Evidence, Grant, Hit, Proposal, Record, Reviewer, Scope, ScopeInfo};
use memcore::{Concern, LogEntry, ToolResult, Trigger};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList};
use serde::Serialize;

use crate::Object;
use crate::invoke::Invoke;
use crate::serializer::serialize;

pub(crate) trait ToPython {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>>;
}

impl<T: Serialize + ?Sized> ToPython for T {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        serialize(py, self)
    }
}

/// Converts items to a tuple, where [`ToPython`] would give a list.
pub(crate) fn to_tuple<'py>(py: Python<'py>, items: &[impl Serialize]) -> PyResult<Object<'py>> {
    Ok(items.to_python(py)?.cast::<PyList>()?.to_tuple().into_any())
}

/// A type whose dataclass the binding also looks for among arguments, or makes by itself.
pub(crate) trait Class {
    fn class(py: Python<'_>) -> PyResult<&Object<'_>>;

    fn instance<'py>(fields: &Bound<'py, PyDict>) -> PyResult<Object<'py>> {
        Self::class(fields.py())?.invoke_with((), Some(fields))
    }
}

macro_rules! classes {
    ($($type:ident),*) => {$(
        impl Class for $type {
            fn class(py: Python<'_>) -> PyResult<&Object<'_>> {
                static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
                CLASS.import(py, "memcore", stringify!($type))
            }
        }
    )*};
}

classes!(
    Clash, Concern, Evidence, Grant, Hit, LogEntry, Proposal, Record, Reviewer, Scope, ScopeInfo,
    ToolResult, Trigger
);
