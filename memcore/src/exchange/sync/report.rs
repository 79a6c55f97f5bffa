//! How to sync, and what a sync did.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::exchange::Skipped;
use crate::model::{Arrange, Content, Evidence, RecordId, ScopeKind};

/// How to sync a folder. A scope alone converts to this.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SyncOptions {
    pub(super) scope: Option<ScopeKind>,
    pub(super) dry_run: bool,
    pub(super) prune: bool,
    pub(super) take_in: bool,
    #[serde(skip)]
    pub(super) uncommitted: Option<BTreeSet<String>>,
}

impl Default for SyncOptions {
    fn default() -> Self {
        Self { scope: None, dry_run: false, prune: false, take_in: true, uncommitted: None }
    }
}

impl SyncOptions {
    /// Syncs both ways, with home if that is shared, and otherwise with the workspace.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the scope. A private one is synced only if it is named here.
    pub fn scope(mut self, scope: impl Into<Option<ScopeKind>>) -> Self {
        self.scope = scope.into();
        self
    }

    /// Only reports what would be done.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Forgets each note whose file this folder has had and lost, unless the note has changed since.
    pub fn prune(mut self, prune: bool) -> Self {
        self.prune = prune;
        self
    }

    /// Sets whether the folder's changes come in. If not, their files are left as they are, as they
    /// should be on a branch that nobody has reviewed.
    pub fn take_in(mut self, take_in: bool) -> Self {
        self.take_in = take_in;
        self
    }

    /// Says that the folder is a checkout of the latest commit that the store has seen, or of a
    /// later one, and that only the files with these names differ from it. The others are read as
    /// [`sync_files`](crate::Memory::sync_files) reads them, and are not rewritten just to be stamped.
    pub(crate) fn uncommitted(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.uncommitted = Some(names.into_iter().collect());
        self
    }
}

impl From<ScopeKind> for SyncOptions {
    fn from(scope: ScopeKind) -> Self {
        Self::new().scope(scope)
    }
}

impl From<Option<ScopeKind>> for SyncOptions {
    fn from(scope: Option<ScopeKind>) -> Self {
        Self::new().scope(scope)
    }
}

/// What [`Memory::sync_dir`](crate::Memory::sync_dir) did, or would do, by path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct SyncReport {
    /// Notes that came in as new facts.
    pub added: Vec<String>,
    /// Notes that came in as new versions.
    pub updated: Vec<String>,
    /// Notes that a tombstone or a pruned file ended.
    pub forgotten: Vec<String>,
    /// Changes that are waiting for a reviewer.
    pub proposed: Vec<String>,
    /// Files created or updated, tombstones included.
    pub written: Vec<String>,
    /// Files removed, because their notes were forgotten or renamed.
    pub removed: Vec<String>,
    /// How many files were in step already.
    pub unchanged: u64,
    /// Notes that have competing versions, and those that this sync found to have been changed on
    /// one side and forgotten on the other.
    pub divergent: Vec<String>,
    /// Files with changes that did not come in, because nothing was to.
    pub left: Vec<String>,
    /// Records of facts that were erased elsewhere. They are forgotten here, and only the operator
    /// can erase their history.
    pub erased: Vec<RecordId>,
    /// The pins, intercepts and commands of the notes that came in or were proposed.
    pub directives: Vec<Directive>,
    /// Files that could not be read, taken in or written. They are left as they were.
    pub skipped: Vec<Skipped>,
    /// Frontmatter fields that were ignored in handwritten files.
    pub unread_fields: Vec<Skipped>,
}

/// Something by which a note steers agents unasked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Directive {
    /// The note's path.
    pub path: String,
    /// How it steers them.
    pub kind: DirectiveKind,
    /// The pinned note's headline, the pattern that pauses a call, or the command that an agent is
    /// invited to run.
    pub text: String,
}

/// How a [`Directive`] steers agents.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DirectiveKind {
    /// An agent is asked to run a command, to check the note.
    Command,
    /// A trigger pauses a call.
    Intercept,
    /// The note is in every briefing.
    Pin,
}

impl DirectiveKind {
    /// Returns the name used in every interface, such as `pin`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Intercept => "intercept",
            Self::Pin => "pin",
        }
    }
}

impl SyncReport {
    pub(super) fn list_directives(
        &mut self,
        Content { fields, .. }: &Content,
        path: &str,
        headline: impl FnOnce() -> String,
    ) {
        let intercepts = fields.triggers.iter().filter(|trigger| trigger.intercept);
        let commands = fields.evidence.iter().filter_map(|evidence| match evidence {
            Evidence::Command { command, .. } => Some((DirectiveKind::Command, command.clone())),
            _ => None,
        });
        let all = (fields.pinned.then(|| (DirectiveKind::Pin, headline())).into_iter())
            .chain(intercepts.map(|trigger| (DirectiveKind::Intercept, trigger.pattern.clone())))
            .chain(commands);
        self.directives.extend(all.map(|(kind, text)| Directive { path: path.into(), kind, text }));
    }

    pub(super) fn sorted(mut self) -> Self {
        let Self { added, updated, forgotten, proposed, written, removed, divergent, left, .. } =
            &mut self;
        for paths in [added, updated, forgotten, proposed, written, removed, divergent, left] {
            paths.arrange();
            paths.dedup();
        }
        self.directives.arrange();
        self.skipped.arrange_by(|one, other| one.path.cmp(&other.path));
        self
    }
}
