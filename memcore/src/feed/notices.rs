//! Notices, which tell a model context that a record it was shown is no longer current.

use serde::Serialize;

use super::shown::{self, Entry, READ, Shown, WARNED};
use crate::ledger::{LoadedRecord, View};
use crate::model::{Record, RecordId, Result, Status, Timestamp};
use crate::render::{self, Lines, NoticeKind};

/// A change to a record that a feed had shown.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Notice {
    /// What happened.
    pub kind: NoticeKind,
    /// The short id of the record that was shown.
    pub shown: String,
    /// The current record, if there is one.
    pub current: Option<Record>,
}

/// A notice that has not been delivered yet.
pub(super) struct PendingNotice {
    pub(super) entry: Entry,
    pub(super) notice: Notice,
    /// The notice in words. It never repeats the old text.
    pub(super) line: Lines,
    /// A shorter text, used when the records do not fit. It gives only the first record's id.
    pub(super) short_line: Lines,
    pub(super) old: Option<Record>,
    pub(super) records: Vec<LoadedRecord>,
}

impl PendingNotice {
    fn new(
        entry: Entry,
        kind: NoticeKind,
        old: Option<&Record>,
        records: Vec<LoadedRecord>,
    ) -> Self {
        let shown = RecordId(std::array::from_fn(|at| entry.id.get(at).copied().unwrap_or(0)));
        let current = records.first().map(|found| &found.record);
        Self {
            entry,
            notice: Notice { kind, shown: shown.short(), current: current.cloned() },
            line: render::notice(kind, shown, old),
            short_line: render::short_notice(kind, shown, current.map(Record::id)),
            old: old.cloned(),
            records,
        }
    }
}

/// Returns the notices that are pending for `shown`. A record that was only renamed or promoted
/// causes no notice: its entry is updated to the new record.
pub(super) fn pending(view: &View<'_>, shown: &mut Shown) -> Result<Vec<PendingNotice>> {
    let view_fingerprint = shown::view_fingerprint(view);
    if shown
        .checked
        .is_some_and(|(checked_at, until)| checked_at == view_fingerprint && view.now < until)
    {
        return Ok(Vec::new());
    }
    let (entries, addresses): (Vec<Entry>, Vec<_>) =
        shown.entries.iter().filter_map(|entry| Some((*entry, entry.address(view)?))).unzip();
    let mut pending = Vec::new();
    let mut until = Timestamp::MAX;
    for ((entry, address), glance) in
        entries.into_iter().zip(&addresses).zip(view.summaries(&addresses)?)
    {
        match glance.filter(|glance| entry.is(glance.id)) {
            Some(glance)
                if glance.is_live && (!glance.is_contested || entry.marks & WARNED != 0) =>
            {
                if !glance.is_contested && entry.marks & WARNED != 0 {
                    // The record is no longer contested. Clear the mark, so that a later dispute
                    // causes a new notice.
                    shown
                        .entries
                        .iter_mut()
                        .filter(|kept| **kept == entry)
                        .for_each(|kept| kept.marks &= !WARNED);
                }
                until = until.min(glance.expires.unwrap_or(Timestamp::MAX));
            }
            Some(_) => {
                let notice = || follow(view, shown, entry, view.load_one(*address)?);
                pending.extend(view.rows().or_guess(notice)?);
            }
            // The record is missing, so its whole scope was dropped.
            None => {
                pending.push(PendingNotice::new(entry, NoticeKind::Forgotten, None, Vec::new()))
            }
        }
    }
    let is_settled = pending.is_empty()
        && shown.entries.iter().filter_map(|entry| entry.address(view)).eq(addresses);
    shown.checked = is_settled.then_some((view_fingerprint, until));
    Ok(pending)
}

fn follow(
    view: &View<'_>,
    shown: &mut Shown,
    entry: Entry,
    old: LoadedRecord,
) -> Result<Option<PendingNotice>> {
    let record = old.record.clone();
    let mut current = view.in_place_of(&old)?;
    current.retain(|found| !found.record.is_unindexed());
    if record.status() == Status::Live {
        current.insert(0, old);
        return Ok(Some(PendingNotice::new(entry, NoticeKind::Contested, Some(&record), current)));
    }
    let says_the_same = |found: &LoadedRecord| {
        let (text, old) = (found.record.text(), record.version.content());
        (text == record.text() || old.is_some_and(|old| old.differs_only_in_situations(text)))
            && found.record.period() == record.period()
            && found.record.summary().zip(record.summary()).is_none_or(|(new, old)| new == old)
    };
    // A successor counts as known only if it is unchanged or its text was shown. Its line in a
    // briefing is not enough, because that line may omit the change.
    let is_known = |found: &LoadedRecord| {
        says_the_same(found) || shown.marks(found.record.id()).unwrap_or(0) & READ != 0
    };
    let kind = match (&current[..], record.status()) {
        ([], Status::Expired) => NoticeKind::Expired,
        ([], _) => NoticeKind::Forgotten,
        (successors, _) if successors.iter().all(is_known) => {
            shown.entries.retain(|kept| *kept != entry);
            for same in successors.iter().filter(|found| says_the_same(found)) {
                shown.add(view, same, entry.marks);
            }
            return Ok(None);
        }
        _ => NoticeKind::Corrected,
    };
    Ok(Some(PendingNotice::new(entry, kind, Some(&record), current)))
}
