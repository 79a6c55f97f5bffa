//! A record's period, as a part of its label.

use crate::model::{Record, Timestamp};

/// Says when the record is true, or nothing if it names no period.
pub(super) fn period(record: &Record) -> String {
    let end = |word: &str, time: Option<Timestamp>| {
        time.map_or_else(String::new, |time| {
            format!(" {word} {}", time.to_string().trim_end_matches("T00:00:00Z"))
        })
    };
    let ends = end("from", record.valid_from()) + &end("until", record.valid_until());
    if ends.is_empty() { ends } else { format!(", valid{ends}") }
}

/// Returns the [`period`] with a warning if it does not hold `now`. A model seldom knows the date.
pub(super) fn period_at(record: &Record, now: Timestamp) -> String {
    period(record) + if record.is_valid_at(now) { "" } else { ", not true now" }
}
