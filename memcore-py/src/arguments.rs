//! Converts Python arguments to the core's types. A wrong type is a `TypeError` and a wrong value
//! is an `InvalidInputError`; both name the argument.

use std::path::PathBuf;

use memcore::{
    Clash, Evidence, Grant, GrantId, Id, Ids, Mode, Proposal, Record, Resolution, Reviewer,
    ScopeKind, Trigger,
};
use pyo3::exceptions::{PyTypeError, PyUnicodeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyInt, PyMapping, PyString};
use serde::de::DeserializeOwned;

use crate::Object;
use crate::errors::{exception, invalid, invalid_with_hint, wrong_type};
use crate::invoke::Invoke;
use crate::results::Class;

pub(crate) trait FromPython: Sized {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self>;
}

pub(crate) fn arg<T: FromPython>(name: &str, value: &Object<'_>) -> PyResult<T> {
    T::from_python(name, value)
}

pub(crate) fn optional<T: FromPython>(
    name: &str,
    value: Option<&Object<'_>>,
) -> PyResult<Option<T>> {
    value.filter(|value| !value.is_none()).map(|value| arg(name, value)).transpose()
}

/// Converts a string argument with the core's parser.
pub(crate) fn parsed<T: std::str::FromStr<Err = memcore::Error>>(
    name: &str,
    value: &Object<'_>,
) -> PyResult<T> {
    arg::<String>(name, value)?.parse().map_err(|error| exception(value.py(), &error))
}

impl FromPython for String {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let text = value.cast::<PyString>().map_err(|_| wrong_type(name, "a str", value))?;
        text.to_str().map(str::to_owned).map_err(|cause| unencodable(value.py(), name, cause))
    }
}

fn unencodable(py: Python<'_>, name: &str, cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<PyUnicodeError>(py) {
        return cause;
    }
    let error = invalid_with_hint(
        py,
        format!("{name} holds a lone surrogate, which is not Unicode text"),
        "remove or replace it",
    );
    error.set_cause(py, Some(cause));
    error
}

impl FromPython for bool {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        value.extract().map_err(|_| wrong_type(name, "a bool", value))
    }
}

impl FromPython for usize {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if !value.is_instance_of::<PyInt>() || value.is_instance_of::<PyBool>() {
            return Err(wrong_type(name, "an int", value));
        }
        value
            .extract()
            .map_err(|_| invalid(value.py(), format!("{name} must be from 0 to {}", Self::MAX)))
    }
}

impl FromPython for PathBuf {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let py = value.py();
        let os = py.import("os")?;
        let encoded = os.invoke_method("fsencode", (value,)).map_err(|cause| {
            if cause.is_instance_of::<PyTypeError>(py) {
                wrong_type(name, "a str or an os.PathLike", value)
            } else {
                unencodable(py, name, cause)
            }
        })?;
        os.invoke_method("fsdecode", (encoded,))?.extract()
    }
}

impl FromPython for ScopeKind {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        parsed(name, value)
    }
}

impl FromPython for memcore::Eagerness {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        parsed(name, value)
    }
}

impl FromPython for Resolution {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        parsed(name, value)
    }
}

impl FromPython for memcore::agent::Toolbox {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        memcore::internal::from_json(arg::<String>(name, value)?.into(), name)
            .map_err(|error| exception(value.py(), &error))
    }
}

impl FromPython for Mode {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        parsed(name, value)
    }
}

impl FromPython for GrantId {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if value.is_instance(Grant::class(value.py())?)? {
            parsed(name, &value.getattr("id")?)
        } else if value.is_instance_of::<PyString>() {
            parsed(name, value)
        } else {
            Err(wrong_type(name, "a str or a Grant", value))
        }
    }
}

pub(crate) fn is_one_id(value: &Object<'_>) -> PyResult<bool> {
    let py = value.py();
    Ok(value.is_instance_of::<PyString>()
        || value.is_instance(Record::class(py)?)?
        || value.is_instance(Proposal::class(py)?)?
        || value.is_instance(Clash::class(py)?)?)
}

impl FromPython for Id {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if !is_one_id(value)? {
            return Err(wrong_type(name, "a str or a Record", value));
        }
        let text =
            if value.is_instance_of::<PyString>() { value.clone() } else { value.getattr("id")? };
        arg::<String>(name, &text).map(Self::from)
    }
}

impl FromPython for Ids {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if is_one_id(value)? {
            return arg::<Id>(name, value).map(Self::from);
        }
        items::<Id>(name, "a str, a Record or a list of them", value).map(Self::from)
    }
}

impl<T: FromPython> FromPython for Vec<T> {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        items(name, "a list", value)
    }
}

pub(crate) fn items<T: FromPython>(
    name: &str,
    expected: &str,
    value: &Object<'_>,
) -> PyResult<Vec<T>> {
    // These types are iterable, but a caller who passes one means a single item. Reject them, so
    // that `"abc"` is not read as `["a", "b", "c"]`.
    let is_single = value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyBytes>()
        || value.is_instance_of::<PyDict>();
    let items = value
        .try_iter()
        .ok()
        .filter(|_| !is_single)
        .ok_or_else(|| wrong_type(name, expected, value))?;
    items.enumerate().map(|(index, item)| arg(&format!("{name}[{index}]"), &item?)).collect()
}

/// A mapping's items.
pub(crate) struct Pairs<K, V>(pub(crate) Vec<(K, V)>);

impl<K: FromPython, V: FromPython> FromPython for Pairs<K, V> {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let mapping = value.cast::<PyMapping>().map_err(|_| wrong_type(name, "a dict", value))?;
        let pair = |item: Object<'_>| {
            let key = arg(&format!("a key of {name}"), &item.get_item(0)?)?;
            Ok((key, arg(&format!("a value of {name}"), &item.get_item(1)?)?))
        };
        mapping.items()?.iter().map(pair).collect::<PyResult<_>>().map(Self)
    }
}

impl FromPython for Trigger {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        from_text_or_fields(name, "a str, a dict or a Trigger", value, Self::from)
    }
}

impl FromPython for Evidence {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        from_text_or_fields(name, "a str, a dict or an Evidence", value, Self::file)
    }
}

impl FromPython for Reviewer {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        from_text_or_fields(name, "a str, a dict or a Reviewer", value, |agent| {
            agent.as_str().into()
        })
    }
}

/// Converts a value given as a string, as a dict in the core's JSON form, or as its dataclass.
fn from_text_or_fields<T: Class + DeserializeOwned>(
    name: &str,
    expected: &str,
    value: &Object<'_>,
    from_text: impl FnOnce(String) -> T,
) -> PyResult<T> {
    let py = value.py();
    let fields = if value.is_instance_of::<PyString>() {
        return arg(name, value).map(from_text);
    } else if value.is_instance(T::class(py)?)? {
        py.import("dataclasses")?.invoke_method("asdict", (value,))?
    } else {
        value.cast::<PyMapping>().map_err(|_| wrong_type(name, expected, value))?.as_any().clone()
    };
    let mut json: serde_json::Value = arg(name, &fields)?;
    if let Some(members) = json.as_object_mut() {
        members.retain(|_, member| !member.is_null());
    }
    serde_json::from_value(json).map_err(|cause| invalid(py, format!("{name} is not {cause}")))
}
