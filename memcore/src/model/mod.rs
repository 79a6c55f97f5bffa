//! Plain values: identities, scopes, paths, records and their limits.

mod clash;
pub(crate) mod codec;
mod content;
mod draft;
mod error;
mod evidence;
mod filter;
pub(crate) mod frontmatter;
mod headline;
mod id;
mod identity;
pub mod limits;
mod location;
mod metadata;
mod path;
mod record;
mod scope;
mod timestamp;
mod trigger;
mod version;
mod visible;

pub use clash::{Clash, ClashReason, Resolution};
pub(crate) use content::{Content, Encoding, Fields, Inherited};
pub use draft::Draft;
pub(crate) use error::quoted;
pub use error::{Error, ErrorKind, Result, cause_and_step};
pub use evidence::Evidence;
pub use filter::Filter;
pub(crate) use headline::{headline, one_line};
pub(crate) use id::{CommitId, Digest, Partition, Salt, Target, random_bytes};
pub use id::{FactId, GrantId, Id, Ids, RecordId};
pub use identity::Identity;
pub(crate) use identity::{Caller, DEFAULT_USER, check_name};
pub use location::Location;
#[cfg(feature = "postgres")]
pub(crate) use location::Url;
pub(crate) use metadata::Metadata;
pub(crate) use path::RecordPath;
pub use record::{Record, Status};
pub use scope::{Scope, ScopeKind};
pub use timestamp::{Timestamp, When, counted_back};
pub use trigger::{Trigger, TriggerKind};
pub use version::{Author, Origin};
pub(crate) use version::{Body, DumpedOrigin, Header, Version};
pub(crate) use visible::escape_hidden;
pub use visible::printable;
