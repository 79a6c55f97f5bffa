//! Telling the parts of a shell command that run memcore from the rest. A note about `fleetup` is
//! not `fleetup`, but `memcore list && fleetup` is.

use std::iter::Peekable;
use std::str::Chars;

/// Programs that only feed text to the next.
const FEEDERS: [&str; 3] = ["cat", "echo", "printf"];
const WRITES: [&str; 5] = ["remember", "supersede", "forget", "promote", "import"];

/// One program's part of a command, with any here-document.
#[derive(Default)]
struct Part {
    text: String,
    /// Whether its output goes to the next.
    is_piped: bool,
}

impl Part {
    fn program(&self) -> &str {
        let is_prefix = |word: &str| {
            word.contains('=') || matches!(word, "env" | "command" | "time" | "then" | "do")
        };
        let program =
            self.text.split_whitespace().find(|word| !is_prefix(word)).unwrap_or_default();
        program
            .trim_matches(['"', '\'', '('])
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default()
            .trim_end_matches(".exe")
    }

    fn is_memcore(&self) -> bool {
        self.program() == "memcore"
    }
}

/// Returns the command without what it says to memcore, or `None` if it does not run memcore.
pub(super) fn without_memcore(command: &str) -> Option<String> {
    let parts = split(command);
    let is_ours = |at: usize| {
        let feeds = parts[at].is_piped && FEEDERS.contains(&parts[at].program());
        parts[at].is_memcore() || (feeds && parts.get(at + 1).is_some_and(Part::is_memcore))
    };
    let rest: Vec<_> =
        (0..parts.len()).filter(|at| !is_ours(*at)).map(|at| parts[at].text.trim()).collect();
    (rest.len() < parts.len()).then(|| rest.join("\n"))
}

pub(super) fn writes_memory(command: &str) -> bool {
    let parts = split(command);
    parts.iter().any(|part| {
        part.is_memcore() && part.text.split_whitespace().any(|word| WRITES.contains(&word))
    })
}

fn split(command: &str) -> Vec<Part> {
    let (mut parts, mut part) = (Vec::<Part>::new(), Part::default());
    let (mut chars, mut quote) = (command.chars().peekable(), None);
    // Which part has a here-document after this line, and the word that ends it.
    let mut document = None;
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None | Some('"'), '\\') => {
                part.text.extend([Some(c), chars.next()].into_iter().flatten())
            }
            (None, '<') if chars.next_if_eq(&'<').is_some() => {
                part.text.push(' ');
                if chars.next_if_eq(&'<').is_none() {
                    document = Some((parts.len(), delimiter(&mut chars)));
                }
            }
            (None, ';' | '&' | '|' | '\n') if !(c == '&' && part.text.ends_with('>')) => {
                part.is_piped = c == '|' && chars.next_if_eq(&'|').is_none();
                parts.push(std::mem::take(&mut part));
                if let Some((owner, end)) = document.take_if(|_| c == '\n') {
                    while chars.peek().is_some() {
                        let line: String = chars.by_ref().take_while(|c| *c != '\n').collect();
                        if line.trim() == end {
                            break;
                        }
                        parts[owner].text.extend(["\n", &line]);
                    }
                }
            }
            _ => {
                if quote == Some(c) || (quote.is_none() && matches!(c, '"' | '\'')) {
                    quote = quote.xor(Some(c));
                }
                part.text.push(c);
            }
        }
    }
    parts.push(part);
    parts.retain(|part| !part.text.trim().is_empty());
    parts
}

fn delimiter(chars: &mut Peekable<Chars<'_>>) -> String {
    while chars.next_if(|c| matches!(c, '-' | ' ')).is_some() {}
    let word =
        std::iter::from_fn(|| chars.next_if(|c| !c.is_whitespace() && !";&|<>)".contains(*c)));
    word.filter(|c| !matches!(c, '"' | '\'' | '\\')).collect()
}
