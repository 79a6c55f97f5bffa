//! Recognising a command that an agent runs through its shell.

use memcore::{Error, ErrorKind, Result};

use super::session::Session;
use super::state::Folder;
use crate::options::{Options, Who};

/// The agent whose shell this process was started from, if any. `named` is what `MEMCORE_AGENT`
/// says.
pub fn agent(options: &Options, named: Option<&str>) -> Result<Option<Who>> {
    let unhooked = |session| Who { agent: named.map(str::to_owned), session, untrusted: false };
    let Some(session_id) = super::variable("CLAUDE_CODE_SESSION_ID") else {
        return Ok(std::env::var_os("CLAUDECODE").map(|_| unhooked(None)));
    };
    let folder = Folder::of(&options.store_location()?)?;
    let Some(session) = Session::slot(&folder, &session_id).get()? else {
        return Ok(Some(unhooked(Some(session_id))));
    };
    let refuse = |message| Err(Error::new(ErrorKind::Denied, message));
    if named.is_some_and(|named| !named.is_empty() && Some(named) != session.agent.as_deref()) {
        return refuse(
            "this is an agent's shell, so the command acts as that agent and no other identity; leave MEMCORE_AGENT as it was",
        );
    }
    match session.thread_in_shell(&session_id) {
        Some(thread) => Ok(Some(thread.who(&folder))),
        None => refuse(
            "subagents are running, and this shell could be any of theirs or their parent's; use memcore's MCP tools, or retry",
        ),
    }
}
