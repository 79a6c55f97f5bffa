//! The eight scopes, and which is narrower than which.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::codec::{Codec, codec_enum};
use super::{Error, Identity, Result, quoted};

/// A kind of scope. A handle names its scopes by kind; its identity supplies the rest.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ScopeKind {
    /// One run of one agent. Private.
    Session,
    /// One agent in one workspace, across runs. Private.
    Agent,
    /// One agent in every workspace. Private.
    AgentGlobal,
    /// Whoever works in a directory or below it.
    Dir,
    /// Whoever is on a branch.
    Branch,
    /// Everyone in a workspace.
    Workspace,
    /// All of a user's agents, in every workspace.
    User,
    /// Everyone in a fleet, whatever their workspace and user.
    Fleet,
}

codec_enum!(ScopeKind {
    1 => Session,
    2 => Agent,
    3 => AgentGlobal,
    4 => Dir,
    5 => Branch,
    6 => Workspace,
    7 => User,
    8 => Fleet,
});

impl ScopeKind {
    /// Every kind but [`Fleet`](Self::Fleet), each before those that it can be narrower than. An
    /// identity with a workspace, branch, directory, agent and session has a scope of each.
    pub const ALL: &'static [Self] = &[
        Self::Session,
        Self::Agent,
        Self::AgentGlobal,
        Self::Dir,
        Self::Branch,
        Self::Workspace,
        Self::User,
    ];

    /// Returns every kind, the fleet included.
    pub(crate) fn each() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().chain([Self::Fleet])
    }

    /// Returns the name used in every interface, such as `agent-global`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Agent => "agent",
            Self::AgentGlobal => "agent-global",
            Self::Dir => "dir",
            Self::Branch => "branch",
            Self::Workspace => "workspace",
            Self::User => "user",
            Self::Fleet => "fleet",
        }
    }

    /// Returns true if more than one agent sees it.
    pub fn is_shared(self) -> bool {
        !matches!(self, Self::Session | Self::Agent | Self::AgentGlobal)
    }
}

impl fmt::Display for ScopeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for ScopeKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::each().find(|kind| kind.as_str() == text).ok_or_else(|| {
            let names: Vec<_> = Self::each().map(Self::as_str).collect();
            Error::invalid(format!("{} is not a scope", quoted(text)))
                .with_hint(format!("use one of {}", names.join(", ")))
        })
    }
}

/// One scope: its kind, and the names that key it. Names that the kind is not keyed by are `None`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(try_from = "Names")]
pub struct Scope {
    pub(crate) kind: ScopeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) workspace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) dir: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fleet: Option<String>,
}

/// Only a fleet's scope encodes the last name, so that the others keep their ids and partitions.
impl Codec for Scope {
    fn encode(&self, out: &mut Vec<u8>) {
        let [older @ .., (_, fleet)] = self.names();
        self.kind.encode(out);
        older.iter().for_each(|(_, name)| name.encode(out));
        fleet.iter().for_each(|name| name.encode(out));
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let kind = ScopeKind::decode(input)?;
        Ok(Self {
            kind,
            user: Codec::decode(input)?,
            workspace: Codec::decode(input)?,
            branch: Codec::decode(input)?,
            dir: Codec::decode(input)?,
            agent: Codec::decode(input)?,
            session: Codec::decode(input)?,
            fleet: (kind == ScopeKind::Fleet).then(|| String::decode(input)).transpose()?,
        })
    }
}

impl Scope {
    /// Returns the scope's kind.
    pub fn kind(&self) -> ScopeKind {
        self.kind
    }

    /// Returns the user it belongs to.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// Returns the workspace it is in.
    pub fn workspace(&self) -> Option<&str> {
        self.workspace.as_deref()
    }

    /// Returns the branch it follows.
    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref()
    }

    /// Returns the directory it covers.
    pub fn dir(&self) -> Option<&str> {
        self.dir.as_deref()
    }

    /// Returns the agent it belongs to.
    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    /// Returns the run it belongs to.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// Returns the fleet that it is the scope of.
    pub fn fleet(&self) -> Option<&str> {
        self.fleet.as_deref()
    }

    /// Returns the minimal identity that sees this scope and has it as home.
    pub fn identity(&self) -> Identity {
        let Self { kind, user, workspace, branch, dir, agent, session, fleet } = self.clone();
        let blank = Identity::new().home(kind);
        Identity { user, workspace, branch, dir, agent, session, fleet, ..blank }
    }

    /// Returns true if this scope is not `other`, and everyone who sees it also sees `other`. No
    /// scope is narrower than a fleet's, since any can be seen from outside the fleet.
    pub fn is_narrower_than(&self, other: &Self) -> bool {
        let key_matches =
            |mine: &Option<String>, theirs: &Option<String>| theirs.is_none() || mine == theirs;
        let within_dir = match (self.dir(), other.dir()) {
            (_, None) => true,
            (Some(mine), Some(theirs)) => {
                mine.strip_prefix(theirs).is_some_and(|rest| rest.starts_with('/'))
            }
            (None, Some(_)) => false,
        };
        self != other
            && other.kind != ScopeKind::Session
            && within_dir
            && key_matches(&self.user, &other.user)
            && key_matches(&self.workspace, &other.workspace)
            && key_matches(&self.branch, &other.branch)
            && key_matches(&self.agent, &other.agent)
            && key_matches(&self.fleet, &other.fleet)
    }

    fn names(&self) -> [(&'static str, &Option<String>); 7] {
        [
            ("user", &self.user),
            ("workspace", &self.workspace),
            ("branch", &self.branch),
            ("dir", &self.dir),
            ("agent", &self.agent),
            ("session", &self.session),
            ("fleet", &self.fleet),
        ]
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self == other || self.is_narrower_than(other)
    }

    /// Returns true if this scope counts as the narrower in a view that has both. That order is
    /// for overlays and promotion. Policies follow [`Self::is_within`].
    pub(crate) fn is_below(&self, other: &Self) -> bool {
        self.is_narrower_than(other) || (self.workspace.is_some() && other.fleet.is_some())
    }

    pub(crate) fn is_at_or_below(&self, other: &Self) -> bool {
        self == other || self.is_below(other)
    }
}

/// A scope as given in JSON, before validation. It may lack a key or have an extra one.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Names {
    kind: ScopeKind,
    user: Option<String>,
    workspace: Option<String>,
    branch: Option<String>,
    dir: Option<String>,
    agent: Option<String>,
    session: Option<String>,
    fleet: Option<String>,
}

impl TryFrom<Names> for Scope {
    type Error = Error;

    fn try_from(
        Names { kind, user, workspace, branch, dir, agent, session, fleet }: Names,
    ) -> Result<Self> {
        let given = Self { kind, user, workspace, branch, dir, agent, session, fleet };
        let scope = given.identity().scope(kind)?;
        // An identity may have names that a scope does not use. Here an unused name is an error,
        // because it suggests that the caller meant another scope.
        let unused = given
            .names()
            .into_iter()
            .zip(scope.names())
            .find(|((_, given), (_, used))| given.is_some() && used.is_none());
        match unused.map(|((key, _), _)| key) {
            Some(key) => Err(Error::invalid(format!("the {} scope has no {key}", scope.kind))
                .with_hint("leave it out")),
            None => Ok(scope),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.names();
        let keys: Vec<_> = names
            .iter()
            .filter_map(|(key, name)| Some(format!("{key}={:?}", name.as_ref()?)))
            .collect();
        f.pad(&format!("{}({})", self.kind, keys.join(", ")))
    }
}
