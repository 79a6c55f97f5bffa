//! What a program needs to give memcore to coding agents: identity from git, who is calling, the
//! state of sessions, each client's hooks and settings, and an MCP server.
//!
//! Every rule about what a model is shown is in [`memcore::agent`]. A [`Client`] only translates.
//!
//! ```no_run
//! use memcore::Store;
//!
//! let identity = memcore_host::identity_from_git(".")?.agent("reviewer");
//! let memory = Store::open(Store::default_location()?)?.memory(identity)?;
//! # Ok::<(), memcore::Error>(())
//! ```
//!
//! # Stability
//!
//! Only [`identity_from_git`] is promised. The rest follows the clients that it serves, and any
//! release may change it.

// Each module imports only from those above it.
mod failure;

mod json;

mod program;

mod git;

mod branches;

mod workspace;

mod finished;

mod options;

mod state;

pub mod diagnostics;

pub mod team;

mod context;

pub mod sessions;

mod findings;

mod client;

pub mod clients;

mod instructions;

mod checkout;

mod explain;

mod caller;

pub mod remote;

pub mod hook;

#[cfg(feature = "mcp")]
pub mod mcp;

pub use caller::Caller;
pub use checkout::Checkout;
pub use client::{Client, FileChange, HookInput, InitOptions, MemoryFolder};
pub use context::ModelContext;
pub use explain::{Explained, why};
pub use findings::{Check, Finding, Findings, Note, Verdict};
pub use finished::FinishedBranch;
pub use git::Repository;
pub use options::{Access, Options, Who, identity_from_git};
pub use program::{own_path, program_path};
pub use workspace::Workspace;
