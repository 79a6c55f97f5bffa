//! An identity's handle on a store.

use std::fmt;
use std::sync::Arc;

use super::{Past, Store, Transaction, catch_panic};
use crate::index::Corpus;
use crate::ledger::gate::{self, Beforehand, Submitted};
use crate::ledger::{Actor, Prepared, Shelves, Verb, View, proposals};
use crate::model::{Filter, Id, Identity, Order, Record, Result, Scope, ScopeKind, Timestamp};
use crate::storage::Reader;

/// One identity's view of a [`Store`]. Nothing written outside the view changes anything it
/// returns.
///
/// Each call is one transaction, and a write has been synced when it returns. Cloning is cheap, and
/// a handle may be shared between threads.
///
/// Where a scope is under review, or the write is untrusted, a write may return a record whose
/// status is [`Proposed`](crate::Status::Proposed). It is `Denied` in a read-only scope, and
/// `SecretDetected` if it holds a credential.
///
/// Any call may fail with `Busy`, `Corrupt` or `Storage`, and any write with `OutcomeUnknown`.
#[derive(Clone)]
pub struct Memory {
    pub(crate) store: Store,
    pub(crate) actor: Arc<Actor>,
}

impl Memory {
    pub(super) fn new(store: Store, actor: Actor) -> Self {
        Self { store, actor: Arc::new(actor) }
    }

    /// Returns the identity that this handle acts as.
    pub fn identity(&self) -> &Identity {
        &self.actor.caller.identity
    }

    /// Returns the scopes that this handle sees. A narrower scope comes before a wider one.
    pub fn scopes(&self) -> &[Scope] {
        &self.actor.caller.view
    }

    /// Returns the scope that a write goes to when it names none, if there is one.
    pub fn home(&self) -> Option<&Scope> {
        self.actor.caller.home().ok()
    }

    /// Returns a handle for the same identity whose every write is untrusted, as after reading a
    /// web page.
    pub fn as_untrusted(&self) -> Self {
        let mut actor = Actor::clone(&self.actor);
        actor.caller.identity.untrusted = true;
        Self::new(self.store.clone(), actor)
    }

    /// Returns the record with this id, whatever its status. For a fact id, the fact's latest
    /// version.
    ///
    /// # Errors
    /// `NotFound` if it is outside the view, exactly as if it had never existed.
    pub fn get(&self, id: impl Into<Id>) -> Result<Record> {
        self.with_view(|view| {
            proposals::get_or_proposed(&view, &self.actor.caller.author, &id.into())
        })
    }

    /// Returns the live record at a path: in `scope`, or else in the narrowest scope that shows
    /// one.
    ///
    /// # Errors
    /// `NotFound` if there is none.
    pub fn read(&self, path: &str, scope: impl Into<Option<ScopeKind>>) -> Result<Record> {
        self.with_view(|view| view.read(path, self.actor.slot_or_all(scope.into())?))
    }

    /// Returns the record that last held a path in the view, even if it has since been forgotten or
    /// renamed, or `None` if none ever did. It leads to the [`history`](Self::history) of a path.
    ///
    /// # Errors
    /// `InvalidInput` if that is not a path.
    pub(crate) fn last_at_path(&self, path: &str) -> Result<Option<Record>> {
        self.with_view(|view| view.last_at_path(path))
    }

    /// Returns the live records, by path or in the filter's [`order`](Filter::order). A filter that
    /// names a scope gives that scope's own records, with those that an overlay hides marked as
    /// overlaid.
    ///
    /// # Errors
    /// `InvalidInput` if the filter names a scope that this identity does not have, or has a
    /// malformed `where`.
    pub fn list(&self, filter: impl Into<Filter>) -> Result<Vec<Record>> {
        let filter = filter.into();
        self.with_view(|view| view.list(&filter, self.actor.slot_or_all(filter.scope)?))
    }

    /// Returns every version in the view of this record's fact, and of facts merged with it, oldest
    /// first. [`history_page`](Self::history_page) reads a long one in parts.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn history(&self, id: impl Into<Id>) -> Result<Vec<Record>> {
        self.history_page(id, Order::Oldest, usize::MAX, None)
    }

    /// Returns this view as it stood at `time`, such as a record's
    /// [`committed`](Record::committed).
    pub fn as_of(&self, time: impl Into<Timestamp>) -> Past<'_> {
        Past { memory: self, time: time.into() }
    }

    /// Begins a transaction, for changes that must happen together or that depend on a read.
    ///
    /// # Errors
    /// Only if the store cannot be read.
    pub fn transaction(&self) -> Result<Transaction> {
        Transaction::begin(self)
    }

    pub(crate) fn with_view<T>(&self, read: impl FnOnce(View<'_>) -> Result<T>) -> Result<T> {
        self.store.read(|rows| read(View::new(rows, &self.actor.places, self.store.now())?))
    }

    /// Has what every search of this view reads first come with a server's next round trip.
    pub(super) fn anticipate_search(&self, rows: &dyn Reader) {
        if rows.is_remote() {
            let partitions: Vec<_> = self.actor.places.iter().map(|it| it.partition).collect();
            Corpus::anticipate(rows, &partitions);
            Shelves::anticipate(rows, &partitions);
        }
    }

    pub(crate) fn submit(&self, verb: &dyn Verb) -> Result<Record> {
        Ok(self.submit_with_details(verb)?.record)
    }

    pub(super) fn submit_with_details(&self, verb: &dyn Verb) -> Result<Submitted> {
        let prepared = self.prepare(verb)?;
        let beforehand = Beforehand { prepared: prepared.as_deref(), ..Beforehand::default() };
        self.store.write(|commit| gate::submit_with(commit, &self.actor, verb, beforehand))
    }

    /// Does the work on a verb's text that needs no lock.
    pub(super) fn prepare(&self, verb: &dyn Verb) -> Result<Option<Arc<Prepared>>> {
        catch_panic(|| Ok(verb.text().and_then(|text| gate::prepare(text, &self.actor))))
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory")
            .field("store", &self.store)
            .field("identity", self.identity())
            .finish()
    }
}
