//! Pairs of records that raise a concern or not, depending on what a view of both scopes shows.

use std::collections::BTreeMap;

use super::survey::{one_view_holds, operator_over};
use super::{Concern, kinds};
use crate::ledger::View;
use crate::model::{FactId, Record, Result, Status, Timestamp};
use crate::storage::Reader;

pub(super) enum Pair {
    /// Two notes on one subject, the older first. They overlap, unless all who see both scopes see
    /// an overlay in place of one of them.
    Alike([Record; 2]),
    /// Versions of one fact in scopes of which neither contains the other, such as an agent's and a
    /// branch's. They may diverge, and neither scope's own view shows that.
    Overlays([Record; 2]),
}

impl Pair {
    pub(super) fn overlays_among<'r>(records: impl Iterator<Item = &'r Record>) -> Vec<Self> {
        let mut by_fact: BTreeMap<FactId, Vec<&Record>> = BTreeMap::new();
        for record in records.filter(|record| !record.supersedes().is_empty()) {
            by_fact.entry(record.fact()).or_default().push(record);
        }
        let mut pairs = Vec::new();
        for sides in by_fact.values() {
            for (position, one) in sides.iter().enumerate() {
                for other in &sides[..position] {
                    let (a, b) = (one.scope(), other.scope());
                    if !a.is_within(b) && !b.is_within(a) && one_view_holds(a, b) {
                        pairs.push(Self::Overlays([*one, *other].map(Record::clone)));
                    }
                }
            }
        }
        pairs
    }

    pub(super) fn concern(&self, rows: &dyn Reader, now: Timestamp) -> Result<Option<Concern>> {
        let (Self::Alike([one, other]) | Self::Overlays([one, other])) = self;
        if one.scope() == other.scope() || !one_view_holds(one.scope(), other.scope()) {
            return Ok(Some(kinds::overlap(one, other)));
        }
        let operator = operator_over([one.scope(), other.scope()])?;
        let view = View::new(rows, &operator.places, now)?;
        let seen = |it: &Record| view.find(&it.into()).map(|found| found.record);
        rows.anticipate(|| seen(other));
        if let Self::Overlays(_) = self {
            return kinds::divergent(&view, &seen(one)?);
        }
        let are_shown =
            seen(one)?.status() == Status::Live && seen(other)?.status() == Status::Live;
        Ok(are_shown.then(|| kinds::overlap(one, other)))
    }
}
