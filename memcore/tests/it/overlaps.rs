use memcore::{ConcernKind, Draft, Query, ScopeKind};

use crate::concerns::{NEW, OLD, kinds, only};
use crate::support::*;

/// Returns whether the notes are listed, and checks that a model is told exactly then.
fn overlap(one: &str, other: &str) -> bool {
    let fixture = Fixture::in_memory();
    let agent = fixture.agent("a");
    let records = remember_all(&agent, [at("a.md", one), at("b.md", other)]);
    let is_listed = kinds(agent.concerns()) == [ConcernKind::Overlap];
    for record in &records {
        let is_told = agent.render_record(record, 1).unwrap().contains(", overlaps ");
        assert_eq!(is_told, is_listed, "{one} | {other}");
    }
    is_listed
}

#[test]
fn notes_on_one_subject_overlap_and_others_do_not() {
    for (one, other) in [
        ("port 8080", "port 9090"),
        ("Deploys happen on Fridays.", "Never deploy on a Friday."),
        ("We use Postgres 14 in production.", "Production runs Postgres 16."),
        ("A restart strands every cursor.", "Cursors survive a restart. Nothing else does."),
        ("# Branches\n\nThe default branch\nis master.", "main is the default branch."),
        (
            "---\ndescription: Failed jobs are retried\n---\nSee the queue.",
            "Never retry a failed job.",
        ),
        ("Die Datenbank läuft auf Port 5432.", "Die Datenbank läuft auf Port 6543."),
        ("数据库的端口是5432。", "数据库端口改成了6543。"),
        ("pnpm", "pnpm"),
    ] {
        assert!(overlap(one, other), "{one} | {other}");
    }
    for (one, other) in [
        ("Run the tests before pushing.", "Run the formatter on save."),
        ("The user prefers short answers.", "The user works in Berlin."),
        ("The build takes 10 minutes.", "A token lasts 15 days."),
        ("Der Build ist nicht mit der Datei fertig.", "Der Kunde ist nicht mit der Rechnung da."),
        ("...", "!!!"),
    ] {
        assert!(!overlap(one, other), "{one} | {other}");
    }
}

#[test]
fn a_progress_file_edited_500_times_raises_no_concern() {
    let fixture = Fixture::in_memory();
    let agent = fixture.agent("a");
    let text = |step: usize| format!("# Progress\n\nStep {step} of the migration is done.\n");
    let mut record = agent.remember(at("progress.md", &text(0))).unwrap();
    for step in 1..=500 {
        record = agent.supersede(&record, text(step)).unwrap();
    }
    assert_eq!(kinds(agent.concerns()), []);
    assert_eq!(kinds(fixture.store.admin().concerns(None)), []);
}

#[test]
fn a_series_raises_only_the_pair_that_stands_out() {
    for count in [12, 200] {
        let fixture = Fixture::in_memory();
        let agent = fixture.agent("a");
        let name = |number: u8| {
            format!("z{}{}z", (b'b' + number / 20) as char, (b'b' + number % 20) as char)
        };
        let note = |number, port| Draft::new(format!("{} listens on port {port}.", name(number)));
        let series = remember_all(&agent, (0..count).map(|it| note(it, 5000 + u32::from(it))));
        assert_eq!(kinds(agent.concerns()), []);
        let rival = agent.remember(note(3, 9090)).unwrap();
        assert_eq!(only(agent.concerns()).records, [series[3].clone(), rival.clone()]);
        let label = |at: usize| agent.render_record(&series[at], 1).unwrap();
        assert!(label(3).contains(&format!("overlaps {},", rival.id().short())));
        assert!(!label(4).contains("overlaps"));
    }
}

#[test]
fn an_overlay_and_what_it_hides_overlap_nothing() {
    let fixture = Fixture::new();
    let base = fixture.agent("a").remember(within(ScopeKind::Workspace, OLD)).unwrap();
    let branch = fixture.on_branch("b");
    branch
        .supersede(&base, within(ScopeKind::Branch, format!("{OLD} It has TLS.").as_str()))
        .unwrap();
    assert_eq!(kinds(fixture.store.admin().concerns(None)), []);
    branch.remember(within(ScopeKind::Branch, NEW)).unwrap();
    assert_eq!(only(fixture.store.admin().concerns(None)), only(branch.concerns()));
}

#[test]
fn a_model_that_is_shown_one_side_is_told_of_the_other_until_it_is_dismissed() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let old = agent.remember(Draft::new(OLD).triggers(["fleetup"])).unwrap();
    let new = agent.remember(NEW).unwrap();
    fixture.agent("b").remember("The API is on port 7070.").unwrap();
    let shown = || {
        [
            agent.feed().surface("run fleetup").unwrap().text,
            agent.render(&agent.recall(Query::new("8080").limit(1)).unwrap()),
            agent.feed().briefing().unwrap().text,
            agent.render_record(&old, 1).unwrap(),
        ]
    };
    for (position, text) in shown().iter().enumerate() {
        assert!(text.contains(&format!(", overlaps {},", new.id().short())), "{text}");
        assert_eq!((text.contains("9090"), text.contains("7070")), (position < 3, false), "{text}");
    }
    let mut feed = agent.feed();
    assert_eq!(feed.surface("run fleetup").unwrap().mentions, std::slice::from_ref(&new));
    assert_eq!(feed.surface("run fleetup").unwrap().text, "");

    agent.dismiss(&only(agent.concerns())).unwrap();
    assert!(shown().iter().all(|text| !text.contains("overlaps")));
    assert!(!shown()[0].contains("9090"));
}

#[test]
fn an_untrusted_note_is_named_but_cannot_ride_on_a_trusted_one() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.remember(Draft::new(OLD).triggers(["fleetup"])).unwrap();
    let planted = agent.as_untrusted().remember(NEW).unwrap();
    let text = agent.feed().surface("run fleetup").unwrap().text;
    assert!(text.contains(&planted.id().short()) && !text.contains("9090"), "{text}");
}
