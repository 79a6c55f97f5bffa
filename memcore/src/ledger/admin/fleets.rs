//! Finds the store's fleets. Who is in one is the host's to say, so it is not stored.

use super::scopes::places;
use crate::ledger::rows::tables;
use crate::model::{Result, Scope, ScopeKind};
use crate::storage::{Feature, Partition, Reader};

/// Returns the scope of every fleet that has been written to.
pub(crate) fn fleets(rows: &dyn Reader) -> Result<Vec<Scope>> {
    if !rows.has_feature(Feature::FLEET)? {
        return Ok(Vec::new());
    }
    let scopes = places(rows)?.into_iter().map(|place| place.scope);
    Ok(scopes.filter(|scope| scope.kind() == ScopeKind::Fleet).collect())
}

/// Returns those of `fleets` that have a fact which `scope` overlays.
pub(crate) fn overlaid_fleets<'a>(
    rows: &dyn Reader,
    scope: &Scope,
    fleets: &'a [Scope],
) -> Result<Vec<&'a Scope>> {
    if fleets.is_empty() || scope.workspace().is_none() {
        return Ok(Vec::new());
    }
    let facts = tables::all_heads(rows, Partition::of(scope))?;
    let heads = facts.iter().filter_map(|(_, heads)| heads.last()).filter(|it| it.is_present());
    let bases: Vec<_> = heads.flat_map(|head| &head.bases).map(|base| base.partition).collect();
    Ok(fleets.iter().filter(|fleet| bases.contains(&Partition::of(fleet))).collect())
}
