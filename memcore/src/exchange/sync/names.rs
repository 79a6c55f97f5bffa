//! How a record's path becomes a file's name.

use crate::model::{Digest, SyncId};

/// The folder of tombstones, each named after its version.
pub(super) const TOMBSTONES: &str = ".forgotten";
const ASIDE: &str = ".conflict-";
const ASIDE_DIGITS: usize = 8;
/// This leaves room for a side's suffix within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;
const DEVICES: [&str; 4] = ["con", "prn", "aux", "nul"];

/// Splits off a final `.md`.
fn split(path: &str) -> (&str, &str) {
    let parts = path.len().checked_sub(3).and_then(|end| path.split_at_checked(end));
    parts.filter(|(_, ending)| ending.eq_ignore_ascii_case(".md")).unwrap_or((path, ""))
}

pub(super) fn is_markdown(name: &str) -> bool {
    !split(name).1.is_empty()
}

/// Returns where a version goes while another has its path.
pub(super) fn aside(path: &str, version: SyncId) -> String {
    let (stem, ending) = split(path);
    format!("{stem}{ASIDE}{version:.ASIDE_DIGITS$}{ending}")
}

/// Returns the path that a note claims, which it may have been put aside from.
pub(super) fn claimed(path: &str) -> String {
    let (mut stem, ending) = split(path);
    while let Some((before, digits)) = stem.rsplit_once(ASIDE)
        && !before.is_empty()
        && !before.ends_with(['/', '.'])
        && digits.len() == ASIDE_DIGITS
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        stem = before;
    }
    format!("{stem}{ending}")
}

/// Returns true if every system can check this name out, and no program takes it for its settings.
fn is_portable(segment: &str) -> bool {
    let stem = segment.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', n] | [b'l', b'p', b't', n]
        if n.is_ascii_digit());
    let is_reserved = is_port || DEVICES.contains(&stem.as_str()) || stem == "git~1";
    let is_odd = segment.starts_with('.')
        || segment.ends_with(['.', ' '])
        || segment.contains(['<', '>', ':', '"', '|', '?', '*']);
    segment.len() <= LONGEST_NAME && !is_odd && !is_reserved
}

/// Returns the name of a note's file. It is the path if that can be, and else the file says the path.
pub(super) fn file_for(path: &str) -> String {
    let mut folders = path.rsplit('/').skip(1);
    if is_markdown(path) && path.split('/').all(is_portable) && !folders.any(is_markdown) {
        return path.to_owned();
    }
    let words = split(path).0.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    format!("{:.60}_{:.8}.md", words.join("-"), Digest::of(path.as_bytes()))
}

pub(super) fn tombstone(version: SyncId) -> String {
    format!("{TOMBSTONES}/{version}")
}

pub(super) fn is_tombstone(name: &str) -> bool {
    name.split_once('/').is_some_and(|(folder, _)| folder == TOMBSTONES)
}

/// Returns true for what a sync passes over, such as `.git` or an editor's swap file.
pub(super) fn is_ignored(name: &str) -> bool {
    let mut segments = name.split('/').enumerate();
    segments.any(|(depth, it)| it.starts_with('.') && (depth, it) != (0, TOMBSTONES))
}
