//! The only way from a plan to stored records. A [`CheckedPlan`] can be made only in this file, by
//! passing every rule.

use super::quota::{Quotas, Tallies};
use super::rules::Policies;
use super::secret_check;
use crate::ledger::plan::{Plan, Step, Write};
use crate::ledger::read::view::slot_among;
use crate::ledger::rows::log::Action;
use crate::ledger::{Actor, Commit, Place, Prepared, Seq, View};
use crate::model::{Author, Record, RecordId, Result};
use crate::storage::Feature;

/// A plan that has passed the rules on trust, secrets and access. Its paths are not yet checked.
pub(in crate::ledger) struct ScreenedPlan {
    plan: Plan,
    needs_review: bool,
    quotas: Quotas,
}

/// What the gate decided about a plan that it did not refuse.
pub(in crate::ledger) enum Verdict {
    Apply(CheckedPlan),
    Review(HeldPlan),
}

/// A plan that has passed every rule, and may be applied.
pub(in crate::ledger) struct CheckedPlan(Plan, Tallies);

/// A plan that has passed every rule, but needs a reviewer's approval.
pub(in crate::ledger) struct HeldPlan(Plan, Tallies);

impl ScreenedPlan {
    /// Marks what an untrusted actor writes, refuses or redacts secrets, and applies the policies.
    pub(in crate::ledger) fn new(
        view: &View<'_>,
        actor: &Actor,
        mut plan: Plan,
        prepared: Option<&Prepared>,
    ) -> Result<Self> {
        if plan.steps.is_empty() {
            return Ok(Self { plan, needs_review: false, quotas: Quotas::default() });
        }
        for write in plan.writes_mut() {
            write.untrusted |= actor.caller.identity.untrusted;
            if let (Some(content), Some(_)) = (&mut write.content, write.scope.fleet()) {
                content.fields.cite_in(actor.workspace());
            }
        }
        let policies = Policies::of(view)?;
        secret_check::check_plan(&policies, &mut plan, prepared)?;
        plan.steps.iter().try_for_each(|step| actor.caller.check_writes(step.scope()))?;
        let needs_review = policies.need_review(view, actor, &mut plan)?;
        let quotas = Quotas::over(&policies, &plan);
        Ok(Self { plan, needs_review, quotas })
    }

    /// Returns the first text that the plan writes, after any redaction.
    pub(super) fn text(&self) -> Option<&str> {
        Some(&self.plan.writes().next()?.content.as_ref()?.text)
    }

    /// Checks that the plan's paths are free and that it fits the quotas, which are the last rules.
    pub(in crate::ledger) fn verdict(self, view: &View<'_>) -> Result<Verdict> {
        self.plan.check_paths(view)?;
        let tallies = self.quotas.check(view, &self.plan)?;
        Ok(if self.needs_review {
            Verdict::Review(HeldPlan(self.plan, tallies))
        } else {
            Verdict::Apply(CheckedPlan(self.plan, tallies))
        })
    }
}

impl Verdict {
    /// Returns the plan to apply now that a reviewer has approved it.
    pub(in crate::ledger) fn approved(self) -> CheckedPlan {
        match self {
            Self::Apply(checked) => checked,
            Self::Review(HeldPlan(plan, tallies)) => CheckedPlan(plan, tallies),
        }
    }
}

impl HeldPlan {
    /// Returns the plan to store as a proposal. Approving it takes it through the gate again.
    pub(in crate::ledger) fn into_plan(self) -> Plan {
        self.0
    }
}

impl CheckedPlan {
    /// Makes the first record findable by the id that a transaction gave it.
    pub(super) fn known_as(mut self, provisional: Option<RecordId>) -> Self {
        if let Some(first) = self.0.writes_mut().next() {
            first.alias = provisional.or(first.alias);
        }
        self
    }

    /// Writes the steps as `actor`, and returns the new records as a view of `places` sees them.
    pub(in crate::ledger) fn apply(
        self,
        commit: &mut Commit<'_>,
        places: &[Place],
        actor: &Author,
        prepared: Option<&Prepared>,
    ) -> Result<Vec<Record>> {
        self.0.require_features(&mut commit.rows)?;
        let steps = self.0.steps;
        let slots: Vec<_> =
            steps.iter().map(|step| slot_among(places, step.scope())).collect::<Result<_>>()?;
        let mut written = Vec::new();
        for (step, slot) in steps.into_iter().zip(slots) {
            let place = &places[slot];
            match step {
                Step::Write(write) => {
                    written.push((slot, apply_write(commit, place, actor, write, prepared)?));
                }
                Step::Check { record, fact, note, .. } => {
                    let action = Action::Checked { record, fact, holds: note.reason.is_none() };
                    let seq = commit.append(place, actor, action)?;
                    commit.rows.put(place.partition.note_key(seq), &note);
                }
                Step::Dismiss { dismissal, .. } => {
                    commit.rows.require(Feature::DISMISSALS)?;
                    commit.append(place, actor, Action::Dismissed { dismissal })?;
                }
                Step::Sync { change, .. } => {
                    commit.append(place, actor, Action::Synced { change })?;
                }
                Step::Withdraw { record, facts, .. } => {
                    commit.append(place, actor, Action::Withdrew { record, facts })?;
                }
            }
        }
        self.1.store(&mut commit.rows)?;
        Ok(commit.view(places)?.load(&written)?.into_iter().map(|found| found.record).collect())
    }
}

fn apply_write(
    commit: &mut Commit<'_>,
    place: &Place,
    actor: &Author,
    mut write: Write,
    prepared: Option<&Prepared>,
) -> Result<Seq> {
    let mut version = write.to_version(commit.time);
    // A forgetting has no salt, so one that is withdrawn and repeated in the same commit would get
    // the same id. Superseding the earlier one changes the id.
    while write.content.is_none()
        && commit.rows.reader().get(place.partition.id_key(&version.id))?.is_some()
    {
        write.supersedes.push(version.id);
        version = write.to_version(commit.time);
    }
    let record = version.id;
    let alias = write.alias.filter(|alias| *alias != record);
    let action = Action::Wrote { record, alias, heads: write.claims };
    let seq = commit.append_with_record(place, actor, action, Some((&version, prepared)))?;
    if write.disputed {
        commit.append(place, actor, Action::Checked { record, fact: write.fact, holds: false })?;
    }
    Ok(seq)
}
