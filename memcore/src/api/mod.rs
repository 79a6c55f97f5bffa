//! The handles that programs hold.

mod memory;
mod past;
mod store;
mod transaction;

pub use memory::Memory;
pub use past::Past;
pub(crate) use store::unpanicking;
pub use store::{Store, StoreOptions};
pub use transaction::Transaction;
