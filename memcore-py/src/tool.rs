//! The `Tool` class.

use memcore::{ErrorKind, ToolResult};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Object;
use crate::arguments::arg;
use crate::handle::Handle;
use crate::memory::Memory;
use crate::results::Class;

/// The Claude API's memory tool, with each file a record.
#[pyclass(frozen, module = "memcore")]
pub(crate) struct Tool {
    pub(crate) handle: Handle<memcore::Tool>,
    pub(crate) memory: Py<Memory>,
}

#[pymethods]
impl Tool {
    /// Runs one command: the `input` of a `tool_use` block. Bad input gives `is_error` and raises
    /// nothing.
    fn run<'py>(&self, py: Python<'py>, input: &Object<'_>) -> PyResult<Object<'py>> {
        match arg("the input", input) {
            Ok(input) => self.handle.call(py, |tool| Ok(tool.run(&input))),
            Err(cause) if cause.is_instance_of::<PyException>(py) => {
                invalid_input_result(cause.value(py))
            }
            Err(interruption) => Err(interruption),
        }
    }

    /// Returns the `text` and `is_error` of `run`, without the cost of converting its records.
    fn _answer<'py>(&self, py: Python<'py>, input: &Object<'_>) -> PyResult<Object<'py>> {
        let Ok(command) = arg("the input", input) else {
            let refusal = self.run(py, input)?;
            return (refusal.getattr("text")?, refusal.getattr("is_error")?).into_bound_py_any(py);
        };
        self.handle.call(py, |tool| {
            let ToolResult { text, is_error, .. } = tool.run(&command);
            Ok((text, is_error))
        })
    }

    /// Forgets every file of the home scope, and none in the mounts. They stay in the history.
    fn _clear<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.handle.call(py, |tool| Ok(tool.clear()))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Tool of {}>", self.memory.bind(py).repr()?))
    }
}

/// Builds the error result for input that is not JSON, and so cannot be passed to the core.
fn invalid_input_result<'py>(cause: &Object<'py>) -> PyResult<Object<'py>> {
    let fields = PyDict::new(cause.py());
    fields.set_item("text", format!("Error: {cause}"))?;
    fields.set_item("is_error", true)?;
    fields.set_item("error_kind", ErrorKind::InvalidInput.to_string())?;
    ToolResult::instance(&fields)
}
