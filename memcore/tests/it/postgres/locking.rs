//! Who waits for whom.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use memcore::{ErrorKind, Identity, Location, Memory, Store};

use super::relay::{Mishap, Relay};
use super::server::{Server, psql, sql};
use crate::support::*;

fn impatient(location: &Location, identity: Identity) -> Memory {
    Store::options()
        .timeout(Duration::from_millis(100))
        .open(location)
        .unwrap()
        .memory(identity)
        .unwrap()
}

#[test]
fn a_writer_that_hangs_holds_up_its_own_scope_and_no_other() {
    schema_or_skip!();
    // On the shared server, its open transaction would hold up the purges of other tests.
    let mut server = Server::new();
    server.start(&[]);
    let location = server.location();
    let relay = Relay::to(&location);
    let hung = Store::open(&relay.location).unwrap().memory(in_shop("hung")).unwrap();
    let (same, sibling) =
        (impatient(&location, in_shop("hung")), impatient(&location, in_shop("sibling")));
    let stranger =
        impatient(&location, Identity::new().user("bob").workspace("other").agent("hung"));
    same.remember(shared("before", "before")).unwrap();
    relay.plan("COMMIT\0", Mishap::Silence);
    std::thread::spawn(move || hung.remember("never committed"));
    while relay.is_planning() {
        std::thread::sleep(Duration::from_millis(5));
    }

    assert_eq!(kind(same.remember("held up")), ErrorKind::Busy);
    let hung_process =
        sql(&location, "SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL");
    let error = same.remember("held up").unwrap_err();
    assert!(error.cause_text().contains(&format!("process {hung_process} ")), "{error}");
    assert!(error.message().contains("suspended"), "{error}");
    sibling.remember("a private note").unwrap();
    stranger.remember(shared("note", "a shared note")).unwrap();
    assert_eq!(texts(&same), ["before"]);

    let interrupted = Arc::new(AtomicBool::new(false));
    let flag = interrupted.clone();
    let options = Store::options().timeout(DAY).interrupt(move || flag.load(Ordering::Relaxed));
    let patient = options.open(&location).unwrap().memory(in_shop("hung")).unwrap();
    interrupted.store(true, Ordering::Relaxed);
    assert!(patient.remember("held up").unwrap_err().message().starts_with("interrupted"));
}

#[test]
fn many_clients_create_one_schema_at_once() {
    let location = schema_or_skip!();
    let start = Barrier::new(12);
    std::thread::scope(|scope| {
        for number in 0..12 {
            let (start, location) = (&start, &location);
            scope.spawn(move || {
                start.wait();
                let name = number.to_string();
                Store::open(location)
                    .unwrap()
                    .memory(in_shop(&name))
                    .unwrap()
                    .remember(shared(&name, &name))
                    .unwrap();
            });
        }
    });
    assert_eq!(sql(&location, "SELECT count(*) FROM about"), "1");
    assert_eq!(texts(&Fixture::at(Some(location)).agent("reader")).len(), 12);
}

#[test]
fn the_pool_is_bounded_and_says_when_it_is_used_up() {
    let location = schema_or_skip!();
    let name = format!("pool_{}", fastrand::u64(..));
    let bounded = format!("{}&pool_size=2&application_name={name}", location.expose().display());
    let agent = Store::open(&bounded).unwrap().memory(in_shop("a")).unwrap();
    std::thread::scope(|scope| {
        for number in 0..10 {
            let agent = &agent;
            scope.spawn(move || agent.remember(format!("note {number}")).unwrap());
        }
    });
    let open = sql(
        &location,
        &format!("SELECT count(*) FROM pg_stat_activity WHERE application_name = '{name}'"),
    );
    assert!(open == "1" || open == "2", "{open}");

    let agent = impatient(&bounded.into(), in_shop("a"));
    let (mut first, _second) = (agent.transaction().unwrap(), agent.transaction().unwrap());
    let error = agent.recall("note").unwrap_err();
    assert!(error.kind() == ErrorKind::Busy && error.message().contains("pool_size"), "{error}");
    first.remember("a commit needs no second connection").unwrap();
    first.commit().unwrap();
    assert_eq!(texts(&agent).len(), 11);
}

#[test]
fn a_purge_gives_way_to_an_open_transaction() {
    let location = schema_or_skip!();
    let store = Store::options().timeout(Duration::from_millis(300)).open(&location).unwrap();
    let transaction = store.memory(in_shop("a")).unwrap().transaction().unwrap();
    let error = store.admin().purge().unwrap_err();
    assert!(
        error.kind() == ErrorKind::Busy && error.message().contains("a transaction open"),
        "{error}"
    );
    drop(transaction);
    Store::open(&location).unwrap().admin().purge().unwrap();
}

#[test]
fn a_purge_names_whatever_keeps_the_erased_rows() {
    schema_or_skip!();
    let mut server = Server::new();
    server.start(&["max_prepared_transactions=1"]);
    let location = server.location();
    sql(&location, "CREATE DATABASE billing");
    sql(&location, "CREATE ROLE keeper LOGIN PASSWORD 'hunter2'");
    sql(&location, "CREATE SCHEMA memcore AUTHORIZATION keeper");
    let url = location.expose().to_str().unwrap();
    let billing = url.replace("/postgres?", "/billing?").into();
    let open = |timeout| Store::options().timeout(timeout).open(url.replace("tester", "keeper"));
    let store = open(Duration::from_millis(300)).unwrap();
    let is_on_disk = || {
        sql(&location, "CHECKPOINT");
        let files = server.folder().join("data/base");
        Command::new("grep").args(["-rqF", "wombat"]).arg(files).status().unwrap().success()
    };

    let mut session = psql(&billing).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(session.stdout.take().unwrap()).lines();
    let mut input = session.stdin.take().unwrap();
    let mut run = |statements: &str| {
        writeln!(input, "{statements}; SELECT pg_backend_pid();").unwrap();
        answers.next().unwrap().unwrap()
    };
    let process = run("BEGIN; CREATE TABLE public.invoices ()");
    let record = store.memory(in_shop("a")).unwrap().remember("the wombat").unwrap();
    store.admin().erase(&record).unwrap();
    let assert_held_by = |holder: &str| {
        let error = store.admin().purge().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Busy);
        assert!(error.message().contains(holder) && error.message().contains("billing"), "{error}");
    };
    assert_held_by(&format!("process {process} "));
    run("PREPARE TRANSACTION 'payday'");
    assert_held_by("payday");
    assert!(is_on_disk());

    // A reader in another database keeps nothing.
    run("COMMIT PREPARED 'payday'; BEGIN ISOLATION LEVEL REPEATABLE READ");
    store.memory(in_shop("a")).unwrap().remember("a later note").unwrap();
    open(Duration::from_secs(30)).unwrap().admin().purge().unwrap();
    assert!(!is_on_disk());
    drop(input);
    session.wait().unwrap();
}

#[test]
fn idle_stores_give_their_connections_back() {
    let location = schema_or_skip!();
    let name = format!("idle_{}", fastrand::u64(..));
    let named = format!("{}&application_name={name}", location.expose().display());
    let count = format!("SELECT count(*) FROM pg_stat_activity WHERE application_name = '{name}'");
    let agents = [(); 2].map(|()| Store::open(&named).unwrap().memory(in_shop("a")).unwrap());
    let burst: Vec<_> = agents.iter().cycle().take(8).map(|it| it.transaction().unwrap()).collect();
    assert_eq!(sql(&location, &count), "8");
    drop(burst);

    // A transaction keeps its own for as long as it is open.
    let mut transaction = agents[0].transaction().unwrap();
    let falls_to = |expected: &str| {
        (0..120).any(|_| {
            std::thread::sleep(Duration::from_millis(500));
            sql(&location, &count) == expected
        })
    };
    assert!(falls_to("1"));
    transaction.remember("first").unwrap();
    transaction.commit().unwrap();
    assert!(falls_to("0"));
    assert_eq!(texts(&agents[1]), ["first"]);
}

#[test]
fn the_operator_reaches_more_scopes_than_the_server_has_locks_for_a_transaction() {
    let location = schema_or_skip!();
    let original = Fixture::in_folder();
    for number in 0..100 {
        original.agent(&number.to_string()).remember("a note").unwrap();
    }
    let mut dump = Vec::new();
    original.store.admin().dump(&mut dump).unwrap();
    let admin = Store::open(location).unwrap().admin();
    assert_eq!(admin.restore(&dump[..]).unwrap().len(), 100);
    assert_eq!(admin.drop_user("me").unwrap().len(), 100);
    assert_eq!(admin.scopes().unwrap(), []);
}

#[test]
fn it_works_inside_an_async_runtime() {
    let location = schema_or_skip!();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let agent = Store::open(location).unwrap().memory(in_shop("a")).unwrap();
        let text = "a line of a long note\n".repeat(40_000);
        agent.remember(&*text).unwrap();
        assert!(texts(&agent) == [text]);
    });
}
