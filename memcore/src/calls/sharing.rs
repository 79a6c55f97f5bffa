//! The operations that cross scopes: merges, review, grants and visits.

use super::table::family;
use crate::ledger::{Grant, Merge, MergeReport, Proposal, Terms};
use crate::model::{GrantId, Id, Record};

family! {
    /// Promotes all of the handle's branch into its workspace, or nothing.
    fn merge(; options: Merge) -> MergeReport,
    on [Memory], needs Write + Served,
    |memory| memory.merge(options);

    /// Returns the pending proposals that the handle may see, oldest first.
    fn proposals() -> Vec<Proposal>,
    on [Memory, Admin], needs Read + Served,
    |handle| handle.proposals();

    /// Approves a proposal, and returns the records written.
    fn approve(id: Id) -> Vec<Record>,
    on [Memory, Admin], needs Review + Served,
    |handle| handle.approve(id);

    /// Rejects a proposal.
    fn reject(id: Id, reason: Option<String>) -> (),
    on [Memory, Admin], needs Review + Served,
    |handle| handle.reject(id, &reason.unwrap_or_default());

    /// Lets another agent read a private scope, by visiting it.
    fn grant(; terms: Terms) -> Grant,
    on [Memory], needs Grant + Served,
    |memory| memory.grant(terms);

    /// Ends a grant at once.
    fn revoke(id: GrantId) -> (),
    on [Memory, Admin], needs Grant + Served,
    |handle| handle.revoke(id);

    /// Returns the active grants that the handle may see.
    fn grants() -> Vec<Grant>,
    on [Memory, Admin], needs Read + Served,
    |handle| handle.grants();

    /// Returns the grant that permits the visit.
    fn grant() -> &Grant,
    on [Visit], needs Read + Served,
    |visit| Ok(visit.grant());

    /// Returns the live record at a path in the visited scope.
    fn read(path: String) -> Record,
    on [Visit], needs Read + Served,
    |visit| visit.read(&path);
}
