//! Judges records: whether they still hold, whether they overlap, and which need a decision.

mod advice;
mod concerns;
mod costly;
mod duplicates;
mod freshness;
mod hits;
mod likeness;
mod overlaps;
mod relapses;
mod retraction;

pub(crate) use advice::{Finding, Resemblance, examine};
pub use concerns::{Concern, Survey};
pub(crate) use concerns::{by_id as concern_by_id, by_id_for_operator as concern_for_operator};
pub(crate) use concerns::{concerns, overlaps_among, retain_flagged, survey};
pub(crate) use costly::over_budget;
pub use duplicates::Duplicates;
pub(crate) use duplicates::duplicates;
use freshness::watched;
pub use freshness::{Freshness, FreshnessState};
pub(crate) use freshness::{freshness, freshness_of, needing_attention};
pub use hits::Hit;
pub(crate) use hits::{recall, recall_by_scope};
pub(crate) use overlaps::mark_overlaps;
pub(crate) use relapses::{
    Relapsing, copies, corrections_to, rank_corrections_first, relapsing_among,
};
