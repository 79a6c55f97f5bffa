//! A cache of the stems of recent words, shared by all threads. Stemming is most of the cost of
//! tokenising a text, and words repeat.
//!
//! A slot holds a word and its stem in one atomic value. So there is no lock that a fork could
//! leave held, and a cache hit never returns the stem of another word.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::words;

const SLOT_BITS: u32 = 17;
const LETTER_BITS: u32 = 5;
/// A slot stores the last 11 letters of a word. The slot's index determines three more.
const STORED_BITS: u32 = 11 * LETTER_BITS;
const LONGEST_WORD: usize = 14;
/// The cache is bypassed for this many words. For a process that reads only a prompt or two,
/// touching the table's pages costs more than it saves.
const WORDS_BEFORE_CACHING: usize = 1000;

/// The cache. From the low bits up, a slot holds the word's last letters, a letter to append to the
/// stem, and the number of the word's letters that the stem keeps.
static SLOTS: [AtomicU64; 1 << SLOT_BITS] = [const { AtomicU64::new(0) }; 1 << SLOT_BITS];
static WORDS_SEEN: AtomicUsize = AtomicUsize::new(0);

/// Returns the code of a lower-case ASCII letter, starting from 1 for `a`.
fn code(letter: u8) -> Option<u64> {
    letter.is_ascii_lowercase().then(|| u64::from(letter - b'a' + 1))
}

/// Returns the word's slot and the letters to store there, or `None` if the word is not to be
/// cached.
fn slot_of(word: &str) -> Option<(&'static AtomicU64, u64)> {
    if !(1..=LONGEST_WORD).contains(&word.len()) {
        return None;
    }
    if WORDS_SEEN.load(Relaxed) < WORDS_BEFORE_CACHING {
        WORDS_SEEN.fetch_add(1, Relaxed);
        return None;
    }
    let letters = word
        .bytes()
        .try_fold(0u128, |all, letter| Some(all << LETTER_BITS | u128::from(code(letter)?)))?;
    let implied = (letters >> STORED_BITS) as u64;
    let stored = letters as u64 % (1 << STORED_BITS);
    let spread = stored.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS);
    Some((&SLOTS[(spread ^ implied) as usize], stored))
}

/// Encodes `stem` as a prefix of `word` plus at most one letter. Nearly every stem has that form;
/// the rest give `None`.
fn encode_stem(word: &str, stem: &str) -> Option<u64> {
    let kept = word.bytes().zip(stem.bytes()).take_while(|(one, other)| one == other).count();
    let added = match stem.as_bytes()[kept..] {
        [] => 0,
        [letter] => code(letter)?,
        _ => return None,
    };
    Some((kept as u64) << LETTER_BITS | added)
}

/// Replaces a word in lower case by its stem.
pub(super) fn reduce(word: &mut String) {
    let slot = slot_of(word);
    match slot.map(|(slot, stored)| (slot.load(Relaxed), stored)) {
        Some((held, stored)) if held % (1 << STORED_BITS) == stored => {
            let change = held >> STORED_BITS;
            word.truncate((change >> LETTER_BITS) as usize);
            word.extend(
                (change % (1 << LETTER_BITS))
                    .checked_sub(1)
                    .map(|letter| char::from(b'a' + letter as u8)),
            );
        }
        _ => {
            let stem = words::stem(word).into_owned();
            if let Some(((slot, stored), change)) = slot.zip(encode_stem(word, &stem)) {
                slot.store(change << STORED_BITS | stored, Relaxed);
            }
            word.clone_from(&stem);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_is_the_same_whether_or_not_it_was_kept() {
        // Some of these end in the same eleven letters.
        let odd = "internationalisations sixteen16letters broke happy dying straße 部署 a \
                   zzzzzzzzzzzzzz generalising ungeneralising overgeneralising eneralising";
        let all: Vec<_> =
            include_str!("words/ordinary.txt").split_whitespace().chain(odd.split(' ')).collect();
        for word in all.repeat(3) {
            let mut reduced = word.to_owned();
            reduce(&mut reduced);
            assert_eq!(reduced, words::stem(word));
        }
        assert!(SLOTS.iter().filter(|slot| slot.load(Relaxed) != 0).count() > all.len() / 2);
    }
}
