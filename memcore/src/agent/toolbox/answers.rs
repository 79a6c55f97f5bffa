//! What each tool does, and what it tells the model.

use super::arguments::Arguments;
use crate::agent::memory_tool::ToolResult;
use crate::api::{Advised, Memory, for_models};
use crate::attention::FreshnessState;
use crate::ledger::Promotion;
use crate::model::{
    Draft, Error, ErrorKind, Filter, Record, Resolution, Result, ScopeKind, Status, printable,
};
use crate::render::Advice;
use crate::search::Query;

const USUAL_HITS: usize = 5;
/// More could be longer than clients let a tool's result be.
const MAX_HITS: usize = 15;

pub(super) fn answer(text: String, records: impl IntoIterator<Item = Record>) -> ToolResult {
    ToolResult { text, is_error: false, error_kind: None, records: records.into_iter().collect() }
}

/// Says what became of a write, which under review is less than was asked.
pub(super) fn written(verb: &str, record: Record) -> ToolResult {
    let id = record.id().short();
    let scope = record.scope().kind();
    if record.status() == Status::Proposed {
        let why = if record.untrusted() {
            "it is marked untrusted"
        } else {
            "that scope is under review"
        };
        let text = format!(
            "Proposed as {id} for the {scope} scope, because {why}. It takes effect only when a \
             reviewer approves it: tell your user, who can run `memcore review`."
        );
        return answer(text, None);
    }
    if record.status() == Status::Expired {
        let text = format!(
            "Stored as {id}, but its `expires` has passed, so nobody will be shown it. A date \
             means the start of that day in UTC. To keep it, save it with a later time."
        );
        return answer(text, None);
    }
    let private = if scope.is_shared() { "" } else { " (private)" };
    let mut text = format!("{verb} as {id} in the {scope} scope{private}.");
    if record.untrusted() {
        text += " It is marked untrusted, so it cannot trigger, pin or hide anything.";
    }
    answer(text, [record])
}

fn advised(verb: &str, saved: Advised) -> ToolResult {
    let mut result = written(verb, saved.record);
    for remark in saved.advice {
        result.text += &format!("\nAdvice: {}", printable(&remark.message));
    }
    result
}

/// Writes the draft. A store that cannot hold its situations still gets the note.
fn save(draft: Draft, write: impl Fn(Draft) -> Result<Advised>) -> Result<Advised> {
    let without = draft.situations.is_some().then(|| Draft { situations: None, ..draft.clone() });
    match (write(draft), without) {
        (Err(error), Some(without)) if error.kind() == ErrorKind::UnsupportedFormat => {
            let mut saved = write(without)?;
            saved.advice.insert(0, Advice::situations_left_out());
            Ok(saved)
        }
        (outcome, _) => outcome,
    }
}

pub(super) fn remember(memory: &Memory, arguments: Arguments) -> Result<ToolResult> {
    let saved = save(arguments.into_draft()?, |draft| memory.remember_with_advice(draft))?;
    Ok(advised(if saved.is_repeat { "Already saved" } else { "Saved" }, saved))
}

pub(super) fn supersede(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    let mut ids: Vec<String> = vec![arguments.take("id")?];
    ids.extend(arguments.take::<Option<Vec<String>>>("also")?.unwrap_or_default());
    let saved =
        save(arguments.into_draft()?, |draft| memory.supersede_with_advice(ids.clone(), draft))?;
    Ok(advised("Saved the new version", saved))
}

pub(super) fn forget(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    let scope: Option<ScopeKind> = arguments.take("scope")?;
    let id: String = arguments.take("id")?;
    let record = match arguments.take("minor")? {
        Some(true) => memory.forget_minor(id, scope)?,
        _ => memory.forget(id, scope)?,
    };
    Ok(written("Forgotten, which is recorded", record))
}

pub(super) fn promote(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    let mut promotion = Promotion::to(arguments.take("to")?);
    if let Some(path) = arguments.take::<Option<String>>("path")? {
        promotion = promotion.path(path);
    }
    if let Some(other) = arguments.take::<Option<String>>("replaces")? {
        promotion = promotion.resolve(other, Resolution::Ours);
    }
    Ok(written("Promoted", memory.promote(arguments.take::<String>("id")?, promotion)?))
}

pub(super) fn confirm(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    let id: String = arguments.take("id")?;
    let text = match arguments.take::<Option<String>>("dispute")? {
        Some(reason) => format!(
            "Disputed {}. It is shown as stale until it is confirmed or superseded.",
            memory.dispute(id, reason)?.id().short()
        ),
        None => {
            let record = memory.confirm(id)?;
            let id = record.id().short();
            match memory.freshness(&record)?.state {
                FreshnessState::Fresh => format!("Confirmed {id}."),
                state => format!("Confirmed {id}, but it is still {state}. `read` says why."),
            }
        }
    };
    Ok(answer(text, None))
}

pub(super) fn recall(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    // A limit of 0 would tell the model that nothing matches.
    let limit = arguments.take::<Option<usize>>("limit")?.unwrap_or(USUAL_HITS).clamp(1, MAX_HITS);
    let filter = Filter::new().scope(arguments.take::<Option<ScopeKind>>("scope")?);
    let query: String = arguments.take("query")?;
    let hits = memory.recall(Query::new(&query).limit(limit).filter(filter))?;
    let corrections = for_models::corrections(memory, &query)?;
    if hits.is_empty() && corrections.is_empty() {
        let text =
            "No note matches. Matching is by words, so other words or exact names may find one.";
        return Ok(answer(text.to_owned(), None));
    }
    let text = format!("{corrections}\n{}", memory.render(&hits)).trim().to_owned();
    Ok(answer(text, hits.into_iter().map(|hit| hit.record)))
}

pub(super) fn read(memory: &Memory, mut arguments: Arguments) -> Result<ToolResult> {
    let id: Option<String> = arguments.take("id")?;
    let path: Option<String> = arguments.take("path")?;
    let record = match (id, path) {
        (Some(id), None) => memory.get(id)?,
        (None, Some(path)) => memory.read(&path, arguments.take::<Option<ScopeKind>>("scope")?)?,
        _ => {
            return Err(
                Error::invalid("read takes an `id` or a `path`").with_hint("give exactly one")
            );
        }
    };
    let page = arguments.take::<Option<usize>>("page")?.unwrap_or(1);
    let (text, shown) = for_models::read(memory, &record, page)?;
    Ok(answer(text, shown))
}
