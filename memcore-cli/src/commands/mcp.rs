//! Serving memory over MCP.

use clap::Args;

use crate::context::Context;
use crate::failure::Outcome;

/// Serve memory to an MCP client, on standard input and output
///
/// Under Claude Code, the hooks say who is calling. For any other client, name the caller with
/// --agent, --session or both.
#[derive(Args)]
pub struct Mcp {}

impl Mcp {
    pub fn run(self, context: &Context) -> Outcome {
        Ok(memcore_host::mcp::serve(&context.options.for_host(), &context.cwd, &context.caller)?)
    }
}
