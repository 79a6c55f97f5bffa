//! The operator's work: whom it holds up, and what it reads in more than one page.

use std::time::Duration;

use memcore::ScopeKind::{Agent, Workspace};
use memcore::{Draft, ErrorKind, Identity, LogFilter, Order, Store};

use super::relay::Relay;
use crate::support::*;

#[test]
fn an_erasure_needs_no_lock_that_another_workspaces_writer_holds() {
    let location = schema_or_skip!();
    let fixture = Fixture::at(Some(location.clone()));
    let note = fixture.agent("a").remember(shared("note", "tapir")).unwrap();
    fixture.agent("b").supersede(&note, within(Agent, "tapir too")).unwrap();
    let stranger = Identity::new().user("me").workspace("other").agent("a");
    fixture.memory(stranger.clone()).remember(shared("note", "kept")).unwrap();

    // One connection is enough, so many erasures at once cannot wait for each other's.
    let url = format!("{}&pool_size=1", location.expose().to_str().unwrap());
    let impatient = Store::options().timeout(Duration::from_millis(200)).open(url).unwrap().admin();
    let erased = std::cell::Cell::new(0);
    let while_locked = |_: &mut memcore::Policy| {
        // Dropping does lock the whole store, which shows that the other write holds its share.
        if impatient.drop_agent("me", "nobody").is_err_and(|it| it.kind() == ErrorKind::Busy) {
            erased.set(erased.get() + impatient.erase(&note).unwrap().records.len());
        }
    };
    fixture.store.admin().update_policy(&stranger.scope(Workspace).unwrap(), while_locked).unwrap();
    assert_eq!(erased.get(), 2);
    assert_sound(&fixture.store);
}

#[test]
fn a_page_of_the_log_takes_few_round_trips_however_many_logs_it_draws_on() {
    let location = schema_or_skip!();
    let local = Fixture::in_memory();
    for number in 0..600 {
        local.agent(&format!("a{}", number % 60)).remember(number.to_string()).unwrap();
    }
    local.store.admin().backup(&location).unwrap();
    let relay = Relay::to(&location);
    let admin = Store::open(&relay.location).unwrap().admin();
    let all = local.store.admin().log(LogFilter::new()).unwrap();
    assert!(all.len() == 600 && all.is_sorted_by_key(|entry| entry.time));
    let by_one: Vec<_> = all.iter().skip(7).step_by(60).cloned().collect();
    for (filter, expected) in [
        (LogFilter::new().limit(1), &all[599..]),
        (LogFilter::new().limit(100), &all[500..]),
        (LogFilter::new().limit(100).order(Order::Oldest), &all[..100]),
        (LogFilter::new().limit(100).after(&all[99]), &all[100..200]),
        (LogFilter::new().limit(3).agent("a7"), &by_one[7..]),
        (LogFilter::new(), &all[..]),
    ] {
        let trips = relay.round_trips(|| assert_eq!(admin.log(filter.clone()).unwrap(), expected));
        assert!(trips <= 14, "{filter:?}: {trips}");
    }
}

#[test]
fn a_scope_that_fills_several_pages_is_read_whole() {
    let location = schema_or_skip!();
    let local = Fixture::in_memory();
    // Spaces are quick to index.
    let long = |number: usize| Draft::new(format!("{number}{}.", " ".repeat(900_000)));
    remember_all(&local.agent("a"), (0..20).map(long));
    local.agent("b").remember("short").unwrap();
    local.store.admin().backup(&location).unwrap();
    let relay = Relay::to(&location);
    let admin = Store::open(&relay.location).unwrap().admin();
    let trips = relay.round_trips(|| {
        let report = admin.verify().unwrap();
        assert_eq!((report.records, report.problems), (21, vec![]));
    });
    assert!(trips <= 10, "{trips}");
}
