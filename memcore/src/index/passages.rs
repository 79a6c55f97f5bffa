//! Splitting a long text into the passages by which it is matched and quoted.

use super::tokens::{is_cjk, is_letter};
use crate::model::{frontmatter, limits};

/// A passage ends at the first line break after this many words.
const WORDS: usize = 140;
/// A passage that reaches this many words is cut without waiting for a line break.
const MOST_WORDS: usize = 3 * WORDS;
/// A passage with few words is cut between words after this many bytes, or within a word after
/// twice as many.
const BYTES: usize = limits::PASSAGE_BYTES / 2 - 4;

/// Returns true if `body` is clearly a single passage. This is a fast path: most notes are short,
/// and the compiler vectorises this word count.
fn is_clearly_one_passage(body: &str) -> bool {
    let is_start = |(before, byte): (&u8, &u8)| {
        u16::from(!before.is_ascii_alphanumeric() & byte.is_ascii_alphanumeric())
    };
    let (bytes, rest) = (body.as_bytes(), body.as_bytes().get(1..).unwrap_or_default());
    body.len() < BYTES
        && body.is_ascii()
        && 1 + usize::from(bytes.iter().zip(rest).map(is_start).sum::<u16>()) < WORDS + WORDS / 2
}

/// Returns the passages of the text after its frontmatter. There is always at least one.
pub(crate) fn split(text: &str) -> Vec<&str> {
    split_body(frontmatter::body(text))
}

/// Returns the passages of a record's body. There is always at least one.
pub(crate) fn split_body(body: &str) -> Vec<&str> {
    if is_clearly_one_passage(body) {
        return vec![body];
    }
    let mut starts = vec![0];
    let mut start = 0;
    let mut words = 0;
    let mut in_word = false;
    for (at, c) in body.char_indices() {
        let was_in_word = std::mem::replace(&mut in_word, is_letter(c));
        words += usize::from(is_cjk(c) || (in_word && !was_in_word));
        let end = at + c.len_utf8();
        let bytes = at - start;
        let is_full = words >= MOST_WORDS || bytes >= BYTES;
        if (c == '\n' && words >= WORDS) || (!in_word && is_full) || bytes >= 2 * BYTES {
            starts.push(end);
            (start, words) = (end, 0);
        }
    }
    if let [.., previous, _] = starts[..]
        && words < WORDS / 2
        && body.len() - previous <= limits::PASSAGE_BYTES
    {
        starts.pop();
    }
    let ends = starts.iter().copied().skip(1).chain([body.len()]);
    starts.iter().zip(ends).map(|(start, end)| &body[*start..end]).collect()
}
