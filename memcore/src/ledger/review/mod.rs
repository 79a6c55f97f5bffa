//! Changes that wait for a reviewer, and the decisions on them.

pub(crate) mod decisions;
pub(crate) mod proposals;
