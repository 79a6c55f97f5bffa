//! A damaged store gives `Corrupt` or the right answer: never an old one, a short one or a panic.

mod lock_file;
mod specimen;

use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;
use memcore::{ErrorKind, Store};

use self::specimen::Specimen;
use crate::seeded;
use crate::support::*;

const PAGE: usize = 4096;
const LEAF: u8 = 1;
const BRANCH: u8 = 2;
/// The header's byte that says which commit is the last.
const FLAGS: usize = 9;

static SPECIMENS: LazyLock<[Specimen; 2]> = LazyLock::new(Specimen::both);

/// Judges `cases` copies, each harmed by `harm`, which says what it did.
fn try_damage(
    what: &str,
    cases: usize,
    mut harm: impl FnMut(&Specimen, &mut Vec<u8>, &mut Rng) -> String,
) {
    let mut random = seeded::random();
    let reported = SPECIMENS.iter().cycle().take(cases).enumerate().filter(|(case, specimen)| {
        let mut bytes = specimen.bytes.clone();
        let _case = seeded::Case(format!("{case}, {}", harm(specimen, &mut bytes, &mut random)));
        specimen.judge(&bytes)
    });
    let reported = reported.count();
    println!(
        "{cases} cases of {what}: {reported} Corrupt, {} with every answer right",
        cases - reported
    );
}

fn flip(bytes: &mut [u8], within: Range<usize>, random: &mut Rng) -> String {
    let (byte, bit) = (random.usize(within), random.u8(..8));
    bytes[byte] ^= 1 << bit;
    format!("bit {bit} of byte {byte}, which is byte {} of its page", byte % PAGE)
}

/// A live page of that type: where it starts, how many keys it has, and how much of it is in use.
fn pick(specimen: &Specimen, page_type: u8, random: &mut Rng) -> (usize, usize, usize) {
    let pages: Vec<_> =
        specimen.pages.iter().filter(|page| specimen.bytes[page.start] == page_type).collect();
    let page = random.choice(pages).unwrap();
    let bytes = &specimen.bytes[page.clone()];
    (
        page.start,
        u16::from_le_bytes([bytes[2], bytes[3]]).into(),
        bytes.iter().rposition(|byte| *byte != 0).unwrap() + 1,
    )
}

#[test]
fn an_unharmed_specimen_reports_no_damage() {
    assert!(SPECIMENS.iter().all(|specimen| !specimen.judge(&specimen.bytes)));
}

#[test]
fn a_flipped_flag_in_the_header_never_brings_back_an_older_commit() {
    for (specimen, bit) in
        SPECIMENS.iter().flat_map(|specimen| (0..4).map(move |bit| (specimen, bit)))
    {
        let (_case, mut bytes) = (seeded::Case(format!("bit {bit}")), specimen.bytes.clone());
        bytes[FLAGS] ^= 1 << bit;
        assert!(!specimen.judge(&bytes));
    }
}

#[test]
fn flipped_bits_in_the_header() {
    try_damage("a flipped bit in the header", seeded::size(10, 500), |_, bytes, random| {
        // The start is under no checksum of redb's.
        let end = if random.bool() { 32 } else { 320 };
        flip(bytes, FLAGS..end, random)
    });
}

#[test]
fn flipped_bits_in_branch_pages() {
    try_damage(
        "a flipped bit in a branch page",
        seeded::size(16, 500),
        |specimen, bytes, random| {
            let (start, keys, used) = pick(specimen, BRANCH, random);
            let pointer = 8 + 16 * (keys + 1) + 8 * random.usize(..=keys);
            let within = random
                .choice([
                    0..4,
                    pointer..pointer + 1,
                    pointer..pointer + 8,
                    8 + 24 * (keys + 1)..used,
                ])
                .unwrap();
            flip(bytes, start + within.start..start + within.end, random)
        },
    );
}

#[test]
fn flipped_bits_in_leaf_pages() {
    try_damage(
        "a flipped bit in a leaf page",
        seeded::size(16, 1000),
        |specimen, bytes, random| {
            let (start, keys, used) = pick(specimen, LEAF, random);
            // Its count, its offsets, its keys, or anything.
            let end = random.choice([4, 4 + 8 * keys, 4 + 40 * keys, used]).unwrap();
            flip(bytes, start..start + end.min(used), random)
        },
    );
}

#[test]
fn pages_that_were_zeroed_misplaced_or_never_written() {
    try_damage(
        "a zeroed, misplaced or outdated page",
        seeded::size(12, 500),
        |specimen, bytes, random| {
            let [to, from] = [(); 2].map(|()| random.choice(&specimen.pages).unwrap().start);
            let (what, page) = match random.u8(..3) {
                0 => ("zeros", &[0; PAGE][..]),
                1 if to + PAGE <= specimen.earlier.len() => {
                    ("its old bytes", &specimen.earlier[to..][..PAGE])
                }
                _ => ("another page", &specimen.bytes[from..][..PAGE]),
            };
            bytes[to..][..PAGE].copy_from_slice(page);
            format!("{what} at {to}")
        },
    );
}

#[test]
fn truncated_files() {
    try_damage("truncation", seeded::size(10, 300), |specimen, bytes, random| {
        let page = random.choice(&specimen.pages).unwrap();
        let inside = random.usize(page.clone());
        bytes.truncate(random.choice([page.start, page.end, inside, inside % 400]).unwrap());
        format!("cut to {} bytes", bytes.len())
    });
}

#[test]
fn one_damaged_text_costs_only_its_record() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Store::open(folder.path()).unwrap();
    let agent = |store: &Store| store.memory(in_shop("a")).unwrap();
    let records =
        remember_all(&agent(&open()), [at("hit.md", "An Okapi"), at("spared.md", "A Zebra")]);
    let mut bytes = std::fs::read(folder.path().join("store.redb")).unwrap();
    let text = bytes.windows(8).position(|window| window == b"An Okapi").unwrap();
    bytes[text] ^= 1;
    put(folder.path(), "store.redb", bytes);

    let store = open();
    assert_eq!(kind(agent(&store).read("hit.md", None)), ErrorKind::Corrupt);
    assert_eq!(agent(&store).read("spared.md", None).unwrap().text(), "A Zebra");
    assert_eq!(store.admin().verify().unwrap().problems[0].record, Some(records[0].id()));
}
