//! Converts JSON to and from Python. A value is accepted only if it survives a round trip
//! unchanged, except that a tuple comes back as a list.

use memcore::{Error, ErrorKind, limits};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

use crate::Object;
use crate::arguments::{FromPython, arg};
use crate::errors::{exception, invalid_with_hint, wrong_type};
use crate::results::ToPython;

// These bound the conversion's own stack and memory. The core's limits are tighter.
const MAX_DEPTH: usize = 2 * limits::METADATA_DEPTH;
const MAX_BYTES: usize = 4 * limits::TEXT_BYTES_CEILING;
const BYTES_PER_VALUE: usize = 256;

impl FromPython for Value {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        Reader { name, inner: format!("a value in {name}"), parents: Vec::new(), bytes: 0 }
            .read(value)
    }
}

struct Reader<'a, 'py> {
    name: &'a str,
    /// The name that error messages use for a nested value.
    inner: String,
    parents: Vec<Object<'py>>,
    bytes: usize,
}

impl<'py> Reader<'_, 'py> {
    fn read(&mut self, value: &Object<'py>) -> PyResult<Value> {
        let py = value.py();
        self.bytes += BYTES_PER_VALUE;
        if self.bytes > MAX_BYTES || self.parents.len() > MAX_DEPTH {
            let message = format!("{} is too large or too deeply nested", self.name);
            let error = Error::new(ErrorKind::TooLarge, message).with_hint("shorten or flatten it");
            return Err(exception(py, &error));
        }
        let name = if self.parents.is_empty() { self.name } else { &self.inner };
        let unrepresentable =
            |what| invalid_with_hint(py, format!("{name} is {what}"), "write it as a string");
        if value.is_none() {
            Ok(Value::Null)
        } else if value.is_instance_of::<PyBool>() {
            value.extract().map(Value::Bool)
        } else if value.is_instance_of::<PyInt>() {
            let number = value
                .extract::<i64>()
                .map(Value::from)
                .or_else(|_| value.extract::<u64>().map(Value::from));
            number.map_err(|_| unrepresentable("an integer of more than 64 bits"))
        } else if value.is_instance_of::<PyFloat>() {
            Number::from_f64(value.extract()?)
                .map(Value::Number)
                .ok_or_else(|| unrepresentable("NaN or infinite"))
        } else if value.is_instance_of::<PyString>() {
            arg::<String>(name, value).inspect(|text| self.bytes += text.len()).map(Value::String)
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.read_nested(value, |reader| {
                value.try_iter()?.map(|item| reader.read(&item?)).collect()
            })
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            self.read_nested(value, |reader| {
                mapping.items()?.iter().map(|item| reader.member(&item)).collect()
            })
        } else {
            Err(wrong_type(name, "JSON (a dict, list, str, int, float, bool or None)", value))
        }
    }

    fn member(&mut self, item: &Object<'py>) -> PyResult<(String, Value)> {
        let key: String = arg(&format!("a key in {}", self.name), &item.get_item(0)?)?;
        self.bytes += key.len();
        Ok((key, self.read(&item.get_item(1)?)?))
    }

    fn read_nested(
        &mut self,
        parent: &Object<'py>,
        read: impl FnOnce(&mut Self) -> PyResult<Value>,
    ) -> PyResult<Value> {
        if self.parents.iter().any(|earlier| earlier.is(parent)) {
            return Err(invalid_with_hint(
                parent.py(),
                format!("{} contains itself", self.name),
                "break the cycle",
            ));
        }
        self.parents.push(parent.clone());
        let value = read(self);
        self.parents.pop();
        value
    }
}

/// A wrapper that converts a value to Python through its JSON form, so a struct becomes a dict.
pub(crate) struct AsJson<T>(pub(crate) T);

impl<T: Serialize> Serialize for AsJson<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::to_value(&self.0).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

/// Returns the table of operations, against which the stub is checked.
#[pyfunction]
pub(crate) fn operations(py: Python<'_>) -> PyResult<Object<'_>> {
    memcore::operations().to_python(py)
}
