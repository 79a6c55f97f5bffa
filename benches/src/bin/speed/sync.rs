//! A sync that finds nothing to do, beside only reading its files.

use std::fs;
use std::path::Path;

use memcore::{Identity, ScopeKind, Store};

use crate::Result;
use crate::corpus::fill;
use crate::table::{Reach, Unit, race, row};

const NOTES: usize = 10_000;
/// What a hook has for all of its work, in seconds.
const HOOK: f64 = 0.8;

pub fn run(folder: &Path) -> Result {
    let identity = Identity::new().workspace("shop").home(ScopeKind::Workspace);
    let memory = Store::open(folder.join("store"))?.memory(identity)?;
    let notes = folder.join("notes");
    fill(&memory, 0..NOTES)?;
    let files = memory.sync_dir(&notes, None)?.written;
    let mut sync = |_| -> Result {
        match memory.sync_dir(&notes, None)?.unchanged {
            unchanged if unchanged == NOTES as u64 => Ok(()),
            unchanged => Err(format!("only {unchanged} files were unchanged").into()),
        }
    };
    let mut read = |_| -> Result {
        Ok(files.iter().try_for_each(|file| fs::read(notes.join(file)).map(drop))?)
    };
    let [ours, reading] = race(1, [&mut sync, &mut read])?;
    let work = "Sync of 10,000 unchanged files";
    row(work, "Reading them", [ours, reading], Unit::Seconds, Reach::None);
    row(work, "A hook's time", [ours, HOOK], Unit::Seconds, Reach::AtMost(0.5));
    Ok(())
}
