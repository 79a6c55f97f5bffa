//! Quotas, by making the change in a copy of the world and counting.

use memcore::ErrorKind::TooLarge;

use super::change::Change;
use super::world::World;
use crate::model::cast::Place;
use crate::model::step::{Outcome, require};

/// The most records, and the most bytes.
pub type Quota = [Option<u64>; 2];

impl World {
    pub fn set_quota(&mut self, place: Place, quota: Quota) {
        if self.quotas.insert(place, quota).unwrap_or_default() != quota {
            self.log_in(place);
        }
    }

    fn usage(&self, place: Place) -> [u64; 2] {
        let view = self.view(vec![place]);
        let files = view.files(place);
        let bytes: usize = files.iter().map(|(_, word)| view.live(word).unwrap().text.len()).sum();
        [files.len() as u64, bytes as u64]
    }

    /// No scope may grow beyond the limit of the narrowest scope around it that has one.
    pub fn check_quotas(&self, change: &Change) -> Outcome<()> {
        if self.quotas.is_empty() {
            return Ok(());
        }
        let mut changed = self.clone();
        changed.make(change, "");
        for place in change.effects.iter().map(|effect| effect.place) {
            let (before, after) = (self.usage(place), changed.usage(place));
            for unit in 0..2 {
                let mut around = place.owner().view().into_iter().filter(|it| place.is_within(*it));
                let limit = around.find_map(|wider| self.quotas.get(&wider)?[unit]);
                require(
                    limit.is_none_or(|limit| after[unit] <= limit.max(before[unit])),
                    TooLarge,
                )?;
            }
        }
        Ok(())
    }
}
