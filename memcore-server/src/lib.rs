//! memcore over HTTP, for callers that must not hold the store.
//!
//! A [`Server`] keeps no state and holds no rule. What a token may do is decided by the library,
//! from the table of operations.
//!
//! # Stability
//!
//! The routes, headers and statuses stay. The Rust items serve the `memcore` command, and any
//! release may change them.

// Each module imports only from those above it.
mod hosts;

mod listener;

mod refusal;

mod limits;

mod headers;

mod description;

mod metrics;

mod admission;

mod calls;

mod changes;

mod mcp;

mod routes;

mod server;

pub use limits::Limits;
pub use listener::Stop;
pub use server::{Server, Settings};

pub mod ui;
