//! Which part of a list to return, and in what order.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, FactId, Id, Record, RecordId, Result, Scope, Timestamp, quoted};

/// The order of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// By the bytes of the path, and then the narrowest scope first.
    Path,
    /// The reverse of `oldest`.
    Newest,
    /// By when each was learned, and in one scope then by the order of writing.
    Oldest,
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "path" => Ok(Self::Path),
            "newest" => Ok(Self::Newest),
            "oldest" => Ok(Self::Oldest),
            _ => Err(Error::invalid(format!("{} is not an order", quoted(text)))
                .with_hint("use path, newest or oldest")),
        }
    }
}

/// The last record of the page before, or its id. The record keeps its place even if it has since
/// been erased, which an id cannot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ListPosition(pub(crate) Named);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a record that a list returned, or its id")]
pub(crate) enum Named {
    Id(Id),
    Record(Box<Listed>),
}

/// The fields of a record that give its place in a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Listed {
    pub(crate) id: RecordId,
    pub(crate) fact: FactId,
    pub(crate) scope: Scope,
    pub(crate) path: String,
    pub(crate) at: Timestamp,
    pub(crate) divergent: bool,
}

impl Listed {
    /// Returns `None` for a record without content, which is in no list.
    pub(crate) fn of(record: &Record) -> Option<Self> {
        record.has_content().then(|| Self {
            id: record.id(),
            fact: record.fact(),
            scope: record.scope().clone(),
            path: record.path().to_owned(),
            at: record.at(),
            divergent: record.divergent(),
        })
    }
}

impl From<&Record> for ListPosition {
    fn from(record: &Record) -> Self {
        let whole = |listed| Named::Record(Box::new(listed));
        Self(Listed::of(record).map_or_else(|| Named::Id(record.into()), whole))
    }
}

impl From<Id> for ListPosition {
    fn from(id: Id) -> Self {
        Self(Named::Id(id))
    }
}

/// The default is the whole list, by path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Page {
    pub(crate) order: Option<Order>,
    pub(crate) limit: Option<usize>,
    pub(crate) after: Option<ListPosition>,
}
