//! How two texts differ, as runs of text for a template to escape.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, DiffTag};

use super::parts::clip;

/// After this a diff is still correct, but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(50);
/// In a text of no more words, marks are easy to read even if they are many.
const SHORT_WORDS: usize = 60;
const CONTEXT_LINES: usize = 1;
const MOST_BLOCKS: usize = 40;
const BLOCK_BYTES: usize = 4000;

#[derive(Debug, PartialEq)]
pub struct Run {
    pub text: String,
    /// Whether the other text lacks it.
    pub differs: bool,
}

/// Some lines of a diff. The kind is `same`, `removed`, `added` or `gap`.
pub struct Block {
    pub kind: &'static str,
    pub runs: Vec<Run>,
}

pub fn plain(text: &str) -> Vec<Run> {
    vec![Run { text: text.to_owned(), differs: false }]
}

fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    // `capture_diff_slices` would compile every algorithm into the command.
    let mut changes = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + PATIENCE);
    let Ok(()) = myers::diff_deadline(&mut changes, old, 0..old.len(), new, 0..new.len(), deadline);
    changes.into_inner().into_inner().into_ops()
}

/// Returns both texts, with the words that only one has marked. Where most words differ, marks
/// would say nothing, so there are none.
pub fn words(old: &str, new: &str) -> [Vec<Run>; 2] {
    let words = [old, new].map(|it| it.split_inclusive(char::is_whitespace).collect::<Vec<_>>());
    let [left, right] =
        words.each_ref().map(|it| it.iter().map(|it| it.trim()).collect::<Vec<_>>());
    let (fewer, more) = if left.len() < right.len() { (&left, &right) } else { (&right, &left) };
    let pairs: HashSet<_> = more.windows(2).collect();
    let shared = fewer.windows(2).filter(|pair| pairs.contains(pair)).count();
    let is_short = more.len() <= SHORT_WORDS;
    if shared * if is_short { 4 } else { 2 } + 1 < fewer.len() {
        return [plain(old), plain(new)];
    }
    let mut sides = [Vec::new(), Vec::new()];
    for operation in operations(&left, &right) {
        let (tag, of_old, of_new) = operation.as_tag_tuple();
        for ((runs, words), range) in sides.iter_mut().zip(&words).zip([of_old, of_new]) {
            let text = words[range].concat();
            let (marked, rest) = text.split_at(match tag {
                DiffTag::Equal => 0,
                _ => text.trim_end().len(),
            });
            let both = [(marked, true), (rest, false)].into_iter().filter(|it| !it.0.is_empty());
            runs.extend(both.map(|(text, differs)| Run { text: text.to_owned(), differs }));
        }
    }
    sides
}

/// Returns the lines that changed with those around them. A gap stands for what is left out.
pub fn lines(old: &str, new: &str) -> Vec<Block> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let gap = || Block { kind: "gap", runs: Vec::new() };
    let mut blocks = Vec::new();
    for group in similar::group_diff_ops(operations(&old, &new), CONTEXT_LINES) {
        blocks.extend((!blocks.is_empty()).then(gap));
        for (tag, of_old, of_new) in group.iter().map(DiffOp::as_tag_tuple) {
            if blocks.len() >= MOST_BLOCKS {
                blocks.push(gap());
                return blocks;
            }
            let has_lines = [!of_old.is_empty(), !of_new.is_empty()];
            let [before, after] = [&old[of_old], &new[of_new]].map(|lines| {
                let text = lines.join("\n");
                let shown = clip(&text, BLOCK_BYTES);
                format!("{shown}{}", if shown.len() < text.len() { " …" } else { "" })
            });
            if tag == DiffTag::Equal {
                let has_words = !before.trim().is_empty();
                blocks.extend(has_words.then(|| Block { kind: "same", runs: plain(&before) }));
                continue;
            }
            let runs = match tag {
                DiffTag::Replace => words(&before, &after),
                _ => [plain(&before), plain(&after)],
            };
            let sides = ["removed", "added"].into_iter().zip(runs).zip(has_lines);
            blocks.extend(sides.filter(|it| it.1).map(|((kind, runs), _)| Block { kind, runs }));
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(runs: &[Run]) -> String {
        let spell = |it: &Run| if it.differs { format!("[{}]", it.text) } else { it.text.clone() };
        runs.iter().map(spell).collect()
    }

    #[test]
    fn only_the_words_that_differ_are_marked() {
        let sides = words("The API is on port 80 now.\n", "The API is on port 443 now.");
        assert_eq!(
            sides.each_ref().map(|runs| spelled(runs)),
            ["The API is on port [80] now.\n", "The API is on port [443] now."]
        );
        let [unlike, _] =
            words("Drain the brokers before a restart.", "A restart needs care, so ask.");
        assert_eq!(spelled(&unlike), "Drain the brokers before a restart.");
    }

    #[test]
    fn lines_far_from_a_change_are_left_out() {
        let blocks = lines("a\nb\nc\nd\ne\nf\ng", "A\nb\nc\nd\ne\nf\ng\nh");
        let spelled: Vec<_> =
            blocks.iter().map(|it| format!("{} {}", it.kind, spelled(&it.runs))).collect();
        assert_eq!(spelled, ["removed [a]", "added [A]", "same b", "gap ", "same g", "added h"]);
    }
}
