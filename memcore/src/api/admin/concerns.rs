//! The operator's view of what needs a decision.

use super::Admin;
use crate::api::concerns::dismiss;
use crate::attention::{self, Concern, Survey};
use crate::model::{Id, Result, Scope};

impl Admin {
    /// Returns what needs a decision, most urgent first: in the whole store for `None`, in one
    /// workspace for its name, or as a [`Survey`] says. It includes overlaps between agents'
    /// private notes, which no agent sees.
    ///
    /// # Errors
    /// `InvalidInput` for a name that no workspace or user can have.
    pub fn concerns(&self, survey: impl Into<Survey>) -> Result<Vec<Concern>> {
        let survey = survey.into();
        self.store.read(|rows| attention::survey(rows, self.store.now(), &survey))
    }

    /// Dismisses any concern as [`Memory::dismiss`](crate::Memory::dismiss) does, whatever the
    /// policy. [`revert`](Self::revert) takes the concern's id to open it again.
    ///
    /// # Errors
    /// `NotFound` if there is no such concern.
    pub fn dismiss(&self, concern: impl Into<Id>) -> Result<Scope> {
        let id = concern.into();
        let (concern, operator) =
            self.store.read(|rows| attention::concern_for_operator(rows, self.store.now(), &id))?;
        dismiss(&self.store, &operator, &concern)
    }
}
