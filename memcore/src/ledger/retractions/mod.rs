//! Retracted claims: the index that each commit keeps of them, and what a view finds with it.
//!
//! The index only suggests edits. Whether a text runs against one is worked out from the records.

mod edits;
mod index;
mod lookup;
mod standing;

pub(super) use edits::read_bases_ahead;
pub(super) use index::{catch_up, check, dependents, rebuild, rebuild_for};
pub(crate) use lookup::{Reach, Shelves};
pub use standing::Correction;
pub(crate) use standing::{Relapse, Relapses};
