//! Telling the operator from an agent that runs a command through its shell.

use memcore::{Result, ScopeKind};

use crate::client::Client;
use crate::clients;
use crate::failure::{another_identity, denied};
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
        Self::checked(recognise(asked, inherited, |_| true).transpose()?, asked, inherited)
    }

    /// Resolves who started a server. A client identifies each call to it, and starts it before
    /// its hook has said who is in the session, so doubt about the agent is no error.
    ///
    /// # Errors
    /// `Denied` if a client started it, and it asks for another identity than the client's.
    pub fn resolve_for_server(asked: &Options, inherited: &Options) -> Result<Self> {
        // A client that is not set up here is a plain one, whose server is named by its flags.
        let cwd = std::env::current_dir().unwrap_or_default();
        let agent = recognise(asked, inherited, |client| client.is_active_in(&cwd)).map(|found| {
            let who = found.unwrap_or(Who { untrusted: true, ..Who::default() });
            Who { agent: who.agent.or(inherited.agent.clone()), ..who }
        });
        Self::checked(agent, asked, inherited)
    }

    fn checked(agent: Option<Who>, asked: &Options, inherited: &Options) -> Result<Self> {
        let Some(who) = agent else {
            let (agent, session) = (asked.agent.clone(), asked.session.clone());
            return Ok(Self::Operator(Who { agent, session, ..Who::default() }));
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
            // A subagent's shell inherits its parent's name, and does not act under it.
            ("agent", is_own(&asked.agent, &[&who.agent, &inherited.agent])),
            ("session", is_own(&asked.session, &[&who.session, &inherited.session])),
            ("scopes to see", is_within(&asked.sees, &inherited.sees)),
            ("scopes to write", is_within(&asked.writes, &inherited.writes)),
        ];
        match parts.iter().find(|(_, is_own)| !is_own) {
            Some((part, _)) => Err(another_identity().with_hint(format!("leave out the {part}"))),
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
fn recognise(
    asked: &Options,
    inherited: &Options,
    counts: impl Fn(&dyn Client) -> bool,
) -> Option<Result<Who>> {
    let named = inherited.agent.as_deref();
    let mut found = clients::ALL.iter().filter(|client| counts(**client)).filter_map(|client| {
        Some((client.name(), client.recognise_shell(asked, named).transpose()?))
    });
    let (first, who) = found.next()?;
    // One client has started the other, and the environment does not say which is the inner one.
    Some(found.next().map_or(who, |(second, _)| {
        Err(denied(format!("this shell could be that of an agent of {first} or of {second}"))
            .with_hint("use memcore's MCP tools"))
    }))
}
