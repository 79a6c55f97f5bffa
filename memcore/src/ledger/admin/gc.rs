//! Garbage collection of idle sessions and of the text of old versions.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::erase::strip;
use super::scopes;
use crate::ledger::rows::tables::{self, HeadState, RecordRow};
use crate::ledger::{Commit, Place, Seq};
use crate::model::{Origin, RecordId, Result, Scope, ScopeKind, Timestamp, When};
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

    /// Also erases the content of versions that were replaced this long ago, or before this time.
    /// Imported versions are kept, since they are how a stale file is recognised.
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
    /// The old versions that lost their content.
    pub versions: Vec<RecordId>,
}

/// Collects what `options` selects. A dry run stages nothing.
pub(crate) fn gc(commit: &mut Commit<'_>, options: &Gc) -> Result<GcReport> {
    let now = commit.time;
    let cutoff = |when: When| when.before(now);
    let mut report = GcReport::default();
    for place in scopes::places(&commit.rows)? {
        let state: Option<tables::State> =
            commit.rows.reader().load(place.partition.state_key())?;
        let is_idle = state.is_some_and(|state| {
            state.committed < cutoff(options.idle.unwrap_or(When::After(Gc::IDLE)))
        });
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

/// Returns the versions that stopped being their fact's head by `cutoff`.
fn old_versions(
    rows: &dyn Reader,
    place: &Place,
    cutoff: Timestamp,
) -> Result<Vec<(Seq, RecordId)>> {
    let mut old = Vec::new();
    for (_, heads) in tables::all_heads(rows, place.partition)? {
        let [_, .., head] = &heads[..] else { continue };
        let text_of = |row: &RecordRow| row.body.as_ref().map(|body| body.text_hash);
        let current = (head.state == HeadState::Stated)
            .then(|| tables::load_row(rows, place, head.seq))
            .transpose()?;
        for pair in heads
            .windows(2)
            .filter(|pair| pair[0].state == HeadState::Stated && pair[1].since <= cutoff)
        {
            let row = tables::load_row(rows, place, pair[0].seq)?;
            // A version with the current text, such as one from before a rename, is kept. An
            // overlay needs it to tell that its base's text has not changed.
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
