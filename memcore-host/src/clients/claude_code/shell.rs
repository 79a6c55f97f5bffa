//! Recognising a command that an agent runs through its shell.

use memcore::Result;

use super::session::Session;
use crate::clients::state_of_shell;
use crate::context::untrusted_mark;
use crate::failure::{another_identity, denied};
use crate::options::{Options, Who};

/// The agent whose shell this process was started from, if any. `named` is what `MEMCORE_AGENT`
/// says.
pub fn agent(options: &Options, named: Option<&str>) -> Result<Option<Who>> {
    let unhooked = |session| Who { agent: named.map(str::to_owned), session, ..Who::default() };
    let Some(session_id) = super::variable(super::SESSION_ID) else {
        // `CLAUDECODE` alone shows nothing, since an IDE sets it in the user's own terminal.
        return Ok(super::variable("CLAUDE_CODE_CHILD_SESSION").map(|_| unhooked(None)));
    };
    let folder = state_of_shell(options, |folder| Session::slot(folder, &session_id).exists())?;
    let slot = Session::slot(&folder, &session_id);
    let Some(session) = slot.get()? else {
        // An empty file is left by a hook that could not write.
        let untrusted = slot.exists() || untrusted_mark(&folder, &session_id).may_exist();
        return Ok(Some(Who { untrusted, ..unhooked(Some(session_id)) }));
    };
    if named.is_some_and(|named| !named.is_empty() && Some(named) != session.agent.as_deref()) {
        return Err(another_identity().with_hint("leave MEMCORE_AGENT as it was"));
    }
    let has_gap = Session::gap_mark(&folder, &session_id).may_exist();
    let thread = session.thread_in_shell(&session_id, has_gap).ok_or_else(|| {
        denied("subagents are running, and this shell could be any of theirs or their parent's")
            .with_hint("use memcore's MCP tools, or retry")
    })?;
    Ok(Some(thread.who(&folder)))
}
