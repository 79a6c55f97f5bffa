//! Erases a program's items once their time to live has passed.

use super::erase::{delete_notes, strip};
use crate::ledger::rows::tables::{self, Head, HeadState};
use crate::ledger::{Commit, Place, Seq};
use crate::model::{FactId, Result, Timestamp, item};
use crate::storage::Reader;

/// Returns the items whose last value has expired and is still stored, each with all its versions.
/// That includes those that were deleted first.
pub(crate) fn expired_items(
    rows: &dyn Reader,
    place: &Place,
    now: Timestamp,
) -> Result<Vec<(FactId, Vec<Seq>)>> {
    let (mut expired, mut lasts) = (Vec::new(), Vec::new());
    for (fact, heads) in tables::all_heads(rows, place.partition)? {
        let stated: Vec<&Head> =
            heads.iter().filter(|head| head.state == HeadState::Stated).collect();
        if let Some(last) = stated.last().filter(|last| !last.is_live(now)) {
            lasts.push((place, last.seq));
            expired.push((fact, stated.iter().map(|head| head.seq).collect()));
        }
    }
    let mut bodies = tables::load_rows(rows, &lasts)?.into_iter().map(|row| row.body);
    expired.retain(|_| {
        bodies.next().flatten().is_some_and(|body| item::is_reserved(body.fields.path.as_str()))
    });
    Ok(expired)
}

/// Erases the [`expired_items`], and returns their number.
pub(crate) fn sweep_items(commit: &mut Commit<'_>, place: &Place) -> Result<usize> {
    let (facts, versions): (Vec<_>, Vec<_>) =
        expired_items(&commit.rows, place, commit.time)?.into_iter().unzip();
    let count = facts.len();
    // The facts are in order. A reason that was given for one may quote its text.
    delete_notes(commit, place, |action| {
        action.facts().iter().any(|fact| facts.binary_search(fact).is_ok())
    })?;
    strip(commit, place, facts, versions.into_iter().flatten().collect())?;
    Ok(count)
}
