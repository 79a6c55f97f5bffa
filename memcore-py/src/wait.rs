//! Calls the core without the GIL, while still responding to Ctrl-C and `asyncio` cancellation.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::Object;
use crate::arguments::FromPython;
use crate::errors::{exception, wrong_type};
use crate::invoke::Invoke;
use crate::logging::logged;

/// The least time between checks for signals. Each check takes the GIL, which a waiting thread
/// should seldom compete for.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    static LAST_SIGNAL_CHECK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a signal handler or a progress callback raised during this thread's call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
    static CHECK: RefCell<Option<Py<PyAny>>> = const { RefCell::new(None) };
}

/// Runs `call`. While it waits for the store, `check` is called, and ends the wait by raising.
#[pyfunction]
pub(crate) fn call_checking<'py>(call: &Object<'py>, check: Py<PyAny>) -> PyResult<Object<'py>> {
    let outer = CHECK.replace(Some(check));
    let outcome = call.invoke(());
    drop(CHECK.replace(outer));
    outcome
}

fn check_for_interrupt(py: Python<'_>) -> PyResult<()> {
    py.check_signals()?;
    let check = CHECK.with_borrow(|check| check.as_ref().map(|check| check.clone_ref(py)));
    check.map_or(Ok(()), |check| check.bind(py).invoke(()).map(drop))
}

/// Runs `work` with the GIL released. What it has captured is dropped there too.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> memcore::Result<T> + Send,
) -> PyResult<T> {
    let (outcome, raised) = logged(py, || (py.detach(work), RAISED.take()))?;
    match raised {
        Some(raised) => Err(raised),
        None => outcome.map_err(|error| exception(py, &error)),
    }
}

/// Runs Python's signal handlers and the caller's check, and tells the core whether one has raised.
pub(crate) fn interrupted() -> bool {
    if RAISED.with_borrow(Option::is_none)
        && LAST_SIGNAL_CHECK.get().is_none_or(|last| last.elapsed() >= SIGNAL_CHECK_INTERVAL)
    {
        RAISED.set(Python::try_attach(|py| check_for_interrupt(py).err()).flatten());
        LAST_SIGNAL_CHECK.set(Some(Instant::now()));
    }
    RAISED.with_borrow(Option::is_some)
}

/// The caller's `progress(done, total)` callback, if any.
#[derive(Default)]
pub(crate) struct Progress(Option<Py<PyAny>>);

impl FromPython for Progress {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if value.is_callable() {
            Ok(Self(Some(value.clone().unbind())))
        } else {
            Err(wrong_type(name, "callable", value))
        }
    }
}

impl Progress {
    /// Calls the callback, unless it has already raised. [`detached`] re-raises that exception.
    pub(crate) fn report(&self, done: usize, total: usize) {
        if let Some(callback) = self.0.as_ref().filter(|_| RAISED.with_borrow(Option::is_none)) {
            RAISED.set(
                Python::try_attach(|py| callback.bind(py).invoke((done, total)).err()).flatten(),
            );
        }
    }
}
