//! Formats records for people to read.

use std::io::{self, Write};

use anstyle::Style;
use memcore::{Advice, Freshness, FreshnessState, Record, Scope, Status, Timestamp, internal};

use crate::output::{BAD, FAINT, GOOD, ID, NOTE, Out, line, paint};

pub const HEADLINE_CHARS: usize = 100;

/// How much of a history is in memory while it is printed.
pub const VERSIONS_AT_ONCE: usize = 32;

pub fn id(record: &Record) -> String {
    paint(ID, record.id().short())
}

/// Formats a scope as its kind and the name that tells it from its siblings, such as `agent
/// reviewer` or `branch feature/x`.
pub fn scope(scope: &Scope) -> String {
    let names = [scope.agent(), scope.session(), scope.branch(), scope.dir(), scope.fleet()];
    [scope.kind().as_str()]
        .into_iter()
        .chain(names.into_iter().flatten())
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn ago(time: Timestamp) -> String {
    internal::age(time, Timestamp::now())
}

/// Formats a time in UTC, to the second.
pub fn utc_time(time: Timestamp) -> String {
    format!("{:.19}Z", time.to_string())
}

fn status_flags(record: &Record) -> String {
    let status = (record.status() != Status::Live).then(|| record.status().as_str());
    let flags = [
        (record.pinned(), "pinned"),
        (record.divergent(), "divergent"),
        (record.untrusted(), "untrusted"),
    ];
    let period = period(record).map(|period| format!("valid {period}"));
    let marks: Vec<_> = status
        .into_iter()
        .chain(period.as_deref())
        .chain(flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)))
        .collect();
    if marks.is_empty() {
        String::new()
    } else {
        format!(" {}", paint(BAD, format!("[{}]", marks.join(", "))))
    }
}

/// Formats when a record is true, if it says.
pub fn period(record: &Record) -> Option<String> {
    let ends = [("from", record.valid_from()), ("until", record.valid_until())].into_iter();
    let ends: Vec<_> =
        ends.filter_map(|(word, time)| Some(format!("{word} {}", utc_time(time?)))).collect();
    (!ends.is_empty()).then(|| ends.join(" "))
}

/// Formats a record's id, scope, path and flags.
pub fn label(record: &Record) -> String {
    let path =
        if record.has_content() { format!(" {}", line(record.path())) } else { String::new() };
    format!("{} {}{path}{}", id(record), paint(NOTE, scope(record.scope())), status_flags(record))
}

/// Formats a record as [`label`] does, with all the names of its scope.
pub fn full_label(record: &Record) -> String {
    let (scope, path) = (paint(NOTE, record.scope()), line(record.path()));
    format!("{} {scope} {path}{}", id(record), status_flags(record))
}

pub fn row(record: &Record) -> String {
    format!("{}  {}", label(record), paint(FAINT, record.headline(HEADLINE_CHARS)))
}

pub fn rows<'a>(out: &mut Out, records: impl IntoIterator<Item = &'a Record>) -> io::Result<()> {
    records.into_iter().try_for_each(|record| writeln!(out, "{}", row(record)))
}

pub fn freshness(freshness: &Freshness) -> String {
    let style = match freshness.state {
        FreshnessState::Fresh => GOOD,
        FreshnessState::Unchecked => FAINT,
        _ => BAD,
    };
    paint(style, format!("{}: {}", freshness.state, freshness.reason))
}

pub fn diff(diff: &str) -> String {
    let style = |line: &str| match line.chars().next() {
        Some('+') => GOOD,
        Some('-') => BAD,
        Some('@') => FAINT,
        _ => Style::new(),
    };
    diff.lines().map(|line| paint(style(line), line) + "\n").collect()
}

/// Prints the result of a write. In a scope under review, that is a proposal rather than the change
/// that was asked for.
pub fn written(out: &mut Out, verb: &str, record: &Record, advice: &[Advice]) -> io::Result<()> {
    if record.status() == Status::Proposed {
        writeln!(out, "Proposed {}; it waits for `memcore review`", label(record))?;
    } else {
        writeln!(out, "{verb} {}", label(record))?;
    }
    advice.iter().try_for_each(|advice| {
        writeln!(out, "{} {}", paint(NOTE, "advice:"), line(&advice.message))
    })
}
