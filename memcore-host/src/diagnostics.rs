//! What went wrong in recent hooks, which must not fail and so cannot say it themselves.

use std::time::Duration;

use memcore::{Error, Location, Timestamp};
use serde::{Deserialize, Serialize};

use crate::state::{Folder, Slot};

const MOST: usize = 50;
const MESSAGE_CHARS: usize = 500;
const RECENT: Duration = Duration::from_secs(7 * 86_400);

/// One failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// When it last happened.
    pub time: Timestamp,
    /// The client's name for the event.
    pub event: String,
    /// What went wrong.
    pub message: String,
    /// What to do about it.
    #[serde(default)]
    pub hint: Option<String>,
}

/// Returns the files that hold them. The second is for when the store's folder is the trouble.
fn slots(store_location: &Location) -> impl Iterator<Item = Slot<Vec<Diagnostic>>> {
    let folders = [Folder::of(store_location).ok(), Folder::apart_from(store_location)];
    folders.into_iter().flatten().map(|folder| folder.slot("diagnostics", &[]))
}

/// Returns the failures of the last week, oldest first. One that repeats is there once.
pub fn recent(store_location: &Location) -> Vec<Diagnostic> {
    let mut all: Vec<_> =
        slots(store_location).flat_map(|slot| slot.get().ok().flatten()).flatten().collect();
    all.retain(|diagnostic| Timestamp::now().since(diagnostic.time) < RECENT);
    all.sort_by_key(|diagnostic| diagnostic.time);
    all.dedup();
    all.split_off(all.len().saturating_sub(MOST))
}

/// Records a failure. Its message must quote neither the environment nor the hook's input.
pub fn record(store_location: &Location, event: &str, error: &Error) {
    let message: String = error.cause_text().chars().take(MESSAGE_CHARS).collect();
    let add = |all: &mut Vec<Diagnostic>| {
        all.retain(|earlier| earlier.event != event || earlier.message != message);
        all.push(Diagnostic {
            time: Timestamp::now(),
            event: event.to_owned(),
            message: message.clone(),
            hint: error.hint().map(str::to_owned),
        });
        all.drain(..all.len().saturating_sub(MOST));
        Ok(())
    };
    slots(store_location).find_map(|slot| slot.update(add).ok());
}
