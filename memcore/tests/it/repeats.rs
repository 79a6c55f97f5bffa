//! Writing or proposing what is there already.

use memcore::{AdviceKind, Cue, Draft, Evidence, Mode, Status, Timestamp, Trigger};
use serde_json::json;

use crate::support::*;

const TEXT: &str = "Cursors are stranded by a restart.";

fn with_every_field(word: &str, days: u32) -> Draft {
    Draft::new(TEXT)
        .summary(word)
        .kind(word)
        .evidence([Evidence::command(word, "ok")])
        .expires(days * DAY)
        .recheck_after(days * HOUR)
        .metadata(json!({"word": word}))
}

#[test]
fn the_same_text_gains_a_pin_and_an_intercept() {
    for draft in [Draft::new(TEXT), at("a.md", TEXT), shared("a.md", TEXT)] {
        let fixture = Fixture::new();
        let agent = fixture.on_branch("topic");
        let first = agent.remember(draft.clone().triggers(["fleetup", "*.sql"])).unwrap();
        let intercept = Trigger::literal("fleetup").intercepting();
        let more = draft.pinned(true).triggers([intercept.clone(), "drain".into()]);

        let saved = agent.remember_with_advice(more.clone()).unwrap();
        assert!(saved.record.pinned() && !saved.is_repeat && saved.advice.is_empty());
        assert_eq!(saved.record.triggers(), [intercept, "*.sql".into(), "drain".into()]);
        assert_eq!((saved.record.fact(), saved.record.path()), (first.fact(), first.path()));
        assert!(agent.feed().surface(Cue::new("fleetup").can_pause(true)).unwrap().intercept);
        assert_eq!((agent.remember(more).unwrap(), texts(&agent).len()), (saved.record, 1));
    }
}

#[test]
fn the_same_text_gains_the_fields_it_lacks_and_says_which_it_keeps() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let left_out = |draft: Draft| {
        let saved = agent.remember_with_advice(draft).unwrap();
        let remark = saved.advice.into_iter().find(|it| it.kind == AdviceKind::LeftOut);
        (saved.record, remark.map(|it| it.message))
    };
    agent.remember(TEXT).unwrap();
    let (full, remark) = left_out(with_every_field("one", 30).pinned(true));
    assert_eq!((full.summary(), full.kind(), remark), (Some("one"), Some("one"), None));
    assert_eq!(full.expires(), Some(full.committed() + 30 * DAY));
    assert_eq!((full.evidence().len(), full.metadata().len()), (1, 1));
    assert_eq!(full.recheck_after(), Some((30 * HOUR).into()));
    assert_eq!(left_out(with_every_field("one", 30)), (full.clone(), None));

    let (same, remark) = left_out(with_every_field("two", 1).pinned(false).at(Timestamp::now()));
    assert_eq!(same, full);
    let fields = "summary, kind, pinned, evidence, expires, recheck_after, metadata, at.";
    assert!(remark.unwrap().starts_with(&format!("Not set: {fields}")));
}

#[test]
fn an_addition_passes_the_gate() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let first = agent.remember(TEXT).unwrap();
    let proposed = agent.as_untrusted().remember(Draft::new(TEXT).pinned(true)).unwrap();
    assert_eq!((proposed.status(), agent.get(&first).unwrap()), (Status::Proposed, first));
}

#[test]
fn a_proposal_that_expires_after_a_span_is_queued_once() {
    let fixture = Fixture::new();
    let (agent, admin) = (fixture.agent("a"), fixture.store.admin());
    admin.update_policy(&workspace(), |policy| policy.mode = Mode::Review).unwrap();
    let drafts =
        [shared("a.md", TEXT).expires(30 * DAY), shared("b.md", "---\nexpires: 30d\n---\nText.")];
    let propose = || drafts.clone().map(|draft| agent.remember(draft).unwrap().id());
    let first = propose();
    fixture.skip(HOUR);
    assert_eq!((propose(), admin.proposals().unwrap().len()), (first, 2));

    agent.remember(shared("a.md", TEXT).expires(60 * DAY)).unwrap();
    fixture.agent("b").remember(drafts[0].clone()).unwrap();
    assert_eq!(admin.proposals().unwrap().len(), 4);
    // Approving the first ones would now write records that have already expired.
    fixture.skip(30 * DAY);
    assert!(propose().iter().all(|id| !first.contains(id)));
    assert_sound(&fixture.store);
}
