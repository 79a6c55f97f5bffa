//! The journal: rows that belong to no scope, in an order that a reader can follow.
//!
//! Each commit's rows share a stamp. Where writers take turns, stamps are counted. On PostgreSQL a
//! stamp is the transaction's id, so writers wait for nothing and may commit out of order. A reader
//! is therefore told which lower stamps are still open, and comes back for them.

use super::{Key, Partition, Reader, Span, Staged, Table};
use crate::model::Result;
use crate::model::codec::{Codec, codec_struct};

/// The row that says since when the journal is whole. Its key has a stamp too.
const START: u8 = 0;
/// The row that holds the place of the last row that was removed while readers might want it.
const FLOOR: u8 = 1;
const ROW: u8 = 2;

/// Stands in a key for the stamp that the server will give.
const UNSTAMPED: u64 = u64::MAX;

/// A row's place in the journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mark {
    pub(crate) stamp: u64,
    /// Its position among the rows of its commit.
    pub(crate) index: u32,
}

codec_struct!(Mark { stamp, index });

impl Mark {
    pub(crate) fn first_of(stamp: u64) -> Self {
        Self { stamp, index: 0 }
    }

    pub(crate) fn next(self) -> Self {
        Self { index: self.index.saturating_add(1), ..self }
    }

    pub(crate) fn of(key: &Key) -> Result<Self> {
        let bytes = &mut &key.tail::<12>()?[..];
        let stamp = u64::from_be_bytes(Codec::decode(bytes)?);
        Ok(Self { stamp, index: u32::from_be_bytes(Codec::decode(bytes)?) })
    }

    fn key(self, kind: u8) -> Key {
        let (stamp, index) = (self.stamp.to_be_bytes(), self.index.to_be_bytes());
        Partition::STORE.key(Table::Journal, &[&[kind], &stamp, &index])
    }

    /// Returns the span of the rows from this one up to the stamp `end`.
    pub(crate) fn up_to(self, end: u64) -> Span {
        Span::between(self.key(ROW), Self::first_of(end).key(ROW))
    }
}

/// Which stamps a snapshot may lack rows of.
pub(crate) struct Horizon {
    /// Rows may yet come with this stamp, or any above.
    pub(crate) end: u64,
    /// The lower stamps of which the same is true.
    pub(crate) open: Vec<u64>,
    /// Whether the stamps are this server's own, and did not come from another in a dump.
    pub(crate) is_native: bool,
}

impl Horizon {
    /// Returns that of a store whose writers take turns.
    pub(super) fn in_turn(last: Option<Key>) -> Result<Self> {
        let last = last.map_or(Ok(0), |key| Mark::of(&key).map(|mark| mark.stamp))?;
        Ok(Self { end: last.saturating_add(1), open: Vec::new(), is_native: true })
    }
}

pub(super) fn start_span() -> Span {
    Partition::STORE.span(Table::Journal, &[&[START]])
}

fn floor_key() -> Key {
    Partition::STORE.key(Table::Journal, &[&[FLOOR]])
}

/// Returns the bytes before and after the stamp, if the key still needs one.
#[cfg(feature = "postgres")]
pub(super) fn unstamped(key: &Key) -> Option<(&[u8], &[u8])> {
    let (before, rest) = key.0.split_at_checked(Partition::BYTES + 2)?;
    let after = rest.strip_prefix(&UNSTAMPED.to_be_bytes())?;
    (key.is_in(Table::Journal) && before.starts_with(&Partition::STORE.0))
        .then_some((before, after))
}

/// What tells one journal from another.
pub(crate) type JournalId = [u8; 8];

impl dyn Reader + '_ {
    /// Returns the journal's id, unless it has not been started in this store.
    pub(crate) fn journal_id(&self) -> Result<Option<JournalId>> {
        Ok(self.load_span(start_span())?.pop().map(|(_, id)| id))
    }

    pub(crate) fn journal_floor(&self) -> Result<Option<Mark>> {
        self.load(floor_key())
    }

    pub(crate) fn journal_horizon(&self) -> Result<Horizon> {
        self.horizon()?.map_or_else(|| Horizon::in_turn(self.last_in_journal(UNSTAMPED)?), Ok)
    }

    /// Returns the key of the last row below the stamp `end`.
    pub(crate) fn last_in_journal(&self, end: u64) -> Result<Option<Key>> {
        let last = Mark::default().up_to(end).descending().keys_only().limit(1);
        Ok(self.scan(last)?.pop().map(|(key, _)| key))
    }

    /// Visits the journal's rows in order, but for the empty ones, which only keep a place.
    pub(crate) fn for_each_in_journal<T: Codec>(
        &self,
        mut visit: impl FnMut(Mark, T) -> Result<()>,
    ) -> Result<()> {
        self.for_each_page(Mark::default().up_to(UNSTAMPED), |page| {
            (page.iter().filter(|(_, row)| !row.is_empty()))
                .try_for_each(|(key, row)| visit(Mark::of(key)?, T::from_bytes(row)?))
        })
    }
}

impl Staged<'_> {
    fn next_stamp(&self) -> Result<u64> {
        if self.reader().is_remote() {
            Ok(UNSTAMPED)
        } else {
            Ok(self.reader().journal_horizon()?.end)
        }
    }

    /// Adds a commit's rows to the journal. Call it once a commit.
    pub(crate) fn append_to_journal(&mut self, rows: &[impl Codec]) -> Result<()> {
        let stamp = self.next_stamp()?;
        (0..).zip(rows).for_each(|(index, row)| self.put(Mark { stamp, index }.key(ROW), row));
        Ok(())
    }

    /// Replaces the journal with one that has this id and these rows.
    pub(crate) fn start_journal(&mut self, id: JournalId, rows: &[impl Codec]) -> Result<()> {
        self.delete_span(Partition::STORE.span(Table::Journal, &[]))?;
        self.put(Mark::first_of(self.next_stamp()?).key(START), &id);
        self.append_to_journal(rows)
    }

    /// Removes these rows, which are in order, and raises the floor to the last of them.
    pub(crate) fn remove_from_journal(&mut self, marks: &[Mark]) -> Result<()> {
        let Some(highest) = marks.last() else { return Ok(()) };
        let last = self.reader().last_in_journal(UNSTAMPED)?;
        marks.iter().for_each(|mark| self.delete(mark.key(ROW)));
        // A stamp that was counted must never be given again.
        if let Some(last) = last.filter(|last| *last == highest.key(ROW)) {
            self.put_bytes(last, Vec::new());
        }
        let floor = self.reader().journal_floor()?.unwrap_or_default().max(*highest);
        self.put(floor_key(), &floor);
        Ok(())
    }
}
