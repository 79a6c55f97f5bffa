//! The one way in. Every write, from every interface, becomes a plan and passes [`admit`].

use super::plan::Plan;
use super::view::{Address, Found};
use super::{Actor, Commit, Promotion, checks, correct, promote};
use crate::model::{Draft, Error, Id, Ids, Record, Result, ScopeKind, limits};

/// A write as a caller asks for it.
#[derive(Clone, Debug)]
pub(crate) enum Request {
    Remember(Draft),
    Supersede(Ids, Draft),
    Forget(Ids, Option<ScopeKind>),
    Withdraw(Id),
    Promote(Id, Promotion),
    /// A dispute for this reason, or a confirmation.
    Check(Id, Option<String>),
}

impl Request {
    pub(crate) fn text_bytes(&self) -> usize {
        match self {
            Self::Remember(draft) | Self::Supersede(_, draft) => draft.text.len(),
            _ => 0,
        }
    }
}

/// A plan, and the record to answer with if it writes none.
pub(super) struct Planned {
    pub(super) plan: Plan,
    pub(super) subject: Option<Address>,
}

impl Planned {
    pub(super) fn nothing(found: &Found) -> Self {
        Self { plan: Plan::default(), subject: Some((found.slot, found.seq)) }
    }
}

impl From<Plan> for Planned {
    fn from(plan: Plan) -> Self {
        Self { plan, subject: None }
    }
}

/// Carries out a request, and gives the record that it wrote or was about. A refused request has
/// staged nothing.
pub(crate) fn submit(commit: &mut Commit<'_>, actor: &Actor, request: &Request) -> Result<Record> {
    limits::check("the text", request.text_bytes(), actor.max_text_bytes, "bytes")?;
    let mut seed = commit.seed;
    let view = commit.view(&actor.places)?;
    let Planned { plan, subject } = match request {
        Request::Remember(draft) => correct::remember(&view, actor, &mut seed, draft),
        Request::Supersede(ids, draft) => correct::replace(&view, actor, &mut seed, ids, Some(draft), draft.scope),
        Request::Forget(ids, scope) => correct::replace(&view, actor, &mut seed, ids, None, *scope),
        Request::Check(id, reason) => checks::check(&view, actor, id, reason.as_deref()),
        Request::Withdraw(id) => correct::withdraw(&view, id),
        Request::Promote(id, promotion) => promote::promote(&view, actor, &mut seed, id, promotion),
    }?;
    commit.seed = seed;
    let written = admit(commit, actor, plan)?;
    let address = written
        .first()
        .copied()
        .or(subject)
        .ok_or_else(|| Error::storage("the change has no record; report this as a bug"))?;
    Ok(commit.view(&actor.places)?.load_one(address)?.record)
}

/// Checks a plan against every rule, then stages it.
pub(super) fn admit(commit: &mut Commit<'_>, actor: &Actor, mut plan: Plan) -> Result<Vec<Address>> {
    for write in plan.writes_mut() {
        write.untrusted |= actor.caller.identity.untrusted;
    }
    plan.check_paths(&commit.view(&actor.places)?)?;
    plan.apply(commit, &actor.places, &actor.caller.author)
}
