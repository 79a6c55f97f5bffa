//! The core's embedder, behind the package's class `Embedder`.

use std::path::PathBuf;
use std::time::Duration;

use memcore::{Embed, Embedder};
use pyo3::prelude::*;

use crate::Object;
use crate::admin::Admin;
use crate::arguments::{FromPython, arg, optional};
use crate::invoke::Invoke;
use crate::wait::{Progress, detached};

type Embedded = Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>>;

#[pyclass(frozen, module = "memcore._native")]
pub(crate) struct NativeEmbedder(Embedder);

/// An exception becomes text here, since only a thread with the GIL may read it.
fn calling(function: Py<PyAny>) -> impl Fn(&[String]) -> Embedded + Send + Sync {
    move |texts| {
        let call = |py: Python<'_>| {
            let vectors = function.bind(py).invoke((texts,)).and_then(|given| given.extract());
            vectors.map_err(|raised| raised.to_string().into())
        };
        Python::try_attach(call).unwrap_or_else(|| Err("Python is shutting down".into()))
    }
}

impl NativeEmbedder {
    fn of(embedder: Embedder, timeout: &Object<'_>) -> PyResult<Self> {
        let timeout: Option<Duration> = optional("timeout", Some(timeout))?;
        Ok(Self(timeout.into_iter().fold(embedder, Embedder::timeout)))
    }
}

#[pymethods]
impl NativeEmbedder {
    #[staticmethod]
    fn functions(
        name: &Object<'_>,
        passages: Py<PyAny>,
        queries: Py<PyAny>,
        timeout: &Object<'_>,
    ) -> PyResult<Self> {
        let embedder = Embedder::new(arg::<String>("name", name)?, calling(passages));
        Self::of(embedder.queries(calling(queries)), timeout)
    }

    #[staticmethod]
    fn program(command: Vec<PathBuf>, timeout: &Object<'_>) -> PyResult<Self> {
        Self::of(Embedder::program(command), timeout)
    }

    fn name(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || self.0.name())
    }
}

impl FromPython for Embedder {
    fn from_python(_: &str, value: &Object<'_>) -> PyResult<Self> {
        let native =
            value.py().import("memcore._embedder")?.invoke_method("native_of", (value,))?;
        Ok(native.cast::<NativeEmbedder>()?.get().0.clone())
    }
}

#[pymethods]
impl Admin {
    /// Embeds the live records that lack vectors of the store's embedder.
    #[pyo3(signature = (*, dry_run=None, prune=None, progress=None))]
    fn embed<'py>(
        &self,
        py: Python<'py>,
        dry_run: Option<&Object<'_>>,
        prune: Option<&Object<'_>>,
        progress: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let options = Embed::new()
            .dry_run(optional("dry_run", dry_run)?.unwrap_or_default())
            .prune(optional("prune", prune)?.unwrap_or_default());
        let progress: Progress = optional("progress", progress)?.unwrap_or_default();
        self.handle.call(py, |admin| {
            admin.embed_with_progress(options, |done, total| progress.report(done, total))
        })
    }
}
