//! A folder's listing, two levels deep.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::text::{NOTE_CHARS, VIEW_CHARS};
use crate::model::{Error, Result, escape_hidden};

const DEPTH: usize = 2;

/// A folder, or a file. Names sort by code point.
#[derive(Default)]
pub(super) struct Entry<'a> {
    bytes: u64,
    is_folder: bool,
    children: BTreeMap<&'a str, Entry<'a>>,
}

impl<'a> Entry<'a> {
    /// Adds a file, given its segments below this folder.
    pub(super) fn add(&mut self, segments: impl Iterator<Item = &'a str>, bytes: u64) {
        let mut entry = self;
        entry.bytes += bytes;
        for (depth, name) in segments.enumerate() {
            entry.is_folder = true;
            if depth == DEPTH || name.starts_with('.') || name == "node_modules" {
                return;
            }
            entry = entry.children.entry(name).or_default();
            entry.bytes += bytes;
        }
    }

    /// Renders the listing. `given` is the folder as the model spelled it, and `canonical` is the
    /// prefix with which its entries are listed. One that is too long for a view is cut, and
    /// `range` then chooses among its entries.
    pub(super) fn render(
        &self,
        given: &str,
        canonical: &str,
        range: Option<(i64, i64)>,
    ) -> Result<String> {
        let given = escape_hidden(given);
        let mut out = format!(
            "Here're the files and directories up to {DEPTH} levels deep in {given}, excluding \
             hidden items and node_modules:\n{}\t{given}",
            size(self.bytes)
        );
        let mut rows = Vec::new();
        self.list_children(canonical, &mut rows);
        let mut chars = out.chars().count();
        if chars + rows.iter().map(|row| row.chars().count()).sum::<usize>() <= VIEW_CHARS {
            return Ok(out + &rows.concat());
        }
        let count = rows.len();
        let (first, last) = range.unwrap_or((1, -1));
        if first > count as i64 || (last != -1 && last < first) {
            return Err(Error::invalid(format!(
                "Error: Invalid `view_range` parameter: [{first}, {last}]. The listing has {count} \
                 entries: give an ascending range within [1, {count}]"
            )));
        }
        let first = first.max(1) as usize;
        let last = if last == -1 { count } else { last.clamp(1, count as i64) as usize };
        for (number, row) in (first..).zip(&rows[first - 1..last]) {
            chars += row.chars().count();
            if chars > VIEW_CHARS - NOTE_CHARS && number > first {
                let _ = write!(
                    out,
                    "\n[Truncated at {VIEW_CHARS} characters, of {count} entries. To list the \
                     rest, view with view_range [{number}, {last}].]"
                );
                break;
            }
            out += row;
        }
        Ok(out)
    }

    fn list_children(&self, path: &str, rows: &mut Vec<String>) {
        for (name, child) in &self.children {
            let slash = if child.is_folder { "/" } else { "" };
            let row = format!("\n{}\t{path}/{name}{slash}", size(child.bytes));
            rows.push(escape_hidden(&row).into_owned());
            if child.is_folder {
                child.list_children(&format!("{path}/{name}"), rows);
            }
        }
    }
}

fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(3);
    let unit = 1 << (10 * power);
    let letter = ["B", "K", "M", "G"][power as usize];
    if bytes.is_multiple_of(unit) {
        format!("{}{letter}", bytes / unit)
    } else {
        format!("{:.1}{letter}", bytes as f64 / unit as f64)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_base_1024() {
        let sizes = [0, 1023, 1024, 1025, 1536, 1 << 20].map(super::size);
        assert_eq!(sizes, ["0B", "1023B", "1K", "1.0K", "1.5K", "1M"]);
    }
}
