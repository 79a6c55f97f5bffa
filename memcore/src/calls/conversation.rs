//! The operations of a conversation.

use serde_json::Value;

use super::table::family;
use crate::agent::memory_tool::ToolResult;
use crate::agent::{Event, Reply, ToolDefinition};

family! {
    /// Returns what the host should do about an event in the model's context.
    fn on(event: Event) -> Reply,
    on [Conversation], needs Read + Served,
    |conversation| conversation.on(event);

    /// Returns the tools to offer the model.
    fn tools() -> Vec<ToolDefinition>,
    on [Conversation], needs Read + Served,
    |conversation| Ok(conversation.tools());

    /// Runs one of those tools, or the Claude API's own `memory` tool.
    fn run(name: String, input: Value) -> ToolResult,
    on [Conversation], needs Write + Served,
    |conversation| Ok(conversation.run(&name, &input));

    /// Marks every later write as untrusted.
    fn distrust() -> (),
    on [Conversation], needs Read + Served,
    |conversation| {
        conversation.distrust();
        Ok(())
    };

    /// Returns a string from which the conversation can be resumed.
    fn state() -> String,
    on [Conversation], needs Read + Served,
    |conversation| Ok(conversation.state());
}
