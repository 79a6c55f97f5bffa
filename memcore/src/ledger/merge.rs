//! Bringing all of a branch's changes into its workspace, or none.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::promote::{self, Crossing, Move};
use super::tables::{Head, Standing};
use super::{Actor, Commit, View, gate};
use crate::model::{Caller, Clash, FactId, Id, Record, RecordId, Resolution, Result, ScopeKind, Status};
use crate::storage::Table;

/// How to merge a branch.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Merge {
    pub(crate) dry_run: bool,
    resolve: BTreeMap<Id, Resolution>,
}

impl Merge {
    /// A merge that fails if anything clashes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only reports what would change and what clashes.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Settles the [`Clash`] with this id.
    pub fn resolve(mut self, clash: impl Into<Id>, resolution: Resolution) -> Self {
        self.resolve.insert(clash.into(), resolution);
        self
    }
}

/// What a merge did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MergeReport {
    /// How the branch differs from the workspace, by path.
    pub changes: Vec<Change>,
    /// What stops it. Only a dry run returns with any.
    pub clashes: Vec<Clash>,
    /// The records written in the workspace, or proposed.
    pub records: Vec<Record>,
    /// The proposal that the merge became, if the workspace is under review.
    pub proposal: Option<RecordId>,
}

/// What a [`Change`] does to the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It gains a fact.
    Added,
    /// A fact's text, path or fields change.
    Changed,
    /// It loses a fact.
    Forgotten,
}

impl ChangeKind {
    /// The name used in every interface, such as `added`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Forgotten => "forgotten",
        }
    }
}

/// One difference between a branch and its workspace.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What it does.
    pub kind: ChangeKind,
    /// The path that it adds, changes or removes.
    pub path: String,
    /// The branch's record.
    pub ours: Record,
    /// The workspace's live record that it replaces.
    pub theirs: Option<Record>,
    /// From their text to ours, as a unified diff.
    pub diff: String,
}

/// The change from one text to another, as a unified diff with no file header.
pub fn diff(old: &str, new: &str) -> String {
    // Past the deadline the diff is still right, only longer than it need be.
    let lines = similar::TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old, new);
    lines.unified_diff().missing_newline_hint(false).to_string()
}

/// Merges the branch that `actor` is on. A dry run stages nothing.
pub(crate) fn merge(commit: &mut Commit<'_>, actor: &Actor, options: &Merge) -> Result<MergeReport> {
    // The merger's own overlays have no say in what the branch changed.
    let scopes = [actor.caller.scope(ScopeKind::Branch)?, actor.caller.scope(ScopeKind::Workspace)?];
    let actor =
        Actor::new(Caller { view: scopes.map(Clone::clone).into(), ..actor.caller.clone() }, actor.max_text_bytes);
    let (branch, workspace, mut seed) = (0, 1, commit.seed);

    let view = commit.view(&actor.places)?;
    let crossing = Crossing { view: &view, target: workspace, resolve: &options.resolve };
    let mut heads = view.rows.load_span::<Head>(actor.places[branch].partition.span(Table::Heads, &[]))?;
    heads.retain(|(_, head)| matches!(head.standing, Standing::Stated | Standing::Forgotten));
    heads.sort_by_key(|(_, head)| head.seq);
    let sources = view.load(&heads.iter().map(|(_, head)| (branch, head.seq)).collect::<Vec<_>>())?;
    let mut moves = Vec::new();
    for ((key, _), source) in heads.iter().zip(sources) {
        // A record that speaks for several facts moves them all, once.
        if source.record.fact() == FactId(key.tail()?) {
            moves.push(crossing.prepare(source, None, &mut seed)?);
        }
    }
    let (mut plan, clashes) = crossing.settle(&mut moves)?;
    let mut changes =
        moves.iter().filter_map(|moving| change(&view, moving, workspace).transpose()).collect::<Result<Vec<_>>>()?;
    changes.sort_by(|one, other| one.path.cmp(&other.path));

    if options.dry_run {
        gate::inspect(&view, &actor, &mut plan)?;
        return Ok(MergeReport { changes, clashes, ..MergeReport::default() });
    }
    if !clashes.is_empty() {
        return Err(promote::unsettled(clashes));
    }
    commit.seed = seed;
    let records = gate::admit(commit, &actor, plan)?;
    let proposal = records.first().filter(|record| record.status() == Status::Proposed).map(Record::id);
    Ok(MergeReport { changes, clashes, records, proposal })
}

fn change(view: &View<'_>, moving: &Move, workspace: usize) -> Result<Option<Change>> {
    let ours = &moving.source.record;
    let replaced = moving
        .olds
        .iter()
        .map(|(_, side)| side)
        .chain(moving.source.sides.at(workspace))
        .find(|side| side.slot == workspace && view.is_live(side));
    let theirs = replaced.map(|side| view.load_side(side)).transpose()?.map(|found| found.record);
    let (kind, path, text) = match (moving.write.path().filter(|_| moving.source.is_current()), &theirs) {
        _ if moving.yields_to.is_some() => return Ok(None),
        (None, None) => return Ok(None),
        (None, Some(theirs)) => (ChangeKind::Forgotten, theirs.path(), ""),
        (Some(path), None) => (ChangeKind::Added, path.as_str(), ours.text()),
        (Some(path), Some(_)) => (ChangeKind::Changed, path.as_str(), ours.text()),
    };
    let diff = diff(theirs.as_ref().map_or("", Record::text), text);
    Ok(Some(Change { kind, path: path.to_owned(), ours: ours.clone(), diff, theirs }))
}
