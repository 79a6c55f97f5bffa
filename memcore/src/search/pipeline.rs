//! Turns scores and fired triggers into hits on live records.

use std::collections::HashSet;

use super::lookup::{Matches, Search};
use super::rank::{Ranking, Scored, rank_weight};
use super::{Query, terms};
use crate::index::triggers::TriggerInput;
use crate::index::{passages, tokens};
use crate::ledger::{Actor, LoadedRecord, View};
use crate::model::{RecordId, Result, Status, Trigger, limits};

/// The most words that an explanation lists.
const WORDS_NAMED: usize = 12;

/// A hit whose freshness is not yet known.
pub(crate) struct Candidate {
    pub(crate) found: LoadedRecord,
    pub(crate) score: f32,
    pub(crate) why: String,
    pub(crate) passage: usize,
    /// The terms that matched its text as it is now.
    pub(crate) terms: Vec<String>,
    /// Whether a trigger that intercepts has fired.
    pub(crate) intercepts: bool,
}

impl Candidate {
    fn bare(found: LoadedRecord, score: f32, why: String) -> Self {
        Self { found, score, why, passage: 0, terms: Vec::new(), intercepts: false }
    }

    pub(crate) fn passage(&self) -> &str {
        passages::split(self.found.record.text())
            .get(self.passage)
            .copied()
            .unwrap_or_default()
            .trim()
    }
}

/// Gathers candidates in order, each record once.
pub(crate) struct Collector<'a> {
    view: &'a View<'a>,
    search: &'a Search<'a>,
    taken: HashSet<RecordId>,
    pub(crate) candidates: Vec<Candidate>,
}

impl<'a> Collector<'a> {
    pub(crate) fn new(view: &'a View<'a>, search: &'a Search<'a>) -> Self {
        Self { view, search, taken: HashSet::new(), candidates: Vec::new() }
    }

    /// Adds the records whose triggers fire. Intercepting triggers come first, then higher scores.
    pub(crate) fn add_triggered(
        &mut self,
        trigger_input: &TriggerInput<'_>,
        ranking: &Ranking<'_>,
    ) -> Result<()> {
        let units = self.search.anchored();
        let labels = self
            .view
            .labels(&units.iter().map(|unit| self.search.address(*unit)).collect::<Vec<_>>())?;
        let triggers: Vec<&Trigger> =
            labels.iter().flatten().flat_map(|(fields, _)| &fields.triggers).collect();
        let mut fires = trigger_input.fires(&triggers)?.into_iter();
        let mut fired = Vec::new();
        for (unit, label) in units.into_iter().zip(&labels) {
            let own = label
                .iter()
                .flat_map(|(fields, _)| &fields.triggers)
                .filter(|_| fires.next() == Some(true));
            fired.extend(
                own.collect::<Vec<_>>().into_iter().max_by_key(|trigger| trigger.intercept).map(
                    |trigger| {
                        (ranking.of_record(unit).unwrap_or(Scored { unit, score: 0.0 }), trigger)
                    },
                ),
            );
        }
        fired.sort_by(|one, other| {
            other.1.intercept.cmp(&one.1.intercept).then(other.0.score.total_cmp(&one.0.score))
        });
        fired.truncate(limits::HITS);
        let addresses: Vec<_> =
            fired.iter().map(|(scored, _)| self.search.address(scored.unit)).collect();
        for (found, (scored, trigger)) in self.view.load(&addresses)?.into_iter().zip(&fired) {
            let passage = self.search.passage(scored.unit);
            let why = format!("has the trigger {:?}", trigger.pattern);
            let terms = tokens::terms(&trigger.pattern);
            self.add(Candidate {
                found,
                score: scored.score,
                why,
                passage,
                terms,
                intercepts: trigger.intercept,
            })?;
        }
        Ok(())
    }

    pub(crate) fn add_scored(&mut self, scored: &[Scored]) -> Result<()> {
        let addresses: Vec<_> =
            scored.iter().map(|scored| self.search.address(scored.unit)).collect();
        for (found, scored) in self.view.load(&addresses)?.into_iter().zip(scored) {
            let matches = self.search.matches(scored.unit);
            let why = self.why(&matches);
            self.add(Candidate {
                passage: self.search.passage(scored.unit),
                terms: matches
                    .current
                    .iter()
                    .map(|term| self.search.terms[*term].term.clone())
                    .collect(),
                ..Candidate::bare(found, scored.score, why)
            })?;
        }
        Ok(())
    }

    pub(crate) fn why(&self, matches: &Matches) -> String {
        let words = |terms: &[usize]| {
            let mut seen = HashSet::new();
            let words = terms
                .iter()
                .map(|term| self.search.terms[*term].word.as_str())
                .filter(|word| seen.insert(*word));
            words.take(WORDS_NAMED).collect::<Vec<_>>().join(", ")
        };
        match (words(&matches.current), words(&matches.former)) {
            (current, former) if former.is_empty() => format!("matches {current}"),
            (current, former) if current.is_empty() => {
                format!("replaces an earlier version that matches {former}")
            }
            (current, former) => {
                format!("matches {current}, and replaces an earlier version that matches {former}")
            }
        }
    }

    /// Adds the candidate if it is live, then its fact's other sides. If an overlay hides the
    /// candidate, the overlay is added instead.
    fn add(&mut self, candidate: Candidate) -> Result<()> {
        let score = candidate.score;
        let record = &candidate.found.record;
        let is_live = match record.status() {
            Status::Live => true,
            Status::Overlaid => false,
            _ => return Ok(()),
        };
        let why = || match is_live {
            true => format!("is another side of record {}", record.id().short()),
            false => format!(
                "replaces a version in the {} scope that {}",
                record.scope().kind(),
                candidate.why
            ),
        };
        let others = self.view.in_place_of(&candidate.found)?.into_iter();
        let others: Vec<_> = others.map(|found| Candidate::bare(found, score, why())).collect();
        for candidate in is_live.then_some(candidate).into_iter().chain(others) {
            if self.taken.insert(candidate.found.record.id()) {
                self.candidates.push(candidate);
            }
        }
        Ok(())
    }
}

pub(crate) fn candidates(view: &View<'_>, actor: &Actor, query: &Query) -> Result<Vec<Candidate>> {
    limits::check("the query", query.text.len(), limits::QUERY_BYTES, "bytes")?;
    limits::check("the recall", query.limit, limits::HITS, "hits")?;
    let filter = &query.filter;
    let prefix = query.filter.path_prefix()?;
    let only = actor.slot_or_all(filter.scope)?;
    let admits = |found: &LoadedRecord| {
        only.is_none_or(|only| only == found.slot)
            && found.record.path().starts_with(&prefix)
            && filter.admits(&found.record)
    };

    let terms = terms::parse(&query.text, &[]);
    let trigger_input = TriggerInput::new(&query.text, &[]);
    let search = Search::new(view, only, &terms, &trigger_input.anchors())?;
    let ranking = Ranking::new(&search, rank_weight, true);
    let mut wanted = query.limit.max(1);
    let mut passed = 0;
    let mut best = ranking.best(wanted);
    let mut collector = Collector::new(view, &search);
    collector.add_triggered(&trigger_input, &ranking)?;
    // Triggered records come first whatever they score. Their scores are raised so that the hits
    // are still sorted by score.
    let top = best.first().map_or(1.0, |first| first.score.max(1.0));
    collector.candidates.retain(|candidate| admits(&candidate.found));
    collector.candidates.iter_mut().for_each(|candidate| candidate.score += top);
    collector.candidates.sort_by(|one, other| other.score.total_cmp(&one.score));

    loop {
        let mut batch = best.split_off(passed);
        passed += batch.len();
        if filter.is_selective() {
            // The filter may reject most of a batch, so apply it to the labels before fetching any
            // text.
            let mut labels = view
                .labels(
                    &batch.iter().map(|scored| search.address(scored.unit)).collect::<Vec<_>>(),
                )?
                .into_iter();
            batch.retain(|_| {
                labels.next().flatten().is_some_and(|(fields, at)| {
                    fields.path.as_str().starts_with(&prefix)
                        && filter.admits_kind_and_time(fields.kind.as_deref(), at)
                })
            });
        }
        for some in batch.chunks(query.limit.max(wanted / 4).max(1)) {
            if collector.candidates.len() < query.limit {
                collector.add_scored(some)?;
                collector.candidates.retain(|candidate| admits(&candidate.found));
            }
        }
        if collector.candidates.len() >= query.limit || passed < wanted {
            collector.candidates.truncate(query.limit);
            return Ok(collector.candidates);
        }
        wanted = wanted.saturating_mul(4);
        best = ranking.best(wanted);
    }
}
