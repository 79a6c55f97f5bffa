//! Converts hits to and from Python. Only the core can construct a `Hit`, so each dataclass keeps
//! the one that it was made from.

use std::any::Any;

use memcore::{Hit, Id};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::{FromPython, arg, is_one_id, items};
use crate::errors::{invalid_with_hint, wrong_type};
use crate::invoke::Invoke;
use crate::results::Class;

const SLOT: &str = "_original";

#[pyclass(frozen, module = "memcore._native")]
struct Original(Hit);

/// If `result` is a list of hits, gives each of the `converted` ones its original.
pub(crate) fn keep_originals(result: &dyn Any, converted: &Object<'_>) -> PyResult<()> {
    let Some(hits) = result.downcast_ref::<Vec<Hit>>() else { return Ok(()) };
    let set = converted.py().get_type::<PyAny>().getattr("__setattr__")?;
    for (hit, object) in hits.iter().zip(converted.try_iter()?) {
        set.invoke((object?, SLOT, Original(hit.clone())))?;
    }
    Ok(())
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
