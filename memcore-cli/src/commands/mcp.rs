//! Serving memory over MCP.

use clap::Args;
use memcore_host::mcp::{self, Offer};

use crate::context::Context;
use crate::failure::Outcome;
use crate::launcher::Launcher;

/// Serve memory to an MCP client, on standard input and output
///
/// Under a client that `init` has set up, the hooks say who is calling. For any other, name the
/// caller with --agent, --session or both.
#[derive(Args)]
pub struct Mcp {
    #[command(flatten)]
    launcher: Launcher,
}

impl Mcp {
    pub fn run(self, context: &Context) -> Outcome {
        let offer = if !self.launcher.applies_in(&context.cwd) {
            Offer::Nothing
        } else if self.launcher.is_per_user() {
            Offer::OpenTools
        } else {
            Offer::Tools
        };
        Ok(mcp::serve(&context.options.for_host(), &context.cwd, &context.caller, offer)?)
    }
}
