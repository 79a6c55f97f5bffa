use memcore::{Draft, ErrorKind, Evidence, Filter, ScopeKind, Status, Timestamp, Trigger};
use serde_json::json;

use crate::support::*;

#[test]
fn saving_one_fact_fifty_times_keeps_one_record() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    for draft in [Draft::new("no path"), at("a.md", "with a path")] {
        let first = agent.remember(draft.clone()).unwrap();
        assert!((0..50).all(|_| agent.remember(draft.clone()).unwrap() == first));
    }
    assert_eq!(texts(&agent).len(), 2);
}

#[test]
fn texts_and_paths_that_look_alike_are_separate_records() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    for text in ["🚀", "🎯", "部署", "Q3 plan", "Q3-plan"] {
        agent.remember(text).unwrap();
    }
    for path in ["notes.txt", "notes_txt", "notes/txt", "Notes.txt"] {
        agent.remember(at(path, "same text")).unwrap();
    }
    assert_eq!(texts(&agent).len(), 9);
}

#[test]
fn a_derived_path_never_collides_even_with_its_own_correction() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let first = agent.remember("strands").unwrap();
    let corrected = agent.supersede(&first, "survives").unwrap();
    assert_ne!(agent.remember("strands").unwrap().path(), corrected.path());
    assert_eq!(agent.remember("survives").unwrap(), corrected);
}

#[test]
fn there_is_no_last_write_wins() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let first = agent.remember(at("caf\u{e9}.md", "one")).unwrap();
    let error = agent.remember(at("cafe\u{301}.md", "two")).unwrap_err();
    assert_eq!((error.kind(), error.current()), (ErrorKind::Exists, Some(&first)));

    let second = agent.supersede(&first, "two").unwrap();
    for error in
        [agent.supersede(&first, "three").unwrap_err(), agent.forget(&first, None).unwrap_err()]
    {
        assert_eq!((error.kind(), error.current()), (ErrorKind::Conflict, Some(&second)));
    }
    assert_eq!(kind(agent.supersede(first.fact(), "three")), ErrorKind::InvalidInput);
}

#[test]
fn a_path_cannot_be_both_a_file_and_a_folder() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let file = agent.remember(at("a/b", "text")).unwrap();
    for path in ["a", "a/b/c", "a/b/c/d"] {
        assert_eq!(agent.remember(at(path, "other")).unwrap_err().current(), Some(&file), "{path}");
    }
    agent.forget(&file, None).unwrap();
    agent.remember(at("a", "now free")).unwrap();
}

#[test]
fn a_correction_inherits_labels_and_never_the_old_summary_evidence_or_expiry() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let draft = at("a.md", "old")
        .summary("old claim")
        .kind("rule")
        .triggers(["fleetup"])
        .pinned(true)
        .metadata(json!({"k": [1.5]}));
    let old = agent
        .remember(
            draft
                .evidence([Evidence::command("make", "ok")])
                .expires(DAY)
                .recheck_after(HOUR)
                .at(Timestamp::from_micros(5)),
        )
        .unwrap();

    let renamed = agent.supersede(&old, at("b.md", "old")).unwrap();
    assert_eq!(
        (renamed.summary(), renamed.evidence(), renamed.expires(), renamed.at()),
        (old.summary(), old.evidence(), old.expires(), old.at())
    );

    let new = agent.supersede(&renamed, "new").unwrap();
    assert_eq!((new.fact(), new.supersedes()), (old.fact(), &[renamed.id()][..]));
    assert_eq!(
        (new.path(), new.kind(), new.triggers(), new.pinned()),
        ("b.md", Some("rule"), &[Trigger::literal("fleetup")][..], true)
    );
    assert_eq!(new.metadata(), old.metadata());
    assert_eq!(
        (new.summary(), new.evidence(), new.expires(), new.recheck_after(), new.at()),
        (None, &[][..], None, None, new.committed())
    );
}

#[test]
fn fields_from_frontmatter_follow_the_text() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let text = "---\ndescription: d\ntype: rule\ntriggers: [x]\npinned: true\n---\nold";
    let old = agent.remember(Draft::new(text).kind("given")).unwrap();
    assert_eq!(
        (old.text(), old.summary(), old.kind(), old.triggers().len(), old.pinned()),
        (text, Some("d"), Some("given"), 1, true)
    );

    let new = agent.supersede(&old, "new").unwrap();
    assert_eq!(
        (new.summary(), new.kind(), new.triggers().len(), new.pinned()),
        (None, Some("given"), 0, false)
    );
    assert_eq!(
        agent.supersede(&new, "---\ntype: edited\n---\nnewer").unwrap().kind(),
        Some("edited")
    );
}

#[test]
fn history_is_a_graph_and_as_of_reads_each_step() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let (a, b) =
        (agent.remember(at("a.md", "a")).unwrap(), agent.remember(at("b.md", "b")).unwrap());
    let both = agent.supersede([&a, &b], "both").unwrap();
    let moved = agent.supersede(&both, at("b.md", "both")).unwrap();
    assert_eq!(
        (agent.get(b.fact()).unwrap(), both.supersedes()),
        (moved.clone(), &[a.id(), b.id()][..])
    );
    let gone = agent.forget(&moved, None).unwrap();

    let history = agent.history(&b).unwrap();
    assert_eq!(texts_of(&history), ["a", "b", "both", "both", ""]);
    let statuses: Vec<_> = history.iter().map(|record| record.status()).collect();
    assert_eq!(
        statuses,
        [
            Status::Superseded,
            Status::Superseded,
            Status::Superseded,
            Status::Forgotten,
            Status::Forgotten
        ]
    );

    for (step, expected) in [(&a, &["a"][..]), (&b, &["a", "b"]), (&both, &["both"]), (&gone, &[])]
    {
        assert_eq!(texts_of(&agent.as_of(step.committed()).list(Filter::new()).unwrap()), expected);
    }
    assert_eq!(agent.as_of(b.committed()).read("b.md", None).unwrap(), b);
    assert_eq!(agent.as_of(moved.committed()).read("b.md", None).unwrap(), moved);
    assert_eq!(kind(agent.as_of(a.committed()).get(&b)), ErrorKind::NotFound);
    assert_eq!(kind(agent.read("b.md", None)), ErrorKind::NotFound);
}

#[test]
fn expiry_frees_the_path_and_revives_nothing() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let old = agent.remember(at("a.md", "old")).unwrap();
    let correction = agent.supersede(&old, Draft::new("for an hour").expires(HOUR)).unwrap();
    fixture.skip(2 * HOUR);
    assert_eq!(
        (texts(&agent).len(), agent.get(&correction).unwrap().status()),
        (0, Status::Expired)
    );
    assert_eq!(kind(agent.supersede(&correction, "late")), ErrorKind::Conflict);

    agent.remember(at("a.md", "anew")).unwrap();
    fixture.rewind(2 * HOUR);
    assert_eq!(
        (texts(&agent), agent.get(&correction).unwrap().status()),
        (vec!["anew".to_owned()], Status::Expired)
    );
    assert_eq!(agent.as_of(correction.committed()).read("a.md", None).unwrap(), correction);
}

#[test]
fn a_clock_that_jumps_back_reorders_nothing() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let first = agent.remember("first").unwrap();
    fixture.rewind(DAY);
    let second = agent.supersede(&first, "second").unwrap();
    assert_eq!(second.committed().as_micros(), first.committed().as_micros() + 1);
    assert_eq!(texts_of(&agent.as_of(first.committed()).list(Filter::new()).unwrap()), ["first"]);
}

#[test]
fn filters_narrow_a_list() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let long_ago = Timestamp::now() - DAY;
    agent.remember(at("infra/a.md", "a").kind("rule")).unwrap();
    agent.remember(at("infra-old/b.md", "b").at(long_ago)).unwrap();
    agent.remember(shared("infra/c.md", "c")).unwrap();
    for (filter, expected) in [
        (Filter::new().prefix("infra/"), &["a", "c"][..]),
        (Filter::new().scope(ScopeKind::Workspace), &["c"]),
        (Filter::new().kind("rule"), &["a"]),
        (Filter::new().until(long_ago), &["b"]),
        (Filter::new().since(long_ago + HOUR), &["a", "c"]),
    ] {
        assert_eq!(texts_of(&agent.list(filter).unwrap()), expected);
    }
}

#[test]
fn an_ambiguous_short_id_is_never_guessed() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let mut tx = agent.transaction().unwrap();
    for number in 0..1500 {
        tx.remember(format!("{number}")).unwrap();
    }
    let mut ids: Vec<_> =
        tx.commit().unwrap().iter().map(|record| record.id().to_string()).collect();
    ids.sort();
    let pair = ids
        .windows(2)
        .find(|pair| pair[0][..4] == pair[1][..4])
        .expect("1,500 ids are all but sure to share four digits");
    assert_eq!(kind(agent.get(&pair[0][..4])), ErrorKind::InvalidInput);
    assert_eq!(agent.get(&pair[0][..12]).unwrap().id().to_string(), pair[0]);
}

#[test]
fn text_with_no_path_finds_whichever_record_still_has_it() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    for holder in remember_all(&agent, ["a", "b", "c"].map(|path| at(path, "same"))) {
        assert_eq!(agent.remember("same").unwrap(), holder);
        agent.supersede(&holder, "other").unwrap();
    }
    assert!(agent.remember("same").unwrap().path().starts_with("note-"));
    assert_sound(&fixture.store);
}

#[test]
fn a_filter_in_json_includes_the_whole_of_its_last_day() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let evening: memcore::Timestamp = "2026-03-31T18:00:00Z".parse().unwrap();
    memory.remember(Draft::new("Late in the day.").at(evening)).unwrap();
    let count = |until: &str| {
        let filter: Filter = serde_json::from_value(serde_json::json!({"until": until})).unwrap();
        memory.list(filter).unwrap().len()
    };
    assert_eq!(["2026-03-31", "31 Mar 2026", "2026-03-31T00:00:00Z"].map(count), [1, 1, 0]);
}
