//! The source that finds records by their words.
//!
//! Earlier wording, dates and neighbouring turns are not sources of their own. They add to a term's
//! count before BM25 saturates it, so they cannot be scored apart from it.

use std::collections::HashSet;

use super::rank::{Ranking, Scored};
use super::source::{Lead, Reason, Source};
use super::terms::Forms;
use crate::model::Result;

/// The most words that an explanation lists.
const WORDS_NAMED: usize = 12;

impl Ranking<'_> {
    pub(crate) fn lead(&self, Scored { unit, score }: Scored) -> Lead {
        let (address, passage) = (self.search.address(unit), self.search.passage(unit));
        Lead { address, passage, score, key: unit }
    }

    /// Lists these terms as the query spelled them.
    fn spelled(&self, terms: &[usize]) -> String {
        let mut seen = HashSet::new();
        let words = terms.iter().map(|term| self.search.terms[*term].word.as_str());
        words.filter(|word| seen.insert(*word)).take(WORDS_NAMED).collect::<Vec<_>>().join(", ")
    }
}

impl Source for Ranking<'_> {
    fn leads(&self, count: usize) -> Result<Vec<Lead>> {
        Ok(self.best(count).into_iter().map(|scored| self.lead(scored)).collect())
    }

    fn reason(&self, lead: &Lead) -> Reason<'_> {
        let matches = self.search.matches(lead.key);
        let why = match (self.spelled(&matches.current), self.spelled(&matches.former)) {
            (current, former) if former.is_empty() => format!("matches {current}"),
            (current, former) if current.is_empty() => {
                format!("replaces an earlier version that matches {former}")
            }
            (current, former) => {
                format!("matches {current}, and replaces an earlier version that matches {former}")
            }
        };
        let terms =
            matches.current.iter().map(|term| &self.search.terms[*term]).flat_map(
                |term| match &term.forms {
                    Forms::Any(forms) => forms.iter().chain([&term.term]).cloned().collect(),
                    Forms::All(parts) => parts.clone(),
                },
            );
        Reason { why, terms: terms.collect(), trigger: None, is_close: false }
    }
}
