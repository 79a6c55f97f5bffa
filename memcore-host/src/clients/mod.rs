//! The clients that memcore knows.

mod claude_code;

pub use claude_code::{ClaudeCode, PendingTasks};

use crate::client::Client;

/// Every client.
pub static ALL: &[&dyn Client] = &[&ClaudeCode];
