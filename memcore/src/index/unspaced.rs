//! Scripts that put no spaces between words. Their text is indexed as characters and pairs of them.

use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use super::tokens::is_cjk;
use super::words;

pub(crate) fn is_unspaced(c: char) -> bool {
    // The two ranges are Burmese and Khmer.
    (is_cjk(c) || matches!(c, '々' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'))
        && (c.is_alphanumeric() || is_combining_mark(c))
}

/// Splits a run at the particles, which are not indexed.
pub(crate) fn stretches(run: &str) -> impl Iterator<Item = &str> {
    run.split(words::is_cjk_particle).filter(|stretch| !stretch.is_empty())
}

/// Returns the offset of each character as a reader sees it, with its marks, and then of the end.
pub(crate) fn boundaries(text: &str) -> Vec<usize> {
    text.grapheme_indices(true).map(|(at, _)| at).chain([text.len()]).collect()
}

pub(crate) fn pairs(text: &str) -> Vec<&str> {
    boundaries(text).windows(3).map(|ends| &text[ends[0]..ends[2]]).collect()
}

pub(crate) fn for_each_term(run: &str, mut visit: impl FnMut(&str)) {
    for stretch in stretches(run) {
        let mut previous = None;
        for (start, character) in stretch.grapheme_indices(true) {
            if let Some(from) = previous.replace(start) {
                visit(&stretch[from..start + character.len()]);
            }
            visit(character);
        }
    }
}
