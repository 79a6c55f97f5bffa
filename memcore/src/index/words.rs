//! Built-in English word lists, and stemming.

use std::borrow::Cow;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use xxhash_rust::xxh3::xxh3_64;

use super::stems;
use super::unspaced::is_unspaced;

static STOP: LazyLock<Table<()>> = LazyLock::new(|| {
    Table::of(include_str!("words/stop.txt").split_whitespace().map(|word| (word, ())))
});
static IRREGULAR: LazyLock<Table<&str>> = LazyLock::new(|| {
    Table::of(
        include_str!("words/irregular.txt")
            .split_whitespace()
            .filter_map(|pair| pair.split_once('=')),
    )
});
static CHATTER: LazyLock<Vec<&str>> =
    LazyLock::new(|| include_str!("words/chatter.txt").split_whitespace().collect());
static ORDINARY: LazyLock<Vec<&str>> =
    LazyLock::new(|| include_str!("words/ordinary.txt").split_whitespace().collect());

const CAPITALISED_NAMES: [&str; 4] = ["IT", "US", "WHO", "Will"];
const CJK_STOP: &str = "的了吗呢吧啊呀我你他她它们这那是在和也就都把很么个";

/// A hash table for statics. A `HashMap` points into the middle of its block, so Valgrind would
/// report a leak in every C program that uses the library.
struct Table<T>([Vec<(&'static str, T)>; 256]);

impl<T: Copy> Table<T> {
    fn of(entries: impl Iterator<Item = (&'static str, T)>) -> Self {
        let mut buckets = [const { Vec::new() }; 256];
        entries.for_each(|(word, value)| buckets[Self::bucket(word)].push((word, value)));
        Self(buckets)
    }

    fn get(&self, word: &str) -> Option<T> {
        self.0[Self::bucket(word)]
            .iter()
            .find(|(listed, _)| *listed == word)
            .map(|(_, value)| *value)
    }

    fn bucket(word: &str) -> usize {
        usize::from(xxh3_64(word.as_bytes()) as u8)
    }
}

pub(super) fn is_stop_word(lowercase: &str) -> bool {
    STOP.get(lowercase).is_some()
}

/// Returns whether the word, or its singular, is everyday English. It is faster than stemming.
pub(super) fn is_everyday(lowercase: &str) -> bool {
    let has = |word: &str| [&*ORDINARY, &*CHATTER].iter().any(|it| it.binary_search(&word).is_ok());
    has(lowercase) || lowercase.strip_suffix('s').is_some_and(has)
}

pub(super) fn is_cjk_particle(c: char) -> bool {
    CJK_STOP.contains(c)
}

pub(crate) fn stem(lowercase: &str) -> Cow<'_, str> {
    let word = IRREGULAR.get(lowercase).unwrap_or(lowercase);
    if word.len() < 3 || !word.ends_with(|c: char| c.is_ascii_alphabetic()) {
        word.into()
    } else {
        Stemmer::create(Algorithm::English).stem(word)
    }
}

/// How specific a term is. This comes from word lists, because a small store has too few records
/// for term frequencies to show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Specificity {
    /// A word that could be used on any subject: `good`, `continue`.
    Generic,
    /// An everyday word or a number: `database`, `8080`.
    Ordinary,
    /// A few characters of an unspaced script, or a syllable, which may or may not be a word.
    Bigram,
    /// Anything else, and so most likely a name: `fleetup`.
    Name,
}

pub(crate) fn specificity(term: &str) -> Specificity {
    match term.chars().next() {
        _ if is_listed(&CHATTER, term) => Specificity::Generic,
        Some(first) if is_unspaced(first) && term.len() == first.len_utf8() => Specificity::Generic,
        Some(first) if is_unspaced(first) => Specificity::Bigram,
        // Capitals on any other stop word are more often emphasis.
        Some('A'..='Z') if !CAPITALISED_NAMES.contains(&term) => Specificity::Generic,
        _ if term.len() < 4
            || !term.is_ascii()
            || CAPITALISED_NAMES.contains(&term)
            || term.bytes().all(|byte| byte.is_ascii_digit())
            || is_listed(&ORDINARY, term) =>
        {
            Specificity::Ordinary
        }
        _ => Specificity::Name,
    }
}

/// Returns true if a word in `sorted` has the stem `term`. Only words with the same prefix are
/// stemmed, because stemming the whole list is too slow for a short-lived hook process.
fn is_listed(sorted: &[&str], term: &str) -> bool {
    // A stem's last letter may not be its word's: `happy` gives `happi`.
    let start = &term[..term.char_indices().take(4).last().map_or(0, |(last, _)| last)];
    let first = sorted.partition_point(|word| *word < start);
    let mut reduced = String::new();
    sorted[first..].iter().take_while(|word| word.starts_with(start)).any(|word| {
        (*word).clone_into(&mut reduced);
        stems::reduce(&mut reduced);
        reduced == term
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_word_is_found_by_its_stem() {
        for list in [&*CHATTER, &*ORDINARY] {
            assert!(list.is_sorted());
            for word in list.iter().filter(|word| IRREGULAR.get(word).is_none()) {
                assert!(is_listed(list, &stem(word)), "{word}");
            }
        }
        assert_eq!(specificity("fleetup"), Specificity::Name);
    }
}
