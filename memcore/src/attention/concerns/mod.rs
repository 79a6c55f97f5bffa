//! Concerns: what needs a decision. This module decides them for every interface.
//!
//! None is stored. Each is worked out from the records, and is open unless it has been dismissed.

mod by_id;
mod kinds;
mod pairs;
mod survey;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) use by_id::{by_id, by_id_for_operator};
pub use survey::Survey;
pub(crate) use survey::survey;

use super::relapses::{retain_uncorrected, with_corrections};
use super::{Freshness, overlaps, watched};
use crate::ledger::{Actor, Dismissal, Reach, Relapses, View, proposals};
use crate::model::{Arrange, ConcernKind, Id, Record, RecordId, Result, Scope};

/// Something that needs a decision.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Concern {
    /// The id to dismiss it by. It is the same in every view, until one of its records changes.
    pub id: String,
    /// What it is about.
    pub kind: ConcernKind,
    /// The records involved. An overlap has the older note first, and a relapse has the note and
    /// then its correction.
    pub records: Vec<Record>,
    /// Why it is raised, in words. It may quote stored text, which is not escaped.
    pub reason: String,
    /// The JSON calls that would settle it, the likeliest first and `dismiss` last. A `supersede`
    /// lacks only its `text`.
    pub calls: Vec<Map<String, Value>>,
    #[serde(skip)]
    pub(crate) dismissal: Dismissal,
}

impl Concern {
    /// Returns the scopes of its records.
    pub(crate) fn scopes(&self) -> Vec<Scope> {
        let mut scopes: Vec<_> = self.records.iter().map(Record::scope).collect();
        scopes.arrange();
        scopes.dedup();
        scopes.into_iter().cloned().collect()
    }
}

impl From<&Concern> for Id {
    fn from(concern: &Concern) -> Self {
        Self::from(&concern.id)
    }
}

/// Returns the open concerns of a view, most urgent first.
pub(crate) fn concerns(view: &View<'_>, actor: &Actor) -> Result<Vec<Concern>> {
    let mut all = Vec::new();
    for (record, freshness) in watched(view, actor.checkout(), None)? {
        all.extend(of_record(view, &record, &freshness)?);
    }
    let mut records = Vec::new();
    for slot in view.slots(None) {
        records.extend(view.live_in(slot)?);
        for record in view.overlaying_forgettings(slot)? {
            all.extend(kinds::divergent(view, &record)?);
        }
    }
    let pending = proposals::list(view, &actor.caller.author)?;
    all.extend(pending.iter().map(kinds::proposal));
    all.extend(relapses(&mut Relapses::new(view, Reach::All)?, &records)?);
    let notes: Vec<_> = records.iter().filter(|record| overlaps::is_note(record)).collect();
    let mut pairs = overlaps::pairs(&notes, &|_, _| true);
    pairs.extend(overlaps::pairs_by_meaning(view.rows(), &notes, &|_, _| true)?);
    all.extend(pairs.iter().map(|[older, newer]| kinds::overlap(notes[*older], notes[*newer])));
    sort(&mut all);
    view.retain_open(&mut all, |concern| &concern.dismissal)?;
    Ok(all)
}

/// Returns the concerns of those records that relapse, dismissed or not.
fn relapses(finder: &mut Relapses<'_>, records: &[Record]) -> Result<Vec<Concern>> {
    let found = with_corrections(finder, &records.iter().collect::<Vec<_>>())?;
    Ok(found.iter().map(|(at, relapse, by)| kinds::relapse(&records[*at], relapse, by)).collect())
}

/// Returns the concerns that a live record raises by itself, dismissed or not.
fn of_record(view: &View<'_>, record: &Record, freshness: &Freshness) -> Result<Vec<Concern>> {
    let divergent = kinds::divergent(view, record)?;
    Ok(divergent.into_iter().chain(kinds::stale_or_due(record, freshness)).collect())
}

/// Keeps the live records that raise an open concern by themselves.
pub(crate) fn retain_flagged<T>(
    view: &View<'_>,
    items: &mut Vec<T>,
    judged: impl Fn(&T) -> (&Record, &Freshness),
) -> Result<()> {
    let mut raised = Vec::new();
    for (position, (record, freshness)) in items.iter().map(judged).enumerate() {
        raised.extend(of_record(view, record, freshness)?.into_iter().map(|it| (position, it)));
    }
    view.retain_open(&mut raised, |(_, concern)| &concern.dismissal)?;
    let mut positions = 0..;
    items.retain(|_| {
        positions.next().is_some_and(|at| raised.binary_search_by_key(&at, |it| it.0).is_ok())
    });
    Ok(())
}

/// Returns, for each of these records that has an open overlap with another of them, one such
/// other.
pub(crate) fn overlaps_among(
    view: &View<'_>,
    records: &[&Record],
) -> Result<HashMap<RecordId, RecordId>> {
    let notes: Vec<_> = records.iter().copied().filter(|it| overlaps::is_note(it)).collect();
    let mut pairs: Vec<_> = (overlaps::pairs(&notes, &|_, _| true).into_iter())
        .map(|pair| pair.map(|note| notes[note]))
        .map(|[one, other]| (overlaps::dismissal(one, other), one, other))
        .collect();
    view.rows().or_guess(|| view.retain_open(&mut pairs, |(dismissal, ..)| dismissal))?;
    retain_uncorrected(view, &mut pairs, |(_, one, other)| [one, other])?;
    let ids = pairs.into_iter().map(|(_, one, other)| (one.id(), other.id()));
    let both_ways = ids.flat_map(|(one, other)| [(one, other), (other, one)]);
    Ok(both_ways.rev().collect())
}

/// Sorts by kind, and then the latest first. A concern that was found twice is kept once, and a
/// relapse is not listed as an overlap too.
fn sort(concerns: &mut Vec<Concern>) {
    let pair = |it: &Concern| it.records.iter().map(Record::id).collect::<BTreeSet<_>>();
    let relapses: HashSet<_> =
        concerns.iter().filter(|it| it.kind == ConcernKind::Relapse).map(pair).collect();
    concerns.retain(|it| it.kind != ConcernKind::Overlap || !relapses.contains(&pair(it)));
    concerns.sort_by_cached_key(|concern| {
        let latest = concern.records.iter().map(Record::committed).max();
        (concern.kind, std::cmp::Reverse(latest), concern.id.clone())
    });
    concerns.dedup_by(|one, other| one.id == other.id);
}
