use std::collections::{BTreeMap, BTreeSet};

use memcore::{Draft, ErrorKind, Filter, Identity, Query, ScopeKind, Timestamp};

use crate::support::*;

#[test]
fn the_best_few_are_the_head_of_the_whole_ranking() {
    let fixture = Fixture::new();
    let (agent, mut random) = (fixture.agent("a"), fastrand::Rng::with_seed(1));
    let mut text = |words| {
        (0..words)
            .map(|_| format!("w{}x", random.u8(..12) * random.u8(..4)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    // Turns of conversations, some broken by a long note, and some forgotten.
    let drafts: Vec<_> = (0..150)
        .map(|number| at(&format!("n{number}"), &text(if number % 17 == 0 { 900 } else { 4 })))
        .collect();
    for record in remember_all(&agent, drafts).iter().step_by(7) {
        agent.forget(record, None).unwrap();
    }
    for words in [1, 2, 3, 5, 8, 13] {
        let query = text(words);
        let ranked = |limit| agent.recall(Query::new(&query).limit(limit)).unwrap();
        let all = ranked(200);
        assert!(all.len() > 10 && all.is_sorted_by(|one, other| one.score >= other.score));
        assert!([1, 3, 10].into_iter().all(|limit| ranked(limit) == all[..limit]), "{query}");
    }
}

#[test]
fn words_identifiers_and_cjk_are_found() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let notes = [
        "部署前先重跑lint脚本",
        "parseHTTPHeader lives in src/main.rs",
        "Use start-fleet.sh for restarting brokers",
    ];
    notes.iter().for_each(|text| drop(agent.remember(*text).unwrap()));
    for (queries, note) in [
        (&["部署", "脚本", "lint"][..], 0),
        (&["parseHTTPHeader", "http header", "src/main.rs", "main.rs"], 1),
        (&["start-fleet.sh", "start_fleet.sh", "fleet", "a broker restart"], 2),
    ] {
        for query in queries {
            assert_eq!(recalled(&agent, *query), [notes[note]], "{query}");
        }
    }
    assert_eq!(agent.recall("broker restart tomorrow").unwrap()[0].why, "matches broker, restart");
}

#[test]
fn a_query_is_never_syntax() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.remember("TODO: fix the open door").unwrap();
    for (query, hits) in [
        ("don't", 0),
        ("TODO: fix", 1),
        ("\"open", 1),
        ("NOT", 0),
        ("*", 0),
        ("", 0),
        ("NOT door", 1),
        ("(\0\\", 0),
    ] {
        assert_eq!(agent.recall(query).unwrap().len(), hits, "{query:?}");
    }
    assert!(agent.recall(Query::new("door").limit(0)).unwrap().is_empty());
    assert_eq!(kind(agent.recall(Query::new("door").limit(usize::MAX))), ErrorKind::TooLarge);
}

#[test]
fn recall_finds_its_own_and_never_falls_back_after_a_reopen_and_a_reindex() {
    let fixture = Fixture::new();
    let names = ["acme", "acme-corp", "acme/sub", "john_doe", "john-doe", "e%"];
    for (number, name) in names.iter().enumerate() {
        fixture
            .memory(Identity::new().workspace(*name))
            .remember(shared("a.md", &format!("broker {number}")))
            .unwrap();
    }
    let fixture = fixture.reopen();
    fixture.store.admin().reindex().unwrap();
    for (number, name) in names.iter().enumerate() {
        assert_eq!(
            recalled(&fixture.memory(Identity::new().workspace(*name)), "broker"),
            [format!("broker {number}")]
        );
    }
    assert!(recalled(&fixture.memory(Identity::new().workspace("acme-")), "broker").is_empty());
}

#[test]
fn filters_apply_however_deep_the_match_lies() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    remember_all(&agent, (0..200).map(|number| Draft::new(format!("broker broker {number}"))));
    let long_ago = Timestamp::now() - 400 * DAY;
    agent
        .remember(
            at("infra/x.md", "a broker, among many other words of little use")
                .kind("rule")
                .at(long_ago),
        )
        .unwrap();
    agent.remember(shared("y.md", "a shared broker")).unwrap();
    for filter in
        [Filter::new().prefix("infra/"), Filter::new().kind("rule"), Filter::new().until(long_ago)]
    {
        assert_eq!(
            recalled(&agent, Query::new("broker").filter(filter)),
            ["a broker, among many other words of little use"]
        );
    }
    assert_eq!(
        recalled(&agent, Query::new("broker").filter(ScopeKind::Workspace)),
        ["a shared broker"]
    );
    assert_eq!(
        recalled(
            &agent,
            Query::new("broker").limit(150).filter(Filter::new().since(long_ago + DAY))
        )
        .len(),
        150
    );
}

#[test]
fn a_long_file_is_quoted_by_its_best_passage() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let padding = "Ordinary words fill this line of the file.\n".repeat(200);
    agent.remember(format!("{padding}The okapi cache must be flushed first.\n{padding}")).unwrap();
    let passage = &agent.recall("flush okapi").unwrap()[0].passage;
    assert!(passage.contains("okapi cache") && passage.len() < 1500, "{passage}");
}

#[test]
fn old_wording_leads_to_the_successor_and_what_has_ended_stays_gone() {
    let fixture = Fixture::new();
    let (agent, branch) = (fixture.agent("a"), fixture.on_branch("b"));
    let first = agent.remember(shared("a.md", "okapi")).unwrap();
    let third = agent.supersede(&agent.supersede(&first, "tapir").unwrap(), "zebra").unwrap();
    let hits = agent.recall("okapi").unwrap();
    assert_eq!((hits.len(), &hits[0].record), (1, &third));
    assert_eq!(hits[0].why, "replaces an earlier version that matches okapi");

    branch.supersede(&third, within(ScopeKind::Branch, "quagga")).unwrap();
    assert_eq!(
        (recalled(&branch, "zebra okapi"), recalled(&agent, "quagga").len()),
        (vec!["quagga".into()], 0)
    );
    let changed = agent.supersede(&third, Draft::new("zorse").expires(HOUR)).unwrap();
    assert!(branch.recall("quagga").unwrap().iter().map(|hit| hit.divergent).eq([true, true]));

    fixture.skip(DAY);
    agent.forget(&agent.remember("lemur").unwrap(), None).unwrap();
    assert!(recalled(&agent, format!("okapi tapir zebra lemur {}", changed.text())).is_empty());
}

#[test]
fn a_transaction_recalls_its_own_writes_and_conflicts_on_anothers() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let mut tx = agent.transaction().unwrap();
    tx.remember("okapi").unwrap();
    assert_eq!((tx.recall("okapi").unwrap().len(), recalled(&agent, "okapi").len()), (1, 0));
    agent.remember("tapir").unwrap();
    assert_eq!(kind(tx.commit()), ErrorKind::Conflict);
}

#[test]
fn the_index_agrees_with_a_plain_scan_through_folds_and_merges() {
    let fixture = Fixture::new();
    let (agent, mut random) = (fixture.agent("a"), fastrand::Rng::with_seed(7));
    let word = |number: u32| format!("w{}x", char::from_u32(u32::from('a') + number).unwrap());
    // Each fact's record, and every word that any version of it has had.
    let mut facts: BTreeMap<usize, (memcore::Record, BTreeSet<String>)> = BTreeMap::new();
    for _ in 0..45 {
        let mut tx = agent.transaction().unwrap();
        for _ in 0..random.usize(1..50) {
            let (number, words) =
                (random.usize(..500), [word(random.u32(..3)), word(random.u32(3..20))]);
            let (record, mut ever) = match facts.remove(&number) {
                Some((old, _)) if random.u8(..3) == 0 => {
                    tx.forget(&old, None).unwrap();
                    continue;
                }
                Some((old, ever)) => (tx.supersede(&old, words.join(" ")).unwrap(), ever),
                None => (
                    tx.remember(at(&number.to_string(), &words.join(" "))).unwrap(),
                    BTreeSet::new(),
                ),
            };
            ever.extend(words);
            facts.insert(number, (record, ever));
        }
        tx.commit().unwrap();
        let query = word(random.u32(..6));
        let found: BTreeSet<_> = agent
            .recall(Query::new(&query).limit(1000))
            .unwrap()
            .iter()
            .map(|hit| hit.record.fact())
            .collect();
        assert_eq!(
            found,
            facts
                .values()
                .filter(|(_, ever)| ever.contains(&query))
                .map(|(record, _)| record.fact())
                .collect()
        );
    }
    let before = agent.recall("wax wfx").unwrap();
    assert_sound(&fixture.store);
    fixture.store.admin().reindex().unwrap();
    assert_eq!(agent.recall("wax wfx").unwrap(), before);
}
