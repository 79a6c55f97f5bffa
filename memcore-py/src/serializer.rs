//! A serde serialiser whose output is Python objects.
//!
//! A struct becomes the class of the same name in `memcore`, and a map becomes a dict. A sequence
//! becomes a tuple in a field of a struct, since the classes are frozen, and a list elsewhere.

use std::fmt;

use memcore::When;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use serde::ser::{self, Error as _, Impossible, Serialize};

use crate::invoke::Invoke;
use crate::{Object, scopes, time};

pub(crate) fn serialize<'py, T: Serialize + ?Sized>(
    py: Python<'py>,
    value: &T,
) -> PyResult<Object<'py>> {
    value.serialize(Serializer { py, in_field: false }).map_err(|failure| failure.0)
}

#[derive(Debug)]
struct Failure(PyErr);

type Outcome<T> = Result<T, Failure>;

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Failure {}

impl ser::Error for Failure {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(PyRuntimeError::new_err(format!("the result has no Python form: {message}")))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

#[derive(Clone, Copy)]
struct Serializer<'py> {
    py: Python<'py>,
    in_field: bool,
}

macro_rules! scalars {
    ($($method:ident: $type:ty),* $(,)?) => {$(
        fn $method(self, value: $type) -> Outcome<Object<'py>> {
            Ok(value.into_bound_py_any(self.py)?)
        }
    )*};
}

fn variant_with_data<T>(name: &str) -> Outcome<T> {
    Err(Failure::custom(format_args!("the enum {name} has data and no tag")))
}

impl<'py> ser::Serializer for Serializer<'py> {
    type Ok = Object<'py>;
    type Error = Failure;
    type SerializeSeq = Items<'py>;
    type SerializeTuple = Items<'py>;
    type SerializeTupleStruct = Impossible<Object<'py>, Failure>;
    type SerializeTupleVariant = Impossible<Object<'py>, Failure>;
    type SerializeMap = Members<'py>;
    type SerializeStruct = Fields<'py>;
    type SerializeStructVariant = Impossible<Object<'py>, Failure>;

    scalars! {
        serialize_bool: bool,
        serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64,
        serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64,
        serialize_f32: f32, serialize_f64: f64,
        serialize_char: char, serialize_str: &str, serialize_bytes: &[u8],
    }

    /// This asks a record for its `headline` too.
    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_none(self) -> Outcome<Object<'py>> {
        Ok(self.py.None().into_bound(self.py))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome<Object<'py>> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Outcome<Object<'py>> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Outcome<Object<'py>> {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Outcome<Object<'py>> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Outcome<Object<'py>> {
        let inner = value.serialize(self)?;
        if !matches!(name, "Timestamp" | "When") {
            return Ok(inner);
        }
        let text = inner.cast::<PyString>().map_err(PyErr::from)?.to_str()?;
        Ok(time::to_python(self.py, text.parse::<When>().map_err(Failure::custom)?)?)
    }

    fn serialize_seq(self, length: Option<usize>) -> Outcome<Items<'py>> {
        let items = Vec::with_capacity(length.unwrap_or(0));
        Ok(Items { serializer: self, items })
    }

    fn serialize_tuple(self, length: usize) -> Outcome<Items<'py>> {
        self.serialize_seq(Some(length))
    }

    fn serialize_map(self, _: Option<usize>) -> Outcome<Members<'py>> {
        Ok(Members { dict: PyDict::new(self.py), key: None })
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Outcome<Fields<'py>> {
        Ok(Fields { name, fields: PyDict::new(self.py) })
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Outcome<Self::SerializeTupleStruct> {
        Err(Failure::custom(format_args!("the fields of {name} have no names")))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: &T,
    ) -> Outcome<Object<'py>> {
        variant_with_data(name)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Outcome<Self::SerializeTupleVariant> {
        variant_with_data(name)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        _: &str,
        _: usize,
    ) -> Outcome<Self::SerializeStructVariant> {
        variant_with_data(name)
    }
}

struct Items<'py> {
    serializer: Serializer<'py>,
    items: Vec<Object<'py>>,
}

impl<'py> ser::SerializeSeq for Items<'py> {
    type Ok = Object<'py>;
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Outcome<()> {
        self.items.push(item.serialize(self.serializer)?);
        Ok(())
    }

    fn end(self) -> Outcome<Object<'py>> {
        if self.serializer.in_field {
            return ser::SerializeTuple::end(self);
        }
        Ok(PyList::new(self.serializer.py, self.items)?.into_any())
    }
}

impl<'py> ser::SerializeTuple for Items<'py> {
    type Ok = Object<'py>;
    type Error = Failure;

    fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> Outcome<()> {
        ser::SerializeSeq::serialize_element(self, item)
    }

    fn end(self) -> Outcome<Object<'py>> {
        Ok(PyTuple::new(self.serializer.py, self.items)?.into_any())
    }
}

struct Members<'py> {
    dict: Bound<'py, PyDict>,
    key: Option<Object<'py>>,
}

impl<'py> ser::SerializeMap for Members<'py> {
    type Ok = Object<'py>;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome<()> {
        self.key = Some(serialize(self.dict.py(), key)?);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome<()> {
        Ok(self.dict.set_item(self.key.take(), serialize(self.dict.py(), value)?)?)
    }

    fn end(self) -> Outcome<Object<'py>> {
        Ok(self.dict.into_any())
    }
}

struct Fields<'py> {
    name: &'static str,
    fields: Bound<'py, PyDict>,
}

impl<'py> ser::SerializeStruct for Fields<'py> {
    type Ok = Object<'py>;
    type Error = Failure;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Outcome<()> {
        let py = self.fields.py();
        let value = value.serialize(Serializer { py, in_field: true })?;
        // Python matches an interned keyword to its parameter by address, which is much faster.
        Ok(self.fields.set_item(PyString::intern(py, key), value)?)
    }

    fn skip_field(&mut self, key: &'static str) -> Outcome<()> {
        self.serialize_field(key, &())
    }

    fn end(self) -> Outcome<Object<'py>> {
        static PACKAGE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
        if self.name == "Scope" {
            return Ok(scopes::from_valid_fields(&self.fields)?);
        }
        let py = self.fields.py();
        let package = PACKAGE.get_or_try_init(py, || py.import("memcore").map(Bound::unbind))?;
        let class = package.bind(py).getattr(PyString::intern(py, self.name))?;
        Ok(class.invoke_with((), Some(&self.fields))?)
    }
}
