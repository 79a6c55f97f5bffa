//! A folder's listing, two levels deep.

use std::collections::BTreeMap;
use std::fmt::Write;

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
    /// prefix with which its entries are listed.
    pub(super) fn render(&self, given: &str, canonical: &str) -> String {
        let mut out = format!(
            "Here're the files and directories up to {DEPTH} levels deep in {given}, excluding \
             hidden items and node_modules:\n{}\t{given}",
            size(self.bytes)
        );
        self.render_children(canonical, &mut out);
        out
    }

    fn render_children(&self, path: &str, out: &mut String) {
        for (name, child) in &self.children {
            let _ = write!(
                out,
                "\n{}\t{path}/{name}{}",
                size(child.bytes),
                if child.is_folder { "/" } else { "" }
            );
            if child.is_folder {
                child.render_children(&format!("{path}/{name}"), out);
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
