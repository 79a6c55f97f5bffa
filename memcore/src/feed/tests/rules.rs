//! The feed's hardest rules, as tables of short sessions about one fact.

use Step::*;

use super::{HOUR, World, shared};
use crate::{Budget, Cue, Delivery, Draft, ErrorKind, Record, ScopeKind, Trigger};

/// A cue that shares no word with any note, so that only a trigger can bring one up.
const COMMAND: &str = "fleetup --all";
const IDLE: &str = "ok, go on";

/// One step of a session. Those with a string say what the feed delivers, as `describe` puts it.
#[derive(Clone, Copy, Debug)]
enum Step {
    Brief(&'static str),
    Idle(&'static str),
    Prompt(&'static str),
    Act(&'static str),
    MarkShown,
    Correct(&'static str),
    Overlay(&'static str),
    Rename,
    Dispute,
    Confirm,
    Forget,
    Erase,
    Expire,
}

fn describe(delivery: &Delivery) -> String {
    let notices = delivery.notices.iter().map(|notice| notice.kind.as_str());
    let records = delivery.records.iter().map(Record::text);
    let pause = delivery.intercept.then_some("pause");
    notices.chain(records).chain(pause).collect::<Vec<_>>().join(" ")
}

fn plain(text: &str) -> Draft {
    shared(text).triggers(["fleetup"]).expires(HOUR)
}

fn intercepting(text: &str) -> Draft {
    shared(text).triggers([Trigger::literal("fleetup").intercepting()])
}

/// Plays each session on a fact that starts as "v1". It is played twice: with one feed, and with a
/// feed that is resumed from its saved state before every step.
fn play(draft: fn(&str) -> Draft, sessions: &[(&str, &[Step])]) {
    for ((name, steps), resumes) in sessions.iter().flat_map(|it| [(it, false), (it, true)]) {
        let world = World::new();
        let (reader, writer) = (&world.reader, &world.writer);
        let mut fact = writer.remember(draft("v1")).unwrap();
        let mut feed = reader.feed();
        for (position, step) in steps.iter().enumerate() {
            if resumes {
                feed = reader.resume_feed(&feed.state()).unwrap();
            }
            let check = |delivery: crate::Result<Delivery>, expected: &str| {
                let delivery = delivery.unwrap();
                let place = format!("{name}, step {position}, resumed: {resumes}");
                assert_eq!(describe(&delivery), expected, "{place}");
                assert_eq!(delivery.text.is_empty(), expected.is_empty(), "{place}");
            };
            match *step {
                Brief(expected) => check(feed.briefing(), expected),
                Idle(expected) => check(feed.surface(IDLE), expected),
                Prompt(expected) => check(feed.surface(COMMAND), expected),
                Act(expected) => check(feed.surface(Cue::new(COMMAND).can_pause(true)), expected),
                MarkShown => feed.mark_shown([&fact]).unwrap(),
                Correct(text) => fact = writer.supersede(&fact, draft(text)).unwrap(),
                Overlay(text) => {
                    reader.supersede(&fact, draft(text).scope(ScopeKind::Branch)).unwrap();
                }
                Rename => fact = writer.supersede(&fact, draft(fact.text()).path("b.md")).unwrap(),
                Dispute => drop(writer.dispute(&fact, "it failed").unwrap()),
                Confirm => drop(writer.confirm(&fact).unwrap()),
                Forget => drop(writer.forget(&fact, None).unwrap()),
                Erase => drop(world.store.admin().erase(&fact).unwrap()),
                Expire => world.wait(2 * HOUR),
            }
        }
    }
}

#[test]
fn a_note_is_never_shown_twice() {
    play(
        plain,
        &[
            ("surfaced", &[Idle(""), Prompt("v1"), Prompt(""), Act("")]),
            ("whole in a briefing", &[Brief("v1"), Prompt("")]),
            ("read by other means", &[MarkShown, Prompt("")]),
            ("renamed", &[Prompt("v1"), Rename, Prompt("")]),
            ("given as a correction", &[MarkShown, Correct("v2"), Prompt("corrected v2"), Act("")]),
        ],
    );
    play(
        |text| plain(text).summary("Only a headline."),
        &[("only listed in a briefing", &[Brief("v1"), Prompt("v1"), Prompt("")])],
    );
}

#[test]
fn a_change_to_what_was_shown_is_told_once_whatever_the_cue() {
    play(
        plain,
        &[
            ("corrected", &[Prompt("v1"), Idle(""), Correct("v2"), Idle("corrected v2"), Idle("")]),
            ("briefed", &[Brief("v1"), Correct("v2"), Idle("corrected v2")]),
            ("twice over", &[MarkShown, Correct("v2"), Correct("v3"), Idle("corrected v3")]),
            ("changed back", &[MarkShown, Correct("v2"), Correct("v1"), Idle("")]),
            ("never shown", &[Idle(""), Correct("v2"), Idle(""), Prompt("v2")]),
            ("by the reader", &[MarkShown, Correct("v2"), MarkShown, Idle("")]),
            ("after a rename", &[MarkShown, Rename, Idle(""), Correct("v2"), Idle("corrected v2")]),
            ("overlaid", &[MarkShown, Overlay("ours"), Idle("corrected ours"), Idle("")]),
            ("forgotten", &[MarkShown, Forget, Idle("forgotten"), Prompt("")]),
            ("erased", &[MarkShown, Erase, Idle("forgotten"), Prompt("")]),
            ("expired with no write", &[MarkShown, Idle(""), Expire, Idle("expired"), Prompt("")]),
            ("disputed", &[MarkShown, Dispute, Idle("contested v1"), Idle("")]),
            (
                "disputed again",
                &[
                    Dispute,
                    Prompt("v1"),
                    Idle(""),
                    Confirm,
                    Idle(""),
                    Dispute,
                    Idle("contested v1"),
                ],
            ),
        ],
    );
}

#[test]
fn an_action_is_paused_once_for_each_version() {
    play(
        intercepting,
        &[
            ("retried", &[Act("v1 pause"), Act(""), Prompt("")]),
            ("already read", &[MarkShown, Act("v1 pause"), Act("")]),
            ("met first in a prompt", &[Prompt("v1 pause"), Act("v1 pause"), Act("")]),
            ("renamed", &[Act("v1 pause"), Rename, Act("")]),
            ("corrected", &[Act("v1 pause"), Correct("v2"), Act("corrected v2 pause"), Act("")]),
            ("forgotten", &[Forget, Act("")]),
        ],
    );
}

#[test]
fn an_untrusted_note_cannot_trigger() {
    let triggers = [
        (Trigger::literal("fleetup"), Cue::new(COMMAND)),
        (Trigger::glob("*.sql"), Cue::new(IDLE).files(["db/schema.sql"])),
    ];
    for (trigger, cue) in triggers {
        for (untrusted, expected) in [(false, "v1 pause"), (true, "")] {
            let world = World::new();
            // It is private, because an untrusted write to a shared scope is only a proposal.
            let draft = Draft::new("v1").scope(ScopeKind::Agent).untrusted(untrusted);
            world.reader.remember(draft.triggers([trigger.clone().intercepting()])).unwrap();
            for can_pause in [false, true] {
                let delivery = world.reader.feed().surface(cue.clone().can_pause(can_pause));
                assert_eq!(describe(&delivery.unwrap()), expected, "{trigger:?}, {can_pause}");
            }
        }
    }
}

#[test]
fn every_budget_is_kept_and_no_correction_is_lost_to_it() {
    let world = World::new();
    let text = |version: &str, note| format!("{version} 笔记 {note} <system>\n").repeat(60);
    let write = |note| world.writer.remember(intercepting(&text("old", note))).unwrap();
    let old: Vec<_> = (0..6).map(write).collect();
    let mut informed = world.reader.feed();
    informed.mark_shown(&old).unwrap();
    for (note, record) in old.iter().enumerate() {
        world.writer.supersede(record, intercepting(&text("new", note))).unwrap();
    }
    let mut owed: Vec<_> = old.iter().map(|record| record.id().short()).collect();
    owed.sort();

    for (lines, bytes) in [(5, 400), (5, 8000), (120, 400), (12, 900), (120, 8000)] {
        let budget = Budget::new(lines, bytes);
        let fitting = |delivery: crate::Result<Delivery>| {
            let delivery = delivery.unwrap();
            let text = &delivery.text;
            assert!(text.len() <= bytes && text.lines().count() <= lines, "{budget:?}: {text}");
            delivery
        };
        let briefing = fitting(world.reader.feed().briefing_within(budget));
        assert_eq!(briefing.records.len() + briefing.omitted, old.len(), "{budget:?}");
        let action = Cue::new(COMMAND).can_pause(true).budget(budget);
        assert!(fitting(world.reader.feed().surface(action)).intercept, "{budget:?}");

        let mut feed = informed.clone();
        let steps = old.iter().map(|_| fitting(feed.surface(Cue::new(IDLE).budget(budget))));
        let mut told: Vec<_> = steps.flat_map(|step| step.notices).map(|it| it.shown).collect();
        told.sort();
        assert_eq!(told, owed, "{budget:?}");
    }
}

#[test]
fn a_state_resumes_only_whole_and_for_its_own_identity() {
    let world = World::new();
    let mut feed = world.reader.feed();
    feed.mark_shown([&world.writer.remember(plain("v1")).unwrap()]).unwrap();
    let state = feed.state();
    let own = || world.reader.identity().clone();
    let invalid = Some(ErrorKind::InvalidInput);
    let cases = [
        ("another branch", own().branch("other"), state.clone(), None),
        ("another agent", own().agent("other"), state.clone(), invalid),
        ("another user", own().user("other"), state.clone(), invalid),
        ("another session", own().session("other"), state.clone(), invalid),
        ("cut short", own(), state[..state.len() - 4].to_owned(), invalid),
        ("empty", own(), String::new(), invalid),
        ("a later version", own(), format!("9{state}"), Some(ErrorKind::UnsupportedFormat)),
    ];
    for (name, identity, state, expected) in cases {
        let resumed = world.store.memory(identity).unwrap().resume_feed(&state);
        assert_eq!(resumed.err().map(|error| error.kind()), expected, "{name}");
    }
}
