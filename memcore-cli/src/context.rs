//! One run of a verb: its options, and the agent whose shell it was started from.

use std::path::PathBuf;

use memcore::{Admin, Error, ErrorKind, Identity, Memory, Result, Store, StoreOptions};
use memcore_host::{Access, Caller, Repository, Who};

use crate::options::Options;

/// One run of a command by a person, or by an agent through its shell.
pub struct Context {
    /// The flags and variables, with the store and user that `init` was given in this repository.
    pub options: Options,
    /// The flags and variables alone.
    pub given: Options,
    /// Why the repository's store is not known, if it is not.
    doubt: Option<Error>,
    pub cwd: PathBuf,
    pub caller: Caller,
}

impl Context {
    /// `serves` says that the verb is a server, whose callers are identified one call at a time.
    pub fn new(given: Options, serves: bool) -> Result<Self> {
        let cwd = std::env::current_dir().map_err(|cause| {
            Error::new(ErrorKind::Storage, format!("the current directory cannot be read: {cause}"))
                .with_hint("change to another")
        })?;
        let inherited = Options::from_environment()?.for_host();
        let resolve = if serves { Caller::resolve_for_server } else { Caller::resolve };
        let caller = resolve(&given.for_host(), &inherited)?;
        // Whoever lets an agent run memcore has not thereby let it run any program.
        if matches!(caller, Caller::Agent(_)) && !serves && given.embedder != inherited.embedder {
            return Err(Error::new(ErrorKind::Denied, "an agent's shell cannot name an embedder")
                .with_hint("leave out --embedder"));
        }
        // This comes second, because a session's state stays in its store wherever its shell goes.
        let (mut options, mut doubt) = (given.clone(), None);
        match given.for_host().within(&cwd) {
            Ok(found) => {
                (options.store, options.user) = (found.store, found.user);
                options.embedder = found.embedder;
            }
            Err(error) => doubt = given.store.is_none().then_some(error),
        }
        Ok(Self { options, given, doubt, cwd, caller })
    }

    pub fn is_agents_shell(&self) -> bool {
        matches!(self.caller, Caller::Agent(_))
    }

    /// Returns true if a model reads the output, which must then be fenced. JSON is for programs.
    pub fn is_read_by_model(&self) -> bool {
        self.is_agents_shell() && !self.options.json
    }

    pub fn who(&self) -> &Who {
        self.caller.who()
    }

    pub fn identity(&self, access: Access) -> Result<Identity> {
        self.options.for_host().identity(&self.cwd, self.who(), access)
    }

    pub fn store_location(&self) -> Result<memcore::Location> {
        self.doubt.clone().map_or_else(|| self.options.store_location(), Err)
    }

    pub fn store(&self, access: Access) -> Result<Store> {
        let location = self.store_location()?;
        // A sandbox shows a hidden store as an empty folder, and discards what is written there.
        let may_be_hidden = self.is_agents_shell()
            && matches!(Repository::discover(&self.cwd), Ok(Some(it)) if it.is_initialised());
        let embedder = self.options.for_host().embedder()?;
        (embedder.into_iter().fold(Store::options(), StoreOptions::embedder))
            .create(access == Access::Write && !may_be_hidden)
            .open(location)
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound if may_be_hidden => error
                    .with_hint("a sandbox may hide it from this shell; use memcore's MCP tools"),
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
