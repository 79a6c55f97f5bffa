//! One user's recall among many on PostgreSQL, and the round trips of each call.

use std::path::Path;

use memcore::{Draft, Identity, Memory, Store};
use serde_json::json;

use crate::Result;
use crate::corpus::{fill, question};
use crate::recall::asking;
use crate::relay::Relay;
use crate::table::{Reach, Unit, race, row};

/// The user who asks has more notes than the others, who are there to make the table large.
const OWN_NOTES: usize = 200;
const NOTES_EACH: usize = 10;

fn user(store: &Store, number: usize) -> Result<Memory> {
    Ok(store.memory(Identity::new().user(format!("user-{number}")).agent("assistant"))?)
}

/// Made in a folder and copied, which is quicker than a round trip a row.
fn with_users(folder: &Path, server: &str, users: usize) -> Result<Store> {
    let local = Store::open(folder.join(users.to_string()))?;
    fill(&user(&local, 0)?, 0..OWN_NOTES)?;
    std::thread::scope(|scope| {
        let local = &local;
        let write = move |number| {
            fill(&user(local, number)?, number * NOTES_EACH..(number + 1) * NOTES_EACH)
        };
        let threads: Vec<_> = (1..=8)
            .map(|first| scope.spawn(move || (first..users).step_by(8).try_for_each(write)))
            .collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a writer panicked")?)
    })?;
    let location = format!("{server}&schema=users_{users}");
    local.admin().backup(&location)?;
    Ok(Store::open(location)?)
}

pub fn run(folder: &Path) -> Result {
    let Ok(server) = std::env::var("MEMCORE_TEST_POSTGRES") else {
        eprintln!("There is no PostgreSQL server, so its section is skipped.");
        return Ok(());
    };
    let (few, many) = (with_users(folder, &server, 10)?, with_users(folder, &server, 10_000)?);
    let times = race(
        100,
        [&mut asking(&user(&many, 0)?, OWN_NOTES), &mut asking(&user(&few, 0)?, OWN_NOTES)],
    )?;
    row(
        "Recall on PostgreSQL, 10,000 users",
        "itself with 10",
        times,
        Unit::Seconds,
        Reach::AtMost(1.5),
    );

    let relay = Relay::to(many.location());
    let memory = user(&Store::open(&relay.location)?, 0)?;
    let record = memory.remember(Draft::new("fleetup strands every cursor.").path("fleetup.md"))?;
    let tool = |command| match memory.tool().run(&command) {
        result if result.is_error => Err(result.text.into()),
        _ => Ok(()),
    };
    let edit = json!({
        "command": "str_replace",
        "path": "/memories/new.md",
        "old_str": "new",
        "new_str": "newer",
    });
    let calls: [(&str, &dyn Fn() -> Result); 10] = [
        ("`recall`", &|| Ok(memory.recall(question(0, OWN_NOTES)).map(drop)?)),
        ("`surface`, showing nothing", &|| Ok(memory.feed().surface("ok, go on").map(drop)?)),
        ("`surface`, showing a record", &|| {
            Ok(memory.feed().surface("please run fleetup now").map(drop)?)
        }),
        ("`briefing`", &|| Ok(memory.feed().briefing().map(drop)?)),
        ("`get`", &|| Ok(memory.get(&record).map(drop)?)),
        ("`list`", &|| Ok(memory.list(memcore::Filter::new()).map(drop)?)),
        ("`remember`", &|| {
            Ok(memory.remember(Draft::new("A new note.").path("new.md")).map(drop)?)
        }),
        ("`supersede`", &|| Ok(memory.supersede(&record, "Cursors survive fleetup.").map(drop)?)),
        ("Memory tool: view a file", &|| {
            tool(json!({"command": "view", "path": "/memories/new.md"}))
        }),
        ("Memory tool: edit", &|| tool(edit.clone())),
    ];
    println!("\n| Call | Round trips |\n|---|--:|");
    for (name, call) in calls {
        let mut outcome = Ok(());
        let round_trips = relay.round_trips(|| outcome = call());
        outcome?;
        println!("| {name} | {round_trips} |");
    }
    Ok(())
}
