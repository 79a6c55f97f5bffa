//! Counting records, on each handle that lists them.

use super::{Admin, Memory, Past, Transaction, Visit};
use crate::ledger::{Place, View};
use crate::model::{Filter, Result, Scope};

impl Memory {
    /// Returns how many records [`list`](Self::list) would return, without holding them all.
    ///
    /// # Errors
    /// As for [`list`](Self::list). `InvalidInput` if the filter has an order, a limit or `after`.
    pub fn count(&self, filter: impl Into<Filter>) -> Result<usize> {
        let filter = filter.into();
        self.with_view(|view| view.count(&filter, self.actor.slot_or_all(filter.scope)?))
    }
}

impl Past<'_> {
    /// As [`Memory::count`].
    pub fn count(&self, filter: impl Into<Filter>) -> Result<usize> {
        let filter = filter.into();
        self.with_view(|view| view.count(&filter, self.memory.actor.slot_or_all(filter.scope)?))
    }
}

impl Transaction {
    /// As [`Memory::count`]. The commit fails if any scope that it read has changed.
    pub fn count(&mut self, filter: impl Into<Filter>) -> Result<usize> {
        let filter = filter.into();
        self.read_whole_scopes(filter.scope, |view, actor| {
            view.count(&filter, actor.slot_or_all(filter.scope)?)
        })
    }
}

impl Visit {
    /// As [`Memory::count`].
    pub fn count(&self, filter: impl Into<Filter>) -> Result<usize> {
        let filter = filter.into();
        self.with_view(|view| view.count(&filter, self.guest.slot_or_all(filter.scope)?))
    }
}

impl Admin {
    /// Returns how many records [`list`](Self::list) would return.
    ///
    /// # Errors
    /// As for [`Memory::count`].
    pub fn count(&self, scope: &Scope, filter: impl Into<Filter>) -> Result<usize> {
        self.store.read(|rows| {
            View::new(rows, &[Place::of(scope)], self.store.now())?.count(&filter.into(), None)
        })
    }
}
