//! The operator's reads of scopes that the caller has already listed.

use std::sync::{Arc, Mutex};

use super::Admin;
use crate::api::{Outline, Store};
use crate::attention::{self, Hit};
use crate::index::Resident;
use crate::ledger::admin::{self, ScopeInfo};
use crate::ledger::{Actor, Place, View};
use crate::model::{Author, Caller, Id, Record, Result, Scope};
use crate::search::Query;
use crate::storage::lock;

/// Some of a store's scopes. Each of [`Admin`]'s reads lists the scopes first, and a process that
/// follows the store's changes can spare itself that.
#[derive(Clone)]
pub struct Among {
    store: Store,
    places: Arc<[Place]>,
    index: Arc<Mutex<Arc<Resident>>>,
}

impl Admin {
    /// Returns an [`Among`] with no scopes.
    pub(crate) fn among(&self) -> Among {
        Among { store: self.store.clone(), places: Arc::default(), index: Arc::default() }
    }
}

impl Among {
    /// Returns these scopes instead. The copy of the index is shared.
    pub fn with(&self, scopes: impl IntoIterator<Item = Scope>) -> Self {
        let operator = Actor::new(Caller::across(Author::operator(), scopes), 0);
        Self { places: operator.places.into(), ..self.clone() }
    }

    /// Returns those of the scopes that `keep` picks. The copy of the index is shared.
    pub fn only(&self, keep: impl Fn(&Scope) -> bool) -> Self {
        let places = self.places.iter().filter(|place| keep(&place.scope)).cloned().collect();
        Self { places, ..self.clone() }
    }

    /// As [`Admin::scopes`]. One that has been dropped is left out.
    pub fn scopes(&self) -> Result<Vec<ScopeInfo>> {
        self.store.read(|rows| {
            let view = View::new(rows, &self.places, self.store.now())?;
            let describe = |slot| admin::describe(rows, &view.places[slot], view.now);
            view.slots(None).into_iter().map(describe).collect()
        })
    }

    /// As [`Admin::get`], but it finds no proposal.
    pub fn get(&self, id: impl Into<Id>) -> Result<Record> {
        self.store.read(|rows| admin::version(rows, &self.places, &id.into(), self.store.now()))
    }

    /// Outlines what [`Admin::history`] would return.
    pub fn outline(&self, id: impl Into<Id>) -> Result<Outline> {
        Outline::across(&self.store, &self.places, &id.into())
    }

    /// As [`Admin::recall`], whatever the filter's kind of scope.
    pub fn recall(&self, query: impl Into<Query>) -> Result<Vec<Hit>> {
        let query = self.store.with_meaning(query);
        let index = lock(&self.index).clone();
        self.store.read(|rows| {
            let mut view = View::new(rows, &self.places, self.store.now())?;
            view.resident = Some(&index);
            attention::recall_by_scope(&view, &query)
        })
    }

    /// Copies these scopes' word indexes into memory. Later searches find the same, and read only
    /// the scopes that have changed since.
    pub fn load_index(&self) -> Result<()> {
        let index = self.store.read(|rows| {
            let view = View::new(rows, &self.places, self.store.now())?;
            let scopes = view.log_ends(&view.slots(None));
            let partitions: Vec<_> = scopes.iter().map(|(partition, _)| *partition).collect();
            view.read_index(&partitions, |rows| Resident::load(rows, &scopes))
        })?;
        *lock(&self.index) = Arc::new(index);
        Ok(())
    }
}
