//! The write gate. Every write, from every interface, becomes a plan and passes [`inspect`].

use std::sync::Arc;

use super::rules::Policies;
use super::secret_check;
use crate::ledger::plan::Plan;
use crate::ledger::plan::checks;
use crate::ledger::plan::correct;
use crate::ledger::plan::promote;
use crate::ledger::read::view::{Address, LoadedRecord};
use crate::ledger::review::proposals;
use crate::ledger::{Actor, Commit, Prepared, Promotion, Seed, View};
use crate::model::{Draft, Error, ErrorKind, Id, Ids, Record, Result, ScopeKind, limits};

/// A write as a caller asks for it.
#[derive(Clone, Debug)]
pub(crate) enum Request {
    Remember(Draft),
    Supersede(Ids, Draft),
    Forget(Ids, Option<ScopeKind>),
    Withdraw(Id),
    Promote(Id, Promotion),
    /// A dispute if a reason is given, and a confirmation otherwise.
    Check(Id, Option<String>),
}

impl Request {
    pub(crate) fn text_bytes(&self) -> usize {
        match self {
            Self::Remember(draft) | Self::Supersede(_, draft) => draft.text.len(),
            _ => 0,
        }
    }

    pub(crate) fn prepare(&self, actor: &Actor) -> Option<Arc<Prepared>> {
        match self {
            Self::Remember(draft) | Self::Supersede(_, draft) => prepare(&draft.text, actor),
            _ => None,
        }
    }

    fn ids(&self) -> &[Id] {
        match self {
            Self::Remember(_) => &[],
            Self::Supersede(ids, _) | Self::Forget(ids, _) => &ids.0,
            Self::Withdraw(id) | Self::Promote(id, _) | Self::Check(id, _) => {
                std::slice::from_ref(id)
            }
        }
    }

    fn plan(&self, view: &View<'_>, actor: &Actor, seed: &mut Seed) -> Result<Planned> {
        match self {
            Self::Remember(draft) => correct::remember(view, actor, seed, draft),
            Self::Supersede(ids, draft) => {
                correct::replace(view, actor, seed, ids, Some(draft), draft.scope)
            }
            Self::Forget(ids, scope) => correct::replace(view, actor, seed, ids, None, *scope),
            Self::Withdraw(id) => correct::withdraw(view, id),
            Self::Promote(id, promotion) => promote::promote(view, actor, seed, id, promotion),
            Self::Check(id, reason) => checks::check(view, actor, id, reason.as_deref()),
        }
    }

    /// Returns this request with the plan's redacted text, or `None` if the text was not redacted.
    fn redacted(&self, plan: &Plan) -> Option<Self> {
        let text = &plan.writes().next()?.content.as_ref()?.text;
        let with_text = |draft: &Draft| {
            (draft.text != *text).then(|| Draft { text: text.clone(), ..draft.clone() })
        };
        match self {
            Self::Remember(draft) => with_text(draft).map(Self::Remember),
            Self::Supersede(ids, draft) => {
                with_text(draft).map(|draft| Self::Supersede(ids.clone(), draft))
            }
            _ => None,
        }
    }
}

/// A plan, and the record to return if the plan writes none.
pub(in crate::ledger) struct Planned {
    pub(in crate::ledger) plan: Plan,
    pub(in crate::ledger) subject: Option<Address>,
}

impl Planned {
    pub(in crate::ledger) fn nothing(found: &LoadedRecord) -> Self {
        Self { plan: Plan::default(), subject: Some((found.slot, found.seq)) }
    }
}

impl From<Plan> for Planned {
    fn from(plan: Plan) -> Self {
        Self { plan, subject: None }
    }
}

/// Scans and tokenises a text before the write lock is taken. Returns `None` for a text that is too
/// long, since its write will be refused.
pub(crate) fn prepare(text: &str, actor: &Actor) -> Option<Arc<Prepared>> {
    (text.len() <= actor.max_text_bytes).then(|| Arc::new(Prepared::of(text)))
}

/// Carries out a request, and returns the record that it wrote or referred to. A refused request
/// stages nothing.
pub(crate) fn submit(commit: &mut Commit<'_>, actor: &Actor, request: &Request) -> Result<Record> {
    limits::check("the text", request.text_bytes(), actor.max_text_bytes, "bytes")?;
    let mut seed = commit.seed;
    let view = commit.view(&actor.places)?;
    let mut planned = match request.plan(&view, actor, &mut seed) {
        Err(unknown) if unknown.kind() == ErrorKind::NotFound => {
            return submit_for_proposal(commit, actor, request, unknown);
        }
        planned => planned?,
    };
    let mut needs_review = inspect(commit, &view, actor, &mut planned.plan)?;
    // The redacted text may equal text that is already stored, so the request is planned again.
    if let Some(redacted) = request.redacted(&planned.plan) {
        planned = redacted.plan(&view, actor, &mut seed)?;
        needs_review = inspect(commit, &view, actor, &mut planned.plan)?;
    }
    planned.plan.check_paths(&view)?;
    commit.seed = seed;
    match (
        apply_or_propose(commit, actor, planned.plan, needs_review)?.into_iter().next(),
        planned.subject,
    ) {
        (Some(record), _) => Ok(record),
        (None, Some(subject)) => Ok(commit.view(&actor.places)?.load_one(subject)?.record),
        (None, None) => {
            Err(Error::storage("the change has no record").with_hint("please report this as a bug"))
        }
    }
}

/// Checks a plan against every rule, and stages it or its proposal. Returns the records written or
/// proposed.
pub(in crate::ledger) fn admit(
    commit: &mut Commit<'_>,
    actor: &Actor,
    mut plan: Plan,
) -> Result<Vec<Record>> {
    let view = commit.view(&actor.places)?;
    let needs_review = inspect(commit, &view, actor, &mut plan)?;
    plan.check_paths(&view)?;
    apply_or_propose(commit, actor, plan, needs_review)
}

/// Applies the rules on trust, secrets and access. Returns true if the plan needs review.
pub(in crate::ledger) fn inspect(
    commit: &Commit<'_>,
    view: &View<'_>,
    actor: &Actor,
    plan: &mut Plan,
) -> Result<bool> {
    if plan.steps.is_empty() {
        return Ok(false);
    }
    for write in plan.writes_mut() {
        write.untrusted |= actor.caller.identity.untrusted;
    }
    let policies = Policies::of(view)?;
    secret_check::check_plan(&policies, plan, commit.prepared.as_deref())?;
    policies.need_review(view, actor, plan)
}

fn apply_or_propose(
    commit: &mut Commit<'_>,
    actor: &Actor,
    plan: Plan,
    needs_review: bool,
) -> Result<Vec<Record>> {
    if needs_review {
        return proposals::propose(commit, &actor.caller.author, plan);
    }
    let written = plan.apply(commit, &actor.places, &actor.caller.author)?;
    Ok(commit.view(&actor.places)?.load(&written)?.into_iter().map(|found| found.record).collect())
}

/// Handles a request whose id is not in the view. The id may be a proposal's, and the only request
/// allowed on a proposal is to withdraw it.
fn submit_for_proposal(
    commit: &mut Commit<'_>,
    actor: &Actor,
    request: &Request,
    unknown: Error,
) -> Result<Record> {
    for id in request.ids() {
        if let Some(pending) =
            proposals::find(&commit.view(&actor.places)?, &actor.caller.author, id)?
        {
            if matches!(request, Request::Withdraw(_)) {
                return proposals::retract(commit, actor, pending);
            }
            return Err(Error::conflict(format!("record {id} is only proposed"))
                .with_hint("wait for its review, or withdraw it and write again")
                .with_current(pending.record()));
        }
    }
    Err(unknown)
}
