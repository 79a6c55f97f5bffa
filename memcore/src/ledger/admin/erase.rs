//! Erases content permanently. Ids and logs stay verifiable.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::extent::Extent;
use super::search::{Search, with_texts, would_change};
use super::{rebuild, settle_index};
use crate::index::{DerivedIndex, vectors};
use crate::ledger::review::{decisions, proposals};
use crate::ledger::rows::keys::Part;
use crate::ledger::rows::log::{self, Action, Decision};
use crate::ledger::rows::tables::{self, RecordRow};
use crate::ledger::rows::texts;
use crate::ledger::{Commit, Place, Seq, retractions};
use crate::model::{Arrange, Author, Digest, FactId, Id, RecordId, Result, Scope};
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

/// Erases a fact from the scopes that `search` found. Returns `None`, and stages nothing, if the
/// fact has since spread beyond what was searched.
pub(crate) fn erase(
    commit: &mut Commit<'_>,
    id: &Id,
    search: &Search,
) -> Result<Option<EraseReport>> {
    let (stored, places, operator) = (commit.rows.base(), &search.places, Author::operator());
    let partitions: Vec<_> = places.iter().map(|place| place.partition).collect();
    stored.lock_to_change(&partitions)?;
    if !search.is_complete(stored)? {
        return Ok(None);
    }
    stored.preload(&partitions)?;
    let view = commit.view(places)?;
    let Extent { facts, addresses, uncovered, consulted, .. } =
        Extent::of(&view, proposals::get_or_proposed(&view, &operator, id)?.fact())?;
    if !consulted.is_subset(&search.facts) {
        return Ok(None);
    }
    let states: Vec<_> = view.states.iter().flatten().cloned().collect();
    let mut versions = vec![BTreeSet::new(); places.len()];
    for (slot, seq) in addresses {
        versions[slot].insert(seq);
    }
    for (slot, record, fact) in uncovered {
        commit.append(&places[slot], &operator, Action::Withdrew { record, facts: vec![fact] })?;
    }

    let mut report = EraseReport::default();
    let mut texts = BTreeSet::new();
    let mut emptied = Vec::new();
    for (place, versions) in places.iter().zip(versions) {
        let before = report.records.len();
        for pending in proposals::pending_in(&commit.rows, place.partition)? {
            if would_change(&pending, &facts) {
                decisions::close(commit, &operator, &pending, Decision::Rejected, None)?;
                report.records.push(pending.id);
            }
        }
        delete_notes(commit, place, |action| {
            action.facts().iter().any(|fact| facts.contains(fact))
        })?;
        if !versions.is_empty() || report.records.len() > before {
            DerivedIndex::delete_all(&mut commit.rows, place.partition)?;
            emptied.push(place.partition);
        }
        let stripped = strip(commit, place, facts.iter().copied().collect(), versions)?;
        report.records.extend(stripped.iter().map(|(id, _)| id));
        texts.extend(stripped.into_iter().map(|(_, text)| text));
        report.scopes.extend((report.records.len() > before).then(|| place.scope.clone()));
    }
    // A scope that has retracted a claim of these versions has overlaid one, and so was found.
    for state in retractions::dependents(&commit.rows, &partitions, &emptied)? {
        let Place { partition, .. } = Place::of(&state.scope);
        commit.rows.delete_span(DerivedIndex::RETRACTIONS.span(partition, &[]))?;
        emptied.push(partition);
    }
    retractions::read_bases_ahead(stored, &emptied)?;
    for partition in emptied {
        settle_index(&mut commit.rows, partition)?;
        commit.rows.drop_unchanged(partition);
    }
    let mut same_text = with_texts(&commit.rows, &states, &texts)?;
    same_text.extend(search.same_text_elsewhere(stored, &texts)?);
    same_text.arrange_by(|(one, _), (other, _)| one.cmp(other));
    report.same_text = same_text.into_iter().map(|(_, id)| id).collect();
    Ok(Some(report))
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
    tables::for_each_entry(rows, place.partition, Part::Record, &mut |seq, row| {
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
