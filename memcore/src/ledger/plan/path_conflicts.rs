//! Checks that the paths that a plan writes to are free.

use std::collections::BTreeSet;

use super::{Plan, Write};
use crate::ledger::read::view::LoadedRecord;
use crate::ledger::rows::tables::PathRow;
use crate::ledger::{View, ViewIndex};
use crate::model::{Error, ErrorKind, FactId, RecordPath, Result, Scope, quoted};

impl Plan {
    /// Returns each write whose path is taken, with the live record that conflicts: one at that
    /// path, at one of its folders, or under it. Records that the plan itself replaces do not
    /// conflict.
    pub(in crate::ledger) fn path_conflicts(
        &self,
        view: &View<'_>,
    ) -> Result<Vec<(&Write, LoadedRecord)>> {
        let replaced: BTreeSet<(&Scope, FactId)> = self
            .steps
            .iter()
            .flat_map(|step| step.facts().into_iter().map(|fact| (step.scope(), fact)))
            .collect();
        let mut path_conflicts = Vec::new();
        for write in self.writes() {
            let (Some(path), Some(slot)) =
                (write.path(), ViewIndex::find(view.places, |place| place.scope == write.scope))
            else {
                continue;
            };
            let stays = |row: &PathRow| !replaced.contains(&(&write.scope, row.fact));
            let partition = view.places[slot].partition;
            let keys: Vec<_> = [path.as_str()]
                .into_iter()
                .chain(path.folders())
                .map(|path| partition.path_key(path))
                .collect();
            let mut rows = view.rows().load_many::<PathRow>(&keys)?.into_iter().flatten();
            let obstacle = match rows.find(|row| row.is_live(view.time_in(slot)) && stays(row)) {
                None => view.first_file(slot, &format!("{path}/"), stays)?,
                row => row,
            };
            if let Some(row) = obstacle {
                path_conflicts.push((write, view.load_one((slot, row.seq))?));
            }
        }
        Ok(path_conflicts)
    }

    pub(in crate::ledger) fn check_paths(&self, view: &View<'_>) -> Result<()> {
        if let Some((write, obstacle)) = self.path_conflicts(view)?.into_iter().next() {
            return Err(path_taken_error(write, obstacle));
        }
        match self.duplicate_path().and_then(Write::path) {
            Some(path) => Err(Error::conflict(format!(
                "two of these records would share the path {}",
                quoted(path.as_str())
            ))
            .with_hint("rename one first")),
            None => Ok(()),
        }
    }

    /// Returns the first write whose path an earlier write in this plan uses, as a file or a
    /// folder.
    pub(in crate::ledger) fn duplicate_path(&self) -> Option<&Write> {
        let mut files = BTreeSet::new();
        let mut folders = BTreeSet::new();
        self.writes().find(|write| {
            let Some(path) = write.path() else { return false };
            let file = (&write.scope, path.as_str());
            let parents = || path.folders().map(|folder| (&write.scope, folder));
            folders.extend(parents());
            !files.insert(file)
                || folders.contains(&file)
                || parents().any(|parent| files.contains(&parent))
        })
    }
}

fn path_taken_error(write: &Write, obstacle: LoadedRecord) -> Error {
    let wanted = write.path().map_or("", RecordPath::as_str);
    let held = obstacle.record.path();
    let scope = write.scope.kind();
    let id = obstacle.record.id().short();
    let (cause, hint) = if wanted == held {
        let cause = format!("{} in the {scope} scope holds other text", quoted(held));
        (cause, format!("supersede record {id}, or choose another path"))
    } else {
        let cause = format!(
            "{} in the {scope} scope clashes with {}, since a path cannot be both a file and a \
             folder",
            quoted(wanted),
            quoted(held)
        );
        (cause, "choose another path".to_owned())
    };
    Error::new(ErrorKind::Exists, cause).with_hint(hint).with_current(obstacle.record)
}
