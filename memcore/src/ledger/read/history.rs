//! The versions of a fact that a view can see.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::view::{Address, View};
use crate::ledger::ViewIndex;
use crate::ledger::rows::tables::{self, Head, HeadState, heads_by_fact};
use crate::model::{
    Arrange, Error, FactId, Id, Order, Origin, Record, RecordId, Result, Timestamp,
};
use crate::storage::Table;

/// Which versions of a history to return.
pub(crate) struct HistoryPage {
    pub(crate) order: Order,
    pub(crate) limit: usize,
    pub(crate) after: Option<Id>,
}

impl HistoryPage {
    /// Returns the page's positions among `count` versions, of which the oldest has position 0.
    pub(crate) fn positions(
        &self,
        count: usize,
        position_of: impl FnOnce(&Id) -> Result<Option<usize>>,
    ) -> Result<Vec<usize>> {
        let find = |id| {
            position_of(id)?.ok_or_else(|| {
                Error::invalid(format!("record {id} is not in this history"))
                    .with_hint("pass the last version of the page before")
            })
        };
        let after = self.after.as_ref().map(find).transpose()?;
        match self.order {
            Order::Oldest => Ok((after.map_or(0, |at| at + 1)..count).take(self.limit).collect()),
            Order::Newest => Ok((0..after.unwrap_or(count)).rev().take(self.limit).collect()),
            Order::Path => {
                Err(Error::invalid("a history has no order by path")
                    .with_hint("use newest or oldest"))
            }
        }
    }
}

/// A version in the outline of a history.
pub struct Node {
    pub id: RecordId,
    /// The positions of the versions that it replaced, and then of the one that it was promoted
    /// from.
    pub parents: Vec<usize>,
    /// Whether it is its own scope's latest statement of its fact. No other version can be live.
    pub is_head: bool,
}

/// A version, as its fact's heads describe it.
struct Listed {
    address: Address,
    committed: Timestamp,
    is_head: bool,
}

impl View<'_> {
    /// Returns a page of the versions of the fact, and of the facts that it absorbed or was
    /// absorbed by.
    pub(crate) fn history(&self, id: &Id, page: &HistoryPage) -> Result<Vec<Record>> {
        let all = self.versions_of(id)?;
        let positions = page.positions(all.len(), |after| {
            let found = self.find(after)?;
            Ok(all.iter().position(|it| it.address == (found.slot, found.seq)))
        })?;
        let addresses: Vec<_> = positions.into_iter().map(|at| all[at].address).collect();
        Ok(self.load(&addresses)?.into_iter().map(|found| found.record).collect())
    }

    /// Outlines the whole history, oldest first, and reads no earlier text.
    pub(crate) fn outline(&self, id: &Id) -> Result<Vec<Node>> {
        const BATCH: usize = 512;
        let mut nodes = Vec::new();
        let mut positions = HashMap::new();
        let mut replaced = Vec::new();
        // A promoted record names only the kind of its source's scope.
        let mut sources = BTreeMap::new();
        for batch in self.versions_of(id)?.chunks(BATCH) {
            let wanted = batch.iter().map(|it| (&self.places[it.address.0], it.address.1));
            let rows = tables::load_rows(self.rows(), &wanted.collect::<Vec<_>>())?;
            for (listed, row) in batch.iter().zip(rows) {
                let (fact, text) = (row.header.fact, row.body.map(|body| body.text_hash));
                let source = match row.header.origin {
                    Origin::Promoted(kind) => sources.get(&(kind, fact, text)).copied(),
                    _ => None,
                };
                let kind = self.places[listed.address.0].scope.kind();
                sources.insert((kind, fact, text), nodes.len());
                positions.insert(row.id, nodes.len());
                replaced.push(row.header.supersedes);
                let parents = Vec::from_iter(source);
                nodes.push(Node { id: row.id, parents, is_head: listed.is_head });
            }
        }
        for (node, ids) in nodes.iter_mut().zip(replaced) {
            node.parents.splice(..0, ids.iter().filter_map(|id| positions.get(id).copied()));
        }
        Ok(nodes)
    }

    /// Lists the versions, oldest first.
    fn versions_of(&self, id: &Id) -> Result<Vec<Listed>> {
        let fact = self.get(id)?.record.fact();
        let mut facts = BTreeSet::from([fact]);
        let mut unread = vec![fact];
        let mut times = BTreeMap::new();
        let mut current = BTreeMap::new();
        while let Some(fact) = unread.pop() {
            for (slot, head) in self.head_history(fact)? {
                // The first head to name a record is the one that its own commit made.
                times.entry((slot, head.seq)).or_insert(head.since);
                current.insert((slot, fact), (head.state == HeadState::Stated).then_some(head.seq));
                let absorber = match head.state {
                    HeadState::Absorbed(into) => Some(into),
                    _ => None,
                };
                unread.extend(absorber.filter(|absorber| facts.insert(*absorber)));
                for other in head.absorbed {
                    if !facts.contains(&other) && self.was_absorbed(other)? {
                        facts.insert(other);
                        unread.push(other);
                    }
                }
            }
        }
        let heads: BTreeSet<Address> =
            current.into_iter().filter_map(|((slot, _), seq)| Some((slot, seq?))).collect();
        let listed =
            |(address, committed)| Listed { address, committed, is_head: heads.contains(&address) };
        let mut all: Vec<_> = times.into_iter().map(listed).collect();
        all.retain(|it| self.as_of.is_none_or(|time| it.committed <= time));
        all.arrange_by_key(|it| (it.committed, Reverse(it.address.0), it.address.1));
        Ok(all)
    }

    /// Returns true if another fact ever absorbed this one. Being listed in `Head::absorbed` is not
    /// enough, because that list also has unrelated facts that were only forgotten in the same
    /// call.
    pub(in crate::ledger) fn was_absorbed(&self, fact: FactId) -> Result<bool> {
        Ok(self
            .head_history(fact)?
            .iter()
            .any(|(_, head)| matches!(head.state, HeadState::Absorbed(_))))
    }

    /// Returns every head that the fact has had in each scope, oldest first within a scope.
    pub(in crate::ledger) fn head_history(&self, fact: FactId) -> Result<Vec<(ViewIndex, Head)>> {
        let slots = self.slots(None);
        let mut heads = Vec::new();
        let spans: Vec<_> = slots
            .iter()
            .map(|slot| self.places[*slot].partition.span(Table::Heads, &[&fact.0]))
            .collect();
        for (slot, rows) in slots.into_iter().zip(self.rows().scan_many(&spans)?) {
            heads.extend(
                heads_by_fact(rows)?.into_iter().flat_map(|(_, own)| own).map(|head| (slot, head)),
            );
        }
        Ok(heads)
    }
}
