//! What recall returns: the records that a search found, each with its freshness.

use std::time::Instant;

use serde::Serialize;

use super::freshness::{Freshness, freshness};
use super::relapses::rank_corrections_first;
use crate::ledger::evidence_files::{Checkout, EvidenceReader};
use crate::ledger::{Actor, Place, View};
use crate::model::{Record, Result};
use crate::search::{Candidate, Query, candidates_by_scope, page_of, present_first};

/// A live record that matched.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// The record.
    pub record: Record,
    /// Higher is better. Scores compare within one recall only.
    pub score: f64,
    /// Which words or triggers matched.
    pub why: String,
    /// The part of the text that matched best.
    pub passage: String,
    /// Whether it still holds, as far as can be told.
    pub freshness: Freshness,
    /// Whether its fact has other sides in this view. They follow it.
    pub divergent: bool,
    #[serde(skip)]
    pub(crate) terms: Vec<String>,
    #[serde(skip)]
    pub(crate) is_close: bool,
}

pub(crate) fn recall(view: &View<'_>, actor: &Actor, query: &Query) -> Result<Vec<Hit>> {
    // The span holds only numbers, because a query can be as private as a note.
    let _span = tracing::debug_span!("recall", limit = query.limit).entered();
    let start = Instant::now();
    let candidates = page_of(query, |query| ranked(view, actor, query))?;
    let searching = start.elapsed();
    let freshness = freshness(
        view,
        &mut EvidenceReader::for_a_step(actor.checkout()),
        &candidates.iter().map(|candidate| &candidate.found).collect::<Vec<_>>(),
    )?;
    tracing::debug!(hits = candidates.len(), ?searching, elapsed = ?start.elapsed(), "recalled");
    Ok(candidates.into_iter().zip(freshness).map(hit).collect())
}

fn ranked(view: &View<'_>, actor: &Actor, query: &Query) -> Result<Vec<Candidate>> {
    let mut candidates = present_first(view, actor, query)?;
    let (most, prefix) = (candidates.len().max(query.limit), query.filter.path_prefix()?);
    let only = actor.slot_or_all(query.filter.scope)?;
    // Only the limit can have kept out a correction that matches.
    let is_full = candidates.len() >= query.limit;
    rank_corrections_first(view, &mut candidates, |found| {
        is_full
            && only.is_none_or(|only| only == found.slot)
            && found.record.path().starts_with(&prefix)
            && query.filter.admits(&found.record)
    })?;
    candidates.truncate(most);
    Ok(candidates)
}

/// Searches scopes that nobody sees together. Each record is judged as its own scope sees it.
pub(crate) fn recall_by_scope(view: &View<'_>, query: &Query) -> Result<Vec<Hit>> {
    let mut hits = Vec::new();
    for candidate in page_of(query, |query| candidates_by_scope(view, query))? {
        let places = [Place::of(candidate.found.record.scope())];
        let own = View::new(view.rows(), &places, view.now)?;
        let judged = freshness(
            &own,
            &mut EvidenceReader::for_a_step(Checkout::default()),
            &[&candidate.found],
        )?;
        hits.extend([candidate].into_iter().zip(judged).map(hit));
    }
    Ok(hits)
}

fn hit((candidate, freshness): (Candidate, Freshness)) -> Hit {
    Hit {
        passage: candidate.passage().to_owned(),
        divergent: candidate.found.record.divergent(),
        record: candidate.found.record,
        score: f64::from(candidate.score),
        why: candidate.why,
        terms: candidate.terms,
        is_close: candidate.is_close,
        freshness,
    }
}
