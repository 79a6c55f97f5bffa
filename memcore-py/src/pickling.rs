//! What each handle gives `pickle`.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Object;
use crate::invoke::Invoke;

/// The result of `__reduce__`: a callable that recreates the object, and its empty arguments.
pub(crate) type ReduceResult<'py> = (Object<'py>, ());

pub(crate) fn reduce_to_partial<'py>(
    make: Object<'py>,
    first: Object<'py>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<ReduceResult<'py>> {
    Ok((
        make.py()
            .import("functools")?
            .getattr("partial")?
            .invoke_with((make, first), Some(keywords))?,
        (),
    ))
}
