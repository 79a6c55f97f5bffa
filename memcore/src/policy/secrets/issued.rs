//! Keys that their issuers mark with a prefix.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::formats::{Body, FORMATS};
use super::{Finding, head, judge, run, starts_word};
use crate::model::Arrange;

pub(super) const AWS_SECRET: &str = "aws-secret-access-key";

/// How far after an AWS key id its secret is looked for.
const AWS_PAIR_MAX_DISTANCE: usize = 160;

/// A prefix of up to this many bytes may also start a name in a program.
const SHORT_PREFIX: usize = 4;

struct Format {
    rule: &'static str,
    prefix: &'static str,
    body: Body,
}

/// The formats by the first two bytes of their prefix, longest prefix first. An automaton for so
/// many prefixes would take longer to build than most texts take to scan.
///
/// It is no `HashMap`, which Valgrind would report as a leak in every C program.
static BY_OPENING: LazyLock<[Vec<Format>; BUCKETS]> = LazyLock::new(|| {
    let mut formats = [const { Vec::new() }; BUCKETS];
    for &(rule, prefixes, body) in FORMATS {
        for prefix in prefixes.split(' ') {
            formats[bucket(prefix.as_bytes())].push(Format { rule, prefix, body });
        }
    }
    for alike in &mut formats {
        alike.arrange_by_key(|format| Reverse(format.prefix.len()));
    }
    formats
});
const BUCKETS: usize = 1024;

fn bucket(opening: &[u8]) -> usize {
    (usize::from(opening[0]) * 37 + usize::from(opening[1])) % BUCKETS
}

pub(super) fn find(text: &str) -> Vec<Finding> {
    let by_opening = &*BY_OPENING;
    let mut search = Search { text, run_ends: FxHashMap::default(), jwt_read_to: 0 };
    let mut found = Vec::new();
    for (start, opening) in text.as_bytes().windows(2).enumerate() {
        if !opening[0].is_ascii_alphanumeric() || !starts_word(text, start) {
            continue;
        }
        let formats = by_opening[bucket(opening)].iter();
        let Some((format, end)) = formats
            .filter(|format| text[start..].starts_with(format.prefix))
            .find_map(|format| Some((format, search.key_end(format, start)?)))
        else {
            continue;
        };
        found.push(Finding { rule: format.rule, range: key_start(text, format, start)..end });
        if matches!(format.body, Body::AwsKeyId) {
            found.extend(
                aws_secret_after(text, end).map(|range| Finding { rule: AWS_SECRET, range }),
            );
        }
    }
    found.extend(text.match_indices("Q~").filter_map(|(at, _)| azure_secret_around(text, at)));
    found.extend(text.match_indices(":A").filter_map(|(at, _)| telegram_token_around(text, at)));
    found
}

/// How far the text has been read, so that repeated prefixes cannot make the scan quadratic.
struct Search<'t> {
    text: &'t str,
    /// Where the last key of each alphabet ended. One that starts inside it would end there too.
    run_ends: FxHashMap<&'static str, usize>,
    jwt_read_to: usize,
}

impl Search<'_> {
    /// Returns the end of the key whose prefix is at `start`, if it is a new one.
    fn key_end(&mut self, format: &Format, start: usize) -> Option<usize> {
        let body = start + format.prefix.len();
        let rest = &self.text[body..];
        let is_issued = |key: &str| {
            !(judge::is_placeholder(key)
                || (format.prefix.len() <= SHORT_PREFIX && judge::is_camel_case(key)))
        };
        let length = match format.body {
            Body::AtLeast(least, symbols) => {
                let opening = run(head(rest, least), symbols);
                let is_new = self.run_ends.get(symbols).is_none_or(|end| body > *end);
                if opening.len() < least
                    || !is_new
                    || judge::is_phrase(opening)
                    || !is_issued(opening)
                {
                    return None;
                }
                let whole = run(rest, symbols);
                self.run_ends.insert(symbols, body + whole.len());
                whole.trim_end_matches('.').len()
            }
            Body::Shape(shape) => {
                let key = &rest[..shape_length(rest, shape)?];
                let is_phrase = shape.contains('u') && judge::is_phrase(key);
                (is_issued(key) && !is_phrase).then_some(key.len())?
            }
            Body::AwsKeyId => aws_key_id_length(rest)?,
            Body::Jwt if start < self.jwt_read_to => return None,
            Body::Jwt => {
                let length = jwt_length(rest);
                self.jwt_read_to = body + length.unwrap_or_else(|| run(rest, "-_").len());
                length?
            }
        };
        Some(body + length)
    }
}

/// Returns where the secret starts, given where its prefix does.
fn key_start(text: &str, format: &Format, prefix: usize) -> usize {
    let before = &text[..prefix];
    match format.rule {
        // Only the part of a webhook's URL after the prefix is secret.
        rule if rule.ends_with("-webhook") => prefix + format.prefix.len(),
        // A rotating token has a second prefix before its own.
        "slack-token" => before
            .strip_suffix("xoxe.")
            .map(str::len)
            .filter(|&at| starts_word(text, at))
            .unwrap_or(prefix),
        // The mark follows the token's id.
        "terraform-token" => before
            .strip_suffix('.')
            .map_or(prefix, |id| id.len() - count_back(id, 14, u8::is_ascii_alphanumeric)),
        _ => prefix,
    }
}

/// Counts the bytes of `class` that end `text`, up to `most`.
fn count_back(text: &str, most: usize, class: fn(&u8) -> bool) -> usize {
    text.bytes().rev().take(most).take_while(class).count()
}

/// Returns the length of the word that starts `text`, if it has this [`Body::Shape`].
fn shape_length(text: &str, shape: &str) -> Option<usize> {
    let mut rest = text;
    for part in shape.split_inclusive(['-', '_', '.']) {
        let (class, part) = part.split_at(1);
        let (count, separator) = part.split_at(run(part, "").len());
        let (piece, after) = rest.split_at_checked(count.parse().ok()?)?;
        let belongs = |byte: u8| match class {
            "h" => byte.is_ascii_hexdigit(),
            "c" => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            _ => byte.is_ascii_alphanumeric() || (class == "u" && matches!(byte, b'-' | b'_')),
        };
        rest = after.strip_prefix(separator).filter(|_| piece.bytes().all(belongs))?;
    }
    (!rest.starts_with(|c: char| c.is_ascii_alphanumeric())).then_some(text.len() - rest.len())
}

/// Finds a Microsoft Entra client secret, whose mark follows three characters and a digit.
fn azure_secret_around(text: &str, mark: usize) -> Option<Finding> {
    const SYMBOLS: &str = "-_.~";
    let opening = text.get(mark.checked_sub(4)?..mark)?;
    let rest = run(head(&text[mark + 2..], 34), SYMBOLS);
    let is_secret = run(opening, SYMBOLS) == opening
        && opening.ends_with(|c: char| c.is_ascii_digit())
        && rest.len() >= 31
        && !judge::is_placeholder(rest);
    is_secret
        .then(|| Finding { rule: "azure-client-secret", range: mark - 4..mark + 2 + rest.len() })
}

/// Finds a Telegram bot's token, whose mark follows the bot's number.
fn telegram_token_around(text: &str, colon: usize) -> Option<Finding> {
    let digits = Some(count_back(&text[..colon], 16, u8::is_ascii_digit)).filter(|it| *it >= 8)?;
    let rest = &text[colon + 1..];
    let key = &rest[..shape_length(rest, "u35")?];
    (!judge::is_placeholder(key) && !judge::is_phrase(key) && !judge::is_camel_case(key))
        .then(|| Finding { rule: "telegram-token", range: colon - digits..colon + 1 + key.len() })
}

fn aws_key_id_length(rest: &str) -> Option<usize> {
    let id = run(head(rest, 17), "");
    (id.len() == 16 && !judge::has_lower(id) && !judge::is_placeholder(id)).then_some(id.len())
}

/// Returns the length of a JWT after its prefix. A signed token has three parts. An encrypted one
/// has five, of which the second may be empty.
fn jwt_length(rest: &str) -> Option<usize> {
    let header = run(rest, "-_").len();
    if header < 12 {
        return None;
    }
    let mut end = header;
    let mut parts = 1;
    while parts < 5 && rest[end..].starts_with('.') {
        let part = run(&rest[end + 1..], "-_").len();
        if part < 16 && (parts > 1 || part > 0) {
            break;
        }
        end += 1 + part;
        parts += 1;
    }
    (parts >= 3 && !judge::is_documented(&rest[..end])).then_some(end)
}

pub(super) fn is_aws_secret(value: &str) -> bool {
    value.len() == 40
        && run(value, "+/") == value
        && judge::has_lower(value)
        && judge::has_upper(value)
        && !judge::is_placeholder(value)
        && !judge::is_words(value)
}

/// Finds an AWS secret access key after its id. The secret has no prefix, but often follows the id,
/// as in the console's CSV file.
fn aws_secret_after(text: &str, id_end: usize) -> Option<Range<usize>> {
    (id_end..text.len().min(id_end + AWS_PAIR_MAX_DISTANCE))
        .filter(|&at| text.is_char_boundary(at) && starts_word(text, at))
        .filter(|&at| !text[..at].ends_with(['+', '/', '\\']))
        .map(|at| at..at + run(head(&text[at..], 41), "+/").len())
        .find(|range| is_aws_secret(&text[range.clone()]))
}
