//! Turns the leads of any source into live records of the view.
//!
//! The rules on what a search may show are all here, and none of them relies on a source.

use std::collections::HashSet;
use std::slice;

use super::source::{Lead, Reason, Source};
use crate::index::{Tokeniser, passages};
use crate::ledger::{LoadedRecord, View, ViewIndex};
use crate::model::{Filter, RecordId, Result, Status, Trigger, item, limits};

/// A live record that a search found. Only the pipeline makes one.
pub(crate) struct Candidate {
    pub(crate) found: LoadedRecord,
    pub(crate) score: f32,
    pub(crate) why: String,
    /// The terms that matched its text as it is now.
    pub(crate) terms: Vec<String>,
    /// Whether it is close in meaning to the query.
    pub(crate) is_close: bool,
    /// Whether a trigger that intercepts has fired.
    pub(crate) intercepts: bool,
    /// The position among its triggers of the one that fired.
    pub(crate) trigger: Option<usize>,
    passage: usize,
}

impl Candidate {
    /// Returns the passage that matched best.
    pub(crate) fn passage(&self) -> &str {
        let passages = passages::split_body(self.found.record.body());
        passages.get(self.passage).copied().unwrap_or_default().trim()
    }

    /// Returns a candidate for the live record that corrects a claim which this one makes.
    pub(crate) fn corrected_by(&self, found: LoadedRecord) -> Self {
        let why = format!("corrects record {}, which {}", self.found.record.id().short(), self.why);
        Self {
            found,
            score: self.score,
            why,
            terms: Vec::new(),
            is_close: false,
            intercepts: false,
            trigger: None,
            passage: 0,
        }
    }

    /// An item is found only by the words or the meaning of its present values. A new value
    /// corrects nothing, and the names of its fields and folders are the same in every item.
    fn may_be_found(&self) -> bool {
        let record = &self.found.record;
        let has_a_term = || {
            let (values, mut is_found) = (item::without_names(record.text()), false);
            for tokeniser in [Tokeniser::First, Tokeniser::Second] {
                tokeniser.for_each_term(&values, |term, _| {
                    is_found |= self.terms.iter().any(|sought| sought == term);
                });
            }
            is_found
        };
        !record.is_item() || (!record.is_unindexed() && (self.is_close || has_a_term()))
    }
}

/// The records that a caller asked for, among those that it may see.
pub(super) struct Wanted<'a> {
    pub(super) limit: usize,
    /// The slot of the filter's scope, if it names one.
    pub(super) only: Option<ViewIndex>,
    /// The filter's prefix, normalised.
    pub(super) prefix: &'a str,
    pub(super) filter: &'a Filter,
}

impl Wanted<'_> {
    fn admits(&self, found: &LoadedRecord) -> bool {
        self.only.is_none_or(|only| only == found.slot)
            && found.record.path().starts_with(self.prefix)
            && self.filter.admits(&found.record)
    }

    /// Drops the leads whose labels the filter rejects, so that their text is never fetched.
    fn narrow(&self, view: &View<'_>, leads: &mut Vec<Lead>) -> Result<()> {
        if self.filter.is_selective() {
            let addresses: Vec<_> = leads.iter().map(|lead| lead.address).collect();
            let mut labels = view.labels(&addresses)?.into_iter();
            leads.retain(|_| {
                labels.next().flatten().is_some_and(|(fields, at)| {
                    fields.path.as_str().starts_with(self.prefix)
                        && self.filter.admits_fields(&fields, at)
                })
            });
        }
        Ok(())
    }
}

/// Gathers candidates in order, each record once.
pub(crate) struct Pipeline<'a> {
    view: &'a View<'a>,
    taken: HashSet<RecordId>,
    candidates: Vec<Candidate>,
    /// Whether each lead is resolved within its own scope alone.
    keeps_scopes_apart: bool,
    /// Whether a record that is not true now is left out.
    is_for_now: bool,
}

impl<'a> Pipeline<'a> {
    pub(crate) fn new(view: &'a View<'a>) -> Self {
        let (taken, candidates) = Default::default();
        Self { view, taken, candidates, keeps_scopes_apart: false, is_for_now: false }
    }

    /// Creates a pipeline that leaves out what is not true now.
    pub(crate) fn for_now(view: &'a View<'a>) -> Self {
        Self { is_for_now: true, ..Self::new(view) }
    }

    /// Creates a pipeline for scopes that nobody sees together, so that none hides another's
    /// record. Each candidate is loaded as in a view of its own scope alone.
    pub(super) fn by_scope(view: &'a View<'a>) -> Self {
        Self { keeps_scopes_apart: true, ..Self::new(view) }
    }

    pub(crate) fn count(&self) -> usize {
        self.candidates.len()
    }

    pub(crate) fn finish(self) -> Vec<Candidate> {
        self.candidates
    }

    /// Returns the wanted records, best first: all that `first` leads to, and then as many from
    /// `ranked` as there is room for.
    pub(super) fn fuse(
        mut self,
        first: &dyn Source,
        ranked: &dyn Source,
        wanted: &Wanted<'_>,
    ) -> Result<Vec<Candidate>> {
        let mut asked = wanted.limit.max(1);
        let mut leads = ranked.leads(asked)?;
        // The first source's scores are raised, so that the hits are still sorted by score.
        let leading = leads.iter().find(|lead| is_in(self.view, lead));
        let top = leading.map_or(1.0, |lead| lead.score.max(1.0));
        self.add_all(first)?;
        self.candidates.retain(|candidate| wanted.admits(&candidate.found));
        self.candidates.iter_mut().for_each(|candidate| candidate.score += top);
        self.candidates.sort_by(|one, other| other.score.total_cmp(&one.score));

        let mut passed = 0;
        loop {
            let offered = leads.len();
            leads.drain(..passed.min(offered));
            leads.retain(|lead| is_in(self.view, lead));
            wanted.narrow(self.view, &mut leads)?;
            for batch in leads.chunks(wanted.limit.max(asked / 4).max(1)) {
                if self.count() < wanted.limit {
                    self.add(ranked, batch)?;
                    self.candidates.retain(|candidate| wanted.admits(&candidate.found));
                }
            }
            if self.count() >= wanted.limit || offered < asked {
                return Ok(best(self.candidates, wanted.limit));
            }
            (passed, asked) = (offered, asked.saturating_mul(4));
            leads = ranked.leads(asked)?;
        }
    }

    /// Adds everything that `source` leads to.
    pub(crate) fn add_all(&mut self, source: &dyn Source) -> Result<()> {
        self.add(source, &source.leads(limits::HITS)?)
    }

    /// Adds what some of the leads of `source` resolve to.
    pub(crate) fn add(&mut self, source: &dyn Source, leads: &[Lead]) -> Result<()> {
        let view = self.view;
        let leads = leads.iter().filter(|lead| is_in(view, lead));
        if self.keeps_scopes_apart {
            for lead in leads {
                let (slot, seq) = lead.address;
                let own = View::new(view.rows(), slice::from_ref(&view.places[slot]), view.now)?;
                let found = own.load_one((ViewIndex::FIRST, seq))?;
                self.resolve(&own, found, lead, source.reason(lead))?;
            }
            return Ok(());
        }
        let addresses: Vec<_> = leads.clone().map(|lead| lead.address).collect();
        for (found, lead) in view.load(&addresses)?.into_iter().zip(leads) {
            self.resolve(view, found, lead, source.reason(lead))?;
        }
        Ok(())
    }

    /// Adds a live record and then its fact's other sides. For one that an overlay hides or a later
    /// version replaces, it adds what stands in its place. Any other is dropped.
    fn resolve(
        &mut self,
        view: &View<'_>,
        found: LoadedRecord,
        lead: &Lead,
        reason: Reason<'_>,
    ) -> Result<()> {
        let (record, status) = (&found.record, found.record.status());
        let may_fire =
            |trigger: &Trigger| !record.untrusted() && record.triggers().contains(trigger);
        if !matches!(status, Status::Live | Status::Overlaid | Status::Superseded)
            || !reason.trigger.is_none_or(may_fire)
            || view.is_before(record)
        {
            return Ok(());
        }
        let stand_in = |other: LoadedRecord| Candidate {
            found: other,
            score: lead.score,
            why: match status {
                Status::Live => format!("is another side of record {}", record.id().short()),
                Status::Overlaid => format!(
                    "replaces a version in the {} scope that {}",
                    record.scope().kind(),
                    reason.why
                ),
                _ => format!("replaces an earlier version that {}", reason.why),
            },
            terms: Vec::new(),
            is_close: false,
            intercepts: false,
            trigger: None,
            passage: 0,
        };
        let others = view.in_place_of(&found)?.into_iter().chain(view.sides_of(&found)?);
        let others: Vec<_> = others.map(stand_in).collect();
        let trigger = record.triggers().iter().position(|own| Some(own) == reason.trigger);
        let own = (status == Status::Live).then(|| Candidate {
            trigger,
            found,
            score: lead.score,
            why: reason.why,
            terms: reason.terms,
            is_close: reason.is_close,
            intercepts: reason.trigger.is_some_and(|trigger| trigger.intercept),
            passage: lead.passage,
        });
        for candidate in own.into_iter().chain(others).filter(Candidate::may_be_found) {
            if self.is_for_now && !candidate.found.record.is_valid_at(view.now) {
                continue;
            }
            let id = candidate.found.record.id();
            if self.taken.insert(id) {
                self.candidates.push(candidate);
            } else if candidate.intercepts {
                // It may have come in as another side, before its own trigger was reached.
                let same = self.candidates.iter_mut().filter(|it| it.found.record.id() == id);
                same.for_each(|it| it.intercepts = true);
            }
        }
        Ok(())
    }
}

/// Returns the first `limit` candidates, and the other sides of any that are divergent. One side
/// alone would pass for the whole truth.
pub(super) fn best(mut candidates: Vec<Candidate>, limit: usize) -> Vec<Candidate> {
    let mut rest = candidates.split_off(limit.min(candidates.len()));
    let rivals: HashSet<_> =
        candidates.iter().flat_map(|kept| kept.found.record.rivals()).collect();
    rest.retain(|other| rivals.contains(&other.found.record.id()));
    candidates.append(&mut rest);
    candidates
}

/// Returns whether the lead is in one of the view's scopes that hold anything.
fn is_in(view: &View<'_>, lead: &Lead) -> bool {
    view.holds_anything(lead.address.0)
}
