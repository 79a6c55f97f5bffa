//! One run of a verb: its options, and the agent whose shell it was started from.

use std::path::PathBuf;

use memcore::internal::cause_and_step;
use memcore::{Admin, Error, ErrorKind, Identity, Memory, Result, Store};

use crate::claude;
use crate::options::{Access, Options, Who};

/// One run of a command by a person, or by an agent through its shell.
pub struct Context {
    pub options: Options,
    pub cwd: PathBuf,
    /// The agent whose shell this is.
    shell: Option<Who>,
}

impl Context {
    pub fn new(options: Options) -> Result<Self> {
        let cwd = std::env::current_dir().map_err(|cause| {
            Error::new(ErrorKind::Storage, format!("the current directory cannot be read: {cause}"))
                .with_hint("change to another")
        })?;
        let given = Options::from_environment()?;
        let shell = claude::shell::agent(&options, given.agent.as_deref())?;
        if let Some(who) = &shell {
            let is_own = |asked: &Option<String>, allowed: [&Option<String>; 2]| {
                asked.is_none() || allowed.contains(&asked)
            };
            let flags = [
                ("user", is_own(&options.user, [&given.user; 2])),
                ("workspace", is_own(&options.workspace, [&given.workspace; 2])),
                ("branch", is_own(&options.branch, [&given.branch; 2])),
                ("dir", is_own(&options.dir, [&given.dir; 2])),
                ("agent", is_own(&options.agent, [&who.agent; 2])),
                ("session", is_own(&options.session, [&who.session, &given.session])),
            ];
            if let Some((flag, _)) = flags.iter().find(|(_, is_own)| !is_own) {
                return Err(Error::new(
                    ErrorKind::Denied,
                    "this is an agent's shell, so the command acts as that agent and no other identity").with_hint(format!("leave out the {flag}")));
            }
        }
        Ok(Self { options, cwd, shell })
    }

    pub fn is_agents_shell(&self) -> bool {
        self.shell.is_some()
    }

    pub fn who(&self) -> Who {
        self.shell.clone().unwrap_or_else(|| Who {
            agent: self.options.agent.clone(),
            session: self.options.session.clone(),
            untrusted: false,
        })
    }

    pub fn identity(&self, access: Access) -> Result<Identity> {
        self.options.identity(&self.cwd, &self.who(), access)
    }

    pub fn store(&self, access: Access) -> Result<Store> {
        Store::options()
            .create(access == Access::Write)
            .open(self.options.store_location()?)
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound => Error::new(
                    error.kind(),
                    format!(
                        "{}; run `memcore init` or `memcore remember` to make one, or pass --store",
                        cause_and_step(error.message()).0
                    ),
                ),
                _ => error,
            })
    }

    pub fn memory(&self, access: Access) -> Result<Memory> {
        self.store(access)?.memory(self.identity(access)?)
    }

    /// Refuses what only the operator may do, if this is an agent's shell.
    pub fn require_operator(&self) -> Result<()> {
        if self.is_agents_shell() {
            return Err(Error::new(
                ErrorKind::Denied,
                "this is an agent's shell, and the command is the operator's",
            )
            .with_hint("ask your user to run it in their own terminal"));
        }
        Ok(())
    }

    pub fn admin(&self, access: Access) -> Result<Admin> {
        self.require_operator()?;
        Ok(self.store(access)?.admin())
    }
}
