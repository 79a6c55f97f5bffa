//! The write gate, and the commit that stores what the gate lets through.

pub(super) mod checked;
pub(super) mod commit;
pub(crate) mod gate;
pub(super) mod prepared;
pub(super) mod quota;
pub(crate) mod rules;
pub(super) mod secret_check;
mod trace;
