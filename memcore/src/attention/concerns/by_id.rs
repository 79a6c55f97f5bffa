//! Finds one concern by its id.

use super::{Concern, kinds, relapses, survey};
use crate::attention::{freshness, overlaps};
use crate::ledger::evidence_files::{Checkout, EvidenceReader};
use crate::ledger::{Actor, Reach, Relapses, View, admin, proposals};
use crate::model::{
    Author, ConcernId, ConcernKind, Error, ErrorKind, Evidence, Id, Result, Status, Timestamp,
};
use crate::storage::Reader;

/// Returns the view's concern with this id, whether or not it has been dismissed.
pub(crate) fn by_id(view: &View<'_>, actor: &Actor, id: &Id) -> Result<Concern> {
    let found = rebuild(view, &actor.caller.author, actor.checkout(), &ConcernId::parse(id)?);
    let found = found.or_else(none_if_unknown)?;
    found.filter(|concern| Id::from(concern) == *id).ok_or_else(|| unknown(id))
}

/// Returns the concern with this id, and the operator with its scopes in view.
pub(crate) fn by_id_for_operator(
    rows: &dyn Reader,
    now: Timestamp,
    id: &Id,
) -> Result<(Concern, Actor)> {
    let records = ConcernId::parse(id)?.records;
    let places = admin::places(rows)?;
    let everywhere = View::new(rows, &places, now)?;
    let mut scopes = Vec::new();
    for record in &records {
        let found = proposals::get_or_proposed(&everywhere, &Author::operator(), record).map(Some);
        scopes.push(found.or_else(none_if_unknown)?.ok_or_else(|| unknown(id))?.scope().clone());
    }
    let (fleets, mut overlaid) = (admin::fleets(rows)?, Vec::new());
    for scope in &scopes {
        overlaid.extend(admin::overlaid_fleets(rows, scope, &fleets)?);
    }
    let operator = survey::operator_over(scopes.iter().chain(overlaid))?;
    Ok((by_id(&View::new(rows, &operator.places, now)?, &operator, id)?, operator))
}

fn none_if_unknown<T>(error: Error) -> Result<Option<T>> {
    if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) }
}

/// A concern outside the view gets the same error as one that never was.
fn unknown(id: &Id) -> Error {
    Error::not_found(format!("no concern in this view has the id {id}"))
        .with_hint("it may have been settled; list the concerns again")
}

/// Works out the concern of this kind about these records. One that rests on what only a host
/// knows, such as a file or the end of a branch, is taken on the operator's word.
fn rebuild(
    view: &View<'_>,
    author: &Author,
    checkout: Checkout<'_>,
    ConcernId { kind, records }: &ConcernId,
) -> Result<Option<Concern>> {
    if *kind == ConcernKind::Proposal {
        return Ok(proposals::find(view, author, &records[0])?.as_ref().map(kinds::proposal));
    }
    let found = records.iter().map(|id| view.find(id)).collect::<Result<Vec<_>>>()?;
    let record = &found[0].record;
    Ok(match (kind, &found[1..]) {
        (ConcernKind::Divergent, _) => kinds::divergent(view, record)?,
        (ConcernKind::Stranded, []) if author.operator => kinds::stranded(view, found[0].slot)?,
        (ConcernKind::Relapse, []) if author.operator => {
            Some(kinds::instructed_relapse(record, None))
        }
        _ if record.status() != Status::Live => None,
        (ConcernKind::Relapse, [correction]) => {
            let finder = &mut Relapses::new(view, Reach::All)?;
            let mut all = relapses(finder, std::slice::from_ref(record))?.into_iter();
            all.find(|concern| concern.records[1].id() == correction.record.id())
        }
        (ConcernKind::Overlap, [other]) => {
            let both = [record, &other.record];
            let overlap = overlaps::overlap(record, &other.record)
                || (both.into_iter().all(overlaps::is_note)
                    && !overlaps::pairs_by_meaning(view.rows(), &both, &|_, _| true)?.is_empty());
            overlap.then(|| kinds::overlap(record, &other.record))
        }
        (ConcernKind::Overlap, []) => Some(kinds::instructed(record, None)),
        (ConcernKind::Stale | ConcernKind::Due, []) => {
            let judged = freshness(view, &mut EvidenceReader::unhurried(checkout), &[&found[0]])?;
            let cites_files =
                record.evidence().iter().any(|it| matches!(it, Evidence::File { .. }));
            if *kind == ConcernKind::Stale
                && cites_files
                && author.operator
                && checkout.root.is_none()
            {
                Some(kinds::checkable(*kind, record, &judged[0], String::new()))
            } else {
                kinds::stale_or_due(record, &judged[0])
            }
        }
        _ => None,
    })
}
