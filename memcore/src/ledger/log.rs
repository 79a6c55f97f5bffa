//! A scope's log: append-only, hash-chained, and free of content.

use serde::{Deserialize, Serialize};

use super::tables::Base;
use crate::model::codec::{Codec, codec_enum, codec_struct};
use crate::model::{Author, Digest, FactId, RecordId, Scope, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) time: Timestamp,
    pub(crate) actor: Author,
    pub(crate) action: Action,
}

codec_struct!(Entry { time, actor, action });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    /// The record stored under this entry became the head of each fact in `heads`, its own first.
    /// `alias` is the id that it had before its commit, which keeps working.
    Wrote { record: RecordId, alias: Option<RecordId>, heads: Vec<Claim> },
    /// The scope no longer speaks of these facts, the record's own first.
    Withdrew { record: RecordId, facts: Vec<FactId> },
    /// A confirmation or a dispute. The note under this entry says more.
    Checked { record: RecordId, fact: FactId, holds: bool },
}

codec_enum!(Action { 1 => Wrote { record, alias, heads }, 2 => Withdrew { record, facts }, 3 => Checked { record, fact, holds } });

/// A fact that a record speaks for, and what it overlays of that fact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) fact: FactId,
    pub(crate) bases: Vec<Base>,
}

codec_struct!(Claim { fact, bases });

/// An entry with the hash of the log up to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    #[serde(flatten)]
    pub(crate) entry: Entry,
    pub(crate) hash: Digest,
}

codec_struct!(Link { entry, hash });

impl Link {
    pub(crate) fn after(previous: &Digest, entry: Entry) -> Self {
        Self { hash: Digest::in_domain("memcore log 1", &[&previous.0, &entry.to_bytes()]), entry }
    }
}

/// What the first entry is chained to.
pub(crate) fn genesis(scope: &Scope) -> Digest {
    Digest::in_domain("memcore genesis 1", &[&scope.to_bytes()])
}
