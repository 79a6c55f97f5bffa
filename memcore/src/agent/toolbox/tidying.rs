//! What the tools for tidying do.

use super::answers::{answer, written};
use super::arguments::Arguments;
use crate::agent::memory_tool::ToolResult;
use crate::api::Memory;
use crate::model::{Draft, Error, Result};
use crate::policy::access::spans_branches;

pub(super) fn dismiss(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    let kind = memory.dismiss(arguments.take::<String>("concern")?)?.kind();
    let text = if kind.is_shared() {
        format!("Dismissed for all who see the {kind} scope.")
    } else {
        "Dismissed for you alone. Others still see it: tell your user, who can run \
         `memcore dismiss`."
            .to_owned()
    };
    Ok(answer(text, None))
}

pub(super) fn situate(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    let mut situations: Vec<String> = arguments.take("situations")?;
    situations.retain(|situation| !situation.trim().is_empty());
    if situations.is_empty() {
        return Err(Error::invalid("there is no situation")
            .with_hint("give what a user might say just before the note matters"));
    }
    let record = memory.get(arguments.take::<String>("id")?)?;
    let mut draft = Draft::new(record.text()).situations(situations);
    if spans_branches(record.scope().kind()) {
        draft = draft.scope(record.scope().kind());
    }
    Ok(written("Saved with its situations", memory.supersede(&record, draft)?))
}
