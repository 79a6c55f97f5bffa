//! Keeps the indexes usable, whichever version of memcore made them.

use super::rebuild::rebuild;
use crate::index::{self, DerivedIndex};
use crate::ledger::rows::folder_index;
use crate::ledger::rows::tables::State;
use crate::ledger::{Commit, Place, View, retractions, vectors};
use crate::model::{Error, ErrorKind, Result};
use crate::storage::{Partition, Reader, Staged};

impl View<'_> {
    /// Runs `read` on the word indexes of these scopes. One that another tokeniser made is first
    /// built again in memory, so the answer is right and nothing is written.
    pub(crate) fn read_index<T>(
        &self,
        partitions: &[Partition],
        read: impl Fn(&dyn Reader) -> Result<T>,
    ) -> Result<T> {
        match read(self.rows()) {
            Err(error) if error.kind() == ErrorKind::UnsupportedFormat => {
                let mut rebuilt = Staged::new(self.rows());
                partitions.iter().try_for_each(|scope| refresh_index(&mut rebuilt, *scope))?;
                read(&rebuilt)
            }
            outcome => outcome,
        }
    }
}

/// Returns true if [`upgrade_index`] has nothing to do.
pub(crate) fn are_indexes_current(rows: &dyn Reader, partition: Partition) -> Result<bool> {
    let entries = rows.load::<State>(partition.state_key())?.map_or(0, |state| state.entries.0);
    Ok(index::is_current(rows, partition)?
        && DerivedIndex::FOLDERS.caught_up(rows, partition)? >= entries
        && DerivedIndex::RETRACTIONS.caught_up(rows, partition)? >= entries)
}

/// Rebuilds the scope's word index if another tokeniser made it, and indexes its retractions.
pub(crate) fn upgrade_index(commit: &mut Commit<'_>, partition: Partition) -> Result<()> {
    refresh_index(&mut commit.rows, partition)?;
    folder_index::catch_up(&mut commit.rows, partition)?;
    retractions::catch_up(&mut commit.rows, partition)
}

/// Rebuilds every scope's indexes, if the commit changes anything and so upgrades its folder.
/// Otherwise each read of a scope that is seldom written to would index it again.
pub(crate) fn upgrade_indexes(commit: &mut Commit<'_>) -> Result<()> {
    if commit.rows.has_changes() {
        for partition in commit.rows.reader().partitions()? {
            match upgrade_index(commit, partition) {
                // Damage in one scope must not stop a write to another.
                Err(error) if error.kind() == ErrorKind::Corrupt => {}
                outcome => outcome?,
            }
        }
    }
    Ok(())
}

fn refresh_index(rows: &mut Staged<'_>, partition: Partition) -> Result<()> {
    if index::is_current(rows, partition)? {
        return Ok(());
    }
    let state: Option<State> = rows.reader().load(partition.state_key())?;
    let state = state.ok_or_else(|| Error::corrupt("a scope has an index and no name"))?;
    rebuild(rows, &Place::of(&state.scope))
}

/// Brings the indexes of a scope that a commit wrote to into order. Call it once a commit.
pub(crate) fn settle_index(rows: &mut Staged<'_>, partition: Partition) -> Result<()> {
    refresh_index(rows, partition)?;
    index::fold(rows, partition)?;
    folder_index::catch_up(rows, partition)?;
    retractions::catch_up(rows, partition)
}

/// Rebuilds a scope's derived tables, and starts its known indexes afresh.
pub(crate) fn reindex(commit: &mut Commit<'_>, place: &Place) -> Result<()> {
    for index in DerivedIndex::KNOWN {
        commit.rows.delete_span(index.span(place.partition, &[]))?;
    }
    vectors::clear_if_damaged(&mut commit.rows, place)?;
    rebuild(&mut commit.rows, place)?;
    folder_index::catch_up(&mut commit.rows, place.partition)?;
    retractions::catch_up(&mut commit.rows, place.partition)
}

/// Checks that no known index claims to cover more than the scope's `entries`.
pub(super) fn check_progress(rows: &dyn Reader, partition: Partition, entries: u64) -> Result<()> {
    for index in DerivedIndex::KNOWN {
        if index.caught_up(rows, partition)? > entries {
            let cause = format!("the index {:?} is ahead of the log", index.name);
            return Err(Error::new(ErrorKind::Corrupt, cause).with_hint("reindex the store"));
        }
    }
    Ok(())
}
