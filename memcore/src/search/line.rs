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
        tokens::for_each_token(self.text, |token| match (token, self.purpose) {
            (Token::Run(run), Purpose::Evidence) => unspaced::add_words(run, terms),
            (Token::Run(run), Purpose::Request) => unspaced::add_characters(run, terms),
            (Token::Term { term, .. }, _) if terms.has(term) => {}
            (Token::Term { term, word, role }, _) => self.add(term, word, role, terms),
        });
    }

    fn add(&self, term: &str, word: &str, role: Role, terms: &mut Terms) {
        let is_request = self.purpose == Purpose::Request;
        let is_filler = self.is_filler(word, role);
        if is_filler && (!is_request || word.chars().count() <= GRAMMAR_LETTERS) {
            return terms.add_spare(term, word);
        }
        let specificity =
            if is_filler { Specificity::Generic } else { self.specificity(term, word, role) };
        let mut forms = forms::close(word, role, self.language);
        if is_request && role == Role::Word && !is_filler && self.language != Language::English {
            forms.extend(forms::loose(word));
        }
        terms.add(QueryTerm {
            forms: Forms::Any(forms),
            may_be_speaker: is_request && role != Role::Part && may_name_someone(word, specificity),
            ..QueryTerm::new(term, word, specificity)
        });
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

    /// Only English has a list of everyday words. In another language a word is taken to be an
    /// everyday one, unless its shape or its place shows it to be a name.
    fn specificity(&self, term: &str, word: &str, role: Role) -> Specificity {
        let is_plain = role != Role::Whole && word.chars().all(char::is_alphabetic);
        match (words::specificity(term), self.language) {
            (Specificity::Generic, _) => Specificity::Generic,
            _ if role == Role::Word && self.language.may_have_filler(word) => Specificity::Generic,
            (Specificity::Ordinary, _) if !term.is_ascii() && self.names.contains(word) => {
                Specificity::Name
            }
            (listed, _) if !is_plain || self.is_name(word) => listed,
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
