//! Calling the core without the GIL, while still hearing Ctrl-C.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::errors::exception;

/// Looking for signals takes the GIL, which a waiter should seldom compete for.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

thread_local! {
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What a signal handler raised during this thread's call.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` with the GIL released. What it has captured is dropped there too.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> memcore::Result<T> + Send) -> PyResult<T> {
    let outcome = py.detach(work);
    match RAISED.take() {
        Some(raised) => Err(raised),
        None => outcome.map_err(|error| exception(py, &error)),
    }
}

/// Runs Python's signal handlers, and tells the core whether one has raised.
pub(crate) fn interrupted() -> bool {
    if RAISED.with_borrow(Option::is_none) && LAST_LOOK.get().is_none_or(|last| last.elapsed() >= BETWEEN_LOOKS) {
        RAISED.set(Python::try_attach(|py| py.check_signals().err()).flatten());
        LAST_LOOK.set(Some(Instant::now()));
    }
    RAISED.with_borrow(Option::is_some)
}
