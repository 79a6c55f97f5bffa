//! Tests through the public API, in one binary so that they link once.

mod bad_input;
mod child;
mod concurrency;
mod delivery;
mod export;
mod import;
mod non_interference;
mod overlays;
mod promotion;
mod records;
mod scopes;
mod store;
mod support;
mod tool;
mod transactions;
