//! The space of a file that is edited many times, and of writes beside an idle transaction.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use memcore::{Identity, Memory, Order, Store};
use serde_json::json;

use crate::Result;
use crate::table::{Reach, Unit, race, row};

const EDITS: usize = 2000;
const WRITES: usize = 2000;
const MOST_BYTES: f64 = 15e6;
const PATH: &str = "/memories/journal.md";

struct Folder {
    memory: Memory,
    file: PathBuf,
}

impl Folder {
    fn new(path: &Path) -> Result<Self> {
        let memory = Store::open(path)?.memory(Identity::new().workspace("shop").agent("a"))?;
        Ok(Self { memory, file: path.join("store.redb") })
    }

    fn bytes(&self) -> Result<f64> {
        Ok(self.file.metadata()?.len() as f64)
    }

    /// Returns the largest size of the file while `write` is called with each of these numbers.
    fn peak(&self, mut numbers: Range<usize>, write: impl Fn(usize) -> Result) -> Result<f64> {
        numbers.try_fold(0.0, |peak: f64, number| {
            write(number)?;
            Ok(peak.max(self.bytes()?))
        })
    }

    /// Builds a file line by line with the memory tool, and `place` picks where each goes. Returns
    /// the store's largest size in the first half of the edits, and in the second.
    fn edit(&self, place: fn(usize) -> usize) -> Result<[f64; 2]> {
        let tool = self.memory.tool();
        let edit = |number| {
            let (text, at) = (line(number), place(number));
            let result = tool.run(&match number {
                0 => json!({"command": "create", "path": PATH, "file_text": text}),
                _ => json!({"command": "insert", "path": PATH, "insert_line": at, "insert_text": text}),
            });
            if result.is_error { Err(result.text.into()) } else { Ok(()) }
        };
        Ok([self.peak(0..EDITS / 2, edit)?, self.peak(EDITS / 2..EDITS, edit)?])
    }
}

/// Returns a line of 84 bytes, so that the file ends at 168 kB.
fn line(number: usize) -> String {
    let (ticket, host) = (number * 7919 % 10_007, number % 37);
    format!(
        "- Step {number:04}: we closed ticket {ticket:05} on host {host:02} and the nightly run was green again.\n"
    )
}

fn edits(folder: &Path) -> Result {
    let (end, middle) = (Folder::new(&folder.join("end"))?, Folder::new(&folder.join("middle"))?);
    // Only sizes are taken here, so the two may share the machine.
    let (appends, inserts) = std::thread::scope(|threads| {
        let inserts = threads.spawn(|| middle.edit(|number| 1_000_003 % (number + 1)));
        (end.edit(|number| number), inserts.join())
    });
    let inserts = inserts.map_err(|_| "the inserts panicked")?;
    for (what, [half, all]) in [("appends to", appends?), ("inserts all over", inserts?)] {
        let work = format!("The store at its largest, in 2,000 {what} a file");
        row(&work, "the aim", [all, MOST_BYTES], Unit::Bytes, Reach::AtMost(1.0));
        row(&work, "the first 1,000", [all, half], Unit::Bytes, Reach::AtMost(2.5));
    }
    history(&middle.memory)
}

fn history(memory: &Memory) -> Result {
    let current = memory.read("journal.md", None)?;
    let start = Instant::now();
    let all = memory.history(&current)?;
    let whole = start.elapsed().as_secs_f64();
    let recent = &all[EDITS - 64..EDITS - 1];
    let [page, old, new] = race(
        10,
        [
            &mut |_| Ok(memory.history_page(&current, Order::Newest, 20, None).map(drop)?),
            &mut |number| Ok(memory.get(&recent[number % recent.len()]).map(drop)?),
            &mut |_| Ok(memory.get(&current).map(drop)?),
        ],
    )?;
    row("The latest 20 of those versions", "all 2,000", [page, whole], Unit::Seconds, Reach::None);
    row("One old version", "the current one", [old, new], Unit::Seconds, Reach::None);
    Ok(())
}

fn idle_transaction(path: &Path) -> Result {
    let folder = Folder::new(path)?;
    let remember = |number| Ok(folder.memory.remember(line(number)).map(drop)?);
    let idle = folder.memory.transaction()?;
    let beside = folder.peak(0..WRITES, remember)?;
    drop(idle);
    let later = folder.peak(WRITES..2 * WRITES, remember)?;
    let work = "The store at its largest, in 2,000 small writes after an idle transaction";
    let before = "2,000 beside it";
    row(work, before, [later, beside], Unit::Bytes, Reach::AtMost(1.0));
    row("The store after those", before, [folder.bytes()?, beside], Unit::Bytes, Reach::None);
    Ok(())
}

pub fn run(folder: &Path) -> Result {
    edits(folder)?;
    idle_transaction(&folder.join("idle"))
}
