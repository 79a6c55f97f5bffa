//! Notes that ask too much of a step cost a bounded amount, and the rest are still served.

use memcore::{Cue, Draft, Evidence, FreshnessState, Trigger, internal};

use crate::support::*;

fn costly_paths(memory: &memcore::Memory) -> Vec<String> {
    let costly = internal::over_budget(memory).unwrap();
    let mut paths: Vec<_> = costly.iter().map(|(record, _)| record.path().to_owned()).collect();
    paths.sort();
    paths
}

#[test]
fn intricate_globs_are_left_untried_and_plain_ones_fire() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    for note in 0..10 {
        let globs = (0..256).map(|glob| format!("{}*{note}x{glob}*", "*a".repeat(240)));
        memory
            .remember(at(&format!("{note}.md"), &format!("Note {note}.")).triggers(globs))
            .unwrap();
    }
    let plain = Draft::new("Never edit these.").triggers([Trigger::glob("*9x2*").intercepting()]);
    let plain = memory.remember(plain).unwrap();

    // The file matches one of the intricate globs too, but it is among the costliest.
    let cue = Cue::new("").files([format!("{}9x200", "a".repeat(240))]).can_pause(true);
    let delivery = memory.feed().surface(cue).unwrap();
    assert!(delivery.intercept && delivery.records.iter().any(|it| it.id() == plain.id()));
    assert!(delivery.records.iter().all(|record| record.path() != "9.md"));
    assert_eq!(costly_paths(&memory).len(), 10);
}

#[test]
fn nested_literals_all_match_in_one_pass() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let nested = (1..=256).map(|count| "a ".repeat(count));
    memory.remember(at("nested.md", "Nested.").triggers(nested)).unwrap();
    let plain =
        at("plain.md", "Ask first.").triggers([Trigger::literal("a fleetup").intercepting()]);
    memory.remember(plain).unwrap();

    let cue = Cue::new("a ".repeat(2000) + "fleetup").can_pause(true);
    let delivery = memory.feed().surface(cue).unwrap();
    assert_eq!(texts_of(&delivery.records), ["Ask first.", "Nested."]);
    assert_eq!(costly_paths(&memory), ["nested.md"]);
}

#[test]
fn a_step_reads_a_bounded_part_of_huge_cited_files() {
    let (fixture, root) = (Fixture::new(), folder_with(&[("small", "old")]));
    let memory = fixture.memory(in_shop("a").root(root.path()));
    memory.remember(at("small.md", "Quokka two.").evidence([Evidence::file("small")])).unwrap();
    put(root.path(), "small", "new");
    let huge = (0..4).map(|number| {
        let file = std::fs::File::create(root.path().join(number.to_string())).unwrap();
        file.set_len(15 << 20).unwrap();
        Evidence::file(number.to_string())
    });
    let huge = memory.remember(at("huge.md", "Quokka one.").evidence(huge)).unwrap();

    let hits = memory.recall("quokka one").unwrap();
    let states: Vec<_> = hits.iter().map(|hit| hit.freshness.state).collect();
    assert_eq!(states, [FreshnessState::Unchecked, FreshnessState::Stale]);
    assert!(memory.feed().briefing().unwrap().text.contains("stale"));
    assert_eq!(memory.freshness(&huge).unwrap().state, FreshnessState::Fresh);
    assert_eq!(costly_paths(&memory), ["huge.md"]);
}
