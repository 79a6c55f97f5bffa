//! Seeded notes of about 700 bytes, whose words follow Zipf's law.
//!
//! Four words in ten are stop words. The commonest of the rest are real English, and a tail of
//! 200,000 made-up ones follows. Each note returns to the few words of its subject, and some words
//! are inflected or joined into identifiers.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use memcore::{Draft, Memory};
use serde::{Deserialize, Serialize};

use crate::Result;

const NOTE_BYTES: usize = 700;
const TAIL_WORDS: usize = 200_000;
/// Stop words have the first ranks of a real text, so the commonest other word is no commoner than
/// this rank.
const FIRST_RANK: f64 = 30.0;

pub static STOP_WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    include_str!("../../../../memcore/src/index/words/stop.txt").split_whitespace().collect()
});

static VOCABULARY: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut random = Rng::with_seed(1);
    let mut words: Vec<_> = include_str!("../../../../memcore/src/index/words/ordinary.txt")
        .split_whitespace()
        .map(str::to_owned)
        .collect();
    random.shuffle(&mut words);
    let (starts, ends) =
        ("b br c ch d f g gl h k l m n p pr r s st t tr v w z", "a e i o u an el im or ut ax on");
    let [starts, ends] = [starts, ends].map(|sounds| sounds.split(' ').collect::<Vec<_>>());
    let mut seen = HashSet::new();
    while seen.len() < TAIL_WORDS {
        let word: String = (0..random.usize(2..4))
            .flat_map(|_| [pick(&mut random, &starts), pick(&mut random, &ends)])
            .collect();
        if seen.insert(word.clone()) {
            words.push(word);
        }
    }
    words
});

fn pick<'a>(random: &mut Rng, words: &[&'a str]) -> &'a str {
    words[random.usize(..words.len())]
}

fn word(random: &mut Rng) -> &'static str {
    let span = (VOCABULARY.len() as f64 + FIRST_RANK) / FIRST_RANK;
    &VOCABULARY
        [((FIRST_RANK * span.powf(random.f64()) - FIRST_RANK) as usize).min(VOCABULARY.len() - 1)]
}

fn sentence(random: &mut Rng, subject: &[&str], on_subject: u8) -> String {
    let words = (0..random.usize(8..16)).map(|_| {
        let content =
            if random.u8(..100) < on_subject { pick(random, subject) } else { word(random) };
        match random.u8(..100) {
            ..40 => pick(random, &STOP_WORDS).to_owned(),
            40..49 => format!("{content}{}", pick(random, &["s", "ed", "ing"])),
            49..51 => format!("`{content}{}{}`", pick(random, &["-", "_", "/", "."]), word(random)),
            51 => random.u16(..).to_string(),
            _ => content.to_owned(),
        }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn subject(note: usize) -> (Rng, [&'static str; 6]) {
    let mut random = Rng::with_seed(note as u64);
    let subject = std::array::from_fn(|_| word(&mut random));
    (random, subject)
}

#[derive(Deserialize, Serialize)]
pub struct Note {
    pub path: String,
    pub text: String,
}

pub fn note(number: usize) -> Note {
    let (mut random, subject) = subject(number);
    let mut text = String::new();
    while text.len() < NOTE_BYTES - 40 {
        text += &sentence(&mut random, &subject, 25);
        text += if random.u8(..3) == 0 { ".\n" } else { ". " };
    }
    Note {
        path: format!("{}/{}-{}-{number}.md", VOCABULARY[number % 100], subject[0], subject[1]),
        text,
    }
}

/// One sentence, half of it on the subject of one of the first `notes` notes.
pub fn question(number: usize, notes: usize) -> String {
    let mut random = Rng::with_seed(!(number as u64));
    let (_, subject) = subject(random.usize(..notes));
    format!("{} {}?", sentence(&mut random, &subject, 50), subject[0])
}

/// Remembers these notes, in batches.
pub fn fill(memory: &Memory, numbers: std::ops::Range<usize>) -> Result {
    for batch in numbers.collect::<Vec<_>>().chunks(1000) {
        let mut transaction = memory.transaction()?;
        for Note { path, text } in batch.iter().copied().map(note) {
            transaction.remember(Draft::new(text).path(path))?;
        }
        transaction.commit()?;
    }
    Ok(())
}

/// Writes these notes as files, and gives the bytes of their text.
pub fn write_files(folder: &Path, numbers: std::ops::Range<usize>) -> Result<usize> {
    let mut bytes = 0;
    for Note { path, text } in numbers.map(note) {
        fs::create_dir_all(folder.join(&path).with_file_name(""))?;
        fs::write(folder.join(path), &text)?;
        bytes += text.len();
    }
    Ok(bytes)
}

/// The words of a text that are no stop words.
pub fn content_words(text: &str) -> impl Iterator<Item = &str> {
    static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.iter().copied().collect());
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !STOP.contains(word))
}
