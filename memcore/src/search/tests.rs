//! The pipeline's rules hold whatever a source suggests.

use std::time::Duration;

use super::pipeline::{Candidate, Pipeline, Wanted};
use super::source::{Lead, Reason, Source};
use crate::ledger::{Address, ViewIndex};
use crate::{Draft, Filter, Identity, Memory, Record, ScopeKind, Store, Timestamp, Trigger};

/// A source that suggests whatever it is told to, and may claim that a trigger fired.
struct Hostile(Vec<Address>, Option<Trigger>);

impl Source for Hostile {
    fn leads(&self, count: usize) -> crate::Result<Vec<Lead>> {
        let lead = |&address| Lead { address, passage: usize::MAX, score: 1.0, key: 0 };
        Ok(self.0.iter().take(count).map(lead).collect())
    }

    fn reason(&self, _: &Lead) -> Reason<'_> {
        Reason {
            why: "was suggested".to_owned(),
            terms: Vec::new(),
            trigger: self.1.as_ref(),
            is_close: false,
        }
    }
}

fn builder() -> Identity {
    Identity::new().user("me").workspace("shop").agent("builder")
}

fn shared(text: &str) -> Draft {
    Draft::new(text).scope(ScopeKind::Workspace)
}

fn address(memory: &Memory, record: &Record) -> Address {
    let found = memory.with_view(|view| view.get(&record.into())).unwrap();
    (found.slot, found.seq)
}

fn fuse(memory: &Memory, sources: [&Hostile; 2], limit: usize, filter: &Filter) -> Vec<Candidate> {
    let wanted = Wanted { limit, only: None, prefix: "", filter };
    memory.with_view(|view| Pipeline::new(&view).fuse(sources[0], sources[1], &wanted)).unwrap()
}

fn texts(candidates: &[Candidate]) -> Vec<&str> {
    candidates.iter().map(|candidate| candidate.found.record.text()).collect()
}

#[test]
fn a_hostile_source_leads_only_to_live_records_of_the_view() {
    let store = Store::in_memory();
    let memory = store.memory(builder().branch("topic")).unwrap();
    let write = |draft: Draft| {
        let record = memory.remember(draft).unwrap();
        (address(&memory, &record), record)
    };
    let on_branch = |text| Draft::new(text).scope(ScopeKind::Branch);

    let (superseded, record) = write(shared("old"));
    memory.supersede(&record, shared("corrected")).unwrap();
    let (overlaid, record) = write(shared("hidden"));
    memory.supersede(&record, on_branch("overlay")).unwrap();
    let (divergent, record) = write(shared("base"));
    memory.supersede(&record, on_branch("ours")).unwrap();
    store.memory(builder()).unwrap().supersede(&record, shared("theirs")).unwrap();
    let (forgotten, record) = write(shared("forgotten"));
    memory.forget(&record, ScopeKind::Workspace).unwrap();
    let (masked, record) = write(shared("forgotten on this branch"));
    memory.forget(&record, ScopeKind::Branch).unwrap();
    let (erased, record) = write(shared("erased"));
    store.admin().erase(&record).unwrap();
    let (expired, _) = write(shared("expired").expires(Duration::from_secs(60)));
    let (live, _) = write(shared("live"));
    let unwritten = memory.scopes().iter().position(|scope| scope.kind() == ScopeKind::Agent);
    let other = store.memory(builder().agent("other")).unwrap();
    let (_, private) = address(&other, &other.remember("private").unwrap());

    let cases: [(&str, Address, &[&str]); 10] = [
        ("live", live, &["live"]),
        ("superseded", superseded, &["corrected"]),
        ("overlaid", overlaid, &["overlay"]),
        ("divergent", divergent, &["ours", "theirs"]),
        ("forgotten", forgotten, &[]),
        ("forgotten by an overlay", masked, &[]),
        ("erased", erased, &[]),
        ("expired", expired, &[]),
        ("another agent's", (ViewIndex::new(unwritten.unwrap()), private), &[]),
        ("in no scope of the view", (ViewIndex::new(memory.scopes().len()), private), &[]),
    ];
    let later = Timestamp::now() + Duration::from_secs(3600);
    for (name, address, expected) in cases {
        let (hostile, silent) = (Hostile(vec![address; 3], None), Hostile(Vec::new(), None));
        for [first, ranked] in [[&hostile, &silent], [&silent, &hostile], [&hostile, &hostile]] {
            let wanted = Wanted { limit: 10, only: None, prefix: "", filter: &Filter::new() };
            let found = memory.with_view(|mut view| {
                view.now = later;
                Pipeline::new(&view).fuse(first, ranked, &wanted)
            });
            let found = found.unwrap();
            let mut texts = texts(&found);
            texts.sort_unstable();
            assert_eq!(texts, expected, "{name}");
        }
    }
}

#[test]
fn a_source_cannot_fire_a_trigger_that_the_record_may_not_have() {
    let store = Store::in_memory();
    let memory = store.memory(builder()).unwrap();
    let trigger = Trigger::literal("deploy").intercepting();
    let drafts = [
        Draft::new("untrusted").triggers([trigger.clone()]).untrusted(true),
        Draft::new("has no trigger"),
        Draft::new("does not intercept").triggers(["deploy"]),
        Draft::new("trusted").triggers([trigger.clone()]),
    ];
    let addresses = drafts.map(|draft| address(&memory, &memory.remember(draft).unwrap()));
    let sources = [&Hostile(addresses.into(), Some(trigger)), &Hostile(Vec::new(), None)];
    let found = fuse(&memory, sources, 10, &Filter::new());
    assert_eq!(texts(&found), ["trusted"]);
    assert!(found[0].intercepts);
}

#[test]
fn a_source_is_asked_for_more_until_the_limit_is_met() {
    let store = Store::in_memory();
    let memory = store.memory(builder()).unwrap();
    let mut addresses =
        vec![(ViewIndex::new(usize::MAX), address(&memory, &memory.remember("x").unwrap()).1); 20];
    for (text, kind) in [("a", "chat"), ("b", "rule"), ("c", "rule"), ("d", "rule")] {
        addresses.push(address(&memory, &memory.remember(Draft::new(text).kind(kind)).unwrap()));
    }
    let sources = [&Hostile(Vec::new(), None), &Hostile(addresses, None)];
    assert_eq!(texts(&fuse(&memory, sources, 2, &Filter::new().kind("rule"))), ["b", "c"]);
}
