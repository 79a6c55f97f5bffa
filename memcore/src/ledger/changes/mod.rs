//! Every scope's log as one stream, which a program can follow from a cursor.
//!
//! The journal has a row for each scope that a commit wrote to or dropped. It is kept only once
//! somebody has asked for changes, so other stores pay nothing, and keep no dropped scope's name.

mod cursor;
mod journal;
mod reader;

pub(crate) use journal::{check, start};
pub(super) use journal::{collect, record, record_new};
pub(crate) use reader::read;
pub use reader::{Changes, Follow};
