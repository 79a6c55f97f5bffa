//! The derived tables as they stood at an earlier time, so that the past can be searched.

use super::rebuild;
use crate::ledger::rows::log::Link;
use crate::ledger::rows::tables::{State, missing};
use crate::ledger::{Place, Seq, View};
use crate::model::{Result, Timestamp};
use crate::storage::{Reader, Staged};

/// Returns the view's rows, with those of each scope that has changed since `time` derived again
/// from its log up to then. Nothing is written.
pub(crate) fn rewound<'a>(view: &'a View<'_>, time: Timestamp) -> Result<Staged<'a>> {
    let mut rows = Staged::new(view.rows());
    for (place, state) in view.places.iter().zip(&view.states) {
        let Some(state) = state.as_ref().filter(|state| state.committed > time) else { continue };
        let entries = last_by(view.rows(), place, state.entries, time)?;
        rows.put(place.partition.state_key(), &State { entries, ..state.clone() });
        rebuild(&mut rows, place)?;
        // The indexes that a rebuild leaves alone cover the whole log.
        rows.put(place.partition.state_key(), state);
    }
    Ok(rows)
}

/// Returns the position of the scope's last entry at or before `time`.
fn last_by(rows: &dyn Reader, place: &Place, last: Seq, time: Timestamp) -> Result<Seq> {
    let (mut low, mut high) = (0, last.0);
    while low < high {
        let middle = high - (high - low) / 2;
        let link: Option<Link> = rows.load(place.partition.log_key(Seq(middle)))?;
        if link.ok_or_else(|| missing("a log entry"))?.entry.time <= time {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    Ok(Seq(low))
}
