//! Converts hits to and from Python. Only the core can construct a `Hit`, so each dataclass keeps
//! the one that it was made from.

use memcore::{Hit, Id};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Object;
use crate::arguments::{FromPython, arg, is_one_id, items};
use crate::errors::{invalid_with_hint, wrong_type};
use crate::results::{Class, ToPython};

const SLOT: &str = "_original";

#[pyclass(frozen, module = "memcore._native")]
struct Original(Hit);

impl ToPython for Hit {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let fields = PyDict::new(py);
        fields.set_item("record", self.record.to_python(py)?)?;
        fields.set_item("score", self.score)?;
        fields.set_item("why", &self.why)?;
        fields.set_item("passage", &self.passage)?;
        fields.set_item("freshness", self.freshness.to_python(py)?)?;
        fields.set_item("divergent", self.divergent)?;
        let hit = Self::instance(&fields)?;
        py.get_type::<PyAny>().call_method1("__setattr__", (&hit, SLOT, Original(self.clone())))?;
        Ok(hit)
    }
}

fn is_hit(value: &Object<'_>) -> PyResult<bool> {
    value.is_instance(Hit::class(value.py())?)
}

impl FromPython for Hit {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if !is_hit(value)? {
            return Err(wrong_type(name, "a Hit", value));
        }
        match value.getattr_opt(SLOT)? {
            Some(original) => Ok(original.cast::<Original>()?.get().0.clone()),
            None => Err(invalid_with_hint(
                value.py(),
                format!("{name} is a copy"),
                "pass the hits that recall returned",
            )),
        }
    }
}

/// The id of a hit's record, or any other id.
struct ShownId(Id);

impl FromPython for ShownId {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if is_hit(value)? { arg(name, &value.getattr("record")?) } else { arg(name, value) }
            .map(Self)
    }
}

/// The argument of `Feed.mark_shown`: a hit, a record, an id, or a list of them.
pub(crate) struct ShownIds(pub(crate) Vec<Id>);

impl FromPython for ShownIds {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let ids: Vec<ShownId> = if is_one_id(value)? || is_hit(value)? {
            vec![arg(name, value)?]
        } else {
            items(name, "a str, a Record, a Hit or a list of them", value)?
        };
        Ok(Self(ids.into_iter().map(|id| id.0).collect()))
    }
}
