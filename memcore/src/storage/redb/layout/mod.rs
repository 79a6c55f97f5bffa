//! The only code that knows how redb lays out its file. redb is pinned to one version for its sake,
//! and `tests` compares it with what redb really writes.

pub(super) mod header;
mod offsets;
pub(super) mod pages;
#[cfg(test)]
mod tests;
