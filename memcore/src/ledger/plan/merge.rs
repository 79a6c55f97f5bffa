//! Merges a branch's changes into its workspace, all or nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::promote::{self, Move, MovePlanner};
use crate::ledger::read::diff::diff;
use crate::ledger::rows::tables::{HeadState, all_heads};
use crate::ledger::write::checked::ScreenedPlan;
use crate::ledger::write::gate;
use crate::ledger::{Actor, Commit, View, ViewIndex};
use crate::model::{
    Arrange, Caller, Clash, Id, Record, RecordId, Resolution, Result, ScopeKind, Status,
};

/// How to merge a branch.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Merge {
    pub(crate) dry_run: bool,
    resolve: BTreeMap<Id, Resolution>,
}

impl Merge {
    /// Creates a merge that fails if anything clashes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only reports what would change and what clashes.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Resolves the [`Clash`] with this id.
    pub fn resolve(mut self, clash: impl Into<Id>, resolution: Resolution) -> Self {
        self.resolve.insert(clash.into(), resolution);
        self
    }
}

/// What a merge did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct MergeReport {
    /// How the branch differs from the workspace, by path.
    pub changes: Vec<Change>,
    /// The clashes that block the merge. Only a dry run returns any.
    pub clashes: Vec<Clash>,
    /// The records written in the workspace, or proposed.
    pub records: Vec<Record>,
    /// The proposal that the merge became, if the workspace is under review.
    pub proposal: Option<RecordId>,
}

/// What a [`Change`] does to the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// The workspace gains a fact.
    Added,
    /// A fact's text, path or fields change.
    Changed,
    /// The workspace loses a fact.
    Forgotten,
}

impl ChangeKind {
    /// Returns the name used in every interface, such as `added`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Forgotten => "forgotten",
        }
    }
}

/// One difference between a branch and its workspace.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// The kind of change.
    pub kind: ChangeKind,
    /// The path that it adds, changes or removes.
    pub path: String,
    /// The branch's record.
    pub ours: Record,
    /// The workspace's live record that it replaces, or the fleet's that it overlays.
    pub theirs: Option<Record>,
    /// A unified diff from the workspace's text to the branch's.
    pub diff: String,
}

/// Merges the branch that `actor` is on. A dry run stages nothing.
pub(crate) fn merge(
    commit: &mut Commit<'_>,
    actor: &Actor,
    options: &Merge,
) -> Result<MergeReport> {
    // The view has only these two scopes and the fleet, so the caller's own overlays cannot affect
    // the merge.
    let scopes =
        [actor.caller.scope(ScopeKind::Branch)?, actor.caller.scope(ScopeKind::Workspace)?];
    let fleets = actor.caller.view.iter().filter(|scope| scope.kind() == ScopeKind::Fleet);
    let actor = Actor::new(
        Caller {
            view: scopes.into_iter().chain(fleets).cloned().collect(),
            ..actor.caller.clone()
        },
        actor.max_text_bytes,
    );
    let branch = actor.slot(ScopeKind::Branch)?;
    let workspace = actor.slot(ScopeKind::Workspace)?;
    let mut seed = commit.draw_seed();

    let view = commit.view(&actor.places)?;
    let planner = MovePlanner::new(&view, workspace, &options.resolve)?;
    let facts = all_heads(view.rows(), actor.places[branch].partition)?;
    let mut heads: Vec<_> =
        facts.into_iter().filter_map(|(fact, mut heads)| Some((fact, heads.pop()?))).collect();
    heads.retain(|(_, head)| matches!(head.state, HeadState::Stated | HeadState::Forgotten));
    heads.arrange_by_key(|(_, head)| head.seq);
    let sources =
        view.load(&heads.iter().map(|(_, head)| (branch, head.seq)).collect::<Vec<_>>())?;
    let mut moves = Vec::new();
    for ((fact, _), source) in heads.iter().zip(sources) {
        // A record that is the head of several facts is moved once, and moves them all.
        if source.record.fact() == *fact {
            moves.push(planner.prepare(source, None, &mut seed)?);
        }
    }
    let (plan, clashes) = planner.settle(&mut moves)?;
    let mut changes = moves
        .iter()
        .map(|moving| changes_of(&view, moving, workspace))
        .collect::<Result<Vec<_>>>()?
        .concat();
    changes.arrange_by(|one, other| one.path.cmp(&other.path));

    if options.dry_run {
        let screened = ScreenedPlan::new(&view, &actor, plan, None)?;
        if clashes.is_empty() {
            screened.verdict(&view)?;
        }
        return Ok(MergeReport { changes, clashes, ..MergeReport::default() });
    }
    if !clashes.is_empty() {
        return Err(promote::clash_error(clashes));
    }

    let records = gate::admit(commit, &actor, plan)?;
    let proposal =
        records.first().filter(|record| record.status() == Status::Proposed).map(Record::id);
    Ok(MergeReport { changes, clashes, records, proposal })
}

/// Returns the changes that one move makes to the workspace. If it replaces several records, all
/// but the first are reported as forgotten.
fn changes_of(view: &View<'_>, moving: &Move, workspace: ViewIndex) -> Result<Vec<Change>> {
    if moving.yields_to.is_some() {
        return Ok(Vec::new());
    }
    let mut replaced = Vec::new();
    for scoped in moving
        .source
        .fact_heads
        .at(workspace)
        .into_iter()
        .chain(moving.old_heads.iter().map(|(_, scoped)| scoped))
    {
        if scoped.slot == workspace
            && view.is_live(scoped)
            && !replaced.contains(&(workspace, scoped.head.seq))
        {
            replaced.push((workspace, scoped.head.seq));
        }
    }
    // With no version of its own, the workspace has had the fleet's.
    if replaced.is_empty() {
        let overlaid = moving.old_heads.iter().map(|(_, scoped)| scoped).filter(|scoped| {
            view.places[scoped.slot].scope.kind() == ScopeKind::Fleet && view.is_live(scoped)
        });
        replaced.extend(overlaid.map(|scoped| (scoped.slot, scoped.head.seq)));
    }
    let ours = &moving.source.record;
    let mut replaced = view.load(&replaced)?.into_iter().map(|found| found.record);
    let change = |kind, path: String, theirs: Option<Record>, text| Change {
        diff: diff(theirs.as_ref().map_or("", Record::text), text),
        ours: ours.clone(),
        kind,
        path,
        theirs,
    };
    let stated = moving.write.path().filter(|_| moving.source.is_current()).map(|path| {
        let theirs = replaced.next();
        change(
            if theirs.is_some() { ChangeKind::Changed } else { ChangeKind::Added },
            path.to_string(),
            theirs,
            ours.text(),
        )
    });
    Ok(stated
        .into_iter()
        .chain(replaced.map(|theirs| {
            change(ChangeKind::Forgotten, theirs.path().to_owned(), Some(theirs), "")
        }))
        .collect())
}
