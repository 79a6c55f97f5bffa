//! A scope's facts as a sync needs them, and the sides that a sync has kept.

use std::collections::BTreeMap;

use super::fact_heads::FactHeads;
use crate::ledger::rows::synced::NameRow;
use crate::ledger::rows::tables::{self, Head, HeadState};
use crate::ledger::{Holding, Lineage, LoadedRecord, Seq, View, ViewIndex};
use crate::model::{Content, FactId, Header, Origin, RecordId, Result, SyncId, Timestamp};
use crate::storage::Table;

/// One fact, and the name that it last had in folders.
pub(crate) struct Tracked {
    pub(crate) fact: FactId,
    pub(crate) standing: Standing,
    pub(crate) lineage: Option<Lineage>,
    /// Whether the lineage is that of the present head.
    pub(crate) is_named: bool,
    pub(crate) untrusted: bool,
    /// Whether a forgetting ended it that takes its claims back.
    pub(crate) is_retracted: bool,
    /// The latest record, unless the fact only stands for a tombstone.
    pub(crate) record: Option<RecordId>,
}

pub(crate) enum Standing {
    Stated(Stated),
    Absorbed(FactId),
    Forgotten,
    Erased,
}

pub(crate) struct Stated {
    seq: Seq,
    pub(crate) path: String,
    pub(crate) at: Option<Timestamp>,
    pub(crate) is_live: bool,
    /// Whether it is a minor edit of the very version that was last named.
    pub(crate) is_minor: bool,
}

impl Tracked {
    pub(crate) fn stated(&self) -> Option<&Stated> {
        if let Standing::Stated(stated) = &self.standing { Some(stated) } else { None }
    }
}

/// A file that gave no date keeps none, so that every store writes the same file for it.
fn learned(header: &Header, at: Option<Timestamp>) -> Option<Timestamp> {
    at.or((header.origin != Origin::Imported).then_some(header.committed))
}

fn ending(head: &Head) -> Standing {
    // An erasure ends a fact with no record of its own. So does collecting one that has expired.
    let has_expired = head.expires.is_some_and(|time| time <= head.since);
    match head.state {
        HeadState::Absorbed(into) => Standing::Absorbed(into),
        HeadState::Forgotten if head.entry != head.seq && !has_expired => Standing::Erased,
        _ => Standing::Forgotten,
    }
}

impl View<'_> {
    /// Returns every fact that the scope has had, or `only` one.
    pub(crate) fn tracked(&self, slot: ViewIndex, only: Option<FactId>) -> Result<Vec<Tracked>> {
        let place = &self.places[slot];
        let prefix = only.as_ref().map_or(&[][..], |fact| &fact.0[..]);
        let names = self.rows().load_span::<NameRow>(place.partition.names(prefix))?;
        let mut names: BTreeMap<_, _> = names.into_iter().map(|(_, row)| (row.fact, row)).collect();
        let heads = self.rows().scan(place.partition.span(Table::Heads, &[prefix]))?;
        let heads = tables::heads_by_fact(heads)?.into_iter();
        let heads: Vec<_> = heads.filter_map(|(fact, mut all)| Some((fact, all.pop()?))).collect();
        let wanted: Vec<_> = heads.iter().map(|(_, head)| (place, head.seq)).collect();
        let rows = tables::load_rows(self.rows(), &wanted)?;

        let mut all = Vec::new();
        for ((fact, head), row) in heads.into_iter().zip(rows) {
            let name = names.remove(&fact);
            let named_entry = name.as_ref().map(|name| name.entry);
            let header = row.header;
            let body = row.body.filter(|_| head.state == HeadState::Stated);
            let standing = match body.map(|body| body.fields) {
                Some(fields) => Standing::Stated(Stated {
                    seq: head.seq,
                    path: fields.path.as_str().to_owned(),
                    at: learned(&header, fields.at),
                    is_live: head.is_live(self.time_in(slot)),
                    is_minor: fields.minor.0 && head.replaced == named_entry,
                }),
                None => ending(&head),
            };
            all.push(Tracked {
                fact,
                standing,
                lineage: name.map(|name| name.lineage),
                is_named: named_entry == Some(head.entry),
                untrusted: head.untrusted,
                is_retracted: head.state == HeadState::Forgotten
                    && header.content_hash.is_none()
                    && !matches!(header.origin, Origin::Reverted | Origin::Minor),
                record: Some(head.id),
            });
        }
        all.extend(names.into_values().map(|name| Tracked {
            fact: name.fact,
            standing: Standing::Forgotten,
            lineage: Some(name.lineage),
            is_named: true,
            untrusted: false,
            is_retracted: false,
            record: None,
        }));
        Ok(all)
    }

    /// Returns the content of each head, dated as it is in a file.
    pub(crate) fn contents(&self, slot: ViewIndex, heads: &[&Stated]) -> Result<Vec<Content>> {
        let wanted: Vec<_> = heads.iter().map(|head| (&self.places[slot], head.seq)).collect();
        let mut contents = Vec::new();
        for (version, head) in tables::load_versions(self.rows(), &wanted)?.into_iter().zip(heads) {
            let body = version.body.ok_or_else(|| tables::missing("a record's content"))?;
            let mut content = body.content;
            content.fields.at = head.at;
            contents.push(content);
        }
        Ok(contents)
    }

    pub(crate) fn holdings(&self, slot: ViewIndex, folder: SyncId) -> Result<Vec<Holding>> {
        let rows = self.rows().load_span(self.places[slot].partition.holdings(folder))?;
        Ok(rows.into_iter().map(|(_, holding)| holding).collect())
    }

    pub(crate) fn groups_of_sides(&self, slot: ViewIndex) -> &[Vec<FactId>] {
        &self.sides[slot]
    }

    /// Gives each fact the other sides that a sync kept, as long as the view shows them.
    pub(super) fn add_sides(&self, heads: &mut BTreeMap<FactId, FactHeads>) -> Result<()> {
        let slots = ViewIndex::each(self.places).map(|(slot, _)| slot);
        let groups = slots.flat_map(|slot| self.sides[slot].iter().map(move |it| (slot, it)));
        let groups: Vec<_> =
            groups.filter(|(_, group)| group.iter().any(|it| heads.contains_key(it))).collect();
        if groups.is_empty() {
            return Ok(());
        }
        let all = self.own_heads(groups.iter().flat_map(|(_, group)| *group).copied().collect())?;
        for (slot, group) in groups {
            let shown = |fact: &FactId| {
                let side = all[fact].at(slot).filter(|side| self.is_live(side));
                side.filter(|_| all[fact].shows(slot))
            };
            for fact in group.iter().filter(|fact| shown(fact).is_some()) {
                if let Some(own) = heads.get_mut(fact) {
                    own.sides
                        .extend(group.iter().filter(|it| *it != fact).filter_map(shown).cloned());
                }
            }
        }
        Ok(())
    }

    /// Returns the live records that a sync kept beside this one's fact.
    pub(crate) fn sides_of(&self, found: &LoadedRecord) -> Result<Vec<LoadedRecord>> {
        let sides = found.fact_heads.sides.iter();
        let addresses: Vec<_> = sides.map(|side| (side.slot, side.head.seq)).collect();
        if addresses.is_empty() { Ok(Vec::new()) } else { self.load(&addresses) }
    }
}
