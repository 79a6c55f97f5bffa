//! A record on one line that states its fact, for a match that is only plausible.

use super::{Excerpt, Focus, Lines, fence};
use crate::attention::Freshness;
use crate::model::{Record, one_line};

const FACT_BYTES: usize = 220;
/// A shorter summary may name only a topic, so words of the text follow it.
const TELLING_SUMMARY_BYTES: usize = 64;
/// A summary that starts so promises the fact, and does not state it.
const TOPIC_OPENINGS: [&str; 6] = ["how", "notes", "overview", "what", "where", "why"];

/// Introduces the mentions of a page.
pub(crate) fn mentions() -> Lines {
    Lines("May be relevant; read by id for more:\n".to_owned())
}

/// Introduces the mentions of notes that overlap those above.
pub(crate) fn other_sides() -> Lines {
    Lines("On the same subject, so compare before relying on either:\n".to_owned())
}

/// Mentions a note by its opening, as the other side of an overlap.
pub(crate) fn other_side(record: &Record, freshness: &Freshness, room_bytes: usize) -> Lines {
    let passage = record.body().trim();
    mention(record, freshness, Excerpt { passage, focus: Focus::Terms(&[]) }, room_bytes)
}

/// Returns a record's mention, which is shortened to fit `room_bytes` if that leaves enough.
pub(crate) fn mention(
    record: &Record,
    freshness: &Freshness,
    excerpt: Excerpt<'_>,
    room_bytes: usize,
) -> Lines {
    let label = fence::brief_label(record, freshness);
    let room = room_bytes.saturating_sub(label.len() + "-  \n".len());
    let bytes = room.clamp(TELLING_SUMMARY_BYTES, FACT_BYTES);
    Lines(format!("- {label} {}\n", fence::after_label_within(&fact(record, excerpt), bytes)))
}

fn states_a_fact(summary: &str) -> bool {
    let first = summary.split(' ').next().unwrap_or_default();
    summary.len() >= TELLING_SUMMARY_BYTES
        && !TOPIC_OPENINGS.iter().any(|opening| first.eq_ignore_ascii_case(opening))
}

fn fact(record: &Record, excerpt: Excerpt<'_>) -> String {
    let body = record.body().trim();
    let summaries = [record.summary(), record.index_line()];
    match summaries.into_iter().flatten().find(|summary| states_a_fact(summary)) {
        Some(summary) => summary.to_owned(),
        None => {
            let is_short = body.len() <= FACT_BYTES;
            let relevant = excerpt.best_sentence().filter(|_| !is_short);
            let words = unmarked(relevant.unwrap_or(if is_short { body } else { excerpt.passage }));
            match record.summary().filter(|summary| !words.contains(summary)) {
                Some(summary) => {
                    let topic =
                        one_line(summary.trim_end_matches(['.', ':']), TELLING_SUMMARY_BYTES);
                    format!("{topic}: {words}")
                }
                None => words,
            }
        }
    }
}

/// Joins the first lines of Markdown, without the marks of headings and list items.
fn unmarked(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).take(FACT_BYTES / 8);
    let plain = |line: &str| match line.strip_prefix('#') {
        Some(heading) => format!("{}:", heading.trim_start_matches(['#', ' '])),
        None => line.trim_start_matches("- ").trim_start_matches("* ").to_owned(),
    };
    lines.map(plain).collect::<Vec<_>>().join(" ")
}
