//! Memory for fleets of AI agents: private where it should be, shared in one copy, and never lost
//! to a concurrent write.
//!
//! A [`Store`] is a folder that many processes use at once, or with the `postgres` feature a schema
//! that many machines do. The host program binds an [`Identity`]
//! to a [`Memory`], which sees that identity's scopes and nothing else.
//!
//! ```
//! use memcore::{Draft, Filter, Identity, ScopeKind, Store};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let store = Store::open(folder.path())?;
//! let reviewer = store.memory(Identity::new().workspace("shop").agent("reviewer"))?;
//! let builder = store.memory(Identity::new().workspace("shop").agent("builder"))?;
//!
//! reviewer.remember("The builder skips the changelog.")?;
//! let fact = reviewer.remember(Draft::new("A restart strands every cursor.").scope(ScopeKind::Workspace))?;
//! builder.supersede(&fact, "Brokers survive a fleet restart.")?;
//!
//! let seen = builder.list(Filter::new())?;
//! assert_eq!(seen.len(), 1);
//! assert_eq!(seen[0].text(), "Brokers survive a fleet restart.");
//! # Ok::<(), memcore::Error>(())
//! ```
//!
//! # Stability
//!
//! Later versions add methods, fields and variants, and may raise [`limits`]. They remove nothing.
//!
//! Two dependencies are part of the API: `serde` 1 and [`serde_json`] 1, for metadata, the memory
//! tool's input and [`JsonCalls`]. A type's `Serialize` and `Deserialize` are the JSON of those
//! calls, and suit only formats that describe themselves. Their schemas come from [`operations`].
//! The `JsonSchema` implementations behind it are no part of the API, and may change or go.

// Each module imports only from those above it.
mod model;

mod policy;

mod storage;

mod index;

mod ledger;

mod search;

mod attention;

mod render;

mod feed;

mod api;

pub mod agent;

mod exchange;

mod calls;

#[doc(hidden)]
pub mod internal;

#[cfg(any(fuzzing, test))]
pub mod fuzzing;

pub use serde_json;

pub use agent::memory_tool::{Tool, ToolResult};
pub use api::{
    Admin, Advised, Embed, EmbedReport, Feed, Memory, Past, Store, StoreOptions, Transaction,
    UpgradeReport, Visit,
};
pub use attention::{Concern, Duplicates, Freshness, FreshnessState, Hit};
pub use calls::{JsonCalls, operations};
pub use exchange::{Directive, DirectiveKind, SyncOptions, SyncReport};
pub use exchange::{ExportReport, ImportReport, Skipped};
pub use feed::{Cue, Delivery, Eagerness, Notice};
pub use index::vectors::Embedder;
pub use ledger::admin::RemovalReport;
pub use ledger::admin::{
    EraseReport, Gc, GcReport, LogEntry, LogFilter, LogPosition, Problem, RevertReport,
    ScopeFilter, ScopeInfo, Verification,
};
pub use ledger::changes::{Changes, Follow};
pub use ledger::{
    Change, ChangeKind, Correction, Grant, Merge, MergeReport, Promotion, Proposal, Terms,
};
pub use model::{
    Author, Clash, ClashReason, ConcernKind, Draft, Error, ErrorKind, Evidence, FactId, Filter,
    GrantId, Id, Identity, Ids, Location, Origin, Record, RecordId, Resolution, Result, Scope,
    ScopeKind, Status, Timestamp, Trigger, TriggerKind, When, limits, printable,
};
pub use model::{ListPosition, NewToken, Order, Token, TokenTerms};
pub use policy::rules::{Mode, OnSecret, Policy, Reviewer};
pub use render::{Advice, AdviceKind, Budget, NoticeKind};
pub use search::Query;
