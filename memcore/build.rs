//! Turns the word lists into the tables of `src/index/word_table.rs`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs, io};

#[path = "src/index/folding.rs"]
mod folding;
#[path = "src/index/word_table.rs"]
mod word_table;

use word_table::{WordTable, regular_stem};

const STOP: &str = include_str!("src/index/words/stop.txt");
const IRREGULAR: &str = include_str!("src/index/words/irregular.txt");
const CHATTER: &str = include_str!("src/index/words/chatter.txt");
const ORDINARY: &str = include_str!("src/index/words/ordinary.txt");

type Entries = BTreeMap<String, String>;

fn main() -> io::Result<()> {
    // Cargo builds and runs this again whenever a file that it includes has changed.
    println!("cargo::rerun-if-changed=build.rs");

    let pairs = IRREGULAR.split_whitespace().filter_map(|pair| pair.split_once('='));
    let irregular = pairs.map(|(form, word)| (form.to_owned(), word.to_owned())).collect();
    write("stop", &set_of(&[STOP]))?;
    write("everyday", &set_of(&[CHATTER, ORDINARY]))?;
    write("chatter_stems", &stems_of(CHATTER, &irregular))?;
    write("ordinary_stems", &stems_of(ORDINARY, &irregular))?;
    write("irregular", &irregular)?;
    write("fillers", &fillers())
}

fn set_of(lists: &[&str]) -> Entries {
    let words = lists.iter().flat_map(|list| list.split_whitespace());
    words.map(|word| (word.to_owned(), String::new())).collect()
}

/// Returns the stems that start as their words do, which leaves out those of most irregular forms.
fn stems_of(list: &str, irregular: &Entries) -> Entries {
    let entry = |word: &str| {
        let stem = regular_stem(irregular.get(word).map_or(word, String::as_str));
        // A stem's last letter may not be its word's: `happy` gives `happi`.
        let start = &stem[..stem.char_indices().take(4).last().map_or(0, |(last, _)| last)];
        word.starts_with(start).then(|| (stem.to_string(), String::new()))
    };
    list.split_whitespace().filter_map(entry).collect()
}

/// Returns the stop words and chatter of every language but English, with their languages.
fn fillers() -> Entries {
    let mut languages_of: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    let mut add = |language, word: &str| {
        let is_word = word.contains(char::is_alphabetic) && !word.contains(char::is_whitespace);
        if is_word && language != "en" {
            languages_of.entry(folding::listed_form(word)).or_default().insert(language);
        }
    };
    for language in stop_words::available_languages() {
        stop_words::get(language).iter().for_each(|word| add(*language, word));
    }
    for line in include_str!("src/index/words/other_chatter.txt").lines() {
        if let Some((language, words)) = line.split_once(": ") {
            words.split(' ').for_each(|word| add(language, word));
        }
    }
    languages_of.into_iter().map(|(word, all)| (word, Vec::from_iter(all).join(" "))).collect()
}

fn write(name: &str, entries: &Entries) -> io::Result<()> {
    let mut lines = String::new();
    let mut slots = vec![[0; 4]; (entries.len() * 3 / 2 + 1).next_power_of_two()];
    for (word, value) in entries {
        let (slot, _) = WordTable { lines: &lines, slots: &slots }.find(word);
        slots[slot] = (lines.len() as u32 + 1).to_le_bytes();
        lines += &format!("{word} {value}\n");
    }
    let file = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?).join(name);
    fs::write(file.with_extension("txt"), lines)?;
    fs::write(file.with_extension("slots"), slots.as_flattened())
}
