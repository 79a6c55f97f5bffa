//! Making text safe to print.

use pyo3::prelude::*;

use crate::Object;
use crate::arguments::arg;

/// Returns the text made safe to print, with its hidden and control characters escaped.
#[pyfunction]
pub(crate) fn printable(text: &Object<'_>) -> PyResult<String> {
    Ok(memcore::printable(&arg::<String>("text", text)?).into_owned())
}
