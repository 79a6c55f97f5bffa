//! Edits, each with texts that assert what it took back (`+`) and texts that do not (`-`).

use super::{retracted, statements};

fn relapses(old: &str, new: &str, text: &str) -> bool {
    let sentences = statements(text);
    retracted(old, new).iter().any(|claim| {
        let is_found = |it: &super::Sentence| claim.pairs().iter().any(|(first, _)| it.has(*first));
        sentences
            .iter()
            .any(|it| claim.is_asserted_by(it) && claim.outline.fits(it) && is_found(it))
    })
}

#[test]
fn a_text_relapses_if_it_asserts_what_an_edit_took_back() {
    let mut wrong = Vec::new();
    for case in include_str!("cases.txt").split("\n\n") {
        let mut lines = case.lines().map(|line| line.replace('¶', "\n"));
        let edit = lines.next().unwrap();
        let (old, new) = edit.split_once(" =>").unwrap();
        for line in lines {
            let (sign, text) = line.split_at(2);
            if relapses(old, new.trim(), text) != (sign == "+ ") {
                wrong.push(format!("{edit}\n{line}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn no_text_makes_the_reader_panic() {
    let pieces: Vec<_> =
        "not|non-|v|1,000|2.|İ|ß|不|三|ない|กา|é|\\n|\n|. |'t|%|-|_|/|~~|```|a| |, |port|？|㍿"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || -> String {
        (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    };
    let found = (0..3000).map(|_| (text(), text())).filter(|(old, new)| relapses(old, new, old));
    assert!(found.count() > 0);
}
