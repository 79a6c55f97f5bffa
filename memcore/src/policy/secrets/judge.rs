//! Heuristics that distinguish generated values from words, references and placeholders.

use super::{REDACTION, run, samples};

/// Parts of the examples in vendors' manuals and in standards.
const DOCUMENTED: &[&str] = &[
    "4eC39HqLyjWDarjtT1zd",    // Stripe
    "BQokikJOvBiI2HlWgH4o",    // Stripe
    "16C7e42F292c6912E771",    // GitHub
    "zdWIiOiIxMjM0NTY3ODkw",   // jwt.io
    "QWxhZGRpbjpvcGVuIHNl",    // RFC 7617
    "2YotnFZFEjr1zCsicMWp",    // RFC 6749
    "dXNlcm5hbWU6cGFzc3dvcmQ", // "username:password"
    "dXNlcjpwYXNzd29yZA",      // "user:password"
];

/// Placeholders that people type instead of a key. Each is too long to occur in a real key by
/// chance.
const FILLERS: &[&str] = &[
    "example",
    "placeholder",
    "changeme",
    "redacted",
    "deadbeef",
    "xxxxx",
    "00000000",
    "12345678",
    "abcdefg",
    "your-",
    "your_",
    "***",
    "...",
];

/// Prefixes of file paths and of references to stored secrets.
const LOCATIONS: &[&str] = &[
    "~/",
    "./",
    "../",
    "/etc/",
    "/home/",
    "/run/",
    "/tmp/",
    "/var/",
    "/Users/",
    "arn:",
    "vault:",
    "projects/",
    "process.env",
    "os.environ",
];

pub(super) fn has_lower(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub(super) fn has_upper(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_uppercase())
}

fn is_one_case(value: &str) -> bool {
    !(has_lower(value) && has_upper(value))
}

fn count(value: &str, class: fn(&u8) -> bool) -> usize {
    value.bytes().filter(class).count()
}

pub(super) fn is_documented(value: &str) -> bool {
    DOCUMENTED.iter().any(|example| value.contains(example))
}

/// Returns true if `value` is a known example, holds a filler, or was typed by counting.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    FILLERS.iter().any(|filler| lower.contains(filler))
        || value.as_bytes().chunk_by(u8::eq).any(|same| same.len() >= 10)
        || is_documented(value)
        || samples::is_counted(value)
}

/// Returns true if `value` says where a secret is kept: a variable, a template slot, a call or a
/// path.
pub(super) fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| name.len() >= 2 && is_words(name);
    let is_variable = value.strip_prefix(['$', '%', '@']).is_some_and(|rest| {
        let name = run(rest, "_");
        is_name(name) && (name == rest || rest[name.len()..].starts_with(['%', '/', ':', '.']))
    });
    let is_slot = value.strip_prefix(['<', '{', '[']).is_some_and(|rest| {
        let name = run(rest, "-_.:");
        is_name(name) && (name == rest || rest[name.len()..].starts_with(['>', '}', ']']))
    });
    let callee = run(value, "_.:");
    let is_call =
        callee.len() >= 4 && value[callee.len()..].starts_with(['(', '[', '<']) && is_words(callee);
    is_variable
        || is_slot
        || is_call
        || ["${", "$(", "{{", "#{", "%("].iter().any(|it| value.starts_with(it))
        || LOCATIONS.iter().any(|location| value.starts_with(location))
        || value.contains("://")
        || value.contains("::")
        || value.contains(REDACTION)
}

/// Returns true if `value` is plain words joined by punctuation. This is stricter than
/// [`is_words`], because it overrides a match on an issuer's prefix.
pub(super) fn is_phrase(value: &str) -> bool {
    pieces(value).count() >= 3
        && pieces(value).all(|piece| {
            let word = piece.trim_end_matches(|c: char| c.is_ascii_digit());
            piece.len() - word.len() <= 4
                && count(word, u8::is_ascii_digit) == 0
                && is_one_case(word.get(1..).unwrap_or_default())
        })
}

/// Returns true if `value` reads as words or an identifier, such as `k8s-db-creds` or
/// `userAuthToken`.
pub(super) fn is_words(value: &str) -> bool {
    let is_short_word =
        |piece: &str| piece.len() <= 6 && piece.bytes().all(|byte| byte.is_ascii_lowercase());
    pieces(value).filter(|piece| !is_short_word(piece)).all(|piece| {
        let letters = count(piece, u8::is_ascii_alphabetic);
        let numbers =
            piece.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).count();
        let is_abbreviation = letters <= 6 && is_one_case(piece);
        let is_camel_case = numbers == 0
            && piece.len() < 20
            && (1..=piece.len() / 4).contains(&count(piece, u8::is_ascii_uppercase))
            && !piece.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_uppercase));
        let has_vowels = is_one_case(piece) || count(piece, is_vowel) * 4 >= letters;
        let is_pronounceable = has_vowels && pronounceable_letters(piece) + 2 >= letters;
        numbers <= 1 && (is_abbreviation || is_camel_case || is_pronounceable)
    })
}

/// Returns true if `value` is mostly syllables, as in `parseHTTPResponseV2`. Unlike [`is_words`],
/// it allows for acronyms.
pub(super) fn is_camel_case(value: &str) -> bool {
    let syllables =
        || value.split(|c: char| !c.is_ascii_lowercase()).filter(|letters| letters.len() >= 3);
    let numbers = value.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty());
    has_upper(value)
        && numbers.count() <= 1
        && syllables().all(|letters| count(letters, is_vowel) > 0)
        && syllables().map(str::len).sum::<usize>() * 5 >= value.len() * 3
}

fn is_vowel(letter: &u8) -> bool {
    b"aeiouy".contains(&letter.to_ascii_lowercase())
}

fn pieces(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|piece| !piece.is_empty())
}

/// Counts the letters of `piece` that are in pronounceable words.
fn pronounceable_letters(piece: &str) -> usize {
    let one_case = is_one_case(piece);
    let longest_cluster = if one_case { 5 } else { 4 };
    piece
        .as_bytes()
        .chunk_by(|a, b| {
            a.is_ascii_alphabetic()
                && b.is_ascii_alphabetic()
                && (one_case || b.is_ascii_lowercase())
        })
        .filter(|word| word.len() >= 3 && word.iter().any(is_vowel))
        .filter(|word| word.split(is_vowel).all(|consonants| consonants.len() <= longest_cluster))
        .map(<[u8]>::len)
        .sum()
}

/// Returns true if `value` looks random. Numbers and timestamps have too few letters to qualify.
pub(super) fn is_generated(value: &str) -> bool {
    let letters = count(value, u8::is_ascii_alphabetic);
    let is_hex =
        value.len() >= 16 && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_hex { letters > 0 } else { letters >= 3 && !is_words(value) }
}

/// Returns true if `value` is a word altered to pass a password policy, such as `Winter2031!`.
pub(super) fn is_chosen_password(value: &str) -> bool {
    let digits = count(value, u8::is_ascii_digit);
    let has_symbol = value.contains(['!', '@', '#', '$', '%', '^', '&', '*', '?']);
    let is_one_word = run(value, "") == value;
    (has_symbol && digits > 0 && has_lower(value))
        || (is_one_word
            && digits >= 2
            && value.ends_with(|c: char| c.is_ascii_digit())
            && has_lower(value))
}
