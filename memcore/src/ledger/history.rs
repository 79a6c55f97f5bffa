//! A fact's versions, as far as the view goes.

use std::collections::BTreeSet;

use super::tables::{Head, Standing, heads_by_fact};
use super::view::{Address, View};
use crate::model::{FactId, Id, Record, Result};
use crate::storage::Table;

impl View<'_> {
    /// Every version of the fact, and of those it absorbed or was absorbed by, oldest first.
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
        let (mut facts, mut unread, mut addresses) =
            (BTreeSet::from([fact]), vec![fact], BTreeSet::new());
        while let Some(fact) = unread.pop() {
            for (slot, head) in self.heads_ever(fact)? {
                addresses.insert((slot, head.seq));
                let absorber = match head.standing {
                    Standing::Absorbed(into) => Some(into),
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

    /// Whether another fact ever took this one's place. A head also lists the facts that were only
    /// forgotten along with it, and those have nothing else in common with it.
    pub(super) fn was_absorbed(&self, fact: FactId) -> Result<bool> {
        Ok(self
            .heads_ever(fact)?
            .iter()
            .any(|(_, head)| matches!(head.standing, Standing::Absorbed(_))))
    }

    /// Each head that the fact has had in each scope, oldest first within a scope.
    pub(super) fn heads_ever(&self, fact: FactId) -> Result<Vec<(usize, Head)>> {
        let (slots, mut heads) = (self.slots(None), Vec::new());
        let spans: Vec<_> = slots
            .iter()
            .map(|slot| self.places[*slot].partition.span(Table::Heads, &[&fact.0]))
            .collect();
        for (slot, rows) in slots.into_iter().zip(self.rows.scan_many(&spans)?) {
            heads.extend(
                heads_by_fact(rows)?.into_iter().flat_map(|(_, own)| own).map(|head| (slot, head)),
            );
        }
        Ok(heads)
    }
}
