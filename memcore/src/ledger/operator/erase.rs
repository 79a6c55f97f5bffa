//! Removing content for good. Ids and logs stay verifiable.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{rebuild, scopes};
use crate::ledger::log::{self, Action, Decision};
use crate::ledger::plan::Write;
use crate::ledger::sides::Side;
use crate::ledger::tables::{self, Head, RecordRow, Seq, Standing};
use crate::ledger::{Address, Commit, Place, View, proposals};
use crate::model::{Author, Digest, FactId, Id, Origin, RecordId, Result, Scope, ScopeKind, Timestamp, When};
use crate::storage::{Reader, Table, decode_rows};

/// What an erasure removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EraseReport {
    /// The versions and proposals that lost their content.
    pub records: Vec<RecordId>,
    /// The scopes that they were in.
    pub scopes: Vec<Scope>,
    /// Records and proposals of other facts that have the very same text. Erase them too if the text must go.
    pub same_text: Vec<RecordId>,
}

/// What to collect.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gc {
    pub(crate) dry_run: bool,
    idle: Option<When>,
    old_text: Option<When>,
}

impl Gc {
    const IDLE: Duration = Duration::from_secs(30 * 86_400);

    /// Drops the sessions that have had no write for 30 days.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only reports what would go.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Drops the sessions that have had no write for this long, or since this time.
    pub fn idle(mut self, since: impl Into<When>) -> Self {
        self.idle = Some(since.into());
        self
    }

    /// Also erases the content of versions that were replaced this long ago, or before this time.
    /// Imported versions are kept, since they are how a stale file is recognised.
    pub fn old_text(mut self, before: impl Into<When>) -> Self {
        self.old_text = Some(before.into());
        self
    }
}

/// What was collected, or would be.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GcReport {
    /// The sessions dropped.
    pub sessions: Vec<Scope>,
    /// The old versions that lost their content.
    pub versions: Vec<RecordId>,
}

/// How far the erasure of a fact reaches: to the facts that absorbed it, whose text may repeat it,
/// and to those that it absorbed, unless they still stand somewhere.
#[derive(Default)]
struct Extent {
    facts: BTreeSet<FactId>,
    addresses: BTreeSet<Address>,
    /// The facts that are spared, where an erased overlay would go on hiding them.
    uncovered: Vec<(usize, RecordId, FactId)>,
}

impl Extent {
    fn of(view: &View<'_>, fact: FactId) -> Result<Self> {
        let (mut extent, mut unread, mut spared) = (Self::default(), vec![fact], BTreeSet::new());
        while let Some(fact) = unread.pop() {
            if !extent.facts.insert(fact) {
                continue;
            }
            let mut absorbed = BTreeSet::new();
            for (slot, head) in view.heads_ever(fact)? {
                extent.addresses.insert((slot, head.seq));
                absorbed.extend(head.absorbed);
                if let Standing::Absorbed(into) = head.standing {
                    unread.push(into);
                }
            }
            for (other, sides) in view.sides(absorbed)? {
                if sides.all.iter().any(|side| side.head.standing == Standing::Stated) {
                    spared.insert(other);
                } else if view.was_absorbed(other)? {
                    unread.push(other);
                }
            }
        }
        for (other, sides) in view.sides(spared.difference(&extent.facts).copied())? {
            let is_covered =
                |side: &&Side| matches!(side.head.standing, Standing::Absorbed(into) if extent.facts.contains(&into));
            extent.uncovered.extend(sides.all.iter().filter(is_covered).map(|side| (side.slot, side.head.id, other)));
        }
        Ok(extent)
    }
}

pub(crate) fn erase(commit: &mut Commit<'_>, id: &Id) -> Result<EraseReport> {
    let (all, operator) = (scopes::everywhere(&commit.rows)?, Author::operator());
    let view = commit.view(&all.places)?;
    let Extent { facts, addresses, uncovered } =
        Extent::of(&view, proposals::get_or_proposed(&view, &operator, id)?.fact())?;
    let mut versions = vec![BTreeSet::new(); all.places.len()];
    for (slot, seq) in addresses {
        versions[slot].insert(seq);
    }

    for (slot, record, fact) in uncovered {
        commit.append(&all.places[slot], &operator, Action::Withdrew { record, facts: vec![fact] }, None)?;
    }

    let (mut report, mut texts) = (EraseReport::default(), BTreeSet::new());
    for (place, versions) in all.places.iter().zip(versions) {
        let before = report.records.len();
        for pending in proposals::pending_in(&commit.rows, place.partition)? {
            if pending.plan.steps.iter().flat_map(|step| step.facts()).any(|fact| facts.contains(&fact)) {
                proposals::close(commit, &operator, &pending, Decision::Rejected, None)?;
                report.records.push(pending.id);
            }
        }
        if !versions.is_empty() || report.records.len() > before {
            delete_notes(commit, place, &facts)?;
        }
        let stripped = strip(commit, place, facts.iter().copied().collect(), versions)?;
        report.records.extend(stripped.iter().map(|(id, _)| id));
        texts.extend(stripped.into_iter().map(|(_, text)| text));
        report.scopes.extend((report.records.len() > before).then(|| place.scope.clone()));
    }
    for place in &all.places {
        let has_the_text = |write: &Write| {
            write.content.as_ref().is_some_and(|content| texts.contains(&Digest::of(content.text.as_bytes())))
        };
        let pending = proposals::pending_in(&commit.rows, place.partition)?.into_iter();
        report
            .same_text
            .extend(pending.filter(|pending| pending.plan.writes().any(has_the_text)).map(|pending| pending.id));
        let keys: Vec<_> = texts.iter().map(|text| place.partition.text_key(text)).collect();
        if commit.rows.get_many(&keys)?.iter().any(Option::is_some) {
            for_each_record(&commit.rows, place, |_, row| {
                report.same_text.extend(row.body.filter(|body| texts.contains(&body.text_hash)).map(|_| row.id))
            })?;
        }
    }
    Ok(report)
}

fn delete_notes(commit: &mut Commit<'_>, place: &Place, facts: &BTreeSet<FactId>) -> Result<()> {
    let mut keys = Vec::new();
    log::for_each(&commit.rows, place.partition, |seq, link| {
        keys.extend(
            link.entry.action.facts().iter().any(|fact| facts.contains(fact)).then(|| place.partition.note_key(seq)),
        );
        Ok(())
    })?;
    keys.into_iter().for_each(|key| commit.rows.delete(key));
    Ok(())
}

fn for_each_record(rows: &dyn Reader, place: &Place, mut visit: impl FnMut(Seq, RecordRow)) -> Result<()> {
    rows.for_each_page(place.partition.span(Table::Records, &[]), |page| {
        decode_rows(page)?
            .into_iter()
            .try_for_each(|(key, row)| key.tail().map(|seq| visit(Seq::from_be_bytes(seq), row)))
    })
}

/// Removes these versions' content and all that was derived from it, and ends `facts`. Gives the
/// id and text hash of each that had any.
fn strip(
    commit: &mut Commit<'_>,
    place: &Place,
    facts: Vec<FactId>,
    versions: BTreeSet<Seq>,
) -> Result<Vec<(RecordId, Digest)>> {
    let rows = tables::load_rows(&commit.rows, &versions.iter().map(|seq| (place, *seq)).collect::<Vec<_>>())?;
    let doomed: Vec<_> = versions.into_iter().zip(rows).filter(|(_, row)| row.body.is_some()).collect();
    if doomed.is_empty() {
        return Ok(Vec::new());
    }
    commit.append(
        place,
        &Author::operator(),
        Action::Erased { facts, records: doomed.iter().map(|(seq, _)| *seq).collect() },
        None,
    )?;
    let mut stripped = Vec::new();
    for (seq, mut row) in doomed {
        stripped.extend(row.body.take().map(|body| (row.id, body.text_hash)));
        commit.rows.put(place.partition.record_key(seq), &row);
    }
    let mut unused: BTreeSet<_> = stripped.iter().map(|(_, text)| *text).collect();
    for_each_record(&commit.rows, place, |_, row| _ = row.body.map(|body| unused.remove(&body.text_hash)))?;
    unused.iter().for_each(|text| commit.rows.delete(place.partition.text_key(text)));
    rebuild(&mut commit.rows, place)?;
    Ok(stripped)
}

/// A dry run stages nothing.
pub(crate) fn gc(commit: &mut Commit<'_>, options: &Gc) -> Result<GcReport> {
    let now = commit.time;
    let cutoff = |when| match when {
        When::At(time) => time,
        When::After(span) => now - span,
    };
    let mut report = GcReport::default();
    for place in scopes::places(&commit.rows)? {
        let state: Option<tables::State> = commit.rows.reader().load(place.partition.state_key())?;
        let is_idle =
            state.is_some_and(|state| state.committed < cutoff(options.idle.unwrap_or(When::After(Gc::IDLE))));
        if place.scope.kind() == ScopeKind::Session && is_idle {
            if !options.dry_run {
                commit.rows.delete_span(place.partition.all())?;
            }
            report.sessions.push(place.scope);
        } else if let Some(before) = options.old_text {
            let old = old_versions(&commit.rows, &place, cutoff(before))?;
            report.versions.extend(old.iter().map(|(_, id)| id));
            if !options.dry_run {
                strip(commit, &place, Vec::new(), old.into_iter().map(|(seq, _)| seq).collect())?;
            }
        }
    }
    Ok(report)
}

/// The versions that stopped being their fact's head by `cutoff`.
fn old_versions(rows: &dyn Reader, place: &Place, cutoff: Timestamp) -> Result<Vec<(Seq, RecordId)>> {
    let mut old = Vec::new();
    for (key, head) in rows.load_span::<Head>(place.partition.span(Table::Heads, &[]))? {
        let past = rows.load_span::<Head>(place.partition.span(Table::PastHeads, &[key.rest()]))?;
        let heads: Vec<_> = past.iter().map(|(_, head)| head).chain([&head]).collect();
        let text_of = |row: &RecordRow| row.body.as_ref().map(|body| body.text_hash);
        let current = (head.standing == Standing::Stated && heads.len() > 1)
            .then(|| tables::load_row(rows, place, head.seq))
            .transpose()?;
        for pair in heads.windows(2).filter(|pair| pair[0].standing == Standing::Stated && pair[1].since <= cutoff) {
            let row = tables::load_row(rows, place, pair[0].seq)?;
            // A version from before a rename is how an overlay knows that its base has not changed.
            if row.body.is_some()
                && row.header.origin != Origin::Imported
                && text_of(&row) != current.as_ref().and_then(text_of)
            {
                old.push((pair[0].seq, row.id));
            }
        }
    }
    Ok(old)
}
