//! The Claude API's memory tool.

use std::mem::MaybeUninit;

use memcore::{Tool, ToolResult};

use crate::boundary::{self, guard_output, non_null};
use crate::memory::memcore_memory;
use crate::results::memcore_record;
use crate::status::{memcore_error, memcore_status};
use crate::text::{WithJson, memcore_str, memcore_string};

/// A handler for the Claude API's memory tool. Use one for each conversation.
pub struct memcore_tool(Tool);

/// The result of a command, to send back as a `tool_result` block.
pub struct memcore_tool_result {
    text: memcore_string,
    records: Vec<memcore_record>,
    result: WithJson<ToolResult>,
}

/// Makes a handler for the memory tool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_new(
    memory: Option<&memcore_memory>,
    out: Option<&mut MaybeUninit<Box<memcore_tool>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || Ok(memcore_tool(non_null(memory, "memory")?.0.tool())))
}

/// Runs one command: the JSON `input` of a `tool_use` block. A command that is refused is still
/// `MEMCORE_OK`, since the refusal is for the model to read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_run(
    tool: Option<&memcore_tool>,
    input: memcore_str,
    out: Option<&mut MaybeUninit<Box<memcore_tool_result>>>,
    error: Option<&mut MaybeUninit<Box<memcore_error>>>,
) -> memcore_status {
    guard_output(out, error, || {
        let result = non_null(tool, "tool")?.0.run(&input.json("input")?);
        let records = result.records.iter().cloned().map(memcore_record::new).collect();
        Ok(memcore_tool_result {
            text: memcore_string::new(&result.text),
            records,
            result: WithJson::new(result),
        })
    })
}

/// Frees a memory tool.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_free(tool: Option<Box<memcore_tool>>) {
    boundary::free(tool);
}

/// Returns the block's `content`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_result_text(
    result: Option<&memcore_tool_result>,
) -> memcore_str {
    memcore_string::lend(result.map(|result| &result.text))
}

/// Returns the block's `is_error`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_result_is_error(
    result: Option<&memcore_tool_result>,
) -> bool {
    result.is_some_and(|result| result.result.value.is_error)
}

/// Returns a record that the model has just read or written, for `memcore_feed_mark_shown`. Returns
/// NULL if `index` is past the end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_result_record(
    result: Option<&memcore_tool_result>,
    index: usize,
) -> Option<&memcore_record> {
    result?.records.get(index)
}

/// Returns a JSON object with `text`, `is_error`, `error_kind` and `records`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_result_json(
    result: Option<&memcore_tool_result>,
) -> memcore_str {
    WithJson::lend(result.map(|result| &result.result))
}

/// Frees a result and its records.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn memcore_tool_result_free(result: Option<Box<memcore_tool_result>>) {
    boundary::free(result);
}
