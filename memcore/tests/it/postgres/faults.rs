//! Lost connections, and a server that dies.

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

use memcore::{ErrorKind, Filter, Identity, Store};

use super::relay::{Mishap, Relay};
use super::server::{Server, sql};
use crate::child::Process;
use crate::support::*;

#[test]
fn no_acknowledged_write_is_lost_or_repeated_when_the_server_is_killed() {
    const CLIENTS: usize = 30;
    schema_or_skip!();
    // A server that would acknowledge before it syncs, if the client let it.
    let settings = ["synchronous_commit=off", "wal_writer_delay=10000"];
    let mut server = Server::new();
    server.start(&settings);
    let store = Store::open(server.location()).unwrap();
    store.memory(in_shop("setup")).unwrap().remember(shared("log.md", "end\n")).unwrap();

    let (sender, heard) = mpsc::channel();
    let mut releases = Vec::new();
    for number in 0..CLIENTS {
        let mut client =
            Process::spawn(server.location(), "write until released", &format!("p{number}"));
        let sender = sender.clone();
        releases.push(client.input());
        std::thread::spawn(move || {
            while let Some(said) = client.hear() {
                sender.send(said).unwrap();
            }
            sender
                .send(if client.succeeds() { "ended well" } else { "ended badly" }.to_owned())
                .unwrap();
        });
    }
    drop(sender);
    let (mut said, mut started) = (Vec::new(), HashSet::new());
    while started.len() < CLIENTS {
        said.push(heard.recv().unwrap());
        started.insert(said[said.len() - 1].split([' ', '/']).nth(1).unwrap().to_owned());
        assert!(!started.contains("badly"));
    }
    for _ in 0..3 {
        server.kill();
        server.start(&settings);
        said.extend(heard.try_iter());
        said.extend(heard.iter().take(100));
    }
    drop(releases);
    said.extend(heard);

    let mut stored = Vec::new();
    for number in 0..CLIENTS {
        let name = format!("p{number}");
        let own = store
            .memory(in_shop(&name))
            .unwrap()
            .list(Filter::new().prefix(format!("{name}/")))
            .unwrap();
        stored.extend(own.iter().map(|record| record.path().to_owned()));
    }
    stored.extend(
        store
            .memory(in_shop("reader"))
            .unwrap()
            .read("log.md", None)
            .unwrap()
            .text()
            .lines()
            .map(str::to_owned),
    );
    let distinct: HashSet<_> = stored.iter().map(String::as_str).collect();
    assert_eq!(distinct.len(), stored.len(), "a write was repeated");
    for line in &said {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["written" | "inserted", path] => assert!(distinct.contains(path), "{path} was lost"),
            ["refused", path, ..] => {
                assert!(!distinct.contains(path), "{line}, yet it was written")
            }
            _ => assert!(line.starts_with("unknown") || line == "ended well", "{line}"),
        }
    }
    let count = |word| said.iter().filter(|line| line.starts_with(word)).count();
    println!(
        "{} acknowledged, {} unknown, {} refused",
        count("written") + count("inserted"),
        count("unknown"),
        count("refused")
    );
    assert!(count("written") >= 100 && count("inserted") >= 50);
    assert_sound(&store);
}

#[test]
fn a_connection_lost_at_commit_is_an_unknown_outcome_and_is_not_repeated() {
    let location = schema_or_skip!();
    let relay = Relay::to(&location);
    let agent = Store::open(&relay.location).unwrap().memory(in_shop("a")).unwrap();
    for (mishap, path, is_stored) in
        [(Mishap::AnswerLost, "stored", true), (Mishap::RequestLost, "not-stored", false)]
    {
        relay.plan("COMMIT\0", mishap);
        let error = agent.remember(at(path, path)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
        // This waits for the scope's lock, and so for the first commit to end.
        agent.remember(at("later", "later")).unwrap();
        let sign =
            error.message().split("look for record ").nth(1).unwrap().split(' ').next().unwrap();
        assert_eq!(agent.get(sign).is_ok(), is_stored, "{error}");
    }
    assert_eq!(paths(&agent), ["later", "stored"]);
}

#[test]
fn a_connection_lost_before_commit_is_replaced_and_the_write_is_made_once() {
    let location = schema_or_skip!();
    let relay = Relay::to(&location);
    let store = Store::open(&relay.location).unwrap();
    let agent = store.memory(in_shop("a")).unwrap();
    for (number, word) in ["BEGIN", "LATERAL", "INSERT"].into_iter().enumerate() {
        for mishap in [Mishap::RequestLost, Mishap::AnswerLost] {
            relay.plan(word, mishap);
            agent
                .remember(at(&format!("{number}/{mishap:?}"), &format!("{word} {mishap:?}")))
                .unwrap();
        }
    }
    relay.plan("BEGIN", Mishap::RequestLost);
    assert_eq!(paths(&agent).len(), 6);
    assert_eq!(store.admin().verify().unwrap().log_entries, 6);
}

#[test]
fn a_transaction_whose_connection_is_lost_never_reads_a_later_state() {
    let location = schema_or_skip!();
    let relay = Relay::to(&location);
    let agent = Store::open(&relay.location).unwrap().memory(in_shop("a")).unwrap();
    agent.remember(at("first", "first")).unwrap();
    let mut transaction = agent.transaction().unwrap();
    agent.remember(at("later", "later")).unwrap();
    relay.plan("SELECT", Mishap::RequestLost);
    for _ in 0..2 {
        assert_eq!(kind(transaction.read("later", None)), ErrorKind::Storage);
    }
}

#[test]
fn a_silent_server_ends_the_wait() {
    let location = schema_or_skip!();
    let relay = Relay::to(&location);
    let agent = Store::options()
        .timeout(Duration::from_secs(1))
        .open(&relay.location)
        .unwrap()
        .memory(in_shop("a"))
        .unwrap();
    for (word, expected) in [("INSERT", ErrorKind::Busy), ("COMMIT\0", ErrorKind::OutcomeUnknown)] {
        relay.plan(word, Mishap::Silence);
        assert_eq!(kind(agent.remember("never stored")), expected);
    }
    assert_eq!(texts(&agent), [""; 0]);
}

#[test]
fn a_distant_server_is_named_as_the_cause() {
    let location = schema_or_skip!();
    drop(Store::open(&location).unwrap());
    let relay = Relay::to(&location);
    relay.delay(Duration::from_millis(60));
    let store = Store::options().timeout(Duration::from_secs(1)).open(&relay.location).unwrap();
    relay.plan("INSERT", Mishap::Silence);
    let error = store.memory(in_shop("a")).unwrap().remember("never stored").unwrap_err();
    assert!(error.cause_text().contains("distant: a round trip takes"), "{error}");

    relay.delay(Duration::from_secs(2));
    let error = Store::open(format!("{}&connect_timeout=1", relay.location.expose().display()));
    let error = error.unwrap_err();
    assert!(error.kind() == ErrorKind::Storage && error.message().contains("distant"), "{error}");
}

#[test]
fn a_newer_format_is_refused_even_by_a_store_that_is_open() {
    let location = schema_or_skip!();
    let agent = Store::open(&location).unwrap().memory(in_shop("a")).unwrap();
    sql(&location, "UPDATE about SET format = 3");
    assert_eq!(kind(agent.remember("text")), ErrorKind::UnsupportedFormat);
    assert_eq!(kind(agent.recall("text")), ErrorKind::UnsupportedFormat);
    assert_eq!(kind(Store::open(&location)), ErrorKind::UnsupportedFormat);
}

#[test]
fn a_recall_takes_as_few_round_trips_for_many_hits_and_scopes_as_for_one() {
    let location = schema_or_skip!();
    let relay = Relay::to(&location);
    let store = Store::open(&relay.location).unwrap();
    let notes = |folder: &str| {
        (0..60)
            .map(|number| (format!("{folder}/{number}"), format!("broker {folder}{number}")))
            .collect::<Vec<_>>()
    };
    let narrow = store.memory(Identity::new().user("ann").agent("a")).unwrap();
    remember_all(&narrow, notes("own").iter().map(|(path, text)| at(path, text)));
    let wide = store.memory(in_shop("a").branch("fix").session("s")).unwrap();
    remember_all(&wide, notes("own").iter().map(|(path, text)| at(path, text)));
    remember_all(&wide, notes("team").iter().map(|(path, text)| shared(path, text)));

    let one = relay.round_trips(|| {
        assert_eq!(narrow.recall(memcore::Query::new("broker").limit(1)).unwrap().len(), 1)
    });
    let many = relay.round_trips(|| {
        assert_eq!(wide.recall(memcore::Query::new("broker").limit(100)).unwrap().len(), 100)
    });
    assert_eq!(one, many);
    assert!((1..=8).contains(&one), "{one}");
    // Checking a scope reads ahead, so it is far from a round trip a record.
    assert!(relay.round_trips(|| assert_sound(&store)) < 90);
}
