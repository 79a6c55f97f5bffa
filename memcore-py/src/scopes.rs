//! Converts scopes to and from Python. `memcore.Scope(...)` calls the core to validate its names.

use memcore::{Scope, ScopeInfo, ScopeKind};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use pyo3::{PyTypeInfo, intern};

use crate::Object;
use crate::arguments::{FromPython, arg, optional};
use crate::errors::{invalid, wrong_type};
use crate::invoke::Invoke;
use crate::keywords::Keywords;
use crate::results::{Class, ToPython};

fn named(kind: &Object<'_>, names: &Keywords<'_>) -> PyResult<Scope> {
    let mut json = serde_json::json!({ "kind": arg::<ScopeKind>("kind", kind)? });
    for (key, name) in names {
        let key: String = key.extract()?;
        json[&key] = optional::<String>(&key, Some(&name))?.into();
    }
    serde_json::from_value(json).map_err(|cause| invalid(kind.py(), cause.to_string()))
}

fn fill(instance: &Object<'_>, fields: &Bound<'_, PyDict>) -> PyResult<()> {
    let set = PyAny::type_object(instance.py()).getattr(intern!(instance.py(), "__setattr__"))?;
    fields.iter().try_for_each(|(key, value)| set.invoke((instance, key, value)).map(drop))
}

/// Implements `Scope.__init__`.
#[pyfunction]
pub(crate) fn init_scope(
    instance: &Object<'_>,
    kind: &Object<'_>,
    names: &Keywords<'_>,
) -> PyResult<()> {
    let valid = named(kind, names)?.to_python(kind.py())?;
    let fields = PyDict::new(kind.py());
    for name in valid.getattr("__dataclass_fields__")?.try_iter()? {
        let name = name?.cast_into::<PyString>()?;
        fields.set_item(&name, valid.getattr(&name)?)?;
    }
    fill(instance, &fields)
}

/// Implements `Scope.is_narrower_than`.
#[pyfunction]
pub(crate) fn is_narrower(scope: &Object<'_>, other: &Object<'_>) -> PyResult<bool> {
    Ok(arg::<Scope>("scope", scope)?.is_narrower_than(&arg("other", other)?))
}

/// This skips `__init__`, because a scope that comes from the core is already valid.
pub(crate) fn from_valid_fields<'py>(fields: &Bound<'py, PyDict>) -> PyResult<Object<'py>> {
    let py = fields.py();
    let instance =
        PyAny::type_object(py).invoke_method(intern!(py, "__new__"), (Scope::class(py)?,))?;
    fill(&instance, fields).map(|()| instance)
}

impl FromPython for Scope {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let py = value.py();
        if value.is_instance(ScopeInfo::class(py)?)? {
            return arg(name, &value.getattr("scope")?);
        } else if !value.is_instance(Self::class(py)?)? {
            return Err(wrong_type(
                name,
                r#"a Scope, such as Scope("workspace", workspace="shop")"#,
                value,
            ));
        }
        let given: Bound<'_, PyDict> =
            py.import("dataclasses")?.invoke_method("asdict", (value,))?.cast_into()?;
        named(&given.invoke_method("pop", ("kind",))?, &given)
    }
}
