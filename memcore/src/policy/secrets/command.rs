//! Passwords on command lines, after a flag that means something else to other programs.

use std::ops::Range;

use super::{Finding, judge, samples, starts_word};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `-u user:password`
    Pair,
    /// `-p password`
    Alone,
    /// `-ppassword`. After a space comes another argument.
    Attached,
}

/// The start of a program's name, its flags for a password, and how they take it.
const PROGRAMS: &[(&str, &[&str], Form)] = &[
    ("curl", &["-u", "-U", "--user", "--proxy-user"], Form::Pair),
    ("mysql", &["-p"], Form::Attached),
    ("mariadb", &["-p"], Form::Attached),
    ("mongo", &["-p"], Form::Alone),
    ("sshpass", &["-p"], Form::Alone),
    ("docker login", &["-p"], Form::Alone),
    ("redis-cli", &["-a"], Form::Alone),
];

const QUOTES: [char; 2] = ['"', '\''];

pub(super) fn find(text: &str) -> Vec<Finding> {
    let mut found = Vec::new();
    for &(program, flags, form) in PROGRAMS {
        let mut read_to = 0;
        for (at, _) in text.match_indices(program) {
            if at < read_to || !starts_word(text, at) {
                continue;
            }
            let words = words(text, at);
            read_to = words.last().map_or(at, |word| word.end);
            let passwords = words.iter().enumerate().filter_map(|(index, word)| {
                let value = match flag_length(&text[word.clone()], flags, form)? {
                    length if length < word.len() => word.start + length..word.end,
                    _ if form == Form::Attached => return None,
                    _ => words.get(index + 1)?.clone(),
                };
                password_in(text, value, form)
            });
            found.extend(passwords.map(|range| Finding { rule: "command-password", range }));
        }
    }
    found
}

/// Splits the command that starts at `start` into words, roughly as a shell would.
fn words(text: &str, start: usize) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let (mut from, mut end) = (start, text.len());
    let (mut quote, mut is_continued) = (None, false);
    for (at, c) in text[start..].char_indices().map(|(at, c)| (start + at, c)) {
        let ends_command = match c {
            '\n' => !is_continued,
            '`' => true,
            ';' | '|' | '&' => quote.is_none() && text[at + 1..].starts_with([' ', c]),
            _ => false,
        };
        if ends_command {
            end = at;
            break;
        }
        is_continued = c == '\\' || (is_continued && matches!(c, '\r' | ' '));
        match quote {
            Some(open) => quote = quote.filter(|_| c != open),
            None if QUOTES.contains(&c) => quote = Some(c),
            // Other scripts follow a command without a space.
            None if c.is_whitespace() || c > 'ɏ' => {
                words.push(from..at);
                from = at + c.len_utf8();
            }
            None => {}
        }
    }
    words.push(from..end);
    words.retain(|word| !matches!(&text[word.clone()], "" | "\\"));
    words
}

/// Returns the length of the flag that starts `word`, if it is one of `flags`.
fn flag_length(word: &str, flags: &[&str], form: Form) -> Option<usize> {
    // Short flags may be run together, as in `-sSu`.
    let ends_cluster = form == Form::Pair
        && word
            .strip_prefix('-')
            .and_then(|letters| letters.strip_suffix('u'))
            .is_some_and(|letters| letters.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let length = |flag: &&str| match word.strip_prefix(flag)? {
        rest if rest.is_empty() || !flag.starts_with("--") => Some(flag.len()),
        rest => rest.starts_with('=').then_some(flag.len() + 1),
    };
    if ends_cluster { Some(word.len()) } else { flags.iter().find_map(length) }
}

fn password_in(text: &str, word: Range<usize>, form: Form) -> Option<Range<usize>> {
    let opened = text[word.clone()].trim_start_matches(['"', '\'', '\\']);
    let mut start = word.end - opened.len();
    let mut value = opened.trim_end_matches(['"', '\'', '\\', '.', ',', ')', '}', ']']);
    if form == Form::Pair {
        let (user, password) = value.split_once(':')?;
        // Some services take their key as the user, with no password.
        if password.is_empty() && user.len() >= 20 && !user.contains('@') {
            value = user;
        } else {
            value = password.trim_start_matches(QUOTES);
            start += user.len() + 1 + password.len() - value.len();
        }
    }
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_secret = value.len() >= 6
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && (judge::is_generated(value) || (has_digit && !value.contains(['_', '-', '/', ' '])))
        && !samples::stands_for_a_password(value);
    is_secret.then(|| start..start + value.len())
}
