//! The passwords and keys that people make up for guides and tests.

use super::judge;

/// Placeholder passwords common in manuals and local set-ups.
const PLACEHOLDERS: &[&str] =
    &["bar", "key", "mysql", "p", "pw", "x", "xx", "xxx", "xxxx", "x-oauth-basic", "%s"];

/// Words that say of a password that it is not a real one.
const MADE_UP: &[&str] = &["demo", "dummy", "fake", "mock", "sample", "test"];

/// The words of which stock passwords are made. A word comes before any that it starts with.
const STOCK: &str = "abc admin change correct default demo dev guest hello invalid it letmein \
                     local login me my new old passwd pass postgres pwd qwerty root secret secure \
                     some strong super temp test user valid welcome word world wrong";

/// Returns true if most of `value` counts upwards, as in `abc123def456` or `a1b2c3d4`.
pub(super) fn is_counted(value: &str) -> bool {
    // Counts the characters that are in runs of three or more, taking every `step`th one.
    let counted = |skip: usize, step: usize| {
        let (mut total, mut run, mut next) = (0, 0, None);
        for byte in value.as_bytes().iter().skip(skip).step_by(step).map(u8::to_ascii_lowercase) {
            run = if next == Some(byte) { run + 1 } else { 1 };
            total += if run == 3 { 3 } else { usize::from(run > 3) };
            next = byte.is_ascii_alphanumeric().then(|| if byte == b'9' { b'0' } else { byte + 1 });
        }
        total
    };
    counted(0, 1).max(counted(0, 2) + counted(1, 2)) * 5 > value.len() * 3
}

/// Returns true for a password that everyone knows, such as `Welcome123`, or that calls itself a
/// test. `Winter2031!` and `Acme123!` are someone's own.
pub(super) fn is_stock_password(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let opens_with = |word: &&str| {
        lower.starts_with(word) && !value[word.len()..].starts_with(char::is_lowercase)
    };
    if MADE_UP.iter().any(opens_with) && judge::is_words(value) {
        return true;
    }
    let plain = lower.replace("p@ss", "pass").replace("pa$$", "pass").replace("w0rd", "word");
    let mut rest = plain.as_str();
    while let Some(after) = STOCK.split(' ').find_map(|word| rest.strip_prefix(word)) {
        rest = after.trim_start_matches(['-', '_', '.']);
    }
    let digits = rest.trim_matches(|c: char| c.is_ascii_punctuation());
    rest.len() < plain.len() && rest.len() <= digits.len() + 3 && "01234567890".contains(digits)
}

/// Returns true if what stands in a password's place, as in a URL, is not a real one. Other words
/// count as real passwords there.
pub(super) fn stands_for_a_password(password: &str) -> bool {
    let lower = password.to_ascii_lowercase();
    !password.contains(|c: char| c.is_ascii_alphanumeric())
        || PLACEHOLDERS.contains(&lower.as_str())
        || ["password", "passwd", "_pass", "secret", "token", "_key"]
            .iter()
            .any(|it| lower.ends_with(it))
        || judge::is_reference(password)
        || judge::is_placeholder(password)
        || is_stock_password(password)
}
