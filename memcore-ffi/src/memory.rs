//! Binding an identity, and the everyday calls.

use std::mem::MaybeUninit;

use memcore::{Draft, Identity, Memory, Query, Result, ScopeKind};

use crate::boundary::{self, guard_output, non_null};
use crate::results::{memcore_hits, memcore_record};
use crate::status::{memcore_error, memcore_status};
use crate::store::memcore_store;
use crate::text::{Fields, memcore_str, memcore_string};

/// One identity's view of a store.
pub struct memcore_memory(pub(crate) Memory);

/// The identity that a memory acts as. Zero the struct, then set the fields that apply.
#[repr(C)]
pub struct memcore_identity {
    /// The person or tenant. If absent, "me".
    user: memcore_str,
    /// The project that agents share.
    workspace: memcore_str,
    /// A branch of the workspace. Absent on the trunk.
    branch: memcore_str,
    /// A directory, from the top of the workspace.
    dir: memcore_str,
    /// The agent, which keeps its name from run to run.
    agent: memcore_str,
    /// The current run of the agent.
    session: memcore_str,
    /// The scope of a write that names none. If absent, "agent", else "session".
    home: memcore_str,
    /// The only folder in which file evidence is read.
    root: memcore_str,
    /// Whether every write is marked as untrusted.
    untrusted: bool,
    /// A JSON object of fields not set above, those of later versions included.
    extra: memcore_str,
}

impl memcore_identity {
    pub(crate) fn convert(identity: Option<&Self>) -> Result<Identity> {
        let &Self { user, workspace, branch, dir, agent, session, home, root, untrusted, extra } =
            non_null(identity, "identity")?;
        let mut fields = Fields::from_json(extra, "extra")?;
        fields.add_texts([
            ("user", user),
            ("workspace", workspace),
            ("branch", branch),
            ("dir", dir),
        ])?;
        fields.add_texts([
            ("agent", agent),
            ("session", session),
            ("home", home),
            ("root", root),
        ])?;
        fields.add("untrusted", untrusted.then_some(true))?;
        fields.parse("identity")
    }
}

/// A record to be written. Zero the struct, then set the fields that apply.
#[repr(C)]
pub struct memcore_draft {
    /// The text, which is stored verbatim. Required.
    text: memcore_str,
    /// Where it is filed, such as "infra/brokers.md".
    path: memcore_str,
    /// The scope to write in, such as "workspace".
    scope: memcore_str,
    /// The fact in one line.
    summary: memcore_str,
    /// The literals and file globs that surface the record. If NULL, a correction keeps the old
    /// ones.
    triggers: *const memcore_str,
    /// How many triggers there are.
    trigger_count: usize,
    /// A JSON object of fields not set above, such as {"pinned": true, "expires": "30d"}.
    extra: memcore_str,
}

impl memcore_draft {
    fn convert(draft: Option<&Self>) -> Result<Draft> {
        let &Self { text, path, scope, summary, triggers, trigger_count, extra } =
            non_null(draft, "draft")?;
        let mut fields = Fields::from_json(extra, "extra")?;
        fields.add_texts([
            ("text", text),
            ("path", path),
            ("scope", scope),
            ("summary", summary),
        ])?;
        // SAFETY: Only C creates a draft, and the header requires `triggers` to point to
        // `trigger_count` strings.
        let patterns = unsafe { boundary::items(triggers, trigger_count, "triggers") }?;
        let patterns = patterns
            .iter()
            .map(|pattern| pattern.required("triggers"))
            .collect::<Result<Vec<_>>>()?;
        fields.add("triggers", (!triggers.is_null()).then_some(patterns))?;
        fields.parse("draft")
    }
}

/// Binds an identity. Nothing written outside its view changes anything that the memory returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_new(
    store: Option<&memcore_store>,
    identity: Option<&memcore_identity>,
    out: Option<&mut MaybeUninit<Box<memcore_memory>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        non_null(store, "store")?
            .store
            .memory(memcore_identity::convert(identity)?)
            .map(memcore_memory)
    })
}

/// Makes a memory for the same identity whose every write is untrusted, as after reading a web
/// page.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_as_untrusted(
    memory: Option<&memcore_memory>,
    out: Option<&mut MaybeUninit<Box<memcore_memory>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || Ok(memcore_memory(non_null(memory, "memory")?.0.as_untrusted())))
}

/// Writes a new fact. Fails with `MEMCORE_EXISTS` if its path holds other text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_remember(
    memory: Option<&memcore_memory>,
    draft: Option<&memcore_draft>,
    out: Option<&mut MaybeUninit<Box<memcore_record>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        non_null(memory, "memory")?
            .0
            .remember(memcore_draft::convert(draft)?)
            .map(memcore_record::new)
    })
}

/// Corrects the record `id`. Fails with `MEMCORE_CONFLICT` if it is no longer live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_supersede(
    memory: Option<&memcore_memory>,
    id: memcore_str,
    draft: Option<&memcore_draft>,
    out: Option<&mut MaybeUninit<Box<memcore_record>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        non_null(memory, "memory")?
            .0
            .supersede(id.required("id")?, memcore_draft::convert(draft)?)
            .map(memcore_record::new)
    })
}

/// Returns the live record at `path` in `scope`. If `scope` is absent, reads the narrowest scope
/// that has one. Fails with `MEMCORE_NOT_FOUND` if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_read(
    memory: Option<&memcore_memory>,
    path: memcore_str,
    scope: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_record>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let scope: Option<ScopeKind> = scope.optional("scope")?.map(str::parse).transpose()?;
        non_null(memory, "memory")?.0.read(path.required("path")?, scope).map(memcore_record::new)
    })
}

/// Finds at most `limit` live records that match some plain text, best first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_recall(
    memory: Option<&memcore_memory>,
    query: memcore_str,
    limit: usize,
    out: Option<&mut MaybeUninit<Box<memcore_hits>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let memory = &non_null(memory, "memory")?.0;
        Ok(memcore_hits::new(
            memory,
            memory.recall(Query::new(query.required("query")?).limit(limit))?,
        ))
    })
}

/// Runs a JSON request such as {"call": "list"}, and returns its JSON response.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_call(
    memory: Option<&memcore_memory>,
    request: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || request.call_json_on(&mut non_null(memory, "memory")?.0.clone()))
}

/// Frees a memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_free(memory: Option<Box<memcore_memory>>) {
    boundary::free(memory);
}
