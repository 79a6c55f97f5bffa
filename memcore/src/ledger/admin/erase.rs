//! Erases content permanently. Ids and logs stay verifiable.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{rebuild, scopes};
use crate::index::{DerivedIndex, vectors};
use crate::ledger::plan::Write;
use crate::ledger::read::fact_heads::ScopedHead;
use crate::ledger::review::{decisions, proposals};
use crate::ledger::rows::keys::Part;
use crate::ledger::rows::log::{self, Action, Decision};
use crate::ledger::rows::tables::{self, HeadState, RecordRow};
use crate::ledger::rows::texts;
use crate::ledger::{Address, Commit, Place, Seq, View, ViewIndex, retractions};
use crate::model::{Author, Digest, FactId, Id, RecordId, Result, Scope};
use crate::storage::Reader;

/// What an erasure removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct EraseReport {
    /// The versions and proposals that lost their content.
    pub records: Vec<RecordId>,
    /// The scopes that they were in.
    pub scopes: Vec<Scope>,
    /// Records and proposals of other facts that have the very same text. Erase them too if the
    /// text must go.
    pub same_text: Vec<RecordId>,
}

/// Everything that the erasure of a fact covers. That includes the facts that absorbed it, whose
/// text may repeat it, and the facts that it absorbed, unless some scope still states them.
#[derive(Default)]
struct Extent {
    facts: BTreeSet<FactId>,
    addresses: BTreeSet<Address>,
    /// Facts that are not erased, but that an erased overlay would keep hiding unless it is
    /// withdrawn.
    uncovered: Vec<(ViewIndex, RecordId, FactId)>,
}

impl Extent {
    fn of(view: &View<'_>, fact: FactId) -> Result<Self> {
        let mut extent = Self::default();
        let mut unread = vec![fact];
        let mut spared = BTreeSet::new();
        while let Some(fact) = unread.pop() {
            if !extent.facts.insert(fact) {
                continue;
            }
            let mut absorbed = BTreeSet::new();
            for (slot, head) in view.head_history(fact)? {
                extent.addresses.insert((slot, head.seq));
                absorbed.extend(head.absorbed);
                if let HeadState::Absorbed(into) = head.state {
                    unread.push(into);
                }
            }
            for (other, fact_heads) in view.fact_heads(absorbed)? {
                if fact_heads.all.iter().any(|scoped| scoped.head.state == HeadState::Stated) {
                    spared.insert(other);
                } else if view.was_absorbed(other)? {
                    unread.push(other);
                }
            }
        }
        for (other, fact_heads) in view.fact_heads(spared.difference(&extent.facts).copied())? {
            let is_covered = |scoped: &&ScopedHead| match scoped.head.state {
                HeadState::Absorbed(into) => extent.facts.contains(&into),
                _ => false,
            };
            extent.uncovered.extend(
                fact_heads
                    .all
                    .iter()
                    .filter(is_covered)
                    .map(|scoped| (scoped.slot, scoped.head.id, other)),
            );
        }
        Ok(extent)
    }
}

pub(crate) fn erase(commit: &mut Commit<'_>, id: &Id) -> Result<EraseReport> {
    let all = scopes::everywhere(&commit.rows)?;
    let operator = Author::operator();
    let view = commit.view(&all.places)?;
    let Extent { facts, addresses, uncovered } =
        Extent::of(&view, proposals::get_or_proposed(&view, &operator, id)?.fact())?;
    let mut versions = vec![BTreeSet::new(); all.places.len()];
    let holders: BTreeSet<_> = addresses.iter().map(|(slot, _)| &all.places[*slot].scope).collect();
    for (slot, seq) in addresses {
        versions[slot].insert(seq);
    }

    for (slot, record, fact) in uncovered {
        commit.append(
            &all.places[slot],
            &operator,
            Action::Withdrew { record, facts: vec![fact] },
        )?;
    }

    let mut report = EraseReport::default();
    let mut texts = BTreeSet::new();
    let mut emptied = Vec::new();
    for (place, versions) in all.places.iter().zip(versions) {
        let before = report.records.len();
        for pending in proposals::pending_in(&commit.rows, place.partition)? {
            if pending
                .plan
                .steps
                .iter()
                .flat_map(|step| step.facts())
                .any(|fact| facts.contains(&fact))
            {
                decisions::close(commit, &operator, &pending, Decision::Rejected, None)?;
                report.records.push(pending.id);
            }
        }
        let holds_it = !versions.is_empty() || report.records.len() > before;
        // A scope that rejected the fact has no version of it, but its reason may quote the text.
        if holds_it || holders.iter().any(|holder| could_meet(holder, &place.scope)) {
            delete_notes(commit, place, |action| {
                action.facts().iter().any(|fact| facts.contains(fact))
            })?;
        }
        if holds_it {
            DerivedIndex::delete_all(&mut commit.rows, place.partition)?;
            emptied.push(place.partition);
        }
        let stripped = strip(commit, place, facts.iter().copied().collect(), versions)?;
        report.records.extend(stripped.iter().map(|(id, _)| id));
        texts.extend(stripped.into_iter().map(|(_, text)| text));
        report.scopes.extend((report.records.len() > before).then(|| place.scope.clone()));
    }
    retractions::rebuild_for(&mut commit.rows, &emptied)?;
    for place in &all.places {
        let has_the_text = |write: &Write| {
            write
                .content
                .as_ref()
                .is_some_and(|content| texts.contains(&Digest::of(content.text.as_bytes())))
        };
        let pending = proposals::pending_in(&commit.rows, place.partition)?.into_iter();
        report.same_text.extend(
            pending
                .filter(|pending| pending.plan.writes().any(has_the_text))
                .map(|pending| pending.id),
        );
        let keys: Vec<_> = texts.iter().map(|text| place.partition.text_hash_key(text)).collect();
        if commit.rows.get_many(&keys)?.iter().any(Option::is_some) {
            for_each_record(&commit.rows, place, |_, row| {
                report
                    .same_text
                    .extend(row.body.filter(|body| texts.contains(&body.text_hash)).map(|_| row.id))
            })?;
        }
    }
    Ok(report)
}

/// Returns true if one identity could see both scopes.
fn could_meet(one: &Scope, other: &Scope) -> bool {
    let agree = |one: Option<&str>, other: Option<&str>| one.zip(other).is_none_or(|(a, b)| a == b);
    agree(one.user(), other.user()) && agree(one.workspace(), other.workspace())
}

/// Deletes the notes of the log entries that `is_selected` picks.
pub(super) fn delete_notes(
    commit: &mut Commit<'_>,
    place: &Place,
    is_selected: impl Fn(&Action) -> bool,
) -> Result<()> {
    let mut keys = Vec::new();
    log::for_each(&commit.rows, place.partition, |seq, link| {
        keys.extend(is_selected(&link.entry.action).then(|| place.partition.note_key(seq)));
        Ok(())
    })?;
    keys.into_iter().for_each(|key| commit.rows.delete(key));
    Ok(())
}

fn for_each_record(
    rows: &dyn Reader,
    place: &Place,
    mut visit: impl FnMut(Seq, RecordRow),
) -> Result<()> {
    tables::for_each_entry(rows, place.partition, Part::Record, |seq, row| {
        if let Some(row) = row {
            visit(seq, row);
        }
        Ok(())
    })
}

/// Removes these versions' content and all that was derived from it, and ends `facts`. Returns the
/// id and text hash of each version that had content.
pub(super) fn strip(
    commit: &mut Commit<'_>,
    place: &Place,
    facts: Vec<FactId>,
    versions: BTreeSet<Seq>,
) -> Result<Vec<(RecordId, Digest)>> {
    let rows = tables::load_rows(
        &commit.rows,
        &versions.iter().map(|seq| (place, *seq)).collect::<Vec<_>>(),
    )?;
    let to_erase: Vec<_> =
        versions.into_iter().zip(rows).filter(|(_, row)| row.body.is_some()).collect();
    if to_erase.is_empty() {
        return Ok(Vec::new());
    }
    commit.append(
        place,
        &Author::operator(),
        Action::Erased { facts, records: to_erase.iter().map(|(seq, _)| *seq).collect() },
    )?;
    let positions = to_erase.iter().map(|(seq, _)| seq.0).collect();
    vectors::writer::erase(&mut commit.rows, place.partition, &positions)?;
    let mut stripped = Vec::new();
    let mut orphaned = BTreeMap::new();
    for (seq, mut row) in to_erase {
        if let Some(body) = row.body.take() {
            stripped.push((row.id, body.text_hash));
            orphaned.extend((body.text_at == seq).then_some((seq, body.text_hash)));
        }
        commit.rows.put(place.partition.record_key(seq), &row);
    }
    move_shared_texts(commit, place, orphaned)?;
    DerivedIndex::delete_all(&mut commit.rows, place.partition)?;
    rebuild(&mut commit.rows, place)?;
    Ok(stripped)
}

/// Removes the texts stored under erased records. A text that other records share moves to the
/// first of them, because its old position would reveal what the erased record said.
fn move_shared_texts(
    commit: &mut Commit<'_>,
    place: &Place,
    orphaned: BTreeMap<Seq, Digest>,
) -> Result<()> {
    let partition = place.partition;
    let mut sharers = BTreeMap::<Seq, Vec<_>>::new();
    for_each_record(&commit.rows, place, |seq, row| {
        if let Some(old) =
            row.body.as_ref().map(|body| body.text_at).filter(|old| orphaned.contains_key(old))
        {
            sharers.entry(old).or_default().push((seq, row));
        }
    })?;
    let mut moves = BTreeMap::new();
    for (old, hash) in orphaned {
        let sharers = sharers.remove(&old).unwrap_or_default();
        moves.insert(old, sharers.first().map(|(new, _)| *new));
        if let Some(&(new, _)) = sharers.first() {
            commit.rows.put(partition.text_hash_key(&hash), &new);
            for (seq, mut row) in sharers {
                if let Some(body) = &mut row.body {
                    body.text_at = new;
                }
                commit.rows.put(partition.record_key(seq), &row);
            }
        } else {
            commit.rows.delete(partition.text_hash_key(&hash));
        }
    }
    texts::remove(&mut commit.rows, partition, &moves)
}
