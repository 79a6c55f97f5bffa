//! Tests through the public API, in one binary so that they link once.

mod advice;
mod bad_input;
mod child;
mod concurrency;
mod crash;
mod damage;
mod delivery;
mod erasure;
mod export;
mod feed;
mod freshness;
mod frozen;
mod grants;
mod import;
mod layers;
mod limits;
mod merge;
mod model;
mod non_interference;
mod overlays;
#[cfg(all(feature = "postgres", unix))]
mod postgres;
mod promotion;
mod recall;
mod records;
mod revert;
mod review;
mod saved_files;
mod scopes;
mod secrets;
mod seeded;
mod store;
mod support;
mod tool;
mod transactions;
mod upkeep;
