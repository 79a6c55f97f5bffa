//! Recall and the briefing, in a process that stays open.

use std::hint::black_box;
use std::path::Path;

use memcore::{Identity, Memory, Store};

use crate::Result;
use crate::corpus::{fill, note, question};
use crate::sqlite::Sqlite;
use crate::table::{Reach, Unit, race, row};
use crate::tantivy::Tantivy;

const QUESTIONS: usize = 100;

pub fn agent(store: &Store, name: &str) -> Result<Memory> {
    Ok(store.memory(Identity::new().user("me").workspace("shop").agent(name))?)
}

fn found<T>(hits: Vec<T>) -> Result {
    if black_box(hits).is_empty() { Err("a question found nothing".into()) } else { Ok(()) }
}

/// Each call asks a question that was not asked before, of a memory with this many notes.
pub fn asking(memory: &Memory, notes: usize) -> impl FnMut(usize) -> Result {
    move |number| found(memory.recall(question(number, notes))?)
}

fn beside_peers(
    folder: &Path,
    notes: usize,
    label: &str,
    [fts5, wand]: [Reach; 2],
) -> Result<Store> {
    let store = Store::open(folder.join(format!("memcore-{notes}")))?;
    let memory = agent(&store, "a")?;
    fill(&memory, 0..notes)?;
    let mut sqlite = Sqlite::open(&folder.join(format!("sqlite-{notes}")))?;
    sqlite.write((0..notes).map(note))?;
    let mut tantivy =
        Tantivy::build(&folder.join(format!("tantivy-{notes}")), (0..notes).map(note))?;

    crate::warm(folder)?;
    let [ours, in_sqlite, in_tantivy] = race(
        QUESTIONS,
        [
            &mut asking(&memory, notes),
            &mut |number| found(sqlite.top_ten(&question(number, notes))?),
            &mut |number| found(tantivy.top_ten(&question(number, notes))?),
        ],
    )?;
    let work = format!("Recall, {label} records");
    row(&work, "SQLite FTS5", [ours, in_sqlite], Unit::Seconds, fts5);
    row(&work, "tantivy", [ours, in_tantivy], Unit::Seconds, wand);
    Ok(store)
}

pub fn run(folder: &Path) -> Result {
    let small = beside_peers(folder, 1000, "1,000", [Reach::None, Reach::None])?;
    beside_peers(folder, 10_000, "10,000", [Reach::None, Reach::None])?;
    let large = beside_peers(folder, 100_000, "100,000", [Reach::AtMost(0.1), Reach::AtMost(1.5)])?;

    let (alone, crowded) = (agent(&small, "a")?, agent(&large, "b")?);
    fill(&crowded, 0..1000)?;
    let times = race(QUESTIONS, [&mut asking(&crowded, 1000), &mut asking(&alone, 1000)])?;
    row(
        "Recall, 1,000 records, 100,000 in another scope",
        "itself, alone",
        times,
        Unit::Seconds,
        Reach::AtMost(1.5),
    );

    let (many, brief) =
        (agent(&large, "a")?, |memory: &Memory| found(memory.feed().briefing()?.records));
    let times = race(20, [&mut |_| brief(&many), &mut |_| brief(&alone)])?;
    row("Briefing, 100,000 records", "itself at 1,000", times, Unit::Seconds, Reach::AtMost(3.0));
    Ok(())
}
