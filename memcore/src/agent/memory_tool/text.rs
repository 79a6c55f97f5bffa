//! Lines as the tool counts them: split on LF alone, with one more, empty, row after a final
//! newline.

use std::fmt::Write;
use std::ops::RangeInclusive;

use crate::model::escape_hidden;

/// The model is told that a view stops here.
pub(super) const VIEW_CHARS: usize = 16_000;
/// Kept free for the note that says where a view stopped.
pub(super) const NOTE_CHARS: usize = 160;

pub(super) fn row_count(text: &str) -> usize {
    text.bytes().filter(|byte| *byte == b'\n').count() + 1
}

/// Returns the number of rows, not counting the empty one after a final newline.
pub(super) fn line_count(text: &str) -> usize {
    row_count(text) - usize::from(text.is_empty() || text.ends_with('\n'))
}

/// Returns `heading`, then as many of these rows as fit, with their line numbers, then `footer`.
pub(super) fn numbered(
    heading: &str,
    text: &str,
    rows: RangeInclusive<usize>,
    footer: &str,
) -> String {
    let mut out = escape_hidden(heading).into_owned();
    let footer_chars = escape_hidden(footer).chars().count();
    let mut chars = out.chars().count() + footer_chars;
    // Where to stop if not everything fits: the length of `out`, and the first row left out.
    let mut stop = (out.len(), *rows.start());
    for (number, line) in rows.clone().zip(text.split('\n').skip(rows.start() - 1)) {
        let start = out.len();
        let shown = escape_hidden(
            line.char_indices().nth(VIEW_CHARS).map_or(line, |(end, _)| &line[..end]),
        );
        let _ = write!(out, "\n{number:>6}\t{shown}");
        chars += out[start..].chars().count();
        if chars > VIEW_CHARS {
            let room = (VIEW_CHARS - NOTE_CHARS).saturating_sub(footer_chars);
            return cut_short(out, stop, rows, room) + footer;
        } else if chars <= VIEW_CHARS - NOTE_CHARS {
            stop = (out.len(), number + 1);
        }
    }
    out + footer
}

fn cut_short(
    mut out: String,
    (length, mut next): (usize, usize),
    rows: RangeInclusive<usize>,
    room: usize,
) -> String {
    if next == *rows.start() {
        let end = out.char_indices().nth(room).map_or(out.len(), |(end, _)| end);
        out.truncate(end);
        let _ = write!(out, "\n[Line {next} is too long to show whole.]");
        next += 1;
    } else {
        out.truncate(length);
    }
    if next <= *rows.end() {
        let _ = write!(
            out,
            "\n[Truncated at {VIEW_CHARS} characters. To read on, view with view_range [{next}, \
             {}].]",
            rows.end()
        );
    }
    out
}

/// Returns `text` with `addition` inserted as whole lines after line `after`. No other byte
/// changes.
pub(super) fn inserted(text: &str, after: usize, addition: &str) -> String {
    let addition = addition.strip_suffix('\n').unwrap_or(addition);
    let start: usize = text.split_inclusive('\n').take(after).map(str::len).sum();
    match text.split_at(start) {
        (before, "") if !before.is_empty() && !before.ends_with('\n') => {
            format!("{before}\n{addition}")
        }
        (before, rest) => format!("{before}{addition}\n{rest}"),
    }
}

/// Returns the line that each match starts on.
pub(super) fn lines_of_matches<'a>(
    text: &'a str,
    needle: &'a str,
) -> impl Iterator<Item = usize> + 'a {
    let mut line = 1;
    let mut counted = 0;
    text.match_indices(needle).map(move |(start, _)| {
        line += row_count(&text[counted..start]) - 1;
        counted = start;
        line
    })
}
