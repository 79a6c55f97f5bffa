//! Divides prose, Markdown, comments and commands into sentences.

/// A line at least this long that does not end its sentence may have been wrapped.
const WRAPPED_BYTES: usize = 40;
/// A longer stretch is cut at a space, since it would have any few words by chance.
const LONGEST_BYTES: usize = 600;
const ABBREVIATIONS: [&str; 5] = ["e.g", "i.e", "vs", "approx", "p.ej"];

/// A sentence as its text has it.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) text: &'a str,
    /// False for a heading, and in a block of code.
    pub(super) is_prose: bool,
}

pub(super) fn split(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let (mut start, mut end, mut is_in_code) = (0, 0, false);
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        end += line.len();
        let opening = line.trim_start();
        if opening.starts_with("```") || opening.starts_with("~~~") {
            is_in_code = !is_in_code;
        }
        if !lines.peek().is_some_and(|next| runs_on(line, next)) {
            let is_prose = !is_in_code && !opening.starts_with('#');
            split_paragraph(&text[start..end], |text| pieces.push(Piece { text, is_prose }));
            start = end;
        }
    }
    pieces
}

/// Returns whether `sentence` is one of the sentences of `text`, word for word.
pub(crate) fn has_sentence(text: &str, sentence: &str) -> bool {
    text.contains(sentence) && split(text).iter().any(|piece| piece.text == sentence)
}

/// Returns whether a sentence that `line` leaves open goes on in `next`.
fn runs_on(line: &str, next: &str) -> bool {
    let (line, next) = (line.trim(), next.trim_start());
    // A comment or a quotation repeats its mark on each line.
    let is_mark = |c: char| matches!(c, '/' | '#' | '>' | '!');
    let mark = &line[..line.len() - line.trim_start_matches(is_mark).len()];
    let Some(next) = next.strip_prefix(mark).map(str::trim_start) else { return false };
    let is_item = next.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['.', ')']);
    let is_field = next.split(' ').next().is_some_and(|word| word.ends_with(':'));
    let last = line.rsplit(' ').next().unwrap_or_default();
    let is_open = last.ends_with([',', '，']) || crate::index::words::is_stop_word(last);
    let is_lower = |c: char| c.is_lowercase() || c.is_ascii_digit();
    !is_item
        && !is_field
        && ((is_open && next.starts_with(|c: char| c.is_alphanumeric() || c == '`'))
            || (line.len() >= WRAPPED_BYTES
                && line.ends_with(|c: char| c.is_alphanumeric() || c == '`')
                && next.starts_with(is_lower)))
}

fn split_paragraph<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    let mut emit = |sentence: &'a str| {
        if sentence.contains(char::is_alphanumeric) {
            visit(sentence.trim());
        }
    };
    let mut start = 0;
    for (at, c) in text.char_indices() {
        if at < start {
            continue;
        }
        let after = at + c.len_utf8();
        let end = match c {
            '。' | '！' | '？' | '।' => after,
            '.' | '!' | '?' => {
                let rest = text[after..].trim_start_matches(['"', '\'', ')', '*', '”', '’']);
                let word = text[start..at].rsplit([' ', '(']).next().unwrap_or_default();
                if !rest.starts_with(char::is_whitespace) || ABBREVIATIONS.contains(&word) {
                    continue;
                }
                text.len() - rest.len()
            }
            // A command or a string of JSON spells its line breaks so.
            '\\' if text[after..].starts_with('n') => {
                emit(&text[start..at]);
                start = after + 1;
                continue;
            }
            _ if at - start >= LONGEST_BYTES && !c.is_ascii_alphanumeric() => after,
            _ => continue,
        };
        emit(&text[start..end]);
        start = end;
    }
    emit(&text[start..]);
}
