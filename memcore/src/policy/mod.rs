//! Pure decisions about who may write what, where.

pub(crate) mod access;
pub(crate) mod rules;
pub(crate) mod secrets;
