//! Finds secrets by the name that they are assigned to: `password = …`, `Authorization: …`.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::{Finding, REDACTION, head, issued, judge, run, samples, starts_word};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Password,
    Token,
    Authorization,
}

const KEYWORDS: &[&str] = &[
    "password",
    "passphrase",
    "passwd",
    "pass",
    "pwd",
    "secret",
    "token",
    "key",
    "credentials",
    "credential",
    "authorization",
    "auth",
    "bearer",
];
/// "Password" in other languages. The search ignores only the case of ASCII letters.
const OTHER_PASSWORDS: &[&str] = &[
    "密码",
    "密碼",
    "口令",
    "パスワード",
    "비밀번호",
    "암호",
    "пароль",
    "Пароль",
    "ПАРОЛЬ",
    "passwort",
    "kennwort",
    "contraseña",
    "mot de passe",
    "senha",
    "wachtwoord",
    "hasło",
    "şifre",
    "Şifre",
    "lösenord",
    "mật khẩu",
    "รหัสผ่าน",
    "पासवर्ड",
    "كلمة المرور",
];
/// "Secret key" and "token" in other languages.
const OTHER_TOKENS: &[&str] = &[
    "密钥",
    "密鑰",
    "秘钥",
    "金鑰",
    "令牌",
    "トークン",
    "シークレット",
    "APIキー",
    "토큰",
    "API 키",
    "токен",
    "Токен",
];
/// What stands between a name and its value. Some languages put no space round a verb.
const SIGNS: &[&str] = &[
    ":=",
    "=>",
    "=",
    ":",
    "：",
    "＝",
    "|",
    ">",
    "是：",
    "是:",
    "是",
    "为：",
    "为:",
    "为",
    "為",
    "改为",
    "设为",
    "设置为",
    "は",
    "는",
    "은",
];
/// Words before `key` that mark it as secret, as in `api_key`.
const SECRET_KEYS: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "client",
    "encryption",
    "license",
    "master",
    "private",
    "role",
    "secret",
    "signing",
    "subscription",
];
/// Words before `token` that mark it as a position or label, as in `page_token`.
const PLAIN_TOKENS: &[&str] =
    &["continuation", "cursor", "idempotency", "next", "page", "pagination", "sync"];
/// Suffixes with which a keyword still names a secret: `token_prod` does, but `token_count` and
/// `token_file` do not.
const SUFFIXES: &[&str] = &[
    "",
    "b64",
    "base",
    "dev",
    "hex",
    "live",
    "new",
    "old",
    "prod",
    "production",
    "staging",
    "test",
    "value",
];
const SCHEMES: &[&str] = &["bearer ", "basic ", "token ", "bot ", "apikey "];
const QUOTES: [char; 9] = ['"', '\'', '`', '“', '”', '‘', '’', '「', '」'];
const SPACES: [char; 4] = [' ', '\t', '\u{a0}', '\u{3000}'];

/// The most bytes examined of a value, a name or a separator.
const WINDOW_BYTES: usize = 64;

static SEARCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .match_kind(MatchKind::LeftmostLongest)
        .ascii_case_insensitive(true)
        .build(keywords())
        .expect("a few short literals fit any automaton")
});

fn keywords() -> impl Iterator<Item = &'static str> {
    KEYWORDS.iter().chain(OTHER_PASSWORDS).chain(OTHER_TOKENS).copied()
}

/// Returns true if a value may follow `keyword` with nothing between, as it may in Chinese.
fn needs_no_space(keyword: &str) -> bool {
    keyword.ends_with(|c| c >= '\u{3000}')
}

struct Name {
    kind: Kind,
    keyword: &'static str,
    range: Range<usize>,
}

/// What ends a value.
#[derive(Clone, Copy, PartialEq)]
enum Terminator {
    Punctuation,
    Quote(char),
    EndOfText,
}

pub(super) fn find(text: &str) -> Vec<Finding> {
    let mut found: Vec<Finding> = Vec::new();
    for name in names(text) {
        if found.last().is_some_and(|last| name.range.end <= last.range.end) {
            continue;
        }
        if let Some((start, terminator)) = value_start(text, &name) {
            found.extend(secret_at(text, start, terminator, &name));
        }
    }
    found
}

pub(super) fn find_in_member(name: &str, value: &str) -> Option<Finding> {
    let name = names(name).find(|found| found.range.end == name.trim_end().len())?;
    secret_at(value, value.len() - value.trim_start().len(), Terminator::EndOfText, &name)
}

fn names(text: &str) -> impl Iterator<Item = Name> {
    SEARCHER.find_iter(text).filter_map(|hit| {
        let keyword = keywords().nth(hit.pattern().as_usize())?;
        let before = &text[..hit.start()];
        let is_word = starts_word(text, hit.start())
            || (text.as_bytes()[hit.start()].is_ascii_uppercase()
                && before.ends_with(|c: char| c.is_ascii_lowercase()));
        let kind = match keyword {
            "pass" | "auth" | "bearer" if !is_word => return None,
            "key" if !follows(before, &['_', '-', '.', ' '], SECRET_KEYS) => return None,
            "token" if follows(before, &['_', '-'], PLAIN_TOKENS) => return None,
            // On its own, "pass" is more often a verb or a test's result.
            "pass"
                if !before.ends_with(|c: char| c == '_' || c == '-' || c.is_ascii_lowercase()) =>
            {
                Kind::Token
            }
            "password" | "passphrase" | "passwd" | "pass" | "pwd" => Kind::Password,
            "authorization" | "bearer" => Kind::Authorization,
            _ if OTHER_PASSWORDS.contains(&keyword) => Kind::Password,
            _ => Kind::Token,
        };
        let suffix = run(head(&text[hit.end()..], 16), "_-");
        let suffix = if needs_no_space(keyword) && suffix.len() > 2 { "" } else { suffix };
        let word = suffix.trim_start_matches(['_', '-']);
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
        (is_number || SUFFIXES.iter().any(|it| it.eq_ignore_ascii_case(word))).then(|| Name {
            kind,
            keyword,
            range: hit.start()..hit.end() + suffix.len(),
        })
    })
}

fn follows(before: &str, joiners: &[char], words: &[&str]) -> bool {
    let before = before.strip_suffix(joiners).unwrap_or(before).as_bytes();
    words.iter().any(|word| {
        before[before.len().saturating_sub(word.len())..].eq_ignore_ascii_case(word.as_bytes())
    })
}

/// Returns where the value assigned to `name` starts and what ends it, if there is a value.
fn value_start(text: &str, name: &Name) -> Option<(usize, Terminator)> {
    let after = head(&text[name.range.end..], WINDOW_BYTES);
    let closed = after.trim_start_matches(['"', '\'', '`', '*', '\\']);
    let closed = closed.strip_prefix(']').filter(|_| closed.len() < after.len()).unwrap_or(closed);
    let closed = after_aside(closed).unwrap_or(closed);
    let spaced = closed.trim_start_matches(SPACES);
    if spaced.starts_with("::") {
        return None;
    }
    let is_spaced = spaced.len() < closed.len();
    let sign = SIGNS.iter().find_map(|sign| spaced.strip_prefix(sign));
    let rest = match sign.or_else(|| after_verb(spaced).filter(|_| is_spaced)) {
        Some(rest) => rest,
        None if is_spaced
            && (name.keyword == "bearer"
                || is_flag(text, name)
                || (name.kind == Kind::Password
                    && (spaced.starts_with(QUOTES) || follows_a_login(text, name)))) =>
        {
            spaced
        }
        None if name.kind == Kind::Password && needs_no_space(name.keyword) => spaced,
        None => return None,
    };
    let rest = rest.strip_prefix("**").unwrap_or(rest).trim_start_matches(SPACES);
    let rest = rest.strip_prefix("**").unwrap_or(rest);
    let quoted = rest.trim_start_matches('\\');
    let (rest, terminator) = match quoted.chars().next() {
        Some('“') => (&quoted['“'.len_utf8()..], Terminator::Quote('”')),
        Some('「') => (&quoted['「'.len_utf8()..], Terminator::Quote('」')),
        Some(quote) if QUOTES.contains(&quote) => {
            (&quoted[quote.len_utf8()..], Terminator::Quote(quote))
        }
        _ => (rest, Terminator::Punctuation),
    };
    Some((name.range.end + after.len() - rest.len(), terminator))
}

/// Returns the text after a remark in brackets, as in `password (staging):`.
fn after_aside(text: &str) -> Option<&str> {
    let inside = text.strip_prefix(" (").or_else(|| text.strip_prefix('（'))?;
    Some(inside.split_once([')', '）'])?.1)
}

/// Returns true if the name follows an account, as in `.netrc` or "as deploy with password".
fn follows_a_login(text: &str, name: &Name) -> bool {
    let before =
        &text.as_bytes()[name.range.start.saturating_sub(2 * WINDOW_BYTES)..name.range.start];
    let mut words = before.rsplit(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.next() == Some(b"with")
        || words.next().is_some_and(|word| {
            ["login", "machine", "account", "user"].iter().any(|it| word.ends_with(it.as_bytes()))
        })
}

/// Returns the text after a phrase such as "is", "was set to" or "for the database is".
fn after_verb(text: &str) -> Option<&str> {
    const VERBS: &[&str] = &[
        "is", "is:", "was", "now", "set", "changed", "to", "to:", "ist", "lautet", "es", "est",
        "é", "—",
    ];
    let mut rest = text;
    if text.starts_with("for ") || text.starts_with("of ") {
        let subject = run(text, " -_.@'`");
        rest = match subject.find(" is") {
            Some(at) => &text[at + 1..],
            None => return text[subject.len()..].strip_prefix(": "),
        };
    }
    let before_verbs = rest.len();
    while let Some((_, tail)) = rest.split_once(' ').filter(|(word, _)| VERBS.contains(word)) {
        rest = tail;
    }
    (rest.len() < before_verbs).then_some(rest)
}

fn is_flag(text: &str, name: &Name) -> bool {
    let before = text.as_bytes()[..name.range.start].iter().rev().take(WINDOW_BYTES);
    let length = before.take_while(|byte| byte.is_ascii_lowercase() || **byte == b'-').count();
    text[name.range.start - length..].starts_with("--")
}

fn secret_at(text: &str, mut start: usize, terminator: Terminator, name: &Name) -> Option<Finding> {
    let scheme = SCHEMES.iter().find(|it| head(&text[start..], it.len()).eq_ignore_ascii_case(it));
    start += scheme.map_or(0, |scheme| scheme.len());
    let rest = &text[start..];
    let judged = value(head(rest, WINDOW_BYTES), terminator);
    let is_cut = rest[judged.len()..].starts_with('…') || rest[judged.len()..].starts_with("...");
    let is_redacted = || head(rest, judged.len() + REDACTION.len()).contains(REDACTION);
    let is_secret = match name.kind {
        Kind::Password => {
            judged.len() >= 8 && (judge::is_generated(judged) || judge::is_chosen_password(judged))
        }
        Kind::Token | Kind::Authorization => judged.len() >= 12 && judge::is_generated(judged),
    };
    if !is_secret
        || is_cut
        || is_redacted()
        || judge::is_reference(judged)
        || judge::is_placeholder(judged)
        || samples::is_stock_password(judged)
    {
        return None;
    }
    let mut length = value(rest, terminator).len();
    if name.kind == Kind::Password {
        length += spaced_tail(&rest[length..], terminator);
    }
    let rule = match name.kind {
        Kind::Authorization => "authorization-header",
        _ if name.keyword == "key" && issued::is_aws_secret(&rest[..length]) => issued::AWS_SECRET,
        _ => "assigned-secret",
    };
    Some(Finding { rule, range: start..start + length })
}

/// Returns the value that starts `text`, up to its first space.
fn value(text: &str, terminator: Terminator) -> &str {
    let ends_at = |&(at, c): &(usize, char)| {
        let after = &text[at + c.len_utf8()..];
        // Accented letters may be part of a password; other scripts follow one without a space.
        let is_text = c.is_ascii_graphic() || ('À'..='ɏ').contains(&c);
        let is_escape = c == '\\' && after.starts_with(['n', 'r', 't', '"', '\\']);
        !is_text
            || match terminator {
                Terminator::EndOfText => false,
                Terminator::Quote(quote) => c == quote || is_escape,
                Terminator::Punctuation => {
                    let starts_pair = matches!(c, '&' | ';' | ',')
                        && after[run(head(after, 32), "_").len()..].starts_with('=');
                    QUOTES.contains(&c)
                        || is_escape
                        || starts_pair
                        || (c == '<' && after.starts_with('/'))
                }
            }
    };
    let mut symbols = text.char_indices().filter(|(_, c)| !c.is_ascii_alphanumeric());
    let value = &text[..symbols.find(ends_at).map_or(text.len(), |(at, _)| at)];
    match terminator {
        Terminator::Punctuation => {
            value.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '*', '|'])
        }
        _ => value,
    }
}

/// Returns the length of the rest of a quoted password that has spaces in it.
fn spaced_tail(text: &str, terminator: Terminator) -> usize {
    let line = head(text, WINDOW_BYTES).split(['\n', '\\']).next().unwrap_or_default();
    match terminator {
        Terminator::Quote(quote) => line.find(quote).unwrap_or(0),
        Terminator::EndOfText if line == text => line.trim_end().len(),
        _ => 0,
    }
}
