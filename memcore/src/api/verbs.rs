//! The calls that write one change, on a handle and in a transaction. Each only names its verb,
//! which the ledger plans and checks.

use super::{Memory, Transaction};
use crate::ledger::plan::checks::{Confirm, Dispute};
use crate::ledger::plan::correct::{Forget, MinorForget, Remember, Supersede, Withdraw};
use crate::ledger::plan::promote::{Promote, Promotion};
use crate::model::{Draft, Id, Ids, Record, Result, ScopeKind};

impl Memory {
    /// Writes a new fact. If that text is already live at that path (or, with no path, anywhere in
    /// that scope), no new fact is made. That record gains the draft's triggers and the fields that
    /// it lacks, and keeps those that it has, which
    /// [`remember_with_advice`](Self::remember_with_advice) reports.
    ///
    /// # Errors
    /// `Exists` if the path holds other text. `InvalidInput` or `TooLarge` for a bad draft.
    pub fn remember(&self, draft: impl Into<Draft>) -> Result<Record> {
        self.submit(&Remember(draft.into()))
    }

    /// Replaces one record or several with a new version of the first one's fact.
    ///
    /// It is written where the old record lives. If the draft names a narrower scope, it is an
    /// overlay: it hides the fact from those who see that scope, and from nobody else. New text
    /// inherits the path, kind, triggers, situations, pin and metadata, and never the summary,
    /// evidence or expiry.
    ///
    /// # Errors
    /// `Conflict`, with the current record, if one of them is no longer live. `InvalidInput` if the
    /// handle is on a branch, the record is the workspace's, and the draft names no scope.
    pub fn supersede(&self, ids: impl Into<Ids>, draft: impl Into<Draft>) -> Result<Record> {
        self.submit(&Supersede(ids.into(), draft.into()))
    }

    /// Ends a fact, in its own scope or in a narrower `scope`, and returns the record that ends it.
    /// Its versions stay in [`history`](Self::history).
    ///
    /// # Errors
    /// As for [`supersede`](Self::supersede).
    pub fn forget(
        &self,
        ids: impl Into<Ids>,
        scope: impl Into<Option<ScopeKind>>,
    ) -> Result<Record> {
        self.submit(&Forget(ids.into(), scope.into()))
    }

    /// As [`forget`](Self::forget), for a note that is not wrong, such as a duplicate. It retracts
    /// nothing, so whoever says the same is not corrected.
    pub fn forget_minor(
        &self,
        ids: impl Into<Ids>,
        scope: impl Into<Option<ScopeKind>>,
    ) -> Result<Record> {
        self.submit(&MinorForget(Forget(ids.into(), scope.into())))
    }

    /// Removes an overlay, so that what it hid is seen again, or takes back a proposal.
    ///
    /// # Errors
    /// `InvalidInput` if the record overlays nothing. `Conflict` if it has been replaced.
    pub fn withdraw(&self, id: impl Into<Id>) -> Result<Record> {
        self.submit(&Withdraw(id.into()))
    }

    /// Moves a record to a wider scope, or from a private scope to a shared one. The new record
    /// supersedes whatever the source overlaid, and the source is withdrawn.
    ///
    /// # Errors
    /// `Conflict`, with its [`clashes`](crate::Error::clashes), if the fact is divergent or its
    /// path is taken there.
    pub fn promote(&self, id: impl Into<Id>, to: impl Into<Promotion>) -> Result<Record> {
        self.submit(&Promote(id.into(), to.into()))
    }

    /// Says that a record was checked and holds, with its cited files as they are now.
    ///
    /// # Errors
    /// `Conflict` if it is no longer live.
    pub fn confirm(&self, id: impl Into<Id>) -> Result<Record> {
        self.submit(&Confirm(id.into()))
    }

    /// Says that a record seems wrong. It is shown as stale, with the reason, until it is confirmed
    /// or corrected.
    ///
    /// # Errors
    /// `Conflict` if it is no longer live.
    pub fn dispute(&self, id: impl Into<Id>, reason: impl Into<String>) -> Result<Record> {
        self.submit(&Dispute(id.into(), reason.into()))
    }
}

impl Transaction {
    /// As [`Memory::remember`].
    pub fn remember(&mut self, draft: impl Into<Draft>) -> Result<Record> {
        self.write(Remember(draft.into()))
    }

    /// As [`Memory::supersede`].
    pub fn supersede(&mut self, ids: impl Into<Ids>, draft: impl Into<Draft>) -> Result<Record> {
        self.write(Supersede(ids.into(), draft.into()))
    }

    /// As [`Memory::forget`].
    pub fn forget(
        &mut self,
        ids: impl Into<Ids>,
        scope: impl Into<Option<ScopeKind>>,
    ) -> Result<Record> {
        self.write(Forget(ids.into(), scope.into()))
    }

    /// As [`Memory::forget_minor`].
    pub fn forget_minor(
        &mut self,
        ids: impl Into<Ids>,
        scope: impl Into<Option<ScopeKind>>,
    ) -> Result<Record> {
        self.write(MinorForget(Forget(ids.into(), scope.into())))
    }

    /// As [`Memory::withdraw`].
    pub fn withdraw(&mut self, id: impl Into<Id>) -> Result<Record> {
        self.write(Withdraw(id.into()))
    }

    /// As [`Memory::promote`].
    pub fn promote(&mut self, id: impl Into<Id>, to: impl Into<Promotion>) -> Result<Record> {
        self.write(Promote(id.into(), to.into()))
    }

    /// As [`Memory::confirm`].
    pub fn confirm(&mut self, id: impl Into<Id>) -> Result<Record> {
        self.write(Confirm(id.into()))
    }

    /// As [`Memory::dispute`].
    pub fn dispute(&mut self, id: impl Into<Id>, reason: impl Into<String>) -> Result<Record> {
        self.write(Dispute(id.into(), reason.into()))
    }
}
