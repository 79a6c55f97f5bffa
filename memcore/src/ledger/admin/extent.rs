//! What the erasure of a fact covers.

use std::collections::BTreeSet;

use crate::ledger::rows::tables::HeadState;
use crate::ledger::{Address, View, ViewIndex};
use crate::model::{FactId, RecordId, Result};

/// Everything that the erasure of a fact covers. That includes the facts that absorbed it, whose
/// text may repeat it, and the facts that it absorbed, unless some scope still states them.
#[derive(Default)]
pub(super) struct Extent {
    pub(super) facts: BTreeSet<FactId>,
    pub(super) addresses: BTreeSet<Address>,
    /// Facts that are not erased, but that an erased overlay would keep hiding unless it is
    /// withdrawn.
    pub(super) uncovered: Vec<(ViewIndex, RecordId, FactId)>,
    /// The facts whose heads decided all this, and the scopes that have those heads. A view of just
    /// those scopes gives the same extent.
    pub(super) consulted: BTreeSet<FactId>,
    pub(super) slots: BTreeSet<ViewIndex>,
}

impl Extent {
    pub(super) fn of(view: &View<'_>, fact: FactId) -> Result<Self> {
        let mut extent = Self::default();
        let mut unread = BTreeSet::from([fact]);
        let mut spared = BTreeSet::new();
        while !unread.is_empty() {
            let facts = Vec::from_iter(std::mem::take(&mut unread));
            extent.facts.extend(&facts);
            let mut absorbed = BTreeSet::new();
            let histories = view.rows().side_by_side(&facts, |fact| view.head_history(*fact))?;
            for (slot, head) in histories.into_iter().flatten() {
                extent.slots.insert(slot);
                extent.addresses.insert((slot, head.seq));
                absorbed.extend(head.absorbed);
                if let HeadState::Absorbed(into) = head.state {
                    unread.insert(into);
                }
            }
            absorbed.retain(|other| !extent.facts.contains(other));
            let mut ended = Vec::new();
            for (other, fact_heads) in view.fact_heads(absorbed)? {
                extent.consulted.insert(other);
                extent.slots.extend(fact_heads.all.iter().map(|scoped| scoped.slot));
                if fact_heads.all.iter().any(|scoped| scoped.head.state == HeadState::Stated) {
                    spared.insert(other);
                } else {
                    ended.push(other);
                }
            }
            let were_absorbed = view.rows().side_by_side(&ended, |it| view.was_absorbed(*it))?;
            unread.extend(ended.iter().zip(were_absorbed).filter(|it| it.1).map(|it| *it.0));
            unread.retain(|fact| !extent.facts.contains(fact));
        }
        extent.consulted.extend(&extent.facts);
        for (other, fact_heads) in view.fact_heads(spared.difference(&extent.facts).copied())? {
            let covered = fact_heads.all.iter().filter(|scoped| match scoped.head.state {
                HeadState::Absorbed(into) => extent.facts.contains(&into),
                _ => false,
            });
            extent.uncovered.extend(covered.map(|scoped| (scoped.slot, scoped.head.id, other)));
        }
        Ok(extent)
    }
}
