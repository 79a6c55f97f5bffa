//! Answers a retry from its receipt, which names records and holds no text.

use serde_json::{Value, json};

use super::Answer;
use crate::agent::memory_tool::ToolResult;
use crate::api::{Advised, Memory, Store};
use crate::calls::table::Operation;
use crate::model::{Error, ErrorKind, Record, RecordId, Result, Status};

/// Returns `outcome`, unless an earlier attempt did the work. This one was then refused, by its
/// receipt or by its effects, and `again` gives the answer if it can.
pub(super) fn or(
    store: &Store,
    outcome: Result<Value>,
    again: impl FnOnce(&[RecordId]) -> Option<Value>,
) -> Result<Answer> {
    let request = store.request().filter(|request| request.may_be_a_retry());
    let receipt = request.map(|it| store.read(|rows| it.receipt(rows, store.now())));
    let receipt = match receipt.transpose() {
        // Any other kind would say that nothing was written, and an earlier attempt may have been.
        Err(error) if matches!(error.kind(), ErrorKind::Storage | ErrorKind::Busy) => {
            let error = error.with_kind(ErrorKind::OutcomeUnknown);
            return Err(error.with_hint("send it again, with the same idempotency key"));
        }
        receipt => receipt?.flatten(),
    };
    let Some(receipt) = receipt else {
        return outcome.map(|value| Answer { value, is_replay: false });
    };
    let value = again(&receipt.records).ok_or_else(|| {
        Error::new(ErrorKind::Exists, "this request was carried out, and its answer is not kept")
            .with_hint("read what it did")
    })?;
    Ok(Answer { value, is_replay: true })
}

/// Rebuilds an answer that consists of records, as they stand now.
pub(super) fn answer(
    operation: &Operation,
    ids: &[RecordId],
    get: impl Fn(RecordId) -> Result<Record>,
) -> Option<Value> {
    let first = || get(*ids.first()?).ok();
    match operation.result_type {
        "()" => Some(Value::Null),
        "Record" => Some(json!(first()?)),
        "Advised" => Some(json!(Advised { record: first()?, advice: Vec::new(), is_repeat: true })),
        "Vec<Record>" => records(ids, get),
        _ => None,
    }
}

pub(super) fn records(ids: &[RecordId], get: impl Fn(RecordId) -> Result<Record>) -> Option<Value> {
    Some(json!(ids.iter().copied().map(get).collect::<Result<Vec<_>>>().ok()?))
}

pub(super) fn tool_result(memory: &Memory, ids: &[RecordId]) -> ToolResult {
    let mut records: Vec<_> = ids.iter().take(1).filter_map(|id| memory.get(*id).ok()).collect();
    let text = match records.first() {
        Some(record) if record.status() == Status::Proposed => {
            format!("Proposed as {}, which is waiting for review.", record.id().short())
        }
        Some(record) => format!("Done, and recorded as {}.", record.id().short()),
        None => "Done.".to_owned(),
    };
    records.retain(|record| record.status() == Status::Live);
    ToolResult { text, is_error: false, error_kind: None, records }
}
