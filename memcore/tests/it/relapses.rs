//! Which claims are retracted in a view, and how a note that repeats one is marked.

use memcore::agent::Toolbox;
use memcore::{AdviceKind, Draft, Gc, Identity, Memory, Query, Record, ScopeKind, Store};
use serde_json::json;

use crate::support::*;

pub const OLD: &str = "A restart strands every cursor.";
pub const NEW: &str = "Brokers survive a restart, and cursors stay valid.";
pub const SAID: &str = "Careful: a restart strands every cursor, so drain first.";

pub fn correct(memory: &Memory) -> (Record, Record) {
    let old = memory.remember(shared("brokers.md", OLD)).unwrap();
    let new = memory.supersede(&old, NEW).unwrap();
    (old, new)
}

fn relapses(memory: &Memory, text: &str) -> bool {
    !memory.corrections_to(text).unwrap().is_empty()
}

#[test]
fn a_correction_gives_the_old_and_the_current_version() {
    let fixture = Fixture::new();
    let (ann, bob) = (fixture.agent("ann"), fixture.agent("bob"));
    let (old, new) = correct(&ann);
    let latest = bob.supersede(&new, format!("{NEW} Nothing needs draining.")).unwrap();

    let [found] = &bob.corrections_to(SAID).unwrap()[..] else { panic!() };
    assert_eq!((found.old.id(), found.current.as_ref()), (old.id(), Some(&latest)));
    assert_eq!((&found.by, found.at), (new.author(), new.committed()));
    assert!(!relapses(&bob, NEW));

    bob.forget(&latest, None).unwrap();
    for text in [SAID, NEW] {
        assert_eq!(bob.corrections_to(text).unwrap()[0].current, None);
    }
    assert_sound(&fixture.store);
}

#[test]
fn only_a_trusted_later_version_or_a_revert_restores_a_claim() {
    let fixture = Fixture::new();
    let ann = fixture.agent("ann");
    let new = ann.supersede(&ann.remember(OLD).unwrap(), NEW).unwrap();
    ann.remember(shared("copy.md", OLD)).unwrap();
    assert!(relapses(&ann, SAID));

    let again = ann.supersede(&new, OLD).unwrap();
    assert!(!relapses(&ann, SAID) && relapses(&ann, NEW));
    let new = ann.supersede(&again, NEW).unwrap();
    assert_eq!(ann.corrections_to(SAID).unwrap().len(), 1);

    let planted = ann.as_untrusted().supersede(&new, OLD).unwrap();
    assert!(planted.untrusted() && relapses(&ann, SAID) && !relapses(&ann, NEW));

    let bob = fixture.agent("bob");
    let new = bob.supersede(&bob.remember(OLD).unwrap(), NEW).unwrap();
    fixture.store.admin().revert(&new).unwrap();
    assert!(!relapses(&bob, SAID));
}

#[test]
fn minor_untrusted_and_proposed_edits_retract_nothing() {
    let fixture = Fixture::new();
    let [minor, untrusted, proposed] = ["a", "b", "c"].map(|name| fixture.agent(name));
    let edit = minor.supersede(&minor.remember(OLD).unwrap(), Draft::new(NEW).minor(true)).unwrap();
    untrusted.as_untrusted().supersede(&untrusted.remember(OLD).unwrap(), NEW).unwrap();
    let old = proposed.remember(shared("a.md", OLD)).unwrap();
    let proposal = proposed.as_untrusted().supersede(&old, NEW).unwrap();
    assert_eq!(proposal.status(), memcore::Status::Proposed);
    for memory in [&minor, &untrusted, &proposed] {
        assert!(!relapses(memory, SAID));
    }
    assert_eq!(minor.supersede(&edit, NEW).unwrap(), edit);

    let mut dump = Vec::new();
    fixture.store.admin().dump(&mut dump).unwrap();
    let restored = Store::in_memory();
    restored.admin().restore(&dump[..]).unwrap();
    assert!(String::from_utf8(dump).unwrap().lines().next().unwrap().contains("minor"));
    assert!(!relapses(&restored.memory(in_shop("a")).unwrap(), SAID));

    minor.supersede(&edit, "A restart takes two minutes.").unwrap();
    assert!(relapses(&minor, NEW));
}

#[test]
fn an_overlay_retracts_only_where_it_is_seen() {
    let fixture = Fixture::new();
    let (trunk, branch) = (fixture.agent("ann"), fixture.on_branch("fix"));
    let old = trunk.remember(shared("a.md", OLD)).unwrap();
    let overlay = branch.supersede(&old, within(ScopeKind::Branch, NEW)).unwrap();
    assert!(relapses(&branch, SAID) && !relapses(&trunk, SAID));
    branch.withdraw(&overlay).unwrap();
    assert!(!relapses(&branch, SAID));

    let hiding = branch.forget(&old, ScopeKind::Branch).unwrap();
    assert!(relapses(&branch, SAID) && !relapses(&trunk, SAID));
    branch.withdraw(&hiding).unwrap();

    let minor = branch.supersede(&old, within(ScopeKind::Branch, NEW).minor(true)).unwrap();
    let promoted = branch.promote(&minor, ScopeKind::Workspace).unwrap();
    assert!(!relapses(&trunk, SAID));
    let draft = within(ScopeKind::Branch, "A restart takes two minutes.");
    branch.promote(&branch.supersede(&promoted, draft).unwrap(), ScopeKind::Workspace).unwrap();
    assert!(relapses(&trunk, NEW));
    assert_sound(&fixture.store);
}

#[test]
fn text_that_is_gone_matches_nothing_and_leaves_no_row() {
    for way in ["erase", "gc", "drop"] {
        let fixture = Fixture::new();
        let (ann, admin) = (fixture.agent("ann"), fixture.store.admin());
        let old = ann.remember(shared("a.md", OLD)).unwrap();
        ann.supersede(&old, within(ScopeKind::Agent, NEW)).unwrap();
        ann.supersede(&old, "Cursors are kept by the brokers.").unwrap();
        ann.forget(&ann.remember("The mail queue is drained by cron.").unwrap(), None).unwrap();
        assert!(relapses(&ann, SAID));
        fixture.skip(2 * DAY);
        let port = ann.remember("The gateway listens on port 7443.").unwrap();
        ann.supersede(&port, "The gateway listens on port 8443.").unwrap();
        match way {
            "erase" => drop(admin.erase(&old).unwrap()),
            "gc" => drop(admin.gc(Gc::new().old_text(DAY)).unwrap()),
            _ => admin.drop_scope(&workspace()).unwrap(),
        }
        assert!(!relapses(&ann, SAID) && relapses(&ann, port.text()), "{way}");
        // This compares each index with what the remaining records give.
        assert_sound(&fixture.store);
        admin.reindex().unwrap();
        assert!(relapses(&ann, port.text()), "{way}");
    }
}

#[test]
fn one_claim_is_found_among_many_that_are_alike() {
    let fixture = Fixture::in_memory();
    let ann = fixture.agent("ann");
    let listens =
        |service: usize, port: usize| format!("Service {service} listens on port {port}.");
    let old = remember_all(&ann, (0..300).map(|service| Draft::new(listens(service, 8080))));
    let mut transaction = ann.transaction().unwrap();
    for record in &old {
        transaction.supersede(record, record.text().replace("8080", "9090")).unwrap();
    }
    transaction.commit().unwrap();
    for service in [0, 17, 299] {
        let found = ann.corrections_to(&listens(service, 8080)).unwrap();
        assert_eq!(
            found.iter().map(|it| it.old.text()).collect::<Vec<_>>(),
            [listens(service, 8080)]
        );
    }
    assert!(!relapses(&ann, &listens(300, 8080)) && !relapses(&ann, &listens(17, 9090)));
}

#[test]
fn a_note_that_keeps_track_of_work_retracts_only_its_real_corrections() {
    let fixture = Fixture::in_memory();
    let ann = fixture.agent("ann");
    let note =
        |claim: &str, step: usize| format!("{claim}\nThe importer has reached shard {step}.");
    let mut record = ann.remember(at("import.md", &note(OLD, 0))).unwrap();
    for step in 1..=500 {
        record = ann.supersede(&record, note(if step < 250 { OLD } else { NEW }, step)).unwrap();
    }
    for step in [0, 1, 249, 499] {
        assert!(!relapses(&ann, &note("", step)), "{step}");
    }
    assert!(relapses(&ann, SAID));

    let bob = fixture.agent("bob");
    bob.supersede(&bob.remember(at("task-progress.md", &note("", 1))).unwrap(), note("", 2))
        .unwrap();
    assert!(!relapses(&bob, &note("", 1)));
}

#[test]
fn a_write_that_relapses_is_stored_with_advice_a_label_and_a_lower_rank() {
    let fixture = Fixture::new();
    let (_, new) = correct(&fixture.agent("ann"));
    let bob = fixture.agent("bob");
    let saved = bob.remember_with_advice(at("copy.md", OLD)).unwrap();
    let advice = &saved.advice[0];
    assert_eq!((advice.kind, advice.record.as_ref()), (AdviceKind::Relapse, Some(&new)));
    assert!(advice.message.contains("\"ann\"") && !advice.message.contains("strands"));

    assert_eq!(recalled(&bob, OLD), [NEW, OLD]);
    assert_eq!(recalled(&bob, Query::new(OLD).limit(1)), [NEW]);
    assert_eq!(recalled(&bob, Query::new(OLD).filter(ScopeKind::Agent)), [OLD]);
    let label = format!("relapse: corrected by {}", new.id().short());
    for text in [
        bob.render(&bob.recall(OLD).unwrap()),
        bob.render_record(&saved.record, 1).unwrap(),
        bob.render_list(std::slice::from_ref(&saved.record)).unwrap(),
        bob.feed().briefing().unwrap().text,
    ] {
        assert_eq!(text.matches(&label).count(), 1, "{text}");
    }
    let viewed = bob.tool().run(&json!({"command": "view", "path": "/memories/copy.md"})).text;
    assert!(viewed.contains("relapse") && viewed.contains("@workspace/brokers.md"), "{viewed}");

    let mended = bob.supersede_with_advice(&saved.record, "Draining is optional.").unwrap();
    assert!(mended.advice.iter().all(|advice| advice.kind != AdviceKind::Relapse));
}

#[test]
fn a_copy_is_reported_to_the_corrector_who_sees_it_and_once_to_its_owner() {
    let fixture = Fixture::new();
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| fixture.agent(name));
    let old = ann.remember(shared("a.md", OLD)).unwrap();
    let (private, public) =
        (bob.remember(SAID).unwrap(), cat.remember(shared("b.md", SAID)).unwrap());
    let mut running = bob.feed();
    assert_eq!(running.surface("").unwrap().text, "");

    let advice = ann.supersede_with_advice(&old, NEW).unwrap().advice;
    let copies = advice.iter().filter(|advice| advice.kind == AdviceKind::LiveCopy);
    assert_eq!(
        copies.map(|it| it.record.as_ref().unwrap().id()).collect::<Vec<_>>(),
        [public.id()]
    );

    for (mut feed, own) in [(running, &private), (bob.feed(), &private), (cat.feed(), &public)] {
        let text = feed.surface("").unwrap().text;
        assert_eq!(text.matches("Your note").count(), 1, "{text}");
        assert!(
            text.contains(&own.id().short()) && text.contains(NEW) && !text.contains("strands")
        );
        ann.forget(
            &ann.remember(within(ScopeKind::Workspace, "Lunch is served at noon.")).unwrap(),
            None,
        )
        .unwrap();
        assert_eq!(feed.surface("").unwrap().text, "");
    }
    assert_eq!(ann.feed().surface("").unwrap().text, "");
}

#[test]
fn a_model_that_moves_its_notes_to_another_file_retracts_nothing() {
    let store = Store::in_memory();
    let memory = store.memory(Identity::new().workspace("shop").agent("ann")).unwrap();
    let tool = memory.tool();
    let run = |input| tool.run(&input).text;
    for path in ["/memories/a.md", "/memories/b.md", "/memories/@workspace/c.md"] {
        run(json!({"command": "create", "path": path, "file_text": OLD}));
    }
    run(json!({"command": "delete", "path": "/memories/a.md"}));
    assert!(!run(json!({"command": "view", "path": "/memories/b.md"})).contains("relapse"));
    assert!(!tool.clear().is_error && !relapses(&memory, SAID));

    run(json!({"command": "delete", "path": "/memories/@workspace/c.md"}));
    assert!(relapses(&memory, SAID), "a shared file is deleted for everyone");
}

#[test]
fn the_models_tools_take_minor_and_name_a_retraction() {
    let store = Store::in_memory();
    let memory = store.memory(Identity::new().agent("ann")).unwrap();
    let run = |name, input| Toolbox::Basic.run(&memory, name, &input).text;
    let id = memory.remember(OLD).unwrap().id();
    assert!(run("supersede", json!({"id": id, "text": NEW, "minor": true})).starts_with("Saved"));
    assert!(!relapses(&memory, SAID));

    let id = memory.remember("The mail queue is drained by cron.").unwrap().id();
    run("forget", json!({"id": id}));
    let answer = run("recall", json!({"query": "cron drains the mail queue"}));
    assert!(answer.contains("retracted") && !answer.contains("drained"), "{answer}");
}
