//! One-line summaries of records.

use super::Record;

/// Returns the record's summary, or else the start of its text, on one line.
pub(crate) fn headline(record: &Record, max_chars: usize) -> String {
    one_line(
        record
            .summary()
            .unwrap_or_else(|| record.body().trim_start_matches(['#', ' ', '\r', '\n'])),
        max_chars,
    )
}

/// Collapses each run of white space and control characters to one space, and truncates the result
/// to `max_chars`.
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
