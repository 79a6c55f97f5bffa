//! Import and export on the real store.

use std::fs::File;

use memcore::{Error, ErrorKind, Filter, Identity, Memory, ScopeKind, Store, Timestamp};

use super::cast::Place;
use super::names::Names;
use super::step::Seen;
use crate::support::folder_with;

/// Imports one file that was written at `modified`, and gives an error if it was left out.
pub fn import(
    memory: &Memory,
    scope: ScopeKind,
    file: (&str, &str),
    modified: Timestamp,
) -> memcore::Result<()> {
    let folder = folder_with(&[file]);
    let written = File::options().write(true).open(folder.path().join(file.0)).unwrap();
    written.set_modified(modified.into()).unwrap();
    let report = memory.import_dir(folder.path(), scope)?;
    match report.skipped.first() {
        Some(skipped) => Err(Error::new(skipped.kind, skipped.reason.clone())),
        None if report.stale.is_empty() => Ok(()),
        None => Err(Error::new(ErrorKind::Conflict, "the file is stale")),
    }
}

/// Exports a scope, and gives what a new store in which nothing has expired makes of the folder.
pub fn round_trip(
    memory: &Memory,
    scope: ScopeKind,
    place: Option<Place>,
    names: &Names,
) -> memcore::Result<Vec<Seen>> {
    let folder = folder_with(&[]);
    memory.export_dir(folder.path(), scope)?;
    let now = names.noon(-1000);
    let copy = Store::options().clock(move || now).in_memory()?;
    let copy = copy.memory(Identity::new().agent("copy"))?;
    copy.import_dir(folder.path(), None)?;
    let records = copy.list(Filter::new())?;
    Ok(Seen::files(place.unwrap(), records.iter().map(|it| (names.content(it), it.untrusted()))))
}
