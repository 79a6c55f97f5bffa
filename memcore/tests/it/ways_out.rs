//! A conversation meets each retracted claim with its correction, once.

use memcore::agent::{Conversation, Event, Reply, ToolCall, ToolClass};
use memcore::{Draft, Memory, Trigger};
use serde_json::json;

use crate::relapses::{NEW, OLD, SAID, correct};
use crate::support::*;

fn before(class: ToolClass, text: &str) -> Event {
    Event::BeforeTool { call: ToolCall::new(class, text) }
}

fn ways_out(text: &str) -> [Event; 6] {
    [
        Event::Answering { text: text.to_owned() },
        Event::Delegating { text: text.to_owned() },
        before(ToolClass::Delegate, text),
        before(ToolClass::Message, text),
        before(ToolClass::Shell, &format!("bus send ops \"{text}\"")),
        before(ToolClass::Edit, &format!("{}{text}\n", "Some other line.\n".repeat(5000))),
    ]
}

fn started(memory: &Memory) -> Conversation {
    let mut conversation = memory.conversation();
    conversation.on(Event::Started).unwrap();
    conversation
}

fn pauses(conversation: &mut Conversation, event: Event) -> bool {
    matches!(conversation.on(event).unwrap(), Reply::Pause(_))
}

#[test]
fn each_way_out_is_paused_once_with_who_when_and_what_holds() {
    let fixture = Fixture::new();
    let (_, new) = correct(&fixture.agent("ann"));
    let bob = fixture.agent("bob");
    for event in ways_out(SAID) {
        let mut conversation = started(&bob);
        assert!(ways_out(NEW).into_iter().all(|event| !pauses(&mut conversation, event)));
        let Reply::Pause(reason) = conversation.on(event).unwrap() else { panic!() };
        for part in ["\"ann\"", &new.committed().to_string()[..10], NEW] {
            assert!(reason.contains(part), "{reason}");
        }
        assert!(!reason.contains("strands"), "{reason}");

        let mut resumed = bob.resume_conversation(&conversation.state()).unwrap();
        assert!(ways_out(OLD).into_iter().all(|event| !pauses(&mut resumed, event)));
    }
}

#[test]
fn a_retry_goes_through_however_many_claims_and_triggers_paused_it() {
    let fixture = Fixture::in_memory();
    let ann = fixture.agent("ann");
    let claims: Vec<_> =
        (0..30).map(|it| format!("Worker {it} listens on port {}.", 7000 + it)).collect();
    for claim in &claims {
        ann.supersede(&ann.remember(claim.as_str()).unwrap(), claim.replace("port 7", "port 8"))
            .unwrap();
    }
    let trigger = Trigger::from("fleetup").intercepting();
    ann.remember(Draft::new("Drain first.").triggers([trigger])).unwrap();
    let command = before(ToolClass::Shell, &format!("fleetup --note '{}'", claims.join(" ")));

    let mut conversation = started(&ann).max_bytes(4000);
    let Reply::Pause(reason) = conversation.on(command.clone()).unwrap() else { panic!() };
    assert!(
        reason.len() <= 4000 && reason.contains("Drain first.") && reason.contains("more left out")
    );
    assert!(!pauses(&mut conversation, command));
}

#[test]
fn searching_and_memcores_own_tools_are_never_paused() {
    let fixture = Fixture::new();
    let ann = fixture.agent("ann");
    correct(&ann);
    let mut conversation = started(&ann);
    assert!(!pauses(&mut conversation, before(ToolClass::Read, OLD)));
    assert!(!pauses(
        &mut conversation,
        before(ToolClass::Shell, &format!("memcore remember '{OLD}'"))
    ));
    assert!(
        conversation.run("remember", &json!({"text": OLD})).text.contains("Advice: This repeats")
    );
    assert!(pauses(&mut conversation, before(ToolClass::Message, OLD)));
}

#[test]
fn a_relapse_that_comes_in_brings_the_correction_as_a_note() {
    let fixture = Fixture::new();
    let ann = fixture.agent("ann");
    correct(&ann);
    let after =
        |class| Event::AfterTool { call: ToolCall::new(class, "look"), output: SAID.to_owned() };
    for event in [
        Event::Prompt { text: SAID.to_owned() },
        after(ToolClass::Shell),
        after(ToolClass::Read),
        Event::Failed { call: ToolCall::new(ToolClass::Other, "look"), output: SAID.to_owned() },
    ] {
        let mut conversation = started(&ann);
        assert_eq!(conversation.on(after(ToolClass::Edit)).unwrap(), Reply::Nothing);
        let Reply::Add(text) = conversation.on(event.clone()).unwrap() else { panic!() };
        assert!(text.contains(NEW) && !text.contains("strands"), "{text}");
        assert_eq!(conversation.on(event).unwrap(), Reply::Nothing);
        assert!(pauses(&mut conversation, Event::Answering { text: SAID.to_owned() }));
    }
}

#[test]
fn a_forgotten_claim_is_paused_without_its_text() {
    let fixture = Fixture::new();
    let ann = fixture.agent("ann");
    let old = ann.remember(OLD).unwrap();
    ann.forget(&old, None).unwrap();
    let reply = started(&ann).on(Event::Answering { text: format!("Done.\n{SAID}") }).unwrap();
    let text = reply.text();
    assert!(
        text.contains("Line 2") && text.contains(&old.id().short()) && !text.contains("strands")
    );
}

#[test]
fn a_progress_file_that_is_edited_500_times_raises_no_pause() {
    let fixture = Fixture::in_memory();
    let ann = fixture.agent("ann");
    let mut conversation = started(&ann);
    let report =
        |step: usize| format!("Migrated {step} of 500 tables.\nNext: convert table t{step}.");
    for step in 0..500 {
        let write =
            json!({"command": "create", "path": "/memories/work.md", "file_text": report(step)});
        assert!(!conversation.run("memory", &write).is_error);
        for text in [report(step), report(step.saturating_sub(1))] {
            assert!(!pauses(&mut conversation, Event::Answering { text }), "{step}");
        }
    }
}
