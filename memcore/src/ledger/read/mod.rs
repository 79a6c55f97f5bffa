//! What one caller sees of the stored rows.

pub(super) mod actor;
pub(super) mod diff;
pub(super) mod fact_heads;
pub(super) mod history;
mod item_folders;
mod listing;
pub(super) mod paths;
mod record_summary;
pub(super) mod tracked;
pub(super) mod view;
pub(super) mod view_index;
mod view_rows;
mod walk;
