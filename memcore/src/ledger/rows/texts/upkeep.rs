//! Removes texts that others may depend on, and checks deltas.

use std::collections::BTreeMap;

use super::{Delta, load_one, no_text};
use crate::ledger::Seq;
use crate::ledger::rows::tables::RecordRow;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::{Key, Partition, Reader, Staged, Table};

/// Visits the positions of a scope's deltas, a page at a time.
fn for_each_page(
    rows: &dyn Reader,
    partition: Partition,
    mut visit: impl FnMut(Vec<Seq>) -> Result<()>,
) -> Result<()> {
    rows.for_each_page(partition.span(Table::Deltas, &[]).keys_only(), |page| {
        let position = |(key, _): (Key, _)| key.tail().map(Seq::from_be_bytes);
        visit(page.into_iter().map(position).collect::<Result<_>>()?)
    })
}

/// Takes the texts away from these positions. Each moves to the record that it is paired with, or
/// else is gone. Every delta that depended on one is made anew, from the texts that remain.
pub(in crate::ledger) fn remove(
    rows: &mut Staged<'_>,
    partition: Partition,
    moves: &BTreeMap<Seq, Option<Seq>>,
) -> Result<()> {
    // By its new position, each text that must be stored again: its old position, and its root.
    let mut kept: BTreeMap<Seq, (Seq, Seq)> =
        moves.iter().filter_map(|(old, new)| Some(((*new)?, (*old, *old)))).collect();
    let before = rows.reader();
    for_each_page(before, partition, |mut page| {
        // What is going is not read, so a damaged text can still be erased.
        page.retain(|at| moves.get(at) != Some(&None));
        let keys: Vec<_> = page.iter().map(|at| partition.delta_key(*at)).collect();
        for (at, delta) in page.into_iter().zip(before.load_many::<Delta>(&keys)?) {
            let Delta { root, steps, .. } = delta.ok_or_else(no_text)?;
            if [at, root].iter().chain(&steps).any(|it| moves.contains_key(it)) {
                kept.insert(moves.get(&at).copied().flatten().unwrap_or(at), (at, root));
            }
        }
        Ok(())
    })?;

    let mut after = Staged::new(before);
    for old in moves.keys() {
        after.delete(partition.text_key(*old));
        after.delete(partition.delta_key(*old));
    }
    let mut last_of_root = BTreeMap::new();
    for batch in Vec::from_iter(kept).chunks(128) {
        before.anticipate_keys(batch.iter().flat_map(|(new, (old, _))| {
            [partition.record_key(*new), partition.text_key(*old), partition.delta_key(*old)]
        }));
        for &(new, (old, root)) in batch {
            let row = before.load::<RecordRow>(partition.record_key(new))?;
            let mut body = row.and_then(|row| row.body).ok_or_else(no_text)?;
            body.text_at = old;
            let text = load_one(before, partition, &body)?.into_bytes();
            let delta = match last_of_root.insert(root, new) {
                Some(previous) => Delta::after(&after, partition, previous, &text)?,
                None => None,
            };
            if delta.is_none() || before.get(partition.text_key(old))?.is_some() {
                after.put_bytes(partition.text_key(new), text);
            }
            match delta {
                Some(delta) => after.put(partition.delta_key(new), &delta),
                None => after.delete(partition.delta_key(new)),
            }
        }
    }
    for (key, row) in after.into_changes() {
        match row {
            Some(row) => rows.put_bytes(key, row),
            None => rows.delete(key),
        }
    }
    Ok(())
}

/// Returns how many texts the scope has only as deltas. Reading their records checks those, and
/// this checks the rest against their whole texts.
pub(in crate::ledger) fn check_deltas(rows: &dyn Reader, partition: Partition) -> Result<usize> {
    let mut count = 0;
    for_each_page(rows, partition, |page| {
        for batch in page.chunks(32) {
            let keys: Vec<_> = batch.iter().map(|at| partition.text_key(*at)).collect();
            for (at, whole) in batch.iter().zip(rows.get_many(&keys)?) {
                let Some(whole) = whole else {
                    count += 1;
                    continue;
                };
                let delta = rows.load::<Delta>(partition.delta_key(*at))?.ok_or_else(no_text)?;
                if delta.text(rows, partition)? != whole {
                    let cause = format!("the delta at log entry {at} does not give its text");
                    return Err(Error::new(ErrorKind::Corrupt, cause));
                }
            }
        }
        Ok(())
    })?;
    Ok(count)
}
