//! A handle's calls for sharing on purpose: merges, review and grants.

use std::fmt;

use super::{Memory, for_models};
use crate::attention::{self, Hit};
use crate::ledger::{
    Actor, Grant, Merge, MergeReport, Proposal, Terms, View, decisions, grants, merge, proposals,
};
use crate::model::{Caller, Filter, GrantId, Id, Identity, Order, Record, Result, Status};
use crate::render;
use crate::search::Query;

impl Memory {
    /// Promotes all of this handle's branch into its workspace, forgettings included, or nothing.
    /// What the branch did not touch stays as the workspace has it.
    ///
    /// # Errors
    /// `Conflict`, with its [`clashes`](crate::Error::clashes), unless it is a dry run, which
    /// reports them. `InvalidInput` if the handle is on no branch.
    pub fn merge(&self, options: Merge) -> Result<MergeReport> {
        self.store
            .write_or_dry_run(options.dry_run, |commit| merge::merge(commit, &self.actor, &options))
    }

    /// Returns the proposals that this identity has made or may review, oldest first.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub fn proposals(&self) -> Result<Vec<Proposal>> {
        self.with_view(|view| {
            Ok(proposals::list(&view, &self.actor.caller.author)?
                .iter()
                .map(|pending| pending.to_proposal())
                .collect())
        })
    }

    /// Approves a proposal as a reviewer, and returns the records written.
    ///
    /// # Errors
    /// `Denied` for its own author. `Conflict` if what it would replace has changed.
    pub fn approve(&self, proposal: impl Into<Id>) -> Result<Vec<Record>> {
        let id = proposal.into();
        self.store.write(|commit| {
            let pending =
                decisions::to_decide(&commit.view(&self.actor.places)?, &self.actor, &id)?;
            decisions::approve(commit, &self.actor, &pending)
        })
    }

    /// Rejects a proposal as a reviewer. Its content is discarded, and the reason, which may be
    /// empty, is logged.
    ///
    /// # Errors
    /// `Denied` for its own author, who can [`withdraw`](Self::withdraw) it.
    pub fn reject(&self, proposal: impl Into<Id>, reason: &str) -> Result<()> {
        let id = proposal.into();
        self.store.write(|commit| {
            let pending =
                decisions::to_decide(&commit.view(&self.actor.places)?, &self.actor, &id)?;
            decisions::reject(commit, &self.actor, &pending, reason)
        })
    }

    /// Lets another agent read one of this handle's private scopes, by visiting it.
    ///
    /// # Errors
    /// `Denied` for a shared scope, or from an untrusted handle.
    pub fn grant(&self, terms: impl Into<Terms>) -> Result<Grant> {
        let terms = terms.into();
        let caller = &self.actor.caller;
        let scope = caller.scope_or_home(terms.scope)?;
        self.store.write(|commit| {
            grants::grant(commit, &self.actor, scope, caller.identity.workspace.as_deref(), &terms)
        })
    }

    /// Ends a grant at once, for visits under way too.
    ///
    /// # Errors
    /// `NotFound` unless it is a grant of one of this handle's private scopes.
    pub fn revoke(&self, grant: GrantId) -> Result<()> {
        self.store.write(|commit| grants::revoke(commit, &self.actor, grant))
    }

    /// Returns the grants in force that this identity has made or been given.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.store.read(|rows| grants::list(rows, &self.actor, self.store.now()))
    }

    /// Opens the scope of a grant made to this identity. The visit is logged in that scope.
    ///
    /// # Errors
    /// `NotFound` if it was not made to this identity. `Denied` if it has expired or been revoked.
    pub fn visit(&self, grant: GrantId) -> Result<Visit> {
        let grant = self.store.write(|commit| grants::visit(commit, &self.actor, grant))?;
        // Leave out the visitor's root: the scope's evidence refers to files under another root.
        let identity = Identity { workspace: grant.scope.workspace.clone(), ..Identity::new() };
        let guest = Actor::new(
            Caller {
                identity,
                ..Caller::across(self.actor.caller.author.clone(), [grant.scope.clone()])
            },
            0,
        );
        Ok(Visit { visitor: self.clone(), guest, grant })
    }
}

/// Another agent's scope, to read and nothing else. None of it enters the visitor's own recall or
/// feed.
///
/// Each call fails with `Denied` once the grant has expired or been revoked.
#[derive(Clone)]
pub struct Visit {
    visitor: Memory,
    pub(super) guest: Actor,
    grant: Grant,
}

impl Visit {
    /// Returns the grant that allows this visit.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// As [`Memory::get`].
    pub fn get(&self, id: impl Into<Id>) -> Result<Record> {
        self.with_view(|view| Ok(view.get(&id.into())?.record))
    }

    /// As [`Memory::read`].
    pub fn read(&self, path: &str) -> Result<Record> {
        self.with_view(|view| view.read(path, None))
    }

    /// As [`Memory::list`].
    pub fn list(&self, filter: impl Into<Filter>) -> Result<Vec<Record>> {
        let filter = filter.into();
        self.with_view(|view| view.list(&filter, self.guest.slot_or_all(filter.scope)?))
    }

    /// As [`Memory::history`].
    pub fn history(&self, id: impl Into<Id>) -> Result<Vec<Record>> {
        self.history_page(id, Order::Oldest, usize::MAX, None)
    }

    /// As [`Memory::recall`].
    pub fn recall(&self, query: impl Into<Query>) -> Result<Vec<Hit>> {
        let query = self.visitor.store.with_meaning(query);
        self.with_view(|view| attention::recall(&view, &self.guest, &query))
    }

    /// As [`Memory::render_list`].
    pub fn render_list(&self, records: &[Record]) -> Result<String> {
        self.with_view(|view| for_models::list(&view, &self.guest, records))
    }

    /// As [`Memory::render_record`], but a record that is not live gives only its label.
    pub fn render_record(&self, record: &Record, page: usize) -> Result<String> {
        self.with_view(|view| match for_models::judge(&view, &self.guest, record)? {
            (record, freshness) if record.status() == Status::Live || record.is_unindexed() => {
                render::render_record(&record, Some(freshness), page, view.now)
            }
            withheld => Ok(render::render_list(&[withheld], view.now)),
        })
    }

    pub(super) fn with_view<T>(&self, read: impl FnOnce(View<'_>) -> Result<T>) -> Result<T> {
        let store = &self.visitor.store;
        store.read(|rows| {
            grants::admit_visitor(rows, &self.visitor.actor, self.grant.id, store.now())?;
            read(View::new(rows, &self.guest.places, store.now())?)
        })
    }
}

impl fmt::Debug for Visit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Visit").field("grant", &self.grant).finish_non_exhaustive()
    }
}
