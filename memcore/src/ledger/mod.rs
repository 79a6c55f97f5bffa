//! The ledger: the write gate, commits, logs and supersession.

mod actor;
mod agenda;
mod checks;
mod commit;
mod correct;
mod derive;
pub(crate) mod gate;
mod glance;
pub(crate) mod grants;
mod history;
mod keys;
mod log;
pub(crate) mod merge;
mod obstacles;
pub(crate) mod operator;
mod paths;
mod plan;
mod prepared;
mod promote;
pub(crate) mod proposals;
pub(crate) mod root;
pub(crate) mod rules;
mod screen;
mod sides;
mod tables;
mod view;

pub(crate) use actor::{Actor, Place};
pub(crate) use agenda::Topic;
pub(crate) use checks::{Check, Note};
pub(crate) use commit::{Clock, Commit, Seed};
pub(crate) use gate::Request;
pub use grants::{Grant, Terms};
pub use merge::{Change, ChangeKind, Merge, MergeReport, diff};
pub(crate) use paths::PathVersion;
pub(crate) use prepared::Prepared;
pub use promote::Promotion;
pub use proposals::Proposal;
pub(crate) use screen::without_secrets;
pub(crate) use view::{Address, Found, View};
#[cfg(any(fuzzing, test))]
pub(crate) use {
    log::Link,
    tables::{Head, PathRow, RecordRow, State},
};
