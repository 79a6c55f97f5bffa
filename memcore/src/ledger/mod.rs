//! The record of what is known: the write gate, commits, logs and supersession.

mod actor;
mod commit;
mod correct;
mod derive;
pub(crate) mod gate;
mod history;
mod log;
mod paths;
mod plan;
mod promote;
mod sides;
mod tables;
mod view;

pub(crate) use actor::{Actor, Place};
pub(crate) use commit::{Clock, Commit, Seed};
pub(crate) use gate::Request;
pub use promote::Promotion;
pub(crate) use view::View;
