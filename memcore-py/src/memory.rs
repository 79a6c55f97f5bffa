//! The `Memory` class. The methods that it shares with `Transaction` are in `record_methods`,
//! and those that cross scopes in `sharing`.

use std::path::PathBuf;

use memcore::{Hit, Id, Identity, ScopeKind, Timestamp, internal};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Object;
use crate::arguments::{arg, optional};
use crate::feed::Feed;
use crate::handle::Handle;
use crate::json::AsJson;
use crate::keywords::{self, Keywords};
use crate::pickling::{ReduceResult, reduce_to_partial};
use crate::record_methods::draft;
use crate::results::{ToPython, to_tuple};
use crate::tool::Tool;
use crate::transaction::Transaction;
use crate::wait::Progress;

/// One identity's view of a store.
#[pyclass(frozen, weakref, module = "memcore")]
pub(crate) struct Memory {
    pub(crate) handle: Handle<memcore::Memory>,
    /// The `Store` or `Admin` that created this handle.
    creator: Py<PyAny>,
    identity: Identity,
}

impl Memory {
    pub(crate) fn new(
        handle: Handle<memcore::Memory>,
        creator: &Object<'_>,
        identity: Identity,
    ) -> Self {
        Self { handle, creator: creator.clone().unbind(), identity }
    }

    pub(crate) fn call<'py, R: ToPython + Send + 'static>(
        &self,
        py: Python<'py>,
        work: impl FnOnce(&memcore::Memory) -> memcore::Result<R> + Send,
    ) -> PyResult<Object<'py>> {
        self.handle.call(py, work)
    }
}

#[pymethods]
impl Memory {
    /// The identity that this handle acts as, as keyword arguments for `Store.memory`.
    #[getter]
    fn identity<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        Ok(AsJson(&self.identity).to_python(py)?.cast_into()?)
    }

    /// The scopes that this handle sees. A narrower scope comes before a wider one.
    #[getter]
    fn scopes<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        to_tuple(py, &self.handle.run(py, |memory| Ok(memory.scopes().to_vec()))?)
    }

    /// The default scope for writes, or `None` if there is none.
    #[getter]
    fn home<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.call(py, |memory| Ok(memory.home().cloned()))
    }

    /// Returns this handle's scope of the given kind, in the form that `Admin` takes.
    fn scope<'py>(&self, kind: &Object<'py>) -> PyResult<Object<'py>> {
        let named: ScopeKind = arg("kind", kind)?;
        self.call(kind.py(), |_| self.identity.scope(named))
    }

    /// Returns a handle for the same identity whose every write is untrusted, as after reading a
    /// web page.
    fn as_untrusted(&self, py: Python<'_>) -> PyResult<Self> {
        let handle = self.handle.derive(py, |memory| Ok(memory.as_untrusted()))?;
        Ok(Self::new(handle, self.creator.bind(py), self.identity.clone().untrusted(true)))
    }

    /// Returns this handle with another embedder, for `MemcoreStore`.
    fn _with_embedder(&self, embedder: &Object<'_>) -> PyResult<Self> {
        let (py, embedder) = (embedder.py(), arg("embedder", embedder)?);
        let handle =
            self.handle.derive(py, |memory| Ok(internal::with_embedder(memory, embedder)))?;
        Ok(Self::new(handle, self.creator.bind(py), self.identity.clone()))
    }

    /// Returns the record with this id, whatever its status. For a fact id, returns the fact's
    /// latest version.
    #[pyo3(signature = (id, *, as_of=None))]
    fn get<'py>(
        &self,
        py: Python<'py>,
        id: &Object<'_>,
        as_of: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let id: Id = arg("id", id)?;
        match optional::<Timestamp>("as_of", as_of)? {
            Some(time) => self.call(py, |memory| memory.as_of(time).get(id)),
            None => self.call(py, |memory| memory.get(id)),
        }
    }

    /// Returns the live record at a path: in `scope`, or else in the narrowest scope that shows
    /// one.
    #[pyo3(signature = (path, scope=None, *, as_of=None))]
    fn read<'py>(
        &self,
        py: Python<'py>,
        path: &Object<'_>,
        scope: Option<&Object<'_>>,
        as_of: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let path: String = arg("path", path)?;
        let scope: Option<ScopeKind> = optional("scope", scope)?;
        match optional::<Timestamp>("as_of", as_of)? {
            Some(time) => self.call(py, |memory| memory.as_of(time).read(&path, scope)),
            None => self.call(py, |memory| memory.read(&path, scope)),
        }
    }

    /// Returns the live records, by path. `filter` takes kind, since, until, where, order, limit
    /// and after.
    #[pyo3(signature = (scope=None, prefix=None, as_of=None, **filter))]
    fn list<'py>(
        &self,
        py: Python<'py>,
        scope: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        as_of: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter =
            keywords::filter(optional("scope", scope)?, optional("prefix", prefix)?, filter)?;
        match optional::<Timestamp>("as_of", as_of)? {
            Some(time) => self.call(py, |memory| memory.as_of(time).list(filter)),
            None => self.call(py, |memory| memory.list(filter)),
        }
    }

    /// Renders hits as text for a model, fenced and labelled as in a feed. The text is empty if
    /// there are no hits.
    fn render(&self, hits: &Object<'_>) -> PyResult<String> {
        let given: Vec<Hit> = arg("hits", hits)?;
        self.handle.run(hits.py(), |memory| Ok(memory.render(&given)))
    }

    /// Renders a whole record as text for a model, fenced as by `render`. A long one comes in
    /// pages, counted from 1.
    #[pyo3(signature = (id, page=None))]
    fn render_record(&self, id: &Object<'_>, page: Option<&Object<'_>>) -> PyResult<String> {
        let named: Id = arg("id", id)?;
        let page: usize = optional("page", page)?.unwrap_or(1);
        self.handle.run(id.py(), |memory| memory.render_record(&memory.get(named)?, page))
    }

    /// Renders records as text for a model, one on each line, fenced as by `render`.
    fn render_list(&self, ids: &Object<'_>) -> PyResult<String> {
        let named: Vec<Id> = arg("ids", ids)?;
        self.handle.run(ids.py(), |memory| {
            let records = named.into_iter().map(|id| memory.get(id));
            memory.render_list(&records.collect::<memcore::Result<Vec<_>>>()?)
        })
    }

    /// Checks whether a record still holds. Cited files are read now, and no command is run.
    fn freshness<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
        let named: Id = arg("id", id)?;
        self.call(id.py(), |memory| memory.freshness(named))
    }

    /// Returns the live records that are stale, due for a recheck or divergent, newest first, each
    /// with its freshness.
    fn needing_attention<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.call(py, |memory| memory.needing_attention())
    }

    /// Returns the corrections whose retracted claims a text asserts, the latest first.
    fn corrections_to<'py>(&self, text: &Object<'py>) -> PyResult<Object<'py>> {
        let given: String = arg("text", text)?;
        self.call(text.py(), |memory| memory.corrections_to(&given))
    }

    /// Returns advice on a draft. It writes nothing. `fields` are as for `remember`.
    #[pyo3(signature = (text, **fields))]
    fn advise<'py>(
        &self,
        text: &Object<'py>,
        fields: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let draft = draft(text, fields)?;
        self.call(text.py(), |memory| memory.advise(draft))
    }

    /// Remembers, and returns the record with the advice that still applies.
    #[pyo3(signature = (text, **fields))]
    fn remember_with_advice<'py>(
        &self,
        text: &Object<'py>,
        fields: Option<&Keywords<'_>>,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        let (py, draft) = (text.py(), draft(text, fields)?);
        let saved = self.handle.run(py, |memory| memory.remember_with_advice(draft))?;
        Ok((saved.record.to_python(py)?, saved.advice.to_python(py)?))
    }

    /// Supersedes, and returns the record with advice, which names the live copies of the old text.
    #[pyo3(signature = (ids, text, **fields))]
    fn supersede_with_advice<'py>(
        &self,
        ids: &Object<'_>,
        text: &Object<'py>,
        fields: Option<&Keywords<'_>>,
    ) -> PyResult<(Object<'py>, Object<'py>)> {
        let ids: memcore::Ids = arg("ids", ids)?;
        let draft = draft(text, fields)?;
        let py = text.py();
        let saved = self.handle.run(py, |memory| memory.supersede_with_advice(ids, draft))?;
        Ok((saved.record.to_python(py)?, saved.advice.to_python(py)?))
    }

    /// Creates a feed for a new context, or resumes the feed whose `state()` is given.
    #[pyo3(signature = (state=None))]
    fn feed(this: &Bound<'_, Self>, state: Option<&Object<'_>>) -> PyResult<Feed> {
        Feed::new(this, optional("state", state)?)
    }

    /// Begins a transaction, for changes that must happen together or that depend on a read.
    fn transaction(&self, py: Python<'_>) -> PyResult<Transaction> {
        Transaction::begin(py, &self.handle)
    }

    /// Creates a handler for the Claude API's memory tool. Make one for each conversation.
    fn tool(this: &Bound<'_, Self>) -> PyResult<Tool> {
        let handle = this.get().handle.derive(this.py(), |memory| Ok(memory.tool()))?;
        Ok(Tool { handle, memory: this.clone().unbind() })
    }

    /// Imports a Claude Code memory folder into `scope`, or home. With `verbatim` it is a memory
    /// tool's folder, and every file is taken as it is.
    #[pyo3(signature = (folder, scope=None, *, progress=None, verbatim=None))]
    fn import_dir<'py>(
        &self,
        folder: &Object<'py>,
        scope: Option<&Object<'_>>,
        progress: Option<&Object<'_>>,
        verbatim: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let path: PathBuf = arg("folder", folder)?;
        let scope: Option<ScopeKind> = optional("scope", scope)?;
        let progress: Progress = optional("progress", progress)?.unwrap_or_default();
        let verbatim = optional("verbatim", verbatim)?;
        self.call(folder.py(), |memory| {
            let report = |done, total| progress.report(done, total);
            match verbatim {
                Some(true) => memory.import_dir_verbatim(path, scope, report),
                _ => memory.import_dir_with_progress(path, scope, report),
            }
        })
    }

    /// Writes the live records of `scope`, or home, as files, with a generated `MEMORY.md`.
    #[pyo3(signature = (folder, scope=None))]
    fn export_dir<'py>(
        &self,
        folder: &Object<'py>,
        scope: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let path: PathBuf = arg("folder", folder)?;
        let scope: Option<ScopeKind> = optional("scope", scope)?;
        self.call(folder.py(), |memory| memory.export_dir(path, scope))
    }

    /// Keeps a scope and a folder of Markdown in step, both ways.
    #[pyo3(signature = (folder, scope=None, *, dry_run=None, prune=None, take_in=None))]
    fn sync_dir<'py>(
        &self,
        folder: &Object<'py>,
        scope: Option<&Object<'_>>,
        dry_run: Option<&Object<'_>>,
        prune: Option<&Object<'_>>,
        take_in: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let path: PathBuf = arg("folder", folder)?;
        let scope: Option<ScopeKind> = optional("scope", scope)?;
        let options = memcore::SyncOptions::from(scope)
            .dry_run(optional("dry_run", dry_run)?.unwrap_or_default())
            .prune(optional("prune", prune)?.unwrap_or_default())
            .take_in(optional("take_in", take_in)?.unwrap_or(true));
        self.call(folder.py(), |memory| memory.sync_dir(path, options))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<ReduceResult<'py>> {
        let creator = self.creator.bind(py);
        reduce_to_partial(
            creator.get_type().getattr("memory")?,
            creator.clone(),
            &self.identity(py)?,
        )
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let mut names = Vec::new();
        for (keyword, value) in self.identity(py)? {
            let narrows = matches!(keyword.str()?.to_str()?, "writes" | "frontmatter");
            if narrows || value.is_truthy()? {
                names.push(format!("{keyword}={}", value.repr()?));
            }
        }
        Ok(format!("{}.memory({})", self.creator.bind(py).repr()?, names.join(", ")))
    }
}
