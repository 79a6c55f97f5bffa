//! The handles that programs hold.

mod feed;
mod memory;
mod past;
mod recall;
mod store;
mod transaction;

pub use feed::Feed;
pub use memory::Memory;
pub use past::Past;
pub(crate) use store::unpanicking;
pub use store::{Store, StoreOptions};
pub use transaction::Transaction;
