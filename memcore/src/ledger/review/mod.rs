//! Changes that wait for a reviewer, and the decisions on them.

pub(crate) mod proposals;
