//! Recall, advice and overlaps by meaning.

mod faults;
pub mod model;
mod upkeep;

use memcore::ScopeKind::*;
use memcore::{
    AdviceKind, ConcernKind, Draft, Embed, Filter, Memory, Query, Store, Terms, Timestamp, internal,
};
use serde_json::json;

use self::model::{Sent, embedder};
use crate::support::*;

const REFUNDS: &str = "Refunds are issued within 14 days.";
const HOME: &str = "Lives in Paris.";
const PARCELS: &str = "Parcels leave the depot at noon.";
const MONEY: &str = "When do I get my money back?";

fn agent(store: &Store) -> Memory {
    store.memory(in_shop("a")).unwrap()
}

fn stocked() -> (Fixture, Memory) {
    let fixture = Fixture::with_meaning();
    let agent = fixture.agent("a");
    remember_all(&agent, [REFUNDS, HOME, PARCELS].map(Draft::new));
    (fixture, agent)
}

fn lacking(store: &Store) -> usize {
    store.admin().embed(Embed::new().dry_run(true)).unwrap().remaining
}

fn reasons(memory: &Memory, query: &str) -> Vec<String> {
    memory.recall(query).unwrap().into_iter().map(|hit| hit.why).collect()
}

#[test]
fn a_fact_is_found_in_other_words_and_the_hit_says_how() {
    let (fixture, agent) = stocked();
    assert_eq!(recalled(&agent, MONEY), [REFUNDS]);
    assert_eq!(recalled(&agent, "I just moved to Berlin"), [HOME]);
    assert_eq!(reasons(&agent, MONEY), ["is close in meaning"]);
    assert_eq!(reasons(&agent, "refunds"), ["matches refunds, and is close in meaning"]);
    assert_eq!(reasons(&agent, "14"), ["matches 14"]);

    let grant = agent.grant(Terms::to("b")).unwrap();
    for hits in [
        agent.transaction().unwrap().recall(MONEY),
        fixture.store.admin().recall(MONEY),
        fixture.agent("b").visit(grant.id).unwrap().recall(MONEY),
    ] {
        assert_eq!(hits.unwrap()[0].record.text(), REFUNDS);
    }
    assert_eq!(recalled(&fixture.agent("b"), MONEY), [""; 0]);
    assert_eq!(agent.feed().surface(MONEY).unwrap().text, "");
    assert_sound(&fixture.store);
}

#[test]
fn nonsense_and_other_subjects_find_nothing() {
    let (_fixture, agent) = stocked();
    for query in ["zxqv blorft", "wuggle", "", "?!", "Which planet has rings?"] {
        assert_eq!(recalled(&agent, query), [""; 0], "{query}");
    }
}

#[test]
fn meaning_orders_the_records_that_share_a_word_and_any_limit_gives_the_same_first() {
    let fixture = Fixture::with_meaning();
    let agent = fixture.agent("a");
    let others = (0..40).map(|number| format!("The policy on topic{number} is strict."));
    let wanted = "The policy on refunds is strict, as the handbook says.";
    remember_all(&agent, [wanted.to_owned()].into_iter().chain(others).map(Draft::new));
    let query = |limit| Query::new("policy for money back").limit(limit);
    let all = recalled(&agent, query(100));
    assert_eq!((all.len(), all[0].as_str()), (41, wanted));
    for limit in [1, 2, 7, 40] {
        assert_eq!(recalled(&agent, query(limit)), all[..limit]);
    }
}

#[test]
fn a_long_note_gives_its_nearest_passage_and_situations_count_unless_untrusted() {
    let fixture = Fixture::with_meaning();
    let agent = fixture.agent("a");
    let long = format!("{}\n{}\n", "Parcels leave. ".repeat(80), "Refunds follow. ".repeat(80));
    agent.remember(long).unwrap();
    assert!(agent.recall(MONEY).unwrap()[0].passage.starts_with("Refunds follow."));

    let note = |text| Draft::new(text).situations(["I moved"]);
    agent.remember(note("Update the tax form.")).unwrap();
    agent.remember(note("Visit this page.").untrusted(true)).unwrap();
    assert_eq!(recalled(&agent, "Berlin"), ["Update the tax form."]);
}

#[test]
fn only_what_stands_in_the_view_is_found_and_filters_hold() {
    let fixture = Fixture::with_meaning();
    let (agent, on_branch) = (fixture.agent("a"), fixture.on_branch("b"));
    let first = agent.remember(shared("terms.md", REFUNDS).kind("rule")).unwrap();
    on_branch.supersede(&first, within(Branch, "All sales are final.")).unwrap();
    assert_eq!(recalled(&on_branch, MONEY), ["All sales are final."]);
    let filtered = |filter: Filter| recalled(&agent, Query::new(MONEY).filter(filter)).len();
    let filters = [Filter::new().kind("rule"), Filter::new().kind("other"), Agent.into()];
    assert_eq!(filters.map(filtered), [1, 0, 0]);

    let second = agent.supersede(&first, "Customers are repaid at once.").unwrap();
    assert_eq!(recalled(&agent, MONEY), [second.text()]);
    // A handle with no embedder leaves the vector behind.
    let plain = Store::open(fixture.store.location().clone()).unwrap();
    self::agent(&plain).forget(&second, None).unwrap();
    assert_eq!(recalled(&agent, MONEY), [""; 0]);

    agent.remember(Draft::new(HOME).expires(Timestamp::now() + HOUR)).unwrap();
    let later = Store::options().clock(|| Timestamp::now() + DAY).embedder(embedder());
    let later = self::agent(&later.open(fixture.store.location().clone()).unwrap());
    assert_eq!([&agent, &later].map(|it| recalled(it, "Berlin").len()), [1, 0]);
    assert_sound(&fixture.store);
}

#[test]
fn every_way_to_write_embeds() {
    let fixture = Fixture::with_meaning();
    let (agent, admin) = (fixture.on_branch("b"), fixture.store.admin());
    agent.promote(&agent.remember(REFUNDS).unwrap(), Workspace).unwrap();
    agent.remember(within(Branch, HOME)).unwrap();
    agent.merge(memcore::Merge::new()).unwrap();
    agent.import_dir(folder_with(&[("a.md", PARCELS)]).path(), None).unwrap();
    let create = json!({"command": "create", "path": "/memories/b.md", "file_text": "Reboot it."});
    assert!(!agent.tool().run(&create).is_error);
    let proposed = agent.remember(within(Workspace, "Ship it.").untrusted(true)).unwrap();
    assert_eq!(recalled(&agent, "deploy"), [""; 0]);
    admin.approve(&proposed).unwrap();
    admin.revert(&agent.forget(&agent.read("a.md", None).unwrap(), None).unwrap()).unwrap();

    assert_eq!(lacking(&fixture.store), 0);
    for query in [MONEY, "Berlin", "courier", "restart", "deploy"] {
        assert_eq!(reasons(&agent, query), ["is close in meaning"], "{query}");
    }
    assert_sound(&fixture.store);
}

#[test]
fn advice_names_the_three_nearest_notes_once_each() {
    let (_fixture, agent) = stocked();
    let named = |text: &str| -> Vec<_> {
        let advice = agent.advise(text).unwrap().into_iter();
        advice.map(|it| (it.kind, it.record.unwrap().text().to_owned())).collect()
    };
    assert_eq!(named("Has moved to Berlin."), [(AdviceKind::Near, HOME.to_owned())]);
    assert_eq!(named(REFUNDS), [(AdviceKind::Repeats, REFUNDS.to_owned())]);
    assert_eq!(named("Saturn has rings."), []);

    let more = ["Money talks.", "Come back.", "Loans get repaid.", "Money is slow to arrive."];
    remember_all(&agent, more.map(Draft::new));
    agent.remember(at("_lg/=item", r#"{"text": "refunds"}"#)).unwrap();
    let mut near = named("Refunds.");
    near.retain(|(kind, _)| *kind == AdviceKind::Near);
    assert!(near.len() == 3 && near.iter().all(|(_, it)| !it.contains("text")), "{near:?}");
    let saved = agent.remember_with_advice("Has moved to Berlin.").unwrap();
    assert!(saved.advice[0].message.contains("is close in meaning: \"Lives in Paris.\""));
}

#[test]
fn what_all_the_notes_have_in_common_makes_none_of_them_near() {
    let fixture = Fixture::with_meaning();
    let (agent, trade) = (fixture.agent("a"), "Deploy, restart, broker:");
    let others = (0..300).map(|number| Draft::new(format!("{trade} topic{number}.")));
    remember_all(&agent, others.chain([Draft::new(HOME)]));
    let advice = agent.advise("Ship, reboot, queue: moved.").unwrap();
    let nearest = advice.iter().find(|it| it.kind == AdviceKind::Near).unwrap();
    assert_eq!(nearest.record.as_ref().unwrap().text(), HOME);
}

#[test]
fn notes_that_say_one_thing_in_other_words_overlap_until_dismissed() {
    let (fixture, agent) = stocked();
    assert_eq!(agent.concerns().unwrap(), []);
    agent.remember("Has moved to Berlin.").unwrap();
    fixture.agent("b").remember("Customers get their money back.").unwrap();

    // The stored vectors are enough.
    let plain = Store::open(fixture.store.location().clone()).unwrap();
    let concerns = self::agent(&plain).concerns().unwrap();
    assert_eq!((concerns.len(), concerns[0].kind), (1, ConcernKind::Overlap));
    assert_eq!(texts_of(&concerns[0].records), [HOME, "Has moved to Berlin."]);
    agent.dismiss(&concerns[0]).unwrap();
    assert_eq!(agent.concerns().unwrap(), []);

    let apart = plain.admin().concerns(None).unwrap();
    assert_eq!((apart.len(), apart[0].records[0].text()), (1, REFUNDS));
    plain.admin().dismiss(&apart[0]).unwrap();
    assert_eq!(plain.admin().concerns(None).unwrap(), []);
}

#[test]
fn an_item_says_which_of_its_values_are_embedded() {
    let (fixture, sent) = (Fixture::with_meaning(), Sent::default());
    fixture.agent("a").remember("Anything.").unwrap();
    let agent = agent(&fixture.opened_with(sent.embedder()));
    let value = "{\"note\": \"Refunds\nfollow\", \"more\": {\"to\": [\"Paris\", 1], \"by\": null}}";
    let put = |key: &str, metadata, kind: &str| {
        agent.remember(at(&format!("_lg/={key}"), value).metadata(metadata).kind(kind)).unwrap();
        let mut texts = sent.take();
        texts.sort();
        texts
    };
    assert_eq!(
        put("a", json!({"embed": ["/note", "/more", "/absent", 7]}), "item"),
        ["Refunds\nfollow", r#"{"by": null, "to": ["Paris", 1]}"#]
    );
    assert_eq!(put("b", json!({"embed": ["/more/to/0"]}), "item"), ["Paris"]);
    assert_eq!(put("c", json!({"embed": []}), "item"), [""; 0]);
    assert_eq!(put("d", json!({}), "unindexed-item"), [""; 0]);
    let whole = put("e", json!({}), "item").concat();
    assert!(whole.contains("Paris") && whole.contains("Refunds") && !whole.contains("more"));

    let found = |query: Query| -> Vec<_> {
        let hits = agent.recall(query.filter(Filter::new().prefix("_lg/"))).unwrap();
        hits.iter().map(|hit| (hit.record.path()[5..].to_owned(), hit.score)).collect()
    };
    let mut close: Vec<_> = found(MONEY.into()).into_iter().map(|(key, _)| key).collect();
    close.sort();
    assert_eq!(close, ["a", "e"]);
    let nearest = found(internal::nearest(Query::new("Paris")));
    let keys: Vec<_> = nearest.iter().map(|(key, _)| key.as_str()).collect();
    assert_eq!((keys.len(), keys[3]), (4, "c"));
    let score = |key| nearest.iter().find(|it| it.0 == key).unwrap().1;
    assert!((score("b") - 1.0).abs() < 1e-3 && score("e") < 0.99 && score("c") < -1.0);
    assert_eq!(found(internal::nearest(Query::new("zxqv"))).len(), 3);

    // A new version with the same texts keeps its vectors.
    let item = agent.read("_lg/=b", None).unwrap();
    sent.take();
    agent.supersede(&item, Draft::new(value).expires(Timestamp::now() + DAY)).unwrap();
    assert_eq!((sent.take().len(), lacking(&fixture.store)), (0, 0));
    assert_sound(&fixture.store);
}
