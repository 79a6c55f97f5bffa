//! A record as a caller sees it.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{
    Author, Evidence, FactId, Origin, RecordId, RecordPath, Scope, ScopeKind, Timestamp, Trigger,
    Version, When,
};

/// Where a record stood in the caller's view when it was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The current version of its fact.
    Live,
    /// Current in its own scope, but hidden in this view by an overlay.
    Overlaid,
    /// Replaced by a later version.
    Superseded,
    /// A forgetting, or the version that one removed.
    Forgotten,
    /// Past its expiry.
    Expired,
    /// An overlay that was removed, or a record that was promoted out of its scope.
    Withdrawn,
    /// Waiting for a reviewer.
    Proposed,
    /// Its content is gone for good.
    Erased,
}

impl Status {
    /// The name used in every interface, such as `live`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Overlaid => "overlaid",
            Self::Superseded => "superseded",
            Self::Forgotten => "forgotten",
            Self::Expired => "expired",
            Self::Withdrawn => "withdrawn",
            Self::Proposed => "proposed",
            Self::Erased => "erased",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One immutable version of a fact. Cloning it is cheap.
///
/// A forgetting and an erased record have no content: their path and text are empty.
#[derive(Clone, PartialEq)]
pub struct Record {
    pub(crate) version: Arc<Version>,
    pub(crate) status: Status,
    pub(crate) rivals: Vec<RecordId>,
}

impl Record {
    pub(crate) fn new(version: Version, status: Status) -> Self {
        Self { version: Arc::new(version), status, rivals: Vec::new() }
    }

    pub(crate) fn has_derived_path(&self) -> bool {
        self.path() == RecordPath::derived(self.fact()).as_str()
    }

    /// The id of this version.
    pub fn id(&self) -> RecordId {
        self.version.id
    }

    /// The id that all versions of the fact share.
    pub fn fact(&self) -> FactId {
        self.version.header.fact
    }

    /// The scope it lives in.
    pub fn scope(&self) -> &Scope {
        &self.version.scope
    }

    /// Who wrote it.
    pub fn author(&self) -> &Author {
        &self.version.header.author
    }

    /// The time of its commit, which `as_of` reads take.
    pub fn committed(&self) -> Timestamp {
        self.version.header.committed
    }

    /// Whether it is marked as untrusted.
    pub fn untrusted(&self) -> bool {
        self.version.header.untrusted
    }

    /// How it came to be written.
    pub fn origin(&self) -> Origin {
        self.version.header.origin
    }

    /// The kind of scope that it was promoted from, if that is its origin.
    pub fn promoted_from(&self) -> Option<ScopeKind> {
        if let Origin::Promoted(kind) = self.origin() { Some(kind) } else { None }
    }

    /// The records it replaced.
    pub fn supersedes(&self) -> &[RecordId] {
        &self.version.header.supersedes
    }

    /// Where it stood when it was read.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether its fact has other sides in this view.
    pub fn divergent(&self) -> bool {
        !self.rivals.is_empty()
    }

    /// The other sides of a divergent fact. Supersede them with this one to settle it.
    pub fn rivals(&self) -> &[RecordId] {
        &self.rivals
    }

    /// False for a forgetting or an erased record.
    pub fn has_content(&self) -> bool {
        self.version.body.is_some()
    }

    /// Where it is filed.
    pub fn path(&self) -> &str {
        self.version.fields().map_or("", |fields| fields.path.as_str())
    }

    /// The text, verbatim.
    pub fn text(&self) -> &str {
        self.version.content().map_or("", |content| &content.text)
    }

    /// The fact in one line.
    pub fn summary(&self) -> Option<&str> {
        self.version.fields()?.summary.as_deref()
    }

    /// Its summary, else the start of its text, on one line of at most `max_chars`.
    pub fn headline(&self, max_chars: usize) -> String {
        super::headline(self, max_chars)
    }

    /// The writer's label for it.
    pub fn kind(&self) -> Option<&str> {
        self.version.fields()?.kind.as_deref()
    }

    /// What brings it up.
    pub fn triggers(&self) -> &[Trigger] {
        self.version.fields().map_or(&[], |fields| &fields.triggers)
    }

    /// Whether it asks to lead every briefing.
    pub fn pinned(&self) -> bool {
        self.version.fields().is_some_and(|fields| fields.pinned)
    }

    /// How to tell whether it still holds.
    pub fn evidence(&self) -> &[Evidence] {
        self.version.fields().map_or(&[], |fields| &fields.evidence)
    }

    /// When it stops being live.
    pub fn expires(&self) -> Option<Timestamp> {
        self.version.fields()?.expires
    }

    /// When it is due for a check.
    pub fn recheck_after(&self) -> Option<When> {
        self.version.fields()?.recheck_after
    }

    /// When it was learned: the time given, else that of its commit.
    pub fn at(&self) -> Timestamp {
        self.version.at()
    }

    /// The writer's own JSON.
    pub fn metadata(&self) -> &Map<String, Value> {
        static EMPTY: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);
        self.version.fields().map_or(&EMPTY, |fields| fields.metadata.members())
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("id", &self.id().short())
            .field("scope", &self.scope().kind())
            .field("path", &self.path())
            .field("status", &self.status)
            .field("divergent", &self.divergent())
            .field("text", &format_args!("{}", super::quoted(self.text())))
            .finish_non_exhaustive()
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = serializer.serialize_struct("Record", 23)?;
        macro_rules! fields {
            ($($name:ident),*) => { $(json.serialize_field(stringify!($name), &self.$name())?;)* };
        }
        fields!(id, fact, scope, author, committed, status, divergent, rivals, untrusted);
        json.serialize_field("origin", self.origin().as_str())?;
        fields!(promoted_from, supersedes);
        json.serialize_field("path", &self.has_content().then(|| self.path()))?;
        json.serialize_field("text", &self.has_content().then(|| self.text()))?;
        fields!(summary, kind, triggers, pinned, evidence, expires, recheck_after, at, metadata);
        json.end()
    }
}
