//! Finds the scopes that an erasure must change, without holding up any writer.
//!
//! The search reads a snapshot, so others may copy the fact before the erasure has its locks. But a
//! write that copies, overlays or proposes to change a fact has read a scope that holds it, under
//! that scope's lock, in every version of memcore. So once the erasure has locked the scopes that
//! were found, such a write has either committed, and is in a log, or must wait for the erasure.
//! What remains is to read what the other logs have gained since the snapshot.

use std::collections::{BTreeMap, BTreeSet};

use super::extent::Extent;
use super::scopes;
use crate::ledger::plan::{Step, Write};
use crate::ledger::review::proposals::{self, ProposalRow};
use crate::ledger::rows::keys::Part;
use crate::ledger::rows::log::Link;
use crate::ledger::rows::tables::{self, RecordRow, State};
use crate::ledger::{Place, Seq, View};
use crate::model::codec::Codec;
use crate::model::{Author, Digest, FactId, Id, RecordId, Result, Scope, Timestamp};
use crate::storage::{Partition, Reader, Table};

/// The most rows that one read asks for.
const BATCH: usize = 16_384;

/// What a search found.
pub(crate) struct Search {
    /// The scopes that know of the facts, in the order of a view.
    pub(super) places: Vec<Place>,
    /// The facts that were searched for.
    pub(super) facts: BTreeSet<FactId>,
    /// The other scopes, as they were.
    others: Vec<State>,
    /// The texts of the facts' versions, and where the other scopes have them too.
    texts: BTreeSet<Digest>,
    same_text: Vec<(Scope, RecordId)>,
}

impl Search {
    pub(crate) fn run(rows: &dyn Reader, id: &Id, now: Timestamp) -> Result<Self> {
        let mut others = scopes::states(rows)?;
        let all = scopes::operator_over(others.iter().map(|it| it.scope.clone())).places;
        let view = View::new(rows, &all, now)?;
        let record = proposals::get_or_proposed(&view, &Author::operator(), id)?;
        let Extent { addresses, consulted: facts, slots, .. } = Extent::of(&view, record.fact())?;

        let holders: Vec<_> = slots.iter().map(|slot| &all[*slot].scope).collect();
        let mut found: BTreeSet<_> = holders.iter().copied().cloned().collect();
        found.insert(record.scope().clone());
        let pending = proposals::pending_in_each(rows, all.iter().map(|it| it.partition))?;
        let waiting = pending.into_iter().flatten().filter(|it| would_change(it, &facts));
        found.extend(waiting.map(|it| it.scope));
        // A scope that rejected the fact has no version of it, but its reason may quote the text.
        let near = others.iter().filter(|it| {
            !found.contains(&it.scope) && holders.iter().any(|holder| could_meet(holder, &it.scope))
        });
        let logs: Vec<_> = near.map(|state| (state, Seq::MIN)).collect();
        found.extend(mentioning(rows, &logs, &facts)?);
        others.retain(|state| !found.contains(&state.scope));

        let versions: Vec<_> = addresses.iter().map(|(slot, seq)| (&all[*slot], *seq)).collect();
        let bodies = tables::load_rows(rows, &versions)?.into_iter().filter_map(|row| row.body);
        let texts = bodies.map(|body| body.text_hash).collect();
        let same_text = with_texts(rows, &others, &texts)?;
        Ok(Self { places: scopes::operator_over(found).places, facts, others, texts, same_text })
    }

    /// Returns true if no other scope has learned of the facts since. Call it once the scopes that
    /// were found are locked.
    pub(super) fn is_complete(&self, rows: &dyn Reader) -> Result<bool> {
        let before: BTreeMap<_, _> = self.others.iter().map(|it| (&it.scope, it)).collect();
        let found: BTreeSet<_> = self.places.iter().map(|place| &place.scope).collect();
        rows.without_locks(|| {
            let mut changed = scopes::states(rows)?;
            changed.retain(|it| !found.contains(&it.scope) && before.get(&it.scope) != Some(&it));
            let end = |it: &State| before.get(&it.scope).map(|old| (old.entries, old.hash));
            let key =
                |it: &State| Partition::of(&it.scope).log_key(end(it).map_or(Seq::MIN, |it| it.0));
            let links = rows.load_many::<Link>(&changed.iter().map(key).collect::<Vec<_>>())?;
            // A scope that was dropped and begun again has another log, all of which is new.
            let known = |state: &State, link: Option<Link>| {
                let same = end(state).filter(|(_, hash)| link.is_some_and(|it| it.hash == *hash));
                same.map_or(Seq::MIN, |(entries, _)| entries)
            };
            let logs: Vec<_> =
                changed.iter().zip(links).map(|(it, link)| (it, known(it, link))).collect();
            Ok(mentioning(rows, &logs, &self.facts)?.is_empty())
        })
    }

    /// Returns the records and proposals of the other scopes that have one of the erased `texts`.
    pub(super) fn same_text_elsewhere(
        &self,
        rows: &dyn Reader,
        texts: &BTreeSet<Digest>,
    ) -> Result<Vec<(Scope, RecordId)>> {
        if *texts == self.texts {
            return Ok(self.same_text.clone());
        }
        rows.without_locks(|| with_texts(rows, &self.others, texts))
    }
}

pub(super) fn would_change(pending: &ProposalRow, facts: &BTreeSet<FactId>) -> bool {
    pending.plan.steps.iter().flat_map(Step::facts).any(|fact| facts.contains(&fact))
}

/// Returns true if one identity could see both scopes.
fn could_meet(one: &Scope, other: &Scope) -> bool {
    let agree = |one: Option<&str>, other: Option<&str>| one.zip(other).is_none_or(|(a, b)| a == b);
    agree(one.user(), other.user()) && agree(one.workspace(), other.workspace())
}

/// Visits one part of the entries that each log has after a position, in batches across the logs.
fn for_each_after<T: Codec>(
    rows: &dyn Reader,
    logs: &[(&State, Seq)],
    part: Part,
    mut visit: impl FnMut(&Scope, Option<T>) -> Result<()>,
) -> Result<()> {
    let mut entries = logs.iter().flat_map(|(state, after)| {
        let partition = Partition::of(&state.scope);
        let positions = after.next().through(state.entries);
        positions.map(move |seq| (&state.scope, partition.entry_key(seq, part)))
    });
    loop {
        let (scopes, keys): (Vec<_>, Vec<_>) = entries.by_ref().take(BATCH).unzip();
        if keys.is_empty() {
            return Ok(());
        }
        rows.visit_many(&keys, &mut |at, row| {
            visit(scopes[at], row.map(T::from_bytes).transpose()?)
        })?;
    }
}

/// Returns the scopes whose logs, after these positions, have an entry about one of `facts`.
fn mentioning(
    rows: &dyn Reader,
    logs: &[(&State, Seq)],
    facts: &BTreeSet<FactId>,
) -> Result<BTreeSet<Scope>> {
    let mut found = BTreeSet::new();
    for_each_after(rows, logs, Part::Link, |scope, link: Option<Link>| {
        let action = link.ok_or_else(|| tables::missing("a log entry"))?.entry.action;
        if action.facts().iter().any(|fact| facts.contains(fact)) {
            found.insert(scope.clone());
        }
        Ok(())
    })?;
    Ok(found)
}

/// Returns these scopes' proposals that have one of `texts`, and then their records that do.
pub(super) fn with_texts(
    rows: &dyn Reader,
    states: &[State],
    texts: &BTreeSet<Digest>,
) -> Result<Vec<(Scope, RecordId)>> {
    if texts.is_empty() {
        return Ok(Vec::new());
    }
    let partitions: Vec<_> = states.iter().map(|it| Partition::of(&it.scope)).collect();
    let has_one = |write: &Write| {
        write.content.as_ref().is_some_and(|it| texts.contains(&Digest::of(it.text.as_bytes())))
    };
    let pending = proposals::pending_in_each(rows, partitions.iter().copied())?.into_iter();
    let pending = pending.flatten().filter(|it| it.plan.writes().any(has_one));
    let mut found: Vec<_> = pending.map(|it| (it.scope, it.id)).collect();

    // A fact may have thousands of versions. A scope with fewer texts lists its own instead.
    let (small, large): (Vec<_>, Vec<_>) =
        (0..states.len()).partition(|at| states[*at].entries.0 < texts.len() as u64);
    let mut holders = BTreeSet::new();
    let wanted = |at: usize| {
        let partition = partitions[at];
        texts.iter().map(move |text| partition.text_hash_key(text))
    };
    for batch in large.chunks(BATCH.div_ceil(texts.len())) {
        let keys: Vec<_> = batch.iter().copied().flat_map(wanted).collect();
        rows.visit_many(&keys, &mut |at, row| {
            holders.extend(row.map(|_| batch[at / texts.len()]));
            Ok(())
        })?;
    }
    for batch in small.chunks(1024) {
        let span = |at: &usize| partitions[*at].span(Table::TextHashes, &[]).keys_only();
        let lists = rows.scan_many(&batch.iter().map(span).collect::<Vec<_>>())?;
        for (at, list) in batch.iter().zip(lists) {
            if list.iter().any(|(key, _)| key.tail().is_ok_and(|it| texts.contains(&Digest(it)))) {
                holders.insert(*at);
            }
        }
    }
    let logs: Vec<_> = holders.into_iter().map(|at| (&states[at], Seq::MIN)).collect();
    for_each_after(rows, &logs, Part::Record, |scope, row: Option<RecordRow>| {
        let row = row.filter(|it| it.body.as_ref().is_some_and(|it| texts.contains(&it.text_hash)));
        found.extend(row.map(|row| (scope.clone(), row.id)));
        Ok(())
    })?;
    Ok(found)
}
