//! The everyday calls.

use std::mem::MaybeUninit;

use memcore::{Draft, Memory, Query, Result, Tool};

use crate::boundary::{self, given, make};
use crate::results::{memcore_hits, memcore_record};
use crate::status::{memcore_error, memcore_status};
use crate::text::{memcore_str, memcore_string};

/// One identity's view of a store.
pub struct memcore_memory(pub(crate) Memory);

/// Frees a memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_memory_free(memory: Option<Box<memcore_memory>>) {
    boundary::free(memory);
}

/// A record to be written. Zero it, then set what applies. The JSON calls take the other fields.
#[repr(C)]
pub struct memcore_draft {
    /// Stored verbatim. Required.
    text: memcore_str,
    /// Where it is filed, such as "infra/brokers.md".
    path: memcore_str,
    /// The scope to write in, such as "workspace".
    scope: memcore_str,
    /// The fact in one line.
    summary: memcore_str,
    /// The literals and file globs that bring it up. If NULL, none are given.
    triggers: *const memcore_str,
    /// How many triggers there are.
    trigger_count: usize,
}

impl memcore_draft {
    fn to_draft(&self) -> Result<Draft> {
        let draft = Draft::new(self.text.required("text")?).scope(self.scope.parsed("scope")?);
        let draft = self.path.optional("path")?.into_iter().fold(draft, Draft::path);
        let draft = self.summary.optional("summary")?.into_iter().fold(draft, Draft::summary);
        // SAFETY: only C makes a draft, and its contract is that this points to that many texts.
        let triggers = unsafe { boundary::items(self.triggers, self.trigger_count, "triggers") }?;
        let triggers = triggers.iter().map(|trigger| trigger.required("triggers")).collect::<Result<Vec<_>>>()?;
        Ok(if self.triggers.is_null() { draft } else { draft.triggers(triggers) })
    }
}

/// Writes a new fact. Fails with `MEMCORE_EXISTS` if its path holds other text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_remember(
    memory: Option<&memcore_memory>,
    draft: Option<&memcore_draft>,
    out: Option<&mut MaybeUninit<Box<memcore_record>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        given(memory, "memory")?.0.remember(given(draft, "draft")?.to_draft()?).map(memcore_record::new)
    })
}

/// Corrects the record `id`. Fails with `MEMCORE_CONFLICT` if it is no longer live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_supersede(
    memory: Option<&memcore_memory>,
    id: memcore_str,
    draft: Option<&memcore_draft>,
    out: Option<&mut MaybeUninit<Box<memcore_record>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        given(memory, "memory")?
            .0
            .supersede(id.required("id")?, given(draft, "draft")?.to_draft()?)
            .map(memcore_record::new)
    })
}

/// Finds at most `limit` live records that match some plain text, best first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_recall(
    memory: Option<&memcore_memory>,
    query: memcore_str,
    limit: usize,
    out: Option<&mut MaybeUninit<Box<memcore_hits>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        let memory = &given(memory, "memory")?.0;
        Ok(memcore_hits::new(memory, memory.recall(Query::new(query.required("query")?).limit(limit))?))
    })
}

/// A handler for the Claude API's memory tool. Use one for each conversation.
pub struct memcore_tool(Tool);

/// Makes a handler for the memory tool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_new(
    memory: Option<&memcore_memory>,
    out: Option<&mut MaybeUninit<Box<memcore_tool>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || Ok(memcore_tool(given(memory, "memory")?.0.tool())))
}

/// Runs one command: the JSON `input` of a `tool_use` block. Send `*out` and `*is_error` back as the
/// `tool_result`. A command that fails is still `MEMCORE_OK`, since its text is for the model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_run(
    tool: Option<&memcore_tool>,
    input: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_string>>>,
    is_error: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    make(out, error, || {
        let is_error = given(is_error, "is_error")?;
        let result = given(tool, "tool")?.0.run(&input.json("input")?);
        is_error.write(result.is_error);
        Ok(memcore_string::new(result.text))
    })
}

/// Frees a memory tool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_free(tool: Option<Box<memcore_tool>>) {
    boundary::free(tool);
}
