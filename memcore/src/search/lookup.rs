//! What the index holds for one query.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::terms::{Forms, QueryTerm};
use crate::index::{Corpus, Posting, Shape, Term, Tokeniser};
use crate::ledger::{Address, Seq, View, ViewIndex};
use crate::model::{Arrange, Result};

/// Added to the record count when computing IDF. In a small store, a word that occurs in two
/// records out of three then still counts as rare.
const BACKGROUND_RECORDS: f32 = 300.0;

/// The postings of one query in some scopes of a view. Its statistics are of those scopes alone.
pub(crate) struct Search<'a> {
    pub(crate) terms: &'a [QueryTerm],
    pub(super) slots: Vec<ViewIndex>,
    /// The postings of each term as a word, then of some as dates, then of the trigger anchors.
    corpus: Corpus,
    /// The terms that could be dates.
    dates: Vec<usize>,
    /// The turns whose speakers the query names.
    pub(super) spoken: Vec<Posting>,
    /// How many records have each term.
    record_counts: Vec<usize>,
    pub(crate) records: usize,
    pub(crate) mean_length: f32,
}

/// Which of the query's terms a record has, by their positions in the query.
#[derive(Clone, Debug, Default)]
pub(crate) struct Matches {
    pub(crate) current: Vec<usize>,
    pub(crate) former: Vec<usize>,
}

fn count_records(shapes: &[Shape], postings: &[Posting]) -> usize {
    // Most postings are in a record's first passage, and only the others can repeat a record.
    let repeats = |(index, posting): &(usize, &Posting)| {
        let unit = posting.unit as usize;
        !shapes[unit].is_first()
            && index.checked_sub(1).is_some_and(|before| {
                !(postings[before].unit as usize + 1..unit)
                    .rev()
                    .any(|between| shapes[between].is_first())
            })
    };
    postings.len() - postings.iter().enumerate().filter(repeats).count()
}

fn strength(posting: Posting) -> u8 {
    posting.in_passage() + posting.in_labels()
}

/// Returns the units that are in any list. Each counts by its best form alone.
fn in_any(lists: impl Iterator<Item = Vec<Posting>>) -> Vec<Posting> {
    let merge = |mut all: Vec<Posting>, list| {
        all.extend(list);
        all.sort_by_key(|posting| (posting.unit, Reverse(strength(*posting))));
        all.dedup_by_key(|posting| posting.unit);
        all
    };
    lists.filter(|list| !list.is_empty()).reduce(merge).unwrap_or_default()
}

/// Returns the units that are in every list. Each counts by its rarest part.
fn in_all(lists: impl Iterator<Item = Vec<Posting>>) -> Vec<Posting> {
    let meet = |all: Vec<Posting>, list: Vec<Posting>| {
        let weaker = |posting: Posting| {
            let at = list.binary_search_by_key(&posting.unit, |other| other.unit).ok()?;
            Some(std::cmp::min_by_key(posting, list[at], |posting| strength(*posting)))
        };
        all.into_iter().filter_map(weaker).collect()
    };
    lists.reduce(meet).unwrap_or_default()
}

impl<'a> Search<'a> {
    pub(crate) fn new(
        view: &View<'_>,
        only: Option<ViewIndex>,
        terms: &'a [QueryTerm],
        anchors: &[Term],
    ) -> Result<Self> {
        let slots = view.slots(only);
        let partitions: Vec<_> = slots.iter().map(|slot| view.places[*slot].partition).collect();
        let (dates, as_dates): (Vec<_>, Vec<_>) = terms
            .iter()
            .enumerate()
            .filter_map(|(index, term)| Some((index, Term::date(&term.term)?)))
            .unzip();
        let older: Option<Vec<_>> = (Tokeniser::of(view.rows())? == Tokeniser::First)
            .then(|| terms.iter().map(QueryTerm::for_first_tokeniser).collect());
        let sought = older.as_deref().unwrap_or(terms);

        let words = sought.iter().map(|term| Term::word(&term.term));
        let mut wanted: Vec<_> = words.chain(as_dates).chain(anchors.iter().copied()).collect();
        let kept = wanted.len();
        for term in sought {
            match &term.forms {
                Forms::Any(forms) => wanted.extend(forms.iter().map(|form| Term::word(form))),
                Forms::All(parts) => wanted.extend(parts.iter().map(|part| Term::word(part))),
            }
        }
        let speakers = sought.iter().filter(|term| term.may_be_speaker);
        wanted.extend(speakers.map(|term| Term::speaker(&term.term)));
        let mut corpus = view.read_index(&partitions, |rows| match view.resident {
            Some(resident) => resident.fetch(rows, &view.log_ends(&slots), &wanted),
            None => Corpus::fetch(rows, &partitions, &wanted),
        })?;

        let mut further = corpus.postings.split_off(kept).into_iter();
        for (term, own) in sought.iter().zip(&mut corpus.postings) {
            *own = match &term.forms {
                Forms::Any(forms) => {
                    in_any(further.by_ref().take(forms.len()).chain([std::mem::take(own)]))
                }
                Forms::All(parts) => in_all(further.by_ref().take(parts.len())),
            };
        }
        let [records, units, length] = Shape::totals(&corpus.shapes);
        let count = |postings: &Vec<Posting>| match units == records {
            true => postings.len(),
            false => count_records(&corpus.shapes, postings),
        };
        let record_counts = corpus.postings[..terms.len()].iter().map(count).collect();
        let mean_length = length.max(1) as f32 / units.max(1) as f32;
        Ok(Self {
            terms,
            slots,
            corpus,
            dates,
            spoken: in_any(further),
            record_counts,
            records: records as usize,
            mean_length,
        })
    }

    pub(crate) fn shapes(&self) -> &[Shape] {
        &self.corpus.shapes
    }

    pub(crate) fn postings(&self, term: usize) -> &[Posting] {
        &self.corpus.postings[term]
    }

    /// Returns the units that were learned in the month or year that the term names.
    pub(crate) fn dated(&self, term: usize) -> &[Posting] {
        self.dates
            .binary_search(&term)
            .map_or(&[], |position| &self.corpus.postings[self.terms.len() + position])
    }

    pub(crate) fn idf(&self, records_with_term: usize) -> f32 {
        ((self.records as f32 + BACKGROUND_RECORDS + 1.0) / (records_with_term as f32 + 0.5)).ln()
    }

    pub(crate) fn records_with(&self, term: usize) -> usize {
        self.record_counts[term]
    }

    pub(crate) fn address(&self, unit: usize) -> Address {
        let (partition, seq) = self.corpus.address(unit);
        (self.slots[partition], Seq(seq))
    }

    /// Calls `visit` with each live record's position in [`Self::slots`], its position in that
    /// scope's log, and its first unit.
    pub(super) fn for_each_record(&self, visit: impl FnMut(usize, u64, usize)) {
        self.corpus.for_each_record(visit);
    }

    pub(crate) fn record_of(&self, unit: usize) -> std::ops::Range<usize> {
        self.corpus.record_of(unit)
    }

    /// Returns the unit's position among its record's passages.
    pub(crate) fn passage(&self, unit: usize) -> usize {
        unit - self.record_of(unit).start
    }

    pub(crate) fn matches(&self, unit: usize) -> Matches {
        let record = self.record_of(unit);
        let mut matches = Matches::default();
        for (index, postings) in self.corpus.postings[..self.terms.len()].iter().enumerate() {
            let first = postings
                .get(postings.partition_point(|posting| (posting.unit as usize) < record.start));
            if let Some(posting) = first.filter(|posting| record.contains(&(posting.unit as usize)))
            {
                if posting.is_former() { &mut matches.former } else { &mut matches.current }
                    .push(index);
            }
        }
        matches
    }

    /// Returns the first units of the records with a trigger that could fire. Those whose anchor is
    /// shared by the fewest come first.
    pub(crate) fn anchored(&self) -> Vec<usize> {
        let anchors = &self.corpus.postings[self.terms.len() + self.dates.len()..];
        let mut anchors: Vec<_> = anchors.iter().filter(|postings| !postings.is_empty()).collect();
        anchors.arrange_by_key(|postings| postings.len());
        let mut seen = HashSet::new();
        let units = anchors.into_iter().flatten().map(|posting| posting.unit as usize);
        units.filter(|unit| seen.insert(*unit)).collect()
    }
}
