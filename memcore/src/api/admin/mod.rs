//! The operator's handle.

mod among;
mod changes;
mod concerns;
mod embed;
mod governance;
mod recall;
mod tokens;
mod upgrade;
mod upkeep;
mod users;

use std::collections::BTreeMap;

pub use self::among::Among;
pub use self::embed::{Embed, EmbedReport};
pub use self::upgrade::UpgradeReport;
pub use self::upkeep::Dump;
use std::time::Duration;

use super::{Memory, Store, catch_panic};
use crate::attention::{self, Duplicates};
use crate::ledger::admin::{self, LogEntry, LogFilter, ScopeFilter, ScopeInfo};
use crate::ledger::{Place, View, ViewIndex, proposals};
use crate::model::{Arrange, Author, Filter, Id, Identity, Order, Record, Result, Scope};

/// The operator's handle, and the only way across scopes. Never give one to model-facing code.
///
/// It names a scope by a [`Scope`], from [`scopes`](Self::scopes), a record, or
/// [`Identity::scope`](crate::Identity::scope).
#[derive(Clone, Debug)]
pub struct Admin {
    pub(super) store: Store,
}

impl Store {
    /// Returns the operator's handle, which sees every scope.
    pub fn admin(&self) -> Admin {
        Admin { store: self.clone() }
    }
}

impl Admin {
    /// Returns every scope that has been written to, with counts and sizes.
    ///
    /// # Errors
    /// Only if the store cannot be read. The same holds for each method that lists no errors.
    pub fn scopes(&self) -> Result<Vec<ScopeInfo>> {
        self.scopes_matching(ScopeFilter::new())
    }

    /// Returns a page of the scopes that match the filter, narrower kinds first and then by their
    /// names. Only those returned are counted.
    ///
    /// # Errors
    /// `InvalidInput` if a name is malformed.
    pub fn scopes_matching(&self, filter: ScopeFilter) -> Result<Vec<ScopeInfo>> {
        self.store.read(|rows| admin::describe(rows, &filter.places(rows)?, self.store.now()))
    }

    /// Returns a handle with `identity`'s view that writes as the operator. Policies do not apply
    /// to it, so it can change a read-only scope. Secrets are still refused. Its records and log
    /// entries name the identity's user, and are marked as the operator's.
    ///
    /// # Errors
    /// As for [`Store::memory`], except that it needs no user on PostgreSQL.
    pub fn memory(&self, identity: Identity) -> Result<Memory> {
        let mut actor = self.store.actor(identity)?;
        actor.caller.author = Author::operator_for(&actor.caller.author.user);
        Ok(Memory::new(self.store.clone(), actor))
    }

    /// Returns one scope's live records, as [`Memory::list`] does.
    pub fn list(&self, scope: &Scope, filter: impl Into<Filter>) -> Result<Vec<Record>> {
        self.store.read(|rows| {
            View::new(rows, &[Place::of(scope)], self.store.now())?.list(&filter.into(), None)
        })
    }

    /// Returns the record or proposal with this id, as seen from its own scope with no narrower
    /// scope in view.
    ///
    /// # Errors
    /// `NotFound` if no scope has it.
    pub fn get(&self, id: impl Into<Id>) -> Result<Record> {
        let id = id.into();
        let now = self.store.now();
        self.store.read(|rows| {
            proposals::get_or_proposed(
                &View::new(rows, &admin::holding(rows, &id, now)?.places, now)?,
                &Author::operator(),
                &id,
            )
        })
    }

    /// Returns every version of this record's fact in every scope, oldest first.
    ///
    /// # Errors
    /// `NotFound` if no scope has it.
    pub fn history(&self, id: impl Into<Id>) -> Result<Vec<Record>> {
        self.history_page(id, Order::Oldest, usize::MAX, None)
    }

    /// Returns who has a transaction open, oldest first, and for how long if that is known.
    pub(crate) fn open_transactions(&self) -> Result<Vec<(String, Option<Duration>)>> {
        let all = catch_panic(|| self.store.storage().open_transactions(self.store.now()))?;
        Ok(all.into_iter().map(|it| (it.holder, it.age)).collect())
    }

    /// Returns the log entries that match the filter: who did what, and when. They come oldest
    /// first, unless the filter has another order.
    ///
    /// # Errors
    /// `InvalidInput` if a name is malformed, or the order is by path.
    pub fn log(&self, filter: LogFilter) -> Result<Vec<LogEntry>> {
        self.store.read(|rows| admin::log(rows, &filter))
    }

    /// Finds near-identical facts in the private scopes of several agents of one workspace, or of
    /// one user outside any. Those that agree are candidates to promote.
    pub fn duplicates(&self) -> Result<Vec<Duplicates>> {
        self.store.read(|rows| {
            let mut groups: BTreeMap<_, Vec<Record>> = BTreeMap::new();
            let mut private = admin::places(rows)?;
            private.retain(|place| !place.scope.kind().is_shared());
            rows.for_each_preloaded(
                &private,
                |place| place.partition.without_indexes(),
                |place| {
                    let group =
                        place.scope.workspace.clone().ok_or_else(|| place.scope.user.clone());
                    let view = View::new(rows, std::slice::from_ref(place), self.store.now())?;
                    let mut records = view.live_in(ViewIndex::FIRST)?;
                    records.arrange_by(|one, other| one.path().cmp(other.path()));
                    groups.entry(group).or_default().extend(records);
                    Ok(())
                },
            )?;
            Ok(groups.into_values().flat_map(attention::duplicates).collect())
        })
    }
}
