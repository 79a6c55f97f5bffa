//! `memcore._native`: converts arguments, calls the core, and converts what comes back.
//!
//! The handles are native classes, documented in `_native.pyi`. Results and exceptions are plain
//! Python classes, in the package's other modules.
//!
//! A new method converts its arguments with [`arguments::arg`] and passes a closure to
//! [`handle::Handle::call`]. A new result needs only a dataclass with its struct's name and fields.

// `multiple-pymethods` expands to code that names targets which some compilers do not know.
#![allow(unexpected_cfgs)]

mod admin;
mod arguments;
mod backup;
mod concerns;
mod embedder;
mod errors;
mod feed;
mod handle;
mod hits;
mod integrations;
mod invoke;
mod items;
mod json;
mod keywords;
mod logging;
mod memory;
mod pickling;
mod queries;
mod record_methods;
mod results;
mod scopes;
mod serializer;
mod sharing;
mod store;
mod text;
mod time;
mod tokens;
mod tool;
mod transaction;
mod wait;

use pyo3::prelude::*;

type Object<'py> = Bound<'py, PyAny>;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    logging::install(module.py())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("DEBUG_BUILD", cfg!(debug_assertions))?;
    module.add("MOST_HITS", memcore::limits::HITS)?;
    integrations::add_functions(module)?;
    module.add_class::<store::Store>()?;
    module.add_class::<memory::Memory>()?;
    module.add_class::<transaction::Transaction>()?;
    module.add_class::<feed::Feed>()?;
    module.add_class::<sharing::Visit>()?;
    module.add_class::<admin::Admin>()?;
    module.add_class::<embedder::NativeEmbedder>()?;
    module.add_function(wrap_pyfunction!(text::printable, module)?)?;
    module.add_function(wrap_pyfunction!(queries::spelled, module)?)?;
    module.add_function(wrap_pyfunction!(scopes::is_narrower, module)?)?;
    module.add_function(wrap_pyfunction!(scopes::init_scope, module)?)?;
    module.add_function(wrap_pyfunction!(wait::call_checking, module)?)?;
    module.add_function(wrap_pyfunction!(json::operations, module)?)?;
    module.add_class::<tool::Tool>()
}
