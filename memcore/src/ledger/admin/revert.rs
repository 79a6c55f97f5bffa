//! Reverts changes by writing the earlier state again. History keeps the change and its revert.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Serialize;

use super::audit::LogFilter;
use super::scopes;
use crate::ledger::grants::GrantRow;
use crate::ledger::plan::correct::no_longer_live;
use crate::ledger::plan::{Plan, Step, Write};
use crate::ledger::read::fact_heads::ScopedHead;
use crate::ledger::review::{decisions, proposals};
use crate::ledger::rows::log::{self, Action, Decision};
use crate::ledger::rows::tables::{self, Head, HeadState};
use crate::ledger::write::gate;
use crate::ledger::{Actor, Check, Commit, Place, Seed, Seq, View, ViewIndex, dismissals};
use crate::model::{
    Arrange, Author, Caller, ConcernId, Digest, Error, FactId, Fields, Id, Origin, Record, Result,
    limits,
};
use crate::policy::access::{self, ScopeEffect};

/// What a revert did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RevertReport {
    /// The records that were reverted.
    pub reverted: Vec<Record>,
    /// The records written in their place: earlier text, or forgettings.
    pub written: Vec<Record>,
    /// Current records to look at by hand: someone else has built on what should be undone, or the
    /// earlier version has been erased or has lost its path.
    pub kept: Vec<Record>,
    /// How many proposals, checks, dismissals and grants were reverted.
    pub others: usize,
}

/// The log entries of one scope that are to be undone.
struct Undo {
    place: Place,
    entries: BTreeSet<Seq>,
    facts: BTreeSet<FactId>,
}

/// A head, with the hash of its text if it has any.
type HeadAndText = (Head, Option<Digest>);

/// Undoes the change that wrote or withdrew this record. A promotion goes back where it came from.
/// For a concern's id, undoes its dismissals.
pub(crate) fn revert(commit: &mut Commit<'_>, id: &Id) -> Result<RevertReport> {
    let all = scopes::everywhere(&commit.rows)?;
    if ConcernId::parse(id).is_ok() {
        let mut others = 0;
        for place in &all.places {
            others += usize::from(dismissals::revert(commit, place, id.to_string(), |_| true)?);
        }
        return Ok(RevertReport { others, ..RevertReport::default() });
    }
    let view = commit.view(&all.places)?;
    let found = view.find(id)?;
    let Some(own) = found
        .fact_heads
        .all
        .iter()
        .find(|scoped| scoped.slot == found.slot && scoped.head.seq == found.seq)
    else {
        return Err(no_longer_live(&view, &found)?);
    };
    let (own_entry, is_own_plain) = entry_of(&view, own)?;
    let mut undos = Vec::new();
    for scoped in found.fact_heads.all.iter().filter(|scoped| scoped.head.since == own.head.since) {
        // A transaction may hold several changes. If one entry is a plain write, the only other
        // entry in the same change is the withdrawal of the record that it moved.
        let (entry, is_plain) = entry_of(&view, scoped)?;
        let is_part = entry.commit == own_entry.commit
            && (!is_plain || was_withdrawn_for(&view, own, scoped))
            && (!is_own_plain || was_withdrawn_for(&view, scoped, own));
        if scoped.slot != own.slot && !is_part {
            continue;
        }
        if matches!(entry.action, Action::Erased { .. }) {
            return Err(Error::invalid(format!(
                "record {id} has been erased, which cannot be undone"
            )));
        }
        undos.push(Undo {
            place: all.places[scoped.slot].clone(),
            entries: BTreeSet::from([scoped.head.entry]),
            facts: entry.action.facts().into_iter().collect(),
        });
    }
    let mut report = RevertReport::default();
    undos.iter().try_for_each(|undo| undo.records(commit, &mut report))?;
    match report.kept.into_iter().next() {
        Some(kept) => Err(Error::conflict(format!(
            "record {} stays, since what came before it has been erased or has lost its path",
            kept.id().short()
        ))
        .with_hint("correct it by hand")
        .with_current(kept)),
        None => Ok(RevertReport { kept: Vec::new(), ..report }),
    }
}

/// Returns the log entry that made this head, and whether it is a write other than a revert.
fn entry_of(view: &View<'_>, scoped: &ScopedHead) -> Result<(log::Entry, bool)> {
    let place = &view.places[scoped.slot];
    let link: log::Link = view
        .rows()
        .load(place.partition.log_key(scoped.head.entry))?
        .ok_or_else(|| tables::missing("a log entry"))?;
    let is_plain = matches!(link.entry.action, Action::Wrote { .. })
        && tables::load_row(view.rows(), place, scoped.head.seq)?.header.origin != Origin::Reverted;
    Ok((link.entry, is_plain))
}

/// Returns true if writing `new` could have caused the withdrawal of `old`.
fn was_withdrawn_for(view: &View<'_>, old: &ScopedHead, new: &ScopedHead) -> bool {
    !old.head.is_present()
        && access::scope_effect(&view.places[old.slot].scope, &view.places[new.slot].scope)
            == ScopeEffect::Widens
        && old.head.bases.iter().all(|base| base.id != new.head.id)
}

/// Undoes everything that one agent did that matches the filter.
pub(crate) fn revert_all(commit: &mut Commit<'_>, filter: &LogFilter) -> Result<RevertReport> {
    let is_paged = filter.limit.is_some() || filter.order.is_some() || filter.after.is_some();
    if filter.agent.is_none() || is_paged {
        return Err(Error::invalid("a revert undoes one agent's writes in a period")
            .with_hint("name the agent, and no limit, order or `after`"));
    }
    // Narrower scopes come first, so the agent's facts are collected before any promotion of them
    // is reached.
    let mut report = RevertReport::default();
    let mut authored = BTreeSet::<FactId>::new();
    for place in filter.places(&commit.rows)? {
        let mut undo = Undo { place, entries: BTreeSet::new(), facts: BTreeSet::new() };
        let mut grants = Vec::new();
        let mut dismissed = Vec::new();
        let mut proposed = BTreeSet::new();
        log::for_each(&commit.rows, undo.place.partition, |seq, link| {
            tables::read_ahead(&commit.rows, undo.place.partition, seq);
            let written = matches!(link.entry.action, Action::Wrote { .. })
                .then(|| tables::load_row(&commit.rows, &undo.place, seq))
                .transpose()?;
            let is_theirs = written.is_some_and(|row| {
                // The scope that it came from may have been dropped with its log. The time at which
                // the record was learned then tells whether it was written in the period.
                let learned = row.body.and_then(|body| body.fields.at).unwrap_or(link.entry.time);
                matches!(row.header.origin, Origin::Promoted(_))
                    && filter.admits_author(&row.header.author)
                    && (filter.admits_time(learned)
                        || link.entry.action.facts().iter().any(|fact| authored.contains(fact)))
            });
            match link.entry.action {
                _ if !filter.admits(&link.entry) && !is_theirs => {}
                Action::Granted { grant, .. } => grants.push(grant),
                Action::Dismissed { dismissal } => dismissed.push((seq, dismissal.concern)),
                Action::Proposed { proposal, .. } => _ = proposed.insert(proposal),
                action if action.changes_records() => {
                    undo.entries.insert(seq);
                    undo.facts.extend(action.facts());
                }
                _ => {}
            }
            Ok(())
        })?;
        authored.extend(&undo.facts);
        undo.records(commit, &mut report)?;

        let place = &undo.place;
        let operator = &Author::operator();
        let mut others = Vec::new();
        for &fact in &undo.facts {
            let check: Option<Check> =
                commit.rows.reader().load(place.partition.check_key(&fact))?;
            others.extend(
                check
                    .filter(|check| undo.entries.contains(&check.entry))
                    .map(|_| Action::Unchecked { fact }),
            );
        }
        for grant in grants {
            others.extend(
                commit
                    .rows
                    .reader()
                    .load::<GrantRow>(place.partition.grant_key(&grant))?
                    .map(|_| Action::Revoked { grant }),
            );
        }
        report.others += others.len();
        others
            .into_iter()
            .try_for_each(|action| commit.append(place, operator, action).map(drop))?;
        for (seq, concern) in dismissed {
            let is_theirs = |entry| entry == seq;
            report.others += usize::from(dismissals::revert(commit, place, concern, is_theirs)?);
        }
        for pending in proposals::pending_in(&commit.rows, place.partition)?
            .iter()
            .filter(|pending| proposed.contains(&pending.id))
        {
            decisions::close(commit, operator, pending, Decision::Rejected, None)?;
            report.others += 1;
        }
    }
    Ok(report)
}

/// Returns the range of log entries during which the text to be restored was current. Returns
/// `None` if no text is restored, or if the text never changed.
fn restored_text_range(kept: &[HeadAndText], undone: &[HeadAndText]) -> Option<Range<Seq>> {
    let text = Some(kept.last()?.1?);
    let (first, _) = kept.iter().rev().take_while(|(_, same)| *same == text).last()?;
    undone.iter().any(|(_, other)| *other != text).then(|| first.entry..undone[0].0.entry)
}

impl Undo {
    /// Returns the heads without earlier reverts and the heads that those undid, so that restored
    /// text is attributed to its first author.
    fn still_in_effect(&self, view: &View<'_>, heads: Vec<Head>) -> Result<Vec<HeadAndText>> {
        let rows = tables::load_rows(
            view.rows(),
            &heads.iter().map(|head| (&self.place, head.seq)).collect::<Vec<_>>(),
        )?;
        let mut kept: Vec<HeadAndText> = Vec::new();
        let mut kept_fields: Vec<Option<Fields>> = Vec::new();
        for (head, row) in heads.into_iter().zip(rows) {
            let body = row.body.filter(|_| head.state == HeadState::Stated);
            let text = body.as_ref().map(|body| body.text_hash);
            // A revert fills in the time, which may have been left to the commit.
            let fields = body.map(|body| Fields { at: None, ..body.fields });
            if row.header.origin == Origin::Reverted
                && head.entry == head.seq
                && !self.entries.contains(&head.entry)
            {
                // What it undid may have had the same text, with other bases or fields.
                let with_text = (0..kept.len()).filter(|at| kept[*at].1 == text);
                let restored = with_text
                    .max_by_key(|at| (kept[*at].0.bases == head.bases, kept_fields[*at] == fields));
                kept.truncate(restored.map_or(0, |at| at + 1));
                kept_fields.truncate(kept.len());
            } else {
                kept.push((head, text));
                kept_fields.push(fields);
            }
        }
        Ok(kept)
    }

    /// Returns each fact's checks that are not being undone, oldest first, each with a flag that is
    /// true for a dispute.
    fn checks(&self, view: &View<'_>) -> Result<BTreeMap<FactId, Vec<(Seq, bool)>>> {
        let mut checks = BTreeMap::<_, Vec<_>>::new();
        log::for_each(view.rows(), self.place.partition, |seq, link| {
            let (fact, is_dispute) = match link.entry.action {
                Action::Checked { fact, holds, .. } => (fact, !holds),
                Action::Unchecked { fact } => (fact, false),
                _ => return Ok(()),
            };
            if self.facts.contains(&fact) && !self.entries.contains(&seq) {
                checks.entry(fact).or_default().push((seq, is_dispute));
            }
            Ok(())
        })?;
        Ok(checks)
    }

    /// Restores each fact to its last head that was not made by an undone entry.
    fn records(&self, commit: &mut Commit<'_>, report: &mut RevertReport) -> Result<()> {
        let operator = Actor::new(
            Caller::across(Author::operator(), [self.place.scope.clone()]),
            limits::TEXT_BYTES_CEILING,
        );
        let mut seed = commit.draw_seed();
        let view = commit.view(&operator.places)?;
        let mut steps: Vec<(Step, Record, Option<Seq>)> = Vec::new();
        // Loading the checks reads the whole log, so it is put off until a fact needs them.
        let mut checks = None;
        for &fact in &self.facts {
            let ever: Vec<_> = view.head_history(fact)?.into_iter().map(|(_, head)| head).collect();
            let Some(current) = ever.last().cloned() else { continue };
            let mut heads = self.still_in_effect(&view, ever)?;
            let record = view.load_one((ViewIndex::FIRST, current.seq))?;
            let kept = heads
                .iter()
                .rposition(|(head, _)| !self.entries.contains(&head.entry))
                .map_or(0, |last| last + 1);
            let undone = heads.split_off(kept);
            if undone.is_empty() {
                let is_built_on = record.is_current()
                    && heads.iter().any(|(head, _)| self.entries.contains(&head.entry));
                report.kept.extend(is_built_on.then_some(record.record));
                continue;
            }
            // A change of text ends a dispute, so undoing that change must bring the dispute back.
            let mut disputed = false;
            if let Some(stood) = restored_text_range(&heads, &undone) {
                let checks = match &checks {
                    Some(checks) => checks,
                    None => checks.insert(self.checks(&view)?),
                };
                let last =
                    checks.get(&fact).into_iter().flatten().rfind(|(seq, _)| stood.contains(seq));
                disputed = last.is_some_and(|(_, is_dispute)| *is_dispute);
            }
            let before = heads.pop().map(|(head, _)| head);
            let earlier = before
                .iter()
                .filter(|head| head.state == HeadState::Stated)
                .map(|head| tables::load_row(view.rows(), &self.place, head.seq))
                .next();
            if earlier.transpose()?.is_some_and(|row| row.body.is_none()) {
                report.kept.push(record.record);
                continue;
            }
            let stood = before.as_ref().filter(|head| head.is_present()).map(|head| head.entry);
            steps.extend(
                restore_step(&view, fact, current, before, disputed, &mut seed)?
                    .map(|step| (step, record.record, stood)),
            );
        }
        // If two restored records need the same path, the one that held it later gets it.
        steps.arrange_by_key(|(.., stood)| std::cmp::Reverse(*stood));

        let plan = loop {
            let plan = Plan {
                expects: Vec::new(),
                steps: steps.iter().map(|(step, ..)| step.clone()).collect(),
            };
            let path_conflicts = plan.path_conflicts(&view)?;
            if path_conflicts.is_empty() {
                let Some(duplicate_path) = plan.duplicate_path() else { break plan };
                report.kept.extend(
                    steps
                        .extract_if(.., |(step, ..)| step.facts() == [duplicate_path.fact])
                        .map(|(_, record, _)| record),
                );
            }
            steps.retain(|(step, ..)| {
                path_conflicts.iter().all(|(write, _)| step.facts() != [write.fact])
            });
            report.kept.extend(path_conflicts.into_iter().map(|(_, found)| found.record));
        };

        report.reverted.extend(steps.into_iter().map(|(_, record, _)| record));
        // The wider scopes are in view because their policies on secrets reach this one.
        let scope = &self.place.scope;
        let mut governing = Caller::new(scope.identity())?.view;
        governing.retain(|wider| scope.is_within(wider));
        let operator =
            Actor::new(Caller::across(Author::operator(), governing), operator.max_text_bytes);
        report.written.extend(gate::admit(commit, &operator, plan)?);
        Ok(())
    }
}

/// Returns the step that takes a fact from `current` back to `before`, if they differ.
fn restore_step(
    view: &View<'_>,
    fact: FactId,
    current: Head,
    before: Option<Head>,
    disputed: bool,
    seed: &mut Seed,
) -> Result<Option<Step>> {
    let place = &view.places[ViewIndex::FIRST];
    let was_withdrawn = before.as_ref().is_some_and(|head| !head.is_present());
    let before = before.filter(Head::is_present);
    let earlier = before
        .as_ref()
        .filter(|head| head.state == HeadState::Stated)
        .map(|head| tables::load_version(view.rows(), place, head.seq))
        .transpose()?;
    let content = earlier.as_ref().and_then(|earlier| earlier.content_as_learned());
    let is_live = view.is_live(&ScopedHead { slot: ViewIndex::FIRST, head: current.clone() });
    let record = tables::load_row(view.rows(), place, current.seq)?;
    // A promoted record, an overlay or one that undid a withdrawal is withdrawn, not forgotten. A
    // forgetting would stay as the fact's head here, and keep affecting the fact in other scopes.
    let is_promoted = matches!(record.header.origin, Origin::Promoted(_));
    if before.is_none() && (was_withdrawn || is_promoted || !current.bases.is_empty()) {
        return Ok(current.is_present().then(|| Step::Withdraw {
            scope: place.scope.clone(),
            record: current.id,
            facts: vec![fact],
        }));
    }
    if content.is_none() && !is_live && (current.is_present() || before.is_none()) {
        return Ok(None);
    }
    let mut write = Write {
        origin: Origin::Reverted,
        disputed,
        untrusted: earlier.is_some_and(|earlier| earlier.header.untrusted),
        supersedes: vec![current.id],
        ..Write::new(&place.scope, fact, &Author::operator(), seed.next(), content)
    };
    write.claim(fact).bases = before.map(|head| head.bases).unwrap_or_default();
    Ok(Some(Step::Write(write)))
}
