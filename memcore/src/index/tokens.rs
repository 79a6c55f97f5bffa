//! Splits text into terms: stemmed words without the English stop words, identifiers whole and in
//! parts, and the characters of unspaced scripts singly and in pairs.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::folding::{fold, is_latin};
use super::unspaced::{self, is_unspaced};
use super::{languages, stems, words};

/// The longest term, in bytes. A longer token is taken to be data and is not indexed.
pub(super) const LONGEST_TERM: usize = 128;
pub(super) const JOINERS: [char; 4] = ['-', '.', '/', '_'];
/// After one of these words, `Will` is a verb.
const SUBJECTS: [&str; 20] = [
    "i", "you", "he", "she", "it", "we", "they", "this", "that", "these", "those", "there", "the",
    "a", "an", "my", "our", "be", "do", "not",
];

pub(crate) enum Token<'a> {
    /// A term, and the word that it came from.
    Term { term: &'a str, word: &'a str, role: Role },
    /// Text in a script that has no spaces.
    Run(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Word,
    /// An identifier, a path or a version.
    Whole,
    /// A part of one.
    Part,
    /// A stop word whose capitals make it a name: `IT`, `Will`. Its term keeps them.
    Capitalised,
}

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

fn is_spaced_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || (is_letter(c) && !is_unspaced(c))
}

pub(super) fn is_emoji(c: char) -> bool {
    matches!(c, '\u{1f300}'..='\u{1f3fa}' | '\u{1f400}'..='\u{1faff}')
}

pub(crate) fn normalised(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() }
}

/// Calls `visit` with each token of a normalised text. A word's first term is its most specific.
pub(crate) fn for_each_token(text: &str, mut visit: impl FnMut(Token<'_>)) {
    let mut rest = text;
    let mut buffer = String::new();
    while let Some(start) = rest.find(|c| is_letter(c) || is_unspaced(c) || is_emoji(c)) {
        rest = &rest[start..];
        let length = if rest.starts_with(is_unspaced) {
            let run = &rest[..rest.find(|c| !is_unspaced(c)).unwrap_or(rest.len())];
            visit(Token::Run(run));
            run.len()
        } else if let Some(emoji) = rest.chars().next().filter(|c| is_emoji(*c)) {
            let word = &rest[..emoji.len_utf8()];
            visit(Token::Term { term: word, word, role: Role::Word });
            word.len()
        } else {
            let (word, after) = rest.split_at(word_length(rest, is_spaced_letter));
            let clitic = clitic(after, is_spaced_letter);
            let mut emit = |term: &str, word: &str, role| visit(Token::Term { term, word, role });
            let signed = signed(rest, word);
            if let Some(signed) = signed {
                emit(&signed.to_lowercase(), signed, Role::Whole);
            }
            // `don't` and its like are stop words as a whole, and `C++` is not `C`.
            let is_spent = (word.ends_with(['n', 'N']) && clitic.ends_with(['t', 'T']))
                || (signed.is_some() && word.len() == 1);
            if is_capitalised_name(&text[..text.len() - rest.len()], word, after) && !is_spent {
                emit(word, word, Role::Capitalised);
            } else if !is_spent {
                word_terms(word, &mut buffer, &mut emit);
            }
            word.len() + clitic.len()
        };
        rest = &rest[length..];
    }
}

/// Returns each word's own terms, without the further forms by which it is found.
pub(crate) fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for_each_token(&normalised(text), |token| match token {
        Token::Term { term, .. } => terms.push(term.to_owned()),
        Token::Run(run) => unspaced::for_each_term(run, |term| terms.push(term.to_owned())),
    });
    terms
}

/// Returns the length in bytes of the leading word: letters, and the joiners between them.
pub(super) fn word_length(text: &str, is_letter: impl Fn(char) -> bool + Copy) -> usize {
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
pub(super) fn clitic(text: &str, is_letter: impl Fn(char) -> bool) -> &str {
    let Some(after) = text.strip_prefix(['\'', '’']) else {
        return "";
    };
    let letters = &after[..after.find(|c| !is_letter(c)).unwrap_or(after.len())];
    let is_clitic = ["s", "t", "re", "ve", "ll", "d", "m"]
        .iter()
        .any(|clitic| letters.eq_ignore_ascii_case(clitic));
    if is_clitic { &text[..text.len() - after.len() + letters.len()] } else { "" }
}

/// Returns the name that ends `word` together with the signs after it, as in `C++` or `F#`.
/// `text` starts with the word.
fn signed<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let after = &text[word.len()..];
    let sign = ["++", "#"].into_iter().find(|sign| after.starts_with(sign))?;
    let name = word.rsplit(JOINERS).next()?;
    let longest = if sign == "#" { 1 } else { LONGEST_TERM };
    (name.len() <= longest && name.bytes().all(|byte| byte.is_ascii_alphabetic()))
        .then(|| &text[word.len() - name.len()..word.len() + sign.len()])
}

/// Returns whether the word is spelled like a stop word, and yet may be a name.
fn is_capitalised_name(before: &str, word: &str, after: &str) -> bool {
    let [b'A'..=b'Z', second, ..] = word.as_bytes() else { return false };
    if !words::is_stop_word(&word.to_ascii_lowercase()) {
        return false;
    }
    let is_inside_sentence =
        before.strip_suffix(' ').is_some_and(|before| before.ends_with(char::is_lowercase));
    let is_person = || {
        let next = after.trim_start_matches(' ').split(|c: char| !c.is_alphabetic()).next();
        let next = next.unwrap_or_default();
        let end = after.chars().take(200).find(|c| matches!(c, '.' | '?' | '!' | '\n'));
        next.is_empty()
            || (end != Some('?') && !SUBJECTS.iter().any(|it| it.eq_ignore_ascii_case(next)))
    };
    second.is_ascii_uppercase() || is_inside_sentence || (word == "Will" && is_person())
}

/// Returns whether the word is numbers parted by dots, with or without a `v`.
pub(crate) fn is_version(word: &str) -> bool {
    let numbers = word.strip_prefix(['v', 'V']).unwrap_or(word);
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    numbers.split('.').all(is_number) && numbers.contains('.')
}

/// Returns the term of a plain word, even if it is a stop word.
pub(super) fn reduced(word: &str) -> String {
    let mut term = String::new();
    fold_into(word, &mut term);
    stem(&mut term);
    term
}

fn fold_into(word: &str, folded: &mut String) {
    if word.is_ascii() {
        word.clone_into(folded);
        folded.make_ascii_lowercase();
    } else {
        *folded = fold(word);
    }
}

fn stem(folded: &mut String) {
    if is_latin(folded) {
        stems::reduce(folded);
    } else {
        *folded = languages::stem_by_script(folded);
    }
}

fn plain_term(word: &str, role: Role, term: &mut String, visit: &mut dyn FnMut(&str, &str, Role)) {
    fold_into(word, term);
    // An accent makes another word of a stop word: `thé`.
    let is_stop_word = word.is_ascii() && words::is_stop_word(term);
    if !term.is_empty() && !is_stop_word && (word.len() > 1 || role != Role::Part) {
        stem(term);
        visit(term, word, role);
    }
}

fn word_terms(word: &str, buffer: &mut String, visit: &mut dyn FnMut(&str, &str, Role)) {
    // Fast path: most words are lower-case ASCII, and need no splitting.
    if word.len() <= LONGEST_TERM && word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return plain_term(word, Role::Word, buffer, visit);
    }
    let files = word.contains('/').then(|| word.split('/')).into_iter().flatten();
    for whole in [word]
        .into_iter()
        .chain(files)
        .filter(|whole| whole.contains(JOINERS) && whole.len() <= LONGEST_TERM)
    {
        if is_version(whole) {
            visit(whole.trim_start_matches(['v', 'V']), whole, Role::Whole);
            continue;
        }
        fold_into(whole, buffer);
        visit(&buffer.replace('_', "-"), whole, Role::Whole);
        if !whole.contains('/') {
            let numbers = whole.split(|c: char| !c.is_ascii_digit() && c != '.');
            for version in numbers.map(|it| it.trim_matches('.')).filter(|it| is_version(it)) {
                visit(version, version, Role::Part);
            }
        }
    }
    for segment in word.split(JOINERS).filter(|segment| (1..=LONGEST_TERM).contains(&segment.len()))
    {
        let mut splits = camel_case_splits(segment).peekable();
        let role = match splits.peek() {
            _ if segment.len() < word.len() => Role::Part,
            Some(_) => Role::Whole,
            None => Role::Word,
        };
        plain_term(segment, role, buffer, visit);
        let mut start = 0;
        for end in splits {
            plain_term(&segment[start..end], Role::Part, buffer, visit);
            start = end;
        }
        if start > 0 {
            plain_term(&segment[start..], Role::Part, buffer, visit);
        }
    }
}

/// Returns the offsets at which a camel-case word splits. For example, `parseHTTPHeader2` splits
/// into `parse`, `HTTP`, `Header` and `2`.
pub(super) fn camel_case_splits(segment: &str) -> impl Iterator<Item = usize> {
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

#[cfg(test)]
mod tests {
    use super::terms;

    #[test]
    fn a_stop_word_is_kept_where_its_capitals_make_it_a_name() {
        assert_eq!(terms("Will leads IT in the US"), ["Will", "lead", "IT", "US"]);
        assert_eq!(terms("It will help us. Will it? Will brokers?"), ["help", "broker"]);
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
