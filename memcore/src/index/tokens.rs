//! Splits text into terms: stemmed words without the stop words, identifiers whole and in parts,
//! and CJK characters singly and in pairs.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{stems, words};

/// Identifies the tokeniser's version, covering everything that decides which terms a text has. An
/// index of another version is rebuilt: in memory for a read, and for good by a write.
///
/// Release 1 may share a store whose `Reader::format` is 1, and reads only this version. So a later
/// tokeniser must keep this one for those stores.
pub(super) const TOKENISER: &str = "1 rust-stemmers-1.2.0";

/// The longest term, in bytes. A longer token is taken to be data and is not indexed.
const LONGEST_TERM: usize = 128;
const JOINERS: [char; 4] = ['-', '.', '/', '_'];

pub(crate) fn is_cjk(c: char) -> bool {
    // Thai and Lao are here since they too are written without spaces.
    !c.is_ascii()
        && matches!(c,
            '\u{0e00}'..='\u{0eff}'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{4dbf}'
            | '\u{4e00}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{20000}'..='\u{323af}'
        )
}

pub(super) fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii()
            && !is_cjk(c)
            && (c.is_alphanumeric() || (is_combining_mark(c) && c < '\u{fe00}')))
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{1f300}'..='\u{1f3fa}' | '\u{1f400}'..='\u{1faff}')
}

pub(crate) fn normalised(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() }
}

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
            let (word, after) = rest.split_at(word_length(rest));
            let clitic = clitic(after);
            // `don't` and its like are stop words as a whole.
            if !(word.ends_with(['n', 'N']) && clitic.ends_with(['t', 'T'])) {
                word_terms(word, &mut lowercase, &mut visit);
            }
            word.len() + clitic.len()
        };
        rest = &rest[length..];
    }
}

pub(crate) fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for_each_term(text, |term, _| terms.push(term.to_owned()));
    terms
}

/// Returns the length in bytes of the leading word: letters, and the joiners between them.
fn word_length(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += text[end..].find(|c| !is_letter(c)).unwrap_or(text.len() - end);
        let rest = &text[end..];
        let after = if rest.starts_with('_') {
            Some(rest.trim_start_matches('_'))
        } else {
            rest.strip_prefix(JOINERS)
        };
        match after.filter(|after| after.starts_with(is_letter)) {
            Some(after) => end = text.len() - after.len(),
            None => return end,
        }
    }
}

/// Returns the `'s` or `'ll` that `text` starts with, if any.
fn clitic(text: &str) -> &str {
    let Some(after) = text.strip_prefix(['\'', '’']) else {
        return "";
    };
    let letters = &after[..after.find(|c| !is_letter(c)).unwrap_or(after.len())];
    let is_clitic = ["s", "t", "re", "ve", "ll", "d", "m"]
        .iter()
        .any(|clitic| letters.eq_ignore_ascii_case(clitic));
    if is_clitic { &text[..text.len() - after.len() + letters.len()] } else { "" }
}

fn word_terms(word: &str, lowercase: &mut String, visit: &mut impl FnMut(&str, &str)) {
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

/// Returns the offsets at which a camel-case word splits. For example, `parseHTTPHeader2` splits
/// into `parse`, `HTTP`, `Header` and `2`.
fn camel_case_splits(segment: &str) -> impl Iterator<Item = usize> {
    let bytes = segment.as_bytes();
    (1..bytes.len()).filter(move |&at| {
        let before = bytes[at - 1];
        let here = bytes[at];
        let starts_word = before.is_ascii_lowercase()
            || (before.is_ascii_uppercase()
                && bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase));
        (here.is_ascii_uppercase() && starts_word)
            || (before.is_ascii_digit() != here.is_ascii_digit())
    })
}

fn cjk_terms(run: &str, visit: &mut impl FnMut(&str, &str)) {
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

#[cfg(test)]
mod tests {
    use super::{TOKENISER, terms};

    /// If this fails, stored indexes no longer match what a query looks for. See `docs/format.md`.
    #[test]
    fn the_terms_of_a_text_change_only_with_the_name() {
        let lists = [include_str!("words/stop.txt"), include_str!("words/irregular.txt")].concat();
        let text = "Don't rerun bin/start_fleet.sh or parseHTTPHeader2: generously, \
                    ponies' Café 的部署 ภาษา ｌｉｎｔ 🚀 v1.2";
        let all = lists
            .split_whitespace()
            .map(str::to_owned)
            .chain(terms(text))
            .collect::<Vec<_>>()
            .join(" ");
        assert_eq!(
            (TOKENISER, xxhash_rust::xxh3::xxh3_64(all.as_bytes())),
            ("1 rust-stemmers-1.2.0", 16_726_086_858_349_605_807)
        );
    }

    #[test]
    fn identifiers_are_kept_whole_and_in_parts() {
        assert_eq!(
            terms("bin/start_fleet.sh"),
            ["bin/start-fleet.sh", "start-fleet.sh", "bin", "start", "fleet", "sh"]
        );
        assert_eq!(terms("parseHTTPHeader"), ["parsehttphead", "pars", "http", "header"]);
    }

    #[test]
    fn words_are_folded_and_stop_words_dropped() {
        assert_eq!(terms("Don't: the Café's brokers BROKE."), ["cafe", "broker", "break"]);
        assert_eq!(terms("ｌｉｎｔ的脚本🚀"), ["lint", "脚", "脚本", "本", "🚀"]);
    }
}
