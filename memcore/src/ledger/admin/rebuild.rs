//! Rebuilds a scope's derived tables from its log and records.

use crate::index;
use crate::ledger::Place;
use crate::ledger::rows::derive;
use crate::ledger::rows::log::{self, Action};
use crate::ledger::rows::tables;
use crate::model::Result;
use crate::storage::{Batch, Key, Partition, Reader, Row, Span, Staged};

/// The number of log entries between folds of the index, as in a long import.
const FOLD_EVERY: u64 = 512;
/// Long texts are folded sooner, since every version's postings are in memory until then.
const FOLD_BYTES: usize = 4 << 20;

/// A reader that hides all derived rows.
struct WithoutDerived<'a>(&'a dyn Reader);

impl Reader for WithoutDerived<'_> {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        let kept: Vec<_> = keys.iter().filter(|key| !key.is_derived()).cloned().collect();
        let mut rows =
            if kept.is_empty() { Vec::new() } else { self.0.get_many(&kept)? }.into_iter();
        Ok(keys
            .iter()
            .map(|key| if key.is_derived() { None } else { rows.next().flatten() })
            .collect())
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        spans
            .iter()
            .map(
                |span| {
                    if span.start.is_derived() { Ok(Vec::new()) } else { self.0.scan(span.clone()) }
                },
            )
            .collect()
    }

    fn format(&self) -> Result<u64> {
        self.0.format()
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        self.0.partitions()
    }
}

/// Calls `inspect` with the scope as it would be after a rebuild, then returns the rebuilt rows.
pub(super) fn derive_from_log(
    rows: &dyn Reader,
    place: &Place,
    inspect: impl FnOnce(&dyn Reader) -> Result<()>,
) -> Result<Batch> {
    let without_derived = WithoutDerived(rows);
    let mut fresh = Staged::new(&without_derived);
    let mut unfolded_bytes = 0;
    log::for_each(rows, place.partition, |seq, link| {
        tables::read_ahead(rows, place.partition, seq);
        let stored = matches!(link.entry.action, Action::Wrote { .. })
            .then(|| tables::load_with_text_at(rows, place, seq))
            .transpose()?;
        let written = stored.as_ref().map(|(version, text_at)| derive::WrittenVersion {
            version,
            text_at: *text_at,
            terms: None,
        });
        derive::apply(&mut fresh, place, seq, &link.entry, written)?;
        unfolded_bytes += written.and_then(|it| it.version.content()).map_or(0, |it| it.text.len());
        if seq.0.is_multiple_of(FOLD_EVERY) || unfolded_bytes > FOLD_BYTES {
            unfolded_bytes = 0;
            index::fold(&mut fresh, place.partition)
        } else {
            Ok(())
        }
    })?;
    index::fold(&mut fresh, place.partition)?;
    inspect(&fresh)?;
    Ok(fresh.into_changes())
}

pub(super) fn rebuild(rows: &mut Staged<'_>, place: &Place) -> Result<()> {
    let fresh = derive_from_log(rows, place, |_| Ok(()))?;
    rows.delete_span(place.partition.derived())?;
    for (key, row) in fresh {
        if let Some(row) = row {
            rows.put_bytes(key, row);
        }
    }
    Ok(())
}
