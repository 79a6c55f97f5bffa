//! The versions of a fact that a view can see.

use std::collections::BTreeSet;

use super::view::{Address, View};
use crate::ledger::ViewIndex;
use crate::ledger::rows::tables::{Head, HeadState, heads_by_fact};
use crate::model::{FactId, Id, Record, Result};
use crate::storage::Table;

impl View<'_> {
    /// Returns every version of the fact, and of the facts that it absorbed or was absorbed by,
    /// oldest first.
    pub(crate) fn history(&self, id: &Id) -> Result<Vec<Record>> {
        let addresses: Vec<_> =
            self.versions_of(self.get(id)?.record.fact())?.into_iter().collect();
        let mut found = self.load(&addresses)?;
        found.retain(|found| self.as_of.is_none_or(|time| found.record.committed() <= time));
        found.sort_by_key(|found| {
            (found.record.committed(), std::cmp::Reverse(found.slot), found.seq)
        });
        Ok(found.into_iter().map(|found| found.record).collect())
    }

    fn versions_of(&self, fact: FactId) -> Result<BTreeSet<Address>> {
        let mut facts = BTreeSet::from([fact]);
        let mut unread = vec![fact];
        let mut addresses = BTreeSet::new();
        while let Some(fact) = unread.pop() {
            for (slot, head) in self.head_history(fact)? {
                addresses.insert((slot, head.seq));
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
        Ok(addresses)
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
