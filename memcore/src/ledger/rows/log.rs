//! A scope's log: append-only, hash-chained, and free of content.

use serde::{Deserialize, Serialize};

use super::keys::Part;
use super::tables::{Base, for_each_entry, missing};
use crate::ledger::{Dismissal, Seq, Synced};
use crate::model::codec::{Codec, codec_enum, codec_struct};
use crate::model::{Author, CommitId, Digest, FactId, GrantId, RecordId, Result, Scope, Timestamp};
use crate::policy::rules::Policy;
use crate::storage::{Partition, Reader};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) time: Timestamp,
    pub(crate) commit: CommitId,
    pub(crate) actor: Author,
    pub(crate) action: Action,
}

codec_struct!(Entry { time, commit, actor, action });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    /// The record stored under this entry became the head of each fact in `heads`, its own first.
    /// `alias` is the id that it had before its commit, which keeps working.
    Wrote {
        record: RecordId,
        alias: Option<RecordId>,
        heads: Vec<Claim>,
    },
    /// These facts were withdrawn from the scope. The record's own fact comes first.
    Withdrew {
        record: RecordId,
        facts: Vec<FactId>,
    },
    /// A confirmation or a dispute. The note under this entry has the reason or the file hashes.
    Checked {
        record: RecordId,
        fact: FactId,
        holds: bool,
    },
    /// The fact's last check was reverted.
    Unchecked {
        fact: FactId,
    },
    Proposed {
        proposal: RecordId,
        facts: Vec<FactId>,
    },
    Decided {
        proposal: RecordId,
        facts: Vec<FactId>,
        decision: Decision,
    },
    Granted {
        grant: GrantId,
        to: Scope,
        expires: Timestamp,
    },
    /// This scope's agent was granted another scope.
    Invited {
        grant: GrantId,
        scope: Scope,
    },
    Revoked {
        grant: GrantId,
    },
    Visited {
        grant: GrantId,
    },
    Ruled {
        policy: Policy,
    },
    /// The records under these entries lost their content, and these facts, if any, have ended.
    Erased {
        facts: Vec<FactId>,
        records: Vec<Seq>,
    },
    /// What a sync with a folder keeps track of.
    Synced {
        change: Synced,
    },
    Dismissed {
        dismissal: Dismissal,
    },
    /// The scope's dismissal of this concern was reverted.
    Undismissed {
        concern: String,
    },
}

codec_enum!(Action {
    1 => Wrote { record, alias, heads },
    2 => Withdrew { record, facts },
    3 => Checked { record, fact, holds },
    4 => Unchecked { fact },
    5 => Proposed { proposal, facts },
    6 => Decided { proposal, facts, decision },
    7 => Granted { grant, to, expires },
    8 => Invited { grant, scope },
    9 => Revoked { grant },
    10 => Visited { grant },
    11 => Ruled { policy },
    12 => Erased { facts, records },
    20 => Synced { change },
    13 => Dismissed { dismissal },
    14 => Undismissed { concern },
});

impl Action {
    /// Returns true if this action changes what reads of the scope return.
    pub(in crate::ledger) fn changes_records(&self) -> bool {
        matches!(
            self,
            Self::Wrote { .. }
                | Self::Withdrew { .. }
                | Self::Checked { .. }
                | Self::Unchecked { .. }
                | Self::Synced { change: Synced::Diverged { .. } }
                | Self::Erased { .. }
        )
    }

    /// Returns the facts that this action affects.
    pub(in crate::ledger) fn facts(&self) -> Vec<FactId> {
        match self {
            Self::Wrote { heads, .. } => heads.iter().map(|claim| claim.fact).collect(),
            Self::Withdrew { facts, .. }
            | Self::Proposed { facts, .. }
            | Self::Decided { facts, .. }
            | Self::Erased { facts, .. } => facts.clone(),
            Self::Checked { fact, .. } | Self::Unchecked { fact } => vec![*fact],
            _ => Vec::new(),
        }
    }
}

/// How a proposal ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    Approved,
    Rejected,
    Withdrawn,
}

codec_enum!(Decision { 0 => Approved, 1 => Rejected, 2 => Withdrawn });

/// A fact that a record becomes the head of, and the records of that fact that it overlays.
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
        Self { hash: chained(previous, &entry), entry }
    }

    pub(in crate::ledger) fn follows(&self, previous: &Digest) -> bool {
        self.hash == chained(previous, &self.entry)
    }
}

fn chained(previous: &Digest, entry: &Entry) -> Digest {
    Digest::in_domain("memcore log 1", &[&previous.0, &entry.to_bytes()])
}

/// Returns the hash that a scope's first entry is chained to.
pub(crate) fn genesis(scope: &Scope) -> Digest {
    Digest::in_domain("memcore genesis 1", &[&scope.to_bytes()])
}

/// Visits a scope's entries in order.
pub(in crate::ledger) fn for_each(
    rows: &dyn Reader,
    partition: Partition,
    mut visit: impl FnMut(Seq, Link) -> Result<()>,
) -> Result<()> {
    for_each_entry(rows, partition, Part::Link, &mut |seq, link| {
        visit(seq, link.ok_or_else(|| missing("a log entry"))?)
    })
}
