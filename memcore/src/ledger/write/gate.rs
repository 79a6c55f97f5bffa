//! The write gate. Every write, from every interface, becomes a plan, and is then refused, proposed
//! or applied.

use std::sync::Arc;

use super::checked::{ScreenedPlan, Verdict};
use crate::ledger::plan::Plan;
use crate::ledger::plan::verb::{Inputs, Planned};
use crate::ledger::review::{decisions, proposals};
use crate::ledger::{Actor, Address, Commit, Prepared, Seed, Verb, View};
use crate::model::{Error, ErrorKind, Record, RecordId, Result, limits};

/// What a caller worked out about a write before it took the write lock.
#[derive(Clone, Copy, Default)]
pub(crate) struct Beforehand<'a> {
    /// The secret scan and terms of its text.
    pub(crate) prepared: Option<&'a Prepared>,
    /// The seed that a transaction first planned it with, so that its fact keeps its id.
    pub(crate) seed: Option<Seed>,
    /// The id that a transaction gave to its record.
    pub(crate) provisional_id: Option<RecordId>,
}

/// The outcome of a write that was not refused.
pub(crate) struct Submitted {
    /// The record that it wrote, proposed or referred to.
    pub(crate) record: Record,
    /// Whether this write made that record.
    pub(crate) is_new: bool,
    /// The fields of its draft that were not set.
    pub(crate) left_out: Vec<&'static str>,
}

/// Scans and tokenises a text before the write lock is taken. Returns `None` for a text that is too
/// long, since its write will be refused.
pub(crate) fn prepare(text: &str, actor: &Actor) -> Option<Arc<Prepared>> {
    (text.len() <= actor.max_text_bytes).then(|| Arc::new(Prepared::of(text)))
}

/// Carries out a write, and returns the record that it wrote or referred to. A refused write stages
/// nothing.
pub(crate) fn submit(commit: &mut Commit<'_>, actor: &Actor, verb: &dyn Verb) -> Result<Record> {
    Ok(submit_with(commit, actor, verb, Beforehand::default())?.record)
}

/// Runs [`submit`] with what was worked out beforehand.
pub(crate) fn submit_with(
    commit: &mut Commit<'_>,
    actor: &Actor,
    verb: &dyn Verb,
    beforehand: Beforehand<'_>,
) -> Result<Submitted> {
    limits::check("the text", verb.text().map_or(0, str::len), actor.max_text_bytes, "bytes")?;
    let mut inputs = Inputs {
        seed: beforehand.seed.unwrap_or_else(|| commit.draw_seed()),
        files: commit.cited_files(actor.root()),
    };
    let judged = judge(&commit.view(&actor.places)?, actor, verb, &mut inputs, beforehand.prepared);
    commit.require(inputs.files);
    let Judged { verdict, subject, left_out } = match judged {
        Err(unknown) if unknown.kind() == ErrorKind::NotFound => {
            let record = submit_for_proposal(commit, actor, verb, unknown)?;
            commit.submitted.push(record.id());
            return Ok(Submitted { record, is_new: false, left_out: Vec::new() });
        }
        judged => judged?,
    };
    let (records, is_new) = carry_out(commit, actor, verdict, beforehand)?;
    let record = match (records.into_iter().next(), subject) {
        (Some(record), _) => record,
        (None, Some(subject)) => commit.view(&actor.places)?.load_one(subject)?.record,
        (None, None) => {
            return Err(
                Error::storage("the change has no record").with_hint("please report this as a bug")
            );
        }
    };
    commit.submitted.push(record.id());
    Ok(Submitted { record, is_new, left_out })
}

/// Checks a plan against every rule, and stages it or its proposal. Returns the records written or
/// proposed.
pub(in crate::ledger) fn admit(
    commit: &mut Commit<'_>,
    actor: &Actor,
    plan: Plan,
) -> Result<Vec<Record>> {
    let view = commit.view(&actor.places)?;
    let verdict = ScreenedPlan::new(&view, actor, plan, None)?.verdict(&view)?;
    Ok(carry_out(commit, actor, verdict, Beforehand::default())?.0)
}

/// A [`Planned`] write whose plan has been checked.
struct Judged {
    verdict: Verdict,
    subject: Option<Address>,
    left_out: Vec<&'static str>,
}

/// Plans a write and checks it.
fn judge(
    view: &View<'_>,
    actor: &Actor,
    verb: &dyn Verb,
    inputs: &mut Inputs<'_>,
    prepared: Option<&Prepared>,
) -> Result<Judged> {
    let mut screen = |verb: &dyn Verb| {
        let Planned { plan, subject, left_out } = verb.plan(view, actor, inputs)?;
        ScreenedPlan::new(view, actor, plan, prepared).map(|screened| (screened, subject, left_out))
    };
    let (mut screened, mut subject, mut left_out) = screen(verb)?;
    // The redacted text may equal text that is already stored, so the write is planned again.
    let redacted = screened.text().filter(|text| Some(*text) != verb.text());
    if let Some(redacted) = redacted.and_then(|text| verb.with_text(text)) {
        (screened, subject, left_out) = screen(&*redacted)?;
    }
    Ok(Judged { verdict: screened.verdict(view)?, subject, left_out })
}

/// Applies or proposes a plan. Returns its records, and whether they are new.
fn carry_out(
    commit: &mut Commit<'_>,
    actor: &Actor,
    verdict: Verdict,
    Beforehand { prepared, provisional_id, .. }: Beforehand<'_>,
) -> Result<(Vec<Record>, bool)> {
    let author = &actor.caller.author;
    match verdict {
        Verdict::Review(held) => proposals::propose(commit, author, held, provisional_id),
        Verdict::Apply(checked) => {
            let records =
                checked.known_as(provisional_id).apply(commit, &actor.places, author, prepared)?;
            let are_new = !records.is_empty();
            Ok((records, are_new))
        }
    }
}

/// Handles a write whose id is not in the view. The id may be a proposal's, and the only write
/// allowed on a proposal is to withdraw it.
fn submit_for_proposal(
    commit: &mut Commit<'_>,
    actor: &Actor,
    verb: &dyn Verb,
    unknown: Error,
) -> Result<Record> {
    for id in verb.ids() {
        if let Some(pending) =
            proposals::find(&commit.view(&actor.places)?, &actor.caller.author, id)?
        {
            if verb.retracts_a_proposal() {
                return decisions::retract(commit, actor, pending);
            }
            return Err(Error::conflict(format!("record {id} is only proposed"))
                .with_hint("wait for its review, or withdraw it and write again")
                .with_current(pending.record()));
        }
    }
    Err(unknown)
}
