//! What a caller asks for, and the sources that answer it.

use super::meaning::{Meaning, Weighed, Weighing};
use super::pipeline::{Candidate, Pipeline, Wanted};
use super::rank::rank_weight;
use super::terms::{self, Forms, QueryTerm};
use super::{Ranking, Search, Triggered};
use crate::index::triggers::TriggerInput;
use crate::index::words::Specificity;
use crate::index::{Tokeniser, forms};
use crate::ledger::{Actor, View, ViewIndex};
use crate::model::{Filter, Result, limits};

/// The most words of a query that are tried in other spellings. Each takes hundreds of look-ups,
/// and a query with more unknown words than this is about something else.
const MOST_GUESSES: usize = 3;
/// A query with this many telling words that records do have finds its note without a guess.
const ENOUGH_KNOWN: usize = 3;

/// What to recall. Plain text converts to one, and is never read as syntax.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub(crate) text: String,
    pub(crate) limit: usize,
    pub(crate) offset: usize,
    pub(crate) filter: Filter,
    /// The text's vector, once a store's embedder has made it.
    pub(crate) meaning: Option<Meaning>,
    weighing: Weighing,
}

impl Query {
    /// Creates a query for the ten records that best match this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            limit: 10,
            offset: 0,
            filter: Filter::new(),
            meaning: None,
            weighing: Weighing::Hybrid,
        }
    }

    /// Sets the most hits to return. The other sides of a divergent hit are returned even if they
    /// go over it.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Passes over the hits that a limit of `offset` would give. For the next page, add the number
    /// of hits that this one had.
    pub fn offset(mut self, offset: usize) -> Self {
        self.offset = offset;
        self
    }

    /// Sets which records may be returned.
    pub fn filter(mut self, filter: impl Into<Filter>) -> Self {
        self.filter = filter.into();
        self
    }

    /// Ranks every record that has a vector by its cosine alone, as LangGraph's stores do.
    pub(crate) fn nearest(mut self) -> Self {
        self.weighing = Weighing::Nearest;
        self
    }
}

impl From<&str> for Query {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Query {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

/// Returns the live records that best match the query, best first.
pub(crate) fn candidates(view: &View<'_>, actor: &Actor, query: &Query) -> Result<Vec<Candidate>> {
    find(view, actor.slot_or_all(query.filter.scope)?, query, Pipeline::new(view))
}

/// Ranks the records of all the view's scopes together, and resolves each within its own.
pub(crate) fn candidates_by_scope(view: &View<'_>, query: &Query) -> Result<Vec<Candidate>> {
    find(view, None, query, Pipeline::by_scope(view))
}

/// Returns the live notes that are closest in meaning, whatever their words.
pub(crate) fn close_notes(
    view: &View<'_>,
    meaning: Meaning,
    limit: usize,
) -> Result<Vec<Candidate>> {
    let query = Query { meaning: Some(meaning), weighing: Weighing::CloseNotes, ..Query::new("") };
    find(view, None, &query.limit(limit), Pipeline::new(view))
}

fn find(
    view: &View<'_>,
    only: Option<ViewIndex>,
    query: &Query,
    pipeline: Pipeline<'_>,
) -> Result<Vec<Candidate>> {
    limits::check("the query", query.text.len(), limits::QUERY_BYTES, "bytes")?;
    limits::check("the recall", query.limit, limits::HITS, "hits")?;
    query.filter.check_unpaged("a recall")?;
    let prefix = query.filter.path_prefix()?;
    let wanted = Wanted { limit: query.limit, only, prefix: &prefix, filter: &query.filter };

    let terms = terms::parse_request(&query.text, Tokeniser::of(view.rows())?);
    let input = TriggerInput::new(&query.text, &[]);
    let anchors = input.anchors();
    let exact = Search::new(view, only, &terms, &anchors)?;
    let guessed = with_guesses(&exact);
    let search = match &guessed {
        Some(terms) => Search::new(view, only, terms, &anchors)?,
        None => exact,
    };
    let words = Ranking::new(&search, rank_weight, true);
    let triggered = Triggered::find(view, &input, &words)?;
    let weighed = query.meaning.as_ref().map(|it| Weighed::new(view, &words, it, query.weighing));
    match weighed.transpose()?.flatten() {
        Some(weighed) => pipeline.fuse(&triggered, &weighed, &wanted),
        None => pipeline.fuse(&triggered, &words, &wanted),
    }
}

/// Returns the terms with what may have been meant by each word that no record has, if there is
/// such a word. A guess counts for less than a match.
fn with_guesses(search: &Search<'_>) -> Option<Vec<QueryTerm>> {
    let is_telling = |index: &usize| {
        matches!(search.terms[*index].specificity, Specificity::Ordinary | Specificity::Name)
    };
    let is_unknown = |index: &usize| search.records_with(*index) + search.dated(*index).len() == 0;
    let (unknown, known): (Vec<_>, Vec<_>) =
        (0..search.terms.len()).filter(is_telling).partition(is_unknown);
    if search.records == 0 || unknown.len() > MOST_GUESSES || known.len() >= ENOUGH_KNOWN {
        return None;
    }
    let mut terms = None;
    for index in unknown {
        let word = &search.terms[index].word;
        let mut guesses = forms::corrected(word);
        guesses.extend(forms::loose(word));
        if !guesses.is_empty() {
            let term = &mut terms.get_or_insert_with(|| search.terms.to_vec())[index];
            (term.forms, term.specificity) = (Forms::Any(guesses), Specificity::Generic);
        }
    }
    terms
}
