//! The tokeniser of release 1, for the stores that still have format 1. Its terms never change.

use unicode_normalization::UnicodeNormalization;

use super::tokens::{
    JOINERS, LONGEST_TERM, camel_case_splits, clitic, is_cjk, is_emoji, is_letter, normalised,
    word_length,
};
use super::{stems, words};

/// Calls `visit` with each term, and the word that it came from. A word's first term is its
/// most specific.
pub(crate) fn for_each_term(text: &str, mut visit: impl FnMut(&str, &str)) {
    let text = normalised(text);
    let mut rest = &*text;
    let mut lowercase = String::new();
    while let Some(start) = rest.find(|c| is_letter(c) || is_cjk(c) || is_emoji(c)) {
        rest = &rest[start..];
        let length = if rest.starts_with(is_cjk) {
            let run = &rest[..rest.find(|c| !is_cjk(c)).unwrap_or(rest.len())];
            cjk_terms(run, &mut visit);
            run.len()
        } else if let Some(emoji) = rest.chars().next().filter(|c| is_emoji(*c)) {
            visit(&rest[..emoji.len_utf8()], &rest[..emoji.len_utf8()]);
            emoji.len_utf8()
        } else {
            let (word, after) = rest.split_at(word_length(rest, is_letter));
            let clitic = clitic(after, is_letter);
            // `don't` and its like are stop words as a whole.
            if !(word.ends_with(['n', 'N']) && clitic.ends_with(['t', 'T'])) {
                word_terms(word, &mut lowercase, &mut visit);
            }
            word.len() + clitic.len()
        };
        rest = &rest[length..];
    }
}

fn word_terms(word: &str, lowercase: &mut String, visit: &mut dyn FnMut(&str, &str)) {
    // Fast path: most words are lower-case ASCII, and need no splitting or case folding.
    if word.len() <= LONGEST_TERM && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        if !words::is_stop_word(word) {
            word.clone_into(lowercase);
            stems::reduce(lowercase);
            visit(lowercase, word);
        }
        return;
    }
    let files = word.contains('/').then(|| word.split('/')).into_iter().flatten();
    for whole in [word]
        .into_iter()
        .chain(files)
        .filter(|whole| whole.contains(JOINERS) && whole.len() <= LONGEST_TERM)
    {
        visit(&whole.to_lowercase().replace('_', "-"), whole);
    }
    for segment in word.split(JOINERS).filter(|segment| (1..=LONGEST_TERM).contains(&segment.len()))
    {
        let mut plain = |part: &str| {
            lowercase.clear();
            if part.is_ascii() {
                lowercase.push_str(part);
                lowercase.make_ascii_lowercase();
            } else {
                lowercase.extend(
                    part.to_lowercase().nfd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}')),
                );
            }
            if (part.len() > 1 || part.len() == word.len()) && !words::is_stop_word(lowercase) {
                stems::reduce(lowercase);
                visit(lowercase, part);
            }
        };
        plain(segment);
        let mut start = 0;
        for end in camel_case_splits(segment) {
            plain(&segment[start..end]);
            start = end;
        }
        if start > 0 {
            plain(&segment[start..]);
        }
    }
}

fn cjk_terms(run: &str, visit: &mut dyn FnMut(&str, &str)) {
    for stretch in run.split(words::is_cjk_particle) {
        let mut previous = None;
        for (start, c) in stretch.char_indices() {
            let end = start + c.len_utf8();
            for term in
                previous.replace(start).into_iter().chain([start]).map(|from| &stretch[from..end])
            {
                visit(term, term);
            }
        }
    }
}
