//! Any text as a query and as a cue. What follows a form feed is a trigger, and then a record's
//! text.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use memcore::{Budget, Cue, Draft, Hit, Query, Status, TriggerKind};
use memcore_fuzz::{World, assert_fenced, tolerated};

static WORLDS: LazyLock<[World; 2]> =
    LazyLock::new(|| [World::fresh(), World::without_outsiders()]);

fuzz_target!(|input: &str| {
    let mut parts = input.splitn(3, '\x0c');
    let text = parts.next().unwrap_or_default();
    let budget = Budget::new(5 + text.len() % 20, 400 + text.len() * 37 % 1000);
    let cue = Cue::new(text).files(text.lines().take(2)).budget(budget);
    let [answers, alone] = WORLDS.each_ref().map(|world| {
        (
            world.memory.recall(text).unwrap(),
            tolerated(world.memory.feed().surface(cue.clone())).unwrap_or_default(),
        )
    });
    assert_eq!(answers, alone, "what is outside the view changed an answer");
    check_hits(&answers.0);
    assert_fenced(&answers.1.text, Some(budget));

    let (Some(trigger), Some(stored)) = (parts.next(), parts.next()) else { return };
    let mut transaction = WORLDS[0].memory.transaction().unwrap();
    let draft = Draft::new(stored).path("new.md").triggers([trigger]);
    let Some(record) = tolerated(transaction.remember(draft)) else { return };
    check_hits(&transaction.recall(text).unwrap());
    if record.status() == Status::Live && record.triggers()[0].kind == TriggerKind::Literal {
        let hits = transaction.recall(Query::new(trigger).limit(100)).unwrap();
        assert!(
            hits.iter().any(|hit| hit.record.id() == record.id()),
            "its own words do not fire a trigger"
        );
    }
});

fn check_hits(hits: &[Hit]) {
    assert!(hits.is_sorted_by(|one, next| one.score >= next.score), "{hits:?}");
    for (at, hit) in hits.iter().enumerate() {
        assert!(hit.score.is_finite() && hit.record.status() == Status::Live, "{hit:?}");
        assert!(hit.record.text().contains(&hit.passage));
        assert!(hits[..at].iter().all(|earlier| earlier.record.id() != hit.record.id()));
    }
    assert_fenced(&WORLDS[0].memory.render(hits), None);
}
