//! The ledger: the write gate, commits, logs and supersession. `docs/internals.md` draws its rules.

pub(crate) mod access;
pub(crate) mod admin;
pub(crate) mod changes;
pub(crate) mod grants;
pub(crate) mod plan;
mod read;
mod retractions;
mod review;
mod rows;
#[cfg(test)]
mod tests;
pub(crate) mod vectors;
mod write;

pub use grants::{Grant, Terms};
pub(crate) use plan::checks::{Check, Note};
pub(crate) use plan::dismissals::Dismissal;
pub use plan::merge::{Change, ChangeKind, Merge, MergeReport};
pub use plan::promote::Promotion;
pub(crate) use plan::verb::Verb;
pub(crate) use plan::{dismissals, evidence_files, merge};
pub(crate) use read::actor::{Actor, Place};
pub(crate) use read::history::HistoryPage;
pub use read::history::Node;
pub(crate) use read::paths::PathVersion;
pub(crate) use read::tracked::{Standing, Stated, Tracked};
pub(crate) use read::view::{Address, LoadedRecord, View};
pub(crate) use read::view_index::ViewIndex;
pub use retractions::Correction;
pub(crate) use retractions::{Reach, Relapse, Relapses, Shelves};
pub use review::proposals::Proposal;
pub(crate) use review::{decisions, proposals};
pub(crate) use rows::briefing_index::Topic;
pub(crate) use rows::seq::Seq;
pub(crate) use rows::synced::{Holding, Lineage, Nature, Synced};
#[cfg(any(fuzzing, test))]
pub(crate) use rows::{
    log::Link,
    tables::{Head, PathRow, RecordRow, State},
    texts::Delta,
};
pub(crate) use write::commit::{Clock, Commit, Seed, Work};
pub(crate) use write::prepared::Prepared;
pub(crate) use write::secret_check::without_secrets;
pub(crate) use write::{gate, rules};
