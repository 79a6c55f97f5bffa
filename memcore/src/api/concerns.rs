//! The calls that list concerns and dismiss them.

use super::{Memory, Store};
use crate::attention::{self, Concern};
use crate::ledger::{Actor, dismissals};
use crate::model::{Id, Result, Scope};

impl Memory {
    /// Returns what needs a decision in this view, most urgent first. It reads every note.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub fn concerns(&self) -> Result<Vec<Concern>> {
        self.with_view(|view| attention::concerns(&view, &self.actor))
    }

    /// Says that a concern needs no action. It stays closed until one of its records changes, for
    /// all who see the scope that is returned.
    ///
    /// That is the narrowest of its records' scopes. If they have none, or its policy would hold
    /// back a write, it is this identity's private scope.
    ///
    /// # Errors
    /// `NotFound` if the view has no such concern. `Denied` from an untrusted handle.
    pub fn dismiss(&self, concern: impl Into<Id>) -> Result<Scope> {
        let id = concern.into();
        // Finding it may read cited files, which is never done under the write lock.
        let concern = self.with_view(|view| attention::concern_by_id(&view, &self.actor, &id))?;
        dismiss(&self.store, &self.actor, &concern)
    }
}

pub(super) fn dismiss(store: &Store, actor: &Actor, concern: &Concern) -> Result<Scope> {
    let scopes = concern.scopes();
    store.write(|commit| {
        dismissals::dismiss(commit, actor, concern.kind, &scopes, &concern.dismissal)
    })
}
