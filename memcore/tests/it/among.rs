//! Reads of scopes that are already listed give what the operator's own reads do.

use memcore::internal::{self, Among};
use memcore::{Admin, Draft, Query, Record, ScopeKind, Store};

use crate::support::*;

fn every_scope(admin: &Admin, among: &Among) -> Among {
    among.with(admin.scopes().unwrap().into_iter().map(|info| info.scope))
}

#[test]
fn a_copy_of_the_index_changes_no_search() {
    const WORDS: [&str; 8] =
        ["broker", "cursor", "deploy", "ledger", "socket", "tenant", "kernel", "packet"];
    let (store, mut random) = (Store::in_memory(), fastrand::Rng::with_seed(7));
    let admin = store.admin();
    let mut notes: Vec<Record> = Vec::new();
    // The first agent gets a segment with long postings, and the last only pending rows.
    let many = (0..300).map(|number| Draft::new(format!("Broker {number}")));
    remember_all(&store.memory(in_shop("agent0")).unwrap(), many);
    let mut write = |counts: &[usize]| {
        for (agent, count) in counts.iter().enumerate() {
            let memory = store.memory(in_shop(&format!("agent{agent}"))).unwrap();
            for _ in 0..*count {
                let words: Vec<_> = (0..6).map(|_| WORDS[random.usize(..WORDS.len())]).collect();
                let text = format!("Note {} is about {}.", random.u32(..), words.join(" "));
                let own = notes.iter().position(|it| it.scope() == memory.home().unwrap());
                let written = match own.filter(|_| random.u8(..5) == 0) {
                    Some(at) => memory.supersede(&notes.remove(at), text),
                    None => memory.remember(text),
                };
                notes.push(written.unwrap());
            }
        }
    };
    let assert_the_same = |among: &Among| {
        for text in ["broker", "tenant kernel packet", "note about a ledgr"] {
            let query = Query::new(text).limit(40);
            let expected = admin.recall(query.clone()).unwrap();
            assert!(expected.len() > 20);
            assert_eq!(every_scope(&admin, among).recall(query).unwrap(), expected, "{text}");
        }
    };
    write(&[10, 40, 9, 5]);
    let among = every_scope(&admin, &internal::among(&admin));
    among.load_index().unwrap();
    assert_the_same(&among);

    write(&[0, 3, 0, 0, 4]);
    admin.drop_agent("me", "agent2").unwrap();
    assert_the_same(&among);
    let hits = among.only(|scope| scope.agent() == Some("agent3")).recall("note").unwrap();
    assert!(!hits.is_empty() && hits.iter().all(|it| it.record.scope().agent() == Some("agent3")));
}

#[test]
fn a_history_follows_a_merge_into_scopes_that_only_the_other_fact_was_in() {
    let store = Store::in_memory();
    let [builder, tester] = ["builder", "tester"].map(|it| store.memory(in_shop(it)).unwrap());
    let shared = |text| builder.remember(Draft::new(text).scope(ScopeKind::Workspace)).unwrap();
    let (one, other) = (shared("One."), shared("Other."));
    let overlay = tester.supersede(&other, Draft::new("Mine.").scope(ScopeKind::Agent)).unwrap();
    let merged = builder.supersede([&one, &other], "Both.").unwrap();
    builder.remember("Unrelated.").unwrap();

    let among = every_scope(&store.admin(), &internal::among(&store.admin()));
    let ids = |history: Vec<Record>| history.iter().map(Record::id).collect::<Vec<_>>();
    let expected = [&one, &other, &overlay, &merged].map(Record::id);
    let outline = among.outline(one.fact()).unwrap();
    assert_eq!(outline.versions.iter().map(|it| it.id).collect::<Vec<_>>(), expected);
    assert_eq!(ids(store.admin().history(overlay.id().short()).unwrap()), expected);
    assert_eq!(among.get(&overlay).unwrap(), store.admin().get(&overlay).unwrap());
}
