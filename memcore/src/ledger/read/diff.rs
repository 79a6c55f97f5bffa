//! How one text differs from another.

use std::time::Duration;

use crate::model::Record;

impl Record {
    /// Returns the change from an `earlier` record's text to this one's, as a unified diff with no
    /// file header. With `None`, every line is added.
    pub(crate) fn diff(&self, earlier: Option<&Self>) -> String {
        diff(earlier.map_or("", Self::text), self.text())
    }
}

/// Returns the change from one text to another, as a unified diff with no file header.
pub(in crate::ledger) fn diff(old: &str, new: &str) -> String {
    // After the timeout the diff is still correct, but may not be minimal.
    let lines =
        similar::TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(old, new);
    lines.unified_diff().missing_newline_hint(false).to_string()
}
