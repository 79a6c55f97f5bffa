use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use memcore::ScopeKind::*;
use memcore::{
    Draft, EraseReport, ErrorKind, Filter, Gc, LogFilter, Memory, Mode, Record, Status, Store,
    Timestamp,
};

use crate::child::Process;
use crate::meaning::model;
use crate::support::*;

#[test]
fn after_erase_and_purge_no_byte_is_left_and_the_store_verifies() {
    let fixture = Fixture::new();
    let (agent, admin) = (fixture.on_branch("b"), fixture.store.admin());
    let first = agent
        .remember(at("okapi/plan.md", "tapir one").summary("quagga").triggers(["zorse"]))
        .unwrap();
    let promoted =
        agent.promote(&agent.supersede(&first, "tapir two").unwrap(), Workspace).unwrap();
    agent.dispute(&promoted, "lemur").unwrap();
    agent.supersede(&promoted, within(Branch, "tapir three")).unwrap();
    agent.supersede(&promoted, within(Workspace, "tapir four").untrusted(true)).unwrap();
    let others =
        remember_all(&agent, (0..100).map(|number| within(Workspace, &format!("kept {number}"))));
    // The index holds each term as this hash.
    let term = |word: &str| xxhash_rust::xxh3::xxh3_64(word.as_bytes()).to_be_bytes().to_vec();
    let words = ["okapi", "tapir", "quagga", "zorse", "lemur"].map(|word| word.as_bytes().to_vec());
    let traces = [
        &words[..],
        &["okapi", "tapir", "quagga"].map(term),
        &[blake3::hash(b"tapir two").as_bytes()[..16].to_vec()],
    ]
    .concat();
    assert!(traces.iter().all(|trace| has_bytes(&fixture.store, trace)));

    let report = admin.erase(&first).unwrap();
    assert_eq!((report.records.len(), report.scopes.len()), (5, 3));
    admin.purge().unwrap();
    assert!(!traces.iter().any(|trace| has_bytes(&fixture.store, trace)));
    assert_sound(&fixture.store);

    assert!(
        agent
            .history(&first)
            .unwrap()
            .iter()
            .all(|record| record.status() == Status::Erased && !record.has_content())
    );
    assert!(agent.as_of(promoted.committed()).list(Filter::new()).unwrap().is_empty());
    assert!(
        admin
            .log(LogFilter::new())
            .unwrap()
            .iter()
            .all(|entry| !format!("{entry:?}").contains("okapi"))
    );
    assert_eq!((recalled(&agent, "tapir").len(), texts(&agent).len()), (0, others.len()));
    agent.remember(at("okapi/plan.md", "the path is free")).unwrap();
}

#[test]
fn an_erased_records_vectors_go_from_every_model_and_the_others_stay() {
    let mut fixture = Fixture::with_meaning();
    let other = memcore::Embedder::new("other", |texts| Ok(model::vectors(texts)));
    let (agent, other) = (fixture.agent("a"), fixture.opened_with(other));
    let plain = Store::open(fixture.store.location().clone()).unwrap();
    let texts = ["Lives in Paris.", "Parcels leave at noon.", "Reboot it.", "Refunds are slow."];
    let records = remember_all(&agent, texts.map(Draft::new));
    let idle = fixture.memory(in_shop("b").user("u")).remember("Ship on Fridays.").unwrap();
    other.admin().embed(memcore::Embed::new()).unwrap();
    // Each value is stored as its share of the largest.
    let is_stored = |text: &str| {
        let vector = model::vector(text, model::SIZE);
        let largest = vector.iter().fold(0.0f32, |most, value| most.max(value.abs()));
        let bytes = vector.iter().map(|value| (value / largest * 127.0).round() as i8 as u8);
        has_bytes(&plain, bytes.collect::<Vec<_>>())
    };
    assert!(texts.into_iter().chain([idle.text()]).all(is_stored));
    assert_eq!(recalled(&agent, "Berlin"), [texts[0]]);

    // A handle with no embedder does all of it.
    plain.admin().erase(&records[0]).unwrap();
    plain.memory(in_shop("a")).unwrap().supersede(&records[1], "At one.").unwrap();
    plain.admin().gc(Gc::new().old_text(Duration::ZERO)).unwrap();
    plain.admin().drop_user("u").unwrap();
    assert_eq!(recalled(&agent, "Berlin"), [""; 0]);
    for store in [&fixture.store, &other] {
        assert_eq!(recalled(&store.memory(in_shop("a")).unwrap(), "money"), [texts[3]]);
    }
    assert_sound(&plain);
    // A purge needs the folder to itself.
    drop((agent, other, std::mem::replace(&mut fixture.store, plain.clone())));
    plain.admin().purge().unwrap();
    assert_eq!((texts.map(is_stored), is_stored(idle.text())), ([false, false, true, true], false));
}

#[test]
fn another_fact_with_the_same_text_survives_and_is_reported() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let records = remember_all(&agent, ["a", "b", "c"].map(|path| at(path, "same")));
    assert_eq!(
        fixture.store.admin().erase(&records[0]).unwrap().same_text,
        [records[1].id(), records[2].id()]
    );
    assert_eq!(agent.remember("same").unwrap(), records[1]);
    fixture.store.admin().purge().unwrap();
    // These end the key of a text, which must not tell that it was the erased record's.
    assert_eq!(
        [1, 2].map(|seq| has_bytes(&fixture.store, [30, 0, 0, 0, 0, 0, 0, 0, seq, 2])),
        [false, true]
    );
    assert_eq!(agent.list(Filter::new()).unwrap(), records[1..]);
    assert_sound(&fixture.store);
}

#[test]
fn purge_says_who_keeps_the_store_open() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::options().timeout(Duration::from_millis(200)).open(folder.path()).unwrap();
    let mut holder = Process::spawn(folder.path(), "hold the lock", "holder");
    holder.hear().unwrap();
    let error = store.admin().purge().unwrap_err();
    assert!(
        error.kind() == ErrorKind::Busy
            && error.message().contains(&format!("process {}", holder.id())),
        "{error}"
    );
    holder.release();
    assert!(holder.succeeds());
    store.admin().purge().unwrap();
    assert_eq!(texts(&store.memory(in_shop("a")).unwrap()), ["holder"]);
}

#[test]
fn dropping_an_agent_or_a_user_leaves_the_others_whole() {
    let fixture = Fixture::new();
    let admin = fixture.store.admin();
    let handles = [in_shop("acme").session("s"), in_shop("acme-corp"), in_shop("acme").user("u")]
        .map(|identity| fixture.memory(identity));
    for handle in &handles {
        remember_all(handle, [Draft::new("private"), within(AgentGlobal, "global")]);
    }
    let counts = || handles.each_ref().map(|handle| texts(handle).len());
    assert_eq!(
        [admin.drop_agent("me", ""), admin.drop_user("")].map(kind),
        [ErrorKind::InvalidInput; 2]
    );
    assert_eq!((admin.drop_agent("me", "acme").unwrap().len(), counts()), (2, [0, 2, 2]));
    assert_eq!((admin.drop_user("u").unwrap().len(), counts()), (2, [0, 2, 0]));
    assert_eq!(kind(admin.drop_scope(&workspace())), ErrorKind::NotFound);
    assert_sound(&fixture.store);
}

#[test]
fn gc_drops_idle_sessions_and_on_request_old_text() {
    let fixture = Fixture::new();
    let (admin, session) =
        (fixture.store.admin(), |name: &str| fixture.memory(in_shop("a").session(name)));
    let idle = session("idle").remember(within(Session, "idle")).unwrap();
    let agent = fixture.agent("a");
    let old = agent.remember("old text").unwrap();
    let recent = agent.supersede(&old, "recent text").unwrap();
    fixture.skip(31 * DAY);
    session("active").remember(within(Session, "active")).unwrap();
    agent.supersede(&recent, "current text").unwrap();

    let planned = admin.gc(Gc::new().old_text(DAY).dry_run(true)).unwrap();
    assert_eq!(
        (&planned.sessions[..], &planned.versions[..]),
        (std::slice::from_ref(idle.scope()), &[old.id()][..])
    );
    assert_eq!(texts(&session("idle")), ["current text", "idle"]);
    assert_eq!(
        (admin.gc(Gc::new()).unwrap().sessions, agent.get(&old).unwrap().text()),
        (planned.sessions, "old text")
    );
    admin.gc(Gc::new().old_text(DAY)).unwrap();
    assert_eq!(texts_of(&agent.history(&old).unwrap()), ["", "recent text", "current text"]);
    assert_eq!((texts(&session("idle")).len(), texts(&session("active")).len()), (1, 2));
    assert_sound(&fixture.store);
}

#[test]
fn erasing_a_private_overlay_spares_the_shared_fact_and_takes_what_was_merged_in() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let records =
        remember_all(&agent, [at("a", "private"), at("b", "merged in"), shared("c", "shared")]);
    agent.supersede(records.iter().collect::<Vec<_>>(), within(Agent, "all three")).unwrap();
    assert_eq!(fixture.store.admin().erase(&records[0]).unwrap().records.len(), 3);
    assert_eq!(
        (texts(&agent), texts(&fixture.agent("other"))),
        (vec!["shared".into()], vec!["shared".into()])
    );
    assert_sound(&fixture.store);
}

#[test]
fn facts_that_were_only_forgotten_together_share_no_history_and_no_erasure() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let facts = remember_all(&agent, [at("a", "a"), at("b", "b")]);
    agent.forget([&facts[0], &facts[1]], None).unwrap();
    assert_eq!(texts_of(&agent.history(&facts[0]).unwrap()), ["a", ""]);
    assert_eq!(fixture.store.admin().erase(&facts[0]).unwrap().records, [facts[0].id()]);
    assert_eq!(agent.get(&facts[1]).unwrap().text(), "b");
}

/// Erases a record while `intrude` commits between each of the first `searches` and its change.
fn erase_with_intruder(
    fixture: &Fixture,
    record: &Record,
    searches: usize,
    intrude: impl Fn(usize) + Send + Sync + 'static,
) -> EraseReport {
    // Each search asks the time, and then each change. A folder's search has its snapshot by then,
    // and a change on PostgreSQL has no lock yet.
    let turn = usize::from(fixture.store.location().folder().is_none());
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let clock = move || {
        let number = count.fetch_add(1, Ordering::Relaxed);
        if number % 2 == turn && number / 2 < searches {
            intrude(number / 2);
        }
        Timestamp::now()
    };
    let store = Store::options().clock(clock).open(fixture.store.location()).unwrap();
    let report = store.admin().erase(record).unwrap();
    assert!(asked.load(Ordering::Relaxed) >= 2 * searches);
    report
}

#[test]
fn what_is_committed_between_the_search_and_the_change_does_not_escape() {
    type Intruder = fn(&Store, &Record, usize);
    fn agent(store: &Store, name: &str) -> Memory {
        store.memory(in_shop(name).branch("b").session("s")).unwrap()
    }
    let overlay: Intruder = |store, note, number| {
        agent(store, &format!("new {number}")).supersede(note, within(Session, "tapir 2")).unwrap();
    };
    let rejected: Intruder = |store, note, _| {
        let proposed = agent(store, "a").supersede(note, within(Branch, "tapir 2")).unwrap();
        store.admin().reject(&proposed, "no tapir").unwrap();
    };
    let merge: Intruder = |store, note, _| {
        let other = agent(store, "a").read("other", None).unwrap();
        agent(store, "a").supersede([&other, note], within(Workspace, "both")).unwrap();
    };
    let anew: Intruder = |store, note, _| {
        store.admin().drop_agent("me", "a").unwrap();
        agent(store, "a").supersede(note, within(Agent, "tapir 2")).unwrap();
    };
    let proposal: Intruder = |store, note, _| {
        agent(store, "a").supersede(note, within(Branch, "tapir 2")).unwrap();
    };
    let promotion: Intruder = |store, note, _| {
        store.memory(in_shop("a").fleet("f")).unwrap().promote(note, Fleet).unwrap();
    };
    let cases = [
        ("an overlay in a new scope", overlay, 1, 2),
        ("one after every search", overlay, 3, 4),
        ("a scope begun anew", anew, 1, 2),
        ("a proposal", proposal, 1, 2),
        ("a rejection's reason", rejected, 1, 1),
        ("a merge with a fact that has a copy elsewhere", merge, 1, 4),
        ("a promotion", promotion, 1, 2),
    ];
    for (case, intrude, searches, erased) in cases {
        let fixture = Fixture::new();
        let (store, owner) = (fixture.store.clone(), agent(&fixture.store, "a"));
        let note = owner.remember(shared("note", "tapir 1")).unwrap();
        let other = owner.remember(shared("other", "other")).unwrap();
        owner.remember(within(Agent, "kept")).unwrap();
        agent(&store, "peer").supersede(&other, within(Agent, "another")).unwrap();
        let branch = in_shop("a").branch("b").scope(Branch).unwrap();
        store.admin().update_policy(&branch, |policy| policy.mode = Mode::Review).unwrap();

        let seen = note.clone();
        let report =
            erase_with_intruder(&fixture, &note, searches, move |at| intrude(&store, &seen, at));
        assert_eq!(report.records.len(), erased, "{case}");
        let mut dump = Vec::new();
        fixture.store.admin().dump(&mut dump).unwrap();
        assert!(!String::from_utf8(dump).unwrap().contains("tapir"), "{case}");
        assert_sound(&fixture.store);
    }
}

#[test]
fn no_overlay_outlives_an_erasure_that_it_races_with() {
    let fixture = Fixture::new();
    let note = fixture.agent("a").remember(shared("note", "tapir")).unwrap();
    let made = AtomicUsize::new(0);
    let report = std::thread::scope(|scope| {
        for thread in 0..4 {
            let (fixture, note, made) = (&fixture, &note, &made);
            scope.spawn(move || {
                for number in 0..40 {
                    let agent = fixture.agent(&format!("{thread} {number}"));
                    if agent.supersede(note, within(Agent, "tapir too")).is_err() {
                        break;
                    }
                    made.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        while made.load(Ordering::Relaxed) < 4 {
            std::thread::yield_now();
        }
        fixture.store.admin().erase(&note).unwrap()
    });
    assert_eq!(report.records.len(), 1 + made.into_inner());
    assert!(fixture.store.admin().scopes().unwrap().iter().all(|info| info.records == 0));
    assert_sound(&fixture.store);
}

#[test]
fn the_same_text_is_reported_from_every_scope_whatever_its_size() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let first = agent.remember("one").unwrap();
    agent.supersede(&agent.supersede(&first, "two").unwrap(), "three").unwrap();
    let small = fixture.agent("b").remember("two").unwrap();
    let large = remember_all(&fixture.agent("c"), ["x", "y", "three", "z"].map(Draft::new));
    let late = fixture.agent("d").remember("four").unwrap();
    let (last, writer) = (agent.get(first.fact()).unwrap(), agent.clone());
    let report =
        erase_with_intruder(&fixture, &first, 1, move |_| drop(writer.supersede(&last, "four")));
    assert_eq!(report.same_text, [small.id(), large[2].id(), late.id()]);
}
