//! Private keys in PEM, OpenSSH, PGP and PuTTY form.

use super::{Finding, REDACTION, head, judge, run};

/// The shortest run of base64 that counts as a line of a key.
const FULL_LINE: usize = 40;
/// The bytes allowed before the first line, for headers such as `DEK-Info:` and `Comment:`.
const MAX_HEADER_BYTES: usize = 320;
/// The bytes allowed between lines, for indentation, quotes and escapes.
const MAX_GAP_BYTES: usize = 48;
const DASHES: &str = "----";
const PUTTY: &str = "Private-Lines:";

pub(super) fn find(text: &str) -> Vec<Finding> {
    let armoured = text.match_indices("BEGIN ").filter_map(|(at, _)| {
        let start = text[..at].trim_end_matches(' ').strip_suffix(DASHES)?;
        let start = start.strip_suffix('-').unwrap_or(start).len();
        let body = at + label_length(&text[at..])?;
        Some(start..body + armoured_length(&text[body..])?)
    });
    let putty = text.match_indices(PUTTY).filter_map(|(at, _)| {
        let body = at + PUTTY.len();
        let first = body + first_line(&text[body..])?;
        Some(first..first + lines_length(&text[first..]))
    });
    armoured.chain(putty).map(|range| Finding { rule: "private-key", range }).collect()
}

/// Returns the length of a private key's `BEGIN` or `END` label with its closing dashes.
fn label_length(text: &str) -> Option<usize> {
    let label = run(head(text, 48), " ");
    let dashes = text[label.len()..].bytes().take(5).take_while(|&byte| byte == b'-').count();
    (label.contains("PRIVATE KEY") && dashes >= DASHES.len()).then_some(label.len() + dashes)
}

/// Returns the length of a key through its `END` label, or through its last line if the key is
/// truncated.
fn armoured_length(text: &str) -> Option<usize> {
    let (body, after) = text.split_at(text.find(DASHES).unwrap_or(text.len()));
    let first = first_line(body)?;
    let label = after.trim_start_matches(['-', ' ']);
    match label_length(label) {
        Some(length) if label.starts_with("END ") => Some(text.len() - label.len() + length),
        _ => Some(first + lines_length(&body[first..])),
    }
}

/// Returns the offset of the key's first line of base64, or `None` if the text only mentions the
/// label.
fn first_line(body: &str) -> Option<usize> {
    let room = head(body, MAX_HEADER_BYTES + FULL_LINE).split(REDACTION).next()?;
    let mut at = 0;
    while at < room.len() {
        at += gap_length(&room[at..]);
        let line = &room[at..at + line_length(&room[at..])];
        if line.len() >= FULL_LINE
            && judge::has_upper(line)
            && judge::has_lower(line)
            && !judge::is_words(line)
        {
            return Some(at);
        }
        at += line.len().max(room[at..].chars().next().map_or(1, char::len_utf8));
    }
    None
}

/// Returns the length of the full lines that start `text`, including a final short line.
fn lines_length(text: &str) -> usize {
    let mut end = line_length(text);
    loop {
        let start = end + gap_length(&text[end..]);
        let length = line_length(&text[start..]);
        if length < FULL_LINE {
            let (line, after) = text[start..].split_at(length);
            let ends_line = after.is_empty() || after.starts_with(['\n', '\r', '\\', '"', '.']);
            let is_key = length > 0 && (ends_line || !judge::is_words(line));
            return if is_key { start + length } else { end };
        }
        end = start + length;
    }
}

/// Returns the length of the base64 that starts `text`, in which slashes may be escaped.
fn line_length(text: &str) -> usize {
    let mut end = run(text, "+/=").len();
    while text[end..].starts_with(r"\/") {
        end += 1 + run(&text[end + 1..], "+/=").len();
    }
    end
}

fn gap_length(text: &str) -> usize {
    let mut end = 0;
    while end < MAX_GAP_BYTES {
        end += match &text.as_bytes()[end..] {
            [b'\\', b'n' | b'r' | b't', ..] | [b'+', b' ' | b'\n', ..] => 2,
            [b' ' | b'\t' | b'\r' | b'\n' | b'\\' | b'"' | b'\'' | b',' | b'>' | b'#', ..] => 1,
            _ => break,
        };
    }
    end
}
