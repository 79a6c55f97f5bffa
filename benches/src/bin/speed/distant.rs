//! A PostgreSQL server that is far away: the real hook, and 30 agents that write one workspace.

use std::path::Path;
use std::time::{Duration, Instant};

use memcore::{Draft, Identity, Memory, ScopeKind, Store};
use serde_json::{Value, json};

use crate::Result;
use crate::cold::Project;
use crate::corpus::{Note, note, question};
use crate::relay::Relay;
use crate::table::{Reach, Unit, median, row};

/// With their corrections, these make 10,000 records.
const FACTS: usize = 6000;
const CORRECTED: usize = 4000;
const EVENTS: usize = 10;
const HOOK_DELAY: Duration = Duration::from_millis(40);
const WRITER_DELAY: Duration = Duration::from_millis(30);
const WRITERS: usize = 30;
const WRITES_EACH: usize = 8;

fn in_shop(store: &Store, agent: &str) -> Result<Memory> {
    let identity = Identity::new().user("me").workspace("shop").agent(agent);
    Ok(store.memory(identity.home(ScopeKind::Workspace))?)
}

fn listens(service: usize, port: usize) -> String {
    format!("Service {service} listens on port {port}.")
}

fn with_port(number: usize, port: usize) -> Draft {
    let Note { path, text } = note(number);
    Draft::new(format!("{}\n{text}", listens(number, port))).path(path)
}

fn fill(memory: &Memory) -> Result {
    for first in (0..FACTS).step_by(1000) {
        let mut transaction = memory.transaction()?;
        for number in first..first + 1000 {
            let old = transaction.remember(with_port(number, 20_000 + number))?;
            if number < CORRECTED {
                transaction.supersede(&old, with_port(number, 40_000 + number))?;
            }
        }
        transaction.commit()?;
    }
    Ok(())
}

pub fn run(folder: &Path) -> Result {
    let Ok(server) = std::env::var("MEMCORE_TEST_POSTGRES") else {
        eprintln!("There is no PostgreSQL server, so the distant one is skipped.");
        return Ok(());
    };
    let local = Store::open(folder.join("local"))?;
    fill(&in_shop(&local, "filler")?)?;
    let location = format!("{server}&schema=distant");
    local.admin().backup(&location)?;
    let relay = Relay::to(&location.into());
    writers(&relay)?;
    hooks(&folder.join("project"), &relay)
}

/// Each agent has a store of its own, as on a machine of its own. Two writes in five are corrections.
fn writers(relay: &Relay) -> Result {
    relay.delay(WRITER_DELAY);
    let write = |agent: usize| -> Result {
        let memory = in_shop(&Store::open(&relay.location)?, &format!("agent-{agent}"))?;
        let mut last = None;
        for number in (0..WRITES_EACH).map(|turn| FACTS + agent * WRITES_EACH + turn) {
            last = Some(match last.filter(|_| matches!(number % 5, 1 | 3)) {
                Some(old) => memory.supersede(&old, with_port(number - 1, 40_000 + number))?,
                None => memory.remember(with_port(number, 20_000 + number))?,
            });
        }
        Ok(())
    };
    let start = Instant::now();
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..WRITERS).map(|agent| scope.spawn(move || write(agent))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| "a writer panicked")?)
    })?;
    let rate = (WRITERS * WRITES_EACH) as f64 / start.elapsed().as_secs_f64();
    let work = "30 agents write one workspace, 30 ms from PostgreSQL";
    row(work, "the aim", [rate, 10.0], Unit::PerSecond, Reach::AtLeast(1.0));
    Ok(())
}

fn prompt(text: String) -> Value {
    json!({"hook_event_name": "UserPromptSubmit", "prompt": text})
}

fn command(text: String) -> Value {
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": text}})
}

/// A name, what the reply must hold, and the payload for each session.
type Kind = (&'static str, &'static str, fn(usize) -> Value);

const KINDS: [Kind; 6] = [
    (
        "A session starts",
        "Recently",
        |_| json!({"hook_event_name": "SessionStart", "source": "startup"}),
    ),
    ("Its first prompt", "", |number| prompt(question(number, FACTS))),
    ("A later prompt", "", |number| prompt(question(EVENTS + number, FACTS))),
    ("A routine command", "", |_| command("git status".to_owned())),
    ("A prompt that relapses", "repeats a claim", |it| prompt(listens(it, 20_000 + it))),
    ("A command that relapses", "paused", |number| {
        let service = EVENTS + number;
        command(format!("git commit -m '{}'", listens(service, 20_000 + service)))
    }),
];

fn hooks(folder: &Path, relay: &Relay) -> Result {
    let project = Project::on(folder.to_owned(), relay.location.expose().into())?;
    relay.delay(HOOK_DELAY);
    println!("\n| Hook, 40 ms from PostgreSQL | Round trips: median | Most | Longest |");
    println!("|---|--:|--:|--:|");
    for (name, expected, payload) in KINDS {
        let (mut round_trips, mut longest) = (Vec::new(), Duration::ZERO);
        for session in 0..EVENTS {
            let (mut reply, start) = (Ok(String::new()), Instant::now());
            let count = relay.round_trips(|| reply = project.hook(session, payload(session)));
            longest = longest.max(start.elapsed());
            round_trips.push(count as f64);
            if !reply?.contains(expected) {
                return Err(format!("{name}: the hook's reply lacks {expected:?}").into());
            }
        }
        let most = round_trips.iter().copied().fold(0.0, f64::max);
        println!("| {name} | {} | {most} | {} ms |", median(round_trips), longest.as_millis());
    }
    Ok(())
}
