//! Passes the core's `tracing` spans and events to Python's logger `memcore`.
//!
//! A call's lines are kept by its own thread, and logged once the call has returned. So no handler
//! runs, and the GIL is never awaited, while a store lock is held, and there is no lock here for a
//! fork to inherit.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber};

use crate::Object;
use crate::invoke::Invoke;

/// The most lines that one call keeps, so that a long one cannot fill the memory.
const MOST_LINES: usize = 10_000;

thread_local! {
    static CALL: RefCell<Option<Call>> = const { RefCell::new(None) };
    /// Set while handlers run. A handler that uses memcore would otherwise log without end.
    static IS_LOGGING: Cell<bool> = const { Cell::new(false) };
}

struct Call {
    finest: Level,
    open_spans: Vec<OpenSpan>,
    lines: Vec<Line>,
    left_out: usize,
}

impl Call {
    fn keep(&mut self, line: Line) {
        if self.lines.len() < MOST_LINES {
            self.lines.push(line);
        } else {
            self.left_out += 1;
        }
    }
}

struct OpenSpan {
    id: Id,
    references: usize,
    started: Instant,
    line: Line,
}

struct Line {
    level: Level,
    text: String,
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        // Writing to a string cannot fail.
        let _ = match field.name() {
            "message" => write!(self.text, " {value:?}"),
            name => write!(self.text, " {name}={value:?}"),
        };
    }
}

fn python_level(level: Level) -> u8 {
    match level {
        Level::ERROR => 40,
        Level::WARN => 30,
        Level::INFO => 20,
        _ => 10,
    }
}

fn logger(py: Python<'_>) -> PyResult<&Object<'_>> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let get = || py.import("logging")?.invoke_method("getLogger", ("memcore",)).map(Bound::unbind);
    Ok(LOGGER.get_or_try_init(py, get)?.bind(py))
}

pub(crate) fn install(py: Python<'_>) -> PyResult<()> {
    // Without a handler, Python would print warnings that the program never asked for.
    logger(py)?
        .invoke_method("addHandler", (py.import("logging")?.invoke_method("NullHandler", ())?,))?;
    // It fails only if the module was initialised before, and then it is already in place.
    let _ = tracing::subscriber::set_global_default(Collector);
    Ok(())
}

/// Runs `work`, and then logs what the core traced on this thread meanwhile.
pub(crate) fn logged<T>(py: Python<'_>, work: impl FnOnce() -> T) -> PyResult<T> {
    if IS_LOGGING.get() {
        return Ok(work());
    }
    let logger = logger(py)?;
    let debug = logger.invoke_method(intern!(py, "isEnabledFor"), (python_level(Level::DEBUG),))?;
    let finest = if debug.is_truthy()? { Level::DEBUG } else { Level::INFO };
    let outer =
        CALL.replace(Some(Call { finest, open_spans: Vec::new(), lines: Vec::new(), left_out: 0 }));
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let call = CALL.replace(outer);
    let outcome = outcome.unwrap_or_else(|panic| resume_unwind(panic));
    let Some(mut call) = call else { return Ok(outcome) };
    if call.left_out > 0 {
        let text = format!("{} more lines of this call were left out", call.left_out);
        call.lines.push(Line { level: finest, text });
    }
    // If a callback made this call, the outer call may hold a lock, so it takes the lines over.
    with_call(|outer| {
        call.lines.drain(..).for_each(|line| outer.keep(line));
        Some(())
    });
    IS_LOGGING.set(true);
    let sent = call.lines.iter().try_for_each(|line| {
        logger.invoke_method("log", (python_level(line.level), line.text.trim_start())).map(drop)
    });
    IS_LOGGING.set(false);
    sent.map(|()| outcome)
}

/// Runs `work` on this thread's call, if there is one.
fn with_call<T>(work: impl FnOnce(&mut Call) -> Option<T>) -> Option<T> {
    CALL.try_with(|call| work(call.try_borrow_mut().ok()?.as_mut()?)).ok()?
}

fn with_span(id: &Id, change: impl FnOnce(&mut OpenSpan)) {
    with_call(|call| call.open_spans.iter_mut().find(|span| span.id == *id).map(change));
}

struct Collector;

impl Subscriber for Collector {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        // Only memcore promises that what it traces holds no note's text.
        if is_ours(metadata) { Interest::sometimes() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        is_ours(metadata) && with_call(|call| Some(*metadata.level() <= call.finest)) == Some(true)
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id = Id::from_u64(NEXT.fetch_add(1, Ordering::Relaxed));
        let metadata = attributes.metadata();
        let mut line = Line { level: *metadata.level(), text: metadata.name().to_owned() };
        attributes.record(&mut line);
        let span = OpenSpan { id: id.clone(), references: 1, started: Instant::now(), line };
        with_call(|call| {
            call.open_spans.push(span);
            Some(())
        });
        id
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        with_span(id, |span| values.record(&mut span.line));
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = Line { level: *event.metadata().level(), text: String::new() };
        event.record(&mut line);
        with_call(|call| {
            call.keep(line);
            Some(())
        });
    }

    fn clone_span(&self, id: &Id) -> Id {
        with_span(id, |span| span.references += 1);
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        with_span(&id, |span| span.references -= 1);
        let closed = with_call(|call| {
            let place = call.open_spans.iter().position(|span| span.references == 0)?;
            let OpenSpan { started, mut line, .. } = call.open_spans.remove(place);
            line.text += &format!(" took={:.1?}", started.elapsed());
            call.keep(line);
            Some(())
        });
        closed.is_some()
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

fn is_ours(metadata: &Metadata<'_>) -> bool {
    metadata.target().starts_with("memcore")
}
