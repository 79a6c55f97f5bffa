//! Tests through the public API, in one binary so that they link once.

mod advice;
mod bad_input;
mod child;
mod concurrency;
mod delivery;
mod erasure;
mod export;
mod feed;
mod freshness;
mod grants;
mod import;
mod merge;
mod non_interference;
mod overlays;
mod promotion;
mod recall;
mod records;
mod revert;
mod review;
mod scopes;
mod secrets;
mod store;
mod support;
mod tool;
mod transactions;
mod upkeep;
