//! The rules of a model's tools, which the MCP server and the Python integrations share.

use serde::Serialize;

use super::Memory;
use crate::model::{Draft, ErrorKind, Ids, Record, Result, Status};
use crate::render::{self, Advice};

/// The hits that a model gets unless it asks for a number.
pub const USUAL_HITS: usize = 5;
/// The most hits that a model gets. More could exceed clients' limits on a tool result.
pub const MOST_HITS: usize = 15;

/// Returns the number of hits to give a model. It is at least one, because an empty result would
/// suggest that nothing matches.
pub fn hit_count(asked: Option<usize>) -> usize {
    asked.unwrap_or(USUAL_HITS).clamp(1, MOST_HITS)
}

/// A write, with the advice that still applies once it is made.
#[derive(Debug, Serialize)]
pub struct Advised {
    /// What was written.
    #[serde(flatten)]
    pub record: Record,
    /// The advice, without any that is about the written record or one that it replaced.
    pub advice: Vec<Advice>,
    /// Whether the same record was there already.
    #[serde(skip)]
    pub is_repeat: bool,
}

/// Calls [`Memory::remember`], and adds advice.
pub fn remember(memory: &Memory, draft: Draft) -> Result<Advised> {
    advised(memory, draft, |draft| memory.remember(draft))
}

/// Calls [`Memory::supersede`], and adds advice.
pub fn supersede(memory: &Memory, ids: impl Into<Ids>, draft: Draft) -> Result<Advised> {
    advised(memory, draft, |draft| memory.supersede(ids, draft))
}

fn advised(
    memory: &Memory,
    draft: Draft,
    write: impl FnOnce(Draft) -> Result<Record>,
) -> Result<Advised> {
    // Advice comes first: once the write is stored, nothing may fail.
    let mut advice = memory.advise(draft.clone())?;
    let record = write(draft)?;
    let is_repeat = advice
        .iter()
        .filter_map(|remark| remark.record.as_ref())
        .any(|other| other.id() == record.id());
    let is_settled =
        |other: &Record| other.fact() == record.fact() || record.supersedes().contains(&other.id());
    advice.retain(|remark| !remark.record.as_ref().is_some_and(is_settled));
    Ok(Advised { record, advice, is_repeat })
}

/// Renders a record as [`Memory::render_record`] does, and also returns the record whose text was
/// shown, if any.
pub fn read(memory: &Memory, record: &Record, page: usize) -> Result<(String, Option<Record>)> {
    // The caller's copy may be from before a correction.
    let record =
        if record.status() == Status::Proposed { record.clone() } else { memory.get(record)? };
    if matches!(record.status(), Status::Live | Status::Proposed) {
        return Ok((render_whatever_its_status(memory, &record, page)?, Some(record)));
    }
    // An id from earlier in the conversation must not reveal text that was corrected or forgotten.
    let gone = format!("Record {} is {}.", record.id().short(), record.status());
    match memory.get(record.fact()) {
        Ok(current) if current.status() == Status::Live => {
            let text = render_whatever_its_status(memory, &current, page)?;
            Ok((format!("{gone} This is the current version:\n{text}"), Some(current)))
        }
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok((format!("{gone} Do not rely on it."), None)),
    }
}

/// Renders a record even if it is not live. This is for a record that blocked a write, which the
/// writer's own overlay may hide.
pub fn render_whatever_its_status(memory: &Memory, record: &Record, page: usize) -> Result<String> {
    let freshness =
        (record.status() != Status::Proposed).then(|| memory.freshness(record)).transpose()?;
    render::render_record(record, freshness, page, memory.store.now())
}
