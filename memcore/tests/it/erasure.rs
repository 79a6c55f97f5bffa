use std::time::Duration;

use memcore::ScopeKind::*;
use memcore::{Draft, ErrorKind, Filter, Gc, LogFilter, Status, Store};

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
