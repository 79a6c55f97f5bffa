//! Situations find a note, are never shown with it, and outlive its corrections.

use memcore::agent::Toolbox;
use memcore::{
    AdviceKind, Draft, ErrorKind, FreshnessState, Memory, Mode, OnSecret, Record, ScopeKind,
};
use serde_json::json;

use crate::secrets::made_up_key;
use crate::support::*;

const FACT: &str = "Drain the brokers before a restart.";
const ASKED: &str = "why did the okapi queue lose its place?";

fn note() -> Draft {
    shared("brokers.md", FACT).situations([ASKED])
}

fn in_frontmatter(body: &str) -> String {
    format!("---\ntype: project\nsituations:\n  - {ASKED}\n---\n{body}")
}

fn found(memory: &Memory) -> usize {
    memory.recall("okapi queue").unwrap().len()
}

fn current(memory: &Memory) -> Record {
    memory.read("brokers.md", None).unwrap()
}

#[test]
fn they_find_a_note_and_no_model_is_shown_them() {
    let nested = format!("---\nmetadata:\n  situations:\n  - {ASKED}\n  type: user\n---\n{FACT}");
    let texts = [in_frontmatter(FACT), in_frontmatter(FACT).replace('\n', "\r\n"), nested];
    for draft in texts.map(Draft::new).into_iter().chain([note()]) {
        let fixture = Fixture::new();
        fixture.agent("a").remember(draft.path("brokers.md")).unwrap();
        let fixture = fixture.reopen();
        let (agent, record) = (fixture.agent("a"), current(&fixture.agent("a")));
        assert_eq!(record.situations(), [ASKED]);
        let read = Toolbox::Full.run(&agent, "read", &json!({"id": record.id()})).text;
        assert_eq!(read.contains("type:"), record.text().contains("type:"));
        for shown in [
            read,
            Toolbox::Full.run(&agent, "recall", &json!({"query": "okapi"})).text,
            agent.feed().surface(ASKED).unwrap().text,
            agent.feed().briefing().unwrap().text,
        ] {
            assert!(shown.contains(FACT) && !shown.contains("lose its place"), "{shown}");
        }
        assert_sound(&fixture.store);
    }
}

#[test]
fn an_untrusted_record_is_not_found_by_words_that_no_reader_sees() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    for draft in [note(), in_frontmatter(FACT).into(), "---\ntags: [okapi]\n---\nText.".into()] {
        agent.remember(draft.scope(ScopeKind::Agent).untrusted(true)).unwrap();
    }
    assert_eq!((found(&agent), current(&agent).situations().len()), (0, 1));
}

#[test]
fn a_correction_keeps_them_unless_it_changes_them() {
    let (front, kept) = (Draft::new(in_frontmatter(FACT)), &[ASKED][..]);
    let rows: [(Draft, Draft, &[&str]); 9] = [
        (note(), "New.".into(), kept),
        (note(), "---\ntype: user\n---\nNew.".into(), kept),
        (note(), Draft::new("New.").situations(["other"]), &["other"]),
        (note(), Draft::new("New.").situations([""; 0]), &[]),
        (note(), "---\nsituations: [other]\n---\nNew.".into(), &["other"]),
        (front.clone(), "New.".into(), kept),
        (front.clone(), in_frontmatter("New.").into(), kept),
        (front.clone(), "---\ntype: project\n---\nNew.".into(), &[]),
        (front, Draft::new(in_frontmatter(FACT)).situations([""; 0]), &[]),
    ];
    for (row, (old, new, expected)) in rows.into_iter().enumerate() {
        let agent = Fixture::in_memory().agent("a");
        let new = agent.supersede(&agent.remember(old).unwrap(), new).unwrap();
        assert_eq!(new.situations(), expected, "row {row}");
    }
}

#[test]
fn a_model_does_not_remove_what_it_was_not_shown() {
    for body in [FACT, "New."] {
        let agent = Fixture::in_memory().agent("a");
        let old = agent.remember(at("brokers.md", &in_frontmatter(FACT))).unwrap();
        let text = format!("---\ntype: project\n---\n{body}");
        let input = json!({"id": old.id(), "text": text, "situations": []});
        assert!(!Toolbox::Basic.run(&agent, "supersede", &input).is_error);
        assert_eq!(
            (current(&agent).text(), current(&agent).situations()),
            (&*text, old.situations())
        );
    }
}

#[test]
fn adding_them_corrects_nothing() {
    let ways: [fn(&Memory, &Record) -> Record; 3] = [
        |agent, old| agent.supersede(old, note()).unwrap(),
        |agent, _| agent.remember(note()).unwrap(),
        |agent, old| {
            agent.supersede(old, format!("---\nsituations: {ASKED}\n---\n{FACT}")).unwrap()
        },
    ];
    for add in ways {
        let fixture = Fixture::new();
        let (agent, reader) = (fixture.agent("a"), fixture.agent("b"));
        let old = agent.remember(shared("brokers.md", FACT).summary("Drain first.")).unwrap();
        agent.confirm(&old).unwrap();
        let mut feed = reader.feed();
        assert_eq!(feed.briefing().unwrap().records.len(), 1);
        fixture.skip(DAY);

        let new = add(&agent, &old);
        assert_eq!((new.fact(), new.at(), new.summary()), (old.fact(), old.at(), old.summary()));
        assert_eq!(found(&reader), 1);
        assert_eq!(reader.freshness(&new).unwrap().state, FreshnessState::Fresh);
        assert_eq!(feed.surface("hello").unwrap().text, "");
        assert!(!reader.feed().briefing().unwrap().text.contains("Recently corrected"));
        assert_eq!(add(&agent, &new).id(), new.id());
        assert_sound(&fixture.store);
    }
}

#[test]
fn a_repeat_adds_those_that_fit() {
    let agent = Fixture::in_memory().agent("a");
    agent.remember(note()).unwrap();
    let more = agent.remember(note().situations(["more", ASKED])).unwrap();
    assert_eq!(more.situations(), [ASKED, "more"]);
    let full = agent.remember_with_advice(note().situations(["a", "b", "c", "d"])).unwrap();
    assert_eq!((full.record.id(), full.advice[0].kind), (more.id(), AdviceKind::LeftOut));
}

#[test]
fn bad_ones_are_refused_from_a_caller_and_reported_from_frontmatter() {
    let agent = Fixture::in_memory().agent("a");
    assert_eq!(kind(agent.remember(note().situations([" "]))), ErrorKind::InvalidInput);
    let text = format!("---\nsituations: [a, {}, b, c, d, e, f]\n---\n{FACT}", "x".repeat(513));
    let saved = agent.remember_with_advice(text).unwrap();
    assert_eq!(saved.record.situations(), ["a", "b", "c", "d", "e"]);
    assert_eq!(saved.advice[0].kind, AdviceKind::UnreadField);
}

#[test]
fn a_secret_in_one_is_refused_or_redacted() {
    let fixture = Fixture::new();
    let (agent, key) = (fixture.agent("a"), made_up_key(1));
    let draft = note().situations([format!("why is {key} refused?")]);
    assert_eq!(kind(agent.remember(draft.clone())), ErrorKind::SecretDetected);
    let admin = fixture.store.admin();
    admin.update_policy(&workspace(), |policy| policy.on_secret = Some(OnSecret::Redact)).unwrap();
    assert!(agent.remember(draft).unwrap().situations()[0].starts_with("why is [redacted: "));
    assert!(!has_bytes(&fixture.store, key));
}

#[test]
fn they_survive_review_a_dump_and_an_export_and_not_an_erasure() {
    let fixture = Fixture::new();
    let (agent, admin) = (fixture.agent("a"), fixture.store.admin());
    let dump = || {
        let mut dump = Vec::new();
        admin.dump(&mut dump).unwrap();
        String::from_utf8(dump).unwrap()
    };
    agent.remember(Draft::new("None.").situations([""; 0])).unwrap();
    assert!(!dump().contains("situations"));

    admin.update_policy(&workspace(), |policy| policy.mode = Mode::Review).unwrap();
    let proposed = agent.remember(note()).unwrap();
    assert!(agent.render_record(&proposed, 1).unwrap().contains(ASKED));
    assert!(dump().lines().next().unwrap().contains(r#""features":["situations"]"#));
    admin.approve(&proposed).unwrap();

    let restored = Fixture::new();
    restored.store.admin().restore(dump().as_bytes()).unwrap();
    let folder = folder_with(&[]);
    agent.export_dir(folder.path(), ScopeKind::Workspace).unwrap();
    let [imported, edited] = [Fixture::new(), Fixture::new()];
    imported.agent("a").import_dir(folder.path(), None).unwrap();
    put(folder.path(), "brokers.md", "Edited by hand.");
    edited.agent("a").import_dir(folder.path(), None).unwrap();
    for copy in [restored, imported, edited] {
        assert_eq!(current(&copy.agent("a")).situations(), [ASKED]);
        assert_eq!(found(&copy.agent("a")), 1);
    }

    assert!(has_bytes(&fixture.store, ASKED));
    admin.erase(&current(&agent)).unwrap();
    admin.purge().unwrap();
    assert!(!has_bytes(&fixture.store, ASKED) && found(&agent) == 0);
    assert_sound(&fixture.store);
}

#[test]
fn they_are_asked_for_once_and_only_of_notes() {
    let agent = Fixture::in_memory().memory(in_shop("a").session("s"));
    let asks = |tool, input| {
        let result = Toolbox::Basic.run(&agent, tool, &input);
        assert!(!result.is_error, "{}", result.text);
        result.text.contains("no situations")
    };
    let text = |fact: &str| format!("{fact} Otherwise every consumer has to start from the top.");
    assert!(!asks("remember", json!({"text": "The port is 80."})));
    let bare = json!({"text": text(FACT), "path": "brokers.md"});
    assert!(asks("remember", bare.clone()) && !asks("remember", bare));
    assert!(!asks("supersede", json!({"id": current(&agent).id(), "text": text("New.")})));
    assert!(!asks("remember", json!({"text": text("One."), "situations": [ASKED]})));
    assert!(!asks("remember", json!({"text": text("Two."), "triggers": ["fleetup"]})));
    assert!(!asks("remember", json!({"text": text("Three."), "scope": "session"})));

    let long = Draft::new("The ledger is closed on the first of each month. ".repeat(5));
    let advised = |draft: Draft| {
        agent.advise(draft).unwrap().iter().any(|advice| advice.kind == AdviceKind::NoSituations)
    };
    let summed_up = long.clone().summary("The ledger is closed monthly.");
    assert!(!advised(long) && advised(summed_up.clone()));
    assert!(!advised(summed_up.situations([ASKED])));
}
