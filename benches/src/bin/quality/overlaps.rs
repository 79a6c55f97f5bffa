//! How many pairs of notes are listed as overlaps: of those that should be, and in real folders.

use std::path::Path;

use memcore::{ConcernKind, Identity, Memory, Store};
use serde::Deserialize;

use crate::Result;
use crate::data::{lines, sets};

#[derive(Deserialize)]
pub struct Pair {
    pub a: String,
    pub b: String,
    pub label: String,
}

/// Returns the texts of each overlap.
pub fn overlaps(memory: &Memory) -> Result<Vec<Vec<String>>> {
    let listed = memory.concerns()?.into_iter().filter(|it| it.kind == ConcernKind::Overlap);
    Ok(listed.map(|it| it.records.iter().map(|note| note.text().to_owned()).collect()).collect())
}

pub fn run(data: &Path) -> Result {
    let file = data.join("corrections/pairs.jsonl");
    if !file.is_file() {
        return Ok(());
    }
    let store = Store::in_memory();
    let (pairs, memory) = (lines::<Pair>(&file)?, store.memory(Identity::new().agent("pairs"))?);
    for pair in &pairs {
        memory.remember(pair.a.as_str())?;
        memory.remember(pair.b.as_str())?;
    }
    let listed = overlaps(&memory)?;
    println!("\n| Overlaps | Listed | Of |\n|---|--:|--:|");
    let mut others = listed.len();
    for (row, is_related) in [("Pairs that conflict or repeat", false), ("Merely related", true)] {
        let wanted = || pairs.iter().filter(|pair| (pair.label == "related") == is_related);
        let found =
            wanted().filter(|it| listed.contains(&vec![it.a.clone(), it.b.clone()])).count();
        println!("| {row} | {found} | {} |", wanted().count());
        others -= found;
    }
    println!("| Other pairs among those notes | {others} | |");

    let (mut found, mut notes) = (0, 0);
    for (name, folder) in sets(&data.join("memories"), "") {
        let memory = store.memory(Identity::new().agent(format!("folder {name}")))?;
        memory.import_dir(folder, None)?;
        found += overlaps(&memory)?.len();
        notes += memory.list(memcore::Filter::new())?.len();
    }
    println!("| Pairs within the real folders | {found} | {notes} notes |");
    Ok(())
}
