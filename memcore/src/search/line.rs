//! Judges the words of one line of a query, by the language that it is in.

use std::collections::HashSet;

use super::terms::{Forms, QueryTerm, Terms};
use super::unspaced;
use crate::index::forms;
use crate::index::languages::Language;
use crate::index::tokens::{self, Role, Token};
use crate::index::words::{self, Specificity};

/// A filler of at most this many letters is grammar. A longer one may be what a request is about.
const GRAMMAR_LETTERS: usize = 3;
/// "Run", in languages that are written in Latin letters. The word after it is a command.
const RUNNING_WORDS: [&str; 10] = [
    "ejecuta", "ejecutar", "executa", "execute", "rode", "exécute", "lance", "esegui", "führe",
    "uruchom",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// To decide whether a record is worth showing unasked.
    Evidence,
    /// To rank records for someone who asked.
    Request,
}

pub(super) struct Line<'a> {
    text: &'a str,
    language: Language,
    purpose: Purpose,
    /// The words that the line sets apart as names, if it is not English.
    names: HashSet<&'a str>,
    /// Whether it is all in capitals, which then mean nothing.
    shouts: bool,
}

impl<'a> Line<'a> {
    pub(super) fn new(text: &'a str, language: Language, purpose: Purpose) -> Self {
        let is_english = text.is_ascii() && !matches!(language, Language::Other(_));
        let names = if is_english { HashSet::new() } else { names(text, language) };
        let shouts = !text.contains(|c: char| c.is_alphabetic() && !c.is_uppercase())
            && text.split_whitespace().count() > 2;
        Self { text, language, purpose, names, shouts }
    }

    pub(super) fn add_terms(&self, terms: &mut Terms) {
        let mut is_in_version = false;
        tokens::for_each_token(self.text, |token| match (token, self.purpose) {
            (Token::Run(run), Purpose::Evidence) => unspaced::add_words(run, terms),
            (Token::Run(run), Purpose::Request) => unspaced::add_characters(run, terms),
            (Token::Term { term, word, role }, _) => {
                if role != Role::Part {
                    is_in_version = tokens::is_version(word);
                }
                if !terms.has(term) {
                    let is_number = is_in_version && word.ends_with(|c: char| c.is_ascii_digit());
                    self.add(term, word, role, is_number && role == Role::Part, terms);
                }
            }
        });
    }

    fn add(&self, term: &str, word: &str, role: Role, is_of_version: bool, terms: &mut Terms) {
        let is_request = self.purpose == Purpose::Request;
        let is_filler = self.is_filler(word, role);
        if is_filler && (!is_request || word.chars().count() <= GRAMMAR_LETTERS) {
            return terms.add_spare(term, word);
        }
        let usage = Usage {
            role,
            language: self.language,
            is_request,
            is_generic: is_filler || is_of_version,
            is_set_apart: self.names.contains(word),
            is_name: self.is_name(word),
        };
        terms.add_unjudged(term, word, usage);
    }

    fn is_filler(&self, word: &str, role: Role) -> bool {
        match role {
            Role::Capitalised => self.shouts,
            _ if self.is_name(word) => false,
            // Many languages hang a pronoun or a particle on a word: `peux-tu`, `что-то`.
            Role::Whole => word.rsplit_once('-').is_some_and(|it| self.language.has_filler(it.1)),
            Role::Word | Role::Part => self.language.has_filler(word),
        }
    }

    fn is_name(&self, word: &str) -> bool {
        self.names.contains(word) || (!self.shouts && word.chars().skip(1).any(char::is_uppercase))
    }
}

/// How a line uses a word. Judging the word is slow, and so waits until a long query has been cut.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    role: Role,
    language: Language,
    is_request: bool,
    /// Whether it is a filler, or one number of a version.
    is_generic: bool,
    is_set_apart: bool,
    is_name: bool,
}

impl Usage {
    pub(super) fn judge(self, term: &mut QueryTerm) {
        let (word, role) = (term.word.as_str(), self.role);
        let mut forms = forms::close(word, role, self.language);
        if !self.is_generic {
            term.specificity = self.specificity(&term.term, word);
            if self.is_request && role == Role::Word && self.language != Language::English {
                forms.extend(forms::loose(word));
            }
        }
        term.forms = Forms::Any(forms);
        term.may_be_speaker =
            self.is_request && role != Role::Part && may_name_someone(word, term.specificity);
    }

    /// Only English has a list of everyday words. In another language a word is taken to be an
    /// everyday one, unless its shape or its place shows it to be a name.
    fn specificity(self, term: &str, word: &str) -> Specificity {
        let role = self.role;
        let is_plain = role != Role::Whole && word.chars().all(char::is_alphabetic);
        match (words::specificity(term), self.language) {
            (Specificity::Generic, _) => Specificity::Generic,
            _ if role == Role::Word && self.language.may_have_filler(word) => Specificity::Generic,
            (Specificity::Ordinary, _) if !term.is_ascii() && self.is_set_apart => {
                Specificity::Name
            }
            (listed, _) if !is_plain || self.is_name => listed,
            (_, Language::Other(language)) if language.spaces_syllables() => Specificity::Bigram,
            (_, Language::Other(_)) => Specificity::Ordinary,
            _ if !word.is_ascii() => Specificity::Ordinary,
            (listed, _) => listed,
        }
    }
}

fn may_name_someone(word: &str, specificity: Specificity) -> bool {
    specificity == Specificity::Name
        || !word.starts_with(char::is_lowercase)
        || matches!(word, "user" | "assistant")
}

/// Returns the words that are in backticks, after "run", or capitalised inside a sentence.
fn names(line: &str, language: Language) -> HashSet<&str> {
    let capitals_tell = !matches!(language, Language::Other(it) if it.capitalises_nouns());
    let mut names = HashSet::new();
    for (position, span) in line.split('`').enumerate() {
        let mut previous = "";
        for spelled in span.split_whitespace() {
            let word = spelled.trim_matches(|c: char| !c.is_alphanumeric());
            let is_capitalised = capitals_tell
                && previous.ends_with(char::is_lowercase)
                && spelled.starts_with(char::is_uppercase);
            let follows_run = RUNNING_WORDS.contains(&previous.to_lowercase().as_str());
            if position % 2 == 1 || ((is_capitalised || follows_run) && !language.has_filler(word))
            {
                names.insert(word);
            }
            previous = spelled;
        }
    }
    names
}
