//! Collecting the text of what was replaced or has expired.

use super::world::{Cause, Time, Version, Word, World, noon};
use crate::model::cast::{self, Place};
use crate::model::step::{Answer, Content, Name};

impl World {
    pub fn collect_text(&mut self, cutoff: Time) -> Answer {
        let before = self.clone();
        for place in cast::places() {
            let has_expired = |content: &Content| {
                content.expires.is_some_and(|day| noon(day) <= cutoff.min(before.time_in(place)))
            };
            for proposal in before.proposals.iter().filter(|it| it.face.place == place) {
                let is_over = |new: &Version| new.content.as_ref().is_some_and(has_expired);
                if is_over(&proposal.face) && proposal.change.versions().all(is_over) {
                    self.close(proposal.face.name)?;
                }
            }
            let facts = || before.words.keys().copied();
            let old: Vec<_> = facts()
                .flat_map(|fact| before.old_versions(place, fact, cutoff, has_expired))
                .collect();
            if old.is_empty() {
                continue;
            }
            let cause = Cause { is_erasure: true, ..self.event(place, "operator") };
            self.collected = self.collected.max(Some(self.now));
            for name in &old {
                let version = self.versions.get_mut(name).unwrap();
                (version.content, version.erased) = (None, true);
            }
            for last in facts().filter_map(|fact| before.last_word(place, fact)) {
                if before.stated(last).is_some_and(has_expired) {
                    self.say(Word { cause: cause.clone(), ..last.clone() });
                }
            }
        }
        Ok(Vec::new())
    }

    /// Those with the scope's last text go when that expires. The others go once they have expired
    /// or, unless they were imported, been replaced.
    fn old_versions(
        &self,
        place: Place,
        fact: Name,
        cutoff: Time,
        has_expired: impl Fn(&Content) -> bool,
    ) -> Vec<Name> {
        let words: Vec<_> = self.words_of(fact).filter(|word| word.place == place).collect();
        let last = words.last().and_then(|word| self.stated(word));
        let is_old = |index: &usize| match (self.stated(words[*index]), last) {
            (None, _) => false,
            (Some(own), Some(last)) if own.text == last.text => has_expired(last),
            (Some(own), _) => {
                let was_replaced = words.get(index + 1).is_some_and(|it| it.cause.time <= cutoff);
                has_expired(own) || (was_replaced && !self.versions[&words[*index].record].imported)
            }
        };
        (0..words.len()).filter(is_old).map(|index| words[index].record).collect()
    }
}
