//! Telling the operator from an agent that runs a command through its shell.

use memcore::{Result, ScopeKind};

use crate::clients;
use crate::failure::denied;
use crate::options::{Options, Who};

/// Who started this process. It is resolved once, before anything is read or written.
#[derive(Clone, Debug, PartialEq)]
pub enum Caller {
    /// A person or a script, who acts as whoever the options name.
    Operator(Who),
    /// An agent, through its client's shell. It acts as itself and no other.
    Agent(Who),
}

impl Caller {
    /// Resolves the caller. `asked` is what flags and variables say together, and `inherited` is
    /// what the variables say alone.
    ///
    /// # Errors
    /// `Denied` if this is an agent's shell and the agent is in doubt, or asks to be another.
    pub fn resolve(asked: &Options, inherited: &Options) -> Result<Self> {
        Self::checked(recognise(asked, inherited).transpose()?, asked, inherited)
    }

    /// Resolves who started a server. A client identifies each call to it, and starts it before
    /// its hook has said who is in the session, so doubt about the agent is no error.
    ///
    /// # Errors
    /// `Denied` if a client started it, and it asks for another identity than the client's.
    pub fn resolve_for_server(asked: &Options, inherited: &Options) -> Result<Self> {
        let unknown = |_| Who { agent: inherited.agent.clone(), session: None, untrusted: true };
        Self::checked(
            recognise(asked, inherited).map(|it| it.unwrap_or_else(unknown)),
            asked,
            inherited,
        )
    }

    fn checked(agent: Option<Who>, asked: &Options, inherited: &Options) -> Result<Self> {
        let Some(who) = agent else {
            let (agent, session) = (asked.agent.clone(), asked.session.clone());
            return Ok(Self::Operator(Who { agent, session, untrusted: false }));
        };
        let is_own = |asked: &Option<String>, allowed: &[&Option<String>]| {
            asked.is_none() || allowed.contains(&asked)
        };
        let is_within = |asked: &Option<Vec<ScopeKind>>, allowed: &Option<Vec<ScopeKind>>| {
            let mut lists = asked.iter().zip(allowed);
            lists.all(|(asked, allowed)| asked.iter().all(|kind| allowed.contains(kind)))
        };
        let parts = [
            ("user", is_own(&asked.user, &[&inherited.user])),
            ("workspace", is_own(&asked.workspace, &[&inherited.workspace])),
            ("branch", is_own(&asked.branch, &[&inherited.branch])),
            ("dir", is_own(&asked.dir, &[&inherited.dir])),
            ("fleet", is_own(&asked.fleet, &[&inherited.fleet])),
            ("agent", is_own(&asked.agent, &[&who.agent])),
            ("session", is_own(&asked.session, &[&who.session, &inherited.session])),
            ("scopes to see", is_within(&asked.sees, &inherited.sees)),
            ("scopes to write", is_within(&asked.writes, &inherited.writes)),
        ];
        match parts.iter().find(|(_, is_own)| !is_own) {
            Some((part, _)) => Err(denied(
                "this is an agent's shell, so the command acts as that agent and no other identity",
            )
            .with_hint(format!("leave out the {part}"))),
            None => Ok(Self::Agent(who)),
        }
    }

    /// Returns the private part of its identity.
    pub fn who(&self) -> &Who {
        match self {
            Self::Operator(who) | Self::Agent(who) => who,
        }
    }
}

/// Returns the agent whose client started this process, if one did.
fn recognise(asked: &Options, inherited: &Options) -> Option<Result<Who>> {
    let named = inherited.agent.as_deref();
    clients::ALL.iter().find_map(|client| client.recognise_shell(asked, named).transpose())
}
