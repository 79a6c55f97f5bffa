//! A record as a caller sees it.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{
    Author, Evidence, FactId, Origin, RecordId, RecordPath, Scope, ScopeKind, Timestamp, Trigger,
    Version, When,
};

/// A record's state in the caller's view when it was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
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
    /// Returns the name used in every interface, such as `live`.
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

    /// Returns the id of this version.
    pub fn id(&self) -> RecordId {
        self.version.id
    }

    /// Returns the id that all versions of the fact share.
    pub fn fact(&self) -> FactId {
        self.version.header.fact
    }

    /// Returns the scope that holds the record.
    pub fn scope(&self) -> &Scope {
        &self.version.scope
    }

    /// Returns the record's author.
    pub fn author(&self) -> &Author {
        &self.version.header.author
    }

    /// Returns the time of its commit, which `as_of` reads take.
    pub fn committed(&self) -> Timestamp {
        self.version.header.committed
    }

    /// Returns true if it is marked as untrusted.
    pub fn untrusted(&self) -> bool {
        self.version.header.untrusted
    }

    /// Returns how the record came to be written.
    pub fn origin(&self) -> Origin {
        self.version.header.origin
    }

    /// Returns the kind of scope that it was promoted from, if that is its origin.
    pub fn promoted_from(&self) -> Option<ScopeKind> {
        if let Origin::Promoted(kind) = self.origin() { Some(kind) } else { None }
    }

    /// Returns the records it replaced.
    pub fn supersedes(&self) -> &[RecordId] {
        &self.version.header.supersedes
    }

    /// Returns the record's status at the time it was read.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Returns true if the fact has other, competing versions in this view.
    pub fn divergent(&self) -> bool {
        !self.rivals.is_empty()
    }

    /// Returns the competing versions of a divergent fact. Supersede them together with this one to
    /// resolve the divergence.
    pub fn rivals(&self) -> &[RecordId] {
        &self.rivals
    }

    /// Returns false for a forgetting or an erased record.
    pub fn has_content(&self) -> bool {
        self.version.body.is_some()
    }

    /// Returns the record's path.
    pub fn path(&self) -> &str {
        self.version.fields().map_or("", |fields| fields.path.as_str())
    }

    /// Returns the text, verbatim.
    pub fn text(&self) -> &str {
        self.version.content().map_or("", |content| &content.text)
    }

    /// Returns the one-line summary.
    pub fn summary(&self) -> Option<&str> {
        self.version.fields()?.summary.as_deref()
    }

    /// Returns its line in the index that it was imported with, unless its text or its summary says
    /// the same.
    pub(crate) fn index_line(&self) -> Option<&str> {
        let hook = self.version.fields()?.hook.as_deref()?;
        let is_repeated =
            self.summary().into_iter().chain([self.text()]).any(|it| it.contains(hook));
        (!is_repeated).then_some(hook)
    }

    /// Returns the summary, or else the start of the text, on one line of at most `max_chars`.
    pub fn headline(&self, max_chars: usize) -> String {
        super::headline(self, max_chars)
    }

    /// Returns the writer's label for it.
    pub fn kind(&self) -> Option<&str> {
        self.version.fields()?.kind.as_deref()
    }

    /// Returns the triggers that bring the record up.
    pub fn triggers(&self) -> &[Trigger] {
        self.version.fields().map_or(&[], |fields| &fields.triggers)
    }

    /// Returns what a user might say just before the record matters. They are searched, and are
    /// not shown to a model.
    pub fn situations(&self) -> &[String] {
        self.version.body.as_ref().map_or(&[], |body| body.situations.of(&body.content))
    }

    /// Returns true if the record asks to come first in every briefing.
    pub fn pinned(&self) -> bool {
        self.version.fields().is_some_and(|fields| fields.pinned)
    }

    /// Returns the evidence that tells whether the record is still true.
    pub fn evidence(&self) -> &[Evidence] {
        self.version.fields().map_or(&[], |fields| &fields.evidence)
    }

    /// Returns the evidence that can be checked in this workspace.
    pub(crate) fn evidence_in(&self, workspace: Option<&str>) -> Vec<Evidence> {
        self.version.fields().map(|fields| fields.evidence_in(workspace)).unwrap_or_default()
    }

    /// Returns when the record expires.
    pub fn expires(&self) -> Option<Timestamp> {
        self.version.fields()?.expires
    }

    /// Returns when the record is due for a check.
    pub fn recheck_after(&self) -> Option<When> {
        self.version.fields()?.recheck_after
    }

    /// Returns when the fact was learned: the time that the writer gave, or else the commit time.
    pub fn at(&self) -> Timestamp {
        self.version.at()
    }

    /// Returns the writer's own JSON.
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

/// One version of a fact.
// This is the one list of a record's fields for JSON, its schema and Python.
#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename = "Record")]
pub(super) struct RecordFields<'a> {
    id: RecordId,
    fact: FactId,
    scope: &'a Scope,
    author: &'a Author,
    committed: Timestamp,
    status: Status,
    divergent: bool,
    rivals: &'a [RecordId],
    untrusted: bool,
    origin: &'static str,
    promoted_from: Option<ScopeKind>,
    supersedes: &'a [RecordId],
    path: Option<&'a str>,
    text: Option<&'a str>,
    summary: Option<&'a str>,
    kind: Option<&'a str>,
    triggers: &'a [Trigger],
    situations: &'a [String],
    pinned: bool,
    evidence: &'a [Evidence],
    expires: Option<Timestamp>,
    recheck_after: Option<When>,
    at: Timestamp,
    valid_from: Option<Timestamp>,
    valid_until: Option<Timestamp>,
    metadata: &'a Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    headline: Option<String>,
}

/// A serialiser that is not for text, such as a binding's, also gets the record's `headline`, which
/// cannot be worked out from the other fields.
impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const HEADLINE_CHARS: usize = 120;
        let fields = RecordFields {
            id: self.id(),
            fact: self.fact(),
            scope: self.scope(),
            author: self.author(),
            committed: self.committed(),
            status: self.status(),
            divergent: self.divergent(),
            rivals: self.rivals(),
            untrusted: self.untrusted(),
            origin: self.origin().as_str(),
            promoted_from: self.promoted_from(),
            supersedes: self.supersedes(),
            path: self.has_content().then(|| self.path()),
            text: self.has_content().then(|| self.text()),
            summary: self.summary(),
            kind: self.kind(),
            triggers: self.triggers(),
            situations: self.situations(),
            pinned: self.pinned(),
            evidence: self.evidence(),
            expires: self.expires(),
            recheck_after: self.recheck_after(),
            at: self.at(),
            valid_from: self.valid_from(),
            valid_until: self.valid_until(),
            metadata: self.metadata(),
            headline: (!serializer.is_human_readable()).then(|| self.headline(HEADLINE_CHARS)),
        };
        fields.serialize(serializer)
    }
}
