//! Passwords in URLs.

use super::{Finding, REDACTION, judge};

/// Placeholder passwords common in manuals and local set-ups. Other words count as real passwords.
const PLACEHOLDERS: &[&str] = &[
    "admin",
    "bar",
    "dev",
    "guest",
    "key",
    "mysql",
    "p",
    "pass",
    "postgres",
    "pw",
    "pwd",
    "root",
    "test",
    "x",
    "xx",
    "xxx",
    "xxxx",
    "x-oauth-basic",
];

pub(super) fn find(text: &str) -> Vec<Finding> {
    // Some JSON writers escape slashes.
    text.match_indices("://")
        .chain(text.match_indices(r":\/\/"))
        .filter_map(|(at, slashes)| password_at(text, at + slashes.len()))
        .collect()
}

fn password_at(text: &str, start: usize) -> Option<Finding> {
    let is_end = |c: char| c.is_whitespace() || "/\\\"`".contains(c);
    let authority = text[start..].split(is_end).next()?;
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    // In `host:8080?to=me@work`, the digits are a port and the `@` is part of the query.
    let after_number = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = password.len() >= after_number.len() + 2
        && after_number.starts_with(['?', '#', ',', ')', '\'']);
    if is_port
        || user.contains(['?', '['])
        || authority.contains(REDACTION)
        || password == user
        || is_placeholder_password(password)
    {
        return None;
    }
    let start = start + user.len() + 1;
    Some(Finding { rule: "url-password", range: start..start + password.len() })
}

fn is_placeholder_password(password: &str) -> bool {
    let lower = password.to_ascii_lowercase();
    !password.contains(|c: char| c.is_ascii_alphanumeric())
        || PLACEHOLDERS.contains(&lower.as_str())
        || ["password", "passwd", "_pass", "secret", "token", "_key"]
            .iter()
            .any(|it| lower.ends_with(it))
        || password == "%s"
        || judge::is_reference(password)
        || judge::is_placeholder(password)
}
