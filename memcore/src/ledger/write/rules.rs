//! Applies the scopes' policies to a plan.

use std::borrow::Cow;

use crate::ledger::plan::{Plan, Step};
use crate::ledger::rows::log::Action;
use crate::ledger::{Actor, Commit, Place, View};
use crate::model::codec::Codec;
use crate::model::{Author, Caller, Error, Result, Scope};
use crate::policy::rules::{self, Mode, Policy, StepContext};
use crate::storage::{Feature, Partition, Reader};

/// The policy of each scope in a view, and of each wider scope that the view leaves out.
pub(in crate::ledger) struct Policies<'a> {
    places: Cow<'a, [Place]>,
    policies: Vec<Policy>,
}

pub(in crate::ledger) fn policies_of(
    rows: &dyn Reader,
    partitions: impl Iterator<Item = Partition>,
) -> Result<Vec<Policy>> {
    let keys: Vec<_> =
        partitions.flat_map(|scope| [scope.policy_key(), scope.allowed_secrets_key()]).collect();
    let policy = |[logged, allowed]: &[Option<Vec<u8>>; 2]| {
        let allowed_secrets =
            allowed.as_deref().map(Vec::from_bytes).transpose()?.unwrap_or_default();
        Ok(Policy {
            allowed_secrets,
            ..logged.as_deref().map(Policy::from_bytes).transpose()?.unwrap_or_default()
        })
    };
    if keys.is_empty() {
        Ok(Vec::new())
    } else {
        rows.get_many(&keys)?.as_chunks().0.iter().map(policy).collect()
    }
}

pub(crate) fn policy_of(rows: &dyn Reader, place: &Place) -> Result<Policy> {
    Ok(policies_of(rows, [place.partition].into_iter())?.pop().unwrap_or_default())
}

pub(crate) fn set_policy(commit: &mut Commit<'_>, place: &Place, mut policy: Policy) -> Result<()> {
    policy.check(&place.scope)?;
    if policy != policy_of(&commit.rows, place)? {
        if policy.has_quota() {
            commit.rows.require(Feature::QUOTAS)?;
        }
        put_allowed_secrets(commit, place, &std::mem::take(&mut policy.allowed_secrets));
        commit.append(place, &Author::operator(), Action::Ruled { policy })?;
    }
    Ok(())
}

pub(in crate::ledger) fn put_allowed_secrets(
    commit: &mut Commit<'_>,
    place: &Place,
    fingerprints: &Vec<String>,
) {
    let key = place.partition.allowed_secrets_key();
    if fingerprints.is_empty() {
        commit.rows.delete(key)
    } else {
        commit.rows.put(key, fingerprints)
    }
}

/// Returns these scopes and all that are wider, with each before those that contain it.
fn with_wider(places: &[Place]) -> Result<Cow<'_, [Place]>> {
    let mut scopes: Vec<Scope> = Vec::new();
    for place in places {
        if !scopes.contains(&place.scope) {
            scopes.extend(place.scope.and_wider()?);
        }
    }
    if scopes.iter().all(|scope| places.iter().any(|place| place.scope == *scope)) {
        return Ok(places.into());
    }
    Ok(Caller::across(Author::operator(), scopes).view.iter().map(Place::of).collect())
}

impl<'a> Policies<'a> {
    pub(in crate::ledger) fn of(view: &View<'a>) -> Result<Self> {
        let places = with_wider(view.places)?;
        let is_unwritten =
            |place: &Place| view.slot_of(&place.scope).is_ok_and(|slot| !view.holds_anything(slot));
        let wanted: Vec<_> = (0..places.len()).filter(|it| !is_unwritten(&places[*it])).collect();
        let partitions: Vec<_> = wanted.iter().map(|it| places[*it].partition).collect();
        let mut policies = vec![Policy::default(); places.len()];
        for (position, policy) in wanted.into_iter().zip(view.policies(&partitions)?) {
            policies[position] = policy;
        }
        Ok(Self { places, policies })
    }

    /// Returns the policies of `scope` and of the scopes that contain it, narrowest first.
    pub(in crate::ledger) fn over<'s>(
        &'s self,
        scope: &'s Scope,
    ) -> impl Iterator<Item = &'s Policy> {
        self.places
            .iter()
            .zip(&self.policies)
            .filter(|(place, _)| scope.is_within(&place.scope))
            .map(|(_, policy)| policy)
    }

    pub(in crate::ledger) fn lets_review(&self, scope: &Scope, author: &Author) -> bool {
        scope.kind().is_shared() && self.over(scope).any(|policy| policy.has_reviewer(author))
    }

    /// Returns true if the plan needs review, or an error if a policy refuses it.
    pub(in crate::ledger) fn need_review(
        &self,
        view: &View<'_>,
        actor: &Actor,
        plan: &mut Plan,
    ) -> Result<bool> {
        let is_untrusted =
            actor.caller.identity.untrusted || plan.writes().any(|write| write.untrusted);
        if is_untrusted && plan.steps.iter().any(|step| matches!(step, Step::Dismiss { .. })) {
            return Err(Error::denied("an untrusted handle cannot dismiss a concern")
                .with_hint("do it from a trusted one"));
        }
        if actor.caller.author.operator
            || (!is_untrusted && self.policies.iter().all(|policy| policy.mode == Mode::Open))
        {
            return Ok(false);
        }
        let mut needs_review = false;
        for step in &mut plan.steps {
            let scope = step.scope().kind();
            match (rules::verdict(&self.circumstances(view, step, is_untrusted)?), step) {
                // A sync's own account writes no record, so a read-only scope can still go out.
                (Mode::Open, _) | (_, Step::Sync { .. }) => {}
                (Mode::ReadOnly, _) => {
                    return Err(Error::denied(format!(
                        "the {scope} scope, or one that this change overlays, is read-only"
                    ))
                    .with_hint("write in a private scope, or ask the operator"));
                }
                (_, Step::Dismiss { .. }) => {
                    return Err(Error::denied(format!("the {scope} scope is under review"))
                        .with_hint("dismiss it as the operator"));
                }
                (_, Step::Check { .. }) if is_untrusted => {
                    return Err(Error::denied(
                        "an untrusted handle cannot confirm or dispute this record",
                    )
                    .with_hint("do it from a trusted one"));
                }
                (_, Step::Check { note, .. }) => note.withheld = true,
                _ => needs_review = true,
            }
        }
        Ok(needs_review)
    }

    /// Returns true if `step` needs a review that `reviewer` may not give.
    pub(in crate::ledger) fn is_beyond(
        &self,
        view: &View<'_>,
        step: &Step,
        reviewer: &Author,
    ) -> Result<bool> {
        Ok(rules::verdict(&self.circumstances(view, step, false)?) == Mode::Review
            && !self.lets_review(step.scope(), reviewer))
    }

    fn circumstances(
        &self,
        view: &View<'_>,
        step: &Step,
        is_untrusted: bool,
    ) -> Result<StepContext> {
        let slot = view.slot_of(step.scope())?;
        let (facts, mut bases) = match step {
            Step::Write(write) => {
                (step.facts(), write.claims.iter().flat_map(|claim| claim.bases.clone()).collect())
            }
            Step::Withdraw { facts, .. } => (facts.clone(), Vec::new()),
            Step::Check { fact, .. } => (vec![*fact], Vec::new()),
            Step::Dismiss { .. } | Step::Sync { .. } => (Vec::new(), Vec::new()),
        };
        let fact_heads = view.fact_heads(facts)?;
        let heads: Vec<_> = fact_heads
            .values()
            .filter_map(|fact_heads| fact_heads.at(slot))
            .map(|scoped| &scoped.head)
            .collect();
        bases.extend(heads.iter().flat_map(|head| &head.bases));
        // A fleet's policy reaches no other scope, not even through an overlay.
        bases.retain(|base| !base.partition.is_of_a_fleet());
        let governs = |(place, _): &(&Place, &Policy)| {
            place.scope == *step.scope()
                || bases.iter().any(|base| base.partition == place.partition)
        };
        let governing = self.places.iter().zip(&self.policies).filter(governs);
        let mode = governing.map(|(_, policy)| policy.mode).max();
        Ok(StepContext {
            scope: step.scope().kind(),
            mode: mode.unwrap_or_default(),
            is_untrusted,
            displaces_trusted: heads.iter().any(|head| !head.untrusted),
        })
    }
}
