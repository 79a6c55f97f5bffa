//! A report about the past must not displace what is known of a later time.

use serde_json::Value;

use crate::ledger::LoadedRecord;
use crate::model::{Draft, Period, Record, ScopeKind, Timestamp};

/// Returns the draft as a fact of its own, if it is about a time that was over before any of the
/// `named` records became true. It then contradicts none of them.
pub(super) fn as_its_own_fact(
    draft: &Draft,
    named: &[LoadedRecord],
    scope: ScopeKind,
    now: Timestamp,
) -> Option<Draft> {
    let is_later = |old: &Record| draft.period().precedes(old.period()) && old.text() != draft.text;
    let is_late = draft.period().has_ended(now) && named.iter().all(|old| is_later(&old.record));
    let first = &named.first().filter(|_| is_late && !draft.minor)?.record;
    let is_taken = |path: &String| named.iter().any(|old| old.record.path() == path);
    Some(Draft {
        scope: Some(scope),
        path: draft.path.clone().filter(|path| !is_taken(path)),
        kind: draft.kind.clone().or(first.kind().map(str::to_owned)),
        metadata: draft.metadata.clone().or(Some(Value::Object(first.metadata().clone()))),
        untrusted: draft.untrusted || named.iter().any(|old| old.record.untrusted()),
        ..draft.clone()
    })
}

/// Returns true if the same text, said of the period `asked`, only repeats the `known` record.
pub(super) fn is_repeat(asked: Period, known: &Record, now: Timestamp) -> bool {
    asked == known.period() || (asked.is_unset() && known.is_valid_at(now))
}
