//! Plans for a new fact, a correction, a forgetting and a withdrawal.

use std::collections::{BTreeMap, BTreeSet};

use super::additions::Additions;
use super::verb::{Inputs, Planned, Verb};
use super::{Plan, Write, late_reports};
use crate::ledger::read::fact_heads::{FactHeads, ScopedHead, covers};
use crate::ledger::read::view::LoadedRecord;
use crate::ledger::rows::tables::{Base, HeadState};
use crate::ledger::{Actor, View, ViewIndex, proposals};
use crate::model::{
    Arrange, Content, Draft, Error, FactId, Id, Ids, Origin, RecordPath, Result, ScopeKind,
    Situations, Status, Version, limits,
};
use crate::policy::access::{self, ScopeEffect};

/// The facts of the live records that a call names.
type LiveFacts<'a> = BTreeMap<FactId, &'a FactHeads>;

/// Writes a new fact.
pub(crate) struct Remember(pub(crate) Draft);

impl Verb for Remember {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        remember(view, actor, inputs, &self.0)
    }

    fn ids(&self) -> &[Id] {
        &[]
    }

    fn text(&self) -> Option<&str> {
        Some(&self.0.text)
    }

    fn with_text(&self, text: &str) -> Option<Box<dyn Verb>> {
        Some(Box::new(Self(Draft { text: text.to_owned(), ..self.0.clone() })))
    }
}

/// Replaces records with a new version.
pub(crate) struct Supersede(pub(crate) Ids, pub(crate) Draft);

impl Verb for Supersede {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        replace(view, actor, inputs, &self.0, Some(&self.1), self.1.scope)
    }

    fn ids(&self) -> &[Id] {
        &self.0.0
    }

    fn text(&self) -> Option<&str> {
        Some(&self.1.text)
    }

    fn with_text(&self, text: &str) -> Option<Box<dyn Verb>> {
        Some(Box::new(Self(self.0.clone(), Draft { text: text.to_owned(), ..self.1.clone() })))
    }
}

/// Ends facts, in their own scope or in this narrower one.
pub(crate) struct Forget(pub(crate) Ids, pub(crate) Option<ScopeKind>);

impl Verb for Forget {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        replace(view, actor, inputs, &self.0, None, self.1)
    }

    fn ids(&self) -> &[Id] {
        &self.0.0
    }
}

/// A forgetting that does not say that the text was wrong.
pub(crate) struct MinorForget(pub(crate) Forget);

impl Verb for MinorForget {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        let mut planned = self.0.plan(view, actor, inputs)?;
        planned.plan.writes_mut().for_each(|write| write.origin = Origin::Minor);
        Ok(planned)
    }

    fn ids(&self) -> &[Id] {
        self.0.ids()
    }
}

/// Removes an overlay, or takes back a proposal.
pub(crate) struct Withdraw(pub(crate) Id);

impl Verb for Withdraw {
    fn plan(&self, view: &View<'_>, _: &Actor, _: &mut Inputs<'_>) -> Result<Planned> {
        withdraw(view, &self.0)
    }

    fn ids(&self) -> &[Id] {
        std::slice::from_ref(&self.0)
    }

    fn retracts_a_proposal(&self) -> bool {
        true
    }
}

fn remember(
    view: &View<'_>,
    actor: &Actor,
    inputs: &mut Inputs<'_>,
    draft: &Draft,
) -> Result<Planned> {
    let slot = actor.slot_or_home(draft.scope)?;
    let fact = inputs.seed.next_fact();
    let mut content = content_of(view, actor, inputs, draft, fact, None)?;
    if draft.repeat && draft.path.is_none() && is_proposed(view, slot, &draft.text)? {
        // Two proposals that differ only in their derived paths count as one.
        content.fields.path = RecordPath::derived(inputs.seed.next_fact());
    }
    let known = match draft.path {
        _ if draft.repeat => None,
        Some(_) => view
            .at_path(slot, content.fields.path.as_str())?
            .filter(|found| found.record.text() == draft.text),
        None => view.with_text(slot, &draft.text, |known| {
            late_reports::is_repeat(content.fields.valid, known, view.now)
        })?,
    };
    if let Some(known) = known {
        let Additions { draft, left_out } = Additions::of(draft, &content.fields, &known.record);
        let planned = match &draft {
            Some(more) => {
                replace(view, actor, inputs, &(&known.record).into(), Some(more), more.scope)?
            }
            None => Planned::nothing(&known),
        };
        return Ok(Planned { left_out, ..planned });
    }
    let write = Write::new(
        &view.places[slot].scope,
        fact,
        &actor.caller.author,
        inputs.seed.next(),
        Some(content),
    );
    let mut plan = Plan::default();
    plan.succeed(view, Write { untrusted: draft.untrusted, origin: draft.origin, ..write }, &[])?;
    Ok(plan.into())
}

/// Returns true if a proposal that waits in the scope would write this text.
fn is_proposed(view: &View<'_>, slot: ViewIndex, text: &str) -> Result<bool> {
    let waiting = proposals::pending_in(view.rows(), view.places[slot].partition)?;
    let mut writes = waiting.iter().flat_map(|pending| pending.plan.writes());
    Ok(writes.any(|write| write.content.as_ref().is_some_and(|content| content.text == text)))
}

/// Supersedes the records with `draft`, or forgets them if there is none.
fn replace(
    view: &View<'_>,
    actor: &Actor,
    inputs: &mut Inputs<'_>,
    ids: &Ids,
    draft: Option<&Draft>,
    scope: Option<ScopeKind>,
) -> Result<Planned> {
    let old_records = named_records(view, ids)?;
    let live = old_records
        .iter()
        .filter(|old| old.is_current())
        .map(|old| (old.record.fact(), &old.fact_heads))
        .collect();
    let named = named_heads(view, &live, &old_records)?;
    let fact = named[0].0;
    let scopes: Vec<_> = old_records.iter().map(|old| &view.places[old.slot].scope).collect();
    let target = access::correction_scope(&actor.caller, &scopes, scope)?;
    let heads = heads_to_succeed(view, &live, &named, actor.slot_of(target))?;
    let apart = |it| late_reports::as_its_own_fact(it, &old_records, target.kind(), view.now);
    if let Some(report) = draft.and_then(apart) {
        return remember(view, actor, inputs, &report);
    }

    if old_records.len() > 1 && draft.is_some() {
        // Each version lists all the merged facts, so the history's size is quadratic in their
        // number.
        let facts: BTreeSet<_> = heads
            .iter()
            .flat_map(|(fact, scoped)| scoped.head.absorbed.iter().chain([fact]))
            .collect();
        limits::check("the merged record", facts.len(), limits::MERGED_FACTS, "facts")?;
    }

    let is_stated = |old: &&LoadedRecord| {
        heads.iter().any(|(_, scoped)| {
            scoped.head.id == old.record.id() && scoped.head.state == HeadState::Stated
        })
    };
    let template = old_records.iter().find(is_stated).map(|old| &*old.record.version);
    let content =
        draft.map(|draft| content_of(view, actor, inputs, draft, fact, template)).transpose()?;
    if let ([old], Some(new)) = (&old_records[..], &content)
        && old.record.scope() == target
        && old
            .record
            .version
            .content()
            .is_some_and(|same| same.is_equivalent_to(new, old.record.committed()))
    {
        return Ok(Planned::nothing(old));
    }

    let untrusted = draft.is_some_and(|draft| {
        draft.untrusted || old_records.iter().any(|old| old.record.untrusted())
    });
    let origin = draft.map(|draft| draft.origin).unwrap_or_default();
    let write = Write {
        untrusted,
        origin,
        ..Write::new(target, fact, &actor.caller.author, inputs.seed.next(), content)
    };
    let mut plan = Plan::default();
    plan.succeed(view, write, &heads)?;
    plan.writes_mut().try_for_each(|write| keep_hidden(view, write, &live, &named))?;
    Ok(plan.into())
}

/// Makes a write that settles a divergence overlay the heads that its sides hid. A side may hide a
/// head only for having the text of one of its bases, and the write may not inherit that base.
fn keep_hidden(
    view: &View<'_>,
    write: &mut Write,
    live: &LiveFacts<'_>,
    named: &[(FactId, ScopedHead)],
) -> Result<()> {
    for (fact, fact_heads) in live {
        let sides: Vec<_> =
            named.iter().filter(|(of, _)| of == fact).map(|(_, side)| side).collect();
        for other in fact_heads.all.iter().filter(|other| other.head.is_present()) {
            let place = &view.places[other.slot];
            if sides.len() < 2
                || fact_heads.shows(other.slot)
                || access::scope_effect(&write.scope, &place.scope) != ScopeEffect::Widens
            {
                continue;
            }
            for side in &sides {
                if covers(view, side, other)? {
                    let (partition, head) = (place.partition, &other.head);
                    let bases = &mut write.claim(*fact).bases;
                    bases.retain(|base| base.partition != partition);
                    bases.push(Base { partition, seq: head.seq, id: head.id });
                }
            }
        }
    }
    Ok(())
}

fn content_of(
    view: &View<'_>,
    actor: &Actor,
    inputs: &mut Inputs<'_>,
    draft: &Draft,
    fact: FactId,
    old: Option<&Version>,
) -> Result<Content> {
    let mut content = draft.written_by(&actor.caller.identity).to_content(fact, old, view.now)?;
    // Situations that only frontmatter gave must not make a write fail.
    let are_given = draft.situations.is_some() || draft.exported.is_some();
    if !are_given && !content.fields.situations.is_unset() && !view.rows().takes_features()? {
        content.fields.situations = Situations::default();
    }
    // Nor must a period, since release 1 stored such a text.
    let is_given = !draft.period().is_unset() || draft.exported.is_some();
    if !is_given && !content.fields.valid.is_unset() && !view.rows().takes_features()? {
        content.fields.valid = Default::default();
    }
    let (is_given, workspace) = (draft.evidence.is_some(), actor.workspace());
    content.fields.keep_citations(old.and_then(Version::fields), is_given, workspace);
    inputs.files.capture_hashes(&mut content, is_given, workspace)?;
    Ok(content)
}

fn named_records(view: &View<'_>, ids: &Ids) -> Result<Vec<LoadedRecord>> {
    limits::check("the call", ids.0.len(), limits::SUPERSEDED, "ids")?;
    let mut old_records: Vec<LoadedRecord> = Vec::new();
    for id in &ids.0 {
        let old = view.find(id)?;
        if old_records.iter().all(|known| known.record.id() != old.record.id()) {
            old_records.push(old);
        }
    }
    if old_records.is_empty() {
        return Err(Error::invalid("no id was given").with_hint("name the record to change"));
    }
    Ok(old_records)
}

/// Returns the heads that point to the named records. Each must be live, or belong to a fact whose
/// live head is also named. In that case it may be forgotten, expired or absorbed.
fn named_heads(
    view: &View<'_>,
    live: &LiveFacts<'_>,
    old_records: &[LoadedRecord],
) -> Result<Vec<(FactId, ScopedHead)>> {
    let mut heads = Vec::new();
    for old in old_records {
        let fact_heads =
            live.iter().filter_map(|(fact, fact_heads)| Some((*fact, fact_heads.at(old.slot)?)));
        let mut own: Vec<_> = fact_heads
            .filter(|(_, scoped)| scoped.head.seq == old.seq)
            .map(|(fact, scoped)| (fact, scoped.clone()))
            .collect();
        if own.is_empty() {
            return Err(no_longer_live(view, old)?);
        }
        own.arrange_by_key(|(fact, _)| *fact != old.record.fact());
        heads.extend(own);
    }
    Ok(heads)
}

fn heads_to_succeed(
    view: &View<'_>,
    live: &LiveFacts<'_>,
    named: &[(FactId, ScopedHead)],
    target: ViewIndex,
) -> Result<Vec<(FactId, ScopedHead)>> {
    let scope_of = |slot: ViewIndex| &view.places[slot].scope;
    let scope = scope_of(target);
    let mut heads = named.to_vec();
    for (fact, old) in named {
        // A head may be superseded in any scope that one of its fact's named heads allows.
        if !named
            .iter()
            .any(|(other, scoped)| other == fact && scope.is_at_or_below(scope_of(scoped.slot)))
        {
            access::check_correction(scope_of(old.slot), scope)?;
        }
        if let Some(there) = live[fact]
            .at(target)
            .filter(|_| !heads.iter().any(|(known, scoped)| known == fact && scoped.slot == target))
        {
            if !matches!(there.head.state, HeadState::Absorbed(_)) {
                let overlay = view.load_head(there)?.record;
                let message = format!(
                    "the {} scope already has record {} for this fact",
                    scope.kind(),
                    overlay.id().short()
                );
                return Err(Error::conflict(message)
                    .with_hint("supersede that one too, or withdraw it")
                    .with_current(overlay));
            }
            heads.push((*fact, there.clone()));
        }
    }
    Ok(heads)
}

pub(in crate::ledger) fn no_longer_live(view: &View<'_>, stale: &LoadedRecord) -> Result<Error> {
    let record = &stale.record;
    let own = stale
        .fact_heads
        .at(stale.slot)
        .filter(|scoped| !matches!(scoped.head.state, HeadState::Absorbed(_)));
    let current = match own {
        Some(scoped) => view.load_head(scoped)?.record,
        None => view.successor(record.fact())?.map_or_else(|| record.clone(), |found| found.record),
    };
    let next_step = match current.status() {
        Status::Live | Status::Overlaid => {
            format!("read its current version, {}, and change that", current.id().short())
        }
        _ => "remember the fact anew if it holds again".to_owned(),
    };
    Ok(Error::conflict(format!("record {} is {}", record.id().short(), record.status()))
        .with_hint(next_step)
        .with_current(current))
}

fn withdraw(view: &View<'_>, id: &Id) -> Result<Planned> {
    let found = view.find(id)?;
    let Some(scoped) = found.scoped_head() else {
        return Err(no_longer_live(view, &found)?);
    };
    let absorbed = view.fact_heads(scoped.head.absorbed.iter().copied())?;
    let mut heads =
        absorbed.values().filter_map(|fact_heads| fact_heads.at(scoped.slot)).chain([scoped]);
    if heads.all(|scoped| !view.is_overlay(&scoped.head)) {
        return Err(Error::invalid(format!(
            "record {} overlays nothing, so it cannot be withdrawn",
            found.record.id().short()
        ))
        .with_hint("forget it instead"));
    }
    let mut plan = Plan::default();
    plan.withdraw(view, found.record.fact(), scoped)?;
    Ok(Planned { plan, ..Planned::nothing(&found) })
}
