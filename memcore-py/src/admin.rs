//! The `Admin` class. The methods that it shares with `Memory` are in `sharing`, and its backup and
//! dump methods are in `backup`.

use memcore::{Gc, Id, Identity, LogFilter, Mode, OnSecret, Reviewer, Scope, ScopeFilter};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Object;
use crate::arguments::{FromPython, arg, optional, parsed};
use crate::handle::Handle;
use crate::keywords::{self, Keywords};
use crate::memory::Memory;
use crate::pickling::{ReduceResult, reduce_to_partial};
use crate::queries::history_page;
use crate::sharing::terms;
use crate::store::Store;
use crate::wait::Progress;

/// The operator's handle, and the only way across scopes. Never give one to model-facing code.
#[pyclass(frozen, module = "memcore")]
pub(crate) struct Admin {
    pub(crate) handle: Handle<memcore::Admin>,
    pub(crate) store: Py<Store>,
}

/// The `on_secret` argument. Python's `None` means "leave it unchanged", so the string "inherit"
/// clears the setting.
struct SecretSetting(Option<OnSecret>);

impl FromPython for SecretSetting {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if arg::<String>(name, value)? == "inherit" {
            Ok(None)
        } else {
            parsed(name, value).map(Some)
        }
        .map(Self)
    }
}

/// A quota, or "inherit" to clear it.
struct Quota(Option<u64>);

impl FromPython for Quota {
    fn from_python(name: &str, value: &Object<'_>) -> PyResult<Self> {
        if value.extract::<String>().is_ok_and(|word| word == "inherit") {
            return Ok(Self(None));
        }
        arg::<usize>(name, value).map(|limit| Self(Some(limit as u64)))
    }
}

#[pymethods]
impl Admin {
    /// Returns the scopes that have been written to, with counts and sizes. `filter` takes kind,
    /// user, workspace, agent, limit and after.
    #[pyo3(signature = (**filter))]
    fn scopes<'py>(&self, py: Python<'py>, filter: Option<&Keywords<'_>>) -> PyResult<Object<'py>> {
        let filter = keywords::scope_filter(ScopeFilter::new(), filter)?;
        self.handle.call(py, |admin| admin.scopes_matching(filter))
    }

    /// Returns a handle with this identity's view that writes as the operator, whatever a scope's
    /// policy.
    #[pyo3(
        signature = (**identity),
        text_signature = "($self, *, user=None, workspace=None, branch=None, dir=None, \
                          agent=None, session=None, fleet=None, home=None, root=None, \
                          untrusted=False, sees=None, writes=None, frontmatter=True)"
    )]
    fn memory(this: &Bound<'_, Self>, identity: Option<&Keywords<'_>>) -> PyResult<Memory> {
        let identity = keywords::identity(Identity::new(), identity)?;
        let handle = this.get().handle.derive(this.py(), |admin| admin.memory(identity.clone()))?;
        Ok(Memory::new(handle, this.as_any(), identity))
    }

    /// Returns one scope's live records, as `Memory.list` does.
    #[pyo3(signature = (scope, prefix=None, **filter))]
    fn list<'py>(
        &self,
        scope: &Object<'py>,
        prefix: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let named: Scope = arg("scope", scope)?;
        let filter = keywords::filter(None, optional("prefix", prefix)?, filter)?;
        self.handle.call(scope.py(), |admin| admin.list(&named, filter))
    }

    /// Returns the records of every scope that best match some text, best first.
    #[pyo3(signature = (query, limit=None, *, scope=None, prefix=None, offset=None, **filter))]
    fn recall<'py>(
        &self,
        query: &Object<'py>,
        limit: Option<&Object<'_>>,
        scope: Option<&Object<'_>>,
        prefix: Option<&Object<'_>>,
        offset: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter =
            keywords::filter(optional("scope", scope)?, optional("prefix", prefix)?, filter)?;
        let request = keywords::query(query, limit, offset, filter)?;
        self.handle.call(query.py(), |admin| admin.recall(request))
    }

    /// Returns the record or proposal with this id, in whichever scope.
    fn get<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
        let named: Id = arg("id", id)?;
        self.handle.call(id.py(), |admin| admin.get(named))
    }

    /// Returns the versions of this record's fact in every scope, as `Memory.history` does.
    #[pyo3(signature = (id, *, order=None, limit=None, after=None))]
    fn history<'py>(
        &self,
        id: &Object<'py>,
        order: Option<&Object<'_>>,
        limit: Option<&Object<'_>>,
        after: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let named: Id = arg("id", id)?;
        let (order, limit, after) = history_page(order, limit, after)?;
        self.handle.call(id.py(), |admin| admin.history_page(named, order, limit, after))
    }

    /// Returns the log entries, oldest first. `filter` takes scope, workspace, user, agent, since,
    /// until, limit, order and after.
    #[pyo3(signature = (**filter))]
    fn log<'py>(&self, py: Python<'py>, filter: Option<&Keywords<'_>>) -> PyResult<Object<'py>> {
        let filter = keywords::log_filter(LogFilter::new(), filter)?;
        self.handle.call(py, |admin| admin.log(filter))
    }

    /// Returns the log entries after a cursor, and the cursor to go on from.
    #[pyo3(
        signature = (**options),
        text_signature = "($self, *, after=None, limit=None, wait=None)"
    )]
    fn changes<'py>(
        &self,
        py: Python<'py>,
        options: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let follow = keywords::follow(memcore::Follow::new(), options)?;
        self.handle.call(py, |admin| admin.changes(follow))
    }

    /// Returns near-identical facts in the private scopes of several agents.
    fn duplicates<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.handle.call(py, |admin| admin.duplicates())
    }

    /// Changes the settings that are given, and returns the scope's policy.
    #[pyo3(signature = (
        scope, mode=None, *, reviewers=None, on_secret=None, allowed_secrets=None,
        max_records=None, max_bytes=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn policy<'py>(
        &self,
        scope: &Object<'py>,
        mode: Option<&Object<'_>>,
        reviewers: Option<&Object<'_>>,
        on_secret: Option<&Object<'_>>,
        allowed_secrets: Option<&Object<'_>>,
        max_records: Option<&Object<'_>>,
        max_bytes: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let named: Scope = arg("scope", scope)?;
        let mode: Option<Mode> = optional("mode", mode)?;
        let reviewers: Option<Vec<Reviewer>> = optional("reviewers", reviewers)?;
        let on_secret: Option<SecretSetting> = optional("on_secret", on_secret)?;
        let allowed: Option<Vec<String>> = optional("allowed_secrets", allowed_secrets)?;
        let max_records = optional::<Quota>("max_records", max_records)?.map(|quota| quota.0);
        let max_bytes = optional::<Quota>("max_bytes", max_bytes)?.map(|quota| quota.0);
        if mode.is_none()
            && reviewers.is_none()
            && on_secret.is_none()
            && allowed.is_none()
            && max_records.or(max_bytes).is_none()
        {
            return self.handle.call(scope.py(), |admin| admin.policy(&named));
        }
        self.handle.call(scope.py(), |admin| {
            admin.update_policy(&named, |policy| {
                policy.max_records = max_records.unwrap_or(policy.max_records);
                policy.max_bytes = max_bytes.unwrap_or(policy.max_bytes);
                if let Some(mode) = &mode {
                    policy.mode = *mode;
                }
                if let Some(reviewers) = &reviewers {
                    policy.reviewers.clone_from(reviewers);
                }
                if let Some(setting) = &on_secret {
                    policy.on_secret = setting.0;
                }
                if let Some(allowed) = &allowed {
                    policy.allowed_secrets.clone_from(allowed);
                }
            })
        })
    }

    /// Allows one detected secret in `scope` and narrower scopes. `fingerprint` comes from the
    /// `SecretDetectedError`.
    fn allow_secret<'py>(
        &self,
        scope: &Object<'py>,
        fingerprint: &Object<'_>,
    ) -> PyResult<Object<'py>> {
        let named: Scope = arg("scope", scope)?;
        let fingerprint: String = arg("fingerprint", fingerprint)?;
        self.handle.call(scope.py(), |admin| admin.allow_secret(&named, &fingerprint))
    }

    /// Lets an agent read any scope, by visiting it. `rest` takes expires, reason and user.
    #[pyo3(signature = (agent, scope, **rest))]
    fn grant<'py>(
        &self,
        agent: &Object<'py>,
        scope: &Object<'_>,
        rest: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let terms = terms(agent, rest)?;
        let scope: Scope = arg("scope", scope)?;
        self.handle.call(agent.py(), |admin| admin.grant(&scope, terms))
    }

    /// Merges any branch as `Memory.merge` does, whatever the workspace's policy.
    #[pyo3(signature = (branch, *, dry_run=None, resolve=None))]
    fn merge<'py>(
        &self,
        branch: &Object<'py>,
        dry_run: Option<&Object<'_>>,
        resolve: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let named: Scope = arg("branch", branch)?;
        let options = keywords::merge(dry_run, resolve)?;
        self.handle.call(branch.py(), |admin| admin.merge(&named, options))
    }

    /// Undoes the change that wrote one record, or all that `agent` did within the filter, as for
    /// `log`.
    #[pyo3(signature = (id=None, **filter))]
    fn revert<'py>(
        &self,
        py: Python<'py>,
        id: Option<&Object<'_>>,
        filter: Option<&Keywords<'_>>,
    ) -> PyResult<Object<'py>> {
        let filter = keywords::log_filter(LogFilter::new(), filter)?;
        match optional::<Id>("id", id)? {
            None => self.handle.call(py, |admin| admin.revert_all(filter)),
            Some(id) if filter == LogFilter::new() => {
                self.handle.call(py, |admin| admin.revert(id))
            }
            Some(_) => Err(PyTypeError::new_err("revert takes an id or a filter, not both")),
        }
    }

    /// Removes the content of every version and copy of a fact. Its bytes stay in the file until a
    /// `purge`.
    fn erase<'py>(&self, id: &Object<'py>) -> PyResult<Object<'py>> {
        let named: Id = arg("id", id)?;
        self.handle.call(id.py(), |admin| admin.erase(named))
    }

    /// Rewrites the store's file, so that nothing erased, dropped or rejected is left in it.
    fn purge(&self, py: Python<'_>) -> PyResult<()> {
        self.handle.run(py, |admin| admin.purge())
    }

    /// Deletes a scope with its history and log.
    fn drop_scope(&self, scope: &Object<'_>) -> PyResult<()> {
        let named: Scope = arg("scope", scope)?;
        self.handle.run(scope.py(), |admin| admin.drop_scope(&named))
    }

    /// Deletes a user's scope and those of all its agents and sessions, and returns them.
    fn drop_user<'py>(&self, user: &Object<'py>) -> PyResult<Object<'py>> {
        let named: String = arg("user", user)?;
        self.handle.call(user.py(), |admin| admin.drop_user(&named))
    }

    /// Deletes the private scopes of one agent of one user, in every workspace, and returns them.
    #[pyo3(signature = (*, user, agent))]
    fn drop_agent<'py>(&self, user: &Object<'py>, agent: &Object<'_>) -> PyResult<Object<'py>> {
        let named: String = arg("user", user)?;
        let agent: String = arg("agent", agent)?;
        self.handle.call(user.py(), |admin| admin.drop_agent(&named, &agent))
    }

    /// Deletes a user's own scopes, in one workspace or in all, and reports what remains.
    #[pyo3(signature = (user, *, workspace=None))]
    fn remove_user<'py>(
        &self,
        user: &Object<'py>,
        workspace: Option<&Object<'_>>,
    ) -> PyResult<Object<'py>> {
        let named: String = arg("user", user)?;
        let workspace: Option<String> = optional("workspace", workspace)?;
        self.handle.call(user.py(), |admin| admin.remove_user(&named, workspace.as_deref()))
    }

    /// Deletes every scope of a workspace, private ones included, and returns them.
    fn drop_workspace<'py>(&self, workspace: &Object<'py>) -> PyResult<Object<'py>> {
        let named: String = arg("workspace", workspace)?;
        self.handle.call(workspace.py(), |admin| admin.drop_workspace(&named))
    }

    /// Drops idle sessions and, on request, the text of old versions.
    #[pyo3(
        signature = (**options),
        text_signature = "($self, *, dry_run=None, idle=None, old_text=None)"
    )]
    fn gc<'py>(&self, py: Python<'py>, options: Option<&Keywords<'_>>) -> PyResult<Object<'py>> {
        let options = keywords::gc(Gc::new(), options)?;
        self.handle.call(py, |admin| admin.gc(options))
    }

    /// Checks every id, every log's chain and every derived table, on one snapshot.
    #[pyo3(signature = (*, progress=None))]
    fn verify<'py>(&self, py: Python<'py>, progress: Option<&Object<'_>>) -> PyResult<Object<'py>> {
        let progress: Progress = optional("progress", progress)?.unwrap_or_default();
        self.handle.call(py, |admin| {
            admin.verify_with_progress(|done, total| progress.report(done, total))
        })
    }

    /// Brings the store up to this version's format. Only PostgreSQL needs it.
    fn upgrade<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.handle.call(py, |admin| admin.upgrade())
    }

    /// Rebuilds the search index and every other derived table from the logs.
    #[pyo3(signature = (*, progress=None))]
    fn reindex(&self, py: Python<'_>, progress: Option<&Object<'_>>) -> PyResult<()> {
        let progress: Progress = optional("progress", progress)?.unwrap_or_default();
        self.handle.run(py, |admin| {
            admin.reindex_with_progress(|done, total| progress.report(done, total))
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<ReduceResult<'py>> {
        let store = self.store.bind(py).as_any();
        reduce_to_partial(store.get_type().getattr("admin")?, store.clone(), &PyDict::new(py))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("{}.admin()", self.store.bind(py).repr()?))
    }
}
