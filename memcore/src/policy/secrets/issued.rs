//! Keys that their issuers mark with a prefix.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::{Finding, head, judge, run, starts_word};

pub(super) const AWS_SECRET: &str = "aws-secret-access-key";

/// How far after an AWS key id its secret is looked for.
const AWS_PAIR_MAX_DISTANCE: usize = 160;

/// What follows a prefix.
#[derive(Clone, Copy)]
enum Body {
    /// At least this many characters, each a letter, a digit or one of these symbols. Issuers
    /// lengthen their keys without notice, so there is no upper limit.
    AtLeast(usize, &'static str),
    AwsKeyId,
    Jwt,
}

/// Each rule's name, its prefixes (separated by spaces) and its body.
const FORMATS: &[(&str, &str, Body)] = &[
    ("anthropic-api-key", "sk-ant-", Body::AtLeast(40, "-_")),
    (
        "openai-api-key",
        "sk-proj- sk-svcacct- sk-admin- sk-None- sk-service-",
        Body::AtLeast(40, "-_"),
    ),
    ("openai-api-key", "sk-", Body::AtLeast(40, "")),
    ("aws-access-key-id", "AKIA ASIA ABIA ACCA", Body::AwsKeyId),
    ("aws-bedrock-api-key", "ABSK bedrock-api-key-", Body::AtLeast(80, "+/=")),
    ("github-token", "ghp_ gho_ ghu_ ghr_", Body::AtLeast(36, "")),
    ("github-token", "ghs_", Body::AtLeast(36, "-_.")),
    ("github-token", "github_pat_", Body::AtLeast(60, "_")),
    (
        "gitlab-token",
        "glpat- gldt- glrt- glrtr- glcbt- glptt- glft- glffct- glimt- glagent- \
         gloas- glsoat- glwt- GR1348941",
        Body::AtLeast(20, "-_."),
    ),
    (
        "slack-token",
        "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp- xwfp-",
        Body::AtLeast(24, "-"),
    ),
    ("slack-token", "xoxd-", Body::AtLeast(40, "+/=%")),
    (
        "slack-webhook",
        "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/",
        Body::AtLeast(40, "/"),
    ),
    ("stripe-api-key", "sk_live_ sk_test_ sk_org_ rk_live_ rk_test_", Body::AtLeast(24, "_")),
    ("stripe-webhook-secret", "whsec_", Body::AtLeast(32, "+/=")),
    ("google-api-key", "AIza", Body::AtLeast(35, "-_")),
    ("google-api-key", "AQ.", Body::AtLeast(40, "-_")),
    ("google-oauth-secret", "GOCSPX-", Body::AtLeast(28, "-_")),
    ("google-oauth-token", "ya29.", Body::AtLeast(40, "-_.")),
    ("google-oauth-token", "1//0", Body::AtLeast(40, "-_")),
    ("jwt", "eyJ", Body::Jwt),
];

/// A searcher for all prefixes, and the rule and body of each.
static PREFIXES: LazyLock<(AhoCorasick, Vec<(&str, Body)>)> = LazyLock::new(|| {
    let (prefixes, formats): (Vec<_>, Vec<_>) = FORMATS
        .iter()
        .flat_map(|&(rule, prefixes, body)| prefixes.split(' ').map(move |it| (it, (rule, body))))
        .unzip();
    // A DFA would take longer to build than most texts take to scan.
    let searcher = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .match_kind(MatchKind::LeftmostLongest)
        .build(prefixes)
        .expect("a few short literals fit any automaton");
    (searcher, formats)
});

pub(super) fn find(text: &str) -> Vec<Finding> {
    let (searcher, formats) = &*PREFIXES;
    let mut found = Vec::new();
    // Track how far each format has read, so that repeated prefixes cannot make the scan quadratic.
    let mut read_to = vec![0; formats.len()];
    for prefix in searcher.find_iter(text) {
        let start = prefix.start();
        let format = prefix.pattern().as_usize();
        if start < read_to[format] || !starts_word(text, start) {
            continue;
        }
        let (rule, body) = formats[format];
        let rest = &text[prefix.end()..];
        let length = match body {
            Body::AtLeast(least, symbols) => key_length(rest, least, symbols),
            Body::AwsKeyId => aws_key_id_length(rest),
            Body::Jwt => {
                read_to[format] = prefix.end() + run(rest, "-_").len();
                jwt_length(rest)
            }
        };
        let Some(length) = length else { continue };
        let end = prefix.end() + length;
        read_to[format] = end;
        let start = match rule {
            // Only the part of a webhook's URL after the prefix is secret.
            "slack-webhook" => prefix.end(),
            // A rotating token has a second prefix before its own.
            "slack-token" => text[..start]
                .strip_suffix("xoxe.")
                .map(str::len)
                .filter(|&at| starts_word(text, at))
                .unwrap_or(start),
            _ => start,
        };
        found.push(Finding { rule, range: start..end });
        if matches!(body, Body::AwsKeyId) {
            found.extend(
                aws_secret_after(text, end).map(|range| Finding { rule: AWS_SECRET, range }),
            );
        }
    }
    found
}

fn key_length(rest: &str, least: usize, symbols: &str) -> Option<usize> {
    let start = run(head(rest, least), symbols);
    (start.len() == least && !judge::is_placeholder(start) && !judge::is_phrase(start))
        .then(|| run(rest, symbols).trim_end_matches('.').len())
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
