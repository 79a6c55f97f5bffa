//! The core's functions on plain text.

use pyo3::prelude::*;

use crate::Object;
use crate::arguments::arg;

/// The change from one text to another, as a unified diff with no file header.
#[pyfunction]
pub(crate) fn diff(old: &Object<'_>, new: &Object<'_>) -> PyResult<String> {
    let (from, to): (String, String) = (arg("old", old)?, arg("new", new)?);
    Ok(old.py().detach(|| memcore::diff(&from, &to)))
}

/// The text made safe to print, with its hidden and control characters written out.
#[pyfunction]
pub(crate) fn printable(text: &Object<'_>) -> PyResult<String> {
    Ok(memcore::printable(&arg::<String>("text", text)?).into_owned())
}
