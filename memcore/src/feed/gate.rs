//! Weighs the evidence that a note is what a cue needs, and says how much is enough.
//!
//! Evidence is a note's BM25 score, over the score of one match on a word that only one note has,
//! and over the square root of the cue's length. So it does not grow with the store or with the
//! cue, and one set of bars serves them all.

use super::Eagerness;
use super::subject::{Line, Subject};
use crate::index::words::Specificity;
use crate::search::terms::QueryTerm;
use crate::search::{Ranking, Scored, Search};

/// Added to the length of a cue, so that one word of a very short cue is not enough.
const LENGTH_OF_ANY_CUE: f32 = 3.0;
/// What it adds that the cue names, as code, something that at most `RARE` notes have.
const RARE_NAME: f32 = 0.55;
const RARE: usize = 2;
/// How many notes are weighed, since some may prove expired or overlaid.
const CONSIDERED: usize = 24;

/// How much evidence is enough.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bars {
    /// For the best note to be shown whole.
    pub(super) whole: f32,
    /// For the best note to be mentioned. Unless it is, no note comes.
    pub(super) mention: f32,
    /// The most notes that come for their words.
    pub(super) most: usize,
}

impl Bars {
    const PROMPT: Self = Self { whole: 1.02, mention: 0.77, most: 7 };
    const TOOL: Self = Self { whole: 1.4, mention: 0.65, most: 4 };
    /// A context that has matched a note is at work on the notes' subjects, so chance matches are
    /// the less likely cause of the next.
    const MENTION_ON_TOPIC: f32 = 0.6;
    /// Each note after the first must have this share of the first one's evidence.
    pub(super) const SHARE_OF_BEST: f32 = 0.5;

    /// Returns `None` if no note may come for its words.
    pub(super) fn new(subject: &Subject, eagerness: Eagerness, is_on_topic: bool) -> Option<Self> {
        let Self { whole, mention, most } =
            if subject.is_from_a_tool { Self::TOOL } else { Self::PROMPT };
        let mention = if is_on_topic { Self::MENTION_ON_TOPIC } else { mention };
        let (factor, most) = match eagerness {
            Eagerness::Triggers => return None,
            Eagerness::Quiet => (1.4, most / 2),
            Eagerness::Normal => (1.0, most),
            Eagerness::Eager => (0.75, most + 2),
        };
        Some(Self { whole: whole * factor, mention: mention * factor, most })
    }

    /// Returns the bar for showing this note whole. A note on a rare program that is about to be
    /// run needs no more evidence than that.
    pub(super) fn whole_for(&self, subject: &Subject, weighed: &Weighed) -> f32 {
        if subject.is_from_a_tool && weighed.name.is_some() { self.mention } else { self.whole }
    }
}

/// A note's best passage, whose score is its evidence.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weighed {
    pub(super) scored: Scored,
    /// The position of the cue's term that names it as code, if one does.
    pub(super) name: Option<usize>,
}

fn is_one_character(term: &QueryTerm) -> bool {
    term.term.chars().nth(1).is_none()
}

/// What a match on a term is worth. Even a common word helps to tell notes apart.
pub(super) fn match_weight(term: &QueryTerm) -> f32 {
    match term.specificity {
        Specificity::Generic if is_one_character(term) => 0.4,
        Specificity::Generic => 0.6,
        Specificity::Ordinary | Specificity::Bigram => 1.0,
        Specificity::Name => 1.3,
    }
}

/// What a term adds to the length of a cue. Names that a note lacks count heavily against it, since
/// they show that the cue is about something else.
fn length_weight(term: &QueryTerm) -> f32 {
    match term.specificity {
        Specificity::Generic if is_one_character(term) => 0.15,
        Specificity::Generic => 0.25,
        Specificity::Bigram => 0.5,
        Specificity::Ordinary => 1.0,
        Specificity::Name => 2.0,
    }
}

/// Weighs notes by the whole of a cue, and by each of its lines that counts by itself.
pub(super) struct Scales<'a> {
    search: &'a Search<'a>,
    subject: &'a Subject,
    pub(super) whole: Ranking<'a>,
    lines: Vec<(&'a Line, Ranking<'a>)>,
}

impl<'a> Scales<'a> {
    pub(super) fn new(search: &'a Search<'a>, subject: &'a Subject) -> Self {
        let by_line = |line: &'a Line| {
            let weight = |term: &QueryTerm| {
                if line.terms.contains(&term.term) { match_weight(term) } else { 0.0 }
            };
            (line, Ranking::new(search, weight, false))
        };
        let whole = Ranking::new(search, match_weight, false);
        Self { search, subject, whole, lines: subject.lines.iter().map(by_line).collect() }
    }

    /// Returns the notes with the most evidence, best first.
    pub(super) fn best(&self) -> Vec<Weighed> {
        let rankings = self.lines.iter().map(|(_, ranking)| ranking).chain([&self.whole]);
        let mut records: Vec<_> = rankings
            .flat_map(|ranking| ranking.best(CONSIDERED))
            .map(|scored| self.search.record_of(scored.unit).start)
            .collect();
        records.sort_unstable();
        records.dedup();
        let mut best: Vec<_> = records.into_iter().filter_map(|unit| self.weigh(unit)).collect();
        best.sort_unstable_by_key(|weighed| std::cmp::Reverse(weighed.scored));
        best
    }

    /// Weighs the note that `unit` is in. Returns `None` if it matches only words that could be
    /// used on any subject.
    pub(super) fn weigh(&self, unit: usize) -> Option<Weighed> {
        let search = self.search;
        let matches = search.matches(unit);
        let weigh = |line: Option<&Line>, ranking: &Ranking<'_>| {
            let counts = |term: &QueryTerm| line.is_none_or(|line| line.terms.contains(&term.term));
            let matched = matches.current.iter().chain(&matches.former);
            let mut specific = matched
                .map(|index| (*index, &search.terms[*index]))
                .filter(|(_, term)| counts(term) && term.specificity != Specificity::Generic)
                .peekable();
            specific.peek()?;
            let named = specific.find(|(index, term)| {
                term.specificity == Specificity::Name
                    && search.records_with(*index) <= RARE
                    && self.subject.names.contains(&term.term)
            });
            let length: f32 = search.terms.iter().filter(|it| counts(it)).map(length_weight).sum();
            let Scored { unit, score } = ranking.of_record(unit)?;
            let share = line.map_or(1.0, |line| line.share);
            let evidence = share * score / (search.idf(1) * (length + LENGTH_OF_ANY_CUE).sqrt());
            let score = evidence + if named.is_some() { RARE_NAME } else { 0.0 };
            Some(Weighed { scored: Scored { unit, score }, name: named.map(|(index, _)| index) })
        };
        let by_line = self.lines.iter().filter_map(|(line, ranking)| weigh(Some(line), ranking));
        by_line.chain(weigh(None, &self.whole)).max_by_key(|weighed| weighed.scored)
    }
}
