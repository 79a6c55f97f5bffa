//! A record as it is stored: header, salt and content, and the id they hash to.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::codec::{Codec, codec_enum, codec_struct};
use super::content::Minor;
use super::{
    Content, DEFAULT_USER, Digest, FactId, Fields, LazySituations, RecordId, Salt, Scope,
    ScopeKind, Timestamp,
};

/// Who wrote a record. It names no workspace or session.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Author {
    /// The user. For the operator, its name or the user that it acted for, or else `operator`.
    pub user: String,
    /// The agent, if the identity had one.
    pub agent: Option<String>,
    /// Whether it was the operator, through an admin handle.
    pub operator: bool,
}

codec_struct!(Author { user, agent, operator });

impl Author {
    pub(crate) const OPERATOR: &str = "operator";

    pub(crate) fn operator() -> Self {
        Self { user: Self::OPERATOR.to_owned(), agent: None, operator: true }
    }

    /// Returns the operator, acting for this user. The default user names nobody.
    pub(crate) fn operator_for(user: &str) -> Self {
        let user = if user == DEFAULT_USER { Self::OPERATOR } else { user };
        Self { user: user.to_owned(), ..Self::operator() }
    }

    /// Returns the operator of this name.
    pub(crate) fn named_operator(name: &str) -> Self {
        Self { user: name.to_owned(), ..Self::operator() }
    }

    /// Returns the user that the operator acted for, if this is the operator and it named one.
    pub(crate) fn acted_for(&self) -> Option<&str> {
        Some(self.user.as_str()).filter(|user| self.operator && *user != Self::OPERATOR)
    }
}

/// Only the operator's form starts with `operator`.
impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let poses = |name: &str| name.trim_start().to_lowercase().starts_with(Self::OPERATOR);
        let user = &self.user;
        f.pad(&match &self.agent {
            _ if self.acted_for().is_some() => format!("operator for {user}"),
            _ if self.operator => Self::OPERATOR.to_owned(),
            Some(agent) if poses(agent) => format!("agent {agent:?} ({user})"),
            Some(agent) => format!("{agent} ({user})"),
            None if poses(user) => format!("user {user:?}"),
            None => user.clone(),
        })
    }
}

/// How a record came to be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// By a call or a memory tool command.
    #[default]
    Written,
    /// From a file.
    Imported,
    /// By promotion from a scope of this kind. The scope's names are not recorded.
    Promoted(ScopeKind),
    /// By the operator, to undo a change.
    Reverted,
    /// By a forgetting that retracts nothing.
    Minor,
}

codec_enum!(Origin { 0 => Written, 1 => Imported, 2 => Promoted(from), 3 => Reverted, 4 => Minor });

impl Origin {
    /// Returns the name used in every interface, such as `promoted`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Written => "written",
            Self::Imported => "imported",
            Self::Promoted(_) => "promoted",
            Self::Reverted => "reverted",
            Self::Minor => "minor",
        }
    }
}

/// The serialised form of an [`Origin`] in a dump. It is not part of the API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Origin", rename_all = "lowercase")]
pub(crate) enum DumpedOrigin {
    Written,
    Imported,
    Promoted(ScopeKind),
    Reverted,
    Minor,
}

/// The data that is hashed, with the scope, to give a record's id. It holds no content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) fact: FactId,
    pub(crate) author: Author,
    pub(crate) committed: Timestamp,
    pub(crate) untrusted: bool,
    #[serde(with = "DumpedOrigin")]
    pub(crate) origin: Origin,
    pub(crate) supersedes: Vec<RecordId>,
    /// The hash of the body, or `None` in a forgetting.
    pub(crate) content_hash: Option<Digest>,
}

codec_struct!(Header { fact, author, committed, untrusted, origin, supersedes, content_hash });

impl Header {
    pub(crate) fn id(&self, scope: &Scope) -> RecordId {
        RecordId(Digest::in_domain("memcore record 1", &[&scope.to_bytes(), &self.to_bytes()]).0)
    }
}

/// Content with its salt.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Body {
    pub(crate) salt: Salt,
    pub(crate) text_hash: Digest,
    pub(crate) content: Content,
    pub(crate) situations: LazySituations,
}

impl Body {
    pub(crate) fn new(salt: Salt, content: Content) -> Self {
        let text_hash = Digest::of(content.text.as_bytes());
        Self { salt, text_hash, content, situations: LazySituations::default() }
    }

    pub(crate) fn hash(&self) -> Digest {
        Digest::in_domain(
            "memcore content 1",
            &[&self.salt.0, &self.text_hash.0, &self.content.fields.to_bytes()],
        )
    }
}

/// A stored record. It has no status, because that depends on the reader's view and the time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Version {
    pub(crate) id: RecordId,
    pub(crate) scope: Scope,
    pub(crate) header: Header,
    /// `None` in a forgetting, and after erasure.
    pub(crate) body: Option<Body>,
}

impl Version {
    pub(crate) fn content(&self) -> Option<&Content> {
        self.body.as_ref().map(|body| &body.content)
    }

    pub(crate) fn fields(&self) -> Option<&Fields> {
        self.content().map(|content| &content.fields)
    }

    /// Returns a copy of the content for rewriting, with `at` set so that the copy keeps the time
    /// when it was first learned. It replaces other records than this did, so it is not minor.
    pub(crate) fn content_as_learned(&self) -> Option<Content> {
        self.content().map(|content| Content {
            text: content.text.clone(),
            fields: Fields {
                at: Some(self.at()),
                minor: Minor::default(),
                ..content.fields.clone()
            },
        })
    }

    pub(crate) fn at(&self) -> Timestamp {
        self.fields().and_then(|fields| fields.at).unwrap_or(self.header.committed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Draft, Identity};

    fn hex(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Checks the test vector published in `docs/format.md`, which must never change.
    #[test]
    fn a_record_has_its_published_id() {
        let scope = Identity::new().workspace("shop").scope(ScopeKind::Workspace).unwrap();
        let fact = FactId([0x11; 16]);
        let committed = "2026-01-01".parse().unwrap();
        let content =
            Draft::new("Brokers survive.").path("a.md").to_content(fact, None, committed).unwrap();
        let body = Body::new(Salt([0x22; 16]), content);
        let author = Author { user: "me".into(), agent: Some("a".into()), operator: false };
        let header = Header {
            fact,
            author,
            committed,
            untrusted: false,
            origin: Origin::Written,
            supersedes: Vec::new(),
            content_hash: Some(body.hash()),
        };
        let forgetting =
            Header { supersedes: vec![header.id(&scope)], content_hash: None, ..header.clone() };

        // `FORMAT.md` is a link to that page, so that the packaged crate has a copy.
        let published = include_str!("../../FORMAT.md");
        for (name, value) in [
            ("scope", hex(&scope.to_bytes())),
            ("text hash", body.text_hash.to_string()),
            ("fields", hex(&body.content.fields.to_bytes())),
            ("content hash", body.hash().to_string()),
            ("header", hex(&header.to_bytes())),
            ("record id", header.id(&scope).to_string()),
            ("forgetting's id", forgetting.id(&scope).to_string()),
        ] {
            assert!(published.contains(&format!("| {name} | `{value}` |")), "{name} is {value}");
        }
    }
}
