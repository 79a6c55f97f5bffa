use std::path::Path;

use memcore::ScopeKind::*;
use memcore::{Draft, ErrorKind, Evidence, Filter, Follow, LogFilter, Mode, Store, Terms, Trigger};
use redb::ReadableTable;
use serde_json::json;

use crate::child::Process;
use crate::support::*;

/// A store in which every kind of log entry has been made.
fn eventful() -> Fixture {
    let fixture = Fixture::new();
    let (agent, admin) = (fixture.on_branch("b"), fixture.store.admin());
    let full = shared("a.md", "first\r\n\0🚀")
        .summary("s")
        .kind("k")
        .pinned(true)
        .expires(DAY)
        .recheck_after(HOUR)
        .metadata(json!({"z": 0.1, "a": [null, 1e300]}));
    let first = agent
        .remember(
            full.triggers([Trigger::literal("a*b").intercepting()])
                .evidence([Evidence::command("c", "e"), Evidence::quote("f", "q")]),
        )
        .unwrap();
    let overlay = agent
        .supersede(
            &agent.supersede(&first, within(Workspace, "second")).unwrap(),
            within(Branch, "overlay"),
        )
        .unwrap();
    agent.dispute(&overlay, "why").unwrap();
    let mut tx = agent.transaction().unwrap();
    let private = tx.remember("private").unwrap();
    tx.commit().unwrap();
    agent.promote(&private, User).unwrap();
    admin.erase(&agent.remember("erased").unwrap()).unwrap();
    fixture.agent("guest").visit(agent.grant(Terms::to("guest").reason("r")).unwrap().id).unwrap();
    admin.update_policy(&workspace(), |policy| policy.mode = Mode::Review).unwrap();
    agent.remember(shared("p.md", "proposed")).unwrap();
    fixture
}

fn dumped(store: &Store) -> String {
    let mut bytes = Vec::new();
    store.admin().dump(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn scopes_and_the_log_say_who_did_what() {
    let fixture = eventful();
    let admin = fixture.store.admin();
    let shop = admin.scopes().unwrap().into_iter().find(|info| info.scope == workspace()).unwrap();
    assert_eq!(
        (shop.records, shop.bytes, shop.proposals, shop.log_entries, shop.policy.mode),
        (1, 6, 1, 4, Mode::Review)
    );

    let log = admin.log(LogFilter::new().scope(workspace())).unwrap();
    let lines: Vec<_> = log
        .iter()
        .map(|entry| (entry.action, entry.actor.agent.as_deref(), entry.path.as_deref()))
        .collect();
    assert_eq!(
        lines,
        [
            ("remember", Some("builder"), Some("a.md")),
            ("supersede", Some("builder"), Some("a.md")),
            ("policy", None, None),
            ("propose", Some("builder"), None)
        ]
    );
    assert_eq!(
        admin.log(LogFilter::new().agent("builder").since(log[1].time).until(log[1].time)).unwrap(),
        log[1..2]
    );
    assert_eq!(
        texts_of(&admin.history(log[1].record.unwrap()).unwrap())[1..],
        ["second", "overlay"]
    );
}

#[test]
fn a_dump_restores_without_loss_however_it_was_saved() {
    let fixture = eventful();
    let dump = dumped(&fixture.store);
    let seen = |fixture: &Fixture| {
        let agent = fixture.on_branch("b");
        let history = agent.history(&agent.read("a.md", None).unwrap()).unwrap();
        (
            agent.list(Filter::new()).unwrap(),
            history,
            agent.recall("first").unwrap(),
            agent.proposals().unwrap(),
            agent.grants().unwrap(),
        )
    };
    for saved in [dump.clone(), format!("\u{feff}{}\r\n", dump.replace('\n', "\r\n\r\n"))] {
        let copy = Fixture::new();
        copy.store.admin().restore(saved.as_bytes()).unwrap();
        assert_eq!((dumped(&copy.store), seen(&copy)), (dump.clone(), seen(&fixture)));
        assert_eq!(kind(copy.store.admin().restore(saved.as_bytes())), ErrorKind::Exists);
    }
}

#[test]
fn a_dump_that_was_cut_or_altered_restores_nothing() {
    let dump = dumped(&eventful().store);
    let without_line = |skipped| {
        dump.lines()
            .enumerate()
            .filter(|(number, _)| *number != skipped)
            .map(|(_, line)| format!("{line}\n"))
            .collect::<String>()
    };
    let copy = Fixture::new();
    for damaged in [
        String::new(),
        dump[..dump.len() / 2].to_owned(),
        without_line(3),
        dump.replace("second", "forged"),
        dump.replace("\"text\":\"proposed", "\"text\":\"forged"),
        dump.replace("\"holds\":false", "\"holds\":true"),
    ] {
        assert_eq!(kind(copy.store.admin().restore(damaged.as_bytes())), ErrorKind::InvalidInput);
    }
    assert_eq!(
        kind(
            copy.store.admin().restore(dump.replacen("\"format\":1", "\"format\":2", 1).as_bytes())
        ),
        ErrorKind::UnsupportedFormat
    );
    assert!(copy.store.admin().scopes().unwrap().is_empty());
}

#[test]
fn a_dump_of_several_parts_is_restored_whole_or_not_at_all() {
    let source = Fixture::in_memory();
    let base =
        source.agent("a").remember(shared("port", "The broker listens on port 9092.")).unwrap();
    // JSON spells each of these in six bytes, so a scope fills a part and is quick to index.
    let long = |name: &str| format!("{name} {}", "\u{1}".repeat(90_000));
    for name in ["a", "b"] {
        let agent = source.agent(name);
        remember_all(&agent, (0..4).map(|number| Draft::new(long(&format!("{name}{number}")))));
        agent.supersede(&base, within(Agent, "The broker listens on port 9093.")).unwrap();
    }
    let dump = dumped(&source.store);
    assert!(dump.len() > 4 << 20);

    for copy in [Fixture::new(), Fixture::in_memory()] {
        let admin = copy.store.admin();
        let cursor = admin.changes(Follow::new()).unwrap().cursor;
        // Only the last scope shows the first of these, and only the last line the second.
        for damaged in
            [dump.replace("port 9092", "port 9091"), dump.replace("\"lines\":", "\"lines\":1")]
        {
            assert_eq!(kind(admin.restore(damaged.as_bytes())), ErrorKind::InvalidInput);
            assert_eq!(admin.scopes().unwrap(), []);
        }
        // A file may change after it has been read once.
        let folder = folder_with(&[("dump", &dump)]);
        let opened = memcore::internal::Dump::open(folder.path().join("dump")).unwrap();
        put(folder.path(), "dump", &dump[..dump.len() - 20]);
        assert_eq!(kind(memcore::internal::restore_dump(&admin, &opened)), ErrorKind::InvalidInput);
        assert_eq!(admin.scopes().unwrap(), []);

        assert_eq!(admin.restore(dump.as_bytes()).unwrap().len(), 3);
        assert!(dumped(&copy.store) == dump);
        assert_eq!(admin.changes(Follow::new().after(cursor)).unwrap().entries.len(), 11);
        assert_eq!(copy.agent("a").corrections_to(base.text()).unwrap().len(), 1);
        assert_sound(&copy.store);
    }
}

#[test]
fn a_restore_that_fails_takes_no_other_threads_write_with_it() {
    let forged = dumped(&eventful().store).replace("second", "forged");
    let fixture = Fixture::new();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c"] {
            let agent = fixture.agent(name);
            scope.spawn(move || {
                (0..30).for_each(|it| drop(agent.remember(it.to_string()).unwrap()))
            });
        }
        for _ in 0..10 {
            let refusal = kind(fixture.store.admin().restore(forged.as_bytes()));
            assert_eq!(refusal, ErrorKind::InvalidInput);
        }
    });
    let scopes = fixture.store.admin().scopes().unwrap();
    assert_eq!(scopes.iter().map(|info| info.records).collect::<Vec<_>>(), [30; 3]);
}

#[test]
fn a_backup_taken_while_a_writer_runs_is_consistent() {
    let (fixture, copies) = (Fixture::new(), folder_with(&[]));
    let mut writer = Process::spawn(fixture.store.location(), "write for ever", "w");
    let acknowledged: Vec<_> = (0..40).map(|_| writer.hear().unwrap()).collect();
    let location = copies.path().join("backup");
    fixture.store.admin().backup(&location).unwrap();
    assert_eq!(kind(fixture.store.admin().backup(&location)), ErrorKind::Exists);
    writer.kill();

    let backup = Store::open(location).unwrap();
    assert_sound(&backup);
    let stored = paths(&backup.memory(in_shop("reader")).unwrap());
    assert!(acknowledged.iter().all(|path| stored.contains(path)));
}

/// A table, and for the entries which part of them.
type Rows = (u8, Option<u8>);
const LOG: Rows = (30, Some(0));
const RECORDS: Rows = (30, Some(1));
const TEXTS: Rows = (30, Some(2));

/// Changes rows behind memcore's back. With `reseal` their checksums still match.
fn tamper(folder: &Path, (table, part): Rows, reseal: bool, change: impl Fn(&mut Vec<u8>)) {
    let database = redb::Builder::new()
        .set_concurrency_mode(redb::ConcurrencyMode::MultiWriter)
        .open(folder.join("store.redb"))
        .unwrap();
    let transaction = database.begin_write().unwrap();
    let mut rows =
        transaction.open_table(redb::TableDefinition::<&[u8], &[u8]>::new("rows")).unwrap();
    let stored: Vec<_> = rows
        .iter()
        .unwrap()
        .map(Result::unwrap)
        .map(|(key, value)| (key.value().to_vec(), value.value().to_vec()))
        .collect();
    for (key, mut sealed) in stored
        .into_iter()
        .filter(|(key, _)| key[16] == table && part.is_none_or(|part| key.ends_with(&[part])))
    {
        let mut value = sealed.split_off(8);
        change(&mut value);
        if reseal {
            sealed[4..].copy_from_slice(&xxhash_rust::xxh3::xxh3_64(&value).to_le_bytes()[..4]);
        }
        rows.insert(key.as_slice(), [sealed, value].concat().as_slice()).unwrap();
    }
    drop(rows);
    transaction.commit().unwrap();
}

fn replacing(from: &'static [u8], to: &'static [u8]) -> impl Fn(&mut Vec<u8>) {
    move |value| {
        if let Some(start) = value.windows(from.len()).position(|window| window == from) {
            value[start..start + to.len()].copy_from_slice(to);
        }
    }
}

#[test]
fn verify_names_a_record_whose_bytes_were_changed() {
    for (table, from, to) in
        [(TEXTS, b"okapi", b"tapir"), (RECORDS, b"zebra", b"zorse"), (RECORDS, b"lemur", b"loris")]
    {
        for reseal in [false, true] {
            let fixture = Fixture::in_folder();
            fixture.agent("a").remember(shared("other.md", "other")).unwrap();
            let record = fixture.agent("lemur").remember(shared("zebra.md", "okapi")).unwrap();
            tamper(fixture.store.location().folder().unwrap(), table, reseal, replacing(from, to));
            let problems = fixture.store.admin().verify().unwrap().problems;
            assert_eq!(
                problems.iter().map(|problem| problem.record).collect::<Vec<_>>(),
                [Some(record.id())]
            );
        }
    }
}

#[test]
fn verify_finds_a_forged_log_and_reindex_mends_a_derived_table() {
    let fixture = Fixture::in_folder();
    let (agent, admin) = (fixture.agent("lemur"), fixture.store.admin());
    remember_all(&agent, (0..40).map(|number| Draft::new(format!("okapi {number}"))));
    for (derived, reseal) in [(35, false), (37, true), (33, true)] {
        tamper(fixture.store.location().folder().unwrap(), (derived, None), reseal, |value| {
            *value.last_mut().unwrap() ^= 1
        });
        assert!(admin.verify().unwrap().problems[0].message.contains("reindex"), "table {derived}");
        admin.reindex().unwrap();
        assert_sound(&fixture.store);
    }
    tamper(fixture.store.location().folder().unwrap(), LOG, true, replacing(b"lemur", b"loris"));
    assert!(admin.verify().unwrap().problems[0].message.contains("log entry 1 does not follow"));
}
