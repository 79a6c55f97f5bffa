//! Finds a text that opens with a claim and goes on to take it back.

/// Words that head a retraction, as in `Correction:`, `EDIT (May 3) -` or `## Update`.
const LABELS: [&str; 20] = [
    "correction",
    "corrected",
    "update",
    "edit",
    "erratum",
    "retraction",
    "corrección",
    "correção",
    "correzione",
    "rectification",
    "korrektur",
    "correctie",
    "actualización",
    "исправление",
    "поправка",
    "更正",
    "纠正",
    "訂正",
    "정정",
    "düzeltme",
];
const PHRASES: [&str; 20] = [
    "superseded",
    "retracted",
    "no longer true",
    "no longer applies",
    "no longer the case",
    "was wrong",
    "is wrong",
    "this is false",
    "this was false",
    "that is false",
    "above is false",
    "this is incorrect",
    "this was incorrect",
    "this is not true",
    "ignore the above",
    "turned out",
    "turns out",
    "更正",
    "已废弃",
    "已过时",
];
/// The most bytes in a date or a name between a label and its colon.
const ASIDE_BYTES: usize = 40;

/// Returns the opening that the rest of the text takes back, and the words that do so. A reader may
/// see only the summary, the first line or the first sentence, so each counts as an opening.
pub(super) fn retraction<'a>(
    summary: Option<&'a str>,
    body: &'a str,
) -> Option<(&'a str, &'static str)> {
    let body = body.trim_start();
    let first_line = body.split_once('\n');
    let first_sentence = body.split_once(". ").or_else(|| body.split_once('。'));
    let first_sentence = first_sentence.filter(|(sentence, _)| !sentence.contains('\n'));
    let summary = summary.map(|summary| (summary, body));
    // In the first line only a label counts. A phrase there is more often the note's own point.
    [(first_line, true), (first_sentence, false), (summary, false)].into_iter().find_map(
        |(split, by_phrase)| {
            let (opening, rest) = split?;
            let words = retracting(rest, by_phrase)?;
            retracting(opening, true).is_none().then_some((opening, words))
        },
    )
}

fn retracting(text: &str, by_phrase: bool) -> Option<&'static str> {
    let text = text.to_lowercase().replace('*', "");
    let label = LABELS.into_iter().find(|label| has_label(&text, label));
    label.or_else(|| PHRASES.into_iter().find(|phrase| by_phrase && has_phrase(&text, phrase)))
}

fn has_label(lowercase: &str, label: &str) -> bool {
    lowercase.match_indices(label).any(|(at, _)| {
        let (before, after) = (&lowercase[..at], &lowercase[at + label.len()..]);
        let lead =
            before.trim_end_matches(|c: char| !c.is_alphanumeric() && !".!?。\n".contains(c));
        let starts_sentence = !lead.ends_with(char::is_alphanumeric);
        let is_heading = before[lead.len()..].contains('#');
        let next = past_aside(after);
        let has_colon = next.starts_with([':', '：']);
        let is_set_off = next.starts_with(['—', '–', ']']) || next.starts_with("- ");
        let ends_line = next.is_empty() || next.starts_with(['\n', '\r']);
        // `Update` and `edit` are also verbs and commands, so they need more.
        let is_plain = !matches!(label, "update" | "edit");
        (starts_sentence && (has_colon || (is_set_off && is_plain) || (is_heading && ends_line)))
            || (is_plain && has_colon && !before.ends_with(|c: char| c.is_ascii_alphanumeric()))
    })
}

/// Skips a date or a short remark in brackets.
fn past_aside(text: &str) -> &str {
    let text = text.trim_start_matches([' ', '_']);
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let rest = match bracketed {
        Some((aside, rest)) if aside.len() <= ASIDE_BYTES => rest,
        _ if text.starts_with(|c: char| c.is_ascii_digit()) => {
            text.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, '-' | '/' | '.'))
        }
        _ => text,
    };
    rest.trim_start_matches(' ')
}

pub(super) fn has_phrase(lowercase: &str, phrase: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    lowercase.match_indices(phrase).any(|(at, _)| {
        !phrase.is_ascii()
            || !(lowercase[..at].ends_with(is_letter)
                || lowercase[at + phrase.len()..].starts_with(is_letter))
    })
}
