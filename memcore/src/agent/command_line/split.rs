//! Splitting a POSIX shell's command into the programs that it runs.

use std::iter::Peekable;
use std::str::Chars;

/// Substitutions that are nested deeper than this are not followed.
const MAX_DEPTH: usize = 32;

/// One program's part of a command.
#[derive(Default)]
pub(super) struct Part {
    /// As it was written, with any here-document, and without the commands substituted into it.
    pub text: String,
    /// Its words, without their quotes.
    pub words: Vec<String>,
    /// The part that gets its output, through a pipe or a substitution.
    pub reader: Option<usize>,
}

/// A here-document, which starts on the next line.
struct Document {
    owner: usize,
    end: String,
    /// Whether the shell runs the substitutions in it.
    expands: bool,
}

struct Splitter<'a> {
    chars: Peekable<Chars<'a>>,
    parts: Vec<Part>,
    depth: usize,
}

/// Returns the parts, or `None` if a quote or a substitution is never closed.
pub(super) fn split(command: &str) -> Option<Vec<Part>> {
    let mut splitter = Splitter { chars: command.chars().peekable(), parts: Vec::new(), depth: 0 };
    splitter.list(None, None)?;
    Some(splitter.parts)
}

impl Splitter<'_> {
    fn begin(&mut self, reader: Option<usize>) -> usize {
        self.parts.push(Part { reader, ..Part::default() });
        self.parts.len() - 1
    }

    /// Reads commands up to the character `closer`, or else to the end.
    fn list(&mut self, closer: Option<char>, reader: Option<usize>) -> Option<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        let (mut at, mut word, mut documents) = (self.begin(reader), String::new(), Vec::new());
        loop {
            let next = self.chars.next();
            if next.is_none_or(|c| c.is_whitespace() || ";&|()<>".contains(c) || next == closer) {
                let ended = std::mem::take(&mut word);
                self.parts[at].words.extend(Some(ended).filter(|word| !word.is_empty()));
            }
            if next == closer {
                self.depth -= 1;
                return Some(());
            }
            match next? {
                '#' if self.parts[at].text.chars().next_back().is_none_or(char::is_whitespace) => {
                    while self.chars.next_if(|c| *c != '\n').is_some() {}
                }
                '\\' => {
                    let escaped = self.chars.next().filter(|c| *c != '\n');
                    self.parts[at].text.extend(escaped.into_iter().flat_map(|c| ['\\', c]));
                    // A path on Windows has backslashes.
                    word.extend(escaped.into_iter().flat_map(|c| ['\\', c]));
                }
                quote @ ('\'' | '"') => self.quoted(quote, at, &mut word)?,
                '`' => self.list(Some('`'), Some(at))?,
                '$' | '<' if self.chars.next_if_eq(&'(').is_some() => {
                    self.list(Some(')'), Some(at))?;
                }
                '(' => self.list(Some(')'), None)?,
                '<' if self.chars.next_if_eq(&'<').is_some() => {
                    self.parts[at].text.push(' ');
                    if self.chars.next_if_eq(&'<').is_none() {
                        documents.push(self.document(at));
                    }
                }
                '&' if self.parts[at].text.ends_with('>') => self.parts[at].text.push('&'),
                separator @ (';' | '&' | '|' | '\n') => {
                    if separator == '\n' {
                        documents.drain(..).try_for_each(|document| self.body(&document))?;
                    }
                    let following = self.begin(reader);
                    if separator == '|' && self.chars.next_if_eq(&'|').is_none() {
                        self.parts[at].reader = Some(following);
                    }
                    at = following;
                }
                c => {
                    self.parts[at].text.push(c);
                    word.extend(Some(c).filter(|c| !c.is_whitespace() && !"<>".contains(*c)));
                }
            }
        }
    }

    /// Reads the rest of a quotation.
    fn quoted(&mut self, quote: char, at: usize, word: &mut String) -> Option<()> {
        let expands = quote == '"';
        let escapes = expands || self.parts[at].text.ends_with('$');
        let mut inside = String::new();
        loop {
            match self.chars.next()? {
                c if c == quote => break,
                '\\' if escapes => inside.extend(['\\', self.chars.next()?]),
                c if expands && self.substitution(c, at)? => {}
                c => inside.push(c),
            }
        }
        self.parts[at].text += &format!("{quote}{inside}{quote}");
        *word += &inside;
        Some(())
    }

    /// Reads the substitution that `first` opens, and returns whether it opens one.
    fn substitution(&mut self, first: char, at: usize) -> Option<bool> {
        let closer = match first {
            '`' => '`',
            '$' if self.chars.next_if_eq(&'(').is_some() => ')',
            _ => return Some(false),
        };
        self.list(Some(closer), Some(at)).map(|()| true)
    }

    /// Reads the word after `<<`.
    fn document(&mut self, owner: usize) -> Document {
        while self.chars.next_if(|c| matches!(c, '-' | ' ')).is_some() {}
        let is_in_word = |c: &char| !c.is_whitespace() && !";&|<>)".contains(*c);
        let word: String = std::iter::from_fn(|| self.chars.next_if(is_in_word)).collect();
        let end = word.replace(['"', '\'', '\\'], "");
        Document { owner, expands: end == word, end }
    }

    /// Reads a here-document's lines.
    fn body(&mut self, document: &Document) -> Option<()> {
        while self.chars.peek().is_some() {
            let mut line = String::new();
            while let Some(c) = self.chars.next().filter(|c| *c != '\n') {
                if document.expands && c == '\\' {
                    line.extend(self.chars.next());
                } else if !(document.expands && self.substitution(c, document.owner)?) {
                    line.push(c);
                }
            }
            if line.trim() == document.end {
                break;
            }
            self.parts[document.owner].text.extend(["\n", &line]);
        }
        Some(())
    }
}
