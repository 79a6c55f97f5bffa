//! The operator's reads of scopes that the caller has already listed.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::Admin;
use super::governance::merger;
use crate::api::{Outline, Store, catch_panic};
use crate::attention::{self, Freshness, Hit};
use crate::index::Resident;
use crate::ledger::admin::{self, ScopeInfo};
use crate::ledger::{Actor, Commit, Merge, Place, Seed, Topic, View, ViewIndex, merge};
use crate::model::{Arrange, Author, Caller, Id, Identity, Record, Result, Scope, ScopeKind};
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
            let places = view.slots(None).into_iter().map(|slot| view.places[slot].clone());
            admin::describe(rows, &Vec::from_iter(places), view.now)
        })
    }

    /// Returns what a dry run of [`Admin::merge`] gives for each of the branches: how many changes
    /// and how many clashes.
    pub fn dry_merges(&self) -> Result<BTreeMap<Scope, Result<(usize, usize)>>> {
        let (mut outcomes, options) = (BTreeMap::new(), Merge::new().dry_run(true));
        if self.places.iter().all(|place| place.scope.kind() != ScopeKind::Branch) {
            return Ok(outcomes);
        }
        self.store.read(|rows| {
            let (fleets, mut branches) = (admin::fleets(rows)?, Vec::new());
            for Place { scope, .. } in self.places.iter() {
                if scope.kind() == ScopeKind::Branch {
                    branches.push((scope, merger(scope, &fleets)?));
                }
            }
            let needs = |(_, operator): &(&Scope, Actor)| {
                Vec::from_iter(operator.places.iter().flat_map(|it| it.partition.without_indexes()))
            };
            rows.for_each_preloaded(&branches, needs, |(branch, operator)| {
                let commit = &mut Commit::new(rows, self.store.now(), Seed::new()?);
                let report = catch_panic(|| merge::merge(commit, operator, &options));
                let counts = report.map(|it| (it.changes.len(), it.clashes.len()));
                outcomes.insert(Scope::clone(branch), counts);
                Ok(())
            })
        })?;
        Ok(outcomes)
    }

    /// Returns each scope's own records among those that need the attention of the identity that
    /// `over` gives for it, as in [`Memory::needing_attention`](crate::Memory::needing_attention).
    pub fn needing_attention(
        &self,
        over: impl Fn(&Scope) -> Identity,
    ) -> Result<Vec<(Record, Freshness)>> {
        let mut all = Vec::new();
        self.store.read(|rows| {
            let view = View::new(rows, &self.places, self.store.now())?;
            let (slots, mut watching) = (view.slots(None), Vec::new());
            let lists =
                rows.side_by_side(&slots, |slot| view.listed_under(*slot, Topic::Watched))?;
            for (slot, _) in slots.into_iter().zip(lists).filter(|(_, list)| !list.is_empty()) {
                let scope = &view.places[slot].scope;
                watching.push((scope, self.store.actor(over(scope))?));
            }
            watching.arrange_by_key(|(scope, _)| *scope);
            let needs = |(_, actor): &(&Scope, Actor)| {
                Vec::from_iter(actor.places.iter().map(|place| place.partition.all()))
            };
            rows.for_each_preloaded(&watching, needs, |(scope, actor)| {
                let own = View::new(rows, &actor.places, view.now)?;
                if let Some(slot) = ViewIndex::find(own.places, |place| place.scope == **scope) {
                    let found = attention::needing_attention(&own, actor, Some(slot))?;
                    all.extend(found.into_iter().rev());
                }
                Ok(())
            })
        })?;
        Ok(all)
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
