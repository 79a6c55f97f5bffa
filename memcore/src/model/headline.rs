//! A record in one line.

use super::{Record, frontmatter};

/// The record's summary, else the start of its text.
pub(crate) fn headline(record: &Record, max_chars: usize) -> String {
    one_line(
        record.summary().unwrap_or_else(|| {
            frontmatter::body(record.text()).trim_start_matches(['#', ' ', '\r', '\n'])
        }),
        max_chars,
    )
}

/// The text with each run of white space and control characters as one space, cut to `max_chars`.
pub(crate) fn one_line(text: &str, max_chars: usize) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}
