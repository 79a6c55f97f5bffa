//! The only code that knows how redb lays out its file. redb is pinned to one version for its sake.

pub(super) mod header;
pub(super) mod pages;
