//! Operator-only actions, which work across scopes and on their history.

mod audit;
mod dump;
mod erase;
mod gc;
mod indexes;
mod log_page;
mod rebuild;
mod revert;
mod scope_filter;
mod scopes;
mod sweep;
mod users;
mod verify;

pub(crate) use audit::log;
pub use audit::{LogEntry, LogFilter};
pub(crate) use dump::{Dump, dump};
pub use erase::EraseReport;
pub(crate) use erase::erase;
pub(crate) use gc::gc;
pub use gc::{Gc, GcReport};
pub(super) use indexes::settle_index;
pub(crate) use indexes::{are_indexes_current, reindex, upgrade_index, upgrade_indexes};
pub use log_page::LogPosition;
use rebuild::rebuild;
pub use revert::RevertReport;
pub(crate) use revert::{revert, revert_all};
pub use scope_filter::ScopeFilter;
pub use scopes::ScopeInfo;
pub(crate) use scopes::{describe, drop_scopes, everywhere, holding, places, states};
pub(crate) use sweep::{expired_items, sweep_items};
pub use users::RemovalReport;
pub(crate) use users::User;
pub use verify::{Problem, Verification};
pub(crate) use verify::{verify, verify_copy};
