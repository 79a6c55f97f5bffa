//! The round trips of a page.

use memcore::{Filter, LogFilter, Order, Store};
use serde_json::json;

use super::relay::Relay;
use crate::support::*;

#[test]
fn a_page_takes_a_few_round_trips_whatever_its_size() {
    let relay = Relay::to(&schema_or_skip!());
    let store = Store::open(&relay.location).unwrap();
    let memory = store.memory(in_shop("a")).unwrap();
    let draft = |n: usize| {
        let write = if n.is_multiple_of(3) { shared } else { at };
        write(&format!("chat/{n:03}"), &n.to_string()).metadata(json!({"n": n % 10}))
    };
    let written = remember_all(&memory, (0..400).map(draft));
    let trips = |filter: Filter, limit| {
        relay.round_trips(|| assert_eq!(memory.list(filter.limit(limit)).unwrap().len(), limit))
    };
    for order in [Order::Path, Order::Newest, Order::Oldest] {
        let filter = Filter::new().prefix("chat/").order(order).after(&written[200]);
        let (one, many) = (trips(filter.clone(), 1), trips(filter.clone(), 100));
        let tenth = trips(filter.r#where(json!({"n": 7})), 10);
        println!("{order:?}: {one}, {many} and {tenth} round trips");
        assert!(one <= 8 && many <= 8 && tenth <= 16, "{order:?}: {one}, {many}, {tenth}");
    }
    let log = relay.round_trips(|| drop(store.admin().log(LogFilter::new().limit(100)).unwrap()));
    assert!(log <= 8, "{log}");
}
