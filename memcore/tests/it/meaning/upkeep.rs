//! Catching up, other models, copies and damage.

use memcore::{Draft, Embed, Embedder, ErrorKind, Store};

use super::model::{Sent, embedder, vector};
use super::{HOME, MONEY, REFUNDS, agent, lacking, stocked};
use crate::support::*;
use crate::upgrade::raw::Raw;

fn named(name: &str, size: usize) -> Embedder {
    Embedder::new(name, move |texts| Ok(texts.iter().map(|text| vector(text, size)).collect()))
}

#[test]
fn embed_catches_up_with_progress_and_sends_nothing_twice() {
    let (fixture, sent) = (Fixture::new(), Sent::default());
    let plain = fixture.agent("a");
    remember_all(&plain, (0..300).map(|number| Draft::new(format!("Entry number{number}."))));
    plain.supersede(&plain.remember("An old text.").unwrap(), REFUNDS).unwrap();
    fixture.agent("b").remember(HOME).unwrap();
    assert_eq!(kind(fixture.store.admin().embed(Embed::new())), ErrorKind::InvalidInput);

    let store = fixture.opened_with(sent.embedder());
    assert_eq!((lacking(&store), sent.take().len()), (302, 0));
    assert_eq!([MONEY, "refunds"].map(|it| recalled(&agent(&store), it).len()), [0, 1]);
    let mut steps = Vec::new();
    let report = store.admin().embed_with_progress(Embed::new(), |a, b| steps.push((a, b)));
    let report = report.unwrap();
    assert_eq!((report.model.as_str(), report.embedded, report.remaining), ("small", 302, 0));
    assert!(steps.len() > 4 && steps.is_sorted(), "{steps:?}");
    assert_eq!([steps[0], steps[steps.len() - 1]], [(0, 302), (302, 302)]);
    assert!(!sent.take().contains(&"An old text.".to_owned()));
    assert_eq!(store.admin().embed(Embed::new()).unwrap().embedded, 0);
    assert_eq!(sent.take(), [""; 0]);
    assert_eq!(recalled(&agent(&store), MONEY)[0], REFUNDS);
    assert_sound(&store);
}

#[test]
fn a_warm_reader_follows_another_writer_and_a_scope_that_is_made_again() {
    let (fixture, reader) = stocked();
    let writer = agent(&fixture.opened_with(embedder()));
    assert_eq!(recalled(&reader, "restart"), [""; 0]);
    writer.remember("Reboot nightly.").unwrap();
    assert_eq!(recalled(&reader, "restart"), ["Reboot nightly."]);

    fixture.store.admin().drop_scope(reader.home().unwrap()).unwrap();
    remember_all(&writer, [HOME, REFUNDS].map(Draft::new));
    assert_eq!(recalled(&reader, MONEY), [REFUNDS]);
    assert_eq!(recalled(&reader, "restart"), [""; 0]);
}

#[test]
fn each_model_has_its_own_vectors_until_they_are_pruned() {
    let (fixture, first) = stocked();
    let other = fixture.opened_with(named("other", 96));
    assert_eq!([MONEY, "refunds"].map(|it| recalled(&agent(&other), it).len()), [0, 1]);
    assert_eq!(other.admin().embed(Embed::new()).unwrap().embedded, 3);
    assert_eq!([&first, &agent(&other)].map(|it| recalled(it, MONEY)), [[REFUNDS]; 2]);

    other.admin().embed(Embed::new().prune(true).dry_run(true)).unwrap();
    assert_eq!(lacking(&fixture.store), 0);
    assert_eq!(other.admin().embed(Embed::new().prune(true)).unwrap().embedded, 0);
    assert_eq!([&fixture.store, &other].map(lacking), [3, 0]);

    let resized = fixture.opened_with(named("other", 160));
    assert_eq!(resized.admin().embed(Embed::new().prune(true)).unwrap().embedded, 3);
    assert_eq!(recalled(&agent(&resized), MONEY), [REFUNDS]);
    assert_sound(&fixture.store);
}

#[test]
fn reindex_and_a_copy_keep_vectors_and_a_dump_leaves_them_out() {
    let (fixture, _) = stocked();
    let (admin, copy) = (fixture.store.admin(), Raw::unused());
    admin.reindex().unwrap();
    assert!(admin.copy(copy.location.clone()).unwrap().is_ok());
    let copy = Store::options().embedder(embedder()).open(copy.location.clone()).unwrap();
    assert_eq!(recalled(&agent(&copy), MONEY), [REFUNDS]);

    let (mut dump, restored) = (Vec::new(), Fixture::with_meaning());
    admin.dump(&mut dump).unwrap();
    restored.store.admin().restore(&dump[..]).unwrap();
    assert_eq!(restored.store.admin().embed(Embed::new()).unwrap().embedded, 3);
}

#[test]
fn damaged_vectors_leave_words_working_and_are_reported_and_mended() {
    let is_of_kind =
        |key: &[u8], kind: u8| key[17..].starts_with(&[b"\x07vectors", &[kind][..]].concat());
    for kind in 1..=4 {
        let raw = Raw::unused();
        let open = || Store::options().embedder(embedder()).open(raw.location.clone()).unwrap();
        agent(&open()).remember(REFUNDS).unwrap();
        let (key, mut row) = raw.rows().into_iter().find(|(key, _)| is_of_kind(key, kind)).unwrap();
        let near_end = row.len() - 4;
        row[near_end] ^= 1;
        raw.put([(key, row)]);

        let store = open();
        assert_eq!([MONEY, "refunds"].map(|it| recalled(&agent(&store), it).len()), [0, 1]);
        assert_eq!(agent(&store).concerns().unwrap(), []);
        let problems = store.admin().verify().unwrap().problems;
        assert!(problems[0].message.contains("vectors"), "{problems:?}");
        store.admin().reindex().unwrap();
        assert_eq!(store.admin().embed(Embed::new()).unwrap().embedded, 1);
        assert_eq!(recalled(&agent(&store), MONEY), [REFUNDS]);
        assert_sound(&store);
    }
}

#[test]
fn what_release_1_stored_is_embedded_and_postgres_first_needs_its_upgrade() {
    let raw = Raw::release_1();
    let store = Store::options().embedder(embedder()).open(raw.location.clone()).unwrap();
    if raw.file().is_none() {
        agent(&store).remember(HOME).unwrap();
        assert_eq!(recalled(&agent(&store), "Paris"), [HOME]);
        assert_eq!(kind(store.admin().embed(Embed::new())), ErrorKind::UnsupportedFormat);
        assert_eq!(raw.format(), 1);
        store.admin().upgrade().unwrap();
    }
    assert!(store.admin().embed(Embed::new()).unwrap().embedded > 3);
    assert_eq!(lacking(&store), 0);
    assert_sound(&store);
}
