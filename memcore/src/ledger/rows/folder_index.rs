//! Each folder's current records, by when they were learned. The briefing index has the same for
//! a whole scope, through which a small folder's page would cost as much as the scope.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64;

use super::briefing_index::Topic;
use super::log::Action;
use super::tables::{self, Head, HeadState, RecordRow, State};
use crate::index::DerivedIndex;
use crate::ledger::{Seq, View, ViewIndex};
use crate::model::{Error, ErrorKind, Result, Timestamp, Version};
use crate::storage::{FIRST_FORMAT, Key, Partition, Reader, Staged, Table};

const INDEX: DerivedIndex<'static> = DerivedIndex::FOLDERS;

/// Returns the key of a record in a folder, whose name ends with `/`. Two folders may share a hash,
/// so a reader checks each record's path.
pub(in crate::ledger) fn key(partition: Partition, folder: &str, at: Timestamp, seq: Seq) -> Key {
    let hash = xxh3_64(folder.as_bytes()).to_be_bytes();
    INDEX.key(partition, &[hash, at.sort_key(), seq.to_be_bytes()].concat())
}

/// Returns a record's key in each folder that it is under.
fn keys(partition: Partition, path: &str, at: Timestamp, seq: Seq) -> Vec<Key> {
    path.match_indices('/').map(|(end, _)| key(partition, &path[..=end], at, seq)).collect()
}

fn stored_keys(rows: &dyn Reader, partition: Partition, seqs: &[Seq]) -> Result<Vec<Key>> {
    let wanted: Vec<_> = seqs.iter().map(|seq| partition.record_key(*seq)).collect();
    let mut all = Vec::new();
    for (seq, row) in seqs.iter().zip(rows.load_many::<RecordRow>(&wanted)?) {
        let row = row.ok_or_else(|| tables::missing("a record"))?;
        if let Some(body) = &row.body {
            let at = body.fields.at.unwrap_or(row.header.committed);
            all.extend(keys(partition, body.fields.path.as_str(), at, *seq));
        }
    }
    Ok(all)
}

/// Adds the entry at `seq` to an index that covers all those before it. Call it before the entry
/// changes any head.
pub(in crate::ledger) fn follow(
    rows: &mut Staged<'_>,
    partition: Partition,
    seq: Seq,
    action: &Action,
    written: Option<&Version>,
) -> Result<()> {
    if rows.format()? == FIRST_FORMAT {
        return Ok(());
    }
    if Seq(INDEX.caught_up(rows, partition)?).next() != seq {
        return Ok(());
    }
    INDEX.advance(rows, partition, seq.0)?;
    if matches!(action, Action::Wrote { .. } | Action::Withdrew { .. } | Action::Erased { .. }) {
        let heads: Vec<_> = action.facts().iter().map(|fact| partition.head_key(fact)).collect();
        let heads = rows.reader().load_many::<Head>(&heads)?.into_iter().flatten();
        let ended: Vec<_> =
            heads.filter(|head| head.state == HeadState::Stated).map(|head| head.seq).collect();
        stored_keys(rows, partition, &ended)?.into_iter().for_each(|key| rows.delete(key));
    }
    if let Some(version) = written
        && let Some(fields) = version.fields()
    {
        for key in keys(partition, fields.path.as_str(), version.at(), seq) {
            rows.put_bytes(key, Vec::new());
        }
    }
    Ok(())
}

/// Returns every key that the scope's index should have.
fn expected(rows: &dyn Reader, partition: Partition) -> Result<BTreeSet<Key>> {
    let mut all = BTreeSet::new();
    let current = partition.span(Table::BriefingIndex, &[&[Topic::Learned as u8]]);
    rows.for_each_page(current.keys_only(), |page| {
        let seqs = page.iter().map(|(key, _)| key.tail().map(Seq::from_be_bytes));
        all.extend(stored_keys(rows, partition, &seqs.collect::<Result<Vec<_>>>()?)?);
        Ok(())
    })?;
    Ok(all)
}

/// Makes the scope's index anew, if it is behind the log. A store of format 1 keeps no index.
pub(in crate::ledger) fn catch_up(rows: &mut Staged<'_>, partition: Partition) -> Result<()> {
    if rows.format()? == FIRST_FORMAT {
        return Ok(());
    }
    let Some(state) = rows.reader().load::<State>(partition.state_key())? else { return Ok(()) };
    if INDEX.caught_up(rows, partition)? == state.entries.0 {
        return Ok(());
    }
    let all = match expected(rows, partition) {
        // A damaged record must not stop a write. Reads do without the index, and report it.
        Err(error) if error.kind() == ErrorKind::Corrupt => return Ok(()),
        all => all?,
    };
    rows.delete_span(INDEX.span(partition, &[]))?;
    INDEX.advance(rows, partition, state.entries.0)?;
    all.into_iter().for_each(|key| rows.put_bytes(key, Vec::new()));
    Ok(())
}

/// Compares the scope's index with its records. One that is behind the log is never read.
pub(in crate::ledger) fn check(rows: &dyn Reader, partition: Partition) -> Result<()> {
    let entries = rows.load::<State>(partition.state_key())?.map(|state| state.entries.0);
    if Some(INDEX.caught_up(rows, partition)?) != entries {
        return Ok(());
    }
    let (mut expected, mut is_same) = (expected(rows, partition)?.into_iter(), true);
    let mut span = INDEX.span(partition, &[]);
    span.start = span.start.successor();
    rows.for_each_page(span, |page| {
        is_same &= page.into_iter().all(|(key, _)| expected.next() == Some(key));
        Ok(())
    })?;
    if is_same && expected.next().is_none() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Corrupt, "the index of folders differs from the records"))
}

impl View<'_> {
    /// Returns true if each of these scopes has an index of folders that covers its whole log.
    pub(in crate::ledger) fn has_folder_index(&self, slots: &[ViewIndex]) -> Result<bool> {
        let keys: Vec<_> =
            slots.iter().map(|slot| INDEX.key(self.places[*slot].partition, &[])).collect();
        Ok(slots.iter().zip(self.rows().load_many(&keys)?).all(|(slot, stamp)| {
            Some(INDEX.covered_by(stamp)) == self.states[*slot].as_ref().map(|it| it.entries.0)
        }))
    }
}
