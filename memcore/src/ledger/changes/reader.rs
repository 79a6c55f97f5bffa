//! Reads a page of changes from one snapshot.

use std::time::Duration;

use serde::Serialize;

use super::cursor::{Cursor, Position};
use super::journal::{Journalled, started};
use crate::ledger::admin::{LogEntry, outline};
use crate::ledger::rows::log::{Action, Link};
use crate::ledger::rows::tables::{State, missing};
use crate::ledger::{Place, Seq};
use crate::model::codec::Codec;
use crate::model::{Author, Error, Result};
use crate::storage::{Horizon, JournalId, Mark, Partition, Reader};

/// The cursor that stands for the present.
const NOW: &str = "now";
/// The journal is read this many rows at a time, at most.
const BATCH: usize = 512;

/// Which changes to take. The default is the first thousand, without waiting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Follow {
    pub(crate) after: Option<String>,
    pub(crate) limit: usize,
    pub(crate) wait: Duration,
}

impl Default for Follow {
    fn default() -> Self {
        Self { after: None, limit: 1000, wait: Duration::ZERO }
    }
}

impl Follow {
    /// Starts from the first entry of every scope.
    pub fn new() -> Self {
        Self::default()
    }

    /// Goes on from the [`cursor`](Changes::cursor) of an earlier call. `now` passes over all that
    /// has been committed so far.
    pub fn after(mut self, cursor: impl Into<String>) -> Self {
        self.after = Some(cursor.into());
        self
    }

    /// Sets the most entries to return.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Sets how long to wait for an entry, if there is none yet.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.wait = wait;
        self
    }
}

/// A page of changes.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Changes {
    /// Each scope's entries are in order. None has a path or a detail. A scope that was dropped has
    /// one entry, with the action `drop`, in place of those that had not been read.
    pub entries: Vec<LogEntry>,
    /// Where the next call should go on from. It can be stored, and used by any process.
    pub cursor: String,
}

/// Returns the entries after the cursor, or `None` if the journal must first be started.
pub(crate) fn read(rows: &dyn Reader, follow: &Follow) -> Result<Option<Changes>> {
    let after = follow.after.as_deref();
    let given = after.filter(|text| *text != NOW).map(Cursor::parse).transpose()?;
    let Some((id, horizon)) = started(rows)? else {
        return if given.is_some() { Err(of_another_store()) } else { Ok(None) };
    };
    let mut cursor = given.unwrap_or_else(|| Cursor::at_start(id, &horizon));
    if after == Some(NOW) {
        if let Some(last) = rows.last_in_journal(horizon.end)? {
            cursor.advance(Mark::of(&last)?.next().into(), &horizon);
        }
    } else {
        check(rows, &cursor, id, &horizon)?;
    }

    let mut page = Page { rows, entries: Vec::new(), limit: follow.limit };
    // A scope's late commit is older than any of its others that are unread, so it comes first.
    for mut position in std::mem::take(&mut cursor.late) {
        let stamp = position.mark.stamp;
        let is_open = stamp >= horizon.end || horizon.open.contains(&stamp);
        if is_open || !page.fill(&mut position, stamp + 1)? {
            cursor.late.push(position);
        }
    }
    let mut next = cursor.next;
    page.fill(&mut next, horizon.end)?;
    cursor.advance(next, &horizon);
    Ok(Some(Changes { entries: page.entries, cursor: cursor.to_string() }))
}

fn of_another_store() -> Error {
    Error::invalid("the cursor is of another store, or of this one before it was restored")
        .with_hint("start again without one")
}

fn check(rows: &dyn Reader, cursor: &Cursor, id: JournalId, horizon: &Horizon) -> Result<()> {
    if cursor.journal != id || cursor.next.mark.stamp >= horizon.end {
        return Err(of_another_store());
    }
    let is_missed = |floor: Mark| floor.stamp >= cursor.began && floor >= cursor.first_unread();
    if rows.journal_floor()?.is_some_and(is_missed) {
        return Err(Error::invalid("the cursor is too old: gc has removed a drop that it missed")
            .with_hint("start again without one"));
    }
    Ok(())
}

struct Page<'a> {
    rows: &'a dyn Reader,
    entries: Vec<LogEntry>,
    limit: usize,
}

impl Page<'_> {
    /// Takes entries from `position` on, below the stamp `end`, and moves `position` past them.
    /// Returns true if none is left.
    fn fill(&mut self, position: &mut Position, end: u64) -> Result<bool> {
        // Rows of dropped scopes give nothing, so each batch is larger than the last.
        let mut batch = self.limit.saturating_sub(self.entries.len()).min(BATCH);
        while self.entries.len() < self.limit {
            let span = position.mark.up_to(end).limit(batch);
            let mut found = Vec::new();
            for (key, row) in self.rows.scan(span)? {
                let row = (!row.is_empty()).then(|| Journalled::from_bytes(&row)).transpose()?;
                found.push((Mark::of(&key)?, row));
            }
            let is_last = found.len() < batch;
            if self.take(found, position)? && is_last {
                return Ok(true);
            }
            batch = (2 * batch).min(BATCH);
        }
        Ok(false)
    }

    /// Takes the entries of these rows. Returns false if they did not all fit.
    fn take(&mut self, found: Vec<(Mark, Option<Journalled>)>, at: &mut Position) -> Result<bool> {
        if self.rows.is_remote() {
            let ends = found.iter().filter_map(|(_, row)| match row {
                Some(Journalled::Grew { partition, last, .. }) => Some((*partition, *last)),
                _ => None,
            });
            let keys = ends.flat_map(|(it, seq)| [it.state_key(), it.log_key(seq)]);
            self.rows.get_many(&keys.collect::<Vec<_>>())?;
        }
        let mut wanted = Vec::new();
        let mut do_all_fit = true;
        for (mark, row) in found {
            let room = (self.limit - self.entries.len() - wanted.len()) as u64;
            if room == 0 {
                do_all_fit = false;
                break;
            }
            let given = if mark == at.mark { at.given } else { 0 };
            *at = mark.next().into();
            match row {
                Some(Journalled::Grew { partition, first, last, hash })
                    if self.still_has(partition, last, hash)? =>
                {
                    let left = (last.0.saturating_add(1)).saturating_sub(first.0);
                    let left = left.saturating_sub(given);
                    let positions = Seq(first.0.saturating_add(given)).through(last);
                    wanted.extend(
                        positions.take(room as usize).map(|seq| Wanted::Logged(partition, seq)),
                    );
                    if left > room {
                        (*at, do_all_fit) = (Position { mark, given: given + room }, false);
                        break;
                    }
                }
                Some(Journalled::Dropped { scope, entries, time }) => {
                    wanted.push(Wanted::Drop(Box::new(LogEntry {
                        scope,
                        seq: entries.0.saturating_add(1),
                        time,
                        actor: Author::operator(),
                        action: "drop",
                        record: None,
                        fact: None,
                        path: None,
                        detail: None,
                    })));
                }
                _ => {}
            }
        }
        self.describe(wanted).map(|()| do_all_fit)
    }

    /// Returns false if the log that had this entry has been dropped.
    fn still_has(&self, partition: Partition, seq: Seq, hash: [u8; 8]) -> Result<bool> {
        let link: Option<Link> = self.rows.load(partition.log_key(seq))?;
        Ok(link.is_some_and(|link| link.hash.0.starts_with(&hash)))
    }

    fn describe(&mut self, wanted: Vec<Wanted>) -> Result<()> {
        let rows = self.rows;
        let logged = || {
            wanted.iter().filter_map(|it| match it {
                Wanted::Logged(partition, seq) => Some((*partition, *seq)),
                Wanted::Drop(_) => None,
            })
        };
        let keys: Vec<_> = logged().map(|(partition, seq)| partition.log_key(seq)).collect();
        let links: Vec<Option<Link>> = rows.load_many(&keys)?;
        if rows.is_remote() {
            let keys = logged().zip(&links).map(|((partition, seq), link)| {
                match link.as_ref().map(|link| &link.entry.action) {
                    Some(Action::Wrote { .. }) => partition.record_key(seq),
                    _ => partition.note_key(seq),
                }
            });
            rows.get_many(&keys.collect::<Vec<_>>())?;
        }
        let mut links = links.into_iter();
        for it in wanted {
            self.entries.push(match it {
                Wanted::Drop(entry) => *entry,
                Wanted::Logged(partition, seq) => {
                    let link = links.next().flatten().ok_or_else(|| missing("a log entry"))?;
                    let state: Option<State> = rows.load(partition.state_key())?;
                    let scope = state.ok_or_else(|| missing("a scope's name"))?.scope;
                    let entry = outline(rows, &Place::of(&scope), seq, link.entry)?;
                    LogEntry { detail: None, ..entry }
                }
            });
        }
        Ok(())
    }
}

/// An entry that belongs on the page.
enum Wanted {
    Logged(Partition, Seq),
    Drop(Box<LogEntry>),
}
