//! Reads a sentence as words in clauses, each asserted or denied.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::lexicon::{self, Phrase, Role};
use super::sentences;
use crate::index::languages::Language;
use crate::index::tokens::{self, JOINERS, LONGEST_TERM};
use crate::index::unspaced::{self, is_unspaced};
use crate::index::words::{self, Specificity};

/// A stem is cut to this many letters, which takes off the endings of most languages. So no term
/// depends on telling the language of a short sentence.
const LETTERS_KEPT: usize = 7;

/// The hash of a word's stem.
pub(crate) type Term = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// It has a capital inside a sentence.
    Name,
    /// It has a digit.
    Number,
    /// A part of an identifier or a path.
    Part,
    /// A character, or two, of a script without spaces.
    Character,
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    pub(super) term: Term,
    span: Range<usize>,
    pub(super) kind: Kind,
    /// How many parts its identifier has.
    parts: usize,
    pub(super) clause: usize,
    pub(super) is_denied: bool,
    /// Whether it is said of how things used to be.
    pub(super) is_past: bool,
    /// Whether its clause only sets the scene, as in "when you deploy".
    pub(super) is_setting: bool,
    /// Whether it starts its clause, or follows an article or a preposition.
    pub(super) opens: bool,
    /// Whether it directly follows the word before it.
    pub(super) is_joined: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sentence {
    text: String,
    pub(super) words: Vec<Word>,
    /// The words by which it, or the next sentence, says that it is untrue.
    pub(super) doubts: Vec<Term>,
    /// Where it starts in its text.
    pub(crate) offset: usize,
}

/// Returns the sentences of a text that could assert something.
pub(crate) fn statements(text: &str) -> Vec<Sentence> {
    let mut all: Vec<Sentence> = Vec::new();
    for piece in sentences::split(text) {
        let mut sentence = Sentence::read(piece.text);
        sentence.offset = piece.text.as_ptr().addr() - text.as_ptr().addr();
        if let Some(last) = all.last_mut() {
            let is_introduced = last.text.ends_with(':');
            let inherited = if is_introduced { last.doubts.clone() } else { Vec::new() };
            if !sentence.doubts.is_empty() && lexicon::refers_back(&sentence.text.to_lowercase()) {
                last.doubts.extend(&sentence.doubts);
            }
            sentence.doubts.extend(inherited);
        }
        all.push(sentence);
    }
    all.retain(|sentence| sentence.words.len() > 1 && !sentence.is_question());
    all
}

impl Sentence {
    pub(super) fn read(text: &str) -> Self {
        let text = tokens::normalised(text).into_owned();
        let mut reader = Reader { text: &text, opens: true, ..Reader::default() };
        reader.read();
        let Reader { words, mut doubts, .. } = reader;
        doubts.extend(text.contains("~~").then(|| hash("~~")));
        Self { text, words, doubts, offset: 0 }
    }

    pub(super) fn is_question(&self) -> bool {
        let end = self.text.trim_end_matches(['"', '\'', ')', '*', '”', '’', '。']);
        end.ends_with(['?', '吗', '؟'])
    }

    /// Returns its terms, some perhaps more than once.
    pub(crate) fn terms(&self) -> impl Iterator<Item = Term> {
        self.words.iter().map(|word| word.term)
    }

    pub(crate) fn has(&self, term: Term) -> bool {
        self.terms().any(|own| own == term)
    }

    pub(super) fn spelling(&self, word: &Word) -> &str {
        &self.text[word.span.clone()]
    }

    /// Returns how much a word tells. An everyday word has 1.
    pub(super) fn weight(&self, word: &Word, language: Language) -> f32 {
        let spelling = self.spelling(word);
        let is_filler = || language.has_filler(spelling) || language.may_have_filler(spelling);
        match word.kind {
            Kind::Number => 1.5,
            Kind::Part => 1.5 / word.parts as f32,
            Kind::Character => 0.5,
            _ if lexicon::role(spelling) == Some(Role::Relation) => 1.0,
            _ if is_filler() => 0.3,
            Kind::Name => 1.3,
            Kind::Plain => match words::specificity(lexicon::commonest(&tokens::reduced(spelling)))
            {
                Specificity::Generic => 0.4,
                Specificity::Name => 1.2,
                _ => 1.0,
            },
        }
    }
}

fn hash(stem: &str) -> Term {
    xxh3_64(stem.as_bytes()) as Term
}

fn term_of(word: &str) -> Term {
    let stem = tokens::reduced(word);
    let stem = lexicon::commonest(&stem);
    let cut = stem.char_indices().nth(LETTERS_KEPT).map_or(stem, |(end, _)| &stem[..end]);
    let bare = cut.strip_suffix('n').unwrap_or(cut).trim_end_matches(['a', 'e', 'i', 'o', 'u']);
    hash(if bare.len() >= 4 { bare } else { cut })
}

fn is_spaced_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || (tokens::is_letter(c) && !is_unspaced(c))
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    words: Vec<Word>,
    doubts: Vec<Term>,
    clause: Clause,
    opens: bool,
    is_joined: bool,
    /// The last two words of the clause, in lower case.
    previous: String,
    before_previous: String,
}

#[derive(Default)]
struct Clause {
    number: usize,
    /// The position of its first word.
    start: usize,
    is_denied: bool,
    denies_the_rest: bool,
    is_past: bool,
    is_setting: bool,
    vouches: bool,
    tells_of_change: bool,
}

impl Reader<'_> {
    fn read(&mut self) {
        let (text, mut at, mut lowercase) = (self.text, 0, String::new());
        while let Some(c) = text[at..].chars().next() {
            let rest = &text[at..];
            let length = if is_spaced_letter(c) {
                let length = word_length(rest);
                let clitic = tokens::clitic(&rest[length..], is_spaced_letter);
                lowercase.clear();
                if clitic.ends_with(['t', 'T']) {
                    lowercase.push_str("never");
                } else {
                    lowercase.extend(rest[..length].chars().flat_map(char::to_lowercase));
                }
                self.word(at..at + length, &lowercase);
                std::mem::swap(&mut self.before_previous, &mut self.previous);
                self.previous.clone_from(&lowercase);
                length + clitic.len()
            } else if is_unspaced(c) {
                self.character(at)
            } else {
                let after = &rest[c.len_utf8()..];
                match c {
                    '%' => self.push(term_of("percent"), at..at + 1, Kind::Plain, 1),
                    ',' | ';' | '(' | ')' | '—' | '–' | '、' | '&' => self.end_clause(),
                    ':' | '-' if after.starts_with(' ') => self.end_clause(),
                    '"' | '“' | '”' => (self.opens, self.is_joined) = (true, false),
                    _ => {}
                }
                c.len_utf8()
            };
            at += length;
        }
        self.end_clause();
    }

    fn word(&mut self, span: Range<usize>, lowercase: &str) {
        let spelling = &self.text[span.clone()];
        if spelling.len() > LONGEST_TERM {
            return;
        }
        if lexicon::casts_doubt(&self.previous, lowercase) {
            self.doubts.push(hash(lowercase));
        }
        let is_habit = (self.previous.as_str(), lowercase) == ("used", "to")
            && !matches!(lexicon::role(&self.before_previous), Some(Role::Be | Role::Was));
        self.clause.is_past |= is_habit || lexicon::looks_back(lowercase);
        self.clause.vouches |= lexicon::vouches(lowercase);
        self.clause.tells_of_change |= lexicon::tells_of_change(lowercase);
        match lexicon::role(lowercase) {
            Some(Role::Number(digits)) => self.push(hash(digits), span, Kind::Number, 1),
            Some(Role::Relation) => self.push(term_of(lowercase), span, Kind::Plain, 1),
            Some(role) => self.function_word(role, lowercase),
            None if words::is_stop_word(lowercase) => (self.opens, self.is_joined) = (false, false),
            None if lowercase.starts_with("non-") => {
                self.clause.denies_the_rest = true;
                self.identifier(span.start + "non-".len()..span.end);
                self.clause.denies_the_rest = false;
            }
            None if spelling.contains(|c: char| c.is_ascii_digit() || JOINERS.contains(&c)) => {
                self.identifier(span);
            }
            None => {
                let is_inside = !self.previous.is_empty();
                let is_name =
                    spelling.chars().skip(usize::from(!is_inside)).any(char::is_uppercase);
                self.push(
                    term_of(spelling),
                    span,
                    if is_name { Kind::Name } else { Kind::Plain },
                    1,
                );
            }
        }
    }

    fn function_word(&mut self, role: Role, word: &str) {
        let follows_a_term = self.is_joined;
        match role {
            Role::Conjunction | Role::Condition => {
                self.end_clause();
                self.clause.is_setting = role == Role::Condition;
            }
            Role::Preposition => {
                self.clause.is_setting |= self.previous.is_empty();
                if self.clause.tells_of_change {
                    self.clause.denies_the_rest = matches!(word, "from" | "de" | "del" | "desde")
                        || (self.clause.denies_the_rest && !matches!(word, "to" | "al"));
                }
            }
            Role::Article if word == "a" && self.clause.tells_of_change => {
                self.clause.denies_the_rest &= !follows_a_term;
            }
            // "Use pnpm not npm" and "runs with no flags" deny nothing of what came before.
            Role::Not if (word == "not" && follows_a_term) || self.previous == "with" => {
                self.clause.denies_the_rest = true;
            }
            Role::Not => self.clause.is_denied = true,
            Role::Without => self.clause.denies_the_rest = true,
            Role::Was => self.clause.is_past |= follows_a_term || self.previous.is_empty(),
            _ => {}
        }
        self.opens =
            matches!(role, Role::Article | Role::Preposition | Role::Conjunction | Role::Condition);
        self.is_joined = false;
    }

    /// Reads a number, a quantity such as `32KB`, or the parts of an identifier.
    fn identifier(&mut self, span: Range<usize>) {
        let spelling = &self.text[span.clone()];
        let bare = spelling.strip_prefix(['v', 'V']).unwrap_or(spelling);
        let unit = bare.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
        if unit.len() < bare.len() && unit.chars().all(char::is_alphabetic) {
            let (digits, end) = (bare[..bare.len() - unit.len()].replace(',', ""), span.end);
            self.push(hash(&digits), span.start..end - unit.len(), Kind::Number, 1);
            if !unit.is_empty() {
                self.push(term_of(unit), end - unit.len()..end, Kind::Plain, 1);
            }
            return;
        }
        let parts = spelling.split(JOINERS).filter(|part| !part.is_empty()).count();
        let mut start = span.start;
        for part in spelling.split(JOINERS) {
            let span = start..start + part.len();
            start = span.end + 1;
            if part.contains(|c: char| c.is_ascii_digit()) {
                self.push(hash(&part.to_lowercase()), span, Kind::Number, parts);
            } else if !part.is_empty() {
                self.push(term_of(part), span, Kind::Part, parts);
            }
        }
    }

    /// Reads the start of a text without spaces, and returns how many bytes that was. A Han
    /// character has a meaning of its own. Those of other scripts are taken in pairs.
    fn character(&mut self, at: usize) -> usize {
        let rest = &self.text[at..];
        if let Some((phrase, length)) = lexicon::phrase(rest) {
            let span = at..at + length;
            match phrase {
                Phrase::Conjunction => self.end_clause(),
                Phrase::Not => self.clause.is_denied = true,
                Phrase::Doubt => self.doubts.push(hash(&rest[..length])),
                Phrase::Past => self.clause.is_past = true,
                Phrase::Plain => self.push(hash(&rest[..length]), span, Kind::Character, 1),
                Phrase::Number(digits) => self.push(hash(digits), span, Kind::Number, 1),
            }
            return length;
        }
        let mut characters = rest.chars();
        let first = characters.next().unwrap_or_default();
        let length = match (first, characters.next()) {
            ('\u{3400}'..='\u{9fff}' | '\u{20000}'.., _) => first.len_utf8(),
            // Hiragana mostly spells particles and endings.
            ('\u{3040}'..='\u{309f}', _) => 0,
            (_, Some(next)) if is_unspaced(next) => first.len_utf8() + next.len_utf8(),
            _ => 0,
        };
        if unspaced::stretches(&rest[..length]).next().is_some() {
            self.push(hash(&rest[..length]), at..at + length, Kind::Character, 1);
        }
        first.len_utf8()
    }

    fn push(&mut self, term: Term, span: Range<usize>, kind: Kind, parts: usize) {
        self.words.push(Word {
            term,
            span,
            kind,
            parts,
            clause: self.clause.number,
            is_denied: self.clause.denies_the_rest,
            is_past: false,
            is_setting: false,
            opens: self.opens,
            is_joined: self.is_joined,
        });
        (self.opens, self.is_joined) = (false, true);
    }

    fn end_clause(&mut self) {
        let clause = std::mem::take(&mut self.clause);
        for word in &mut self.words[clause.start..] {
            word.is_denied |= clause.is_denied;
            (word.is_past, word.is_setting) = (clause.is_past, clause.is_setting);
        }
        if clause.vouches && clause.is_denied {
            self.doubts.push(hash("not true"));
        }
        (self.clause.number, self.clause.start) = (clause.number + 1, self.words.len());
        (self.opens, self.is_joined) = (true, false);
        self.previous.clear();
    }
}

/// Returns the length of the leading word. A number keeps the commas between its thousands.
fn word_length(text: &str) -> usize {
    let mut length = tokens::word_length(text, is_spaced_letter);
    while text[..length].bytes().all(|byte| byte.is_ascii_digit() || byte == b',')
        && length < LONGEST_TERM
        && let Some(rest) = text[length..].strip_prefix(',')
        && rest.bytes().take(4).take_while(u8::is_ascii_digit).count() == 3
    {
        length += ",000".len();
    }
    length
}
