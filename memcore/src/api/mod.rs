//! The handles that programs hold.

mod admin;
mod advised;
mod concerns;
mod count;
mod feed;
pub(crate) mod for_models;
mod history;
mod items;
mod meaning;
mod memory;
mod past;
mod recall;
mod sharing;
mod store;
mod transaction;
mod verbs;

pub use admin::{Admin, Among, Dump, Embed, EmbedReport, UpgradeReport};
pub use advised::Advised;
pub use feed::Feed;
pub use history::Outline;
pub use memory::Memory;
pub use past::Past;
pub use sharing::Visit;
pub(crate) use store::catch_panic;
pub use store::{Store, StoreOptions};
pub use transaction::Transaction;
