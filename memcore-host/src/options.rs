//! Which store a process uses and who it acts as, from its options and from where it runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use memcore::{Eagerness, Embedder, Identity, Location, Result, ScopeKind, Store};

use crate::failure::invalid;
use crate::git::Repository;
use crate::workspace::Workspace;

/// Stands for the workspace of a repository that has none yet. Nothing is ever written to it.
pub(crate) const UNNAMED: &str = "(not yet named)";

/// What was asked for by name. Whatever is left out comes from git, or has its default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The store.
    pub store: Option<Location>,
    /// The user.
    pub user: Option<String>,
    /// The workspace.
    pub workspace: Option<String>,
    /// The branch.
    pub branch: Option<String>,
    /// The directory, from the top of the workspace.
    pub dir: Option<String>,
    /// The agent.
    pub agent: Option<String>,
    /// The session.
    pub session: Option<String>,
    /// The fleet.
    pub fleet: Option<String>,
    /// The only kinds of scope that it sees.
    pub sees: Option<Vec<ScopeKind>>,
    /// The only kinds of scope that it writes.
    pub writes: Option<Vec<ScopeKind>>,
    /// Whether fields are read from frontmatter.
    pub frontmatter: Option<bool>,
    /// How readily notes come.
    pub eagerness: Option<Eagerness>,
    /// The `memcore` command, which a hook starts to take in a team's new notes.
    pub command: Option<PathBuf>,
    /// The embedder's command line, or `none`.
    pub embedder: Option<String>,
}

/// The private part of an identity.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Who {
    /// The agent.
    pub agent: Option<String>,
    /// The session.
    pub session: Option<String>,
    /// Whether its writes are untrusted.
    pub untrusted: bool,
    /// Whether it could be any of several agents, and so must keep nothing in a private scope.
    pub is_unidentified: bool,
}

/// What a handle is wanted for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// Reading, which leaves no trace.
    Read,
    /// Writing, which may name a new workspace or make a new store.
    Write,
}

/// Returns the workspace, branch, directory, fleet and root that the `memcore` command would use in
/// `dir`. It names the repository's workspace if nothing has yet.
///
/// # Errors
/// `InvalidInput` if `dir` is in no git repository. `Storage` if git's folder cannot be written.
pub fn identity_from_git(dir: impl AsRef<Path>) -> Result<Identity> {
    let dir = dir.as_ref();
    if Repository::discover(dir)?.is_none() {
        return Err(invalid(format!("{dir:?} is not in a git repository"))
            .with_hint("name a workspace instead"));
    }
    Options::default().place(dir, Access::Write)
}

impl Options {
    /// Returns these options, with the store, the user and the embedder that `init` was given in
    /// the repository of `cwd` in place of any that they leave out.
    ///
    /// # Errors
    /// Whatever finding the repository, or reading its workspace, fails with.
    pub fn within(mut self, cwd: &Path) -> Result<Self> {
        let Some(repository) = Repository::discover(cwd)? else { return Ok(self) };
        let Workspace { store, user, embedder, .. } =
            Workspace::read(&repository)?.unwrap_or_default();
        self.store = self.store.or(store.map(Location::from));
        self.user = self.user.or(user);
        self.embedder = self.embedder.or(embedder);
        Ok(self)
    }

    /// Returns the eagerness that is named, else the one that `init` was given in the repository of
    /// `cwd`, else the default.
    ///
    /// # Errors
    /// Whatever finding the repository, or reading its workspace, fails with.
    pub fn eagerness_in(&self, cwd: &Path) -> Result<Eagerness> {
        if let Some(eagerness) = self.eagerness {
            return Ok(eagerness);
        }
        let workspace = Repository::discover(cwd)?.as_ref().map(Workspace::read).transpose()?;
        Ok(workspace.flatten().and_then(|it| it.eagerness).unwrap_or_default())
    }

    /// Returns the embedder that is named, if any. Its command line is split as a shell would, and
    /// no shell runs it.
    ///
    /// # Errors
    /// `InvalidInput` if a quote is left open.
    pub fn embedder(&self) -> Result<Option<Embedder>> {
        let words = shell_words::split(self.embedder.as_deref().unwrap_or_default());
        let words = words.map_err(|cause| {
            invalid(format!("the embedder's command cannot be read: {cause}"))
                .with_hint("correct --embedder or MEMCORE_EMBEDDER, or set it to none")
        })?;
        Ok((!words.is_empty() && words != ["none"]).then(|| Embedder::program(words)))
    }

    /// Returns the store that is named, or else the default one.
    pub fn store_location(&self) -> Result<Location> {
        self.store.iter().try_for_each(refuse_bare_address)?;
        self.store.clone().map_or_else(Store::default_location, Ok)
    }

    /// Returns the identity of `who`, working in `cwd`. The user, workspace, branch and directory come from
    /// these options, else from git. With no agent or session, home is the branch, else the
    /// workspace, else the user.
    pub fn identity(&self, cwd: &Path, who: &Who, access: Access) -> Result<Identity> {
        let mut identity = self.place(cwd, access)?.untrusted(who.untrusted);
        identity = self.sees.clone().into_iter().fold(identity, Identity::sees);
        identity = self.writes.clone().into_iter().fold(identity, Identity::writes);
        if who.is_unidentified {
            let every = [ScopeKind::ALL, &[ScopeKind::Fleet]].concat();
            let allowed = self.writes.clone().or(self.sees.clone()).unwrap_or(every);
            identity = identity.writes(allowed.into_iter().filter(|kind| kind.is_shared()));
        }
        identity = self.frontmatter.into_iter().fold(identity, Identity::frontmatter);
        if let Some(agent) = &who.agent {
            identity = identity.agent(agent);
        }
        if let Some(session) = &who.session {
            identity = identity.session(session);
        }
        if who.agent.is_some() || who.session.is_some() {
            return Ok(identity);
        }
        let shared = [ScopeKind::Branch, ScopeKind::Workspace, ScopeKind::User, ScopeKind::Fleet];
        let home = shared.into_iter().find(|kind| identity.scope(*kind).is_ok());
        Ok(home.into_iter().fold(identity, Identity::home))
    }

    /// Returns the shared part of the identity.
    fn place(&self, cwd: &Path, access: Access) -> Result<Identity> {
        let repository = Repository::discover(cwd)?;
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
        // Another workspace's branches, directories and fleet are not this repository's.
        let here = repository
            .as_ref()
            .filter(|_| own.as_ref().is_none_or(|own| Some(&own.name) == workspace.as_ref()));
        let fleet = self.fleet.clone().or_else(|| here.and(own.as_ref())?.fleet.clone());
        let claims = access == Access::Write && own.is_some();
        let branch = match here {
            Some(here) => {
                own.unwrap_or_default().branch_scope(here, self.branch.as_deref(), claims)?
            }
            None => self.branch.clone(),
        };
        let dir = self.dir.clone().or_else(|| dir_within(&here?.root, cwd));

        let identity =
            Identity::new().root(repository.as_ref().map_or(cwd, |repository| &repository.root));
        type Setter = fn(Identity, String) -> Identity;
        let names: [(Option<String>, Setter); 5] = [
            (self.user.clone(), Identity::user),
            (workspace, Identity::workspace),
            (branch, Identity::branch),
            (dir, Identity::dir),
            (fleet, Identity::fleet),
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

/// The token is in no flag, since other users can read a command line, and in no settings.
pub(crate) fn token_variables() -> [Option<OsString>; 2] {
    ["MEMCORE_TOKEN", "MEMCORE_TOKEN_FILE"]
        .map(|name| std::env::var_os(name).filter(|value| !value.is_empty()))
}

/// With a token at hand, `HOST:PORT` means a server, and must not become a new folder.
fn refuse_bare_address(location: &Location) -> Result<()> {
    let is_address = |name: &str| {
        let port = name.rsplit_once(':').map(|(_, port)| port.parse::<u16>());
        !name.contains(['/', '\\']) && matches!(port, Some(Ok(_)))
    };
    let has_token = token_variables() != [None, None];
    match location.folder() {
        Some(it) if it.to_str().is_some_and(is_address) && has_token && !it.exists() => {
            Err(invalid(format!("{location} looks like a server's address"))
                .with_hint("start it with https://, or with http:// on this machine"))
        }
        _ => Ok(()),
    }
}
