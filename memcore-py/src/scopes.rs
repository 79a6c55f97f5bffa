//! Scopes, both ways. `memcore.Scope(...)` has the core check its names.

use memcore::{Identity, Scope, ScopeInfo};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{PyTypeInfo, intern};

use crate::Object;
use crate::arguments::{FromPython, arg};
use crate::errors::{exception, invalid, wrong_type};
use crate::keywords::{self, Keywords};
use crate::results::{Class, ToPython};

fn names(scope: &Scope) -> [(&'static str, Option<&str>); 6] {
    [
        ("user", scope.user()),
        ("workspace", scope.workspace()),
        ("branch", scope.branch()),
        ("dir", scope.dir()),
        ("agent", scope.agent()),
        ("session", scope.session()),
    ]
}

fn checked(kind: &Object<'_>, given: &Keywords<'_>) -> PyResult<Scope> {
    let py = kind.py();
    let identity = keywords::identity(Identity::new(), Some(given))?;
    let scope = identity.scope(arg("kind", kind)?).map_err(|error| exception(py, &error))?;
    // An identity has names to spare, but here one means that another scope was meant.
    for (key, name) in names(&scope) {
        if name.is_none() && given.get_item(key)?.is_some_and(|given| !given.is_none()) {
            return Err(invalid(py, format!("the {} scope has no {key}; leave it out", scope.kind())));
        }
    }
    Ok(scope)
}

fn fill(instance: &Object<'_>, scope: &Scope) -> PyResult<()> {
    let set = PyAny::type_object(instance.py()).getattr(intern!(instance.py(), "__setattr__"))?;
    set.call1((instance, "kind", scope.kind().as_str()))?;
    names(scope).into_iter().try_for_each(|(key, name)| set.call1((instance, key, name)).map(drop))
}

/// The body of `Scope.__init__`.
#[pyfunction]
pub(crate) fn init_scope(instance: &Object<'_>, kind: &Object<'_>, names: &Keywords<'_>) -> PyResult<()> {
    fill(instance, &checked(kind, names)?)
}

/// It passes over `__init__`, since the core's own scopes need no check.
impl ToPython for Scope {
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let instance = PyAny::type_object(py).call_method1(intern!(py, "__new__"), (Self::class(py)?,))?;
        fill(&instance, self).map(|()| instance)
    }
}

impl FromPython for Scope {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        let py = value.py();
        if value.is_instance(ScopeInfo::class(py)?)? {
            return arg(name, &value.getattr("scope")?);
        } else if !value.is_instance(Self::class(py)?)? {
            return Err(wrong_type(name, r#"a Scope, such as Scope("workspace", workspace="shop")"#, value));
        }
        let given: Bound<'_, PyDict> = py.import("dataclasses")?.call_method1("asdict", (value,))?.cast_into()?;
        checked(&given.call_method1("pop", ("kind",))?, &given)
    }
}
