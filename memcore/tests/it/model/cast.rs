//! The identities that take part, and their scopes. Names are chosen to be mistaken for each other.

use memcore::{Identity, Scope, ScopeKind};

/// Empty where it is not given.
pub type Text = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Session(Text, Text, Text, Text),
    Agent(Text, Text, Text),
    AgentGlobal(Text, Text),
    Dir(Text, Text),
    Branch(Text, Text),
    Workspace(Text),
    User(Text),
    Fleet(Text),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Who {
    pub user: Text,
    pub workspace: Text,
    branch: Text,
    dir: Text,
    pub agent: Text,
    session: Text,
    fleet: Text,
    pub untrusted: bool,
    pub operator: bool,
    pub sees: Option<&'static [ScopeKind]>,
    pub writes: Option<&'static [ScopeKind]>,
}

const ME: Who = Who {
    user: "me",
    workspace: "",
    branch: "",
    dir: "",
    agent: "",
    session: "",
    fleet: "",
    untrusted: false,
    operator: false,
    sees: None,
    writes: None,
};
const IN_FLEET: Who = Who { fleet: "shop", ..ME };
const IN_SHOP: Who = Who { workspace: "shop", ..IN_FLEET };
/// It shares the workspace, and not the fleet.
const APART: Who = Who { fleet: "", ..IN_SHOP };

pub const CAST: [(Text, Who); 14] = [
    ("operator", Who { operator: true, branch: "fix", dir: "src", ..IN_SHOP }),
    ("ann", Who { agent: "ann", session: "1", branch: "fix", dir: "src/api", ..IN_SHOP }),
    ("ann-later", Who { agent: "ann", session: "2", dir: "src", ..IN_SHOP }),
    (
        "ann-untrusted",
        Who { agent: "ann", session: "1", branch: "fix", untrusted: true, ..IN_SHOP },
    ),
    (
        "ann-elsewhere",
        Who { agent: "ann", session: "1", workspace: "shop-2", branch: "fix", ..IN_FLEET },
    ),
    ("ann-nowhere", Who { agent: "ann", ..IN_FLEET }),
    ("your-ann", Who { user: "you", agent: "ann", session: "1", branch: "fix", ..APART }),
    (
        "ann-as-tenant",
        Who {
            agent: "ann",
            session: "1",
            branch: "fix",
            sees: Some(&[ScopeKind::Session, ScopeKind::Agent, ScopeKind::Workspace]),
            writes: Some(&[ScopeKind::Agent]),
            ..IN_SHOP
        },
    ),
    (
        "bob-blinkered",
        Who {
            agent: "bob",
            branch: "fix",
            sees: Some(&[ScopeKind::Agent, ScopeKind::Branch]),
            ..IN_SHOP
        },
    ),
    (
        "lead-on-branch",
        Who {
            agent: "lead",
            session: "1",
            branch: "fix",
            writes: Some(&[ScopeKind::Session, ScopeKind::Branch]),
            ..IN_SHOP
        },
    ),
    ("bob", Who { agent: "bob", branch: "fix", ..IN_SHOP }),
    ("bob-aside", Who { agent: "bob", branch: "fix/2", dir: "src", fleet: "shop-2", ..IN_SHOP }),
    ("lead", Who { agent: "lead", dir: "src-old", ..IN_SHOP }),
    ("person", Who { session: "1", ..APART }),
];

pub fn who(name: Text) -> Who {
    CAST.iter().find(|(known, _)| *known == name).unwrap().1
}

/// Every scope that anyone sees.
pub fn places() -> Vec<Place> {
    let places: std::collections::BTreeSet<_> =
        CAST.iter().flat_map(|(_, who)| who.view()).collect();
    places.into_iter().collect()
}

impl Who {
    /// Narrowest first.
    pub fn view(self) -> Vec<Place> {
        let Self { user, workspace, branch, dir, agent, session, fleet, .. } = self;
        let parent = dir.rsplit_once('/').map_or("", |(parent, _)| parent);
        let has = |name: Text| !name.is_empty();
        let scopes = [
            (has(session), Place::Session(user, workspace, agent, session)),
            (has(agent) && has(workspace), Place::Agent(user, workspace, agent)),
            (has(agent), Place::AgentGlobal(user, agent)),
            (has(dir), Place::Dir(workspace, dir)),
            (has(parent), Place::Dir(workspace, parent)),
            (has(branch), Place::Branch(workspace, branch)),
            (has(workspace), Place::Workspace(workspace)),
            (true, Place::User(user)),
            (has(fleet), Place::Fleet(fleet)),
        ];
        let own = scopes.into_iter().filter_map(|(has, place)| has.then_some(place));
        own.filter(|place| self.may_see(*place)).collect()
    }

    pub fn may_see(self, place: Place) -> bool {
        self.sees.is_none_or(|kinds| kinds.contains(&place.kind()))
    }

    pub fn may_write(self, place: Place) -> bool {
        self.writes.is_none_or(|kinds| kinds.contains(&place.kind()))
    }

    pub fn place(self, kind: ScopeKind) -> Option<Place> {
        let kind = if kind == ScopeKind::Agent && self.workspace.is_empty() {
            ScopeKind::AgentGlobal
        } else {
            kind
        };
        self.view().into_iter().find(|place| place.kind() == kind)
    }

    pub fn home(self) -> Option<Place> {
        let own = [self.place(ScopeKind::Agent), self.place(ScopeKind::Session)];
        let mut own = own.into_iter().flatten();
        own.clone().find(|place| self.may_write(*place)).or(own.next())
    }

    pub fn author(self) -> String {
        if self.operator { "operator".to_owned() } else { format!("{}/{}", self.user, self.agent) }
    }

    pub fn identity(self) -> Identity {
        type Setter = fn(Identity, Text) -> Identity;
        let names: [(Text, Setter); 6] = [
            (self.workspace, Identity::workspace),
            (self.branch, Identity::branch),
            (self.dir, Identity::dir),
            (self.agent, Identity::agent),
            (self.session, Identity::session),
            (self.fleet, Identity::fleet),
        ];
        let given = names.into_iter().filter(|(name, _)| !name.is_empty());
        let bare = Identity::new().user(self.user).untrusted(self.untrusted);
        let bare = self.sees.into_iter().fold(bare, |it, kinds| it.sees(kinds.to_vec()));
        let bare = self.writes.into_iter().fold(bare, |it, kinds| it.writes(kinds.to_vec()));
        given.fold(bare, |identity, (name, set)| set(identity, name))
    }
}

impl Place {
    /// Its kind, and the least identity that sees it.
    fn parts(self) -> (ScopeKind, Who) {
        match self {
            Self::Session(user, workspace, agent, session) => {
                (ScopeKind::Session, Who { user, workspace, agent, session, ..ME })
            }
            Self::Agent(user, workspace, agent) => {
                (ScopeKind::Agent, Who { user, workspace, agent, ..ME })
            }
            Self::AgentGlobal(user, agent) => (ScopeKind::AgentGlobal, Who { user, agent, ..ME }),
            Self::Dir(workspace, dir) => {
                (ScopeKind::Dir, Who { workspace, dir, user: "anyone", ..ME })
            }
            Self::Branch(workspace, branch) => {
                (ScopeKind::Branch, Who { workspace, branch, user: "anyone", ..ME })
            }
            Self::Workspace(workspace) => {
                (ScopeKind::Workspace, Who { workspace, user: "anyone", ..ME })
            }
            Self::User(user) => (ScopeKind::User, Who { user, ..ME }),
            Self::Fleet(fleet) => (ScopeKind::Fleet, Who { fleet, user: "anyone", ..ME }),
        }
    }

    pub fn kind(self) -> ScopeKind {
        self.parts().0
    }

    pub fn owner(self) -> Who {
        self.parts().1
    }

    pub fn scope(self) -> Scope {
        self.owner().identity().scope(self.kind()).unwrap()
    }

    pub fn is_shared(self) -> bool {
        !matches!(self, Self::Session(..) | Self::Agent(..) | Self::AgentGlobal(..))
    }

    /// Whether everyone who sees it sees `other`.
    pub fn is_within(self, other: Self) -> bool {
        self.owner().view().contains(&other)
    }

    pub fn is_fleet(self) -> bool {
        matches!(self, Self::Fleet(_))
    }

    pub fn is_in_a_workspace(self) -> bool {
        !self.owner().workspace.is_empty()
    }

    /// Whether it can change a record of `other`, in a view that has both.
    pub fn may_change(self, other: Self) -> bool {
        self.is_within(other) || (self.is_in_a_workspace() && other.is_fleet())
    }

    pub fn is_narrower_than(self, other: Self) -> bool {
        self != other && self.may_change(other)
    }

    pub fn promotes_to(self, other: Self) -> bool {
        self.is_narrower_than(other) || (!self.is_shared() && other.is_shared())
    }
}
