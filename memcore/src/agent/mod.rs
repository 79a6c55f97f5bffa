//! What a model's session is shown, and the tools that it is given.

pub mod claude_code;
mod memory_tool;

pub use memory_tool::{Tool, ToolResult};
