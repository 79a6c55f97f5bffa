//! Finds, describes and drops whole scopes.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::ledger::review::decisions;
use crate::ledger::review::proposals::{self, ProposalRow};
use crate::ledger::rows::tables::{self, State};
use crate::ledger::write::rules;
use crate::ledger::{Actor, Commit, Place, View, ViewIndex, retractions};
use crate::model::{Author, Caller, Id, Result, Scope, Timestamp, limits};
use crate::policy::rules::Policy;
use crate::storage::{Reader, Span, Table};

/// A summary of one scope.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ScopeInfo {
    /// The scope.
    pub scope: Scope,
    /// Its live records.
    pub records: u64,
    /// The bytes of their text.
    pub bytes: u64,
    /// The entries in its log.
    pub log_entries: u64,
    /// The proposals that wait in it.
    pub proposals: u64,
    /// The time of its last commit.
    pub updated: Timestamp,
    /// Its settings.
    pub policy: Policy,
}

/// Returns the end of every scope's log.
pub(crate) fn states(rows: &dyn Reader) -> Result<Vec<State>> {
    let keys: Vec<_> =
        rows.partitions()?.into_iter().map(|partition| partition.state_key()).collect();
    rows.load_many(&keys)?
        .into_iter()
        .map(|state| state.ok_or_else(|| tables::missing("a scope's name")))
        .collect()
}

/// Returns every scope in the store, narrower kinds first.
pub(crate) fn places(rows: &dyn Reader) -> Result<Vec<Place>> {
    let scopes: BTreeSet<_> = states(rows)?.into_iter().map(|state| state.scope).collect();
    Ok(scopes.iter().map(Place::of).collect())
}

pub(super) fn operator_over(scopes: impl IntoIterator<Item = Scope>) -> Actor {
    Actor::new(Caller::across(Author::operator(), scopes), limits::TEXT_BYTES_CEILING)
}

/// Returns the operator as an actor with every scope in view.
pub(crate) fn everywhere(rows: &dyn Reader) -> Result<Actor> {
    Ok(operator_over(states(rows)?.into_iter().map(|state| state.scope)))
}

/// Returns the operator as an actor whose view has the record's scope and the scopes that contain
/// it.
pub(crate) fn holding(rows: &dyn Reader, id: &Id, now: Timestamp) -> Result<Actor> {
    let all = everywhere(rows)?;
    let record =
        proposals::get_or_proposed(&View::new(rows, &all.places, now)?, &Author::operator(), id)?;
    Ok(operator_over(all.caller.view.into_iter().filter(|scope| record.scope().is_within(scope))))
}

/// Returns a summary of each of these scopes, which must have been written to.
pub(crate) fn describe(
    rows: &dyn Reader,
    places: &[Place],
    now: Timestamp,
) -> Result<Vec<ScopeInfo>> {
    let needs = |Place { partition, .. }: &Place| {
        let sides = partition.sides_key();
        let tables =
            [Table::Proposals, Table::AllowedSecrets, Table::State, Table::Paths, Table::Policy];
        let tables = tables.map(|table| partition.span(table, &[]));
        tables.into_iter().chain([Span::between(sides.clone(), sides.successor())])
    };
    let mut described = Vec::new();
    rows.for_each_preloaded(places, needs, |place| {
        describe_one(rows, place, now).map(|info| described.push(info))
    })?;
    Ok(described)
}

fn describe_one(rows: &dyn Reader, place: &Place, now: Timestamp) -> Result<ScopeInfo> {
    let view = View::new(rows, std::slice::from_ref(place), now)?;
    let state =
        view.states[ViewIndex::FIRST].as_ref().ok_or_else(|| tables::missing("a scope's name"))?;
    let files = view.files(ViewIndex::FIRST, "")?;
    Ok(ScopeInfo {
        scope: place.scope.clone(),
        records: files.len() as u64,
        bytes: files.iter().map(|(_, row)| row.bytes).sum(),
        log_entries: state.entries.0,
        proposals: proposals::pending_in(rows, place.partition)?.len() as u64,
        updated: state.committed,
        policy: rules::policy_of(rows, place)?,
    })
}

/// Deletes the scopes that `should_drop` selects, including their logs. With them go the proposals
/// that wait elsewhere and were made from them, or by an author that `is_owner` selects.
pub(crate) fn drop_scopes(
    commit: &mut Commit<'_>,
    should_drop: &dyn Fn(&Scope) -> bool,
    is_owner: &dyn Fn(&Author) -> bool,
) -> Result<Vec<Scope>> {
    let (dropped, kept): (Vec<_>, Vec<_>) =
        places(&commit.rows)?.into_iter().partition(|place| should_drop(&place.scope));
    commit.rows.delete_spans(dropped.iter().map(|place| place.partition.all()))?;
    let emptied: Vec<_> = dropped.iter().map(|place| place.partition).collect();
    retractions::rebuild_for(&mut commit.rows, &emptied)?;
    let dropped: Vec<_> = dropped.into_iter().map(|place| place.scope).collect();
    for mut waiting in proposals::pending_in_each(&commit.rows, kept.iter().map(|it| it.partition))?
    {
        waiting.retain(|pending| is_owner(&pending.author) || is_made_from(pending, &dropped));
        decisions::discard(commit, &waiting)?;
    }
    Ok(dropped)
}

/// Returns true if the proposal moves a record out of one of `scopes`, which are sorted. It then
/// holds a copy of that scope's text, and can never be approved once the scope is gone.
pub(super) fn is_made_from(pending: &ProposalRow, scopes: &[Scope]) -> bool {
    pending.plan.steps.iter().any(|step| scopes.binary_search(step.scope()).is_ok())
}
