//! Joins the stop words and chatter of every language but English into one sorted text.
//!
//! The hook is a new process at every call. A text is searched where it lies, whereas the lists as
//! they come would cost each process twenty thousand relocations, and then a table to build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs, io};

#[path = "src/index/folding.rs"]
mod folding;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/index/folding.rs");
    println!("cargo::rerun-if-changed=src/index/words/other_chatter.txt");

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

    let line = |(word, languages): (String, BTreeSet<&str>)| {
        format!("{word} {}\n", Vec::from_iter(languages).join(" "))
    };
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(folder.join("fillers.txt"), languages_of.into_iter().map(line).collect::<String>())
}
