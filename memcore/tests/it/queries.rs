//! Filters on metadata, counts, and a text that is stored twice.

use memcore::ErrorKind::{Exists, InvalidInput, TooLarge};
use memcore::ScopeKind::{Branch, Workspace};
use memcore::{Draft, Filter, JsonCalls, Mode, Order, Query, Status, internal};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn list_count_and_recall_agree_on_each_condition() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let big = 1_u64 << 60;
    let all = [
        ("a", json!({"n": 1, "tag": "x", "on": true, "order": {"total": 5.5}, "id": big})),
        ("b", json!({"n": 2.0, "tag": "y", "order": {"total": 100}, "id": big + 1})),
        ("c", json!({"n": "3", "tag": null, "order.total": 7, "list": [1, {"k": 2}]})),
        ("d", json!({"order": 4, "odd": {"$ref": 1}})),
    ];
    remember_all(
        &memory,
        all.map(|(path, json)| at(path, &format!("okapi {path}")).metadata(json)),
    );
    for (conditions, expected) in [
        (json!({}), "abcd"),
        (json!({"n": 1.0}), "a"),
        (json!({"n": {"$eq": 2}}), "b"),
        (json!({"n": true}), ""),
        (json!({"on": 1}), ""),
        (json!({"tag": null}), "cd"),
        (json!({"tag": {"$ne": "x"}}), "bcd"),
        (json!({"tag": {"$ne": null}}), "ab"),
        (json!({"tag": {"$in": ["y", null]}}), "bcd"),
        (json!({"tag": {"$in": []}}), ""),
        (json!({"n": {"$gt": 1}}), "b"),
        (json!({"n": {"$gte": 1, "$lt": 2}}), "a"),
        (json!({"n": {"$lte": 2}, "tag": "y"}), "b"),
        (json!({"n": {"$gt": "2"}}), "c"),
        (json!({"order.total": {"$lt": 99.5}}), "ac"),
        (json!({"order": {"total": 100.0}}), "b"),
        (json!({"id": big + 1}), "b"),
        (json!({"id": {"$lte": big as f64}}), "a"),
        (json!({"list": [1.0, {"k": 2}]}), "c"),
        (json!({"list": 1}), ""),
        (json!({"odd": {"$eq": {"$ref": 1}}}), "d"),
    ] {
        let filter = Filter::new().r#where(conditions.clone());
        let listed = memory.list(filter.clone()).unwrap();
        assert_eq!(listed.iter().map(|it| it.path()).collect::<String>(), expected, "{conditions}");
        assert_eq!(memory.count(filter.clone()).unwrap(), expected.len(), "{conditions}");
        let hits = memory.recall(Query::new("okapi").filter(filter)).unwrap();
        let mut found: Vec<_> = hits.iter().map(|hit| hit.record.path()).collect();
        found.sort();
        assert_eq!(found.concat(), expected, "{conditions}");
    }
}

#[test]
fn a_malformed_filter_is_refused_even_by_an_empty_store() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let deep = (0..100).fold(json!(1), |inner, _| json!({"a": inner}));
    for (conditions, expected, word) in [
        (json!([1]), InvalidInput, "object"),
        (json!({"$or": []}), InvalidInput, "$or"),
        (json!({"n": {"$like": "x"}}), InvalidInput, "$like"),
        (json!({"n": {"$gt": 1, "plain": 2}}), InvalidInput, "plain"),
        (json!({"n": {"$in": 1}}), InvalidInput, "a list"),
        (json!({"n": {"$gt": null}}), InvalidInput, "a number"),
        (json!({"order": {"total": {"$gt": 1}}}), InvalidInput, "dots"),
        (json!({"n": "x".repeat(70_000)}), TooLarge, "`where`"),
        (deep, TooLarge, "`where`"),
    ] {
        let filter = Filter::new().r#where(conditions);
        for error in [
            memory.list(filter.clone().limit(0)).unwrap_err(),
            memory.count(filter.clone()).unwrap_err(),
            memory.recall(Query::new("okapi").filter(filter)).unwrap_err(),
        ] {
            assert_eq!((error.kind(), error.message().contains(word)), (expected, true), "{error}");
        }
    }
    assert_eq!(kind(memory.count(Filter::new().limit(1))), InvalidInput);
    let ordered = Query::new("okapi").filter(Filter::new().order(Order::Newest));
    assert_eq!(kind(memory.recall(ordered)), InvalidInput);
    assert_eq!(kind(memory.recall(Query::new("okapi").offset(usize::MAX))), TooLarge);
}

#[test]
fn a_condition_never_uncovers_what_an_overlay_hides() {
    let fixture = Fixture::new();
    let (trunk, branch) = (fixture.agent("a"), fixture.on_branch("fix"));
    let base = trunk.remember(shared("port", "Port 80.").metadata(json!({"v": 1}))).unwrap();
    branch.supersede(&base, within(Branch, "Port 8080.").metadata(json!({"v": 2}))).unwrap();
    let old = Filter::new().r#where(json!({"v": 1}));
    assert_eq!(branch.list(old.clone()).unwrap(), []);
    assert!(recalled(&branch, Query::new("port").filter(old.clone())).is_empty());
    assert_eq!(branch.count(old.clone().scope(Workspace)).unwrap(), 1);
    assert_eq!(branch.count(Filter::new()).unwrap(), 1);
    assert_eq!(branch.as_of(base.committed()).count(old.clone()).unwrap(), 1);
    assert_eq!(fixture.store.admin().count(&workspace(), old.clone()).unwrap(), 1);

    let mut transaction = branch.transaction().unwrap();
    transaction.remember(Draft::new("Another.").metadata(json!({"v": 1}))).unwrap();
    assert_eq!(transaction.count(old).unwrap(), 1);
    trunk.remember(shared("other", "It changes the count.")).unwrap();
    assert_eq!(kind(transaction.commit()), memcore::ErrorKind::Conflict);
}

#[test]
fn a_repeated_turn_is_a_fact_of_its_own() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let yes = || Draft::new("Yes").repeat(true);
    let first = memory.remember(yes()).unwrap();
    memory.remember("Sure?").unwrap();
    remember_all(&memory, [yes(), yes()]);
    assert_eq!(memory.remember("Yes").unwrap(), first);
    let turns = || memory.list(Filter::new().order(Order::Oldest)).unwrap();
    assert_eq!(texts_of(&turns()), ["Yes", "Sure?", "Yes", "Yes"]);
    assert_eq!(kind(memory.remember(yes().path(first.path()))), Exists);
    fixture.store.admin().erase(&first).unwrap();
    assert_eq!(texts_of(&turns()), ["Sure?", "Yes", "Yes"]);

    let admin = fixture.store.admin();
    admin.update_policy(&workspace(), |policy| policy.mode = Mode::Review).unwrap();
    for _ in 0..3 {
        assert_eq!(memory.remember(yes().scope(Workspace)).unwrap().status(), Status::Proposed);
    }
    for proposal in admin.proposals().unwrap() {
        admin.approve(proposal.id).unwrap();
    }
    assert_eq!(memory.count(Workspace).unwrap(), 3);
    assert_sound(&fixture.store);
}

#[test]
fn a_json_call_takes_the_record_or_the_entry_that_it_gave() {
    let fixture = Fixture::new();
    let (mut memory, mut admin) = (fixture.agent("a"), fixture.store.admin());
    let records = remember_all(&memory, [at("a", "1"), at("b", "2"), at("c", "3")]);
    let first = memory.call(&json!({"call": "list", "limit": 1})).unwrap()[0].clone();
    let mut next = |after: &Value| memory.call(&json!({"call": "list", "after": after}));
    assert_eq!(next(&first["id"]).unwrap()[0]["path"], "b");
    admin.erase(&records[0]).unwrap();
    assert_eq!(next(&first).unwrap()[0]["path"], "b");
    assert_eq!(kind(next(&first["id"])), InvalidInput);
    assert_eq!(kind(next(&json!({"path": "a"}))), InvalidInput);

    let log = admin.call(&json!({"call": "log"})).unwrap();
    let page = admin.call(&json!({"call": "log", "after": log[0], "limit": 1})).unwrap();
    assert_eq!(page, json!([log[1]]));
    let paged_revert = json!({"call": "revert", "agent": "a", "after": log[0]});
    assert_eq!(kind(admin.call(&paged_revert)), InvalidInput);
}

#[test]
fn items_are_filtered_by_their_values_and_their_folders_are_found() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let folders = ["a", "a/0", "a/b", "a/b/c", "z"];
    let item =
        |folder, n| at(&format!("_lg/{folder}/={n}"), &format!("{{\"n\": {n}, \"s\": \"\n\"}}"));
    remember_all(&memory, folders.iter().flat_map(|it| (0..20).map(move |n| item(it, n))));
    memory.remember(at("_lg/gone/=k", "{}").expires(HOUR)).unwrap();
    fixture.skip(DAY);
    let passing =
        internal::item_where(Filter::new().prefix("_lg/a/b/"), json!({"n": {"$gte": 18}}));
    assert_eq!(memory.count(passing).unwrap(), 4);

    let mut transaction = memory.transaction().unwrap();
    let mut firsts = |depth, limit, after| {
        let found = internal::first_items(
            &mut transaction,
            memcore::ScopeKind::Agent,
            "_lg/",
            depth,
            limit,
            after,
        );
        found.unwrap().iter().map(|it| &it.path()[4..]).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(firsts(usize::MAX, 9, None), "a/0/=0 a/=0 a/b/=0 a/b/c/=0 z/=0");
    assert_eq!(firsts(2, 9, None), "a/0/=0 a/=0 a/b/=0 z/=0");
    assert_eq!(firsts(1, 9, None), "a/0/=0 z/=0");
    assert_eq!(firsts(9, 2, Some("_lg/a/=0")), "a/b/=0 a/b/c/=0");
}
