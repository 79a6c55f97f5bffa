//! Writing to the terminal. Stored text goes through [`paint`], [`line`] or [`printable`], so it
//! cannot send escape sequences.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use memcore::printable;
use serde::Serialize;

use crate::failure::Outcome;

pub const ID: Style = AnsiColor::Yellow.on_default();
pub const NOTE: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const ALARM: Style = BAD.bold();
pub const HEADING: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// Standard output, which drops colour under `NO_COLOR` or when it is not a terminal.
pub type Out = BufWriter<anstream::AutoStream<io::StdoutLock<'static>>>;

/// Escapes text so that it prints on one line.
pub fn line(text: impl Display) -> String {
    printable(&text.to_string()).replace('\n', "\\n").replace('\t', " ")
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", line(text))
}

/// Formats a number with its noun, such as `3 records` or `1 record`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Serializes `value` as one line of JSON. serde escapes only the C0 control characters, so this
/// function escapes the others, which a terminal would also obey.
pub fn json_text(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value)
        .unwrap_or_else(|cause| serde_json::json!({"error": cause.to_string()}).to_string());
    let escape =
        |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    if text.contains(char::is_control) { text.chars().map(escape).collect() } else { text }
}

/// Prints `value` as JSON, or has `describe` print it for people.
pub fn emit<T: Serialize>(
    as_json: bool,
    value: &T,
    describe: impl FnOnce(&mut Out, &T) -> io::Result<()>,
) -> Outcome {
    let mut out = BufWriter::new(anstream::stdout().lock());
    if as_json { writeln!(out, "{}", json_text(value)) } else { describe(&mut out, value) }?;
    Ok(out.flush()?)
}

/// Prints one JSON list, and holds only a page of it at a time.
pub fn emit_json_pages<T: Serialize>(
    pages: impl Iterator<Item = memcore::Result<Vec<T>>>,
) -> Outcome {
    let mut out = BufWriter::new(anstream::stdout().lock());
    // Nothing is printed before the first item, so a failure to read that prints no JSON.
    let mut is_begun = false;
    for page in pages {
        for item in page? {
            write!(out, "{}{}", if is_begun { ',' } else { '[' }, json_text(&item))?;
            is_begun = true;
        }
    }
    writeln!(out, "{}", if is_begun { "]" } else { "[]" })?;
    Ok(out.flush()?)
}

/// Prints text that the library has rendered for a model, unless it is empty.
pub fn emit_rendered(text: &str) -> Outcome {
    emit(false, &text, |out, text| text.lines().try_for_each(|line| writeln!(out, "{line}")))
}

/// Runs `work` under a progress bar on standard error, if that is a terminal. Until `work` reports
/// how much is done and the total, it is a spinner.
pub fn with_progress<T>(
    activity: &'static str,
    work: impl FnOnce(&mut dyn FnMut(usize, usize)) -> T,
) -> T {
    let bar = ProgressBar::new_spinner().with_message(activity);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    let result = work(&mut |done, total| {
        if bar.length().is_none() {
            bar.set_style(
                ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    result
}

/// Prints a line of a report, after its label.
pub fn row(out: &mut Out, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "{} {}", paint(HEADING, format!("{label:>9}")), line(text))
}
