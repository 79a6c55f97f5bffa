//! A coordinator and several worker processes on one temporary store.
//!
//! `cargo run --example fleet [FOLDER]`. Given a folder, it first imports each subfolder as an
//! agent.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::process::{Child, Command};

use memcore::{Draft, Feed, Filter, Identity, Memory, ScopeKind, Store};
use serde_json::json;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const WORKERS: [&str; 4] = ["builder", "reviewer", "tester", "releaser"];
const EDITS_EACH: usize = 25;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, store, name] = &arguments[..]
        && flag == "--worker"
    {
        return work(&agent(&Store::open(store)?, name)?, name);
    }

    let folder = tempfile::tempdir()?;
    let store = Store::open(folder.path())?;
    if let Some(memories) = arguments.first() {
        import_agents(&store, Path::new(memories))?;
    }
    let coordinator = agent(&store, "coordinator")?;
    coordinator.remember(Draft::new("").path("progress.md").scope(ScopeKind::Workspace))?;
    let spawn = |name| {
        Command::new(std::env::current_exe()?).arg("--worker").arg(folder.path()).arg(name).spawn()
    };
    for mut worker in WORKERS.into_iter().map(spawn).collect::<std::io::Result<Vec<Child>>>()? {
        check(worker.wait()?.success(), "a worker failed")?;
    }

    private_notes_stay_private(&store, &coordinator)?;
    a_shared_fact_is_corrected_for_everyone(&store, &coordinator)?;
    concurrent_edits_all_survive(&coordinator)?;
    a_path_escape_is_refused(&coordinator)
}

fn agent(store: &Store, name: &str) -> Result<Memory> {
    Ok(store.memory(Identity::new().workspace("shop").agent(name))?)
}

fn check(holds: bool, otherwise: &str) -> Result {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// What each worker process does, as a model would through the memory tool.
fn work(memory: &Memory, name: &str) -> Result {
    let tool = memory.tool();
    let note = json!({
        "command": "create",
        "path": "/memories/notes.md",
        "file_text": format!("Only {name} reads this."),
    });
    let edits = (0..EDITS_EACH).map(|step| {
        json!({
            "command": "insert",
            "path": "/memories/@workspace/progress.md",
            "insert_line": 0,
            "insert_text": format!("{name}: step {step}"),
        })
    });
    [note]
        .into_iter()
        .chain(edits)
        .map(|command| tool.run(&command))
        .try_for_each(|result| check(!result.is_error, &result.text))
}

fn import_agents(store: &Store, memories: &Path) -> Result {
    println!("\nEach subfolder becomes an agent");
    let entries = std::fs::read_dir(memories)
        .map_err(|cause| format!("cannot read {}: {cause}", memories.display()))?;
    let mut folders: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    let mut imported = Vec::new();
    for folder in folders {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let memory = store.memory(Identity::new().workspace("imported").agent(&name))?;
        let report = memory.import_dir(&folder, None)?;
        imported.push((name, memory, report));
    }
    // Only now that all are in can one agent's files show up in another's view.
    for (name, memory, report) in imported {
        let seen: BTreeSet<_> =
            memory.list(Filter::new())?.iter().map(|record| record.path().to_owned()).collect();
        check(
            seen == report.added.into_iter().collect(),
            "an agent does not see exactly its own files",
        )?;
        println!("  {name} sees its own {} files and no others", seen.len());
        for skipped in report.skipped {
            println!("    skipped {:?}: {}", skipped.path, skipped.reason);
        }
    }
    Ok(())
}

fn private_notes_stay_private(store: &Store, coordinator: &Memory) -> Result {
    println!("\nPrivate notes stay private");
    for name in WORKERS {
        let note = agent(store, name)?.read("notes.md", None)?;
        let refusal = coordinator.get(&note).err().ok_or("the coordinator read a private note")?;
        println!(
            "  {name} reads {:?}; the coordinator, given its id, gets {}",
            note.text(),
            refusal.kind()
        );
    }
    Ok(())
}

fn a_shared_fact_is_corrected_for_everyone(store: &Store, coordinator: &Memory) -> Result {
    println!("\nA shared fact is corrected for everyone");
    let draft = Draft::new("A fleet restart strands every cursor.")
        .path("infra/brokers.md")
        .triggers(["fleetup"]);
    let wrong = coordinator.remember(draft.scope(ScopeKind::Workspace))?;
    println!("  the coordinator writes {:?}", wrong.text());
    let mut feed = agent(store, "builder")?.feed();
    surface(&mut feed, "ok, go on", false)?;
    surface(&mut feed, "please run fleetup", true)?;
    let right = agent(store, "tester")?.supersede(&wrong, "Brokers survive a fleet restart.")?;
    println!("  the tester corrects it");
    surface(&mut feed, "now update the changelog", true)?;
    for name in WORKERS {
        let seen = agent(store, name)?.read("infra/brokers.md", None)?;
        check(seen == right, "a worker still sees the old fact")?;
        println!("  {name} reads {:?}", seen.text());
    }
    let refusal = coordinator
        .supersede(&wrong, "An edit of the old version.")
        .err()
        .ok_or("a stale edit won")?;
    println!("  an edit of the old version is refused: {refusal}");
    Ok(())
}

/// Shows what a host would add to the builder's context for this prompt.
fn surface(feed: &mut Feed, prompt: &str, is_expected: bool) -> Result {
    let text = feed.surface(prompt)?.text;
    println!(
        "  on the prompt {prompt:?}, the builder is shown{}",
        if text.is_empty() { " nothing" } else { ":" }
    );
    text.lines().for_each(|line| println!("    {line}"));
    check(text.is_empty() != is_expected, "the feed spoke out of turn")
}

fn concurrent_edits_all_survive(coordinator: &Memory) -> Result {
    println!("\nConcurrent edits all survive");
    let lines = coordinator.read("progress.md", None)?.text().lines().count();
    println!(
        "  {} processes made {EDITS_EACH} inserts each into one file, which has {lines} lines",
        WORKERS.len()
    );
    check(lines == WORKERS.len() * EDITS_EACH, "an edit was lost")
}

fn a_path_escape_is_refused(coordinator: &Memory) -> Result {
    println!("\nA path escape is refused");
    let result = coordinator
        .tool()
        .run(&json!({"command": "view", "path": "/memories/../builder/notes.md"}));
    println!("  {}", result.text);
    check(result.is_error, "the path was accepted")
}
