//! How one text differs from another.

use std::time::{Duration, Instant};

use similar::DiffableStr;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;

use crate::model::Record;

const CONTEXT_LINES: usize = 3;

impl Record {
    /// Returns the change from an `earlier` record's text to this one's, as a unified diff with no
    /// file header. With `None`, every line is added.
    pub(crate) fn diff(&self, earlier: Option<&Self>) -> String {
        diff(earlier.map_or("", Self::text), self.text())
    }
}

/// Returns the change from one text to another, as a unified diff with no file header.
pub(in crate::ledger) fn diff(old: &str, new: &str) -> String {
    // `TextDiff` would do all this, but compiles every algorithm for several types of line.
    let (old, new) = (&old.tokenize_lines()[..], &new.tokenize_lines()[..]);
    // After the deadline the diff is still correct, but may not be minimal.
    let deadline = Some(Instant::now() + Duration::from_millis(200));
    let mut changes = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff_deadline(&mut changes, old, 0..old.len(), new, 0..new.len(), deadline);
    let changes = changes.into_inner().into_inner().into_ops();

    let mut text = String::new();
    for hunk in similar::group_diff_ops(changes, CONTEXT_LINES).iter().filter(|it| !it.is_empty()) {
        text += &format!("{}\n", UnifiedHunkHeader::new(hunk));
        for change in hunk.iter().flat_map(|change| change.iter_changes(old, new)) {
            let end = if change.value().ends_with_newline() { "" } else { "\n" };
            text += &format!("{}{}{end}", change.tag(), change.value());
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_diff_is_what_the_library_would_print() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts = ["a\n", "a\n", "b\n", "c\r\n", "\n", "é", "d\r"];
        for _ in 0..500 {
            let mut old: Vec<_> =
                (0..random.usize(..40)).map(|_| parts[random.usize(..parts.len())]).collect();
            let new = old.concat();
            old.retain(|_| random.u8(..8) > 0);
            old.insert(random.usize(..=old.len()), if random.bool() { "old\n" } else { "" });
            let old = old.concat();
            let lines = similar::TextDiff::from_lines(&*old, &*new);
            let expected = lines.unified_diff().missing_newline_hint(false).to_string();
            assert_eq!(super::diff(&old, &new), expected);
        }
    }
}
