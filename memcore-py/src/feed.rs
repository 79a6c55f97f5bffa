//! The `Feed` class.

use std::path::PathBuf;

use memcore::{Budget, Cue, Id};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::handle::Handle;
use crate::hits::ShownIds;
use crate::memory::Memory;
use crate::pickling::{ReduceResult, reduce_to_partial};
use crate::results::ToPython;

/// A feed, which tracks the records that one model context has been shown.
#[pyclass(frozen, module = "memcore")]
pub(crate) struct Feed {
    handle: Handle<memcore::Feed>,
    memory: Py<Memory>,
}

impl Feed {
    pub(crate) fn new(memory: &Bound<'_, Memory>, state: Option<String>) -> PyResult<Self> {
        let handle = memory.get().handle.derive(memory.py(), |memory| match state {
            Some(state) => memory.resume_feed(&state),
            None => Ok(memory.feed()),
        })?;
        Ok(Self { handle, memory: memory.clone().unbind() })
    }
}

fn budget(
    usual: Budget,
    lines: Option<&Object<'_>>,
    bytes: Option<&Object<'_>>,
) -> PyResult<Budget> {
    Ok(Budget::new(
        optional("lines", lines)?.unwrap_or(usual.lines),
        optional("bytes", bytes)?.unwrap_or(usual.bytes),
    ))
}

fn cue(
    text: &Object<'_>,
    files: Option<&Object<'_>>,
    eagerness: Option<&Object<'_>>,
) -> PyResult<Cue> {
    Ok(Cue::new(arg::<String>("text", text)?)
        .eagerness(optional("eagerness", eagerness)?.unwrap_or_default())
        .files(optional::<Vec<PathBuf>>("files", files)?.unwrap_or_default()))
}

#[pymethods]
impl Feed {
    /// Returns an index of the view, with one line for each record, for the start of a context.
    #[pyo3(signature = (*, lines=None, bytes=None))]
    fn briefing<'py>(
        &self,
        py: Python<'py>,
        lines: Option<&Object<'_>>,
        bytes: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let budget = budget(Budget::BRIEFING, lines, bytes)?;
        self.handle.update(py, |feed| feed.briefing_within(budget))?.to_python(py)
    }

    /// Returns corrections to what was shown earlier, then the few records worth reading now.
    #[pyo3(signature = (text, *, files=None, can_pause=None, eagerness=None, lines=None, bytes=None))]
    fn surface<'py>(
        &self,
        text: &Object<'py>,
        files: Option<&Object<'_>>,
        can_pause: Option<&Object<'_>>,
        eagerness: Option<&Object<'_>>,
        lines: Option<&Object<'_>>,
        bytes: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let cue = cue(text, files, eagerness)?
            .can_pause(optional("can_pause", can_pause)?.unwrap_or_default())
            .budget(budget(Budget::SURFACE, lines, bytes)?);
        self.handle.update(text.py(), |feed| feed.surface(cue.clone()))?.to_python(text.py())
    }

    /// Marks records as shown, after the context has read or written them by other means.
    fn mark_shown(&self, ids: &Object<'_>) -> PyResult<()> {
        let ShownIds(named) = arg("ids", ids)?;
        self.handle.update(ids.py(), |feed| feed.mark_shown(named.iter().cloned()))
    }

    /// Says why `text` would or would not surface a record. It changes nothing.
    #[pyo3(signature = (text, id, *, files=None, eagerness=None))]
    fn explain(
        &self,
        text: &Object<'_>,
        id: &Object<'_>,
        files: Option<&Object<'_>>,
        eagerness: Option<&Object<'_>>,
    ) -> PyResult<String> {
        let cue = cue(text, files, eagerness)?;
        let id: Id = arg("id", id)?;
        self.handle.run(text.py(), |feed| feed.explain(cue, id))
    }

    /// Returns a short string from which `Memory.feed` resumes the feed. It holds no record
    /// content.
    fn state(&self, py: Python<'_>) -> PyResult<String> {
        self.handle.run(py, |feed| Ok(feed.state()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<ReduceResult<'py>> {
        let memory = self.memory.bind(py).as_any();
        reduce_to_partial(
            memory.get_type().getattr("feed")?,
            memory.clone(),
            &[("state", self.state(py)?)].into_py_dict(py)?,
        )
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<Feed of {}>", self.memory.bind(py).repr()?))
    }
}
