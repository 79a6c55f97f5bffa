//! memcore over HTTP, for callers that must not hold the store.
//!
//! A [`Server`] keeps no state and holds no rule. What a token may do is decided by
//! [`memcore::Bearer`], from the table of operations.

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

pub use hosts::{Foreign, Hosts};
pub use limits::Limits;
pub use listener::{Listener, Stop};
pub use server::{Server, Settings};

pub mod ui;
