//! What a token lets its bearer be, and the terms on which one is made.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::codec::codec_struct;
use super::{Arrange, Caller, Error, Identity, Result, ScopeKind, Timestamp, When};
use super::{check_name, limits, quoted};

const LIFETIME: Duration = Duration::from_secs(30 * 86_400);

/// The scopes of a user span workspaces, so another tenant's user of the same name has them too. A
/// token sees those only if its terms say so.
const SEEN_BY_DEFAULT: [ScopeKind; 6] = [
    ScopeKind::Session,
    ScopeKind::Agent,
    ScopeKind::Dir,
    ScopeKind::Branch,
    ScopeKind::Workspace,
    ScopeKind::Fleet,
];

/// The terms of a [`Token`] to be made: an operator, or else a user and a workspace.
///
/// ```
/// use std::time::Duration;
/// use memcore::{ScopeKind, Store, TokenTerms};
///
/// let terms = TokenTerms::new().user("42").workspace("acme").agents(["support"])
///     .writes([ScopeKind::Agent])
///     .expires(Duration::from_secs(900));
/// let admin = Store::in_memory().admin();
/// let made = admin.create_token(terms)?;
/// assert_eq!(admin.tokens()?, [made.token]);
/// # Ok::<(), memcore::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TokenTerms {
    operator: Option<String>,
    user: Option<String>,
    workspace: Option<String>,
    fleet: Option<String>,
    agents: Option<Vec<String>>,
    any_agent: Option<bool>,
    sees: Option<Vec<ScopeKind>>,
    writes: Option<Vec<ScopeKind>>,
    frontmatter: Option<bool>,
    untrusted: Option<bool>,
    expires: Option<When>,
}

impl TokenTerms {
    /// Creates terms that name nobody yet, for a token that lasts 30 days.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes it the token of the operator of this name, which takes no other term but its expiry.
    pub fn operator(mut self, name: impl Into<String>) -> Self {
        self.operator = Some(name.into());
        self
    }

    /// Sets the user.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// Sets the workspace.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.workspace = Some(name.into());
        self
    }

    /// Sets the fleet.
    pub fn fleet(mut self, name: impl Into<String>) -> Self {
        self.fleet = Some(name.into());
        self
    }

    /// Sets the agents that it may act as. With none, it acts as the user alone.
    pub fn agents(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.agents = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Lets it act as any of the user's agents, or as none.
    pub fn any_agent(mut self, is_any: bool) -> Self {
        self.any_agent = Some(is_any);
        self
    }

    /// Sets the kinds of scope that it sees. The default is all but `agent-global` and `user`,
    /// which span workspaces.
    pub fn sees(mut self, kinds: impl IntoIterator<Item = ScopeKind>) -> Self {
        self.sees = Some(kinds.into_iter().collect());
        self
    }

    /// Sets the kinds of scope that it changes. The default is all that it sees.
    pub fn writes(mut self, kinds: impl IntoIterator<Item = ScopeKind>) -> Self {
        self.writes = Some(kinds.into_iter().collect());
        self
    }

    /// As [`Identity::frontmatter`].
    pub fn frontmatter(mut self, is_read: bool) -> Self {
        self.frontmatter = Some(is_read);
        self
    }

    /// Marks all that it writes as untrusted.
    pub fn untrusted(mut self, untrusted: bool) -> Self {
        self.untrusted = Some(untrusted);
        self
    }

    /// Sets when it expires.
    pub fn expires(mut self, when: impl Into<When>) -> Self {
        self.expires = Some(when.into());
        self
    }

    pub(crate) fn is_for_operator(&self) -> bool {
        self.operator.is_some()
    }

    /// Checks the terms, and returns the token that they describe.
    pub(crate) fn token(self, id: String, now: Timestamp, by: Option<String>) -> Result<Token> {
        let expires = self.expires.unwrap_or(When::After(LIFETIME)).counted_from(now);
        if expires <= now {
            return Err(Error::invalid("the token would have expired already")
                .with_hint("give a later time, or a span such as 15m"));
        }
        let sees = match &self.operator {
            Some(name) => self.check_operator(name).map(|()| Vec::new())?,
            None => self.check_user()?,
        };
        let in_order = |mut kinds: Vec<ScopeKind>| {
            kinds.arrange();
            kinds.dedup();
            kinds
        };
        Ok(Token {
            id,
            operator: self.operator,
            user: self.user,
            workspace: self.workspace,
            fleet: self.fleet,
            agents: self.agents.unwrap_or_default(),
            any_agent: self.any_agent == Some(true),
            writes: in_order(self.writes.unwrap_or_else(|| sees.clone())),
            sees: in_order(sees),
            frontmatter: self.frontmatter != Some(false),
            untrusted: self.untrusted == Some(true),
            created: now,
            by,
            expires,
        })
    }

    fn check_operator(&self, name: &str) -> Result<()> {
        check_name("operator", name)?;
        if *self == (Self { expires: self.expires, ..Self::new().operator(name) }) {
            return Ok(());
        }
        Err(Error::invalid("an operator's token reaches every scope, and cannot be narrowed")
            .with_hint("give only the operator and the expiry, or leave out the operator"))
    }

    /// Returns the kinds of scope that the token sees.
    fn check_user(&self) -> Result<Vec<ScopeKind>> {
        if self.user.is_none() || self.workspace.is_none() {
            return Err(Error::invalid("the token is for nobody")
                .with_hint("name a user and a workspace, or an operator"));
        }
        let agents = self.agents.as_deref().unwrap_or_default();
        limits::check("the token", agents.len(), limits::TOKEN_AGENTS, "agents")?;
        agents.iter().try_for_each(|agent| check_name("agent", agent))?;
        if self.any_agent == Some(true) && !agents.is_empty() {
            return Err(Error::invalid("the token names its agents, and is for any agent too")
                .with_hint("choose one of the two"));
        }
        let sees = self.sees.clone().unwrap_or_else(|| SEEN_BY_DEFAULT.into());
        // These are the most scopes that a bearer could ask for.
        let widest = Identity {
            user: self.user.clone(),
            workspace: self.workspace.clone(),
            fleet: self.fleet.clone(),
            writes: self.writes.clone(),
            ..Identity::new().branch("b").dir("d").agent("a").session("s").sees(sees.clone())
        };
        Caller::new(widest).map(|_| sees)
    }
}

/// What the bearer of a secret may do through a server. It does not hold the secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Token {
    /// The id to revoke it by. It is no secret.
    pub id: String,
    /// The operator's name, if it is an operator's. It then has no identity.
    pub operator: Option<String>,
    /// The user.
    pub user: Option<String>,
    /// The workspace.
    pub workspace: Option<String>,
    /// The fleet.
    pub fleet: Option<String>,
    /// The agents that it may act as.
    pub agents: Vec<String>,
    /// Whether it may act as any of the user's agents.
    pub any_agent: bool,
    /// The kinds of scope that it sees.
    pub sees: Vec<ScopeKind>,
    /// The kinds of scope that it changes.
    pub writes: Vec<ScopeKind>,
    /// Whether fields are read from the frontmatter of what it writes.
    pub frontmatter: bool,
    /// Whether all that it writes is untrusted.
    pub untrusted: bool,
    /// When it was made.
    pub created: Timestamp,
    /// The operator who made it, if that one had a name.
    pub by: Option<String>,
    /// When it expires.
    pub expires: Timestamp,
}

codec_struct!(Token {
    expires,
    id,
    operator,
    user,
    workspace,
    fleet,
    agents,
    any_agent,
    sees,
    writes,
    frontmatter,
    untrusted,
    created,
    by,
});

impl Token {
    /// Returns the identity of a bearer who asks to be `asked`, without a session. What it asks for
    /// can only narrow the token.
    pub(crate) fn identity(&self, asked: &Identity) -> Result<Identity> {
        if asked.root.is_some() {
            return Err(Error::denied(
                "a token has no root, since the files would be the server's",
            )
            .with_hint("leave it out"));
        }
        for (what, asked, own) in [
            ("user", &asked.user, &self.user),
            ("workspace", &asked.workspace, &self.workspace),
            ("fleet", &asked.fleet, &self.fleet),
        ] {
            if let Some(name) = asked.as_ref().filter(|_| asked != own) {
                let own = own.as_ref().map_or("has none".to_owned(), |it| format!("has {it:?}"));
                let cause = format!("the token is not for the {what} {}", quoted(name));
                return Err(Error::denied(cause).with_hint(format!("it {own}")));
            }
        }
        let within = |own: &[ScopeKind], asked: &Option<Vec<ScopeKind>>| -> Vec<ScopeKind> {
            let is_asked = |kind: &ScopeKind| asked.as_ref().is_none_or(|it| it.contains(kind));
            own.iter().copied().filter(is_asked).collect()
        };
        let sees = within(&self.sees, &asked.sees);
        let writes = within(&within(&self.writes, &asked.sees), &asked.writes);
        Ok(Identity {
            user: self.user.clone(),
            workspace: self.workspace.clone(),
            fleet: self.fleet.clone(),
            branch: asked.branch.clone(),
            dir: asked.dir.clone(),
            agent: self.agent(asked.agent.as_ref())?,
            session: None,
            home: asked.home.filter(|home| sees.contains(home)),
            root: None,
            untrusted: self.untrusted || asked.untrusted,
            sees: Some(sees),
            writes: Some(writes),
            frontmatter: (!self.frontmatter || !asked.reads_frontmatter()).then_some(false),
        })
    }

    fn agent(&self, asked: Option<&String>) -> Result<Option<String>> {
        let cause = match (asked, &self.agents[..]) {
            (None, []) => return Ok(None),
            (None, [only]) => return Ok(Some(only.clone())),
            (Some(name), all) if self.any_agent || all.contains(name) => {
                return Ok(Some(name.clone()));
            }
            (None, _) => "the token has several agents, and the request names none".to_owned(),
            (Some(name), _) => format!("the token is not for the agent {}", quoted(name)),
        };
        Err(Error::denied(cause).with_hint(match &self.agents[..] {
            [] => "it acts as no agent".to_owned(),
            all => format!("name one of {all:?}"),
        }))
    }
}

/// A token that has just been made. This is the only copy of its secret.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NewToken {
    /// What its bearer sends.
    pub secret: String,
    /// What that allows.
    pub token: Token,
}

impl fmt::Debug for NewToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NewToken").field("token", &self.token).finish_non_exhaustive()
    }
}
