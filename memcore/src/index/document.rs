//! Converts a record into the units and postings that the index stores.

use std::collections::BTreeSet;
use std::time::Duration;

use super::block::{BlockBuilder, MONTHS, Posting, Term, encode_postings};
use super::tokeniser::Tokeniser;
use super::units::{Shape, Unit};
use super::{passages, tokens, triggers};
use crate::model::frontmatter::SearchWords;
use crate::model::{Content, Header, Origin, Timestamp, Version};

const SUMMARY_WEIGHT: u32 = 1;
const SITUATION_WEIGHT: u32 = 1;
const PATH_WEIGHT: u32 = 2;
const TRIGGER_WEIGHT: u32 = 2;
/// Labels, such as the summary and the path, are indexed with each passage of a record. This limit
/// bounds the repetition in a very long record.
const LABELLED_PASSAGES: usize = 256;
/// Short records learned within this time of each other are taken to belong together.
const EPISODE_GAP: Duration = Duration::from_secs(30 * 60);
/// The most words in the name of a speaker.
const SPEAKER_WORDS: usize = 2;

/// The term counts of each passage of a text. They do not depend on the record's other fields.
#[derive(Debug)]
pub(crate) struct TextTerms {
    tokeniser: Tokeniser,
    passages: Vec<Passage>,
}

#[derive(Debug)]
struct Passage {
    length: usize,
    /// How often each term occurs in the passage, sorted by term.
    counts: Vec<(Term, u32)>,
}

impl TextTerms {
    /// Counts the terms before the store's format is known. A store of format 1 counts them again.
    pub(crate) fn of(text: &str) -> Self {
        Self::by(Tokeniser::Second, passages::split(text))
    }

    fn by(tokeniser: Tokeniser, passages: Vec<&str>) -> Self {
        let mut found = Vec::with_capacity(passages.first().map_or(0, |it| it.len() / 6));
        let passage = |passage| {
            found.clear();
            let mut length = 0;
            tokeniser.for_each_term(passage, |term, adds_to_length| {
                found.push(Term::word(term));
                length += usize::from(adds_to_length);
            });
            found.sort_unstable();
            let mut counts = Vec::with_capacity(found.len());
            counts.extend(found.chunk_by(Term::eq).map(|same| (same[0], same.len() as u32)));
            Passage { length, counts }
        };
        Self { tokeniser, passages: passages.into_iter().map(passage).collect() }
    }
}

#[derive(Default)]
pub(super) struct Document {
    pub(super) units: Vec<Unit>,
    /// When the record was learned, if it could be a turn in a conversation: it has one passage and
    /// no summary, and supersedes nothing.
    pub(super) turn: Option<Timestamp>,
    /// Sorted by term, then by unit.
    postings: Vec<(Term, Posting)>,
}

/// Calls `visit` with each term of the record's labels, and its weight.
fn for_each_label(
    tokeniser: Tokeniser,
    header: &Header,
    content: &Content,
    mut visit: impl FnMut(Term, u32),
) {
    let fields = &content.fields;
    let path = (!fields.path.is_derived_from(header.fact))
        .then(|| fields.path.as_str().trim_end_matches(".md").replace(['-', '_', '/'], " "));
    let summaries =
        [&fields.summary, &fields.hook].into_iter().flatten().map(|text| (text, SUMMARY_WEIGHT));
    let triggers = fields
        .triggers
        .iter()
        .filter(|_| !header.untrusted)
        .filter(|trigger| tokeniser == Tokeniser::First || trigger.excluded().is_none())
        .map(|trigger| (&trigger.pattern, TRIGGER_WEIGHT));
    // Whoever is shown a note does not see these words, so an untrusted writer gains none.
    let unseen = (tokeniser != Tokeniser::First && !header.untrusted)
        .then(|| SearchWords::read(content.front()));
    let unseen = unseen.iter().flat_map(|SearchWords { situations, names }| {
        let situations = fields.situations.0.as_ref().or(situations.as_ref()).into_iter().flatten();
        let names = names.iter().map(|name| (name, SUMMARY_WEIGHT));
        situations.map(|situation| (situation, SITUATION_WEIGHT)).chain(names)
    });
    let path = path.iter().map(|path| (path, PATH_WEIGHT));
    for (text, weight) in summaries.chain(path).chain(triggers).chain(unseen) {
        tokeniser.for_each_term(text, |term, _| visit(Term::word(term), weight));
    }
}

/// Returns the name that opens a turn such as `Ann: I agree`, or nothing.
fn speaker(text: &str) -> &str {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
    let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(0));
    let is_name = name.split(' ').count() <= SPEAKER_WORDS
        && (rest.starts_with(": ") || rest.starts_with('：'));
    if is_name { name } else { "" }
}

/// Returns true if a user says in this note how to work, so that a briefing should find it.
fn is_standing_rule(header: &Header, content: &Content) -> bool {
    let is_kind =
        |name| content.fields.kind.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(name));
    !header.untrusted && (is_kind("user") || is_kind("feedback"))
}

/// Returns every term by which the record is found.
pub(super) fn terms_of(tokeniser: Tokeniser, version: &Version) -> BTreeSet<Term> {
    let mut terms = Vec::new();
    if let Some(content) = version.content() {
        for_each_label(tokeniser, &version.header, content, |term, _| terms.push(term));
        for passage in passages::split_body(content.body()) {
            tokeniser.for_each_term(passage, |term, _| terms.push(Term::word(term)));
        }
    }
    terms.into_iter().collect()
}

impl Document {
    pub(super) fn new(
        tokeniser: Tokeniser,
        seq: u64,
        version: &Version,
        terms: Option<&TextTerms>,
        last_turn: Option<Timestamp>,
    ) -> Self {
        let Some(content) = version.content() else {
            return Self::default();
        };
        let mut labels = Vec::new();
        for_each_label(tokeniser, &version.header, content, |term, weight| {
            labels.push((term, 0, weight))
        });
        // An imported file's time says when it was last copied, not when it was learned.
        let at = (version.header.origin != Origin::Imported).then(|| version.at());
        if let Some(date) = at.map(Timestamp::to_utc) {
            let terms =
                [MONTHS[date.month() as usize - 1], &date.year().to_string()].map(Term::date);
            labels.extend(terms.into_iter().flatten().map(|term| (term, 0, 1)));
        }

        let mut own = None;
        let TextTerms { passages, .. } = terms
            .filter(|terms| terms.tokeniser == tokeniser && !content.fields.plain.0)
            .unwrap_or_else(|| {
                own.insert(TextTerms::by(tokeniser, passages::split_body(content.body())))
            });
        let turn = at.filter(|_| {
            passages.len() == 1
                && content.fields.summary.is_none()
                && version.header.supersedes.is_empty()
        });
        if turn.is_some() && tokeniser != Tokeniser::First {
            let name = tokens::terms(speaker(&content.text));
            labels.extend(name.iter().map(|term| (Term::speaker(term), 0, 1)));
        }
        labels.sort_unstable();
        let continues = turn
            .zip(last_turn)
            .is_some_and(|(turn, last)| last <= turn && turn.since(last) <= EPISODE_GAP);
        let mut document = Self { turn, ..Self::default() };
        for (unit, passage) in passages.iter().enumerate() {
            let flags = if unit > 0 {
                0
            } else {
                Shape::FIRST | if continues { Shape::CONTINUES } else { 0 }
            };
            document.units.push(Unit { seq, shape: Shape::new(passage.length, flags) });

            let mut found = Vec::with_capacity(passage.counts.len() + labels.len());
            found.extend(passage.counts.iter().map(|(term, count)| (*term, *count, 0)));
            if unit < LABELLED_PASSAGES {
                found.extend(&labels);
            }
            if unit == 0 && !version.header.untrusted {
                found.extend(
                    content.fields.triggers.iter().map(|trigger| (triggers::anchor(trigger), 0, 1)),
                );
            }
            if unit == 0
                && tokeniser != Tokeniser::First
                && is_standing_rule(&version.header, content)
            {
                found.push((Term::standing_rule(), 0, 1));
            }
            // The stable sort is fast here, because it merges runs that are already sorted.
            found.sort_by_key(|(term, ..)| *term);
            document.postings.reserve(found.len());
            document.postings.extend(found.chunk_by(|one, other| one.0 == other.0).map(|same| {
                let counts = Posting::counts(
                    same.iter().map(|found| found.1).sum(),
                    same.iter().map(|found| found.2).sum(),
                );
                (same[0].0, Posting { unit: unit as u32, counts })
            }));
        }
        document.postings.sort_by_key(|(term, _)| *term);
        document
    }

    pub(super) fn has(&self, term: Term) -> bool {
        self.postings.binary_search_by_key(&term, |(term, _)| *term).is_ok()
    }

    /// Adds terms that earlier versions of the record had and this version lacks.
    pub(super) fn add_former(&mut self, terms: &[Term]) {
        self.postings
            .extend(terms.iter().map(|term| (*term, Posting { unit: 0, counts: Posting::FORMER })));
        self.postings.sort_by_key(|(term, _)| *term);
    }

    pub(super) fn encode_block(&self, out: &mut Vec<u8>) {
        let mut block = BlockBuilder::default();
        let mut bytes = Vec::new();
        for same in self.postings.chunk_by(|one, other| one.0 == other.0) {
            bytes.clear();
            encode_postings(same.iter().map(|(_, posting)| *posting), &mut bytes);
            block.push(same[0].0, &bytes);
        }
        block.finish(out);
    }
}
