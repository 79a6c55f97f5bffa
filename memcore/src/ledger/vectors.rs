//! Keeps the index of vectors in step with the records.
//!
//! Embedding is slow, so it is done between a read and a commit of its own. By then a record may
//! have been replaced or erased, and its vectors are then left out.

use std::collections::{BTreeMap, BTreeSet};

use crate::index::DerivedIndex;
use crate::index::vectors::{self, Calibration, Entry, Shelf, writer};
use crate::ledger::rows::tables::{self, Head, HeadState, State};
use crate::ledger::{Commit, Place, Seq};
use crate::model::codec::Codec;
use crate::model::{Arrange, Error, ErrorKind, FactId, RecordId, Result, Timestamp, Version};
use crate::storage::{Partition, Reader, Span, Staged, Table};

/// The facts whose heads a commit changed in each scope, and how many times.
#[derive(Clone, Default)]
pub(crate) struct Touched(BTreeMap<Partition, (Place, BTreeMap<FactId, usize>)>);

impl Touched {
    pub(super) fn add(&mut self, place: &Place, facts: Vec<FactId>) {
        let scope =
            self.0.entry(place.partition).or_insert_with(|| (place.clone(), BTreeMap::new()));
        facts.into_iter().for_each(|fact| *scope.1.entry(fact).or_default() += 1);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns what the commit has left to do in each scope.
    pub(crate) fn work(&self, rows: &dyn Reader, now: Timestamp) -> Result<Vec<Work>> {
        let of_scope = |(place, facts): &(Place, BTreeMap<FactId, usize>)| {
            let past = |(fact, changes): (&FactId, &usize)| {
                let key = |since, entry| place.partition.past_head_key(fact, since, entry);
                let all =
                    Span::between(key(Timestamp::MIN, Seq::MIN), key(Timestamp::MAX, Seq::MAX));
                all.descending().limit(*changes)
            };
            let mut work = Work::new(place);
            for (_, row) in rows.scan_many(&facts.iter().map(past).collect::<Vec<_>>())?.concat() {
                let head = Head::from_bytes(&row)?;
                work.ended.extend((head.state == HeadState::Stated).then_some(head.seq.0));
            }
            let keys: Vec<_> = facts.keys().map(|fact| place.partition.head_key(fact)).collect();
            for (fact, head) in facts.keys().zip(rows.load_many::<Head>(&keys)?) {
                let live = head.filter(|head| head.is_live(now));
                work.lacking.extend(live.map(|head| Current::of(*fact, &head)));
            }
            work.lacking.arrange_by_key(|record| record.seq);
            Ok(work)
        };
        self.0.values().map(of_scope).collect()
    }
}

/// A record that was the head of its fact in a scope, when that was read.
#[derive(Clone, Copy)]
pub(crate) struct Current {
    fact: FactId,
    pub(crate) seq: Seq,
    id: RecordId,
}

impl Current {
    fn of(fact: FactId, head: &Head) -> Self {
        Self { fact, seq: head.seq, id: head.id }
    }
}

/// How one scope's shelf differs from its records.
pub(crate) struct Work {
    pub(crate) place: Place,
    /// The live records with no vectors, in the order of the log.
    pub(crate) lacking: Vec<Current>,
    /// The positions of records that need their vectors no more.
    pub(crate) ended: BTreeSet<u64>,
}

impl Work {
    fn new(place: &Place) -> Self {
        Self { place: place.clone(), lacking: Vec::new(), ended: BTreeSet::new() }
    }

    /// Compares every record of a scope with its shelf, if it has one.
    pub(crate) fn of_scope(
        rows: &dyn Reader,
        place: &Place,
        shelf: Option<&Shelf>,
        now: Timestamp,
    ) -> Result<Self> {
        let mut work = Self::new(place);
        work.ended.extend(shelf.into_iter().flat_map(Shelf::records).map(|held| held.seq()));
        rows.for_each_page(place.partition.span(Table::Heads, &[]), |page| {
            for (key, row) in page {
                // The key of a past head goes on after the fact.
                let Ok(fact) = FactId::from_bytes(key.rest()) else { continue };
                let head = Head::from_bytes(&row)?;
                if head.is_live(now) && !work.ended.remove(&head.seq.0) {
                    work.lacking.push(Current::of(fact, &head));
                }
            }
            Ok(())
        })?;
        work.lacking.arrange_by_key(|record| record.seq);
        Ok(work)
    }
}

/// Returns, for each record, whether it still is the head of its fact. Erasing it ends its fact.
fn are_current(rows: &dyn Reader, place: &Place, records: &[Current]) -> Result<Vec<bool>> {
    let keys: Vec<_> = records.iter().map(|it| place.partition.head_key(&it.fact)).collect();
    let is_current = |(head, record): (Option<Head>, &Current)| {
        head.is_some_and(|head| head.state == HeadState::Stated && head.id == record.id)
    };
    Ok(rows.load_many(&keys)?.into_iter().zip(records).map(is_current).collect())
}

/// Loads those of these records that are still current.
pub(crate) fn load(
    rows: &dyn Reader,
    place: &Place,
    records: &[Current],
) -> Result<Vec<(Current, Version)>> {
    let judged = records.iter().zip(are_current(rows, place, records)?);
    let current: Vec<_> = judged.filter_map(|(record, is)| is.then_some(*record)).collect();
    let wanted: Vec<_> = current.iter().map(|record| (place, record.seq)).collect();
    Ok(current.into_iter().zip(tables::load_versions(rows, &wanted)?).collect())
}

/// Stores the entries whose records are still current, and returns how many those are.
pub(crate) fn store(
    commit: &mut Commit<'_>,
    place: &Place,
    model: (&str, &Calibration),
    entries: &[(Current, Entry)],
) -> Result<usize> {
    let records: Vec<_> = entries.iter().map(|(record, _)| *record).collect();
    let judged = entries.iter().zip(are_current(&commit.rows, place, &records)?);
    let current: Vec<_> = judged.filter_map(|((_, entry), is)| is.then_some(entry)).collect();
    let state: Option<State> = commit.rows.reader().load(place.partition.state_key())?;
    if let Some(state) = state.filter(|_| !current.is_empty()) {
        writer::add(&mut commit.rows, (place.partition, state.entries.0), model, &current)?;
    }
    Ok(current.len())
}

pub(crate) fn remove(commit: &mut Commit<'_>, work: &Work) -> Result<()> {
    writer::remove(&mut commit.rows, work.place.partition, &work.ended)
}

/// Deletes the scope's shelves, but for one with this model's name and size.
pub(crate) fn prune(commit: &mut Commit<'_>, place: &Place, kept: (&str, usize)) -> Result<()> {
    for model in vectors::models(&commit.rows, place.partition)? {
        let calibration = vectors::calibration(&commit.rows, place.partition, &model)?;
        if calibration.is_none_or(|it| (model.as_str(), it.dimensions()) != kept) {
            writer::drop_shelf(&mut commit.rows, place.partition, &model)?;
        }
    }
    Ok(())
}

/// Checks the scope's shelves against their digests, and that each vector's record has its text.
pub(super) fn check(rows: &dyn Reader, place: &Place) -> Result<()> {
    let (index, partition) = (DerivedIndex::VECTORS, place.partition);
    if index.caught_up(rows, partition)? == 0 {
        return Ok(());
    }
    let (mut expected, mut is_sound) = (1, true);
    for model in vectors::models(rows, partition)? {
        let shelf = Shelf::read(rows, partition, &model, None)?;
        expected += shelf.rows();
        for batch in shelf.records().collect::<Vec<_>>().chunks(256) {
            let wanted: Vec<_> = batch.iter().map(|held| (place, Seq(held.seq()))).collect();
            let mut pairs = batch.iter().zip(tables::load_rows(rows, &wanted)?);
            is_sound &=
                pairs.all(|(held, it)| it.body.is_some() && vectors::id_prefix(it.id) == held.id());
        }
    }
    if is_sound && rows.scan(index.span(partition, &[]).keys_only())?.len() == expected {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Corrupt, "the index of vectors differs from the records"))
}

/// Deletes the scope's vectors if they are damaged. Sound ones stay, since only a model can make
/// them again.
pub(super) fn clear_if_damaged(rows: &mut Staged<'_>, place: &Place) -> Result<()> {
    match check(rows, place) {
        Err(error) if error.kind() == ErrorKind::Corrupt => writer::clear(rows, place.partition),
        outcome => outcome,
    }
}
