//! `Admin`'s backups and dumps, to and from paths or Python's binary files.

use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::Object;
use crate::admin::Admin;
use crate::arguments::{arg, optional};
use crate::errors::wrong_type;
use crate::invoke::Invoke;
use crate::wait::Progress;

#[pymethods]
impl Admin {
    /// Copies one snapshot into a new store at `location`. Writers are not blocked.
    fn backup(&self, location: &Object<'_>) -> PyResult<()> {
        let to: PathBuf = arg("location", location)?;
        self.handle.run(location.py(), |admin| admin.backup(to))
    }

    /// Copies the store as `backup` does, and then verifies the copy.
    #[pyo3(signature = (location, *, progress=None))]
    fn copy<'py>(
        &self,
        location: &Object<'py>,
        progress: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let to: PathBuf = arg("location", location)?;
        let progress: Progress = optional("progress", progress)?.unwrap_or_default();
        self.handle.call(location.py(), |admin| {
            admin.copy_with_progress(to, |done, total| progress.report(done, total))
        })
    }

    /// Writes one snapshot as JSON Lines, history and logs included, to a new path or a binary
    /// file.
    fn dump(&self, file: &Object<'_>) -> PyResult<()> {
        let Some(mut open) = PythonFile::with_method(file, "write")? else {
            let path: PathBuf = arg("file", file)?;
            return self.handle.run(file.py(), |admin| admin.dump_file(path));
        };
        let outcome = self.handle.run(file.py(), |admin| admin.dump(&mut open));
        open.raised.map_or(outcome, Err)
    }

    /// Writes all that is stored of a user to a new path or a binary file, and returns the user's
    /// own scopes.
    #[pyo3(signature = (user, file, *, workspace=None))]
    fn export_user<'py>(
        &self,
        user: &Object<'py>,
        file: &Object<'_>,
        workspace: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let (py, user) = (user.py(), arg::<String>("user", user)?);
        let workspace: Option<String> = optional("workspace", workspace)?;
        let workspace = workspace.as_deref();
        let Some(mut open) = PythonFile::with_method(file, "write")? else {
            let path: PathBuf = arg("file", file)?;
            return self.handle.call(py, |admin| admin.export_user_file(&user, path, workspace));
        };
        let outcome = self.handle.call(py, |admin| admin.export_user(&user, &mut open, workspace));
        open.raised.map_or(outcome, Err)
    }

    /// Restores a dump from a path or a binary file, whole or not at all, and returns its scopes.
    fn restore<'py>(&self, file: &Object<'py>) -> PyResult<Object<'py>> {
        let Some(mut open) = PythonFile::with_method(file, "read")? else {
            let path: PathBuf = arg("file", file)?;
            return self.handle.call(file.py(), |admin| admin.restore_file(path));
        };
        let outcome = self.handle.call(file.py(), |admin| admin.restore(BufReader::new(&mut open)));
        open.raised.map_or(outcome, Err)
    }
}

/// A Python file object as a `Read` and `Write`. Its first exception is saved for the caller, and
/// the file is not called after that.
struct PythonFile {
    file: Py<PyAny>,
    raised: Option<PyErr>,
}

impl PythonFile {
    fn with_method(value: &Object<'_>, method: &str) -> PyResult<Option<Self>> {
        if value.is_instance(&value.py().import("io")?.getattr("TextIOBase")?)? {
            return Err(wrong_type("file", "a path or a file opened in binary mode", value));
        }
        Ok(value.hasattr(method)?.then(|| Self { file: value.clone().unbind(), raised: None }))
    }

    fn call(&mut self, work: impl FnOnce(&Object<'_>) -> PyResult<usize>) -> io::Result<usize> {
        if self.raised.is_none() {
            match Python::attach(|py| work(self.file.bind(py))) {
                Ok(count) => return Ok(count),
                Err(raised) => self.raised = Some(raised),
            }
        }
        Err(io::Error::other("the file raised an exception"))
    }
}

impl Write for PythonFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.call(|file| {
            // A raw file may accept only some of the bytes. A custom file object may return `None`
            // in place of a count, which is taken to mean all of them.
            let taken: Option<usize> =
                file.invoke_method("write", (PyBytes::new(file.py(), bytes),))?.extract()?;
            Ok(taken.map_or(bytes.len(), |taken| taken.min(bytes.len())))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.call(|file| {
            file.getattr_opt("flush")?.map_or(Ok(0), |flush| flush.invoke(()).map(|_| 0))
        })
        .map(drop)
    }
}

impl Read for PythonFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call(|file| {
            let given = file.invoke_method("read", (buffer.len(),))?;
            let bytes = given.cast::<PyBytes>().ok().map(|bytes| bytes.as_bytes());
            let bytes = bytes.filter(|bytes| bytes.len() <= buffer.len());
            let bytes = bytes.ok_or_else(|| {
                wrong_type("what file.read(n) returns", "at most n bytes", &given)
            })?;
            buffer[..bytes.len()].copy_from_slice(bytes);
            Ok(bytes.len())
        })
    }
}
