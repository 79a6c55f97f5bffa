//! Long texts, whose old versions are stored as deltas.

use std::collections::{BTreeMap, BTreeSet};

use memcore::{Draft, ErrorKind, Filter, Gc, Memory, Record, Status, Store};

use crate::support::*;
use crate::upgrade::raw::Raw;

const FEATURES: u8 = 4;
const DELTAS: u8 = 29;
const ENTRIES: u8 = 30;

/// Each line has 200 bytes and few words, since indexing words is slow in a debug build.
fn lines(count: usize) -> String {
    (0..count).map(|n| format!("{n:02} migration {}\n", "z".repeat(186))).collect()
}

fn with_line(text: &str, at: usize, line: &str) -> String {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.insert(at % (lines.len() + 1), line);
    lines.concat()
}

/// Writes a file of 5 kB and edits it all over.
fn edited(memory: &Memory, edits: usize) -> Vec<Record> {
    let mut versions = vec![memory.remember(at("log.md", &lines(22))).unwrap()];
    for n in 0..edits {
        let text = with_line(versions[n].text(), n * 37, &format!("- Edit {n}.\n"));
        versions.push(memory.supersede(&versions[n], text).unwrap());
    }
    versions
}

fn agent(store: &Store) -> Memory {
    store.memory(in_shop("a")).unwrap()
}

/// The rows of whole texts, and those of deltas.
fn stored(raw: &Raw) -> [BTreeMap<Vec<u8>, Vec<u8>>; 2] {
    let is_text = |key: &[u8]| key[16] == DELTAS || (key[16] == ENTRIES && key.ends_with(&[2]));
    let texts = raw.rows().into_iter().filter(|(key, _)| is_text(key));
    texts.partition(|(key, _)| key[16] == ENTRIES).into()
}

#[track_caller]
fn assert_has(store: &Store, versions: &[Record]) {
    let history = store.admin().history(&versions[0]).unwrap();
    assert!(texts_of(&history) == texts_of(versions));
    assert_sound(store);
}

#[test]
fn an_edit_costs_its_own_size_and_so_does_a_restored_one() {
    let raw = Raw::unused();
    let versions = edited(&agent(&raw.open()), 70);
    assert_has(&raw.open(), &versions);
    let [whole, deltas] = stored(&raw);
    assert!(whole.values().eq([0, 70].map(|at| versions[at].text().as_bytes()).iter()));
    assert!(deltas.values().map(Vec::len).sum::<usize>() < 70 * 150);

    let mut dump = Vec::new();
    raw.open().admin().dump(&mut dump).unwrap();
    assert!(dump.starts_with(br#"{"memcore":{"format":1}}"#));
    let (restored, backup) = (Raw::unused(), Raw::unused_folder());
    restored.open().admin().restore(&dump[..]).unwrap();
    assert!(stored(&restored) == stored(&raw));
    restored.open().admin().reindex().unwrap();
    restored.open().admin().backup(backup.location.folder().unwrap()).unwrap();
    assert_has(&backup.open(), &versions);
}

#[test]
fn short_or_rewritten_texts_need_no_feature() {
    let raw = Raw::unused();
    let memory = agent(&raw.open());
    let mut last = memory.remember(lines(18)).unwrap();
    for text in [lines(19), lines(20), "u".repeat(5000), "d".repeat(5000)] {
        last = memory.supersede(&last, text).unwrap();
    }
    drop(memory);
    assert!(raw.rows().keys().all(|key| !matches!(key[16], FEATURES | DELTAS)));
}

#[test]
fn a_store_of_format_1_keeps_whole_texts_only_on_postgres() {
    let raw = Raw::release_1();
    let versions = edited(&agent(&raw.open()), 3);
    assert_has(&raw.open(), &versions);
    let expected = if raw.file().is_some() { (2, 3) } else { (1, 0) };
    assert_eq!((raw.format(), stored(&raw)[1].len()), expected);
}

#[test]
fn no_byte_of_an_erased_version_stays_and_the_others_are_whole() {
    let fixture = Fixture::new();
    let memory = fixture.agent("a");
    let base = lines(22);
    let mut last = memory.remember(at("log.md", &with_line(&base, 9, "Okapi.\n"))).unwrap();
    let mut copy = None;
    for n in 0..12 {
        let line = if n == 4 { "Narwhal.\n".to_owned() } else { format!("Quokka {n}.\n") };
        last = memory.supersede(&last, with_line(&base, n, &line)).unwrap();
        if n == 4 {
            copy = Some(memory.remember(at("copy.md", last.text())).unwrap());
        }
    }
    let copy = memory.supersede(&copy.unwrap(), with_line(&base, 50, "Ibex.\n")).unwrap();
    let mut kept = vec![memory.supersede(&last, base.as_str()).unwrap()];
    fixture.skip(2 * DAY);
    for n in 0..20 {
        kept.push(memory.supersede(&kept[n], with_line(kept[n].text(), n, "Tapir.\n")).unwrap());
    }
    let copy = memory.supersede(&copy, with_line(&base, 50, "Vole.\n")).unwrap();
    drop(memory);
    let left = |change: &dyn Fn(&Store)| {
        change(&fixture.store);
        fixture.store.admin().purge().unwrap();
        assert_sound(&fixture.store);
        let words = ["Okapi", "Quokka", "Narwhal", "Tapir", "Ibex", "Vole", "migration"];
        words.into_iter().filter(|word| has_bytes(&fixture.store, word)).collect::<Vec<_>>()
    };
    assert_eq!(left(&|_| {}).len(), 7);
    let collect = |store: &Store| {
        store.admin().gc(Gc::new().old_text(DAY)).unwrap();
        assert!(texts_of(&store.admin().history(&last).unwrap()[13..]) == texts_of(&kept));
    };
    assert_eq!(left(&collect), ["Tapir", "Ibex", "Vole", "migration"]);
    assert_eq!(left(&|store| drop(store.admin().erase(&last))), ["Ibex", "Vole", "migration"]);
    assert_eq!(left(&|store| drop(store.admin().erase(&copy))), [""; 0]);
}

#[test]
fn any_mix_of_edits_copies_reverts_and_erasures_keeps_every_text() {
    for seed in 0..3 {
        let (raw, mut random) = (Raw::unused(), fastrand::Rng::with_seed(seed));
        let store = Store::open(&raw.location).unwrap();
        let (memory, admin) = (agent(&store), store.admin());
        let mut written: Vec<Record> = Vec::new();
        for step in 0..70 {
            let live = memory.list(Filter::new()).unwrap();
            let any = random.choice(&written).map_or_else(|| lines(21), |it| it.text().to_owned());
            let path = format!("{step}.md");
            match (random.choice(&live), random.u8(..24)) {
                (None, _) | (_, 0..3) => written.push(memory.remember(at(&path, &any)).unwrap()),
                (Some(one), 3..6) => written.push(memory.supersede(one, any).unwrap()),
                (Some(one), 6) => {
                    written.push(memory.supersede(one, at(&path, one.text())).unwrap())
                }
                (Some(one), 7) => {
                    // What it would bring back may have been erased.
                    let error = admin.revert(one).err();
                    assert!(error.is_none_or(|it| it.kind() == ErrorKind::Conflict));
                }
                (Some(one), 8) => drop(admin.erase(one).unwrap()),
                (Some(one), 9) => drop(admin.gc(Gc::new().old_text(one.committed())).unwrap()),
                (Some(one), _) => {
                    let text = with_line(one.text(), random.usize(..), &format!("Edit {step}.\n"));
                    written.push(memory.supersede(one, Draft::new(text)).unwrap());
                }
            }
        }
        for record in &written {
            let now = memory.get(record).unwrap();
            assert!(now.status() == Status::Erased || now.text() == record.text(), "seed {seed}");
        }
        assert_sound(&store);
        let (live, mut dump, restored) = (texts(&memory), Vec::new(), Raw::unused());
        admin.dump(&mut dump).unwrap();
        restored.open().admin().restore(&dump[..]).unwrap();
        drop((store, memory, admin));
        for raw in [raw, restored] {
            let whole: BTreeSet<_> = stored(&raw)[0].values().cloned().collect();
            assert!(live.iter().all(|text| whole.contains(text.as_bytes())), "seed {seed}");
        }
    }
}

#[test]
fn a_damaged_delta_is_corrupt_and_stops_no_read_write_or_erasure_of_the_current_text() {
    let raw = Raw::unused_folder();
    let versions = edited(&agent(&raw.open()), 4);
    let (key, row) = stored(&raw)[1].clone().into_iter().nth(1).unwrap();
    for at in 1..row.len() {
        let mut damaged = row.clone();
        damaged[at] ^= 1;
        raw.put([(key.clone(), damaged)]);
        let memory = agent(&raw.open());
        assert_eq!(kind(memory.get(&versions[2])), ErrorKind::Corrupt, "byte {at}");
        match memory.get(&versions[3]) {
            Ok(next) => assert!(next.text() == versions[3].text()),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Corrupt),
        }
        assert!(memory.read("log.md", None).unwrap().text() == versions[4].text());
    }
    let store = raw.open();
    assert!(!store.admin().verify().unwrap().is_ok());
    let next = agent(&store).supersede(&versions[4], format!("{}More.\n", versions[4].text()));
    assert!(agent(&store).get(&versions[4]).unwrap().text() == versions[4].text());
    store.admin().erase(&next.unwrap()).unwrap();
    assert_sound(&store);
}

#[cfg(all(feature = "postgres", unix))]
#[test]
fn an_old_text_takes_two_more_round_trips_however_old() {
    let Some(location) = new_schema() else { return eprintln!("skipped: no PostgreSQL") };
    let relay = crate::postgres::relay::Relay::to(&location);
    let memory = agent(&Store::open(&relay.location).unwrap());
    let versions = edited(&memory, 65);
    let trips = |at: usize| relay.round_trips(|| memory.get(&versions[at]).unwrap());
    let current = trips(65);
    assert_eq!([trips(1), trips(63), trips(64)], [current + 2; 3]);
    let edit = |old: &Record| {
        relay.round_trips(|| memory.supersede(old, format!("{}More.\n", old.text())).unwrap())
    };
    let (long, short) = (edit(&versions[65]), edit(&memory.remember("Short.\n").unwrap()));
    assert!(long <= short + 3, "{long} and {short}");
}
