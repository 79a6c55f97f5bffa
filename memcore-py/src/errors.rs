//! Converts the core's errors to Python exceptions.

use memcore::{Error, ErrorKind};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::Object;
use crate::invoke::Invoke;
use crate::results::{ToPython, to_tuple};

/// Builds the exception for `error`. Its class is named after the kind: `NotFound` becomes
/// `NotFoundError`.
pub(crate) fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let build = || {
        let class = py.import("memcore._errors")?.getattr(format!("{}Error", error.kind()))?;
        let details = [
            ("hint", error.hint().to_python(py)?),
            ("current", error.current().to_python(py)?),
            ("clashes", to_tuple(py, error.clashes())?),
            ("fingerprint", error.fingerprint().to_python(py)?),
        ];
        class.invoke_with((error.message(),), Some(&details.into_py_dict(py)?))
    };
    build().map_or_else(|failure| failure, PyErr::from_value)
}

pub(crate) fn invalid(py: Python<'_>, message: impl Into<String>) -> PyErr {
    exception(py, &Error::new(ErrorKind::InvalidInput, message))
}

pub(crate) fn invalid_with_hint(py: Python<'_>, cause: impl Into<String>, hint: &str) -> PyErr {
    exception(py, &Error::new(ErrorKind::InvalidInput, cause).with_hint(hint))
}

pub(crate) fn wrong_type(name: &str, expected: &str, value: &Object<'_>) -> PyErr {
    match value.get_type().name() {
        Ok(given) => PyTypeError::new_err(format!("{name} must be {expected}, not {given}")),
        Err(failure) => failure,
    }
}
