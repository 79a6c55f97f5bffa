//! Plans for moving records to a scope that more people see.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::correct::no_longer_live;
use super::verb::{Inputs, Planned, Verb};
use super::{Plan, Write};
use crate::ledger::read::fact_heads::{self, FactHeads, ScopedHead};
use crate::ledger::read::view::{Address, LoadedRecord};
use crate::ledger::rows::tables::{HeadState, RecordRow};
use crate::ledger::{Actor, Seed, View, ViewIndex};
use crate::model::{
    Clash, ClashReason, Error, ErrorKind, FactId, Id, Origin, RecordId, RecordPath, Resolution,
    Result, ScopeKind, Status, quoted,
};
use crate::policy::access::{self, ScopeEffect};

/// Where to promote a record to, and how to resolve any clashes. A [`ScopeKind`] converts to one.
#[derive(Clone, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Promotion {
    pub(crate) to: ScopeKind,
    pub(crate) path: Option<String>,
    #[serde(default)]
    pub(crate) resolve: BTreeMap<Id, Resolution>,
}

impl Promotion {
    /// Creates a promotion to this scope.
    pub fn to(scope: ScopeKind) -> Self {
        Self { to: scope, path: None, resolve: BTreeMap::new() }
    }

    /// Sets the record's path in the target scope. By default it keeps its path.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Resolves the [`Clash`] with this id.
    pub fn resolve(mut self, clash: impl Into<Id>, resolution: Resolution) -> Self {
        self.resolve.insert(clash.into(), resolution);
        self
    }
}

impl From<ScopeKind> for Promotion {
    fn from(scope: ScopeKind) -> Self {
        Self::to(scope)
    }
}

/// Moves a record to a scope that more people see.
pub(crate) struct Promote(pub(crate) Id, pub(crate) Promotion);

impl Verb for Promote {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        promote(view, actor, &mut inputs.seed, &self.0, &self.1)
    }

    fn ids(&self) -> &[Id] {
        std::slice::from_ref(&self.0)
    }
}

fn promote(
    view: &View<'_>,
    actor: &Actor,
    seed: &mut Seed,
    id: &Id,
    promotion: &Promotion,
) -> Result<Planned> {
    let source = view.find(id)?;
    // A forgetting that overlays a record can be promoted like any other change.
    let is_forgetting = source.record.status() == Status::Forgotten
        && source.scoped_head().is_some_and(|scoped| view.is_overlay(&scoped.head));
    if !source.is_current() && !is_forgetting {
        return Err(no_longer_live(view, &source)?);
    }
    let target = actor.slot(promotion.to)?;
    access::check_promotion(source.record.scope(), &view.places[target].scope)?;
    let path = promotion.path.as_deref().map(RecordPath::parse).transpose()?;
    let planner = MovePlanner::new(view, target, &promotion.resolve)?;
    let mut moves = vec![planner.prepare(source, path, seed)?];
    let (plan, clashes) = planner.settle(&mut moves)?;
    if !clashes.is_empty() {
        return Err(clash_error(clashes));
    }
    Ok(Planned {
        subject: Some(moves[0].yields_to.unwrap_or((moves[0].source.slot, moves[0].source.seq))),
        ..plan.into()
    })
}

/// Returns true if every version of the fact since it came into the record's scope is a minor edit.
/// Moving the last of them is then one too.
fn has_only_minor_edits(view: &View<'_>, source: &LoadedRecord) -> Result<bool> {
    if !source.record.version.fields().is_some_and(|fields| fields.minor.0) {
        return Ok(false);
    }
    let heads = view.head_history(source.record.fact())?.into_iter().rev();
    let own = heads.filter(|(slot, _)| *slot == source.slot);
    let own = own.take_while(|(_, head)| head.is_present()).map(|(slot, head)| (slot, head.seq));
    let labels = view.labels(&own.collect::<Vec<_>>())?;
    Ok(labels.iter().all(|label| label.as_ref().is_some_and(|(fields, _)| fields.minor.0)))
}

pub(in crate::ledger) fn clash_error(clashes: Vec<Clash>) -> Error {
    const MAX_LISTED: usize = 5;
    let describe = |clash: &Clash| {
        let path = if clash.ours.has_content() { clash.ours.path() } else { clash.theirs.path() };
        let how = match clash.reason {
            ClashReason::Divergent => "diverges from",
            ClashReason::PathTaken => "needs the path of",
        };
        format!("{} {how} record {}", quoted(path), clash.id.short())
    };
    let mut listed: Vec<_> = clashes.iter().take(MAX_LISTED).map(describe).collect();
    listed.extend(
        (clashes.len() > MAX_LISTED).then(|| format!("and {} more", clashes.len() - MAX_LISTED)),
    );
    Error::conflict(format!("nothing was moved: {}", listed.join(", ")))
        .with_hint("resolve each of those ids as `ours`, to replace it, or `theirs`, to keep it")
        .with_clashes(clashes)
}

/// The planned move of one record to the target scope.
pub(in crate::ledger) struct Move {
    pub(in crate::ledger) source: LoadedRecord,
    pub(in crate::ledger) write: Write,
    /// The heads that the write supersedes, starting with the source's own.
    pub(in crate::ledger) old_heads: Vec<(FactId, ScopedHead)>,
    /// The record that is kept instead of the source. If it is set, the source is only withdrawn.
    pub(in crate::ledger) yields_to: Option<Address>,
    clashes: Vec<Clash>,
}

pub(in crate::ledger) struct MovePlanner<'a> {
    view: &'a View<'a>,
    target: ViewIndex,
    resolve: BTreeMap<RecordId, Resolution>,
}

impl<'a> MovePlanner<'a> {
    /// Creates a planner for moves to `target`. A resolution may use any id that finds its record,
    /// such as a prefix. One whose id finds nothing is ignored.
    pub(in crate::ledger) fn new(
        view: &'a View<'a>,
        target: ViewIndex,
        given: &BTreeMap<Id, Resolution>,
    ) -> Result<Self> {
        let mut resolve = BTreeMap::new();
        for (id, resolution) in given {
            match view.find(id) {
                Err(unknown) if unknown.kind() == ErrorKind::NotFound => {}
                found => _ = resolve.insert(found?.record.id(), *resolution),
            }
        }
        Ok(Self { view, target, resolve })
    }

    pub(in crate::ledger) fn prepare(
        &self,
        source: LoadedRecord,
        path: Option<RecordPath>,
        seed: &mut Seed,
    ) -> Result<Move> {
        let view = self.view;
        let record = source.record.clone();
        let own = source
            .scoped_head()
            .ok_or_else(|| Error::corrupt("a current record is not its fact's head"))?
            .clone();
        let mut content = record.version.content_as_learned();
        if let Some(content) = &mut content {
            content.fields.minor.0 = has_only_minor_edits(view, &source)?;
        }
        let write = Write {
            untrusted: record.untrusted(),
            disputed: view.checks(&[&source])?.into_iter().flatten().any(|(check, _)| !check.holds),
            origin: Origin::Promoted(record.scope().kind()),
            ..Write::new(
                &view.places[self.target].scope,
                record.fact(),
                record.author(),
                seed.next(),
                content,
            )
        };
        let fact_heads = source.fact_heads.clone();
        let mut moving = Move {
            source,
            write,
            old_heads: vec![(record.fact(), own.clone())],
            yields_to: None,
            clashes: Vec::new(),
        };

        self.collect_heads(&mut moving, record.fact(), &own, &fact_heads)?;
        for (fact, fact_heads) in view.fact_heads(own.head.absorbed.iter().copied())? {
            if let Some(absorbed) = fact_heads.at(own.slot).filter(|scoped| !view.is_live(scoped)) {
                self.collect_heads(&mut moving, fact, absorbed, &fact_heads)?;
            }
        }
        if let (Some(content), Some(path)) = (&mut moving.write.content, path) {
            content.fields.path = path;
        }
        Ok(moving)
    }

    /// Collects the heads of one fact that the source overlays, and those that it clashes with.
    fn collect_heads(
        &self,
        moving: &mut Move,
        fact: FactId,
        own: &ScopedHead,
        fact_heads: &FactHeads,
    ) -> Result<()> {
        let view = self.view;
        let from = &view.places[own.slot].scope;
        let to = &view.places[self.target].scope;
        let mut others: Vec<_> = fact_heads
            .all
            .iter()
            .filter(|scoped| scoped.head.is_present() && scoped.slot != own.slot)
            .collect();
        // Overlays on the source belong to their owners. They are left alone, and still hide the
        // record after the move.
        others.retain(|scoped| {
            scoped.slot == self.target || !view.places[scoped.slot].scope.is_narrower_than(from)
        });
        for other in others {
            let place = &view.places[other.slot];
            let is_base = own.head.bases.iter().any(|base| base.partition == place.partition);
            if is_base && access::scope_effect(&place.scope, to) == ScopeEffect::Unrelated {
                let kind = place.scope.kind();
                return Err(Error::invalid(format!(
                    "the record overlays one in the {kind} scope, which would stay beside it"
                ))
                .with_hint(format!("promote it to the {kind} scope instead")));
            }
            if fact_heads::covers(view, own, other)? {
                self.keep_their_changes(moving, fact, own, other)?;
            } else {
                let is_unrelated =
                    other.slot != self.target && !is_base && !fact_heads.shows(other.slot);
                if is_unrelated
                    || !(fact_heads::agree(view, own, other)?
                        || self.wins(moving, ClashReason::Divergent, view.load_head(other)?)?)
                {
                    continue;
                }
            }
            moving.old_heads.push((fact, other.clone()));
        }
        Ok(())
    }

    /// Keeps changes made to the base since the overlay was written. For example, if the base was
    /// renamed and the overlay did not change the path, the promoted record takes the new path.
    fn keep_their_changes(
        &self,
        moving: &mut Move,
        fact: FactId,
        own: &ScopedHead,
        base: &ScopedHead,
    ) -> Result<()> {
        let partition = self.view.places[base.slot].partition;
        let known = own
            .head
            .bases
            .iter()
            .find(|known| known.partition == partition && known.id != base.head.id);
        let (Some(known), Some(content), true) =
            (known, &mut moving.write.content, fact == moving.write.fact)
        else {
            return Ok(());
        };
        let rows = self.view.rows().load_many::<RecordRow>(&[
            partition.record_key(known.seq),
            partition.record_key(base.head.seq),
        ])?;
        let [Some(RecordRow { body: Some(then), .. }), Some(RecordRow { body: Some(now), .. })] =
            &rows[..]
        else {
            return Ok(());
        };
        macro_rules! follow {
            ($($field:ident),*) => {$(
                if content.fields.$field == then.fields.$field {
                    content.fields.$field.clone_from(&now.fields.$field);
                }
            )*};
        }
        follow!(path, kind, triggers, situations, pinned, metadata, inherited);
        if moving
            .source
            .record
            .version
            .body
            .as_ref()
            .is_some_and(|body| body.text_hash == then.text_hash)
        {
            if content.fields.evidence == then.fields.evidence {
                content.fields.citations.clone_from(&now.fields.citations);
            }
            follow!(summary, evidence, expires, recheck_after, valid);
        }
        Ok(())
    }

    /// Returns true if the caller resolved this clash in favour of the source. Otherwise marks the
    /// source as yielding to `theirs`, or records the clash as unresolved.
    fn wins(&self, moving: &mut Move, reason: ClashReason, theirs: LoadedRecord) -> Result<bool> {
        let id = theirs.record.id();
        match self.resolve.get(&id) {
            Some(Resolution::Ours) => return Ok(true),
            Some(Resolution::Theirs) => moving.yields_to = Some((theirs.slot, theirs.seq)),
            None => moving.clashes.push(Clash {
                id,
                reason,
                ours: moving.source.record.clone(),
                theirs: theirs.record,
            }),
        }
        Ok(false)
    }

    /// Plans the moves together, since one may free the path that another needs.
    pub(in crate::ledger) fn settle(&self, moves: &mut [Move]) -> Result<(Plan, Vec<Clash>)> {
        let positions: BTreeMap<FactId, usize> =
            moves.iter().enumerate().map(|(index, moving)| (moving.write.fact, index)).collect();
        loop {
            let plan = self.plan(moves)?;
            let mut changed = false;
            for (write, theirs) in plan.path_conflicts(self.view)? {
                let moving = &mut moves[positions[&write.fact]];
                if moving.clashes.iter().all(|clash| clash.id != theirs.record.id()) {
                    changed = true;
                    self.resolve_path_clash(moving, theirs)?;
                }
            }
            if !changed {
                let open = moves
                    .iter()
                    .filter(|moving| moving.yields_to.is_none())
                    .flat_map(|moving| moving.clashes.clone());
                return Ok((plan, open.collect()));
            }
        }
    }

    fn resolve_path_clash(&self, moving: &mut Move, theirs: LoadedRecord) -> Result<()> {
        let is_same = moving.source.record.text() == theirs.record.text()
            && moving.write.path().is_some_and(|path| path.as_str() == theirs.record.path());
        let old = theirs.scoped_head().map(|scoped| (theirs.record.fact(), scoped.clone()));
        if is_same && moving.old_heads.len() == 1 {
            moving.yields_to = Some((theirs.slot, theirs.seq));
        } else if is_same || self.wins(moving, ClashReason::PathTaken, theirs)? {
            moving.old_heads.push(
                old.ok_or_else(|| Error::corrupt("a path leads to a record that is not current"))?,
            );
        }
        Ok(())
    }

    fn plan(&self, moves: &[Move]) -> Result<Plan> {
        let mut plan = Plan::default();
        for moving in moves {
            let (fact, own) = &moving.old_heads[0];
            let is_not_live = own.head.state != HeadState::Stated || !self.view.is_live(own);
            let may_hide_more = self.view.places[self.target].scope.workspace().is_some()
                && own.head.bases.iter().any(|base| self.view.is_in_another_fleet(base));
            let nothing_to_end = moving.clashes.is_empty()
                && !may_hide_more
                && !moving.old_heads[1..].iter().any(|(_, scoped)| self.view.is_live(scoped));
            if moving.yields_to.is_some() || (is_not_live && nothing_to_end) {
                plan.withdraw(self.view, *fact, own)?;
            } else {
                plan.succeed(self.view, moving.write.clone(), &moving.old_heads)?;
            }
        }
        Ok(plan)
    }
}
