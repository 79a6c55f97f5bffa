//! Quotas: how many live records a scope may hold, and how much text.
//!
//! Counting a scope costs what it holds. So a scope with a quota keeps a tally, and is counted
//! again only if the tally has fallen behind its log or would refuse a write. A tally does not
//! notice an expiry, so it may be too high, and is never too low.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use super::rules::Policies;
use crate::index::DerivedIndex;
use crate::ledger::plan::{Plan, Step};
use crate::ledger::rows::tables::State;
use crate::ledger::{Place, View, ViewIndex};
use crate::model::codec::codec_struct;
use crate::model::{Error, ErrorKind, Result, Scope, Timestamp};
use crate::storage::{Key, Partition, Reader, Staged};

/// Some live records, and the bytes of their text.
#[derive(Clone, Copy, Default)]
struct Usage {
    records: u64,
    bytes: u64,
}

codec_struct!(Usage { records, bytes });

impl Usage {
    fn of(sizes: impl Iterator<Item = u64>) -> Self {
        sizes.fold(Self::default(), |sum, size| Self {
            records: sum.records + 1,
            bytes: sum.bytes + size,
        })
    }

    fn counted(view: &View<'_>, slot: ViewIndex) -> Result<Self> {
        Ok(Self::of(view.files(slot, "")?.into_iter().map(|(_, row)| row.bytes)))
    }

    /// Returns the scope's tally, if it covers the whole log.
    fn tallied(view: &View<'_>, slot: ViewIndex) -> Result<Option<Self>> {
        let Some(state) = &view.states[slot] else { return Ok(Some(Self::default())) };
        let partition = view.places[slot].partition;
        if DerivedIndex::USAGE.caught_up(view.rows(), partition)? != state.entries.0 {
            return Ok(None);
        }
        view.rows().load(tally_key(partition))
    }

    fn after(self, Growth { added, ended }: Growth) -> Self {
        Self {
            records: self.records.saturating_add(added.records).saturating_sub(ended.records),
            bytes: self.bytes.saturating_add(added.bytes).saturating_sub(ended.bytes),
        }
    }
}

fn tally_key(partition: Partition) -> Key {
    DerivedIndex::USAGE.key(partition, &[1])
}

/// What a plan does to the live records of one scope.
#[derive(Clone, Copy)]
struct Growth {
    added: Usage,
    ended: Usage,
}

impl Growth {
    fn of(view: &View<'_>, slot: ViewIndex, plan: &Plan) -> Result<Self> {
        // The size of each fact that the plan changes here, if it leaves the fact live.
        let mut sizes = BTreeMap::new();
        for step in plan.steps.iter().filter(|step| *step.scope() == view.places[slot].scope) {
            sizes.extend(step.facts().into_iter().map(|fact| (fact, None)));
            if let Step::Write(write) = step
                && write.expires().is_none_or(|end| view.time_in(slot) < end)
            {
                sizes.insert(write.fact, write.content.as_ref().map(|it| it.text.len() as u64));
            }
        }
        let fact_heads = view.fact_heads(sizes.keys().copied())?;
        let heads = fact_heads.values().filter_map(|fact_heads| fact_heads.at(slot));
        let live: Vec<_> =
            heads.filter(|it| view.is_live(it)).map(|it| (slot, it.head.seq)).collect();
        Ok(Self {
            added: Usage::of(sizes.into_values().flatten()),
            ended: Usage::of(view.load(&live)?.iter().map(|old| old.record.text().len() as u64)),
        })
    }
}

/// The limits that one scope follows.
struct Quota {
    scope: Scope,
    max_records: Option<u64>,
    max_bytes: Option<u64>,
}

impl Quota {
    /// Refuses only growth, so that a scope that is over its quota can still shrink.
    fn admit(&self, before: Usage, growth: Growth) -> Result<Usage> {
        let after = before.after(growth);
        for (limit, before, after, unit) in [
            (self.max_records, before.records, after.records, "records"),
            (self.max_bytes, before.bytes, after.bytes, "bytes of text"),
        ] {
            if let Some(limit) = limit.filter(|limit| after > before && after > *limit) {
                let kind = self.scope.kind();
                let cause =
                    format!("the {kind} scope would hold {after} {unit}, and its quota is {limit}");
                return Err(Error::new(ErrorKind::TooLarge, cause)
                    .with_hint("forget or shorten a record there, or ask the operator for more"));
            }
        }
        Ok(after)
    }
}

/// The quotas of the scopes that a plan changes.
#[derive(Default)]
pub(super) struct Quotas(Vec<Quota>);

impl Quotas {
    pub(super) fn over(policies: &Policies<'_>, plan: &Plan) -> Self {
        let scopes: BTreeSet<_> = plan.steps.iter().map(Step::scope).collect();
        let limited = scopes.into_iter().filter(|it| policies.over(it).any(|it| it.has_quota()));
        let quota = |scope: &Scope| Quota {
            scope: scope.clone(),
            max_records: policies.over(scope).find_map(|policy| policy.max_records),
            max_bytes: policies.over(scope).find_map(|policy| policy.max_bytes),
        };
        Self(limited.map(quota).collect())
    }

    /// Fails if the plan would take a scope over its quota.
    pub(super) fn check(&self, view: &View<'_>, plan: &Plan) -> Result<Tallies> {
        let mut tallies = Vec::new();
        for quota in &self.0 {
            let slot = view.slot_of(&quota.scope)?;
            let growth = Growth::of(view, slot, plan)?;
            let after = match Usage::tallied(view, slot)?.map(|it| quota.admit(it, growth)) {
                Some(Ok(after)) => after,
                _ => quota.admit(Usage::counted(view, slot)?, growth)?,
            };
            tallies.push((view.places[slot].partition, after));
        }
        Ok(Tallies(tallies))
    }
}

/// What the scopes with quotas hold once a plan is applied.
pub(super) struct Tallies(Vec<(Partition, Usage)>);

impl Tallies {
    /// Stores them. Call it when the plan's last entry has been logged.
    pub(super) fn store(self, rows: &mut Staged<'_>) -> Result<()> {
        for (partition, usage) in self.0 {
            if let Some(state) = rows.reader().load::<State>(partition.state_key())? {
                DerivedIndex::USAGE.advance(rows, partition, state.entries.0)?;
                rows.put(tally_key(partition), &usage);
            }
        }
        Ok(())
    }
}

/// Checks that the scope's tally, if it has one in force, is not too low.
pub(in crate::ledger) fn verify(rows: &dyn Reader, place: &Place) -> Result<()> {
    let view = View::new(rows, slice::from_ref(place), Timestamp::MIN)?;
    let Some(tally) = Usage::tallied(&view, ViewIndex::FIRST)? else { return Ok(()) };
    let held = Usage::counted(&view, ViewIndex::FIRST)?;
    if tally.records < held.records || tally.bytes < held.bytes {
        return Err(Error::new(ErrorKind::Corrupt, "the scope holds more than its tally says"));
    }
    Ok(())
}
