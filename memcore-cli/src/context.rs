//! One run of a verb: its options, and the agent whose shell it was started from.

use std::path::PathBuf;

use memcore::{Admin, Error, ErrorKind, Identity, Memory, Result, Store};
use memcore_host::{Access, Caller, Who};

use crate::options::Options;

/// One run of a command by a person, or by an agent through its shell.
pub struct Context {
    pub options: Options,
    pub cwd: PathBuf,
    pub caller: Caller,
}

impl Context {
    pub fn new(options: Options) -> Result<Self> {
        let cwd = std::env::current_dir().map_err(|cause| {
            Error::new(ErrorKind::Storage, format!("the current directory cannot be read: {cause}"))
                .with_hint("change to another")
        })?;
        let inherited = Options::from_environment()?.for_host();
        let caller = Caller::resolve(&options.for_host(), &inherited)?;
        Ok(Self { options, cwd, caller })
    }

    pub fn is_agents_shell(&self) -> bool {
        matches!(self.caller, Caller::Agent(_))
    }

    pub fn who(&self) -> &Who {
        self.caller.who()
    }

    pub fn identity(&self, access: Access) -> Result<Identity> {
        self.options.for_host().identity(&self.cwd, self.who(), access)
    }

    pub fn store(&self, access: Access) -> Result<Store> {
        Store::options()
            .create(access == Access::Write)
            .open(self.options.store_location()?)
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound => error.with_hint(
                    "run `memcore init` or `memcore remember` to make one, or pass --store",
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
