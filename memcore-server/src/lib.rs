//! memcore over HTTP, for callers that must not hold the store.

// Each module imports only from those above it.
mod hosts;

mod listener;

pub use hosts::{Foreign, Hosts};
pub use listener::{Listener, Stop};
