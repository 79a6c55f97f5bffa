//! The date in a file's name.

use crate::model::Timestamp;

/// Returns the last date in a path such as `2025-02-10.md`, `standup_2025_02_10.md`,
/// `2025/02/10.md` or `20250210.md`.
pub(super) fn date_in(path: &str) -> Option<Timestamp> {
    let is_whole = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit());
    let words: Vec<_> = path.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let date = |at: usize| {
        let parts = match words[at..] {
            [year, month, day, ..] if year.len() == 4 && month.len() == 2 => {
                [year, month, day.split('T').next().filter(|day| day.len() == 2)?]
            }
            [word, ..] if word.len() == 8 => [&word[..4], &word[4..6], &word[6..]],
            _ => return None,
        };
        // Other numbers of this length are more likely those of tickets or builds.
        let is_recent = parts[0].starts_with("20") || parts[0].starts_with("199");
        (is_recent && parts.iter().all(is_whole)).then(|| parts.join("-").parse().ok())?
    };
    (0..words.len()).rev().find_map(date)
}
