//! A record on one line, as a briefing lists it.

use super::{Lines, fence};
use crate::attention::Freshness;
use crate::model::{self, Record, Status, Timestamp, one_line};

const HEADLINE_CHARS: usize = 200;
const LEAST_HEADLINE_CHARS: usize = 24;

/// A record's line in a list.
pub(crate) struct Listed {
    pub(crate) line: Lines,
    /// Whether the line says all that the record does.
    pub(crate) is_whole: bool,
}

/// Returns the heading of a list. It is static, so that it cannot be stored text.
pub(crate) fn heading(title: &'static str) -> Lines {
    Lines(format!("## {title}\n"))
}

/// Lists a record by its label and headline. The label is shortened if it is over `label_bytes`,
/// and the headline takes about half of what the label leaves of `room_bytes`.
pub(crate) fn listed(
    record: &Record,
    freshness: &Freshness,
    now: Timestamp,
    label_bytes: usize,
    room_bytes: usize,
) -> Listed {
    let label = fence::label(record, freshness, now, label_bytes);
    let chars =
        (room_bytes.saturating_sub(label.len()) / 2).clamp(LEAST_HEADLINE_CHARS, HEADLINE_CHARS);
    let shown = fence::after_label(&headline(record, chars), chars);
    Listed { is_whole: says_all(record, &shown), line: Lines(format!("- {label} {shown}\n")) }
}

/// Lists a record by its id, its warnings and its headline, which is cut to `headline_bytes`.
pub(crate) fn listed_briefly(
    record: &Record,
    freshness: &Freshness,
    headline_bytes: usize,
) -> Listed {
    let headline = headline(record, headline_bytes + 1);
    let shown = fence::after_label_within(&headline, headline_bytes);
    Listed {
        is_whole: says_all(record, &shown),
        line: Lines(format!("- {} {shown}\n", fence::brief_label(record, freshness))),
    }
}

/// Renders records as a fenced list. One that is not live or proposed has only its label, and an
/// unindexed item is left out.
pub(crate) fn render_list(records: &[(Record, Freshness)], now: Timestamp) -> String {
    let line = |(record, freshness): &(Record, Freshness)| {
        if matches!(record.status(), Status::Live | Status::Proposed) && record.has_content() {
            return listed(record, freshness, now, usize::MAX, usize::MAX).line.0;
        }
        format!("- {} Its text is withheld.\n", fence::label(record, freshness, now, usize::MAX))
    };
    let shown = records.iter().filter(|(record, _)| !record.is_unindexed());
    let lines: String = shown.map(line).collect();
    if lines.is_empty() { lines } else { format!("{}{lines}{}", fence::OPEN, fence::CLOSE) }
}

/// Returns the record's headline, or its line in an imported index if its own summary is a stub.
fn headline(record: &Record, max_chars: usize) -> String {
    let is_stub = record.summary().is_some_and(|summary| summary.len() < LEAST_HEADLINE_CHARS);
    let index_line = record.index_line().filter(|_| is_stub);
    index_line.map_or_else(|| model::headline(record, max_chars), |line| one_line(line, max_chars))
}

fn says_all(record: &Record, headline: &str) -> bool {
    one_line(record.body(), headline.chars().count() + 2) == headline
        && record.index_line().is_none()
        && record.evidence().is_empty()
}
