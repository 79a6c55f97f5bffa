//! Writes that come with advice, for a writer who can act on it.

use serde::Serialize;

use super::Memory;
use crate::attention;
use crate::ledger::gate::Submitted;
use crate::ledger::plan::correct::{Remember, Supersede};
use crate::ledger::{Reach, Relapses};
use crate::model::{Draft, Ids, Record, Result, ScopeKind, Status};
use crate::render::{Advice, AdviceKind};

/// How many hits for each retracted sentence are examined for copies of it.
const COPIES_EXAMINED: usize = 64;

/// A write, with the advice that still applies once it is made.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Advised {
    /// What was written.
    #[serde(flatten)]
    pub record: Record,
    /// The advice, without any that is about the written record or one that it replaced.
    pub advice: Vec<Advice>,
    /// Whether the same record was there already.
    #[serde(skip)]
    pub is_repeat: bool,
}

impl Memory {
    /// As [`remember`](Self::remember), with what [`advise`](Self::advise) says of the draft. A
    /// writer that is no agent and names no scope is also told that the record ends with its
    /// session.
    pub fn remember_with_advice(&self, draft: impl Into<Draft>) -> Result<Advised> {
        let draft = draft.into();
        let has = |kind| self.actor.caller.writable().any(|scope| scope.kind() == kind);
        let is_unplaced = draft.scope.is_none() && self.identity().agent.is_none();
        let mut saved = advised(self, draft, |draft| self.submit_with_details(&Remember(draft)))?;
        if is_unplaced && saved.record.scope().kind() == ScopeKind::Session {
            let lasting = [ScopeKind::Workspace, ScopeKind::User].into_iter().find(|it| has(*it));
            saved.advice.extend(lasting.map(Advice::ends_with_session));
        }
        Ok(saved)
    }

    /// As [`supersede`](Self::supersede), with what [`advise`](Self::advise) says of the draft,
    /// and the live copies of the old text that this handle sees.
    pub fn supersede_with_advice(
        &self,
        ids: impl Into<Ids>,
        draft: impl Into<Draft>,
    ) -> Result<Advised> {
        let write = |draft| self.submit_with_details(&Supersede(ids.into(), draft));
        let mut saved = advised(self, draft.into(), write)?;
        // The write is stored, so its caller must not be told that it failed.
        let copies = self.live_copies(&saved.record).unwrap_or_else(|error| {
            tracing::debug!(kind = %error.kind(), "copies of a corrected text were not sought");
            Vec::new()
        });
        saved.advice.retain(|remark| {
            !copies.iter().any(|copy| remark.record.as_ref().is_some_and(|it| it.id() == copy.id()))
        });
        saved.advice.splice(..0, copies.into_iter().map(Advice::live_copy));
        Ok(saved)
    }

    fn live_copies(&self, correction: &Record) -> Result<Vec<Record>> {
        if correction.status() != Status::Live {
            return Ok(Vec::new());
        }
        self.with_view(|view| {
            let found = view.find(&correction.into())?;
            let finder = &mut Relapses::new(&view, Reach::Recent)?;
            let edit = (found.slot, found.seq);
            let copies = attention::copies(&view, &self.actor, finder, edit, COPIES_EXAMINED)?;
            Ok(copies.into_iter().map(|copy| copy.found.record).collect())
        })
    }
}

fn advised(
    memory: &Memory,
    draft: Draft,
    write: impl FnOnce(Draft) -> Result<Submitted>,
) -> Result<Advised> {
    // Advice comes first: once the write is stored, nothing may fail.
    let mut advice = memory.advise(draft.clone())?;
    let Submitted { record, left_out, .. } = write(draft)?;
    let is_repeat = advice
        .iter()
        .filter_map(|remark| remark.record.as_ref())
        .any(|other| other.id() == record.id());
    let is_settled =
        |other: &Record| other.fact() == record.fact() || record.supersedes().contains(&other.id());
    advice.retain(|remark| !remark.record.as_ref().is_some_and(is_settled));
    // Situations are asked for once, when a note that will last is first saved.
    if is_repeat || !record.supersedes().is_empty() || record.scope().kind() == ScopeKind::Session {
        advice.retain(|remark| remark.kind != AdviceKind::NoSituations);
    }
    if !left_out.is_empty() {
        advice.insert(0, Advice::left_out(&record, &left_out));
    }
    Ok(Advised { record, advice, is_repeat })
}
