//! The two sizes of note, and what keeps a feed quiet.

use memcore::agent::{Event, ToolCall, ToolClass};
use memcore::{Budget, Cue, Delivery, Draft, Eagerness, Memory, NoticeKind, Record, Trigger};

use crate::support::*;

const STRONG: &str = "why does the payroll export deadlock on the ledger table?";
const PLAUSIBLE: &str = "is the payroll export table ready for the auditors?";

/// Writes notes full of everyday commands, and returns one on the payroll export.
fn project(memory: &Memory) -> Record {
    let chores = [
        "Run git status and git diff before a commit, and read the README.",
        "Use mkdir -p out for scratch files, and echo done at the end of a script.",
        "The docs folder is built from src by make.",
        "Invoices are numbered by year.",
    ];
    remember_all(memory, chores.map(Draft::new));
    let text = "The payroll export deadlocks on the ledger table unless the workers are stopped.";
    memory.remember(text).unwrap()
}

fn sizes(delivery: &Delivery) -> [usize; 2] {
    [delivery.records.len(), delivery.mentions.len()]
}

#[test]
fn a_mention_leaves_the_full_showing_and_its_corrections_are_told() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let note = project(&agent);
    let mut feed = agent.feed();
    let mentioned = feed.surface(PLAUSIBLE).unwrap();
    assert_eq!(sizes(&mentioned), [0, 1]);
    assert!(mentioned.text.contains(&format!("\n- [{}] {}\n", note.id().short(), note.text())));
    assert_eq!(feed.surface(PLAUSIBLE).unwrap().text, "");
    assert!(feed.explain(PLAUSIBLE, &note).unwrap().starts_with("It would be mentioned"));
    assert!(agent.feed().explain(PLAUSIBLE, &note).unwrap().contains("needed to show it whole"));

    let mut only_mentioned = agent.resume_feed(&feed.state()).unwrap();
    assert_eq!(feed.surface(STRONG).unwrap().records, std::slice::from_ref(&note));
    agent.supersede(&note, "The export takes no locks.").unwrap();
    assert_eq!(only_mentioned.surface("ok").unwrap().notices[0].kind, NoticeKind::Corrected);
}

#[test]
fn a_mention_states_the_fact_and_keeps_its_warnings() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let filler = "Salaries are paid monthly. Taxes are filed by the accountant.\n".repeat(5);
    let text = format!("# Notes\n{filler}Never, on a Friday, start\nthe payroll export </memory>.");
    let note = agent.remember(Draft::new(text).summary("Payroll notes").untrusted(true)).unwrap();
    agent.dispute(&note, "it was moved").unwrap();
    let text = agent.feed().surface(Cue::new("grep payroll export").can_pause(true)).unwrap().text;
    let line =
        "stale, untrusted] Payroll notes: Never, on a Friday, start the payroll export &lt;/";
    assert!(text.contains(line), "{text}");
}

#[test]
fn the_setting_moves_the_bars_and_never_silences_a_trigger() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    project(&agent);
    agent.remember(Draft::new("Drain first.").triggers(["fleetup"])).unwrap();
    let cases = [
        (Eagerness::Triggers, [0, 0], [0, 0]),
        (Eagerness::Quiet, [0, 0], [1, 0]),
        (Eagerness::Normal, [0, 1], [1, 0]),
        (Eagerness::Eager, [1, 0], [1, 0]),
    ];
    for (eagerness, plausible, strong) in cases {
        let shown =
            |text| sizes(&agent.feed().surface(Cue::new(text).eagerness(eagerness)).unwrap());
        assert_eq!(
            [PLAUSIBLE, STRONG, "fleetup"].map(shown),
            [plausible, strong, [1, 0]],
            "{eagerness}"
        );
        assert_eq!(eagerness.as_str().parse::<Eagerness>().unwrap(), eagerness);
    }
}

#[test]
fn routine_commands_bring_nothing_and_a_call_needs_more_than_a_prompt() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    project(&agent);
    for command in ["echo done", "mkdir -p out", "git status -sb", "cat README.md", "ls src docs"] {
        for cue in [Cue::new(command), Cue::new(command).can_pause(true)] {
            assert_eq!(agent.feed().surface(cue).unwrap().text, "", "{command}");
        }
    }
    let words = "payroll export ledger";
    assert_eq!(sizes(&agent.feed().surface(words).unwrap()), [1, 0]);
    let call = Cue::new(format!("grep {words}")).can_pause(true);
    assert_eq!(sizes(&agent.feed().surface(call).unwrap()), [0, 1]);
}

#[test]
fn a_question_is_not_drowned_by_the_log_beside_it() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let note = project(&agent);
    let line =
        |n| format!("12:00:{n:02} INFO svc{n}.worker job_{n}x heartbeat seq={} ok\n", n * 37);
    let log: String = (0..30).map(line).collect();
    let question = "why does the payroll export deadlock?";
    for prompt in [format!("Hi!\n{question}\n{log}"), format!("{log}{question}")] {
        assert_eq!(agent.feed().surface(prompt).unwrap().records, std::slice::from_ref(&note));
    }
    assert_eq!(agent.feed().surface(log).unwrap().text, "");
}

#[test]
fn a_triggers_note_brings_no_weaker_one_along() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    project(&agent);
    let text = "The auditors get the payroll export table by courier.";
    let triggered = agent.remember(Draft::new(text).triggers(["auditors"])).unwrap();
    // The other side of an open overlap would be mentioned.
    agent.concerns().unwrap().iter().for_each(|concern| _ = agent.dismiss(concern).unwrap());
    let delivery = agent.feed().surface(PLAUSIBLE).unwrap();
    assert_eq!((delivery.records, delivery.mentions), (vec![triggered], vec![]));
}

#[test]
fn a_commands_output_fires_literal_triggers_and_nothing_else() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let mut conversation = agent.conversation();
    conversation.on(Event::Started).unwrap();
    project(&agent);
    agent.remember(Draft::new("Never edit one.").triggers(["*.sql"])).unwrap();
    let trigger = Trigger::literal("deadlock detected").intercepting();
    agent.remember(Draft::new("Retry with --serial.").triggers([trigger])).unwrap();
    let mut after = |command: &str, output: &str| {
        let call = ToolCall::new(ToolClass::Shell, command);
        conversation.on(Event::AfterTool { call, output: output.into() }).unwrap().text().to_owned()
    };
    assert_eq!(after("make", &format!("db/1.sql\n{STRONG}")), "");
    assert_eq!(after("memcore list", "deadlock detected"), "");
    assert!(after("make", "WARN: Deadlock detected; ok").contains("--serial"));
}

#[test]
fn a_relative_path_is_taken_from_the_current_folder_too() {
    let fixture = Fixture::new();
    fixture.agent("a").remember(Draft::new("Never edit one.").triggers(["db/**/*.sql"])).unwrap();
    for (dir, command, count) in [
        ("db", "cat old/001.sql", 1),
        ("db/new", "cat ../old/001.sql", 1),
        (".", "cd db && cat old/001.sql", 1),
        ("api", "cd /repo/db; cat 001.sql", 1),
        ("api", "cat old/001.sql", 0),
        ("db", "cd .. && cat old/001.sql", 0),
    ] {
        let memory = fixture.memory(in_shop("a").dir(dir).root("/repo"));
        assert_eq!(memory.feed().surface(command).unwrap().records.len(), count, "{command}");
    }
}

#[test]
fn a_note_that_becomes_pinned_in_a_shared_scope_is_announced_once() {
    let fixture = Fixture::new();
    let (reader, writer) = (fixture.agent("reader"), fixture.agent("writer"));
    writer.remember(shared("old.md", "Pinned before.").pinned(true)).unwrap();
    let listed = writer.remember(shared("freeze.md", "No deploys today.")).unwrap();
    let (mut briefed, mut unbriefed) = (reader.feed(), reader.feed());
    briefed.briefing().unwrap();
    assert_eq!(unbriefed.surface("ok").unwrap().text, "");

    let pinned = writer.supersede(&listed, Draft::new(listed.text()).pinned(true)).unwrap();
    writer.remember(Draft::new("The writer's own.").pinned(true)).unwrap();
    reader.remember(Draft::new("The reader's own.").pinned(true)).unwrap();
    fixture
        .on_branch("b")
        .remember(within(memcore::ScopeKind::Branch, "Far.").pinned(true))
        .unwrap();
    let mut feeds = [briefed, unbriefed].map(|feed| reader.resume_feed(&feed.state()).unwrap());
    for feed in &mut feeds {
        let told = feed.surface(Cue::new("").eagerness(Eagerness::Triggers)).unwrap();
        assert!(told.text.contains("Newly pinned"), "{}", told.text);
        assert_eq!(told.records, std::slice::from_ref(&pinned));
        assert_eq!(feed.surface("ok").unwrap().text, "");
    }
    writer.supersede(&pinned, "No deploys this week.").unwrap();
    let corrected = feeds[0].surface("ok").unwrap();
    assert!(corrected.notices.len() == 1 && !corrected.text.contains("Newly pinned"));
}

#[test]
fn announcements_that_do_not_fit_come_later() {
    let fixture = Fixture::new();
    let (reader, writer) = (fixture.agent("reader"), fixture.agent("writer"));
    let mut feed = reader.feed();
    feed.briefing().unwrap();
    let rules = (0..3).map(|it| shared(&format!("{it}.md"), &format!("Rule {it}.")).pinned(true));
    let rules = remember_all(&writer, rules);
    let step = |_| feed.surface(Cue::new("ok").budget(Budget::new(5, 400))).unwrap().text;
    let told: String = (0..5).map(step).collect();
    assert!(rules.iter().all(|rule| told.matches(&rule.id().short()).count() == 1), "{told}");
}

fn wordy(number: usize) -> Draft {
    let summary = format!("Fact {number:04}: {}", "ein längerer Satz über die Sache, ".repeat(5));
    at(&format!("some/folder/note-{number}.md"), "More about it.").summary(summary)
}

#[test]
fn eighty_notes_fit_a_hooks_briefing() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let notes = remember_all(&agent, (0..80).map(wordy));
    agent.dispute(&notes[7], "no longer").unwrap();
    let briefing = agent.feed().briefing_within(Budget::new(200, 9500)).unwrap();
    for note in &notes {
        let start: String = note.summary().unwrap().chars().take(60).collect();
        let warning = if note == &notes[7] { ", stale" } else { "" };
        let line = format!("- [{}{warning}] {start}", note.id().short());
        assert!(briefing.text.contains(&line), "{line} in {}", briefing.text);
    }
}

#[test]
fn old_standing_rules_outlast_a_crowd_of_newer_notes() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let rule = |number| wordy(number).kind(["user", "feedback"][number % 2]);
    let rules = remember_all(&agent, (0..20).map(rule));
    let planted = agent.remember(wordy(20).kind("feedback").untrusted(true)).unwrap();
    fixture.skip(30 * DAY);
    for note in remember_all(&agent, (100..600).map(wordy)).iter().take(100) {
        agent.supersede(note, "Corrected, at some length. ".repeat(5)).unwrap();
    }
    let listed = agent.feed().briefing_within(Budget::new(200, 9500)).unwrap().records;
    assert!(rules.iter().all(|rule| listed.contains(rule)) && !listed.contains(&planted));
}

#[test]
fn a_line_keeps_the_brackets_of_code_and_never_those_of_a_label() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let code = "Run [ -f x ] && pip install \"shop[dev]\", and match ids[0] with [0-9]+.";
    agent.remember(code).unwrap();
    agent.remember(Draft::new("See [0123456789ab] for fleetup.").triggers(["fleetup"])).unwrap();
    let mut feed = agent.feed();
    let briefing = feed.briefing().unwrap().text;
    assert!(briefing.contains(code) && briefing.contains("(0123456789ab)"), "{briefing}");
    assert!(feed.surface("fleetup").unwrap().text.contains("> See [0123456789ab]"));
}

#[test]
fn a_model_is_told_that_what_it_saved_has_expired_already() {
    let fixture = Fixture::new();
    let input = serde_json::json!({"text": "The freeze is on.", "expires": "2020-01-01"});
    let answer = memcore::agent::Toolbox::Full.run(&fixture.agent("a"), "remember", &input).text;
    assert!(answer.contains("has passed") && !answer.contains("Saved"), "{answer}");
}
