//! What a scope stores: its log, its records and the tables derived from them.

pub(super) mod briefing_index;
pub(super) mod derive;
pub(super) mod folder_index;
pub(super) mod keys;
pub(super) mod log;
pub(super) mod seq;
pub(super) mod synced;
pub(super) mod tables;
pub(super) mod texts;
