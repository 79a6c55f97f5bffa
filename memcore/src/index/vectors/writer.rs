//! Changes a scope's shelves.

use std::collections::BTreeSet;

use super::calibration::Calibration;
use super::layout::{self, BLOCK, Entry, Head, INDEX, Keys, damaged, digest_of_block};
use crate::model::codec::Codec;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::{Partition, Staged};

/// Fails if a model gives vectors of another size than those that are stored under its name.
pub(crate) fn check_size(model: &str, stored: usize, given: usize) -> Result<()> {
    if stored == given {
        return Ok(());
    }
    let cause = format!("the embedder gave {given} dimensions, where {model:?} had {stored}");
    Err(Error::storage(cause)
        .with_hint("give another model another name, or embed with `prune` to start afresh"))
}

/// Puts entries on a model's shelf, in a scope whose log ends at `last`.
pub(crate) fn add(
    rows: &mut Staged<'_>,
    (partition, last): (Partition, u64),
    (model, calibration): (&str, &Calibration),
    entries: &[&Entry],
) -> Result<()> {
    INDEX.advance(rows, partition, last)?;
    let keys = Keys::new(partition, model);
    match rows.reader().load::<Calibration>(keys.calibration())? {
        Some(stored) => check_size(model, stored.dimensions(), calibration.dimensions())?,
        None => {
            let sum = layout::digest_of_calibration(calibration);
            rows.put(keys.calibration(), calibration);
            rows.put(keys.head(), &Head { model: model.to_owned(), sum });
        }
    }
    edit(rows, keys, entries.iter().map(|entry| entry.seq), |number, block| {
        for entry in entries.iter().filter(|entry| entry.seq / BLOCK == number) {
            match block.binary_search_by_key(&entry.seq, |it| it.seq) {
                Ok(at) => block[at] = (*entry).clone(),
                Err(at) => block.insert(at, (*entry).clone()),
            }
        }
    })
}

/// Takes the records at these positions off every shelf of the scope.
pub(crate) fn remove(
    rows: &mut Staged<'_>,
    partition: Partition,
    seqs: &BTreeSet<u64>,
) -> Result<()> {
    if seqs.is_empty() {
        return Ok(());
    }
    layout::models(rows, partition)?.iter().try_for_each(|model| {
        edit(rows, Keys::new(partition, model), seqs.iter().copied(), |_, block| {
            block.retain(|entry| !seqs.contains(&entry.seq));
        })
    })
}

/// Works like [`remove`], but deletes all of the scope's vectors if they cannot be told apart.
pub(crate) fn erase(
    rows: &mut Staged<'_>,
    partition: Partition,
    seqs: &BTreeSet<u64>,
) -> Result<()> {
    let removed = remove(rows, partition, seqs).and_then(|()| layout::is_current(rows, partition));
    match removed {
        Ok(true) => Ok(()),
        Err(error) if error.kind() != ErrorKind::Corrupt => Err(error),
        _ => clear(rows, partition),
    }
}

pub(crate) fn clear(rows: &mut Staged<'_>, partition: Partition) -> Result<()> {
    rows.delete_span(INDEX.span(partition, &[]))
}

pub(crate) fn drop_shelf(rows: &mut Staged<'_>, partition: Partition, model: &str) -> Result<()> {
    Keys::new(partition, model).all().into_iter().try_for_each(|span| rows.delete_span(span))
}

/// Calls `change` with the number and the entries of each block that holds one of `seqs`.
fn edit(
    rows: &mut Staged<'_>,
    keys: Keys,
    seqs: impl Iterator<Item = u64>,
    change: impl Fn(u64, &mut Vec<Entry>),
) -> Result<()> {
    let numbers: BTreeSet<_> = seqs.map(|seq| seq / BLOCK).collect();
    let mut head: Head = rows.reader().load(keys.head())?.ok_or_else(damaged)?;
    let wanted: Vec<_> = numbers.iter().map(|number| keys.block(*number)).collect();
    let blocks = rows.reader().get_many(&wanted)?;
    for (number, old) in numbers.into_iter().zip(blocks) {
        let decoded = old.as_ref().map(|row| layout::decode_block(number, row)).transpose()?;
        let mut entries = decoded.unwrap_or_default();
        change(number, &mut entries);
        let new = (!entries.is_empty()).then(|| entries.to_bytes());
        if new == old {
            continue;
        }
        head.sum ^= old.map_or(0, |row| digest_of_block(number, &row));
        if let Some(row) = new {
            let digest = digest_of_block(number, &row);
            head.sum ^= digest;
            rows.put(keys.digest(number), &digest);
            rows.put_bytes(keys.block(number), row);
        } else {
            rows.delete(keys.digest(number));
            rows.delete(keys.block(number));
        }
        rows.put(keys.head(), &head);
    }
    Ok(())
}
