//! The operator's view of what needs a decision.

use super::Admin;
use crate::api::concerns::dismiss;
use crate::attention::{self, Concern, Survey};
use crate::model::{Id, Result, Scope};

impl Admin {
    /// Returns what needs a decision, most urgent first: in the whole store for `None`, or in one
    /// workspace. It includes overlaps between agents' private notes, which no agent sees.
    ///
    /// # Errors
    /// `InvalidInput` for a name that no workspace can have.
    pub fn concerns<'a>(&self, workspace: impl Into<Option<&'a str>>) -> Result<Vec<Concern>> {
        self.survey(&workspace.into().into_iter().fold(Survey::new(), Survey::workspace))
    }

    /// As [`concerns`](Self::concerns), with what a host knows of git and of a client's files.
    pub(crate) fn survey(&self, survey: &Survey) -> Result<Vec<Concern>> {
        self.store.read(|rows| attention::survey(rows, self.store.now(), survey))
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
