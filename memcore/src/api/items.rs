//! The folders and the upkeep of a program's items.

use super::{Memory, Transaction};
use crate::ledger::admin;
use crate::model::{Record, Result, ScopeKind};

impl Memory {
    /// Erases every version of the items in `scope` whose time to live has passed, and returns how
    /// many items that was.
    pub(crate) fn sweep_items(&self, scope: ScopeKind) -> Result<usize> {
        let place = &self.actor.places[self.actor.slot(scope)?];
        self.actor.caller.check_writes(&place.scope)?;
        // Most sweeps find nothing, and need not hold up the writers to learn that.
        if self.store.read(|rows| admin::expired_items(rows, place, self.store.now()))?.is_empty() {
            return Ok(0);
        }
        self.store.write(|commit| admin::sweep_items(commit, place))
    }
}

impl Transaction {
    /// Returns one item of each folder under `prefix`, by path, starting `after` the folder of a
    /// path. Folders that agree in `depth` names count as one.
    pub(crate) fn first_items(
        &mut self,
        scope: ScopeKind,
        prefix: &str,
        depth: usize,
        limit: usize,
        after: Option<&str>,
    ) -> Result<Vec<Record>> {
        self.read_whole_scopes(Some(scope), |view, actor| {
            view.first_items(actor.slot(scope)?, prefix, depth, limit, after)
        })
    }
}
