use memcore::AdviceKind::*;
use memcore::{Draft, Evidence, Identity};

use crate::support::*;

#[test]
fn a_correction_saved_as_a_new_memory_is_shown_its_original() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let notes = [
        "A restart strands every cursor",
        "The staging database listens on port 5432",
        "The user prefers tabs",
    ];
    let records = remember_all(&agent, notes.map(Draft::new));
    for (draft, expected) in [
        ("a restart strands every cursor!", Some((Repeats, 0))),
        ("A restart does not strand cursors", Some((Contradicts, 0))),
        ("The staging database now listens on port 6543", Some((Contradicts, 1))),
        ("The user prefers spaces", Some((Overlaps, 2))),
        ("Invoices are sent by the billing database", None),
    ] {
        let advice: Vec<_> = agent
            .advise(draft)
            .unwrap()
            .into_iter()
            .map(|advice| (advice.kind, advice.record.unwrap()))
            .collect();
        assert_eq!(
            advice,
            Vec::from_iter(expected.map(|(kind, note)| (kind, records[note].clone()))),
            "{draft}"
        );
    }
    assert_eq!(texts(&agent).len(), 3);
}

#[test]
fn wording_that_will_fail_a_later_reader_is_pointed_out() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let kinds = |draft: Draft| {
        agent.advise(draft).unwrap().iter().map(|advice| advice.kind).collect::<Vec<_>>()
    };
    let body = "Run `make drain NOW=1` before scripts/start-fleet.sh.";
    let advice = agent.advise(Draft::new(body).summary("Broker restart notes")).unwrap();
    assert_eq!(
        (advice[0].kind, &advice[0].triggers[..]),
        (TopicSummary, &["make drain".to_owned(), "scripts/start-fleet.sh".to_owned()][..])
    );
    assert_eq!(kinds(Draft::new(body).summary("Drain the brokers before a restart")), []);

    assert_eq!(kinds("The deploy broke yesterday.".into()), [RelativeDate]);
    assert_eq!(kinds("Call `date.today()` in Chicago.".into()), []);
    assert_eq!(
        kinds("# Restarts strand cursors\n\nSeen twice.\n\n**Correction:** they do not.".into()),
        [RetractedHeading]
    );
}

#[test]
fn a_note_that_shares_only_small_words_is_not_to_be_superseded() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let notes = [
        "# Toolchains\n\nThe image ships compilers for Rust, Python, Ruby and Java, each pinned \
         in one manifest.\n- Deploy Go binaries statically\nLinters run in a separate layer.",
        "Reviews go through the queue, and a blue label marks those that wait for legal, \
         security or design",
        "Las facturas de los clientes se envían por la noche",
        "Deploys go through the green gateway",
    ];
    let records = remember_all(&agent, notes.map(Draft::new));
    let named = |draft| -> Vec<_> {
        agent.advise(draft).unwrap().into_iter().filter_map(|advice| advice.record).collect()
    };
    assert_eq!(named("Deploys go through the blue gateway"), [records[3].clone()]);
    assert_eq!(named("Las copias de los discos se guardan por un mes"), []);
    assert_eq!(named("Las facturas de los clientes se envían los lunes"), [records[2].clone()]);
}

#[test]
fn a_retraction_is_pointed_out_however_it_is_set_down() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let is_retracted = |draft: Draft| {
        agent.advise(draft).unwrap().iter().any(|advice| advice.kind == RetractedHeading)
    };
    for text in [
        "# Restarts strand cursors\nCORRECTION: this is false",
        "# Restarts strand cursors. CORRECTION: this is false",
        "---\ndescription: Restarts strand cursors\n---\nCORRECTION: this is false",
        "# Restarts strand cursors\r\n\r\n## Correction\r\nThey do not.",
        "# Restarts strand cursors\n\n> **CORRECTION (2026-03-01)**: they do not.",
        "# Restarts strand cursors\n\nCorrection — they do not.",
        "# Restarts strand cursors\n\nEDIT 2026-03-01: they do not.",
        "# Restarts strand cursors\n\nThis is false.",
        "# Neustarts verlieren Cursor\n\nKorrektur: Das stimmt nicht.",
    ] {
        assert!(is_retracted(text.into()), "{text}");
    }
    assert!(is_retracted(Draft::new("CORRECTION: this is false").summary("Restarts strand it")));
    for text in [
        "CORRECTION: restarts strand nothing.\nThe earlier note was wrong.",
        "# Packages\n\nRun apt update: it is quick.\nEdit the list, then update - no more.",
        "# Flags\n\nThe default is false, and error correction is on.",
    ] {
        assert!(!is_retracted(text.into()), "{text}");
    }
}

#[test]
fn the_operator_sees_copies_and_disagreements_across_agents() {
    let fixture = Fixture::new();
    for (agent, text) in [
        ("a", "Always run the linter before committing changes"),
        ("b", "always run the linter before committing changes."),
        ("a", "The staging database listens on port 5432"),
        ("c", "The staging database listens on port 6543"),
        ("b", "部署前需要重跑脚本并检查日志输出"),
        ("c", "部署前不需要重跑脚本并检查日志输出"),
        ("a", "Only one agent knows about the okapi cache"),
        ("a", "Only one agent knows about the okapi cache!"),
    ] {
        fixture.agent(agent).remember(text).unwrap();
    }
    fixture
        .memory(Identity::new().workspace("elsewhere").agent("z"))
        .remember("Only one agent knows about the okapi cache")
        .unwrap();
    let groups = fixture.store.admin().duplicates().unwrap();
    let mut found: Vec<_> =
        groups.iter().map(|group| (group.records.len(), group.disagreement.as_deref())).collect();
    found.sort();
    assert_eq!(found, [(2, None), (2, Some("a negation")), (2, Some("a number"))]);
}

#[test]
fn a_quote_that_is_not_in_its_file_is_pointed_out() {
    let (fixture, root) = (Fixture::new(), folder_with(&[("app.toml", "[api]\r\nport = 80\r\n")]));
    let (rooted, rootless) = (fixture.memory(in_shop("a").root(root.path())), fixture.agent("a"));
    for (agent, file, quote, expected) in [
        (&rooted, "app.toml", "[api]\nport = 80", None),
        (&rooted, "app.toml", "port = 443", Some(MissingQuote)),
        (&rooted, "api.toml", "port = 80", Some(MissingQuote)),
        (&rootless, "app.toml", "port = 443", None),
    ] {
        let advice = agent
            .advise(Draft::new("The API has one port.").evidence([Evidence::quote(file, quote)]));
        assert_eq!(advice.unwrap().first().map(|advice| advice.kind), expected, "{file} {quote}");
    }
}
