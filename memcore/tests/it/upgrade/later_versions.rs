//! What this version does with the features and indexes that a later one has stored.

use memcore::{ErrorKind, Store};

use super::raw::Raw;
use super::{assert_whole, builder, dumped};
use crate::support::*;

const MANIFEST: u8 = 32;
const SEGMENTS: u8 = 33;
const STATE: u8 = 31;
const INDEXES: u8 = 128;

#[test]
fn an_unknown_required_feature_is_named_even_by_a_store_that_is_open() {
    let (raw, backup) = (Raw::unused(), Raw::unused_folder());
    let store = raw.open();
    let (memory, admin) = (store.memory(in_shop("a")).unwrap(), store.admin());
    memory.remember("early").unwrap();
    raw.put([([&[0; 16][..], &[4]].concat(), b"\x01\x09telepathy".to_vec())]);
    let before = raw.rows();

    for error in [
        Store::open(&raw.location).unwrap_err(),
        memory.remember("late").unwrap_err(),
        memory.recall("early").unwrap_err(),
        admin.verify().unwrap_err(),
        admin.reindex().unwrap_err(),
        admin.upgrade().unwrap_err(),
        admin.drop_user("me").unwrap_err(),
        admin.backup(&backup.location).unwrap_err(),
        admin.dump(Vec::new()).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::UnsupportedFormat, "{error}");
        assert!(error.message().contains("telepathy"), "{error}");
    }
    assert!(raw.rows() == before);
}

#[test]
fn a_dump_with_an_unknown_feature_is_refused_before_its_lines_are_read() {
    let dump = "{\"memcore\":{\"format\":2,\"features\":[\"telepathy\"]}}\n{\"thought\":1}\n";
    let error = Store::in_memory().admin().restore(dump.as_bytes()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnsupportedFormat);
    assert!(error.message().contains("telepathy"), "{error}");
}

#[test]
fn an_unknown_derived_index_is_kept_except_where_something_is_erased_or_dropped() {
    let raw = Raw::unused();
    let store = raw.open();
    let admin = store.admin();
    let [erased, ..] = ["erased", "dropped", "kept"]
        .map(|agent| store.memory(in_shop(agent)).unwrap().remember(agent).unwrap());
    let mut scopes = raw.rows();
    scopes.retain(|key, _| key[16] == STATE);
    raw.put(
        scopes.iter().map(|(key, state)| {
            ([&key[..16], &[INDEXES], b"\x05aurasrow"].concat(), state.clone())
        }),
    );
    let indexed = || {
        let rows: Vec<_> = raw.rows().into_iter().filter(|(key, _)| key[16] == INDEXES).collect();
        let has = |agent: &&str| {
            rows.iter().any(|(_, state)| String::from_utf8_lossy(state).contains(*agent))
        };
        ["erased", "dropped", "kept"].into_iter().filter(has).collect::<Vec<_>>()
    };

    store.memory(in_shop("kept")).unwrap().remember("More.").unwrap();
    admin.reindex().unwrap();
    admin.purge().unwrap();
    assert_sound(&store);
    assert!(!String::from_utf8(dumped(&store)).unwrap().contains("auras"));
    assert_eq!(indexed(), ["erased", "dropped", "kept"]);
    admin.erase(&erased).unwrap();
    assert_eq!(indexed(), ["dropped", "kept"]);
    admin.drop_agent("me", "dropped").unwrap();
    assert_eq!(indexed(), ["kept"]);
}

#[test]
fn an_index_of_another_tokeniser_gives_the_same_answers_and_a_write_rebuilds_it() {
    const OTHER: &[u8] = b"\x05other, in a layout of its own";
    let raw = Raw::release_1();
    let store = raw.open();
    store.admin().upgrade().unwrap();
    let memory = store.memory(builder()).unwrap();
    let answers = || {
        let hits = ["okapi", "fleetup", "tapir 17", "kept"].map(|query| memory.recall(query));
        let scored = |hit: &memcore::Hit| (hit.record.id(), hit.score);
        hits.map(|hits| hits.unwrap().iter().map(scored).collect::<Vec<_>>())
    };
    let expected = answers();
    let index = raw.rows().into_keys().filter(|key| matches!(key[16], MANIFEST | SEGMENTS));
    raw.put(index.map(|key| (key, OTHER.to_vec())));
    let foreign =
        || raw.rows().iter().filter(|(key, row)| key[16..] == [MANIFEST] && *row == OTHER).count();
    let (scopes, before) = (foreign(), raw.bytes());

    assert_eq!(answers(), expected);
    assert_whole(&store);
    assert!(raw.bytes() == before);

    memory.remember("A quokka is new.").unwrap();
    assert_eq!(foreign(), scopes - 1);
    assert_eq!(recalled(&memory, "quokka"), ["A quokka is new."]);
    store.admin().upgrade().unwrap();
    assert!(!raw.rows().into_values().any(|row| row == OTHER));
    assert_sound(&store);
}
