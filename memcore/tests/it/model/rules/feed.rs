//! What a feed owes a context that it has briefed.

use std::collections::BTreeSet;

use memcore::{NoticeKind, Status};

use super::view::View;
use crate::model::step::{Content, Name, Seen};

impl View<'_> {
    /// The live records that are shown for a record's fact, or for the one that it was merged into.
    fn in_place_of(&self, name: Name) -> Vec<Name> {
        let Some(version) = self.world.stored(name) else { return Vec::new() };
        let (mut fact, mut visited) = (version.fact, BTreeSet::new());
        loop {
            visited.insert(fact);
            let shown = self.shown(fact);
            let live = shown.iter().filter(|side| self.live(side).is_some());
            let live: Vec<_> = live.map(|side| side.record).collect();
            let mut sinks = shown.iter().filter_map(|side| self.world.merged_into(side));
            match sinks.find(|into| !visited.contains(into)) {
                Some(into) if live.is_empty() => fact = into,
                _ => return live,
            }
        }
    }

    /// The notice that is owed for a record that was shown as `then`.
    pub fn notice(&self, then: &Seen) -> Option<Seen> {
        if self.world.stored(then.name).is_none() {
            return Some(then.notice(NoticeKind::Forgotten, None));
        }
        let (now, heirs) = (self.see(then.name), self.in_place_of(then.name));
        let says_the_same = |heir: &Name| {
            let both = self.world.versions[heir].content.as_ref().zip(now.content.as_ref());
            both.is_some_and(|(new, old): (&Content, &Content)| {
                let summaries = new.summary.as_ref().zip(old.summary.as_ref());
                new.text == old.text
                    && new.has_the_period_of(old)
                    && summaries.is_none_or(|(new, old)| new == old)
            })
        };
        match (now.status, heirs.first()) {
            (Status::Live, _) => (then.rivals.is_empty() && !now.rivals.is_empty())
                .then(|| then.notice(NoticeKind::Contested, Some(then.name))),
            (Status::Expired, None) => Some(then.notice(NoticeKind::Expired, None)),
            (_, None) => Some(then.notice(NoticeKind::Forgotten, None)),
            _ if heirs.iter().all(says_the_same) => None,
            (_, Some(heir)) => Some(then.notice(NoticeKind::Corrected, Some(*heir))),
        }
    }

    /// The records whose notice depends on what the model leaves out: whether a dispute still
    /// stands, or whether the context has already read the text that replaces them.
    pub fn undecided_notices(&self, briefed: &[Seen]) -> Vec<Name> {
        let heirs: Vec<_> = briefed.iter().map(|then| self.in_place_of(then.name)).collect();
        let is_shared = |heir: &Name| heirs.iter().filter(|own| own.contains(heir)).count() > 1;
        let is_undecided = |(then, own): &(&Seen, &Vec<Name>)| match own.contains(&then.name) {
            true => self.world.disputed.contains(&self.world.versions[&then.name].fact),
            false => own.iter().any(is_shared),
        };
        briefed.iter().zip(&heirs).filter(is_undecided).map(|(then, _)| then.name).collect()
    }
}
