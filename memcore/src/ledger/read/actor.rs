//! A caller, with the partitions in which its scopes are stored.

use std::path::Path;

use crate::ledger::ViewIndex;
use crate::ledger::evidence_files::Checkout;
use crate::model::{Caller, Result, Scope, ScopeKind};
use crate::storage::Partition;

/// A scope and its partition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub(crate) scope: Scope,
    pub(crate) partition: Partition,
}

impl Place {
    pub(crate) fn of(scope: &Scope) -> Self {
        Self { scope: scope.clone(), partition: Partition::of(scope) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Actor {
    pub(crate) caller: Caller,
    /// The caller's view, in its order. A scope's position here is its slot.
    pub(crate) places: Vec<Place>,
    pub(crate) max_text_bytes: usize,
}

impl Actor {
    pub(crate) fn new(caller: Caller, max_text_bytes: usize) -> Self {
        let places = caller.view.iter().map(Place::of).collect();
        Self { caller, places, max_text_bytes }
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.caller.identity.root.as_deref()
    }

    pub(crate) fn workspace(&self) -> Option<&str> {
        self.caller.identity.workspace.as_deref()
    }

    pub(crate) fn checkout(&self) -> Checkout<'_> {
        Checkout { root: self.root(), workspace: self.workspace() }
    }

    /// Returns the slot of a scope, which must have come from [`Self::caller`].
    pub(crate) fn slot_of(&self, scope: &Scope) -> ViewIndex {
        ViewIndex::find(&self.places, |place| place.scope == *scope)
            .expect("the scope is from this caller's view")
    }

    pub(crate) fn slot(&self, kind: ScopeKind) -> Result<ViewIndex> {
        Ok(self.slot_of(self.caller.scope(kind)?))
    }

    pub(crate) fn slot_or_home(&self, kind: Option<ScopeKind>) -> Result<ViewIndex> {
        Ok(self.slot_of(self.caller.scope_or_home(kind)?))
    }

    /// Returns the slot that `kind` names, or `None` for the whole view.
    pub(crate) fn slot_or_all(&self, kind: Option<ScopeKind>) -> Result<Option<ViewIndex>> {
        kind.map(|kind| self.slot(kind)).transpose()
    }
}
