//! Which store a run uses and who it acts as, from its flags and from where it runs.

use std::path::Path;

use clap::{Args, FromArgMatches};
use memcore::{Identity, Location, Result, ScopeKind, Store};

use crate::failure::invalid;
use crate::git::Repository;
use crate::workspace::Workspace;

pub const HELP_WIDTH: usize = 110;
/// Stands for the workspace of a repository that has none yet. Nothing is ever written to it.
const UNNAMED: &str = "(not yet named)";

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The store's folder or postgres:// URL [default: memcore in your data directory]
    #[arg(
        long,
        global = true,
        env = "MEMCORE_STORE",
        hide_env_values = true,
        value_name = "LOCATION"
    )]
    pub store: Option<Location>,
    /// The user to act as [default: me, but none on PostgreSQL]
    #[arg(long, global = true, env = "MEMCORE_USER", value_name = "NAME")]
    pub user: Option<String>,
    /// The workspace [default: this git repository's]
    #[arg(long, global = true, env = "MEMCORE_WORKSPACE", value_name = "NAME")]
    pub workspace: Option<String>,
    /// The branch [default: this worktree's; none on the trunk]
    #[arg(long, global = true, env = "MEMCORE_BRANCH", value_name = "NAME")]
    pub branch: Option<String>,
    /// The directory, from the top of the workspace [default: the current one]
    #[arg(long, global = true, env = "MEMCORE_DIR", value_name = "PATH")]
    pub dir: Option<String>,
    /// The agent to act as
    #[arg(long, global = true, env = "MEMCORE_AGENT", value_name = "NAME")]
    pub agent: Option<String>,
    /// The session to act in
    #[arg(long, global = true, env = "MEMCORE_SESSION", value_name = "NAME")]
    pub session: Option<String>,
    /// Print JSON, for programs
    #[arg(long, global = true)]
    pub json: bool,
}

/// The private part of an identity.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Who {
    pub agent: Option<String>,
    pub session: Option<String>,
    pub untrusted: bool,
}

/// Only a write names a new workspace or makes a new store.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
}

impl Options {
    /// The options that the environment alone gives.
    pub fn from_environment() -> Result<Self> {
        let matches =
            Self::augment_args(clap::Command::new("memcore")).try_get_matches_from(["memcore"]);
        matches.and_then(|matches| Self::from_arg_matches(&matches)).map_err(|_| {
            invalid("one of the MEMCORE_ variables is not Unicode; correct it or unset it")
        })
    }

    pub fn store_location(&self) -> Result<Location> {
        self.store.clone().map_or_else(Store::default_location, Ok)
    }

    /// The identity of `who`, working in `cwd`. The user, workspace, branch and directory come from
    /// these options, else from git. With no agent or session, home is the branch, else the
    /// workspace, else the user.
    pub fn identity(&self, cwd: &Path, who: &Who, access: Access) -> Result<Identity> {
        let repository = Repository::discover(cwd);
        let own = match (&repository, access) {
            (Some(repository), Access::Write) if self.workspace.is_none() => {
                Some(Workspace::ensure(repository)?)
            }
            (Some(repository), _) => Workspace::read(repository)?,
            (None, _) => None,
        };
        let workspace = self
            .workspace
            .clone()
            .or(own.as_ref().map(|own| own.name.clone()))
            .or(repository.as_ref().map(|_| UNNAMED.to_owned()));
        // Another workspace's branches and directories are not this repository's.
        let here = repository
            .as_ref()
            .filter(|_| own.as_ref().is_none_or(|own| Some(&own.name) == workspace.as_ref()));
        let own = own.unwrap_or(Workspace { name: UNNAMED.to_owned(), trunk: None });
        let branch = self
            .branch
            .clone()
            .or_else(|| own.branch(here?))
            .filter(|branch| Some(branch) != here.and(own.trunk.as_ref()));
        let dir = self.dir.clone().or_else(|| dir_within(&here?.root, cwd));

        let mut identity = Identity::new()
            .root(repository.as_ref().map_or(cwd, |repository| &repository.root))
            .untrusted(who.untrusted);
        if who.agent.is_none() && who.session.is_none() {
            let shared = workspace
                .as_ref()
                .map(|_| if branch.is_some() { ScopeKind::Branch } else { ScopeKind::Workspace });
            identity = identity.home(shared.unwrap_or(ScopeKind::User));
        }
        type Setter = fn(Identity, String) -> Identity;
        let names: [(Option<String>, Setter); 6] = [
            (self.user.clone(), Identity::user),
            (workspace, Identity::workspace),
            (branch, Identity::branch),
            (dir, Identity::dir),
            (who.agent.clone(), Identity::agent),
            (who.session.clone(), Identity::session),
        ];
        Ok(names
            .into_iter()
            .fold(identity, |identity, (name, set)| name.into_iter().fold(identity, set)))
    }
}

fn dir_within(root: &Path, cwd: &Path) -> Option<String> {
    let cwd = dunce::canonicalize(cwd).ok()?;
    let names = cwd.strip_prefix(root).ok()?.iter().map(|name| name.to_string_lossy());
    // A directory that is too deep or oddly named still sees the memory of those above it.
    let names: Vec<_> = names
        .take_while(|name| !name.contains(char::is_control))
        .take(memcore::limits::PATH_SEGMENTS)
        .collect();
    (!names.is_empty()).then(|| names.join("/"))
}
