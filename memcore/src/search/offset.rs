//! Takes a later page of a search.

use std::collections::HashSet;

use super::{Candidate, Query};
use crate::model::{Result, limits};

/// Returns the query's page of what `search` finds.
///
/// It leaves out what a search for the earlier hits alone gives. Counting would not do, because a
/// limit also brings along the other sides of its hits, and their corrections.
pub(crate) fn page_of(
    query: &Query,
    search: impl Fn(&Query) -> Result<Vec<Candidate>>,
) -> Result<Vec<Candidate>> {
    if query.offset == 0 {
        return search(query);
    }
    let through = query.offset.saturating_add(query.limit);
    limits::check("the recall, with its offset,", through, limits::HITS, "hits")?;
    let first = |limit| search(&query.clone().offset(0).limit(limit));
    let earlier: HashSet<_> = first(query.offset)?.iter().map(|it| it.found.record.id()).collect();
    let mut page = first(through)?;
    page.retain(|it| !earlier.contains(&it.found.record.id()));
    Ok(page)
}
