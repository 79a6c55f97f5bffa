//! Reads records by id. A view touches only its own partitions, so a write to a scope outside the
//! view cannot change anything that the view shows.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::fact_heads::{FactHeads, ScopedHead};
use super::view_rows::ViewRows;
use crate::index::Resident;
use crate::ledger::retractions::Shelves;
use crate::ledger::rows::tables::{self, Base, Head, HeadState, RecordRow, State};
use crate::ledger::{Place, Seq, ViewIndex};
use crate::model::codec::Codec;
use crate::model::{
    Digest, Error, FactId, Id, Record, Result, Scope, Status, Target, Timestamp, Version,
};
use crate::policy::rules::Policy;
use crate::storage::{Hint, Partition, Reader, Span, Table};

pub(crate) struct View<'a> {
    rows: ViewRows<'a>,
    pub(crate) places: &'a [Place],
    /// The state of each scope, or `None` for a scope that was never written to.
    pub(crate) states: Vec<Option<State>>,
    pub(crate) now: Timestamp,
    pub(in crate::ledger) as_of: Option<Timestamp>,
    /// In each scope, the groups of facts that a sync found to be sides of one.
    pub(super) sides: Vec<Vec<Vec<FactId>>>,
    /// What the view has retracted, once a read has needed it.
    pub(in crate::ledger) recent_shelves: OnceCell<Rc<Shelves>>,
    /// A copy of the word index that a search may use.
    pub(crate) resident: Option<&'a Resident>,
}

/// Where a record is stored: a slot of the view, and a position in that scope's log.
pub(crate) type Address = (ViewIndex, Seq);

/// A record, with its address and the heads that its fact has in the view.
pub(crate) struct LoadedRecord {
    pub(crate) slot: ViewIndex,
    pub(crate) seq: Seq,
    pub(crate) record: Record,
    pub(crate) fact_heads: FactHeads,
}

impl LoadedRecord {
    /// Returns the head that points to this record, if the record is still the head in its scope.
    pub(crate) fn scoped_head(&self) -> Option<&ScopedHead> {
        self.fact_heads.at(self.slot).filter(|scoped| scoped.head.seq == self.seq)
    }

    pub(crate) fn is_current(&self) -> bool {
        matches!(self.record.status(), Status::Live | Status::Overlaid)
    }
}

impl<'a> View<'a> {
    pub(crate) fn new(rows: &'a dyn Reader, places: &'a [Place], now: Timestamp) -> Result<Self> {
        let keys =
            places.iter().flat_map(|it| [it.partition.state_key(), it.partition.sides_key()]);
        let keys: Vec<_> = keys.collect();
        let found = if keys.is_empty() { Vec::new() } else { rows.get_many(&keys)? };
        let (mut states, mut sides) = (Vec::new(), Vec::new());
        for [state, groups] in found.as_chunks::<2>().0 {
            states.push(state.as_deref().map(State::from_bytes).transpose()?);
            sides.push(groups.as_deref().map(Vec::from_bytes).transpose()?.unwrap_or_default());
        }
        if places
            .iter()
            .zip(&states)
            .any(|(place, state)| state.as_ref().is_some_and(|state| state.scope != place.scope))
        {
            return Err(Error::corrupt("a scope's rows belong to another scope"));
        }
        let (rows, recent_shelves) = (ViewRows::new(rows, places), OnceCell::new());
        Ok(Self { rows, places, states, sides, now, as_of: None, recent_shelves, resident: None })
    }

    /// Returns a reader of this view's rows, which refuses those of any other scope.
    pub(crate) fn rows(&self) -> &dyn Reader {
        &self.rows
    }

    /// Returns the policies of these scopes, which may be outside the view.
    pub(in crate::ledger) fn policies(&self, partitions: &[Partition]) -> Result<Vec<Policy>> {
        self.rows.policies(partitions)
    }

    /// Returns a view of the same scopes as they were at `time`.
    pub(crate) fn rewound(self, time: Option<Timestamp>) -> Self {
        Self { as_of: time, ..self }
    }

    /// Returns true if the view is of a time before this record was written.
    pub(crate) fn is_before(&self, record: &Record) -> bool {
        self.as_of.is_some_and(|time| time < record.committed())
    }

    /// Returns the slots of the scopes that have been written to, limited to `only` if it is given.
    pub(crate) fn slots(&self, only: Option<ViewIndex>) -> Vec<ViewIndex> {
        ViewIndex::each(self.places)
            .map(|(slot, _)| slot)
            .filter(|slot| self.states[*slot].is_some() && only.is_none_or(|only| only == *slot))
            .collect()
    }

    /// Returns true if `slot` is one of this view's, and its scope has been written to.
    pub(crate) fn holds_anything(&self, slot: ViewIndex) -> bool {
        slot.among(&self.states).is_some_and(Option::is_some)
    }

    pub(in crate::ledger) fn slot_of(&self, scope: &Scope) -> Result<ViewIndex> {
        slot_among(self.places, scope)
    }

    /// Returns a hash that changes whenever the scope's records change.
    pub(crate) fn changed(&self, slot: ViewIndex) -> Option<Digest> {
        self.states[slot].as_ref()?.changed
    }

    /// Returns the partition of each of these scopes, and the hash at the end of its log.
    pub(crate) fn log_ends(&self, slots: &[ViewIndex]) -> Vec<(Partition, Digest)> {
        let end =
            |slot: ViewIndex| Some((self.places[slot].partition, self.states[slot].as_ref()?.hash));
        slots.iter().copied().filter_map(end).collect()
    }

    /// Returns the time against which expiry is checked. It is never before the scope's last
    /// commit, because that commit may have reused an expired record's path.
    pub(crate) fn time_in(&self, slot: ViewIndex) -> Timestamp {
        self.as_of.unwrap_or_else(|| {
            self.states[slot].as_ref().map_or(self.now, |state| state.committed.max(self.now))
        })
    }

    pub(crate) fn is_live(&self, scoped: &ScopedHead) -> bool {
        scoped.head.is_live(self.time_in(scoped.slot))
    }

    /// Returns true if this base is a record of a fleet that the view is not in.
    pub(in crate::ledger) fn is_in_another_fleet(&self, base: &Base) -> bool {
        base.partition.is_of_a_fleet()
            && self.places.iter().all(|place| place.partition != base.partition)
    }

    /// Returns true if the head overlays a record. Outside a fleet, its facts do not count.
    pub(in crate::ledger) fn is_overlay(&self, head: &Head) -> bool {
        head.bases.iter().any(|base| !self.is_in_another_fleet(base))
    }

    pub(crate) fn fact_heads(
        &self,
        facts: impl IntoIterator<Item = FactId>,
    ) -> Result<BTreeMap<FactId, FactHeads>> {
        let mut heads = self.own_heads(facts.into_iter().collect())?;
        self.add_sides(&mut heads)?;
        Ok(heads)
    }

    /// Returns each fact's heads, without the other facts that diverge from it.
    pub(super) fn own_heads(&self, facts: Vec<FactId>) -> Result<BTreeMap<FactId, FactHeads>> {
        let mut heads: BTreeMap<FactId, Vec<ScopedHead>> =
            facts.into_iter().map(|fact| (fact, Vec::new())).collect();
        let slots = self.slots(None);
        let wanted: Vec<_> =
            heads.keys().flat_map(|fact| slots.iter().map(|slot| (*fact, *slot))).collect();
        for ((fact, slot), head) in wanted.iter().zip(self.heads(&wanted)?) {
            heads
                .entry(*fact)
                .or_default()
                .extend(head.map(|head| ScopedHead { slot: *slot, head }));
        }
        heads.into_iter().map(|(fact, all)| Ok((fact, FactHeads::resolve(self, all)?))).collect()
    }

    pub(crate) fn heads_of(&self, fact: FactId) -> Result<FactHeads> {
        Ok(self.fact_heads([fact])?.remove(&fact).unwrap_or_default())
    }

    fn heads(&self, wanted: &[(FactId, ViewIndex)]) -> Result<Vec<Option<Head>>> {
        let keys: Vec<_> =
            wanted.iter().map(|(fact, slot)| self.places[*slot].partition.head_key(fact)).collect();
        let mut heads: Vec<Option<Head>> = self.rows().load_many(&keys)?;
        let Some(time) = self.as_of else {
            return Ok(heads);
        };
        let too_new: Vec<_> = (0..heads.len())
            .filter(|index| heads[*index].as_ref().is_some_and(|head| head.since > time))
            .collect();
        let last_before = |&index: &usize| {
            let (fact, slot) = &wanted[index];
            let key = |since, entry| self.places[*slot].partition.past_head_key(fact, since, entry);
            Span::between(key(Timestamp::MIN, Seq::MIN), key(time, Seq::MAX)).descending().limit(1)
        };
        for (index, rows) in too_new
            .iter()
            .zip(self.rows().scan_many(&too_new.iter().map(last_before).collect::<Vec<_>>())?)
        {
            heads[*index] = rows.first().map(|(_, bytes)| Head::from_bytes(bytes)).transpose()?;
        }
        Ok(heads)
    }

    /// Has these records come with the next round trip, with their texts, heads and checks.
    pub(crate) fn anticipate_records(&self, addresses: impl IntoIterator<Item = Address> + Clone) {
        self.anticipate_summaries(addresses.clone());
        // Most texts are stored under their own record.
        let text = |(slot, seq): Address| self.places[slot].partition.text_key(seq);
        self.rows().anticipate_keys(addresses.into_iter().map(text));
    }

    /// Does the same without the texts.
    pub(super) fn anticipate_summaries(&self, addresses: impl IntoIterator<Item = Address>) {
        let Some(remote) = self.rows().remote() else { return };
        let heads = |slot: ViewIndex| self.places[slot].partition.key(Table::Heads, &[]);
        let heads: Vec<_> = self.slots(None).into_iter().map(heads).collect();
        for (slot, seq) in addresses {
            let partition = self.places[slot].partition;
            remote.note(Hint::Following {
                source: partition.record_key(seq),
                bytes: RecordRow::FACT_BYTES,
                prefixes: [&heads[..], &[partition.key(Table::Checks, &[])]].concat(),
            });
        }
    }

    pub(crate) fn load(&self, addresses: &[Address]) -> Result<Vec<LoadedRecord>> {
        self.anticipate_records(addresses.iter().copied());
        let wanted: Vec<_> =
            addresses.iter().map(|(slot, seq)| (&self.places[*slot], *seq)).collect();
        let versions = tables::load_versions(self.rows(), &wanted)?;
        let fact_heads = self.fact_heads(versions.iter().map(|version| version.header.fact))?;
        let found = |(address, version): (&Address, Version)| {
            self.with_status(*address, fact_heads[&version.header.fact].clone(), version)
        };
        Ok(addresses.iter().zip(versions).map(found).collect())
    }

    pub(crate) fn load_one(&self, address: Address) -> Result<LoadedRecord> {
        self.load(&[address])?.pop().ok_or_else(|| tables::missing("a record"))
    }

    pub(in crate::ledger) fn load_head(&self, scoped: &ScopedHead) -> Result<LoadedRecord> {
        self.load_one((scoped.slot, scoped.head.seq))
    }

    /// Works out a version's status in this view.
    pub(in crate::ledger) fn with_status(
        &self,
        (slot, seq): Address,
        fact_heads: FactHeads,
        version: Version,
    ) -> LoadedRecord {
        let own = fact_heads.all.iter().find(|scoped| scoped.slot == slot);
        let status = match own.map(|scoped| (scoped, scoped.head.state)) {
            _ if version.body.is_none() && version.header.content_hash.is_some() => Status::Erased,
            Some((scoped, HeadState::Withdrawn)) if scoped.head.seq == seq => Status::Withdrawn,
            _ if version.body.is_none() => Status::Forgotten,
            Some((scoped, HeadState::Stated)) if scoped.head.seq == seq => {
                match (self.is_live(scoped), fact_heads.shows(slot)) {
                    (false, _) => Status::Expired,
                    (true, true) => Status::Live,
                    (true, false) => Status::Overlaid,
                }
            }
            // An erasure ends a fact with no record of its own, and so forgets no earlier version.
            Some((ScopedHead { head, .. }, HeadState::Forgotten))
                if head.replaced == Some(seq) && head.entry == head.seq =>
            {
                Status::Forgotten
            }
            _ => Status::Superseded,
        };
        let mut record = Record::new(version, status);
        if own.is_some_and(|scoped| scoped.head.seq == seq) {
            record.rivals = fact_heads.rivals(self, slot);
        }
        LoadedRecord { slot, seq, record, fact_heads }
    }

    /// Returns the record with this id or, for a fact id, the fact's current version.
    pub(crate) fn get(&self, id: &Id) -> Result<LoadedRecord> {
        match id.parse()? {
            Target::Fact(fact) => self.successor(fact)?.ok_or_else(|| unknown(id)),
            _ => self.find(id),
        }
    }

    /// Returns the record with this id. A fact id is refused, because a write must say which
    /// version it saw.
    pub(crate) fn find(&self, id: &Id) -> Result<LoadedRecord> {
        let (low, high) = match id.parse()? {
            Target::Record(id) => (id, id),
            Target::Prefix(low, high) => (low, high),
            Target::Fact(_) => {
                return Err(Error::invalid(format!("{id} is a fact's id"))
                    .with_hint("pass the id of the record that you read"));
            }
        };
        let slots = self.slots(None);
        let span = |slot: &ViewIndex| {
            let partition = self.places[*slot].partition;
            Span::between(partition.id_key(&low), partition.id_key(&high).successor()).limit(3)
        };
        let mut addresses = Vec::new();
        for (slot, rows) in
            slots.iter().zip(self.rows().scan_many(&slots.iter().map(span).collect::<Vec<_>>())?)
        {
            for (_, seq) in rows {
                addresses.push((*slot, Seq::from_bytes(&seq)?));
            }
        }
        addresses.dedup();
        let mut matches = self.load(&addresses)?;
        matches.retain(|found| self.as_of.is_none_or(|time| found.record.committed() <= time));
        if matches.len() > 1 {
            return Err(Error::invalid(format!("more than one record's id starts with {id}"))
                .with_hint("give more digits"));
        }
        matches.pop().ok_or_else(|| unknown(id))
    }

    /// Returns the live records that the view shows beside or instead of this one: those that
    /// diverge from it, the overlay that hides it, or its successor.
    pub(crate) fn in_place_of(&self, found: &LoadedRecord) -> Result<Vec<LoadedRecord>> {
        let mut fact_heads = found.fact_heads.clone();
        let mut visited = vec![found.record.fact()];
        loop {
            let live = fact_heads
                .shown()
                .filter(|scoped| self.is_live(scoped))
                .map(|scoped| (scoped.slot, scoped.head.seq));
            let live: Vec<_> = live.collect();
            let absorber = fact_heads.shown().find_map(|scoped| match scoped.head.state {
                HeadState::Absorbed(into) if live.is_empty() && !visited.contains(&into) => {
                    Some(into)
                }
                _ => None,
            });
            let Some(fact) = absorber else {
                let others: Vec<_> = live
                    .into_iter()
                    .filter(|address| *address != (found.slot, found.seq))
                    .collect();
                return if others.is_empty() { Ok(Vec::new()) } else { self.load(&others) };
            };
            visited.push(fact);
            fact_heads = self.heads_of(fact)?;
        }
    }

    /// Returns the fact's latest record in this view, preferring a live one. If another fact
    /// absorbed this one, returns that fact's record.
    pub(crate) fn successor(&self, mut fact: FactId) -> Result<Option<LoadedRecord>> {
        let mut visited = Vec::new();
        loop {
            visited.push(fact);
            let fact_heads = self.heads_of(fact)?;
            let Some(scoped) = fact_heads
                .shown()
                .find(|scoped| self.is_live(scoped))
                .or(fact_heads.shown().next())
                .or(fact_heads.all.first())
            else {
                return Ok(None);
            };
            match scoped.head.state {
                HeadState::Absorbed(into) if !visited.contains(&into) => fact = into,
                _ => return self.load_head(scoped).map(Some),
            }
        }
    }
}

pub(in crate::ledger) fn slot_among(places: &[Place], scope: &Scope) -> Result<ViewIndex> {
    let slot = ViewIndex::find(places, |place| place.scope == *scope);
    slot.ok_or_else(|| {
        Error::denied("the change reaches a scope outside this view")
            .with_hint("use a handle that has it")
    })
}

/// Returns the error for an unknown id. An id outside the view gets the same error as one that
/// never existed, so the error reveals nothing about other scopes.
pub(in crate::ledger) fn unknown(id: &Id) -> Error {
    Error::not_found(format!("no record in this view has the id {id}"))
        .with_hint("list or recall to find the current one")
}
