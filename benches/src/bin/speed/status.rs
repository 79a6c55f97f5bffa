//! How `memcore status` grows with the store.

use std::path::Path;
use std::process::Command;

use memcore::{Identity, ScopeKind, Store};

use crate::Result;
use crate::corpus::fill;
use crate::table::{Reach, Unit, race, row};

const NOTES: [usize; 2] = [100_000, 10_000];

pub fn run(folder: &Path) -> Result {
    let program = std::env::current_exe()?.with_file_name("memcore");
    for notes in NOTES {
        // Half are the workspace's, and two agents have the rest.
        let store = Store::open(folder.join(notes.to_string()))?;
        let shop = || Identity::new().workspace("shop");
        fill(&store.memory(shop().home(ScopeKind::Workspace))?, 0..notes / 2)?;
        fill(&store.memory(shop().agent("a"))?, notes / 2..notes * 3 / 4)?;
        fill(&store.memory(shop().agent("b"))?, notes * 3 / 4..notes)?;
    }
    crate::warm(folder)?;
    for (work, flags) in [("status", &[][..]), ("status --json", &["--json"])] {
        let status = |notes: usize| -> Result {
            let mut command = Command::new(&program);
            command.args(["status", "--workspace=shop"]).args(flags).current_dir("/").env_clear();
            command.env("HOME", folder).env("MEMCORE_STORE", folder.join(notes.to_string()));
            let output = command.output()?;
            if output.status.success() {
                Ok(())
            } else {
                Err(String::from_utf8_lossy(&output.stderr).into())
            }
        };
        let times = race(1, [&mut |_| status(NOTES[0]), &mut |_| status(NOTES[1])])?;
        let work = format!("`memcore {work}`, 100,000 records");
        row(&work, "10,000 records", times, Unit::Seconds, Reach::AtMost(12.0));
    }
    Ok(())
}
