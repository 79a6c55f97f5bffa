//! Hash tables of words, made when the crate is built. The build script shares this file.
//!
//! The hook is a new process at every call. These tables are searched where they lie and hold no
//! pointers, so they cost it neither relocations nor time to build.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};

pub(crate) struct WordTable<'a> {
    /// Sorted lines, each a word, a space and the word's value.
    pub(crate) lines: &'a str,
    /// Each is 0, or one more than the offset of a line. Their number is a power of two, and at
    /// least one is 0.
    pub(crate) slots: &'a [[u8; 4]],
}

impl<'a> WordTable<'a> {
    /// Returns the position of the word's slot, and the lines from its value on. If the table lacks
    /// the word, the slot is the empty one that it would take.
    pub(crate) fn find(&self, word: &str) -> (usize, Option<&'a str>) {
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut slot = (word.bytes().fold(0, mix) >> 32) as usize;
        loop {
            slot &= self.slots.len() - 1;
            let Some(start) = (u32::from_le_bytes(self.slots[slot]) as usize).checked_sub(1) else {
                return (slot, None);
            };
            // Most other words differ in length, which one byte shows.
            let end = start + word.len();
            if let Some([listed @ .., b' ']) = self.lines.as_bytes().get(start..=end)
                && listed == word.as_bytes()
                && listed.iter().all(|byte| *byte != b' ')
            {
                return (slot, Some(&self.lines[end + 1..]));
            }
            slot += 1;
        }
    }
}

/// Returns the stem of an English word in lower case, if it is not an irregular form.
pub(crate) fn regular_stem(word: &str) -> Cow<'_, str> {
    if word.len() < 3 || !word.ends_with(|c: char| c.is_ascii_alphabetic()) {
        word.into()
    } else {
        Stemmer::create(Algorithm::English).stem(word)
    }
}
