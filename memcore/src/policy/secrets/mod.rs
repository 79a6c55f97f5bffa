//! Finds credentials in text.
//!
//! The scan may run under the write lock, so it must take linear time. Each rule starts from a
//! literal and examines a bounded number of bytes after it. It reads further only through text that
//! it will not read again.

mod assigned;
mod command;
mod formats;
mod issued;
mod judge;
mod private_key;
mod samples;
#[cfg(test)]
mod tests;
mod url;

use std::ops::Range;

/// The prefix of a redaction marker. No rule matches a marker, so redacted text scans clean.
const REDACTION: &str = "[redacted:";

/// One secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    /// The rule's name, in kebab case.
    pub(crate) rule: &'static str,
    /// The bytes of the secret alone, on character boundaries.
    pub(crate) range: Range<usize>,
}

/// Returns the secrets in `text`, in order and not overlapping.
pub(crate) fn scan(text: &str) -> Vec<Finding> {
    merge(candidates(text))
}

/// Returns the secrets in `value`, which is the string held by a JSON member called `name`.
pub(crate) fn scan_named(name: &str, value: &str) -> Vec<Finding> {
    let mut found = candidates(value);
    found.extend(assigned::find_in_member(name, value));
    merge(found)
}

/// Returns the findings of every rule, with the most specific rules first.
fn candidates(text: &str) -> Vec<Finding> {
    let mut found = private_key::find(text);
    found.extend(issued::find(text));
    found.extend(url::find(text));
    found.extend(assigned::find(text));
    found.extend(command::find(text));
    found
}

/// Merges overlapping findings into one that covers them all, named after the rule listed first.
fn merge(found: Vec<Finding>) -> Vec<Finding> {
    let mut ranked: Vec<_> = found.into_iter().enumerate().collect();
    ranked.sort_by_key(|(_, finding)| finding.range.start);
    ranked.dedup_by(|(rank, next), (best_rank, kept)| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if rank < best_rank {
                (*best_rank, kept.rule) = (*rank, next.rule);
            }
        }
        overlaps
    });
    ranked.into_iter().map(|(_, finding)| finding).collect()
}

/// Returns at most the first `limit` bytes of `text`, ending on a character boundary.
fn head(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// Returns the longest prefix of `text` that consists of ASCII letters, digits and `symbols`.
fn run<'t>(text: &'t str, symbols: &str) -> &'t str {
    let belongs = |byte: &u8| byte.is_ascii_alphanumeric() || symbols.as_bytes().contains(byte);
    &text[..text.bytes().take_while(belongs).count()]
}

/// Returns true if a word can begin at `at`. An escape such as `\n` or `%3D` ends the word before.
fn starts_word(text: &str, at: usize) -> bool {
    match &text.as_bytes()[..at] {
        [] | [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., last] if !last.is_ascii_alphanumeric() => true,
        [.., b'%', a, b] => [a, b].into_iter().all(u8::is_ascii_hexdigit),
        [.., b'\\', b'u', a, b, c, d] => [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}
