//! The ledger: the write gate, commits, logs and supersession.

mod actor;
mod briefing_index;
mod checks;
mod commit;
mod correct;
mod derive;
pub(crate) mod evidence_files;
mod fact_heads;
pub(crate) mod gate;
pub(crate) mod grants;
mod history;
mod keys;
mod log;
pub(crate) mod merge;
pub(crate) mod operator;
mod path_conflicts;
mod paths;
mod plan;
mod prepared;
mod promote;
pub(crate) mod proposals;
mod record_summary;
pub(crate) mod rules;
mod secret_check;
mod tables;
mod view;

pub(crate) use actor::{Actor, Place};
pub(crate) use briefing_index::Topic;
pub(crate) use checks::{Check, Note};
pub(crate) use commit::{Clock, Commit, Seed};
pub(crate) use gate::Request;
pub use grants::{Grant, Terms};
pub use merge::{Change, ChangeKind, Merge, MergeReport, diff};
pub(crate) use paths::PathVersion;
pub(crate) use prepared::Prepared;
pub use promote::Promotion;
pub use proposals::Proposal;
pub(crate) use secret_check::without_secrets;
pub(crate) use view::{Address, LoadedRecord, View};
#[cfg(any(fuzzing, test))]
pub(crate) use {
    log::Link,
    tables::{Head, PathRow, RecordRow, State},
};
