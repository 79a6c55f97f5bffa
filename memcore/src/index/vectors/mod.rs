//! Vectors: the derived index by which records are found by their meaning, and the [`Embedder`]
//! that makes them.
//!
//! A scope has one shelf for each model. A shelf holds a byte for each dimension of each passage,
//! in blocks that a process reads once and keeps. A search compares the query with all of them.

mod calibration;
mod centre;
mod direction;
mod embedder;
pub(crate) mod inputs;
mod layout;
mod program;
mod shelf;
mod workers;
pub(crate) mod writer;

pub(crate) use calibration::Calibration;
pub(crate) use centre::Centred;
pub(crate) use direction::Direction;
pub use embedder::Embedder;
pub(crate) use embedder::Kind;
pub(crate) use layout::{Entry, calibration, entries, id_prefix, models};
pub(crate) use shelf::{Held, Likeness, Probe, Shelf};
pub(crate) use workers::Patience;
