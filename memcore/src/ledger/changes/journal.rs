//! What the journal's rows say, and how they are written, checked and collected.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::ledger::admin::states;
use crate::ledger::rows::tables::State;
use crate::ledger::{Commit, Seq};
use crate::model::codec::{Codec, codec_enum};
use crate::model::{Arrange, Error, ErrorKind, Result, Scope, Timestamp, random_bytes};
use crate::storage::{Feature, Horizon, JournalId, Mark, Partition, Reader, Staged, Table};

/// How long a drop waits for its readers.
const DROPS_KEPT: Duration = Duration::from_secs(30 * 86_400);

pub(super) enum Journalled {
    /// The scope's log gained these entries. `hash` starts the log's hash at the last of them, and
    /// tells whether the scope has been dropped since.
    Grew {
        partition: Partition,
        first: Seq,
        last: Seq,
        hash: [u8; 8],
    },
    Dropped {
        scope: Scope,
        entries: Seq,
        time: Timestamp,
    },
}

codec_enum!(Journalled {
    1 => Grew { partition, first, last, hash },
    2 => Dropped { scope, entries, time },
});

impl Journalled {
    fn grew(state: &State, first: Seq) -> Self {
        let partition = Partition::of(&state.scope);
        Self::Grew { partition, first, last: state.entries, hash: state.hash.prefix() }
    }
}

/// Journals what the staged changes do to the scopes' logs. Call it once, as a commit ends.
pub(in crate::ledger) fn record(rows: &mut Staged<'_>, time: Timestamp) -> Result<()> {
    let (keys, afters): (Vec<_>, Vec<_>) =
        rows.changes_to(Table::State).map(|(key, after)| (key.clone(), after)).unzip();
    if keys.is_empty() || !rows.reader().has_feature(Feature::CHANGES)? {
        return Ok(());
    }
    let mut journalled = Vec::new();
    for (before, after) in rows.base().load_many::<State>(&keys)?.into_iter().zip(afters) {
        let known = before.as_ref().map_or(Seq::MIN, |before| before.entries);
        journalled.extend(match after.map(State::from_bytes).transpose()? {
            Some(after) => (after.entries > known).then(|| Journalled::grew(&after, known.next())),
            None => before.map(|it| Journalled::Dropped { scope: it.scope, entries: known, time }),
        });
    }
    if journalled.is_empty() { Ok(()) } else { rows.append_to_journal(&journalled) }
}

/// Journals the whole logs of new scopes, in a write that does not call [`record`].
pub(in crate::ledger) fn record_new(rows: &mut Staged<'_>, states: &[State]) -> Result<()> {
    if states.is_empty() || !rows.reader().has_feature(Feature::CHANGES)? {
        return Ok(());
    }
    rows.append_to_journal(&Vec::from_iter(
        states.iter().map(|it| Journalled::grew(it, Seq::FIRST)),
    ))
}

/// Returns the journal's id and horizon, if it covers every log of this store.
pub(super) fn started(rows: &dyn Reader) -> Result<Option<(JournalId, Horizon)>> {
    let Some(id) = rows.journal_id()? else { return Ok(None) };
    let horizon = rows.journal_horizon()?;
    Ok(horizon.is_native.then_some((id, horizon)))
}

/// Starts the journal with all that the logs hold, unless it has been started and is sound.
pub(crate) fn start(commit: &mut Commit<'_>, is_damaged: bool) -> Result<()> {
    let rows = &mut commit.rows;
    // Listing the scopes locks the whole store, so no write slips between the list and the journal.
    let mut states = states(rows)?;
    rows.require(Feature::CHANGES)?;
    if !is_damaged && started(rows)?.is_some() {
        return Ok(());
    }
    states.arrange_by_key(|state| state.committed);
    let journalled: Vec<_> = states.iter().map(|it| Journalled::grew(it, Seq::FIRST)).collect();
    rows.start_journal(random_bytes()?, &journalled)
}

/// Removes the drops that are old, and with them the rows of the logs that they ended.
pub(in crate::ledger) fn collect(commit: &mut Commit<'_>) -> Result<()> {
    let (rows, cutoff) = (&mut commit.rows, commit.time - DROPS_KEPT);
    let mut old = BTreeMap::new();
    rows.reader().for_each_in_journal(|mark, row: Journalled| {
        if let Journalled::Dropped { scope, time, .. } = row
            && time <= cutoff
        {
            old.insert(Partition::of(&scope), mark);
        }
        Ok(())
    })?;
    if old.is_empty() {
        return Ok(());
    }
    let mut marks = Vec::new();
    rows.reader().for_each_in_journal(|mark, row: Journalled| {
        let partition = match row {
            Journalled::Grew { partition, .. } => partition,
            Journalled::Dropped { scope, .. } => Partition::of(&scope),
        };
        marks.extend(old.get(&partition).is_some_and(|drop| mark <= *drop).then_some(mark));
        Ok(())
    })?;
    rows.remove_from_journal(&marks)
}

/// Checks that the journal, if it has been started, lists each entry of each log once and in order.
pub(crate) fn check(rows: &dyn Reader) -> Result<()> {
    if started(rows)?.is_none() {
        return Ok(());
    }
    let (mut ends, mut is_in_order) = (BTreeMap::new(), true);
    rows.for_each_in_journal(|_: Mark, row: Journalled| {
        match row {
            Journalled::Grew { partition, first, last, .. } => {
                is_in_order &= first == ends.insert(partition, last).unwrap_or(Seq::MIN).next();
            }
            Journalled::Dropped { scope, .. } => _ = ends.remove(&Partition::of(&scope)),
        }
        Ok(())
    })?;
    let end = |state: &State| (Partition::of(&state.scope), state.entries);
    if is_in_order && ends == states(rows)?.iter().map(end).collect::<BTreeMap<_, _>>() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Corrupt, "the journal of changes does not match the logs")
        .with_hint("reindex the store"))
}
