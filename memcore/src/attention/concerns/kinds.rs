//! Each kind of concern: its reason, and the calls that would settle it.

use serde_json::{Value, json};

use super::Concern;
use crate::attention::{Freshness, FreshnessState, overlaps};
use crate::ledger::proposals::ProposalRow;
use crate::ledger::{Correction, Dismissal, Relapse, View, ViewIndex};
use crate::model::{
    Arrange, ConcernKind, Filter, Origin, Record, Result, ScopeKind, one_line, quoted,
};
use crate::policy::access::spans_branches;

/// The most notes of an ended session that get a call of their own.
const MOST_PROMOTED: usize = 3;
const QUOTED_CHARS: usize = 160;

fn concern(
    kind: ConcernKind,
    records: Vec<Record>,
    dismissal: Dismissal,
    reason: String,
    mut calls: Vec<Value>,
) -> Concern {
    let id = dismissal.concern.clone();
    calls.push(json!({"call": "dismiss", "concern": id}));
    let members = |call| if let Value::Object(members) = call { Some(members) } else { None };
    let calls = calls.into_iter().filter_map(members).collect();
    Concern { id, kind, records, reason, calls, dismissal }
}

/// Returns a concern that lasts for as long as its records and `state` do.
fn about(
    kind: ConcernKind,
    records: &[&Record],
    state: &[u8],
    reason: String,
    calls: Vec<Value>,
) -> Concern {
    let dismissal = Dismissal::of(kind, records, state);
    concern(kind, records.iter().copied().cloned().collect(), dismissal, reason, calls)
}

/// Returns a `supersede` or a `forget`, which is written where the first record lives.
fn change(call: &str, records: &[&Record]) -> Value {
    let ids: Vec<_> = records.iter().map(|record| record.id()).collect();
    match records[0].scope().kind() {
        kind if spans_branches(kind) => json!({"call": call, "ids": ids, "scope": kind}),
        _ => json!({"call": call, "ids": ids}),
    }
}

/// Returns a `forget` that retracts nothing, since another note may rightly say the same.
fn discard(record: &Record) -> Value {
    let mut call = change("forget", &[record]);
    call["minor"] = true.into();
    call
}

/// Returns the call that moves a private note to where its colleagues see it.
fn share(record: &Record) -> Value {
    let to = record.scope().workspace().map_or(ScopeKind::User, |_| ScopeKind::Workspace);
    json!({"call": "promote", "id": record.id(), "to": to})
}

pub(super) fn relapse(note: &Record, relapse: &Relapse, correction: &Record) -> Concern {
    let Correction { by, at, .. } = &relapse.correction;
    let how = match correction.origin() {
        // Whoever brought a file in may not have written it.
        Origin::Imported => "was taken".to_owned(),
        _ => format!("{by} took"),
    };
    let reason = format!("the first note repeats what {how} back on {}", at.to_utc().date());
    let mut calls = [discard(note), change("supersede", &[note])];
    // A note of several sentences may say more that is worth keeping.
    if note.text().len() > 2 * relapse.claim.len() {
        calls.reverse();
    }
    about(ConcernKind::Relapse, &[note, correction], &[], reason, calls.into())
}

/// Returns the concern that a file of instructions asserts what `correction` took back. `place` is
/// the file and the line, if they are known. Only an edit of the file settles it.
pub(super) fn instructed_relapse(correction: &Record, place: Option<(&str, usize)>) -> Concern {
    let reason = place.map_or_else(String::new, |(file, line)| {
        format!("line {line} of {} still says what this took back; edit the file", quoted(file))
    });
    about(ConcernKind::Relapse, &[correction], &[], reason, Vec::new())
}

pub(super) fn overlap(one: &Record, other: &Record) -> Concern {
    let [older, newer] = overlaps::in_order(one, other);
    let are_apart = !super::survey::one_view_holds(older.scope(), newer.scope());
    let mut calls = Vec::new();
    if older.scope() == newer.scope() {
        calls.push(change("supersede", &[newer, older]));
    } else if are_apart {
        calls.push(share(newer));
    }
    calls.extend([older, newer].map(discard));
    let holders = if are_apart { "two agents each keep a note" } else { "there are two notes" };
    let likeness = if older.text() == newer.text() {
        "with the same text"
    } else {
        "on one subject; they may repeat each other or conflict"
    };
    let (records, dismissal) = ([older, newer].map(Record::clone), overlaps::dismissal(one, other));
    concern(ConcernKind::Overlap, records.into(), dismissal, format!("{holders} {likeness}"), calls)
}

/// Returns the concern that a note overlaps a file of instructions. `place` is the file, the line
/// and its words, if they are known.
pub(super) fn instructed(note: &Record, place: Option<(&str, usize, &str)>) -> Concern {
    let reason = place.map_or_else(String::new, |(file, line, text)| {
        let text = one_line(text, QUOTED_CHARS);
        format!("line {line} of {} is on the same subject: {text:?}", quoted(file))
    });
    let calls = [discard(note), change("supersede", &[note])];
    about(ConcernKind::Overlap, &[note], &[], reason, calls.into())
}

pub(super) fn divergent(view: &View<'_>, record: &Record) -> Result<Option<Concern>> {
    if !record.divergent() {
        return Ok(None);
    }
    let mut sides = vec![record.clone()];
    for rival in record.rivals() {
        sides.push(view.find(&rival.into())?.record);
    }
    sides.arrange_by(|one, other| {
        (one.path().len(), one.path()).cmp(&(other.path().len(), other.path()))
    });
    // The narrowest side comes first, in every view.
    sides.arrange_by(|one, other| {
        let (one, other) = (one.scope(), other.scope());
        (one.kind(), other.dir(), one).cmp(&(other.kind(), one.dir(), other))
    });
    if sides.iter().all(|side| side.scope() == record.scope()) {
        return Ok(Some(diverged_in_a_sync(sides)));
    }
    let sides: Vec<_> = sides.iter().collect();
    let scopes: Vec<_> = sides.iter().map(|side| side.scope().kind().as_str()).collect();
    let reason = format!("the {} scopes hold different versions of one fact", scopes.join(" and "));
    let calls = vec![change("supersede", &sides), json!({"call": "withdraw", "id": sides[0].id()})];
    Ok(Some(about(ConcernKind::Divergent, &sides, &[], reason, calls)))
}

fn diverged_in_a_sync(sides: Vec<Record>) -> Concern {
    let sides: Vec<_> = sides.iter().collect();
    let reason = "a sync brought in a version that was written without sight of the other";
    let mut calls = vec![change("supersede", &sides)];
    calls.extend(sides.iter().rev().map(|side| change("forget", &[side])));
    about(ConcernKind::Divergent, &sides, &[], reason.to_owned(), calls)
}

pub(super) fn stale_or_due(record: &Record, freshness: &Freshness) -> Option<Concern> {
    let reason = || freshness.reason.clone();
    let (kind, reason) = match (freshness.state, freshness.checked) {
        (FreshnessState::Stale, _) => (ConcernKind::Stale, reason()),
        (FreshnessState::Due, _) => (ConcernKind::Due, reason()),
        (_, Some(time)) if freshness.has_aged => {
            let day = time.to_utc().date();
            (ConcernKind::Due, format!("its command was last checked on {day}"))
        }
        _ => return None,
    };
    Some(checkable(kind, record, freshness, reason))
}

/// Returns a concern that a check would settle. A later check reopens it, since that is news.
pub(super) fn checkable(
    kind: ConcernKind,
    record: &Record,
    freshness: &Freshness,
    reason: String,
) -> Concern {
    let mut calls = vec![change("supersede", &[record]), change("forget", &[record])];
    let confirm = json!({"call": "confirm", "id": record.id()});
    calls.insert(usize::from(kind == ConcernKind::Stale), confirm);
    let checked = freshness.checked.map(|time| time.sort_key()).unwrap_or_default();
    about(kind, &[record], &checked, reason, calls)
}

pub(super) fn proposal(pending: &ProposalRow) -> Concern {
    let (first, proposal) = (pending.record(), pending.to_proposal());
    let reason = format!(
        "{} proposed a change to the {} scope on {}",
        proposal.author,
        proposal.scope.kind(),
        proposal.proposed.to_utc().date()
    );
    let calls = ["approve", "reject"].map(|call| json!({"call": call, "id": proposal.id}));
    let dismissal = Dismissal::of(ConcernKind::Proposal, &[&first], &[]);
    let records = if proposal.records.is_empty() { vec![first] } else { proposal.records };
    concern(ConcernKind::Proposal, records, dismissal, reason, calls.into())
}

/// Returns the concern for a branch or a session that has ended, unless it holds nothing.
pub(super) fn stranded(view: &View<'_>, slot: ViewIndex) -> Result<Option<Concern>> {
    let scope = &view.places[slot].scope;
    let mut records = view.list(&Filter::new(), Some(slot))?;
    records.retain(|record| !record.is_item());
    if scope.kind() == ScopeKind::Branch {
        records.extend(view.overlaying_forgettings(slot)?);
    }
    let Some(first) = records.first() else { return Ok(None) };
    let (reason, mut calls) = match scope.kind() {
        ScopeKind::Branch => (
            "the branch has ended, and the workspace does not see what it learned",
            vec![json!({"call": "merge", "branch": scope})],
        ),
        ScopeKind::Session => (
            "the session has ended or is idle, and no other sees its notes",
            records.iter().take(MOST_PROMOTED).map(share).collect(),
        ),
        _ => return Ok(None),
    };
    calls.push(json!({"call": "drop_scope", "scope": scope}));
    let changed = view.changed(slot).map(|hash| hash.0).unwrap_or_default();
    let dismissal = Dismissal::of(ConcernKind::Stranded, &[first], &changed);
    Ok(Some(concern(ConcernKind::Stranded, records, dismissal, reason.to_owned(), calls)))
}
