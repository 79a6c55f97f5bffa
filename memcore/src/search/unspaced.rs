//! The terms of a query in a script that puts no spaces between words.

use super::terms::{Forms, QueryTerm, Terms};
use crate::index::languages::{Language, starts_filler};
use crate::index::unspaced::{self, boundaries, pairs, stretches};
use crate::index::words::{self, Specificity};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Han,
    Hiragana,
    Katakana,
    Hangul,
    /// Thai, Lao, Khmer or Burmese, where a character is a sound and means nothing alone.
    Alphabet,
}

impl Script {
    fn of(text: &str) -> Self {
        match text.chars().next() {
            Some(..'\u{3000}') => Self::Alphabet,
            Some('\u{3040}'..='\u{309f}') => Self::Hiragana,
            Some('\u{30a0}'..='\u{30ff}') => Self::Katakana,
            Some('\u{ac00}'..='\u{d7af}') => Self::Hangul,
            _ => Self::Han,
        }
    }
}

fn is_filler(word: &str) -> bool {
    Language::Unknown.has_filler(word) || words::specificity(word) == Specificity::Generic
}

/// Adds every character and every pair, so that any word is found wherever it starts.
pub(super) fn add_characters(run: &str, terms: &mut Terms) {
    unspaced::for_each_term(run, |term| {
        let is_single = boundaries(term).len() == 2;
        let is_grammar = term.chars().all(|c| matches!(c, '\u{3040}'..='\u{309f}'));
        if is_single && !matches!(Script::of(term), Script::Han | Script::Hangul) {
            terms.add_spare(term, term);
        } else {
            let specificity =
                if is_grammar { Specificity::Generic } else { words::specificity(term) };
            terms.add(QueryTerm::new(term, term, specificity));
        }
    });
}

/// Adds the likely words, so that each is worth about one everyday word however long it is.
pub(super) fn add_words(run: &str, terms: &mut Terms) {
    let is_japanese = run.contains(|c| matches!(c, '\u{3040}'..='\u{30ff}'));
    let mut rest = run;
    while !rest.is_empty() {
        let script = Script::of(rest);
        let end =
            rest.char_indices().map(|(at, _)| at).find(|at| Script::of(&rest[*at..]) != script);
        let text;
        (text, rest) = rest.split_at(end.unwrap_or(rest.len()));
        match script {
            // Japanese writes its grammar in hiragana, and a borrowed word in katakana.
            Script::Hiragana => {}
            Script::Katakana if is_filler(text) => {}
            Script::Katakana => add(text.trim_matches('ー'), Specificity::Ordinary, terms),
            // Korean has spaces, but a word's particles and endings follow it without one.
            Script::Hangul => {
                let stem = &text[..boundaries(text).get(2).copied().unwrap_or(text.len())];
                if !is_filler(text) && !is_filler(stem) {
                    add(stem, Specificity::Ordinary, terms);
                }
            }
            Script::Han if is_japanese => between_fillers(text).for_each(|it| add_han(it, terms)),
            Script::Han => between_fillers(text).for_each(|it| add_chinese(it, terms)),
            Script::Alphabet => between_fillers(text).for_each(|it| add_sounds(it, terms)),
        }
    }
}

/// Returns what is left of the text without its fillers. A filler of one character is left in,
/// because it is as often a part of a word.
fn between_fillers(text: &str) -> impl Iterator<Item = &str> {
    let ends = boundaries(text);
    let (mut kept, mut start, mut at) = (Vec::new(), 0, 0);
    while at + 1 < ends.len() {
        let up_to = |last: usize| &text[ends[at]..ends[last]];
        let lasts = (at + 2..ends.len())
            .take_while(|last| *last == at + 2 || starts_filler(up_to(*last - 1)));
        match lasts.filter(|last| is_filler(up_to(*last))).last() {
            Some(last) => {
                kept.push(&text[start..ends[at]]);
                (start, at) = (ends[last], last);
            }
            None => at += 1,
        }
    }
    kept.into_iter().chain([&text[start..]]).flat_map(stretches)
}

/// Nothing marks where a Chinese word ends, and many are one character. So each character backs up
/// a match, though characters alone never make one.
fn add_chinese(stretch: &str, terms: &mut Terms) {
    add_han(stretch, terms);
    for ends in boundaries(stretch).windows(2) {
        add(&stretch[ends[0]..ends[1]], Specificity::Generic, terms);
    }
}

/// Most words have two characters. So two or four are likely one word or two, and in any other
/// stretch about every second pair is a word.
fn add_han(stretch: &str, terms: &mut Terms) {
    match pairs(stretch)[..] {
        [] => add(stretch, Specificity::Generic, terms),
        [word] => add(word, Specificity::Ordinary, terms),
        [first, across, second] => {
            add(first, Specificity::Ordinary, terms);
            add(across, Specificity::Generic, terms);
            add(second, Specificity::Ordinary, terms);
        }
        ref pairs => pairs.iter().for_each(|pair| add(pair, Specificity::Bigram, terms)),
    }
}

/// Two sounds meet by chance in any text, so they are taken three at a time.
fn add_sounds(stretch: &str, terms: &mut Terms) {
    let ends = boundaries(stretch);
    match ends.len() - 1 {
        ..=1 => {}
        2 => add(stretch, Specificity::Generic, terms),
        3 | 4 => add(stretch, Specificity::Ordinary, terms),
        _ => (ends.windows(4).step_by(2))
            .for_each(|ends| add(&stretch[ends[0]..ends[3]], Specificity::Bigram, terms)),
    }
}

fn add(word: &str, specificity: Specificity, terms: &mut Terms) {
    let term = QueryTerm::new(word, word, specificity);
    match pairs(word)[..] {
        _ if word.is_empty() => {}
        [] => terms.add(QueryTerm { specificity: Specificity::Generic, ..term }),
        [_] => terms.add(term),
        ref pairs => {
            let forms = Forms::All(pairs.iter().map(|pair| (*pair).to_owned()).collect());
            terms.add(QueryTerm { forms, ..term });
        }
    }
}
