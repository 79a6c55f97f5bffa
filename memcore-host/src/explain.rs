//! Explanations for the operator: why a note would come.

use memcore::{Cue, Delivery, Memory, Query, Record, Result};
use serde::Serialize;

/// How many of the best matches are explained, whether or not they come.
const NEAR_MISSES: usize = 5;

/// Whether a cue would bring up one record, and why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explained {
    /// The record.
    pub record: Record,
    /// Whether it would come whole.
    pub surfaces: bool,
    /// Whether it would be mentioned.
    pub mentioned: bool,
    /// Why, in words. It may quote stored text.
    pub explanation: String,
}

/// Returns what a new feed would show for `cue`, whose text is `text`. It explains `expected`, or
/// else all that would come and the best matches that would not.
///
/// # Errors
/// `TooLarge` if the cue is over the limits.
pub fn why(
    memory: &Memory,
    text: &str,
    cue: &Cue,
    expected: Option<Record>,
) -> Result<(Delivery, Vec<Explained>)> {
    let delivery = memory.feed().surface(cue.clone())?;
    let surfaced = [&delivery.records[..], &delivery.mentions].concat();
    let records: Vec<_> = match expected {
        Some(record) => vec![record],
        None => {
            let hits = memory.recall(Query::new(text).limit(NEAR_MISSES))?;
            let near = hits.into_iter().map(|hit| hit.record).filter(|it| !surfaced.contains(it));
            surfaced.iter().cloned().chain(near).collect()
        }
    };
    let explain = |record: Record| {
        let explanation = if memory.scopes().contains(record.scope()) {
            memory.feed().explain(cue.clone(), &record)?
        } else {
            let scope = record.scope();
            format!("It does not surface: it is in {scope}, which this identity does not see.")
        };
        Ok(Explained {
            surfaces: delivery.records.contains(&record),
            mentioned: delivery.mentions.contains(&record),
            explanation,
            record,
        })
    };
    let explained = records.into_iter().map(explain).collect::<Result<_>>()?;
    Ok((delivery, explained))
}
