//! Indexes that a version may ignore. Each is kept by scope, under its own name.
//!
//! Such an index may lag behind the log, because a version that does not know it goes on writing.
//! So it records how far it has caught up, and its reader must cover the entries after that.

use crate::model::Result;
use crate::model::codec::Codec;
use crate::storage::{Key, Partition, Reader, Span, Staged, Table};

/// A derived feature. To add one, make a constant of it and list that in [`Self::KNOWN`] and in
/// `docs/format.md`. Erasing from a scope deletes the scope's rows of all of them, known or not.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DerivedIndex<'a> {
    pub(crate) name: &'a str,
    /// Covers everything that decides what the rows hold, such as a model's name.
    pub(crate) version: &'a str,
}

impl DerivedIndex<'_> {
    /// The indexes that `verify` checks and `reindex` starts afresh.
    pub(crate) const KNOWN: &'static [DerivedIndex<'static>] = &[
        DerivedIndex::USAGE,
        DerivedIndex::RETRACTIONS,
        DerivedIndex::FOLDERS,
        #[cfg(test)]
        DerivedIndex::EXAMPLE,
    ];

    pub(crate) const USAGE: DerivedIndex<'static> = DerivedIndex { name: "usage", version: "1" };

    pub(crate) const RETRACTIONS: DerivedIndex<'static> =
        DerivedIndex { name: "retractions", version: super::claims::VERSION };

    pub(crate) const FOLDERS: DerivedIndex<'static> =
        DerivedIndex { name: "folders", version: "1" };
    /// It is not among [`Self::KNOWN`], because only a model can make it again.
    pub(crate) const VECTORS: DerivedIndex<'static> =
        DerivedIndex { name: "vectors", version: "1" };

    #[cfg(test)]
    pub(crate) const EXAMPLE: DerivedIndex<'static> =
        DerivedIndex { name: "example", version: "1" };

    /// Returns the key of one of its rows. The empty key holds its version and progress.
    pub(crate) fn key(self, partition: Partition, own: &[u8]) -> Key {
        partition.key(Table::Indexes, &[&self.name.to_owned().to_bytes(), own])
    }

    /// Returns the span of its rows whose own keys start with `prefix`.
    pub(crate) fn span(self, partition: Partition, prefix: &[u8]) -> Span {
        partition.span(Table::Indexes, &[&self.name.to_owned().to_bytes(), prefix])
    }

    /// Returns the last position in the scope's log that the index covers. That is 0 if the scope
    /// has none of this version, and its rows must then not be read.
    pub(crate) fn caught_up(self, rows: &dyn Reader, partition: Partition) -> Result<u64> {
        Ok(self.covered_by(rows.load(self.key(partition, &[]))?))
    }

    /// Returns what [`Self::caught_up`] does, given the row with the empty key.
    pub(crate) fn covered_by(self, stamp: Option<(String, u64)>) -> u64 {
        stamp.filter(|(version, _)| version == self.version).map_or(0, |(_, seq)| seq)
    }

    /// Records that the index covers the log up to `seq`. Call it before staging the new rows,
    /// because it first deletes those of any other version.
    pub(crate) fn advance(
        self,
        rows: &mut Staged<'_>,
        partition: Partition,
        seq: u64,
    ) -> Result<()> {
        rows.reader().check_upgraded(&format!("the index {:?}", self.name))?;
        if self.caught_up(rows, partition)? == 0 {
            rows.delete_span(self.span(partition, &[]))?;
        }
        rows.put(self.key(partition, &[]), &(self.version.to_owned(), seq));
        Ok(())
    }

    /// Deletes the scope's rows of every such index, since any of them may hold erased text. It
    /// spares the vectors, from which an erased record's are taken out.
    pub(crate) fn delete_all(rows: &mut Staged<'_>, partition: Partition) -> Result<()> {
        let (all, spared) =
            (partition.span(Table::Indexes, &[]), Self::VECTORS.span(partition, &[]));
        rows.delete_span(Span::between(all.start, spared.start))?;
        rows.delete_span(Span::between(spared.end, all.end))
    }
}
