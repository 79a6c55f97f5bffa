//! Finds the notes that have become pinned in a shared scope since a context last looked.

use super::shown::{KNOWN_PINNED, Position, Shown};
use crate::ledger::{LoadedRecord, Topic, View};
use crate::model::{Result, Status};

/// Only so many of the latest pinned notes are looked at, which is more than a briefing lists.
const LATEST: usize = 256;

/// Returns where the log of each shared scope in the view ends.
fn positions(view: &View<'_>) -> Vec<Position> {
    let shared =
        view.slots(None).into_iter().filter(|it| view.places[*it].scope.kind().is_shared());
    shared
        .filter_map(|slot| Some(Position::new(view, (slot, view.states[slot].as_ref()?.entries))))
        .collect()
}

/// Returns the notes to announce, oldest first. There are none for a context's first step.
pub(super) fn pending(view: &View<'_>, shown: &Shown) -> Result<Vec<LoadedRecord>> {
    let Some(heard) = shown.heard.as_ref() else { return Ok(Vec::new()) };
    if positions(view).iter().all(|position| heard.contains(position)) {
        return Ok(Vec::new());
    }
    let [pinned] = view.briefing_index([Topic::Pinned], LATEST)?;
    let mut addresses: Vec<_> = pinned.into_iter().rev().map(|(_, address)| address).collect();
    addresses.retain(|address| {
        let own = Position::new(view, *address);
        view.places[address.0].scope.kind().is_shared()
            && !heard.iter().any(|heard| heard.scope == own.scope && own.seq <= heard.seq)
    });
    let mut records = view.load(&addresses)?;
    records.retain(|found| {
        found.record.status() == Status::Live
            && found.record.is_valid_at(view.now)
            && shown.marks(found.record.id()).unwrap_or(0) & KNOWN_PINNED == 0
    });
    Ok(records)
}

/// Notes that the context has heard of all that is pinned now.
pub(super) fn catch_up(view: &View<'_>, shown: &mut Shown) {
    const MOST_SCOPES: usize = 64;
    let now = positions(view);
    // Scopes that have left the view are kept for a while, since a context may come back to them.
    let mut left = shown.heard.take().unwrap_or_default();
    left.retain(|old| now.iter().all(|new| new.scope != old.scope));
    shown.heard = Some(now.into_iter().chain(left).take(MOST_SCOPES).collect());
}
