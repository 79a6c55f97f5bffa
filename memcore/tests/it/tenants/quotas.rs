use std::thread;

use memcore::ErrorKind::{InvalidInput, TooLarge};
use memcore::ScopeKind::{Agent, Branch, Workspace};
use memcore::{Draft, JsonCalls, LogFilter, Merge, Scope, Store};
use serde_json::json;

use crate::support::*;

fn limit(store: &Store, scope: &Scope, records: Option<u64>, bytes: Option<u64>) {
    let set = |it: &mut memcore::Policy| (it.max_records, it.max_bytes) = (records, bytes);
    store.admin().update_policy(scope, set).unwrap();
}

#[test]
fn no_route_takes_a_scope_over_its_quota() {
    for (records, bytes) in [(Some(1), None), (None, Some(8))] {
        let fixture = Fixture::new();
        let (admin, memory) = (fixture.store.admin(), fixture.on_branch("fix"));
        let gone = memory.remember(shared("gone.md", "Gone.")).unwrap();
        let forgetting = memory.forget(&gone, Workspace).unwrap();
        let proposal = memory.as_untrusted().remember(shared("p.md", "Maybe.")).unwrap();
        let own = memory.remember(at("own.md", "Mine.")).unwrap();
        let on_branch = memory.remember(within(Branch, "Ours.")).unwrap();
        limit(&fixture.store, &workspace(), records, bytes);
        let mut begun_with_room = memory.transaction().unwrap();
        begun_with_room.remember(shared("t.md", "Late.")).unwrap();
        let fact = memory.remember(shared("a.md", "Full.")).unwrap();

        let folder = folder_with(&[("i.md", "Imported.")]);
        let tool = |input| memory.tool().run(&input).error_kind.unwrap();
        let mounted = "/memories/@workspace/b.md";
        let refusals = [
            kind(memory.remember(shared("b.md", "More."))),
            kind(memory.as_untrusted().remember(shared("b.md", "More."))),
            kind(admin.memory(in_shop("a")).unwrap().remember(shared("b.md", "More."))),
            kind(memory.supersede(&fact, within(Agent, "Overlay."))),
            kind(memory.promote(&own, Workspace)),
            kind(admin.approve(&proposal)),
            kind(memory.merge(Merge::new())),
            kind(admin.merge(on_branch.scope(), Merge::new().dry_run(true))),
            kind(admin.revert(&forgetting)),
            kind(begun_with_room.commit()),
            memory.import_dir(folder.path(), Workspace).unwrap().skipped[0].kind,
            tool(json!({"command": "create", "path": mounted, "file_text": "More."})),
            tool(json!({"command": "rename", "old_path": "/memories/own.md", "new_path": mounted})),
        ];
        assert_eq!(refusals, [TooLarge; 13]);
        assert_eq!(texts(&memory), ["Full.", "Mine.", "Ours."]);

        memory.forget(&fact, Workspace).unwrap();
        admin.approve(&proposal).unwrap();
        assert_sound(&fixture.store);
    }
}

#[test]
fn a_scope_over_its_quota_can_shrink_and_not_grow() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let records = remember_all(&memory, ["First one.", "Second one.", "Third."].map(Draft::new));
    let fact = memory.remember(shared("a.md", "Shared.")).unwrap();
    limit(&fixture.store, &workspace(), Some(0), Some(0));
    assert_eq!(kind(memory.supersede(&records[0], "First one, longer.")), TooLarge);
    memory.remember("Third.").unwrap();
    let shorter = memory.supersede(&records[0], "First.").unwrap();
    let merged = memory.supersede([&shorter, &records[1]], "First and second.").unwrap();
    for record in [&merged, &records[2], &fact] {
        memory.forget(record, Agent).unwrap();
    }
    assert_eq!(texts(&memory).len(), 0);
    assert_sound(&fixture.store);
}

#[test]
fn each_scope_follows_the_narrowest_setting_and_an_expiry_makes_room() {
    let fixture = Fixture::new();
    let (one, other) = (fixture.agent("one"), fixture.agent("other"));
    limit(&fixture.store, &workspace(), Some(1), Some(12));
    limit(&fixture.store, other.home().unwrap(), Some(3), None);
    one.remember(Draft::new("Brief.").expires(HOUR)).unwrap();
    assert_eq!(kind(one.remember("Next.")), TooLarge);
    remember_all(&other, ["First.", "Next."].map(Draft::new));
    assert!(other.remember("Last.").unwrap_err().message().contains("16 bytes"));
    fixture.skip(DAY);
    one.remember("Next.").unwrap();
    fixture.rewind(DAY);
    assert_sound(&fixture.store);
}

#[test]
fn writers_that_race_fill_it_exactly() {
    let fixture = Fixture::new();
    limit(&fixture.store, &workspace(), Some(10), None);
    let write = |writer: usize| {
        let store = Store::open(fixture.store.location()).unwrap();
        let memory = store.memory(in_shop(&writer.to_string())).unwrap();
        let stored = (0..6).map(|turn| {
            let draft = within(Workspace, &format!("Note {turn} of {writer}."));
            if writer.is_multiple_of(2) {
                return memory.remember(draft).map(drop);
            }
            let mut transaction = memory.transaction()?;
            transaction.remember(draft).and_then(|_| transaction.commit()).map(drop)
        });
        let refusals: Vec<_> = stored.filter_map(Result::err).map(|error| error.kind()).collect();
        refusals
    };
    let refusals: Vec<_> = thread::scope(|scope| {
        let writers: Vec<_> = (0..6).map(|writer| scope.spawn(move || write(writer))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(refusals, [TooLarge; 26]);
    assert_eq!(texts(&fixture.agent("reader")).len(), 10);
    assert_sound(&fixture.store);
}

#[test]
fn it_is_set_in_json_logged_and_dumped() {
    let fixture = Fixture::new();
    let mut admin = fixture.store.admin();
    let mut set = |records| {
        admin.call(&json!({"call": "policy", "scope": workspace(), "max_records": records}))
    };
    assert_eq!(set(json!(5)).unwrap()["max_records"], 5);
    assert_eq!(set(json!("inherit")).unwrap().get("max_records"), None);
    for bad in [json!(-1), json!(1.5), json!("many")] {
        assert_eq!(kind(set(bad)), InvalidInput);
    }
    set(json!(0)).unwrap();
    let logged = admin.log(LogFilter::new()).unwrap().pop().unwrap().detail.unwrap();
    assert!(logged.contains(r#""max_records":0"#), "{logged}");

    let (mut dump, copy) = (Vec::new(), Store::in_memory());
    admin.dump(&mut dump).unwrap();
    copy.admin().restore(&dump[..]).unwrap();
    assert_eq!(kind(copy.memory(in_shop("a")).unwrap().remember("One.")), TooLarge);
}
