//! What `memcore.integrations` translates to: the core's conversation, and the host's clients.
//!
//! A conversation's state goes in and out as text, so no lock is held across a wait or a fork.

use std::path::PathBuf;

use memcore::agent::{Conversation, Event, Reply, Toolbox};
use memcore::serde_json::{self, Value, json};
use memcore::{Eagerness, Error, ErrorKind, Scope, ScopeKind, internal};
use memcore_host::clients::{ClaudeCode, PendingTasks};
use memcore_host::{Client, Repository};
use pyo3::prelude::*;

use crate::Object;
use crate::arguments::arg;
use crate::invoke::Invoke;
use crate::memory::Memory;
use crate::wait::detached;

pub(crate) fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("CLAUDE_CODE_REPLY_BYTES", ClaudeCode.max_reply_bytes())?;
    module.add_function(wrap_pyfunction!(claude_code_event, module)?)?;
    module.add_function(wrap_pyfunction!(claude_code_output, module)?)?;
    module.add_function(wrap_pyfunction!(check_eagerness, module)?)?;
    module.add_function(wrap_pyfunction!(git_identity, module)?)
}

/// Translates a hook's input. `tasks` is what the session's last event returned. Returns the event
/// as JSON, whether it brings untrusted text, and the tasks that still wait for their subagents.
#[pyfunction]
fn claude_code_event(
    py: Python<'_>,
    input: &str,
    tasks: Option<&str>,
) -> PyResult<(Option<String>, bool, Option<String>)> {
    detached(py, || {
        let mut tasks: PendingTasks =
            tasks.and_then(|tasks| serde_json::from_str(tasks).ok()).unwrap_or_default();
        let mut input = ClaudeCode.parse(input.as_bytes())?;
        input.iter_mut().try_for_each(|input| tasks.follow(input))?;
        let event = input.and_then(|input| input.event);
        let is_untrusted = event.as_ref().is_some_and(internal::is_untrusted);
        let tasks = (!tasks.is_empty()).then(|| json!(tasks).to_string());
        Ok((event.map(|event| json!(event).to_string()), is_untrusted, tasks))
    })
}

/// Returns, as JSON, the output of the hook `name` for a reply.
#[pyfunction]
fn claude_code_output(name: &str, kind: &str, text: String) -> String {
    let reply = match kind {
        "add" => Reply::Add(text),
        "pause" => Reply::Pause(text),
        _ => Reply::Nothing,
    };
    ClaudeCode::hook_output(name, &reply).unwrap_or_else(|| json!({})).to_string()
}

/// Fails unless `eagerness` names a level.
#[pyfunction]
fn check_eagerness(eagerness: &Object<'_>) -> PyResult<()> {
    arg::<Eagerness>("eagerness", eagerness).map(drop)
}

/// Returns the workspace, branch, directory, fleet and root that the command would use in `path`.
#[pyfunction]
fn git_identity(py: Python<'_>, path: PathBuf) -> PyResult<([Option<String>; 4], Option<PathBuf>)> {
    detached(py, || {
        let identity = memcore_host::identity_from_git(&path)?;
        let name = |kind, part: fn(&Scope) -> Option<&str>| {
            part(&identity.scope(kind).ok()?).map(str::to_owned)
        };
        let names = [
            name(ScopeKind::Workspace, Scope::workspace),
            name(ScopeKind::Branch, Scope::branch),
            name(ScopeKind::Dir, Scope::dir),
            name(ScopeKind::Fleet, Scope::fleet),
        ];
        Ok((names, Repository::discover(&path)?.map(|repository| repository.root)))
    })
}

fn resume(memory: &memcore::Memory, state: Option<&str>) -> memcore::Result<Conversation> {
    state.map_or_else(|| Ok(memory.conversation()), |state| memory.resume_conversation(state))
}

#[pymethods]
impl Memory {
    /// Runs a tool, and returns its result and the new state.
    fn _run_tool<'py>(
        &self,
        state: Option<&str>,
        toolbox: &Object<'py>,
        name: &str,
        input: &Object<'_>,
    ) -> PyResult<Object<'py>> {
        let tools: Toolbox = arg("toolbox", toolbox)?;
        let input: Value = arg("the input", input)?;
        self.call(toolbox.py(), |memory| {
            let mut conversation = resume(memory, state)?.toolbox(tools);
            Ok((conversation.run(name, &input), conversation.state()))
        })
    }

    /// Checks a state, or makes the first one, and returns it.
    fn _conversation(
        &self,
        py: Python<'_>,
        state: Option<&str>,
        distrust: bool,
    ) -> PyResult<String> {
        self.handle.run(py, |memory| {
            let mut conversation = resume(memory, state)?;
            if distrust {
                conversation.distrust();
            }
            Ok(conversation.state())
        })
    }

    /// Returns the tools, as JSON.
    fn _tools(&self, toolbox: &Object<'_>) -> PyResult<String> {
        let tools: Toolbox = arg("toolbox", toolbox)?;
        self.handle
            .run(toolbox.py(), |memory| Ok(json!(tools.definitions(Some(memory))).to_string()))
    }

    /// Answers an event, given as JSON, and returns the reply as JSON. `keep` is given the new
    /// state even if the event fails, since an untrusted mark must hold.
    fn _on(
        &self,
        state: Option<&str>,
        event: &str,
        capture: bool,
        max_bytes: Option<usize>,
        eagerness: &Object<'_>,
        keep: &Object<'_>,
    ) -> PyResult<String> {
        let eagerness: Eagerness = arg("eagerness", eagerness)?;
        let (reply, state) = self.handle.run(keep.py(), |memory| {
            let event: Event = serde_json::from_str(event).map_err(|cause| {
                Error::new(ErrorKind::InvalidInput, format!("the event is wrong: {cause}"))
            })?;
            let mut conversation = resume(memory, state)?
                .capture(capture)
                .eagerness(eagerness)
                .max_bytes(max_bytes.unwrap_or(usize::MAX));
            Ok((conversation.on(event), conversation.state()))
        })?;
        keep.invoke((state,))?;
        detached(keep.py(), || Ok(json!(reply?).to_string()))
    }
}
