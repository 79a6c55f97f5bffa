//! Finds the folders that hold a program's items, by skipping from each to the next.

use super::view::View;
use crate::ledger::ViewIndex;
use crate::ledger::rows::tables::PathRow;
use crate::model::{Filter, Record, Result, item};
use crate::storage::Table;

/// The paths fetched at once. One round trip then covers many small folders.
const BATCH: usize = 16;

impl View<'_> {
    /// Returns the first live record of each folder under `prefix`, by path, from the folder
    /// `after` that of a path. Folders that agree in `depth` names below the top one count as one.
    pub(crate) fn first_items(
        &self,
        slot: ViewIndex,
        prefix: &str,
        depth: usize,
        limit: usize,
        after: Option<&str>,
    ) -> Result<Vec<Record>> {
        let partition = self.places[slot].partition;
        let beyond = |path: &[u8]| partition.span(Table::Paths, &[shared(path, depth)]).end;
        let prefix = Filter::new().prefix(prefix).path_prefix()?;
        let mut span = partition.span(Table::Paths, &[prefix.as_bytes()]).limit(BATCH);
        if let Some(path) = after {
            span.start = span.start.max(beyond(path.as_bytes()));
        }
        let mut firsts = Vec::new();
        while firsts.len() < limit && !span.is_empty() {
            let rows = self.rows().load_span::<PathRow>(span.clone())?;
            for (key, row) in &rows {
                if *key < span.start {
                    continue;
                }
                span.start = key.successor();
                if row.is_live(self.time_in(slot)) && is_item(key.rest()) {
                    firsts.push((slot, row.seq));
                    span.start = beyond(key.rest());
                }
            }
            if rows.len() < BATCH {
                break;
            }
        }
        firsts.truncate(limit);
        Ok(self.load(&firsts)?.into_iter().map(|found| found.record).collect())
    }
}

fn is_item(path: &[u8]) -> bool {
    path.rsplit(|byte| *byte == b'/').next().is_some_and(|name| name.starts_with(&[item::MARK]))
}

/// Returns the start that an item's path shares with just those that count as in its folder.
fn shared(path: &[u8], depth: usize) -> &[u8] {
    let slashes: Vec<_> = (0..path.len()).filter(|index| path[*index] == b'/').collect();
    let end = match slashes.get(depth) {
        Some(slash) => slash + 1,
        None => slashes.last().map_or(1, |slash| slash + 2),
    };
    path.get(..end).unwrap_or(path)
}
