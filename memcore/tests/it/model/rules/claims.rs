//! Retracted claims. Which words make a relapse is left open, so the model gives two bounds: what
//! must be reported, and what may be.

use memcore::Status;

use super::view::View;
use super::world::{Version, Word};
use crate::model::step::{Name, Seen};

const PHRASE: &str = "listens on port";
/// With this many versions, a note may be one that keeps track of work.
const BUSY: usize = 10;

/// A text that is long enough to be retracted.
pub fn claim(subject: &str, port: usize) -> String {
    format!("{subject} {PHRASE} {port}")
}

pub fn is_claim(text: &str) -> bool {
    text.contains(PHRASE) && !text.contains('\n')
}

impl View<'_> {
    /// Whether a trusted record in view has replaced it, other than by a minor edit.
    pub fn may_be_retracted(&self, old: &Seen) -> bool {
        let retracts = |new: &Version| {
            self.find(new.name).is_ok()
                && new.supersedes.contains(&old.name)
                && !(new.untrusted || new.minor || new.erased)
        };
        self.find(old.name).is_ok_and(|known| known.content.is_some())
            && *old == self.see(old.name)
            && old.status != Status::Live
            && self.world.versions.values().any(retracts)
    }

    /// The records with this text that the latest word on their fact plainly corrected.
    pub fn must_be_retracted(&self, text: &str) -> Vec<Seen> {
        let retracted = self.world.words.keys().filter_map(|fact| self.last_retracted(*fact, text));
        retracted.map(|old| self.see(old)).collect()
    }

    fn last_retracted(&self, fact: Name, text: &str) -> Option<Name> {
        let words = self.all_words(fact);
        let [.., before, last] = words[..] else { return None };
        let (old, new) = (&self.world.versions[&before.record], &self.world.versions[&last.record]);
        let is_plain = |word: &Word| !(word.withdrawn || word.cause.is_revert);
        let is_correction = match &new.content {
            Some(content) => !content.text.contains(&text[text.find(PHRASE)?..]),
            // The memory tool's deletion of a private file retracts nothing.
            None => new.place.is_shared(),
        };
        let is_certain = words.len() < BUSY
            && words.iter().all(|word| word.place == last.place)
            && [before, last].into_iter().all(is_plain)
            && new.others.is_empty()
            && (old.fact, new.fact) == (fact, fact)
            && new.supersedes == [old.name]
            && !(new.untrusted || new.minor || new.promoted || new.erased);
        (old.content.as_ref()?.text == text && is_correction && is_certain).then_some(old.name)
    }
}
