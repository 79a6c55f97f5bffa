//! What the targets share: a small store, and the properties that every answer must have.

mod properties;
mod world;

pub use properties::{assert_fenced, assert_presentable, assert_sound, tolerated};
pub use world::{CANARY, World, insider};

/// The JSON values among the input's lines.
pub fn json_lines(text: &str) -> Vec<serde_json::Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).take(12).collect()
}
