//! Writes the index of retracted claims. `docs/format.md` has its rows.
//!
//! A scope has one shelf for each scope whose records it has corrected. An overlay's claims are
//! another scope's text, so only a view that has both scopes reads that shelf.

use std::collections::{BTreeMap, BTreeSet};

use super::edits::{Edit, correcting, edits_of, read_ahead, read_bases_ahead};
use crate::index::DerivedIndex;
use crate::index::claims::Term;
use crate::ledger::Seq;
use crate::ledger::rows::tables::State;
use crate::model::codec::Codec;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::{FIRST_FORMAT, Key, Partition, Reader, Span, Staged};

pub(super) const INDEX: DerivedIndex<'static> = DerivedIndex::RETRACTIONS;
/// How many of a shelf's latest corrections its row lists.
pub(super) const LATEST: usize = 4;
const BATCH: usize = 256;

/// The first byte of each kind of row.
pub(super) const SHELVES: u8 = 1;
pub(super) const ANCHORS: u8 = 2;
const PAIRS: u8 = 3;

/// The claims that the records of `holder` have retracted from those of `source`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shelf {
    pub(super) holder: Partition,
    pub(super) source: Partition,
}

impl Shelf {
    fn own_key(self, kind: u8, rest: &[&[u8]]) -> Vec<u8> {
        let source = (self.source != self.holder).then_some(self.source);
        [&[kind], &source.to_bytes()[..], &rest.concat()].concat()
    }

    fn key(self) -> Key {
        INDEX.key(self.holder, &[&[SHELVES], &self.source.0[..]].concat())
    }

    /// Returns the key of the row that says whether any claim is filed under this term.
    pub(super) fn anchors_key(self, anchor: Term) -> Key {
        INDEX.key(self.holder, &self.own_key(ANCHORS, &[&anchor.to_be_bytes()[..1]]))
    }

    /// Returns the span of the claims that are filed under these terms, the latest last.
    pub(super) fn span(self, anchor: Term, partner: Option<Term>) -> Span {
        let terms: Vec<_> =
            [anchor].into_iter().chain(partner).flat_map(Term::to_be_bytes).collect();
        INDEX.span(self.holder, &self.own_key(PAIRS, &[&terms]))
    }

    /// The position comes last, where a reader looks for it.
    fn pair_key(self, (anchor, partner): (Term, Term), claim: usize, seq: Seq) -> Key {
        let (anchor, partner) = (anchor.to_be_bytes(), partner.to_be_bytes());
        let rest: [&[u8]; 4] = [&anchor, &partner, &claim.to_bytes(), &seq.to_be_bytes()];
        INDEX.key(self.holder, &self.own_key(PAIRS, &rest))
    }
}

/// Returns what stands for a term in its row of anchors.
pub(super) fn fingerprint(anchor: Term) -> [u8; 2] {
    let [_, high, low, _] = anchor.to_be_bytes();
    [high, low]
}

/// The rows that some entries of a log add.
#[derive(Default)]
struct Additions {
    latest: BTreeMap<Key, Vec<Seq>>,
    anchors: BTreeMap<Key, BTreeSet<[u8; 2]>>,
    pairs: BTreeMap<Key, Vec<u8>>,
}

impl Additions {
    fn of(rows: &dyn Reader, holder: Partition, first: Seq, last: Seq) -> Result<Self> {
        let mut additions = Self::default();
        for start in first.through(last).step_by(BATCH) {
            let batch: Vec<_> = start.through(last).take(BATCH).collect();
            additions.add_entries(rows, holder, &batch)?;
        }
        Ok(additions)
    }

    /// A damaged record adds nothing, so that it stops no write. `verify` reports it.
    fn add_entries(&mut self, rows: &dyn Reader, holder: Partition, batch: &[Seq]) -> Result<()> {
        let edits = || -> Result<Vec<_>> {
            let records = correcting(rows, holder, batch)?;
            read_ahead(rows, holder, &records)?;
            let of =
                |(seq, row): &(Seq, _)| Ok((*seq, edits_of(rows, holder, (*seq, row), &|_| true)?));
            records.iter().map(of).collect()
        };
        match edits() {
            Ok(all) => all.into_iter().for_each(|(seq, edits)| self.add(holder, seq, &edits)),
            Err(error) if error.kind() != ErrorKind::Corrupt => return Err(error),
            Err(_) if batch.len() == 1 => {}
            Err(_) => batch.chunks(1).try_for_each(|one| self.add_entries(rows, holder, one))?,
        }
        Ok(())
    }

    fn add(&mut self, holder: Partition, seq: Seq, edits: &[Edit]) {
        let mut number = 0;
        for Edit { source, claims, .. } in edits {
            let shelf = Shelf { holder, source: *source };
            // An empty shelf is listed if its source may yet be restored from a dump.
            if !claims.is_empty() || *source != holder {
                let latest = self.latest.entry(shelf.key()).or_default();
                latest.extend((!claims.is_empty() && latest.last() != Some(&seq)).then_some(seq));
            }
            for claim in claims {
                for pair in claim.pairs() {
                    let anchors = self.anchors.entry(shelf.anchors_key(pair.0)).or_default();
                    anchors.insert(fingerprint(pair.0));
                    self.pairs.insert(shelf.pair_key(pair, number, seq), claim.outline.to_bytes());
                }
                number += 1;
            }
        }
    }

    /// Returns the rows, joined to those that are `stored` if there is an index to add to.
    fn into_rows(mut self, stored: Option<&dyn Reader>) -> Result<BTreeMap<Key, Vec<u8>>> {
        let keys: Vec<_> = self.latest.keys().chain(self.anchors.keys()).cloned().collect();
        let known = stored.filter(|_| !keys.is_empty()).map(|rows| rows.get_many(&keys));
        let mut known = known.transpose()?.unwrap_or_default().into_iter();
        for (key, new) in self.latest {
            let old = known.next().flatten().map(|row| Vec::from_bytes(&row)).transpose()?;
            let all = [old.unwrap_or_default(), new].concat();
            self.pairs.insert(key, all[all.len().saturating_sub(LATEST)..].to_vec().to_bytes());
        }
        for (key, mut all) in self.anchors {
            let old = known.next().flatten().unwrap_or_default();
            all.extend(old.as_chunks().0);
            if 2 * all.len() != old.len() {
                self.pairs.insert(key, all.into_iter().flatten().collect());
            }
        }
        Ok(self.pairs)
    }
}

/// Indexes the entries that the scope's index lacks. A store of format 1 keeps no index.
pub(in crate::ledger) fn catch_up(rows: &mut Staged<'_>, partition: Partition) -> Result<()> {
    if rows.format()? == FIRST_FORMAT {
        return Ok(());
    }
    let Some(state) = rows.reader().load::<State>(partition.state_key())? else { return Ok(()) };
    let covered = Seq(INDEX.caught_up(rows, partition)?);
    if covered < state.entries {
        let additions = Additions::of(rows, partition, covered.next(), state.entries)?;
        let added = additions.into_rows((covered > Seq::MIN).then_some(rows.reader()))?;
        INDEX.advance(rows, partition, state.entries.0)?;
        added.into_iter().for_each(|(key, row)| rows.put_bytes(key, row));
    }
    Ok(())
}

/// Makes anew every index that holds claims of these scopes, which have lost text or are gone.
pub(in crate::ledger) fn rebuild_for(rows: &mut Staged<'_>, sources: &[Partition]) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let others = dependents(rows, &rows.base().partitions()?, sources)?;
    let mut holders: BTreeSet<_> = others.iter().map(|it| Partition::of(&it.scope)).collect();
    holders.extend(states_of(rows, sources)?.iter().map(|it| Partition::of(&it.scope)));
    rebuild(rows, &Vec::from_iter(holders))
}

/// Returns those of `all` that have a shelf for one of `sources`, other than their own.
pub(in crate::ledger) fn dependents(
    rows: &dyn Reader,
    all: &[Partition],
    sources: &[Partition],
) -> Result<Vec<State>> {
    let sources: BTreeSet<_> = sources.iter().copied().collect();
    let spans: Vec<_> = all.iter().map(|it| INDEX.span(*it, &[SHELVES]).keys_only()).collect();
    let mut holders = Vec::new();
    for (holder, shelves) in all.iter().copied().zip(rows.scan_many(&spans)?) {
        let mut shelved = shelves.iter().filter_map(|(key, _)| key.tail().ok().map(Partition));
        holders.extend(shelved.any(|it| it != holder && sources.contains(&it)).then_some(holder));
    }
    states_of(rows, &holders)
}

fn states_of(rows: &dyn Reader, partitions: &[Partition]) -> Result<Vec<State>> {
    let keys: Vec<_> = partitions.iter().map(|partition| partition.state_key()).collect();
    Ok(rows.load_many(&keys)?.into_iter().flatten().collect())
}

/// Makes these scopes' indexes anew.
pub(in crate::ledger) fn rebuild(rows: &mut Staged<'_>, holders: &[Partition]) -> Result<()> {
    let stored = rows.base();
    stored.for_each_group(
        holders,
        |holder| [holder.all()],
        |group| {
            read_bases_ahead(stored, group)?;
            for holder in group {
                rows.delete_span(INDEX.span(*holder, &[]))?;
                catch_up(rows, *holder)?;
                rows.drop_unchanged(*holder);
            }
            Ok(())
        },
    )
}

/// Compares the scope's index with what the entries that it covers give.
pub(in crate::ledger) fn check(rows: &dyn Reader, partition: Partition) -> Result<()> {
    let covered = Seq(INDEX.caught_up(rows, partition)?);
    if covered == Seq::MIN {
        return Ok(());
    }
    let expected = Additions::of(rows, partition, Seq::FIRST, covered)?.into_rows(None)?;
    let (mut expected, mut is_same) = (expected.into_iter(), true);
    let mut span = INDEX.span(partition, &[]);
    span.start = span.start.successor();
    rows.for_each_page(span, |page| {
        is_same &= page.into_iter().all(|row| expected.next() == Some(row));
        Ok(())
    })?;
    if is_same && expected.next().is_none() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Corrupt, "the index of retractions differs from the records"))
}
