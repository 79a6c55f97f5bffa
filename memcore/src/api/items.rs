//! The upkeep of a program's items.

use super::Memory;
use crate::ledger::admin;
use crate::model::{Result, ScopeKind};

impl Memory {
    /// Erases every version of the items in `scope` whose time to live has passed, and returns how
    /// many items that was. It serves the Python package, and is no part of the API.
    #[doc(hidden)]
    pub fn sweep_items(&self, scope: ScopeKind) -> Result<usize> {
        let place = &self.actor.places[self.actor.slot(scope)?];
        // Most sweeps find nothing, and need not hold up the writers to learn that.
        if self.store.read(|rows| admin::expired_items(rows, place, self.store.now()))?.is_empty() {
            return Ok(0);
        }
        self.store.write(|commit| admin::sweep_items(commit, place))
    }
}
