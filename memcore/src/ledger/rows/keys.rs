//! Where each of a scope's rows is stored. `docs/format.md` lists them.

use crate::ledger::Seq;
use crate::model::{Digest, FactId, GrantId, RecordId, Timestamp};
use crate::storage::{Key, Partition, Table};

/// The rows that one position in the log may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(in crate::ledger) enum Part {
    Link = 0,
    Record = 1,
    Text = 2,
    Note = 3,
}

impl Partition {
    pub(crate) fn state_key(self) -> Key {
        self.key(Table::State, &[])
    }

    pub(in crate::ledger) fn entry_key(self, seq: Seq, part: Part) -> Key {
        self.key(Table::Entries, &[&seq.to_be_bytes(), &[part as u8]])
    }

    pub(crate) fn log_key(self, seq: Seq) -> Key {
        self.entry_key(seq, Part::Link)
    }

    pub(crate) fn record_key(self, seq: Seq) -> Key {
        self.entry_key(seq, Part::Record)
    }

    pub(crate) fn text_key(self, seq: Seq) -> Key {
        self.entry_key(seq, Part::Text)
    }

    pub(crate) fn delta_key(self, seq: Seq) -> Key {
        self.key(Table::Deltas, &[&seq.to_be_bytes()])
    }

    pub(crate) fn text_hash_key(self, hash: &Digest) -> Key {
        self.key(Table::TextHashes, &[&hash.0])
    }

    pub(crate) fn note_key(self, seq: Seq) -> Key {
        self.entry_key(seq, Part::Note)
    }

    pub(crate) fn check_key(self, fact: &FactId) -> Key {
        self.key(Table::Checks, &[&fact.0])
    }

    pub(crate) fn dismissal_key(self, concern: &str) -> Key {
        self.key(Table::Dismissals, &[concern.as_bytes()])
    }

    pub(crate) fn policy_key(self) -> Key {
        self.key(Table::Policy, &[])
    }

    pub(crate) fn allowed_secrets_key(self) -> Key {
        self.key(Table::AllowedSecrets, &[])
    }

    pub(crate) fn grant_key(self, id: &GrantId) -> Key {
        self.key(Table::Grants, &[&id.0])
    }

    pub(crate) fn invitation_key(self, id: &GrantId) -> Key {
        self.key(Table::Invitations, &[&id.0])
    }

    pub(crate) fn id_key(self, id: &RecordId) -> Key {
        self.key(Table::Ids, &[&id.0])
    }

    pub(crate) fn head_key(self, fact: &FactId) -> Key {
        self.key(Table::Heads, &[&fact.0])
    }

    /// Returns the key of a past head. It sorts after the key of the fact's current head.
    pub(crate) fn past_head_key(self, fact: &FactId, since: Timestamp, entry: Seq) -> Key {
        self.key(Table::Heads, &[&fact.0, &since.sort_key(), &entry.to_be_bytes()])
    }

    pub(crate) fn path_key(self, path: &str) -> Key {
        self.key(Table::Paths, &[path.as_bytes()])
    }

    pub(crate) fn past_path_key(self, path: &str, seq: Seq) -> Key {
        self.key(Table::PastPaths, &[path.as_bytes(), &[0], &seq.to_be_bytes()])
    }

    /// Returns the key that lists a current record whose text is stored under an earlier record.
    pub(crate) fn sharer_key(self, text_at: Seq, seq: Seq) -> Key {
        self.key(Table::Sharers, &[&text_at.to_be_bytes(), &seq.to_be_bytes()])
    }
}
