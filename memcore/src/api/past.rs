//! Reads of an earlier time.

use super::Memory;
use crate::attention::{self, Hit};
use crate::ledger::{View, admin};
use crate::model::{Filter, Id, Record, Result, ScopeKind, Timestamp};
use crate::search::Query;

/// A view as it stood at some time, with each record's status as it was then. What has been erased
/// since stays erased.
#[derive(Clone, Copy, Debug)]
pub struct Past<'a> {
    pub(super) memory: &'a Memory,
    pub(super) time: Timestamp,
}

impl Past<'_> {
    /// As [`Memory::get`].
    pub fn get(&self, id: impl Into<Id>) -> Result<Record> {
        self.with_view(|view| Ok(view.get(&id.into())?.record))
    }

    /// As [`Memory::read`].
    pub fn read(&self, path: &str, scope: impl Into<Option<ScopeKind>>) -> Result<Record> {
        self.with_view(|view| view.read(path, self.memory.actor.slot_or_all(scope.into())?))
    }

    /// As [`Memory::list`].
    pub fn list(&self, filter: impl Into<Filter>) -> Result<Vec<Record>> {
        let filter = filter.into();
        self.with_view(|view| view.list(&filter, self.memory.actor.slot_or_all(filter.scope)?))
    }

    /// As [`Memory::recall`]. Each scope that has changed since is indexed again in memory, so
    /// this takes time in proportion to those scopes' logs.
    pub fn recall(&self, query: impl Into<Query>) -> Result<Vec<Hit>> {
        self.memory.with_view(|view| {
            let rows = admin::rewound(&view, self.time)?;
            let then = View::new(&rows, view.places, self.time)?.rewound(Some(self.time));
            attention::recall(&then, &self.memory.actor, &query.into())
        })
    }

    pub(super) fn with_view<T>(&self, read: impl FnOnce(View<'_>) -> Result<T>) -> Result<T> {
        self.memory.with_view(|view| read(view.rewound(Some(self.time))))
    }
}
