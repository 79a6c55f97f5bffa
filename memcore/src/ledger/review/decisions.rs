//! Approving, rejecting and retracting proposals, and trusting a record.

use super::proposals::{ProposalRow, find};
use crate::ledger::plan::{Plan, Step, Write};
use crate::ledger::rows::log::{Action, Decision};
use crate::ledger::write::checked::ScreenedPlan;
use crate::ledger::write::gate;
use crate::ledger::write::rules::Policies;
use crate::ledger::write::secret_check::reason_note;
use crate::ledger::{Actor, Commit, Note, Place, View};
use crate::model::{Author, Caller, Error, ErrorKind, Id, Record, Result, Status};

/// Returns the proposal, if `actor` may approve or reject it.
pub(crate) fn to_decide(view: &View<'_>, actor: &Actor, id: &Id) -> Result<ProposalRow> {
    let reviewer = &actor.caller.author;
    let pending = find(view, reviewer, id)?.ok_or_else(|| {
        Error::not_found(format!("no proposal that you can see has the id {id}"))
            .with_hint("list the proposals")
    })?;
    actor.caller.check_writes(&pending.scope)?;
    match () {
        () if reviewer.operator => Ok(pending),
        () if pending.author == *reviewer
            || pending.plan.writes().any(|write| write.author == *reviewer) =>
        {
            Err(Error::denied("nobody reviews their own proposal")
                .with_hint("ask a reviewer or the operator, or withdraw it"))
        }
        () if actor.caller.identity.untrusted => {
            Err(Error::denied("an untrusted handle cannot review")
                .with_hint("do it from a trusted one"))
        }
        () => Ok(pending),
    }
}

/// Checks the proposal's expectations, takes it through the gate again under today's policies, and
/// writes its records as trusted.
pub(crate) fn approve(
    commit: &mut Commit<'_>,
    reviewer: &Actor,
    pending: &ProposalRow,
) -> Result<Vec<Record>> {
    let mut plan = pending.plan.clone();
    let scopes = plan
        .expects
        .iter()
        .map(|expectation| &expectation.scope)
        .chain(plan.steps.iter().map(Step::scope));
    // A change to an overlay must also obey the policies of the wider scopes, even those that the
    // plan does not touch.
    let wider = reviewer
        .places
        .iter()
        .map(|place| &place.scope)
        .filter(|scope| pending.scope.is_within(scope));
    let actor = Actor::new(
        Caller::across(reviewer.caller.author.clone(), scopes.chain(wider).cloned()),
        reviewer.max_text_bytes,
    );
    plan.writes_mut().for_each(|write| write.untrusted = false);

    let view = commit.view(&actor.places)?;
    for expectation in &plan.expects {
        let fact_heads = view.heads_of(expectation.fact)?;
        let scoped = fact_heads.at(view.slot_of(&expectation.scope)?);
        if scoped.map(|scoped| scoped.head.id) != expectation.head {
            let error =
                Error::conflict("what the proposal would replace has changed since it was made")
                    .with_hint("reject it, and have it proposed again");
            // The record is left out unless the reviewer can see its scope.
            return Err(
                match scoped.filter(|_| {
                    expectation.scope.kind().is_shared()
                        && pending.scope.is_within(&expectation.scope)
                }) {
                    Some(scoped) => error.with_current(view.load_head(scoped)?.record),
                    None => error,
                },
            );
        }
    }
    check_reach(commit, reviewer, pending)?;
    let verdict =
        ScreenedPlan::new(&view, &actor, plan, None)?.verdict(&view).map_err(|error| {
            if error.kind() == ErrorKind::Exists {
                error.with_kind(ErrorKind::Conflict)
            } else {
                error
            }
        })?;

    close(commit, &actor.caller.author, pending, Decision::Approved, None)?;
    verdict.approved().apply(commit, &actor.places, &pending.author, None)
}

/// A promotion to a fleet also takes the record out of its scope. If that scope is under review,
/// being the fleet's reviewer is not enough.
fn check_reach(commit: &Commit<'_>, reviewer: &Actor, pending: &ProposalRow) -> Result<()> {
    let author = &reviewer.caller.author;
    if author.operator || pending.scope.fleet().is_none() {
        return Ok(());
    }
    for step in pending.plan.steps.iter().filter(|step| *step.scope() != pending.scope) {
        let places: Vec<_> = step.scope().and_wider()?.iter().map(Place::of).collect();
        let view = commit.view(&places)?;
        if Policies::of(&view)?.is_beyond(&view, step, author)? {
            return Err(Error::denied(format!(
                "it also changes a {} scope that is under review, and you do not review that",
                step.scope().kind()
            ))
            .with_hint("ask a reviewer of both scopes, or the operator"));
        }
    }
    Ok(())
}

pub(crate) fn reject(
    commit: &mut Commit<'_>,
    reviewer: &Actor,
    pending: &ProposalRow,
    reason: &str,
) -> Result<()> {
    let note = reason_note(&commit.view(&reviewer.places)?, &pending.scope, reason)?;
    close(commit, &reviewer.caller.author, pending, Decision::Rejected, note)
}

pub(in crate::ledger) fn retract(
    commit: &mut Commit<'_>,
    actor: &Actor,
    pending: ProposalRow,
) -> Result<Record> {
    actor.caller.check_writes(&pending.scope)?;
    if pending.author != actor.caller.author {
        return Err(
            Error::denied("only its author withdraws a proposal").with_hint("reject it instead")
        );
    }
    if actor.caller.identity.untrusted && !pending.plan.writes().any(|write| write.untrusted) {
        return Err(Error::denied("an untrusted handle cannot withdraw a trusted proposal")
            .with_hint("do it from a trusted one"));
    }
    close(commit, &actor.caller.author, &pending, Decision::Withdrawn, None)?;
    Ok(Record { status: Status::Withdrawn, ..pending.record() })
}

pub(in crate::ledger) fn close(
    commit: &mut Commit<'_>,
    actor: &Author,
    pending: &ProposalRow,
    decision: Decision,
    note: Option<Note>,
) -> Result<()> {
    let place = Place::of(&pending.scope);
    let facts = pending.plan.steps.iter().flat_map(Step::facts).collect();
    let seq =
        commit.append(&place, actor, Action::Decided { proposal: pending.id, facts, decision })?;
    if let Some(note) = &note {
        commit.rows.put(place.partition.note_key(seq), note);
    }
    pending.rows().into_iter().for_each(|(key, _)| commit.rows.delete(key));
    Ok(())
}

/// Rejects these proposals as the operator, which discards their content.
pub(in crate::ledger) fn discard(commit: &mut Commit<'_>, unwanted: &[ProposalRow]) -> Result<()> {
    let operator = Author::operator();
    unwanted
        .iter()
        .try_for_each(|pending| close(commit, &operator, pending, Decision::Rejected, None))
}

/// Writes a live untrusted record again, as trusted.
pub(crate) fn trust(commit: &mut Commit<'_>, operator: &Actor, id: &Id) -> Result<Vec<Record>> {
    let salt = commit.draw_seed().next();
    let view = commit.view(&operator.places)?;
    let found = view.find(id)?;
    let (record, Some(scoped)) = (
        &found.record,
        found.scoped_head().filter(|_| found.is_current() && found.record.untrusted()),
    ) else {
        return Err(Error::invalid(format!(
            "record {id} is neither proposed nor live and untrusted"
        ))
        .with_hint("there is nothing to approve"));
    };
    let mut plan = Plan::default();
    let write = Write::new(
        record.scope(),
        record.fact(),
        record.author(),
        salt,
        record.version.content_as_learned(),
    );
    plan.succeed(&view, write, &[(record.fact(), scoped.clone())])?;
    gate::admit(commit, operator, plan)
}
