//! Calls Python code in a way that survives the interpreter's exit.
//!
//! Python code may give up the GIL. Before 3.14, a daemon thread that wants it back during exit is
//! ended with `pthread_exit`, which aborts the process if it unwinds through Rust. So such a thread
//! is parked instead, as 3.14 does itself. PyO3 does that only where it takes the GIL.

use std::hint::black_box;
use std::{mem, ptr, thread};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::Object;

pub(crate) trait Arguments<'py>: IntoPyObject<'py, Target = PyTuple> {}

impl<'py, T: IntoPyObject<'py, Target = PyTuple>> Arguments<'py> for T {}

/// Use these in place of PyO3's `call` methods.
pub(crate) trait Invoke<'py> {
    fn invoke_with(
        &self,
        arguments: impl Arguments<'py>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>>;

    fn invoke(&self, arguments: impl Arguments<'py>) -> PyResult<Object<'py>> {
        self.invoke_with(arguments, None)
    }

    fn invoke_method(
        &self,
        name: impl IntoPyObject<'py, Target = PyString>,
        arguments: impl Arguments<'py>,
    ) -> PyResult<Object<'py>>;
}

impl<'py> Invoke<'py> for Object<'py> {
    fn invoke_with(
        &self,
        arguments: impl Arguments<'py>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let arguments = arguments.into_pyobject(self.py()).map_err(Into::into)?;
        call(self, &pyo3::BoundObject::into_bound(arguments), keywords)
    }

    fn invoke_method(
        &self,
        name: impl IntoPyObject<'py, Target = PyString>,
        arguments: impl Arguments<'py>,
    ) -> PyResult<Object<'py>> {
        self.getattr(name)?.invoke(arguments)
    }
}

struct ParkIfUnwound;

impl Drop for ParkIfUnwound {
    fn drop(&mut self) {
        loop {
            thread::park();
        }
    }
}

#[allow(unsafe_code, reason = "PyO3 declares that no call unwinds")]
fn call<'py>(
    callable: &Object<'py>,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    type Raw = *mut PyObject;
    type Declared = unsafe extern "C" fn(Raw, Raw, Raw) -> Raw;
    type Unwinding = unsafe extern "C-unwind" fn(Raw, Raw, Raw) -> Raw;

    // An optimiser that saw the declaration would drop the guard as dead code.
    let declared: Declared = black_box(ffi::PyObject_Call);
    let keywords = keywords.map_or(ptr::null_mut(), Bound::as_ptr);
    let guard = ParkIfUnwound;
    // SAFETY: The two types differ only in unwinding, the GIL is held, and the objects are alive.
    let result = unsafe {
        mem::transmute::<Declared, Unwinding>(declared)(
            callable.as_ptr(),
            arguments.as_ptr(),
            keywords,
        )
    };
    mem::forget(guard);
    // SAFETY: The result is a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(callable.py(), result) }
}
