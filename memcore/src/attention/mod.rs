//! Judges records: whether they still hold, and whether they repeat or contradict each other.

mod advice;
mod costly;
mod duplicates;
mod freshness;
mod hits;
mod likeness;
mod retraction;

pub(crate) use advice::{Finding, Resemblance, examine};
pub(crate) use costly::over_budget;
pub use duplicates::Duplicates;
pub(crate) use duplicates::duplicates;
pub use freshness::{Freshness, FreshnessState};
pub(crate) use freshness::{freshness, freshness_of, needing_attention};
pub use hits::Hit;
pub(crate) use hits::recall;
