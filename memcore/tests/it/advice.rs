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
