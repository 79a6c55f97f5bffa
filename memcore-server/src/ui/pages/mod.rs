//! The pages. Each gathers what its template shows.

pub mod concerns;
pub mod edit;
pub mod fact;
mod names;
pub mod notes;
pub mod overview;
mod readers;
pub mod sessions;
pub mod trial;
