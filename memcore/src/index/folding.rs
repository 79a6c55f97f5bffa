//! Removes the differences in spelling that a reader overlooks. The build script shares this file.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// Returns whether the word starts with a Latin letter or a digit.
pub(crate) fn is_latin(word: &str) -> bool {
    word.starts_with(|c| matches!(c, ..'\u{2b0}' | '\u{1e00}'..='\u{1eff}'))
}

/// Returns the word without its case, its accents and its optional vowel marks.
pub(crate) fn fold(word: &str) -> String {
    let mut folded = String::with_capacity(word.len());
    for c in word.chars().default_case_fold().nfkd() {
        match c {
            // The Russian stemmer needs `й`, which is a letter of its own.
            '\u{306}' if folded.ends_with('и') => folded.push(c),
            '\u{300}'..='\u{36f}' => {}
            // Hebrew's points, then Arabic's vowel marks and the stroke that stretches a word.
            '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{640}' => {}
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            // Unicode does not take these apart, but writers put one for the other.
            'ı' => folded.push('i'),
            'ł' => folded.push('l'),
            'ø' => folded.push('o'),
            'đ' => folded.push('d'),
            'і' => folded.push('и'),
            'є' => folded.push('е'),
            'ٱ' => folded.push('ا'),
            'ى' | 'ی' => folded.push('ي'),
            'ک' => folded.push('ك'),
            _ => folded.push(c),
        }
    }
    if folded.is_ascii() { folded } else { folded.nfc().collect() }
}

/// Returns the word as the list of fillers spells it. A Latin word keeps its accents there, since
/// so many languages share the alphabet.
pub(crate) fn listed_form(word: &str) -> String {
    if is_latin(word) { word.to_lowercase().replace('\u{307}', "") } else { fold(word) }
}
