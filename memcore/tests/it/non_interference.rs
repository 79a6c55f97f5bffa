//! Nothing written outside a view changes anything that the view returns.

use fastrand::Rng;
use memcore::agent::Event;
use memcore::{Concern, Draft, Filter, Identity, Memory, Record, ScopeKind, Timestamp};
use serde_json::{Value, json};

use crate::support::*;

const PATHS: [&str; 5] = ["a.md", "b.md", "infra", "infra/c.md", "infra/d.md"];
const WORDS: [&str; 8] =
    ["broker", "restart", "cursor", "fleetup", "lint", "deploy", "部署", "port"];
const IN_OTHER_WORDS: [&str; 3] = ["queue", "reboot", "ship"];

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn random_identity(random: &mut Rng) -> Identity {
    Identity::new()
        .user(pick(random, &["u", "u2"]))
        .workspace(pick(random, &["acme", "acme", "acme-corp"]))
        .branch(pick(random, &["b", "b/c"]))
        .dir(pick(random, &["src", "src/api", "src2"]))
        .agent(pick(random, &["p", "p/q"]))
        .session(pick(random, &["s", "s2"]))
        .fleet(pick(random, &["acme", "acme-corp"]))
}

fn every_kind() -> Vec<ScopeKind> {
    [ScopeKind::ALL, &[ScopeKind::Fleet]].concat()
}

fn random_draft(random: &mut Rng, scope: ScopeKind) -> Draft {
    let draft =
        Draft::new((0..3).map(|_| pick(random, &WORDS)).collect::<Vec<_>>().join(" ")).scope(scope);
    let draft = if random.u8(..4) == 0 {
        draft.triggers([pick(random, &WORDS)]).pinned(random.bool())
    } else {
        draft
    };
    if random.bool() { draft.path(pick(random, &PATHS)) } else { draft }
}

/// One random write that changes only `scopes`. It may be refused.
fn random_write(random: &mut Rng, writer: &Memory, scopes: &[ScopeKind]) -> Option<Record> {
    let scope = pick(random, scopes);
    let visible = writer.list(Filter::new()).unwrap();
    let Some(old) = random.choice(&visible) else {
        return writer.remember(random_draft(random, scope)).ok();
    };
    // These two also change the scopes that the fact is taken out of.
    let may_move = writer.history(old).unwrap().iter().all(|version| {
        writer
            .identity()
            .scope(version.scope().kind())
            .is_ok_and(|own| own == *version.scope() && scopes.contains(&own.kind()))
    });
    match random.u8(..9) {
        0..3 => writer.remember(random_draft(random, scope).untrusted(random.u8(..8) == 0)),
        8 if may_move => writer.dispute(old, "why"),
        3 => writer.forget(old, scope),
        4 if may_move => writer.promote(old, scope),
        5 if may_move => writer.withdraw(old),
        6 if may_move => writer.supersede(
            [old, random.choice(&visible).filter(|other| other.scope() == old.scope())?],
            random_draft(random, scope),
        ),
        _ => writer.supersede(old, random_draft(random, scope)),
    }
    .ok()
}

/// Dismisses a concern whose records are outside the observer's view, as its agent or as the
/// operator. Returns whether there was one.
fn dismiss_outside(
    random: &mut Rng,
    fixture: &Fixture,
    writer: &Memory,
    observer: &Memory,
) -> bool {
    let (admin, as_operator) = (fixture.store.admin(), random.bool());
    let mut concerns = if as_operator { admin.concerns(None) } else { writer.concerns() }.unwrap();
    let is_outside = |record: &Record| !observer.scopes().contains(record.scope());
    concerns.retain(|concern| concern.records.iter().all(is_outside));
    // An agent's dismissal may go to its own scope, which the observer may share.
    let may_be_seen = observer.scopes().contains(writer.home().unwrap());
    let chosen: Option<&Concern> = random.choice(&concerns).filter(|_| as_operator || !may_be_seen);
    let Some(concern) = chosen else { return false };
    assert_eq!(kind(observer.dismiss(concern)), memcore::ErrorKind::NotFound);
    if as_operator { admin.dismiss(concern) } else { writer.dismiss(concern) }.unwrap();
    true
}

fn outcome<T: serde::Serialize>(result: memcore::Result<T>) -> Value {
    result.map_or_else(
        |error| json!([error.kind(), error.message(), error.current()]),
        |value| json!(value),
    )
}

/// All that the observer can learn about `probes`, and about its view at large.
fn observe(observer: &Memory, probes: &[Record], times: &[Timestamp]) -> Vec<Value> {
    let mut seen = vec![outcome(observer.list(Filter::new()))];
    seen.extend(every_kind().iter().map(|scope| outcome(observer.list(*scope))));
    seen.extend(times.iter().map(|time| outcome(observer.as_of(*time).list(Filter::new()))));
    for path in PATHS {
        seen.push(outcome(observer.read(path, None)));
        for mount in ["", "@workspace/", "@branch/", "@user/", "@fleet/"] {
            seen.push(json!(
                observer
                    .tool()
                    .run(&json!({"command": "view", "path": format!("/memories/{mount}{path}")}))
            ));
        }
    }
    seen.push(json!(observer.tool().run(&json!({"command": "view", "path": "/memories"}))));
    for word in WORDS {
        let prompt = format!("run {word} and {}", WORDS[0]);
        let mut feed = observer.feed();
        seen.extend([
            outcome(observer.recall(prompt.as_str())),
            outcome(observer.advise(prompt.as_str())),
            outcome(feed.surface(prompt)),
        ]);
        seen.extend([outcome(feed.briefing()), json!(feed.state())]);
    }
    seen.extend(IN_OTHER_WORDS.map(|query| outcome(observer.recall(query))));
    let claims: Vec<_> = probes.iter().map(Record::text).collect();
    seen.extend(claims.iter().map(|claim| outcome(observer.corrections_to(claim))));
    let mut conversation = observer.conversation();
    for first in WORDS {
        // These are the claims that a writer outside the view may go on to retract.
        let all = WORDS
            .iter()
            .flat_map(|second| WORDS.map(|third| format!("{first} {second} {third}.\n")));
        let text: String = all.collect();
        seen.push(outcome(observer.corrections_to(&text)));
        seen.push(outcome(conversation.on(Event::Answering { text })));
    }
    seen.extend([
        outcome(observer.proposals()),
        outcome(observer.grants()),
        outcome(observer.needing_attention()),
        outcome(observer.concerns()),
    ]);
    let listed = observer.list(Filter::new()).unwrap();
    seen.extend(listed.iter().map(|record| outcome(observer.render_record(record, 1))));
    seen.push(json!(observer.render(&observer.recall(WORDS[0]).unwrap())));
    for probe in probes {
        seen.extend([
            outcome(observer.get(probe)),
            outcome(observer.get(probe.fact())),
            outcome(observer.history(probe)),
        ]);
        seen.push(outcome(observer.get(&probe.id().to_string()[..4])));
        // A write's refusal is an answer too. The transaction is dropped, so nothing is stored.
        seen.push(outcome(
            observer
                .transaction()
                .unwrap()
                .supersede(probe, at(PATHS[0], "probe"))
                .map(|record| record.supersedes().to_vec()),
        ));
    }
    seen
}

#[test]
fn random_writes_outside_a_view_change_nothing_it_returns() {
    let (mut outside_writes, mut overlays, mut concerns, mut dismissals) = (0, 0, 0, 0);
    let (mut relapses, mut by_meaning) = (0, 0);
    for seed in 0..8 {
        let fixture = if seed % 2 == 0 { Fixture::new() } else { Fixture::with_meaning() };
        let mut random = Rng::with_seed(seed);
        let observer = fixture.memory(random_identity(&mut random));
        let mut probes = Vec::new();
        for _ in 0..40 {
            let writer = if random.bool() {
                observer.clone()
            } else {
                fixture.memory(random_identity(&mut random))
            };
            probes.extend(random_write(&mut random, &writer, &every_kind()));
        }
        let times = [probes[probes.len() / 2].committed(), Timestamp::now() + HOUR];
        let before = observe(&observer, &probes, &times);
        assert!(!texts(&observer).is_empty(), "seed {seed} observes nothing");
        by_meaning += IN_OTHER_WORDS.iter().flat_map(|it| recalled(&observer, *it)).count();
        concerns += observer.concerns().unwrap().len();
        relapses +=
            probes.iter().flat_map(|it| observer.corrections_to(it.text()).unwrap()).count();
        let mut feed = observer.feed();
        feed.briefing().unwrap();
        feed.surface("").unwrap();
        let mut pending = observer.transaction().unwrap();
        pending.list(Filter::new()).unwrap();
        pending.remember("pending").unwrap();

        for _ in 0..60 {
            let writer = fixture.memory(random_identity(&mut random));
            let is_outside = |kind: &ScopeKind| {
                !observer.scopes().contains(&writer.identity().scope(*kind).unwrap())
            };
            let outside: Vec<_> = every_kind().into_iter().filter(is_outside).collect();
            if let Some(written) = (!outside.is_empty())
                .then(|| random_write(&mut random, &writer, &outside))
                .flatten()
            {
                outside_writes += 1;
                overlays += usize::from(observer.get(written.fact()).is_ok());
                assert_eq!(
                    kind(observer.get(&written)),
                    memcore::ErrorKind::NotFound,
                    "seed {seed}"
                );
            }
        }
        for _ in 0..10 {
            let writer = fixture.memory(random_identity(&mut random));
            dismissals += usize::from(dismiss_outside(&mut random, &fixture, &writer, &observer));
        }
        for (before, after) in before.iter().zip(observe(&observer, &probes, &times)) {
            assert_eq!(*before, after, "seed {seed}");
        }
        assert_eq!(feed.surface("").unwrap().text, "", "seed {seed}");
        pending.commit().unwrap();
        assert_sound(&fixture.store);
    }
    assert!(concerns > 20 && dismissals > 20, "{concerns} concerns, {dismissals} dismissals");
    assert!(by_meaning > 10, "the observers found only {by_meaning} records by meaning");
    assert!(relapses > 10, "the observers met only {relapses} relapses");
    assert!(
        outside_writes > 200 && overlays > 10,
        "{outside_writes} writes, of which {overlays} overlay what the observer sees"
    );
}
