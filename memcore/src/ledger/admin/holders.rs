//! Follows one fact through many scopes. Those that never held it cost one look-up each.

use std::collections::BTreeSet;

use crate::ledger::rows::tables::{HeadState, heads_by_fact};
use crate::ledger::{HistoryPage, Place, View};
use crate::model::{FactId, Id, Record, RecordId, Result, Target, Timestamp};
use crate::storage::{Reader, Span, Table};

/// Returns the record with this id or id's start, as its own scope sees it.
pub(crate) fn version(
    rows: &dyn Reader,
    places: &[Place],
    id: &Id,
    now: Timestamp,
) -> Result<Record> {
    let holders = match id.parse()? {
        Target::Fact(fact) => of_fact(rows, places, fact)?,
        Target::Record(id) => of_ids(rows, places, [id, id])?,
        Target::Prefix(low, high) => of_ids(rows, places, [low, high])?,
    };
    as_seen_there(rows, &View::new(rows, &holders, now)?.get(id)?.record, now)
}

/// Returns a page of the versions of this record's fact. No real view has all of these scopes, so
/// each version's status is as its own scope sees it.
pub(crate) fn history(
    rows: &dyn Reader,
    places: &[Place],
    id: &Id,
    page: &HistoryPage,
    now: Timestamp,
) -> Result<Vec<Record>> {
    let holders = history_holders(rows, places, id, now)?;
    let versions = View::new(rows, &holders, now)?.history(id, page)?;
    versions.into_iter().map(|record| as_seen_there(rows, &record, now)).collect()
}

/// Returns the places that hold some of this record's history.
pub(crate) fn history_holders(
    rows: &dyn Reader,
    places: &[Place],
    id: &Id,
    now: Timestamp,
) -> Result<Vec<Place>> {
    let fact = match id.parse()? {
        Target::Fact(fact) => fact,
        _ => version(rows, places, id, now)?.fact(),
    };
    of_fact(rows, places, fact)
}

fn as_seen_there(rows: &dyn Reader, record: &Record, now: Timestamp) -> Result<Record> {
    let places: Vec<_> = record.scope().and_wider()?.iter().map(Place::of).collect();
    Ok(View::new(rows, &places, now)?.find(&record.into())?.record)
}

/// Returns the places that have a record whose id is in this range.
fn of_ids(rows: &dyn Reader, places: &[Place], [low, high]: [RecordId; 2]) -> Result<Vec<Place>> {
    let span = |Place { partition, .. }: &Place| {
        Span::between(partition.id_key(&low), partition.id_key(&high).successor()).limit(1)
    };
    let found = rows.scan_many(&places.iter().map(span).collect::<Vec<_>>())?;
    Ok(places.iter().zip(found).filter(|(_, ids)| !ids.is_empty()).map(|it| it.0.clone()).collect())
}

/// Returns the places that have held this fact, or one that was ever merged with it.
fn of_fact(rows: &dyn Reader, places: &[Place], fact: FactId) -> Result<Vec<Place>> {
    let (mut facts, mut unread) = (BTreeSet::from([fact]), vec![fact]);
    let mut holders = BTreeSet::new();
    while let Some(fact) = unread.pop() {
        let keys: Vec<_> = places.iter().map(|place| place.partition.head_key(&fact)).collect();
        let mut spans = Vec::new();
        rows.visit_many(&keys, &mut |at, head| {
            if head.is_some() {
                holders.insert(at);
                spans.push(places[at].partition.span(Table::Heads, &[&fact.0]));
            }
            Ok(())
        })?;
        for found in rows.scan_many(&spans)? {
            for head in heads_by_fact(found)?.into_iter().flat_map(|(_, heads)| heads) {
                let absorber = match head.state {
                    HeadState::Absorbed(into) => Some(into),
                    _ => None,
                };
                let merged = head.absorbed.into_iter().chain(absorber);
                unread.extend(merged.filter(|other| facts.insert(*other)));
            }
        }
    }
    Ok(holders.into_iter().map(|at| places[at].clone()).collect())
}
