//! Recognising a command that an agent runs through its shell.

use memcore::Result;

use crate::context::{Options, Who};

/// The agent whose shell this process was started from, if any. `environment` is what the
/// `MEMCORE_` variables say.
pub fn agent(environment: &Options) -> Result<Option<Who>> {
    let session = std::env::var("CLAUDE_CODE_SESSION_ID").ok();
    let is_agents = session.is_some() || std::env::var_os("CLAUDECODE").is_some();
    Ok(is_agents.then(|| Who { agent: environment.agent.clone(), session, untrusted: false }))
}
