//! What only PostgreSQL has. The other modules run on it as well, through `Fixture`.

/// A new location on the shared server. Without one the test says so, and ends.
macro_rules! schema_or_skip {
    () => {
        match crate::support::new_schema() {
            Some(location) => location,
            None => return eprintln!("skipped: run `scripts/test postgres`"),
        }
    };
}

mod changes;
mod connecting;
mod copying;
mod distance;
mod faults;
mod locking;
mod paging;
pub mod relay;
pub mod server;
mod upkeep;
