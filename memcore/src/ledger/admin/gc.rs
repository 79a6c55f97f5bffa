//! Garbage collection of idle sessions and of the text of old and expired versions.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::erase::{delete_notes, strip};
use super::scopes;
use crate::ledger::review::{decisions, proposals};
use crate::ledger::rows::folder_index;
use crate::ledger::rows::log::Action;
use crate::ledger::rows::tables::{self, Head, HeadState, State};
use crate::ledger::{Commit, Place, Seq, changes, retractions};
use crate::model::{Arrange, FactId, Origin, RecordId, Result, Scope, ScopeKind, Timestamp, When};
use crate::storage::Reader;

/// What to collect.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema)]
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

    /// Only reports what would be removed.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Drops the sessions that have had no write for this long, or since this time.
    pub fn idle(mut self, since: impl Into<When>) -> Self {
        self.idle = Some(since.into());
        self
    }

    /// Also erases the content of versions that were replaced or expired this long ago, or before
    /// this time, and rejects proposals whose records had all expired by then. Imported versions
    /// are kept until they expire, since they are how a stale file is recognised.
    pub fn old_text(mut self, before: impl Into<When>) -> Self {
        self.old_text = Some(before.into());
        self
    }
}

/// What was collected, or would be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct GcReport {
    /// The sessions dropped.
    pub sessions: Vec<Scope>,
    /// The versions and proposals that lost their content.
    pub versions: Vec<RecordId>,
}

/// Collects what `options` selects. A dry run stages nothing.
pub(crate) fn gc(commit: &mut Commit<'_>, options: &Gc) -> Result<GcReport> {
    let now = commit.time;
    let idle_since = options.idle.unwrap_or(When::After(Gc::IDLE)).before(now);
    let mut states = scopes::states(&commit.rows)?;
    states.arrange_by(|one, other| one.scope.cmp(&other.scope));
    let (idle, kept): (Vec<_>, Vec<_>) = states.into_iter().partition(|state| {
        state.scope.kind() == ScopeKind::Session && state.committed < idle_since
    });
    let sessions: Vec<_> = idle.into_iter().map(|state| state.scope).collect();
    let mut emptied = Vec::new();
    if !options.dry_run {
        emptied.extend(sessions.iter().map(|session| Place::of(session).partition));
        commit.rows.delete_spans(emptied.iter().map(|partition| partition.all()))?;
    }

    let places: Vec<_> = kept.iter().map(|state| Place::of(&state.scope)).collect();
    let pending = proposals::pending_in_each(&commit.rows, places.iter().map(|it| it.partition))?;
    let mut work = Vec::new();
    for ((state, place), mut unwanted) in kept.iter().zip(places).zip(pending) {
        let cutoff = options.old_text.map(|before| Cutoff::new(before, now, state));
        unwanted.retain(|pending| {
            scopes::is_made_from(pending, &sessions)
                || cutoff.is_some_and(|cutoff| pending.has_expired(cutoff.expired))
        });
        work.extend(
            (cutoff.is_some() || !unwanted.is_empty()).then_some((place, cutoff, unwanted)),
        );
    }
    let mut versions = Vec::new();
    let stored = commit.rows.base();
    stored.for_each_preloaded(
        &work,
        |(place, ..)| [place.partition.all()],
        |(place, cutoff, unwanted)| {
            let old = cutoff.map(|cutoff| OldText::find(&commit.rows, place, cutoff));
            let old = old.transpose()?.unwrap_or_default();
            versions.extend(old.versions.iter().map(|(_, id)| id));
            versions.extend(unwanted.iter().map(|pending| pending.id));
            if !options.dry_run {
                decisions::discard(commit, unwanted)?;
                emptied.extend((!old.versions.is_empty()).then_some(place.partition));
                old.erase(commit, place)?;
            }
            Ok(())
        },
    )?;
    retractions::rebuild_for(&mut commit.rows, &emptied)?;
    if !options.dry_run {
        changes::collect(commit)?;
    }
    Ok(GcReport { sessions, versions })
}

/// The times by which a scope's versions must have been replaced or have expired, to count as old.
#[derive(Clone, Copy)]
struct Cutoff {
    replaced: Timestamp,
    expired: Timestamp,
}

impl Cutoff {
    fn new(before: When, now: Timestamp, state: &State) -> Self {
        let replaced = before.before(now);
        // A time in the future must not take a record that is still live.
        Self { replaced, expired: replaced.min(state.committed.max(now)) }
    }
}

/// What is old in one scope.
#[derive(Default)]
struct OldText {
    versions: Vec<(Seq, RecordId)>,
    /// The facts whose heads have expired. An expiry is erased with the rest of the content, so
    /// these must be ended as well.
    expired: Vec<FactId>,
}

impl OldText {
    fn find(rows: &dyn Reader, place: &Place, cutoff: Cutoff) -> Result<Self> {
        let is_stated = |head: &Head| head.state == HeadState::Stated;
        let has_expired = |head: &Head| is_stated(head) && !head.is_live(cutoff.expired);
        let mut old = Self::default();
        for (fact, heads) in tables::all_heads(rows, place.partition)? {
            let Some(last) = heads.last().filter(|last| heads.len() > 1 || has_expired(last))
            else {
                continue;
            };
            let last_row = is_stated(last).then(|| tables::load_row(rows, place, last.seq));
            let last_text = last_row.transpose()?.and_then(|row| Some(row.body?.text_hash));
            old.expired.extend(has_expired(last).then_some(fact));

            for (index, head) in heads.iter().enumerate().filter(|(_, head)| is_stated(head)) {
                let row = tables::load_row(rows, place, head.seq)?;
                let Some(body) = row.body else { continue };
                let was_replaced =
                    heads.get(index + 1).is_some_and(|next| next.since <= cutoff.replaced);
                // A version with the last text, such as one from before a rename, lasts as long as
                // the last does. An overlay needs it to tell that its base's text has not changed.
                let is_old = if Some(body.text_hash) == last_text {
                    has_expired(last)
                } else {
                    has_expired(head) || (was_replaced && row.header.origin != Origin::Imported)
                };
                old.versions.extend(is_old.then_some((head.seq, row.id)));
            }
        }
        Ok(old)
    }

    fn erase(self, commit: &mut Commit<'_>, place: &Place) -> Result<()> {
        let (positions, ids): (BTreeSet<_>, BTreeSet<_>) = self.versions.into_iter().unzip();
        if positions.is_empty() {
            return Ok(());
        }
        // A dispute's reason may quote the text that it is about.
        delete_notes(
            commit,
            place,
            |action| matches!(action, Action::Checked { record, .. } if ids.contains(record)),
        )?;
        strip(commit, place, self.expired, positions)?;
        // The end of the commit would do this too, but the scope is no longer preloaded by then.
        folder_index::catch_up(&mut commit.rows, place.partition)?;
        commit.rows.drop_unchanged(place.partition);
        Ok(())
    }
}
