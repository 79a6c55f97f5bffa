//! Splitting a long text into the passages by which it is matched and quoted.

use super::tokens::{is_cjk, is_letter};
use crate::model::frontmatter;

/// A passage ends at the first line break after this many words.
const WORDS: usize = 140;
/// A longer one is cut within its line.
const MOST_WORDS: usize = 3 * WORDS;

/// The passages of the text after its frontmatter. There is always at least one.
pub(crate) fn split(text: &str) -> Vec<&str> {
    let body = frontmatter::body(text);
    let mut starts = vec![0];
    let (mut words, mut in_word) = (0, false);
    for (at, c) in body.char_indices() {
        let was_in_word = std::mem::replace(&mut in_word, is_letter(c));
        words += usize::from(is_cjk(c) || (in_word && !was_in_word));
        if (c == '\n' && words >= WORDS) || (!in_word && words >= MOST_WORDS) {
            starts.push(at + c.len_utf8());
            words = 0;
        }
    }
    if starts.len() > 1 && words < WORDS / 2 {
        starts.pop();
    }
    let ends = starts.iter().copied().skip(1).chain([body.len()]);
    starts.iter().zip(ends).map(|(start, end)| &body[*start..end]).collect()
}
