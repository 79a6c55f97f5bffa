//! What a scope remembers of its syncs with folders. It is logged, and holds no content.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::briefing_index::{BriefingRows, Topic};
use super::tables::{self, Head, HeadState};
use crate::ledger::{Place, Seq};
use crate::model::codec::{codec_enum, codec_struct};
use crate::model::{Arrange, FactId, Result, SyncId};
use crate::storage::{Key, Partition, Reader, Span, Staged, Table};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Synced {
    /// These are the names that the facts' heads have in folders. A fact with no head stands for a
    /// tombstone that has no record here.
    Named { facts: Vec<(FactId, Lineage)> },
    /// The folder has these files.
    Held { folder: SyncId, files: Vec<Holding> },
    /// Each group's facts are sides of one. This replaces the earlier groups.
    Diverged { groups: Vec<Vec<FactId>> },
}

codec_enum!(Synced { 0 => Named { facts }, 1 => Held { folder, files }, 2 => Diverged { groups } });

/// A version as folders know it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lineage {
    pub(crate) version: SyncId,
    /// Every version that it replaces, however indirectly, sorted.
    pub(crate) ancestors: Vec<SyncId>,
    pub(crate) nature: Nature,
}

codec_struct!(Lineage { version, ancestors, nature });

impl Lineage {
    pub(crate) fn new(
        version: SyncId,
        ancestors: impl IntoIterator<Item = SyncId>,
        nature: Nature,
    ) -> Self {
        let mut ancestors: Vec<_> = ancestors.into_iter().filter(|id| *id != version).collect();
        ancestors.arrange();
        ancestors.dedup();
        Self { version, ancestors, nature }
    }

    /// Returns the version and its ancestors.
    pub(crate) fn ids(&self) -> impl Iterator<Item = SyncId> {
        [self.version].into_iter().chain(self.ancestors.iter().copied())
    }

    pub(crate) fn is_a_note(&self) -> bool {
        matches!(self.nature, Nature::Note | Nature::Minor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Nature {
    Note,
    /// A note that only rewords the version before it.
    Minor,
    Forgotten,
    Erased,
    /// It has ended without being called wrong, as when it was promoted to a wider scope.
    Retired,
}

codec_enum!(Nature { 0 => Note, 1 => Minor, 2 => Forgotten, 3 => Erased, 4 => Retired });

/// The version of a fact that a folder last had.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holding {
    pub(crate) fact: FactId,
    pub(crate) version: SyncId,
    /// False if the file is still as someone edited it, and so does not name this version.
    pub(crate) is_stamped: bool,
}

codec_struct!(Holding { fact, version, is_stamped });

/// A lineage, and the log entry of the head that it was given to.
pub(in crate::ledger) struct NameRow {
    pub(in crate::ledger) fact: FactId,
    pub(in crate::ledger) entry: Seq,
    pub(in crate::ledger) lineage: Lineage,
}

codec_struct!(NameRow { fact, entry, lineage });

impl fmt::Display for Synced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { facts } => write!(f, "versions named: {}", facts.len()),
            Self::Held { files, .. } => write!(f, "files in step: {}", files.len()),
            Self::Diverged { groups } => write!(f, "divergent facts: {}", groups.len()),
        }
    }
}

impl Partition {
    pub(in crate::ledger) fn names(self, fact: &[u8]) -> Span {
        self.span(Table::Synced, &[&[1], fact])
    }

    pub(in crate::ledger) fn holdings(self, folder: SyncId) -> Span {
        self.span(Table::Synced, &[&[2], &folder.0])
    }

    pub(in crate::ledger) fn sides_key(self) -> Key {
        self.key(Table::Synced, &[&[3]])
    }
}

pub(super) fn is_a_side(rows: &dyn Reader, partition: Partition, fact: FactId) -> Result<bool> {
    let groups: Option<Vec<Vec<FactId>>> = rows.load(partition.sides_key())?;
    Ok(groups.iter().flatten().any(|group| group.contains(&fact)))
}

pub(super) fn derive(rows: &mut Staged<'_>, place: &Place, change: &Synced) -> Result<()> {
    let partition = place.partition;
    match change {
        Synced::Named { facts } => {
            let keys: Vec<_> = facts.iter().map(|(fact, _)| partition.head_key(fact)).collect();
            let heads = rows.reader().load_many::<Head>(&keys)?;
            for ((fact, lineage), head) in facts.iter().zip(heads) {
                let entry = head.map_or(Seq::MIN, |head| head.entry);
                let row = NameRow { fact: *fact, entry, lineage: lineage.clone() };
                rows.put(partition.key(Table::Synced, &[&[1], &fact.0]), &row);
            }
        }
        Synced::Held { folder, files } => {
            for file in files {
                rows.put(partition.key(Table::Synced, &[&[2], &folder.0, &file.fact.0]), file);
            }
        }
        Synced::Diverged { groups } if groups.is_empty() => rows.delete(partition.sides_key()),
        Synced::Diverged { groups } => {
            rows.put(partition.sides_key(), groups);
            let keys: Vec<_> = groups.iter().flatten().map(|it| partition.head_key(it)).collect();
            let heads = rows.reader().load_many::<Head>(&keys)?;
            for head in heads.iter().flatten().filter(|head| head.state == HeadState::Stated) {
                let row = tables::load_row(rows, place, head.seq)?;
                if let Some(body) = &row.body {
                    BriefingRows::of(partition, head.seq, &row.header, &body.fields)
                        .add(rows, Topic::Watched);
                }
            }
        }
    }
    Ok(())
}
