//! The kinds of concern, and the ids that name one.

use std::fmt;

use serde::Serialize;

use super::{Error, Id, Record, Result, Target, quoted};

/// What a [`Concern`](crate::Concern) is about. The kinds sort by urgency, the most urgent first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ConcernKind {
    /// A live note asserts what a correction removed.
    Relapse,
    /// A fact has competing versions in one view.
    Divergent,
    /// A note's evidence fails, or someone has disputed it.
    Stale,
    /// A change waits for a reviewer.
    Proposal,
    /// Two live notes, or a note and a line of instructions, are on one subject. They may repeat
    /// each other, conflict, or do neither.
    Overlap,
    /// A note should be checked again.
    Due,
    /// Notes are left in a branch or a session that has ended.
    Stranded,
}

impl ConcernKind {
    const ALL: [Self; 7] = [
        Self::Relapse,
        Self::Divergent,
        Self::Stale,
        Self::Proposal,
        Self::Overlap,
        Self::Due,
        Self::Stranded,
    ];

    /// Returns the name used in every interface, such as `overlap`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Relapse => "relapse",
            Self::Divergent => "divergent",
            Self::Stale => "stale",
            Self::Proposal => "proposal",
            Self::Overlap => "overlap",
            Self::Due => "due",
            Self::Stranded => "stranded",
        }
    }
}

impl fmt::Display for ConcernKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A concern's kind and the short ids of its records, as in `due-7b0e5c21d94f`. Since the id says
/// what it is about, one concern can be found without working out all the others.
pub(crate) struct ConcernId {
    pub(crate) kind: ConcernKind,
    pub(crate) records: Vec<Id>,
}

impl ConcernId {
    /// More than a view has sides of one fact.
    const MOST_RECORDS: usize = 256;

    pub(crate) fn spell(kind: ConcernKind, records: &[&Record]) -> String {
        records.iter().fold(kind.to_string(), |id, record| id + "-" + &record.id().short())
    }

    pub(crate) fn parse(id: &Id) -> Result<Self> {
        let text = id.to_string();
        let mut parts = text.split('-');
        let name = parts.next();
        let kind = ConcernKind::ALL.into_iter().find(|kind| Some(kind.as_str()) == name);
        let records: Vec<_> = parts.take(Self::MOST_RECORDS + 1).map(Id::from).collect();
        let is_record = |id: &Id| matches!(id.parse(), Ok(Target::Prefix(..)));
        match kind {
            Some(kind)
                if (1..=Self::MOST_RECORDS).contains(&records.len())
                    && records.iter().all(is_record) =>
            {
                Ok(Self { kind, records })
            }
            _ => Err(Error::invalid(format!("{} is not a concern's id", quoted(&text)))
                .with_hint("pass the whole id that the list of concerns gives")),
        }
    }
}
