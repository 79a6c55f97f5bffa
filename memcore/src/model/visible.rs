//! Escapes invisible characters so that a reader can see them.

use std::borrow::Cow;

/// Returns true for tags, bidirectional overrides and similar characters, which can carry
/// instructions that a person cannot see.
fn hides_text(c: char) -> bool {
    matches!(
        c,
        '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{2060}'..='\u{2064}'
            | '\u{200b}'
            | '\u{180e}'
            | '\u{e0000}'..='\u{e0fff}'
    )
}

/// Returns true for joiners, marks and selectors. Scripts and emoji need one or two in a row, and
/// only a longer run can hide a message.
fn shapes_text(c: char) -> bool {
    matches!(
        c,
        '\u{200c}'..='\u{200f}'
            | '\u{061c}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}'
            | '\u{ad}'
            | '\u{34f}'
    )
}

/// Escapes each character that could hide text, as in `\u{e0041}`.
pub(crate) fn escape_hidden(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { escape_chars(text, |_| false) }
}

/// Makes the text safe to print. Hidden characters, and control characters other than tab and line
/// feed, are escaped, as in `\u{1b}`. A carriage return before a line feed is dropped.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| {
        (c.is_control() && !matches!(c, '\t' | '\n')) || matches!(c, '\u{2028}' | '\u{2029}')
    };
    if text.contains("\r\n") {
        escape_chars(&text.replace("\r\n", "\n"), is_control).into_owned().into()
    } else {
        escape_chars(text, is_control)
    }
}

fn escape_chars(text: &str, also: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(|c| hides_text(c) || shapes_text(c) || also(c)) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    let mut run = 0;
    for c in text.chars() {
        run = if shapes_text(c) { run + 1 } else { 0 };
        if hides_text(c) || run > 2 || also(c) {
            out.extend(c.escape_unicode());
        } else {
            out.push(c);
        }
    }
    out.into()
}
