//! Whether the paths that a plan wants are free.

use std::collections::BTreeSet;

use super::View;
use super::plan::{Plan, Write};
use super::tables::PathRow;
use super::view::Found;
use crate::model::{Error, ErrorKind, FactId, RecordPath, Result, Scope, quoted};

impl Plan {
    /// For each write whose path is not free, the live record in its way: at that path, at one of
    /// its folders, or under it. Records that the plan itself replaces are not in the way.
    pub(super) fn obstacles(&self, view: &View<'_>) -> Result<Vec<(&Write, Found)>> {
        let leaving: BTreeSet<(&Scope, FactId)> = self
            .steps
            .iter()
            .flat_map(|step| step.facts().into_iter().map(|fact| (step.scope(), fact)))
            .collect();
        let mut obstacles = Vec::new();
        for write in self.writes() {
            let (Some(path), Some(slot)) =
                (write.path(), view.places.iter().position(|place| place.scope == write.scope))
            else {
                continue;
            };
            let stays = |row: &PathRow| !leaving.contains(&(&write.scope, row.fact));
            let partition = view.places[slot].partition;
            let keys: Vec<_> = [path.as_str()]
                .into_iter()
                .chain(path.folders())
                .map(|path| partition.path_key(path))
                .collect();
            let mut rows = view.rows.load_many::<PathRow>(&keys)?.into_iter().flatten();
            let obstacle = match rows.find(|row| row.is_live(view.time_in(slot)) && stays(row)) {
                None => view.first_file(slot, &format!("{path}/"), stays)?,
                row => row,
            };
            if let Some(row) = obstacle {
                obstacles.push((write, view.load_one((slot, row.seq))?));
            }
        }
        Ok(obstacles)
    }

    pub(super) fn check_paths(&self, view: &View<'_>) -> Result<()> {
        if let Some((write, obstacle)) = self.obstacles(view)?.into_iter().next() {
            return Err(taken(write, obstacle));
        }
        match self.crowded().and_then(Write::path) {
            Some(path) => Err(Error::conflict(format!(
                "two of these records would share the path {}",
                quoted(path.as_str())
            ))
            .with_hint("rename one first")),
            None => Ok(()),
        }
    }

    /// The first write whose path an earlier one has taken, as a file or as a folder.
    pub(super) fn crowded(&self) -> Option<&Write> {
        let (mut files, mut folders) = (BTreeSet::new(), BTreeSet::new());
        self.writes().find(|write| {
            let Some(path) = write.path() else { return false };
            let (file, parents) = ((&write.scope, path.as_str()), || {
                path.folders().map(|folder| (&write.scope, folder))
            });
            folders.extend(parents());
            !files.insert(file)
                || folders.contains(&file)
                || parents().any(|parent| files.contains(&parent))
        })
    }
}

fn taken(write: &Write, obstacle: Found) -> Error {
    let (wanted, held) = (write.path().map_or("", RecordPath::as_str), obstacle.record.path());
    let (scope, id) = (write.scope.kind(), obstacle.record.id().short());
    let message = if wanted == held {
        format!(
            "{} in the {scope} scope holds other text; supersede record {id}, or choose another path",
            quoted(held)
        )
    } else {
        format!(
            "{} in the {scope} scope clashes with {}, since a path cannot be both a file and a folder; choose another path",
            quoted(wanted),
            quoted(held)
        )
    };
    Error::new(ErrorKind::Exists, message).with_current(obstacle.record)
}
