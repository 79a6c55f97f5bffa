//! Each thread's recent stems. Stemming is most of the cost of reading a text, and words repeat.

use std::cell::RefCell;

use xxhash_rust::xxh3::xxh3_64;

use super::words;

const SLOTS: usize = 1 << 14;
const LONGEST_WORD: usize = 16;
/// A process that reads only a prompt or two is better off without the table.
const WORDS_BEFORE_KEEPING: usize = 1000;

/// Padded with zeros, which no word has.
type Word = [u8; LONGEST_WORD];

#[derive(Default)]
struct Recent {
    words_seen: usize,
    slots: Vec<[Word; 2]>,
}

thread_local! {
    static RECENT: RefCell<Recent> = RefCell::default();
}

fn padded(word: &str) -> Option<Word> {
    let mut padded = Word::default();
    padded.get_mut(..word.len())?.copy_from_slice(word.as_bytes());
    Some(padded)
}

impl Recent {
    /// `None`, with the word as it was, if it is not one to keep.
    fn reduce(&mut self, word: &mut String) -> Option<()> {
        self.words_seen += 1;
        if self.words_seen == WORDS_BEFORE_KEEPING {
            self.slots = vec![Default::default(); SLOTS];
        }
        let key = padded(word)?;
        let slot = self.slots.get_mut(xxh3_64(&key) as usize % SLOTS)?;
        if slot[0] != key {
            *slot = [key, padded(&words::stem(word))?];
        }
        word.replace_range(.., str::from_utf8(slot[1].split(|byte| *byte == 0).next()?).ok()?);
        Some(())
    }
}

/// Replaces a word in lower case by its stem.
pub(super) fn reduce(word: &mut String) {
    if RECENT.try_with(|recent| recent.borrow_mut().reduce(word)).ok().flatten().is_none() {
        *word = words::stem(word).into_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_is_the_same_whether_or_not_it_was_kept() {
        let odd = "internationalisations sixteen16letters brokers broke straße 部署";
        let all: Vec<_> = include_str!("words/ordinary.txt").split_whitespace().chain(odd.split(' ')).collect();
        for word in all.repeat(3) {
            let mut reduced = word.to_owned();
            reduce(&mut reduced);
            assert_eq!(reduced, words::stem(word));
        }
        assert!(RECENT.with_borrow(|recent| !recent.slots.is_empty()));
    }
}
