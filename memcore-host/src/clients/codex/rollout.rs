//! Looking through a thread's rollout, which is its history as JSON Lines.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

/// One hook reads at most this much, and leaves the rest to the next.
const MOST_BYTES: u64 = 32 << 20;
/// Quoted text cannot imitate this, because its quotation marks are escaped.
const SEARCH: &str = r#""type":"web_search_call""#;

/// Returns whether a search comes after `offset`, which it moves on. Returns `None` if the file
/// cannot be read to its end.
pub fn has_searched(file: &Path, offset: &mut u64) -> Option<bool> {
    // Opening a pipe would wait for its writer.
    let length = file.metadata().ok().filter(|it| it.is_file())?.len();
    // The last look may have ended within the words, and a file that has shrunk is another.
    let start = if *offset > length { 0 } else { offset.saturating_sub(SEARCH.len() as u64 - 1) };
    let (mut file, mut bytes) = (File::open(file).ok()?, Vec::new());
    file.seek(SeekFrom::Start(start)).ok()?;
    *offset = start + file.take(MOST_BYTES).read_to_end(&mut bytes).ok()? as u64;
    let has_searched = String::from_utf8_lossy(&bytes).contains(SEARCH);
    (has_searched || *offset >= length).then_some(has_searched)
}
