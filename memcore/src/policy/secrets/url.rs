//! Passwords in URLs.

use super::{Finding, REDACTION, samples};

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
        || samples::stands_for_a_password(password)
    {
        return None;
    }
    let start = start + user.len() + 1;
    Some(Finding { rule: "url-password", range: start..start + password.len() })
}
