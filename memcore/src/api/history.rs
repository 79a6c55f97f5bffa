//! Long histories: a page at a time, or as an outline without the texts.

use std::collections::{BTreeMap, BTreeSet};

use super::{Admin, Memory, Store, Transaction, Visit};
use crate::ledger::{HistoryPage, Node, Place, View, admin};
use crate::model::{Id, Order, Record, Result};

impl Memory {
    /// Returns at most `limit` versions of [`history`](Self::history), oldest or newest first.
    /// `after` is the last version of the page before. Only the page's texts are read.
    ///
    /// ```
    /// # use memcore::{Identity, Order, Store};
    /// # let memory = Store::in_memory().memory(Identity::new().agent("a"))?;
    /// let first = memory.remember("The port is 80.")?;
    /// let second = memory.supersede(&first, "The port is 8080.")?;
    /// let page = memory.history_page(&first, Order::Newest, 1, None)?;
    /// assert_eq!(page[0].id(), second.id());
    /// let page = memory.history_page(&first, Order::Newest, 1, Some(second.id().into()))?;
    /// assert_eq!(page[0].id(), first.id());
    /// # Ok::<(), memcore::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`get`](Self::get), for either id. `InvalidInput` if the order is by path, or `after`
    /// is not in this history.
    pub fn history_page(
        &self,
        id: impl Into<Id>,
        order: Order,
        limit: usize,
        after: Option<Id>,
    ) -> Result<Vec<Record>> {
        self.with_view(|view| view.history(&id.into(), &HistoryPage { order, limit, after }))
    }

    /// Outlines a history.
    pub(crate) fn outline(&self, id: impl Into<Id>) -> Result<Outline> {
        let versions = self.with_view(|view| view.outline(&id.into()))?;
        let (store, places) = (self.store.clone(), self.actor.places.clone());
        Ok(Outline { versions, store, places, is_one_view: true })
    }
}

impl Transaction {
    /// As [`Memory::history_page`]. The commit fails if any scope in the view has changed.
    pub fn history_page(
        &mut self,
        id: impl Into<Id>,
        order: Order,
        limit: usize,
        after: Option<Id>,
    ) -> Result<Vec<Record>> {
        let page = HistoryPage { order, limit, after };
        self.read_whole_scopes(None, |view, _| view.history(&id.into(), &page))
    }
}

impl Visit {
    /// As [`Memory::history_page`].
    pub fn history_page(
        &self,
        id: impl Into<Id>,
        order: Order,
        limit: usize,
        after: Option<Id>,
    ) -> Result<Vec<Record>> {
        self.with_view(|view| view.history(&id.into(), &HistoryPage { order, limit, after }))
    }
}

impl Admin {
    /// Returns a page of [`history`](Self::history), as [`Memory::history_page`] does.
    ///
    /// # Errors
    /// As for that.
    pub fn history_page(
        &self,
        id: impl Into<Id>,
        order: Order,
        limit: usize,
        after: Option<Id>,
    ) -> Result<Vec<Record>> {
        let page = HistoryPage { order, limit, after };
        self.store.read(|rows| {
            let all = admin::everywhere(rows)?;
            admin::history(rows, &all.places, &id.into(), &page, self.store.now())
        })
    }

    /// Outlines a history in every scope.
    pub(crate) fn outline(&self, id: impl Into<Id>) -> Result<Outline> {
        let all = self.store.read(admin::everywhere)?;
        Outline::across(&self.store, &all.places, &id.into())
    }
}

/// How a fact's versions descend from each other, without their content.
pub struct Outline {
    /// Oldest first.
    pub versions: Vec<Node>,
    store: Store,
    places: Vec<Place>,
    /// Whether `places` are someone's view. If not, each version is as its own scope sees it.
    is_one_view: bool,
}

impl Outline {
    pub(super) fn across(store: &Store, places: &[Place], id: &Id) -> Result<Self> {
        store.read(|rows| {
            let places = admin::history_holders(rows, places, id, store.now())?;
            let versions = View::new(rows, &places, store.now())?.outline(id)?;
            Ok(Self { versions, store: store.clone(), places, is_one_view: false })
        })
    }

    /// Returns the position of the first version whose id starts so.
    pub fn position(&self, id: &str) -> Option<usize> {
        self.versions.iter().position(|it| !id.is_empty() && it.id.to_string().starts_with(id))
    }

    /// Returns the positions of the versions that [`Memory::history_page`] would return.
    pub fn page(&self, order: Order, limit: usize, after: Option<Id>) -> Result<Vec<usize>> {
        let position = |id: &Id| {
            let found = self.store.read(|rows| {
                Ok(View::new(rows, &self.places, self.store.now())?.find(id)?.record.id())
            })?;
            Ok(self.versions.iter().position(|it| it.id == found))
        };
        HistoryPage { order, limit, after }.positions(self.versions.len(), position)
    }

    /// Returns the versions at these positions, as they stand now.
    pub fn load(&self, positions: &[usize]) -> Result<Vec<Record>> {
        let now = self.store.now();
        self.store.read(|rows| {
            let view = View::new(rows, &self.places, now)?;
            rows.side_by_side(positions, |at| {
                let id = self.versions[*at].id.into();
                match self.is_one_view {
                    true => Ok(view.find(&id)?.record),
                    false => admin::version(rows, &self.places, &id, now),
                }
            })
        })
    }

    /// Returns the versions at these positions, each with the first of its parents.
    pub fn load_with_parents(&self, positions: &[usize]) -> Result<Vec<(Record, Option<Record>)>> {
        let parent = |at: &usize| self.versions[*at].parents.first();
        let wanted: BTreeSet<_> =
            positions.iter().chain(positions.iter().filter_map(parent)).collect();
        let wanted: Vec<_> = wanted.into_iter().copied().collect();
        let found: BTreeMap<_, _> = wanted.iter().zip(self.load(&wanted)?).collect();
        let pair = |at| (found[at].clone(), parent(at).map(|parent| found[parent].clone()));
        Ok(positions.iter().map(pair).collect())
    }

    /// Returns the version at this position, as it stands now.
    pub fn load_one(&self, position: usize) -> Result<Record> {
        Ok(self.load(&[position])?.remove(0))
    }
}
