//! Making text safe to print.

use pyo3::prelude::*;

use crate::Object;
use crate::arguments::arg;

/// The text made safe to print, with its hidden and control characters written out.
#[pyfunction]
pub(crate) fn printable(text: &Object<'_>) -> PyResult<String> {
    Ok(memcore::printable(&arg::<String>("text", text)?).into_owned())
}
