//! Listing concerns and dismissing them.

use memcore::{Concern, Id};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::Object;
use crate::admin::Admin;
use crate::arguments::{arg, optional};
use crate::errors::wrong_type;
use crate::memory::Memory;
use crate::results::Class;

fn concern_id(value: &Object<'_>) -> PyResult<Id> {
    let is_concern = value.is_instance(Concern::class(value.py())?)?;
    let id = if is_concern { value.getattr("id")? } else { value.clone() };
    if !id.is_instance_of::<PyString>() {
        return Err(wrong_type("concern", "a str or a Concern", value));
    }
    arg::<String>("concern", &id).map(Id::from)
}

#[pymethods]
impl Memory {
    /// Returns what needs a decision in this view, most urgent first.
    fn concerns<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.handle.call(py, |memory| memory.concerns())
    }

    /// Closes a concern until one of its records changes, and returns the scope that holds that.
    fn dismiss<'py>(&self, concern: &Object<'py>) -> PyResult<Object<'py>> {
        let id = concern_id(concern)?;
        self.handle.call(concern.py(), |memory| memory.dismiss(id))
    }
}

#[pymethods]
impl Admin {
    /// Returns what needs a decision in one workspace or in all, most urgent first.
    #[pyo3(signature = (workspace=None))]
    fn concerns<'py>(
        &self,
        py: Python<'py>,
        workspace: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let workspace: Option<String> = optional("workspace", workspace)?;
        self.handle.call(py, |admin| admin.concerns(workspace.as_deref()))
    }

    /// Dismisses any concern, whatever the policy.
    fn dismiss<'py>(&self, concern: &Object<'py>) -> PyResult<Object<'py>> {
        let id = concern_id(concern)?;
        self.handle.call(concern.py(), |admin| admin.dismiss(id))
    }
}
