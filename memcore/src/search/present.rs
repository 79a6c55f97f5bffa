//! Ranks what is true now above what matches about as well, and is true of another time.

use super::{Candidate, Query, candidates};
use crate::ledger::{Actor, View};
use crate::model::{Arrange, Result};

/// What is left of the score of a record that is not true now. It is still found first by words
/// that only it has.
const OF_ANOTHER_TIME: f32 = 0.7;

/// Returns the query's [`candidates`], with the present favoured unless it asks for some time.
pub(crate) fn present_first(
    view: &View<'_>,
    actor: &Actor,
    query: &Query,
) -> Result<Vec<Candidate>> {
    let mut found = candidates(view, actor, query)?;
    let is_current = |it: &Candidate| it.found.record.is_valid_at(view.now);
    if query.filter.valid_at.is_some() || found.iter().all(is_current) {
        return Ok(found);
    }
    // The limit may have kept out a current record that now belongs above one of these.
    if found.len() >= query.limit {
        let current = query.clone().filter(query.filter.clone().valid_at(view.now));
        let mut more = candidates(view, actor, &current)?;
        more.retain(|new| found.iter().all(|old| old.found.record.id() != new.found.record.id()));
        found.extend(more);
    }
    for candidate in found.iter_mut().filter(|it| !is_current(it)) {
        candidate.score *= OF_ANOTHER_TIME;
    }
    found.arrange_by(|one, other| other.score.total_cmp(&one.score));
    Ok(super::pipeline::best(found, query.limit))
}
