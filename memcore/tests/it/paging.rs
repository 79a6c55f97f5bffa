//! Pages of lists, recalls, logs and scopes.

use std::collections::HashSet;

use memcore::ErrorKind::{InvalidInput, NotFound};
use memcore::Order::{Newest, Oldest, Path};
use memcore::ScopeKind::{Agent, Branch, Workspace};
use memcore::{
    Filter, LogEntry, LogFilter, Memory, Order, Query, Record, RecordId, ScopeFilter, ScopeInfo,
    Status, Timestamp,
};
use serde_json::json;

use crate::support::*;

/// Joins the pages that `next` gives after the last item so far.
fn joined<T: Clone>(limit: usize, mut next: impl FnMut(Option<&T>) -> Vec<T>) -> Vec<T> {
    let mut all = Vec::new();
    loop {
        let page = next(all.last());
        assert!(page.len() <= limit && all.len() < 1000);
        all.extend(page.iter().cloned());
        if page.len() < limit {
            return all;
        }
    }
}

/// Three scopes under random changes, with few enough paths and times that many are shared.
struct Churn {
    fixture: Fixture,
    memory: Memory,
    random: fastrand::Rng,
    written: Vec<RecordId>,
}

impl Churn {
    fn new(seed: u64) -> Self {
        let fixture = Fixture::new();
        let (memory, random) = (fixture.on_branch("fix"), fastrand::Rng::with_seed(seed));
        let mut churn = Self { fixture, memory, random, written: Vec::new() };
        (0..90).for_each(|_| churn.change());
        churn
    }

    fn change(&mut self) {
        let Self { memory, random, written, .. } = self;
        let scope = [Agent, Branch, Workspace, Workspace][random.usize(..4)];
        let path = format!("{}{}", ["", "a/", "a/b/", "ab/"][random.usize(..4)], random.u8(..12));
        let draft = within(scope, &format!("okapi {}", random.u32(..)))
            .at(Timestamp::from_micros(random.i64(..6)))
            .metadata(json!({"n": random.u8(..3)}));
        let live = memory.list(scope_of(random.u8(..2))).unwrap();
        let old = random.choice(live);
        let outcome = match (random.u8(..12), &old) {
            (0..=3, Some(old)) => memory.supersede(old, draft),
            (4, Some(old)) => memory.supersede(old, within(scope, old.text()).path(path)),
            (5, Some(old)) if random.bool() => memory.forget(old, scope),
            (5, Some(old)) => memory.withdraw(old),
            _ => memory.remember(draft.path(path)),
        };
        let id = outcome.ok().map(|record| record.id()).filter(|id| !written.contains(id));
        written.extend(id);
    }

    /// Works the list out from each record that was ever written.
    fn expected(&self, order: Order, prefix: &str, n: Option<u8>) -> Vec<Record> {
        let mut live: Vec<_> = self.written.iter().map(|id| self.memory.get(id).unwrap()).collect();
        live.retain(|it| {
            it.status() == Status::Live
                && it.path().starts_with(prefix)
                && n.is_none_or(|n| it.metadata()["n"] == n)
        });
        live.sort_by_key(|it| self.memory.scopes().iter().position(|own| own == it.scope()));
        match order {
            Path => live.sort_by(|one, other| one.path().cmp(other.path())),
            _ => live.sort_by_key(Record::at),
        }
        if order == Newest {
            live.reverse();
        }
        live
    }
}

fn scope_of(choice: u8) -> Filter {
    Filter::new().scope((choice == 0).then_some(Workspace))
}

fn page(filter: &Filter, limit: usize, last: Option<&Record>) -> Filter {
    last.into_iter().fold(filter.clone().limit(limit), Filter::after)
}

#[test]
fn pages_join_up_to_the_whole_list_now_and_in_the_past() {
    let mut churn = Churn::new(1);
    let mut cases = Vec::new();
    for order in [Path, Newest, Oldest] {
        for (prefix, n, limit) in [("", None, 1), ("", Some(1), 2), ("a/", None, 3), ("a", None, 4)]
        {
            let filter = Filter::new().order(order).prefix(prefix);
            let filter = filter.r#where(n.map_or(json!({}), |n| json!({"n": n})));
            let expected = churn.expected(order, prefix, n);
            let list = |last: Option<&Record>| churn.memory.list(page(&filter, limit, last));
            assert!(expected.len() > limit);
            assert_eq!(joined(limit, |last| list(last).unwrap()), expected, "{filter:?}");
            cases.push((filter, expected));
        }
    }
    assert!(cases[0].1.iter().any(Record::divergent));
    assert_eq!(churn.memory.count(Filter::new()).unwrap(), cases[0].1.len());
    let then = Timestamp::now();
    (0..30).for_each(|_| churn.change());
    for (filter, expected) in cases {
        let list = |last: Option<&Record>| churn.memory.as_of(then).list(page(&filter, 7, last));
        assert_eq!(joined(7, |last| list(last).unwrap()), expected, "{filter:?}");
    }
    assert_sound(&churn.fixture.store);
}

#[test]
fn changes_between_pages_neither_skip_nor_repeat_a_record() {
    let mut churn = Churn::new(2);
    for (order, prefix) in [(Path, ""), (Newest, ""), (Oldest, ""), (Newest, "a/")] {
        let (memory, admin) = (churn.memory.clone(), churn.fixture.store.admin());
        let filter = Filter::new().order(order).prefix(prefix);
        let ids = |records: Vec<Record>| records.iter().map(Record::id).collect::<Vec<_>>();
        let mut lasting = ids(memory.list(filter.clone()).unwrap());
        let listed = ids(joined(3, |last: Option<&Record>| {
            churn.change();
            match (last, churn.random.u8(..6)) {
                (Some(last), 0) => drop(admin.erase(last).unwrap()),
                (Some(last), 1) => drop(memory.forget(last, last.scope().kind())),
                _ => {}
            }
            let now = ids(memory.list(filter.clone()).unwrap());
            lasting.retain(|id| now.contains(id));
            memory.list(page(&filter, 3, last)).unwrap()
        }));
        assert_eq!(listed.iter().collect::<HashSet<_>>().len(), listed.len());
        assert!(lasting.len() > 3);
        let kept: Vec<_> = listed.into_iter().filter(|id| lasting.contains(id)).collect();
        assert_eq!(kept, lasting, "{order:?}");
    }
    assert_sound(&churn.fixture.store);
}

#[test]
fn what_takes_the_last_records_place_is_not_listed_again() {
    let fixture = Fixture::new();
    let memory = fixture.on_branch("fix");
    let written = remember_all(&memory, [shared("a", "base"), shared("b", "next")]);
    let overlay = memory.supersede(&written[0], within(Branch, "overlay")).unwrap();
    memory.withdraw(&overlay).unwrap();
    assert_eq!(texts_of(&memory.list(Filter::new().after(&overlay)).unwrap()), ["next"]);

    memory.supersede(&written[0], within(Workspace, "base").pinned(true)).unwrap();
    let rest = memory.list(Filter::new().order(Oldest).after(&written[0])).unwrap();
    assert_eq!(texts_of(&rest), ["next"]);

    let foreign = fixture.agent("other").remember("private").unwrap();
    assert_eq!(kind(memory.list(Filter::new().after(&foreign))), InvalidInput);
    assert_eq!(kind(memory.list(Filter::new().after(memcore::Id::from(&foreign)))), NotFound);
}

#[test]
fn a_folder_is_listed_by_time_after_each_kind_of_upkeep() {
    let (fixture, copy) = (Fixture::new(), Fixture::new());
    let (memory, admin) = (fixture.agent("a"), fixture.store.admin());
    let turns = (0..300).map(|n| at(&format!("chat/{}", 999 - n), &n.to_string()));
    let written = remember_all(&memory, turns.chain([at("other/x", "x")]));
    let newest = |prefix: &str| Filter::new().prefix(prefix).order(Newest).limit(2);
    let check = |memory: &Memory, expected| {
        for prefix in ["chat/", "ch"] {
            assert_eq!(texts_of(&memory.list(newest(prefix)).unwrap()), expected);
        }
    };
    check(&memory, ["299", "298"]);
    let mut transaction = memory.transaction().unwrap();
    transaction.remember(at("chat/new", "new")).unwrap();
    assert_eq!(texts_of(&transaction.list(newest("chat/")).unwrap()), ["new", "299"]);
    drop(transaction);

    admin.erase(&written[299]).unwrap();
    memory.supersede(&written[298], at("other/y", "298")).unwrap();
    check(&memory, ["297", "296"]);
    admin.reindex().unwrap();
    check(&memory, ["297", "296"]);
    let mut dump = Vec::new();
    admin.dump(&mut dump).unwrap();
    copy.store.admin().restore(&dump[..]).unwrap();
    check(&copy.agent("a"), ["297", "296"]);
    assert_sound(&copy.store);
}

#[test]
fn pages_of_a_recall_give_each_hit_once_with_its_other_sides() {
    let churn = Churn::new(1);
    let recall = |offset, limit| {
        let hits = churn.memory.recall(Query::new("okapi").offset(offset).limit(limit)).unwrap();
        hits.into_iter().map(|hit| hit.record).collect::<Vec<_>>()
    };
    let all = recall(0, 1000);
    assert!(all.iter().any(Record::divergent));
    for limit in [1, 4] {
        let mut paged = Vec::new();
        while paged.len() < all.len() {
            let hits = recall(paged.len(), limit);
            assert!(!hits.is_empty());
            paged.extend(hits);
        }
        assert_eq!(paged, all);
    }
    assert_eq!((0..all.len()).step_by(3).flat_map(|it| recall(it, 3)).collect::<Vec<_>>(), all);
    assert_eq!(recall(all.len(), 5), []);
}

#[test]
fn the_log_pages_from_either_end_across_scopes() {
    let churn = Churn::new(3);
    remember_all(&churn.memory, [Agent, Branch, Workspace].map(|it| within(it, "One commit.")));
    churn.fixture.agent("other").remember("By another.").unwrap();
    let admin = churn.fixture.store.admin();
    let all = admin.log(LogFilter::new()).unwrap();
    let entries: u64 = admin.scopes().unwrap().iter().map(|info| info.log_entries).sum();
    assert_eq!(all.len() as u64, entries);
    assert!(all.is_sorted_by_key(|entry| (entry.time, entry.seq)));
    assert_eq!(admin.log(LogFilter::new().limit(5)).unwrap(), all[all.len() - 5..]);

    let (since, until) = (all[9].time, all[40].time);
    let keep = |test: &dyn Fn(&&LogEntry) -> bool| all.iter().filter(test).cloned().collect();
    let cases: [(_, Vec<LogEntry>); 3] = [
        (LogFilter::new(), all.clone()),
        (
            LogFilter::new().since(since).until(until),
            keep(&|it| (since..=until).contains(&it.time)),
        ),
        (LogFilter::new().agent("other"), keep(&|it| it.actor.agent.as_deref() == Some("other"))),
    ];
    for (filter, mut expected) in cases {
        for order in [Oldest, Newest] {
            let first = filter.clone().order(order).limit(2);
            let next =
                |last: Option<&LogEntry>| last.into_iter().fold(first.clone(), LogFilter::after);
            assert_eq!(joined(2, |last| admin.log(next(last)).unwrap()), expected);
            expected.reverse();
        }
    }
    assert_eq!(kind(admin.log(LogFilter::new().order(Path))), InvalidInput);
}

#[test]
fn scopes_are_filtered_and_paged_while_they_are_dropped() {
    let fixture = Fixture::new();
    for (user, workspace) in [("ann", "shop"), ("ann", "lab"), ("bob", "shop")] {
        let memory = fixture.memory(in_shop("a").user(user).workspace(workspace));
        remember_all(&memory, [within(Agent, user), within(Workspace, user)]);
    }
    let admin = fixture.store.admin();
    let count = |filter| admin.scopes_matching(filter).unwrap().len();
    assert_eq!(count(ScopeFilter::new().workspace("shop")), 3);
    assert_eq!(count(ScopeFilter::new().user("ann")), 2);
    assert_eq!(count(ScopeFilter::new().agent("a").workspace("lab")), 1);
    assert_eq!(count(ScopeFilter::new().kind(Workspace)), 2);
    assert_eq!(kind(admin.scopes_matching(ScopeFilter::new().user(""))), InvalidInput);

    let all = admin.scopes().unwrap();
    let paged = joined(2, |last: Option<&ScopeInfo>| {
        let last = last.map(|info| info.scope.clone());
        last.iter().for_each(|scope| admin.drop_scope(scope).unwrap());
        let filter = last.into_iter().fold(ScopeFilter::new().limit(2), ScopeFilter::after);
        admin.scopes_matching(filter).unwrap()
    });
    assert_eq!(paged, all);
}
