//! The JSON requests that the C library passes on, one a line. A member `on` picks the handle:
//! `transaction`, `feed`, `admin`, or else the memory.
#![no_main]

use libfuzzer_sys::fuzz_target;
use memcore::{JsonCalls, Store, Transaction};
use memcore_fuzz::{CANARY, World, assert_presentable, assert_sound, json_lines, tolerated};
use serde_json::{Value, json};

fuzz_target!(|text: &str| {
    let requests = json_lines(&World::with_ids(text));
    if !requests.iter().any(|request| request["call"].is_string()) {
        return;
    }
    let world = World::fresh();
    let (mut memory, mut admin, mut feed) =
        (world.memory.clone(), world.store.admin(), world.memory.feed());
    let (mut transaction, mut has_operator) = (None::<Transaction>, false);
    let start = dump(&world.store);
    let mut last = Value::Null;
    for mut request in requests {
        prepare(&mut request, &world, &last);
        let handle =
            request.as_object_mut().and_then(|members| members.remove("on")).unwrap_or_default();
        has_operator |= handle == "admin";
        if handle != "transaction" {
            tolerated(transaction.take().map(Transaction::commit).transpose());
        }
        let outcome = match handle.as_str() {
            Some("admin") => admin.call(&request),
            Some("feed") => feed.call(&request),
            Some("transaction") => {
                transaction.get_or_insert_with(|| memory.transaction().unwrap()).call(&request)
            }
            _ => memory.call(&request),
        };
        let said = outcome.as_ref().map_or_else(|error| json!(error), Value::clone).to_string();
        assert!(!said.contains(CANARY) || has_operator || text.contains(CANARY), "{said}");
        last = tolerated(outcome).filter(|answer| answer["id"].is_string()).unwrap_or(last);
    }
    drop(transaction);

    let end = dump(&world.store);
    if end != start {
        if !has_operator {
            world.assert_outsiders_untouched();
        }
        assert_presentable(&memory);
        assert_sound(&world.store);
        let copy = Store::open(world.scratch("copy")).unwrap();
        copy.admin().restore(end.as_bytes()).unwrap();
        assert_eq!(dump(&copy), end);
    }
});

/// Keeps the request's files in the scratch folder, and gives it the latest id in place of `$LAST`.
fn prepare(request: &mut Value, world: &World, last: &Value) {
    for (name, value) in request.as_object_mut().into_iter().flatten() {
        if matches!(name.as_str(), "file" | "folder") && value.is_string() {
            *value = json!(world.scratch(name));
        } else if value == "$LAST" {
            *value = last["id"].clone();
        }
    }
}

fn dump(store: &Store) -> String {
    let mut bytes = Vec::new();
    store.admin().dump(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
