//! The operator's controls on sharing: policies, review, grants, merges and reverts.

use super::Admin;
use crate::ledger::admin::{self, LogFilter, RevertReport};
use crate::ledger::{
    Actor, Grant, Merge, MergeReport, Place, Proposal, Terms, View, decisions, grants, merge,
    proposals, rules,
};
use crate::model::{
    Author, Caller, Error, GrantId, Id, Identity, Record, Result, Scope, ScopeKind, limits,
};
use crate::policy::rules::Policy;

impl Admin {
    /// Returns a scope's settings.
    pub fn policy(&self, scope: &Scope) -> Result<Policy> {
        self.store.read(|rows| rules::policy_of(rows, &Place::of(scope)))
    }

    /// Changes a scope's settings, and returns the result. `change` may be called more than once.
    ///
    /// ```
    /// # use memcore::{Identity, Mode, ScopeKind};
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let admin = memcore::Store::open(folder.path())?.admin();
    /// let shop = Identity::new().workspace("shop").scope(ScopeKind::Workspace)?;
    /// admin.update_policy(&shop, |policy| {
    ///     policy.mode = Mode::Review;
    ///     policy.reviewers.push("lead".into());
    /// })?;
    /// # Ok::<(), memcore::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidInput` for a mode or reviewers on a private scope.
    pub fn update_policy(&self, scope: &Scope, change: impl Fn(&mut Policy)) -> Result<Policy> {
        let place = Place::of(scope);
        self.store.write(|commit| {
            let mut policy = rules::policy_of(commit.whole_store(), &place)?;
            change(&mut policy);
            rules::set_policy(commit, &place, policy.clone()).map(|()| policy)
        })
    }

    /// Allows one detected secret to be stored in `scope` and in narrower scopes. It is identified
    /// by the [`fingerprint`](Error::fingerprint) of the error that refused it.
    ///
    /// # Errors
    /// `InvalidInput` if that is not a fingerprint.
    pub fn allow_secret(&self, scope: &Scope, fingerprint: &str) -> Result<Policy> {
        self.update_policy(scope, |policy| {
            policy.allowed_secrets.retain(|allowed| allowed != fingerprint);
            policy.allowed_secrets.push(fingerprint.to_owned());
        })
    }

    /// Returns every pending proposal, oldest first.
    pub fn proposals(&self) -> Result<Vec<Proposal>> {
        self.everywhere(|view| {
            Ok(proposals::list(view, &Author::operator())?
                .iter()
                .map(|pending| pending.to_proposal())
                .collect())
        })
    }

    /// Approves a proposal, or marks a live untrusted record as trusted. Returns the records
    /// written.
    ///
    /// # Errors
    /// `Conflict` if what the proposal would replace has changed.
    pub fn approve(&self, id: impl Into<Id>) -> Result<Vec<Record>> {
        let id = id.into();
        self.store.write(|commit| {
            let operator = admin::holding(commit.whole_store(), &id, commit.time)?;
            match proposals::find(&commit.view(&operator.places)?, &Author::operator(), &id)? {
                Some(pending) => decisions::approve(commit, &operator, &pending),
                None => decisions::trust(commit, &operator, &id),
            }
        })
    }

    /// Rejects a proposal. Its content is discarded, and the reason, which may be empty, is logged.
    ///
    /// # Errors
    /// `NotFound` if no proposal has this id.
    pub fn reject(&self, proposal: impl Into<Id>, reason: &str) -> Result<()> {
        let id = proposal.into();
        self.store.write(|commit| {
            let operator = admin::holding(commit.whole_store(), &id, commit.time)?;
            let pending = decisions::to_decide(&commit.view(&operator.places)?, &operator, &id)?;
            decisions::reject(commit, &operator, &pending, reason)
        })
    }

    /// Lets an agent read any scope by visiting it. The agent is of the scope's workspace, if it
    /// has one.
    ///
    /// # Errors
    /// `InvalidInput` if the terms name another kind of scope.
    pub fn grant(&self, scope: &Scope, terms: impl Into<Terms>) -> Result<Grant> {
        let terms = terms.into();
        if terms.scope.is_some_and(|kind| kind != scope.kind()) {
            return Err(Error::invalid("the terms name another scope than the one given")
                .with_hint("name it once"));
        }
        let operator = Actor::new(Caller::across(self.author(), [scope.clone()]), 0);
        self.store
            .write(|commit| grants::grant(commit, &operator, scope, scope.workspace(), &terms))
    }

    /// Ends any grant at once.
    ///
    /// # Errors
    /// `NotFound` if there is none with this id.
    pub fn revoke(&self, grant: GrantId) -> Result<()> {
        self.store.write(|commit| {
            grants::revoke(commit, &admin::everywhere(commit.whole_store())?, grant)
        })
    }

    /// Returns every grant in force.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.store.read(|rows| grants::list(rows, &admin::everywhere(rows)?, self.store.now()))
    }

    /// Merges as [`Memory::merge`](crate::Memory::merge) does, but for any branch and regardless of
    /// the workspace's policy.
    ///
    /// # Errors
    /// As for [`Memory::merge`](crate::Memory::merge), and `InvalidInput` if the scope is not a
    /// branch.
    pub fn merge(&self, branch: &Scope, options: Merge) -> Result<MergeReport> {
        if branch.kind() != ScopeKind::Branch {
            return Err(Error::invalid(format!("{branch} is not a branch"))
                .with_hint("name a branch scope"));
        }
        let operator = merger(branch, &self.store.read(admin::fleets)?)?;
        self.store
            .write_or_dry_run(options.dry_run, |commit| merge::merge(commit, &operator, &options))
    }

    /// Undoes the change that wrote or withdrew this record, by writing what stood before it.
    /// Given a concern's id, undoes its dismissals.
    ///
    /// # Errors
    /// `Conflict` if the record has been replaced since, or the earlier path has been taken.
    pub fn revert(&self, id: impl Into<Id>) -> Result<RevertReport> {
        let id = id.into();
        self.store.write(|commit| admin::revert(commit, &id))
    }

    /// Undoes, in one commit, everything that the filter's agent did within it: writes,
    /// forgettings, promotions, checks, dismissals, proposals and grants. What others have built on
    /// is reported and kept.
    ///
    /// # Errors
    /// `InvalidInput` if the filter names no agent, or an empty one.
    pub fn revert_all(&self, filter: LogFilter) -> Result<RevertReport> {
        self.store.write(|commit| admin::revert_all(commit, &filter))
    }

    fn everywhere<T>(&self, read: impl FnOnce(&View<'_>) -> Result<T>) -> Result<T> {
        self.store.read(|rows| read(&View::new(rows, &admin::places(rows)?, self.store.now())?))
    }
}

/// Returns the operator on this branch. Nothing stored says which of the `fleets` the workspace is
/// in, so the view has them all. Another has none of its facts.
pub(super) fn merger(branch: &Scope, fleets: &[Scope]) -> Result<Actor> {
    let (workspace, branch) = (branch.workspace.clone(), branch.branch.clone());
    let identity = Identity { workspace, branch, ..Identity::new() };
    let mut caller = Caller { author: Author::operator(), ..Caller::new(identity)? };
    caller.view.extend_from_slice(fleets);
    Ok(Actor::new(caller, limits::TEXT_BYTES_CEILING))
}
