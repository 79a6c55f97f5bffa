//! When a fact was true, apart from when it was stored.

use memcore::{
    AdviceKind, ConcernKind, Draft, ErrorKind, Filter, JsonCalls, Memory, NoticeKind, Query,
    Record, ScopeKind, Timestamp,
};
use serde_json::json;

use crate::support::*;
use crate::upgrade::raw::Raw;

const PARIS: &str = "The customer lives in Paris.";
const BERLIN: &str = "The customer lives in Berlin.";

fn day(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn paris() -> Draft {
    Draft::new(PARIS).valid_from(day("2019-03-01")).valid_until(day("2022-06-01"))
}

fn berlin() -> Draft {
    Draft::new(BERLIN).valid_from(day("2022-06-01"))
}

fn true_at(memory: &Memory, time: Timestamp) -> Vec<String> {
    let filter = Filter::new().valid_at(time);
    let mut listed: Vec<_> =
        memory.list(filter.clone()).unwrap().iter().map(|it| it.text().to_owned()).collect();
    let mut found = recalled(memory, Query::new("customer").filter(filter));
    listed.sort();
    found.sort();
    assert_eq!(listed, found);
    assert_eq!(memory.count(Filter::new().valid_at(time)).unwrap(), listed.len());
    listed
}

fn period(record: &Record) -> (Option<Timestamp>, Option<Timestamp>) {
    (record.valid_from(), record.valid_until())
}

#[test]
fn a_period_includes_its_start_and_not_its_end() {
    let fixture = Fixture::new();
    let mut agent = fixture.agent("a");
    remember_all(&agent, [paris(), berlin()]);
    assert_eq!(true_at(&agent, day("2019-02-28")), [""; 0]);
    assert_eq!(true_at(&agent, day("2019-03-01")), [PARIS]);
    assert_eq!(true_at(&agent, day("2022-05-31T23:59:59.999999Z")), [PARIS]);
    assert_eq!(true_at(&agent, day("2022-06-01")), [BERLIN]);
    assert_eq!(texts(&agent), [BERLIN, PARIS]);

    let always = agent.remember("The customer is left-handed.").unwrap();
    assert_eq!(true_at(&agent, day("1900-01-01")), [always.text()]);
    let listed = agent.call(&json!({"call": "list", "valid_at": "2020-01-01"})).unwrap();
    let ends: Vec<_> = listed.as_array().unwrap().iter().map(|it| &it["valid_until"]).collect();
    assert!(ends.len() == 2 && ends.contains(&&json!("2022-06-01T00:00:00Z")), "{ends:?}");

    let error = agent.remember(berlin().valid_until(day("2022-06-01"))).unwrap_err();
    assert!(error.kind() == ErrorKind::InvalidInput && error.to_string().contains("valid_until"));
    assert_sound(&fixture.store);
}

#[test]
fn the_feed_leaves_out_what_is_not_true_now_and_a_model_is_shown_the_period() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let mut running = agent.feed();
    running.briefing().unwrap();
    let loud = |draft: Draft| draft.triggers(["address"]).pinned(true).scope(ScopeKind::Workspace);
    let lisbon = Draft::new("A move to Lisbon is done.").valid_from(Timestamp::now() + DAY);
    let [old, _, next] = [paris(), berlin(), lisbon].map(|it| agent.remember(loud(it)).unwrap());

    let briefing = agent.feed().briefing().unwrap();
    assert!(briefing.text.contains(", valid from 2022-06-01,"), "{}", briefing.text);
    let cue = "Which address does the customer have? Paris or Lisbon?";
    for delivery in [briefing, agent.feed().surface(cue).unwrap(), running.surface("").unwrap()] {
        assert_eq!(texts_of(&delivery.records), [BERLIN]);
        assert_eq!((delivery.mentions.len(), delivery.omitted), (0, 0));
    }
    let asked = agent.render(&agent.recall("Paris").unwrap());
    assert!(asked.contains(", valid from 2019-03-01 until 2022-06-01, not true now"), "{asked}");
    assert!(agent.render_record(&old, 1).unwrap().contains("not true now"));

    fixture.skip(2 * DAY);
    assert!(agent.feed().briefing().unwrap().records.contains(&next));
}

#[test]
fn a_context_is_told_when_a_fact_is_given_an_end() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let old = agent.remember(berlin()).unwrap();
    let mut feed = agent.feed();
    feed.briefing().unwrap();
    let ended = agent.supersede(&old, Draft::new(BERLIN).valid_until(day("2024-01-01"))).unwrap();
    assert_eq!(period(&ended), (old.valid_from(), Some(day("2024-01-01"))));
    let told = feed.surface("").unwrap();
    assert_eq!(told.notices[0].kind, NoticeKind::Corrected);
    assert!(told.text.contains("until 2024-01-01, not true now"), "{}", told.text);
    assert_eq!(agent.corrections_to(BERLIN).unwrap(), []);
}

#[test]
fn a_late_report_does_not_displace_the_present() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let present = agent.remember(berlin().path("home.md").metadata(json!({"of": 7}))).unwrap();
    let late = agent.supersede(&present, paris().path("home.md")).unwrap();
    assert!(late.fact() != present.fact() && late.supersedes().is_empty());
    assert_eq!(late.metadata(), present.metadata());
    assert_eq!(agent.read("home.md", None).unwrap(), present);
    assert_eq!(agent.supersede(&present, paris()).unwrap(), late);
    assert_eq!(agent.corrections_to(BERLIN).unwrap(), []);

    // This matches better than the present does, until its period is counted.
    agent.remember(Draft::new("The customer lives.").valid_until(day("2001-01-01"))).unwrap();
    assert_eq!(recalled(&agent, Query::new("customer lives").limit(1)), [BERLIN]);
    assert_eq!(recalled(&agent, "customer in Paris")[0], PARIS);

    // A report that reaches into the record's own period corrects it.
    let lyon = Draft::new("The customer lives in Lyon.").valid_until(day("2023-01-01"));
    assert_eq!(agent.supersede(&present, lyon).unwrap().fact(), present.fact());
}

#[test]
fn the_same_text_about_another_time_is_another_fact() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let then = agent.remember(paris()).unwrap();
    let again = agent.remember(PARIS).unwrap();
    assert_ne!(again.fact(), then.fact());
    assert_eq!((agent.remember(paris()).unwrap(), agent.remember(PARIS).unwrap()), (then, again));

    let filed = agent.remember(at("home.md", BERLIN)).unwrap();
    let ended = at("home.md", BERLIN).valid_until(day("2001-01-01"));
    let saved = agent.remember_with_advice(ended).unwrap();
    assert_eq!(saved.record, filed);
    assert!(saved.advice[0].message.contains("valid_until"), "{:?}", saved.advice);
}

#[test]
fn notes_about_different_times_neither_overlap_nor_relapse() {
    let kinds = |first: Draft, second: Draft| {
        let fixture = Fixture::new();
        let agent = fixture.agent("a");
        agent.remember(first).unwrap();
        let saved = agent.remember_with_advice(second).unwrap();
        let is_advised = saved.advice.iter().any(|advice| advice.record.is_some());
        let is_labelled = agent.render_record(&saved.record, 1).unwrap().contains("overlaps");
        let concerns: Vec<_> = agent.concerns().unwrap().iter().map(|it| it.kind).collect();
        (concerns, is_advised, is_labelled)
    };
    let port = |port: u16| Draft::new(format!("The staging gateway listens on port {port}."));
    let (cut, overlap) = (day("2022-06-01"), (vec![ConcernKind::Overlap], true, true));
    assert_eq!(kinds(port(80).valid_until(cut + DAY), port(443).valid_from(cut)), overlap);
    for second in [443, 80] {
        let apart = kinds(port(80).valid_until(cut), port(second).valid_from(cut));
        assert_eq!(apart, (vec![], false, false));
    }

    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.supersede(&agent.remember(port(80)).unwrap(), port(443)).unwrap();
    let relapses = |draft: Draft| {
        let saved = agent.remember_with_advice(draft).unwrap();
        let is_labelled = agent.render_record(&saved.record, 1).unwrap().contains("relapse");
        (saved.advice.iter().any(|advice| advice.kind == AdviceKind::Relapse), is_labelled)
    };
    assert_eq!(relapses(port(80).valid_until(cut)), (false, false));
    assert_eq!(relapses(port(80).valid_from(cut)), (true, true));
}

#[test]
fn only_a_rewording_inherits_the_period() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let old = agent.remember(paris()).unwrap();
    let reworded = agent.supersede(&old, Draft::new("Lived in Paris.").minor(true)).unwrap();
    assert_eq!(period(&reworded), period(&old));
    let promoted = agent.promote(&reworded, ScopeKind::Workspace).unwrap();
    assert_eq!(period(&promoted), period(&old));
    assert_eq!(period(&agent.supersede(&promoted, BERLIN).unwrap()), (None, None));
}

#[test]
fn frontmatter_an_export_and_a_dump_carry_the_period() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let front = |until| format!("---\nvalid_from: 2019-03-01\nvalid_until: {until}\n---\nRome.");
    let given = agent.remember(paris().path("paris.md")).unwrap();
    assert_eq!(
        period(&agent.remember(at("rome.md", &front("2022-06-01"))).unwrap()),
        period(&given)
    );
    for bad in ["2001-01-01", "soon"] {
        assert_eq!(agent.advise(front(bad)).unwrap().last().unwrap().kind, AdviceKind::UnreadField);
        assert_eq!(fixture.agent("b").remember(front(bad)).unwrap().valid_until(), None);
    }

    let (folder, mut dump) = (tempfile::tempdir().unwrap(), Vec::new());
    agent.export_dir(folder.path(), None).unwrap();
    fixture.store.admin().dump(&mut dump).unwrap();
    let (imported, restored) = (Fixture::new(), Fixture::new());
    imported.agent("a").import_dir(folder.path(), None).unwrap();
    restored.store.admin().restore(&dump[..]).unwrap();
    for copy in [imported, restored] {
        let records = copy.agent("a").list(Filter::new()).unwrap();
        assert_eq!(records.iter().map(period).collect::<Vec<_>>(), [period(&given); 2]);
    }
}

#[test]
fn a_server_that_is_not_upgraded_takes_the_frontmatter_and_refuses_the_field() {
    let raw = Raw::release_1();
    let store = raw.open();
    let agent = store.memory(in_shop("a")).unwrap();
    if raw.file().is_none() {
        assert_eq!(kind(agent.remember(paris())), ErrorKind::UnsupportedFormat);
        let plain = agent.remember("---\nvalid_from: 2019-03-01\n---\nRome.").unwrap();
        assert_eq!(plain.valid_from(), None);
        store.admin().upgrade().unwrap();
    }
    assert_eq!(agent.remember(paris()).unwrap().valid_until(), Some(day("2022-06-01")));
    assert_sound(&store);
}

#[test]
fn a_recall_of_the_past_gives_what_a_recall_gave_then() {
    let fixture = Fixture::new();
    let mut agent = fixture.agent("a");
    let filler = |from: usize| (from..from + 40).map(|it| Draft::new(format!("Customer {it}.")));
    remember_all(&agent, filler(0));
    let first = agent.remember(shared("home.md", "The customer lives in Rome.")).unwrap();
    let second = agent.supersede(&first, PARIS).unwrap();
    let pet = agent.remember(Draft::new("The customer keeps an okapi.").triggers(["vet"])).unwrap();
    let secret = fixture.agent("b").remember("The customer lives in Oslo.").unwrap();
    let queries = ["where the customer lives", "Rome", "Paris", "Berlin", "vet", "Oslo"];
    let before = queries.map(|query| agent.recall(query).unwrap());

    agent.supersede(&second, BERLIN).unwrap();
    agent.forget(&pet, None).unwrap();
    remember_all(&agent, filler(40));
    let then = agent.as_of(secret.committed());
    assert_eq!(queries.map(|query| then.recall(query).unwrap()), before);
    assert_eq!(agent.as_of(day("2001-01-01")).recall("customer").unwrap(), []);

    let request = json!({"call": "recall", "query": "okapi", "as_of": secret.committed()});
    assert_eq!(agent.call(&request).unwrap()[0]["record"]["status"], "live");
    fixture.store.admin().erase(&pet).unwrap();
    assert_eq!(agent.call(&request).unwrap(), json!([]));
}
