//! A distant server: the round trips of a model's events, and how long a writer holds its locks.

use std::time::Duration;

use memcore::agent::{Event, Reply, ToolCall, ToolClass};
use memcore::internal::{self, ConversationState};
use memcore::{Draft, ErrorKind, Memory, ScopeKind, Store, Trigger};

use super::relay::Relay;
use crate::support::*;

const DELAY: Duration = Duration::from_millis(10);

fn listens(service: usize, port: usize) -> String {
    format!("Service {service} listens on port {port}.")
}

/// Writes enough for several segments of the index, with crowded terms, corrections and overlaps.
fn fill(memory: &Memory) {
    let service = |n: usize| shared(&format!("services/{n}.md"), &listens(n, 20_000 + n));
    let services = remember_all(memory, (0..200).map(service));
    let mut transaction = memory.transaction().unwrap();
    for (n, old) in services.iter().enumerate().take(80) {
        transaction.supersede(old, within(ScopeKind::Workspace, &listens(n, 40_000 + n))).unwrap();
    }
    transaction.commit().unwrap();
    // These are too long for a briefing to show whole.
    let long = |opening: &str| format!("{opening}\n\n{}", "Nobody knows the reason. ".repeat(20));
    let notes = [
        at("fleetup.md", &long("Running fleetup strands every cursor of the ledger.")),
        shared("cursors.md", &long("Running fleetup strands each cursor of the ledger.")),
        shared("wipe.md", "Take a backup before wipedb.")
            .triggers([Trigger::literal("wipedb").intercepting()]),
    ];
    remember_all(memory, notes);
}

fn prompt(text: &str) -> Event {
    Event::Prompt { text: text.to_owned() }
}

#[test]
fn an_event_takes_at_most_eight_round_trips_with_the_opening_of_the_store() {
    let location = schema_or_skip!();
    let identity = || in_shop("a").branch("fix").session("s");
    let writer = Store::open(&location).unwrap().memory(identity()).unwrap();
    fill(&writer);
    let relay = Relay::to(&location);
    relay.delay(DELAY);
    let mut state = ConversationState::default();
    let mut put = |event: Event, expected: &str| {
        let mut reply = Reply::Nothing;
        let round_trips = relay.round_trips(|| {
            let memory = Store::open(&relay.location).unwrap().memory(identity()).unwrap();
            let mut conversation = internal::conversation(&memory, state.clone());
            reply = conversation.on(event.clone()).unwrap();
            state = internal::state_of(&conversation);
        });
        assert!(reply.text().contains(expected), "{event:?}: {reply:?}");
        assert!((2..=8).contains(&round_trips), "{event:?}: {round_trips}");
    };
    let command = |text: &str| Event::BeforeTool { call: ToolCall::new(ToolClass::Shell, text) };

    put(Event::Started, "Recently corrected");
    put(prompt("ok, go on"), "");
    put(prompt("why does fleetup strand the ledger's cursors?"), "strands");
    put(command("wipedb --all"), "paused");
    put(prompt(&listens(3, 20_003)), "40003");
    put(Event::Answering { text: listens(5, 20_005) }, "40005");
    let fleetup = writer.read("fleetup.md", None).unwrap();
    writer.supersede(&fleetup, "Cursors survive fleetup since the ledger was mended.").unwrap();
    put(prompt("ok, go on"), "has been corrected");
}

#[test]
fn writers_to_one_scope_of_a_distant_server_lose_nothing_and_see_each_other() {
    let location = schema_or_skip!();
    let near = Store::open(&location).unwrap();
    let contested = near.memory(in_shop("a")).unwrap().remember(shared("one.md", "0")).unwrap();
    let relay = Relay::to(&location);
    relay.delay(DELAY);
    let store = Store::open(&relay.location).unwrap();
    let write = |number: usize| {
        let memory = store.memory(in_shop(&format!("w{number}"))).unwrap();
        let outcome = memory.supersede(&contested, Draft::new(format!("won by {number}")));
        for turn in 0..5 {
            memory
                .remember(shared(&format!("{number}/{turn}"), &format!("{number} {turn}")))
                .unwrap();
        }
        outcome.err().map(|error| error.kind())
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|number| scope.spawn(move || write(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    // Every trial on a snapshot may have succeeded, but only one write can.
    assert_eq!(outcomes.iter().flatten().collect::<Vec<_>>(), [&ErrorKind::Conflict; 7]);
    assert_eq!(paths(&near.memory(in_shop("a")).unwrap()).len(), 41);
    assert_sound(&near);
}

#[test]
fn a_distant_writer_holds_its_locks_for_three_requests() {
    let location = schema_or_skip!();
    let near = Store::open(&location).unwrap().memory(in_shop("a")).unwrap();
    let old = near.remember(shared("port.md", &listens(1, 80))).unwrap();
    let relay = Relay::to(&location);
    relay.delay(DELAY);
    let memory = Store::open(&relay.location).unwrap().memory(in_shop("a")).unwrap();
    let remember = || memory.remember(shared("new.md", "A new note.")).unwrap();
    let supersede = || memory.supersede(&old, listens(1, 443)).unwrap();
    // They lock and read, then write, and then commit.
    assert_eq!(relay.round_trips_from("pg_advisory_xact_lock", remember), 3);
    assert_eq!(relay.round_trips_from("pg_advisory_xact_lock", supersede), 3);
}
