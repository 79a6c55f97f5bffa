//! Bringing a store up to this version's format.

use serde::Serialize;

use super::Admin;
use crate::api::catch_panic;
use crate::ledger::admin;
use crate::model::Result;
use crate::storage::FORMAT;

/// What [`Admin::upgrade`] did.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct UpgradeReport {
    /// The format that the store had. It equals `format` if the store was up to date.
    pub previous_format: u64,
    /// The format that it has now.
    pub format: u64,
}

impl Admin {
    /// Brings the store up to this version's format, and rebuilds any search index that another
    /// version made. It is safe to repeat, to interrupt, and to run beside other clients.
    ///
    /// A version that knows only the earlier format refuses the store from then on. So PostgreSQL,
    /// which other machines may share, is upgraded only by this call. A folder needs none, because
    /// its first write upgrades it.
    ///
    /// # Errors
    /// On PostgreSQL, `Denied` unless the role may update the table `about`, as its owner may.
    pub fn upgrade(&self) -> Result<UpgradeReport> {
        let previous_format = catch_panic(|| self.store.storage().upgrade())?;
        for partition in self.store.read(|rows| rows.partitions())? {
            if !self.store.read(|rows| admin::are_indexes_current(rows, partition))? {
                self.store.write(|commit| admin::upgrade_index(commit, partition))?;
            }
        }
        Ok(UpgradeReport { previous_format, format: FORMAT })
    }

    /// Returns false if the store still has an earlier format.
    pub(crate) fn is_upgraded(&self) -> Result<bool> {
        self.store.read(|rows| Ok(rows.format()? == FORMAT))
    }
}

#[cfg(test)]
mod tests;
