//! How many rows a page reads, in a small store and in one that is several times as large.

use std::cell::Cell;

use serde_json::json;

use super::agent;
use crate::api::{Memory, Store};
use crate::index::DerivedIndex;
use crate::ledger::admin::{self, LogFilter};
use crate::ledger::{Seq, View, rows::folder_index};
use crate::model::{Draft, Filter, Order, Record, Result, ScopeKind, Timestamp};
use crate::storage::{Key, Partition, Reader, Row, Span};

struct Counting<'a> {
    store: &'a dyn Reader,
    rows: Cell<usize>,
}

impl Reader for Counting<'_> {
    fn get_many(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>> {
        self.rows.set(self.rows.get() + keys.len());
        self.store.get_many(keys)
    }

    fn scan_many(&self, spans: &[Span]) -> Result<Vec<Vec<Row>>> {
        let found = self.store.scan_many(spans)?;
        self.rows.set(self.rows.get() + found.iter().map(Vec::len).sum::<usize>());
        Ok(found)
    }

    fn format(&self) -> Result<u64> {
        self.store.format()
    }

    fn partitions(&self) -> Result<Vec<Partition>> {
        self.store.partitions()
    }
}

/// Writes a folder of `size` items, and then another, all of whose items are newer.
fn filled(store: &Store, size: usize) -> (Memory, Vec<Record>) {
    let memory = store.memory(agent("a")).unwrap();
    let mut transaction = memory.transaction().unwrap();
    for n in 0..2 * size {
        let path = format!("_lg/{}/={n:04}", if n < size { "old" } else { "young" });
        let draft = Draft::new(n.to_string()).path(path).metadata(json!({"n": n % 10}));
        transaction.remember(draft).unwrap();
    }
    let records = transaction.commit().unwrap();
    (memory, records)
}

/// Returns the rows read by a page that must hold `length` items.
fn cost<T>(store: &Store, length: usize, page: impl Fn(&dyn Reader) -> Result<Vec<T>>) -> usize {
    let count = |store: &dyn Reader| {
        let counting = Counting { store, rows: Cell::new(0) };
        assert_eq!(page(&counting)?.len(), length);
        Ok(counting.rows.get())
    };
    store.read(count).unwrap()
}

#[test]
fn a_page_reads_as_few_rows_in_a_large_scope_as_in_a_small_one() {
    let costs = [300, 1200].map(|size| {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let (memory, records) = filled(&store, size);
        let places = &memory.actor.places;
        let list = |filter: Filter| {
            let filter = filter.limit(10);
            cost(&store, 10, |rows| View::new(rows, places, store.now())?.list(&filter, None))
        };
        let mut costs = Vec::new();
        for order in [Order::Path, Order::Newest, Order::Oldest] {
            for prefix in ["", "_lg/old/", "_lg/young/"] {
                let middle = size / 2 + if prefix == "_lg/young/" { size } else { 0 };
                let first = Filter::new().order(order).prefix(prefix);
                for filter in [first.clone(), first.after(&records[middle])] {
                    let (all, tenth) =
                        (list(filter.clone()), list(filter.r#where(json!({"n": 7}))));
                    assert!(all <= 50 && tenth <= 300, "{order:?} {prefix}: {all}, {tenth}");
                    costs.extend([all, tenth]);
                }
            }
        }
        let slot = memory.actor.slot(ScopeKind::Agent).unwrap();
        costs.push(cost(&store, 2, |rows| {
            View::new(rows, places, store.now())?.first_items(slot, "_lg/", 9, 9, None)
        }));
        let log =
            |filter: LogFilter| cost(&store, 10, |it| admin::log(it, &filter.clone().limit(10)));
        costs.extend([log(LogFilter::new()), log(LogFilter::new().order(Order::Oldest))]);
        // A binary search finds where a later page starts.
        let middle = &store.admin().log(LogFilter::new().limit(size)).unwrap()[0];
        assert!(log(LogFilter::new().after(middle)) <= 60);
        costs
    });
    println!("{costs:?}");
    assert_eq!(costs[0], costs[1]);
}

#[test]
fn a_wrong_index_of_folders_is_reported_and_one_that_lags_is_not_read() {
    let store = Store::in_memory();
    let (memory, records) = filled(&store, 3);
    let partition = Partition::of(records[0].scope());
    let newest = || memory.list(Filter::new().prefix("_lg/old/").order(Order::Newest)).unwrap();
    let (expected, is_sound) = (newest(), || store.admin().verify().unwrap().is_ok());
    let stray = folder_index::key(partition, "_lg/old/", Timestamp::MAX, Seq::FIRST);
    let damage = |covered| {
        let write = store.write(|commit| {
            commit.rows.put_bytes(stray.clone(), Vec::new());
            DerivedIndex::FOLDERS.advance(&mut commit.rows, partition, covered)
        });
        write.unwrap();
    };
    damage(6);
    assert!(!is_sound());
    store.admin().reindex().unwrap();
    assert!(is_sound());

    damage(5);
    assert_eq!(newest(), expected);
    memory.remember("This write mends it.").unwrap();
    assert_eq!(store.read(|rows| DerivedIndex::FOLDERS.caught_up(rows, partition)).unwrap(), 7);
    assert!(newest() == expected && is_sound());
}
