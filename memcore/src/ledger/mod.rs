//! The record of what is known: the write gate, commits, logs and supersession.

mod actor;
mod agenda;
mod checks;
mod commit;
mod correct;
mod derive;
pub(crate) mod gate;
mod glance;
mod history;
mod log;
mod paths;
mod plan;
mod promote;
pub(crate) mod root;
mod sides;
mod tables;
mod view;

pub(crate) use actor::{Actor, Place};
pub(crate) use agenda::Topic;
pub(crate) use checks::{Check, Note};
pub(crate) use commit::{Clock, Commit, Seed};
pub(crate) use gate::Request;
pub use promote::Promotion;
pub(crate) use view::{Address, Found, View};
