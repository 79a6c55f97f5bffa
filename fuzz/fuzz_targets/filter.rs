//! A `where` on the first line, and the metadata of a record on each of the others.
#![no_main]

use std::collections::BTreeSet;

use libfuzzer_sys::fuzz_target;
use memcore::{Draft, Filter, Memory, Order, Query, Record, Store};
use memcore_fuzz::{insider, json_lines, tolerated};
use serde_json::{Value, json};

type Paths = BTreeSet<String>;

fuzz_target!(|text: &str| {
    let lines = json_lines(text);
    let Some((conditions, metadata)) = lines.split_first() else { return };
    let store = Store::in_memory();
    let [memory, outsider] =
        [insider(), insider().agent("other")].map(|identity| store.memory(identity).unwrap());
    for (number, metadata) in metadata.iter().enumerate() {
        let draft = Draft::new(format!("Otter {number}")).metadata(metadata.clone());
        tolerated(memory.remember(draft.clone().path(format!("own/{number}"))));
        tolerated(outsider.remember(draft.path(format!("other/{number}"))));
    }
    let filter = Filter::new().r#where(conditions.clone());
    let Some(listed) = tolerated(memory.list(filter.clone())) else { return };
    let (found, all) = (paths(&listed), matching(&memory, json!({})).unwrap());
    assert!(found.is_subset(&all) && all.iter().all(|path| path.starts_with("own/")));

    assert_eq!(memory.count(filter.clone()).unwrap(), found.len());
    let hits = memory.recall(Query::new("otter").filter(filter.clone()).limit(100)).unwrap();
    assert_eq!(paths(hits.iter().map(|hit| &hit.record)), found);
    let (page, mut paged) = (filter.order(Order::Newest).limit(1), Vec::<Record>::new());
    while let Some(next) =
        memory.list(paged.last().into_iter().fold(page.clone(), Filter::after)).unwrap().pop()
    {
        paged.push(next);
    }
    assert_eq!((paged.len(), paths(&paged)), (found.len(), found.clone()));

    let mut common = all.clone();
    for (key, condition) in conditions.as_object().into_iter().flatten() {
        common = &common & &matching(&memory, json!({key: condition})).unwrap();
        let with = |operator: &str, value| matching(&memory, json!({key: {operator: value}}));
        if let Some(equal) = with("$in", json!([condition])) {
            assert_eq!(with("$eq", condition.clone()).unwrap(), equal);
            assert_eq!(with("$ne", condition.clone()).unwrap(), &all - &equal);
        }
    }
    assert_eq!(common, found);
});

fn matching(memory: &Memory, conditions: Value) -> Option<Paths> {
    tolerated(memory.list(Filter::new().r#where(conditions))).map(|records| paths(&records))
}

fn paths<'a>(records: impl IntoIterator<Item = &'a Record>) -> Paths {
    records.into_iter().map(|record| record.path().to_owned()).collect()
}
