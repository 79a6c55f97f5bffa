//! What some scopes show, now or as of a time.

use std::collections::BTreeSet;

use memcore::{ErrorKind, Status};

use super::world::{Time, Version, Word, World, noon};
use crate::model::cast::Place;
use crate::model::step::{Content, Name, Outcome, Refusal, Seen};

pub struct View<'a> {
    pub world: &'a World,
    pub places: Vec<Place>,
    pub as_of: Option<Time>,
}

impl World {
    pub fn view(&self, places: Vec<Place>) -> View<'_> {
        View { world: self, places, as_of: None }
    }
}

impl Version {
    pub fn seen(&self, status: Status, mut rivals: Vec<Name>) -> Seen {
        let Self { name, place, content, author, untrusted, mut supersedes, .. } = self.clone();
        supersedes.sort();
        rivals.sort();
        Seen {
            name,
            place,
            status,
            rivals,
            content: content.map(Content::comparable),
            author,
            untrusted,
            supersedes,
        }
    }
}

impl<'a> View<'a> {
    fn has_happened(&self, time: Time) -> bool {
        self.as_of.is_none_or(|as_of| time <= as_of)
    }

    /// Newest first.
    fn words(&self, place: Place, fact: Name) -> impl Iterator<Item = &'a Word> {
        self.world
            .words_of(fact)
            .rev()
            .filter(move |word| word.place == place && self.has_happened(word.cause.time))
    }

    fn last_words(&self, fact: Name) -> Vec<&'a Word> {
        self.places.iter().filter_map(|place| self.words(*place, fact).next()).collect()
    }

    pub fn sides(&self, fact: Name) -> Vec<&'a Word> {
        self.last_words(fact).into_iter().filter(|word| !word.withdrawn).collect()
    }

    pub fn live(&self, word: &Word) -> Option<&'a Content> {
        let time = self.as_of.unwrap_or(self.world.time_in(word.place));
        self.world.stated(word).filter(|content| content.expires.is_none_or(|day| time < noon(day)))
    }

    /// Whether both have the same text, or both have none.
    pub fn agree(&self, one: &Word, other: &Word) -> bool {
        self.live(one).map(|content| &content.text) == self.live(other).map(|content| &content.text)
    }

    /// Whether `overlay` was written against the text that `base` has now.
    pub fn covers(&self, overlay: &Word, base: &Word) -> bool {
        let text = self.world.stated(base).map(|content| &content.text);
        let text_of = |name| {
            Some(
                &self
                    .world
                    .stored(name)
                    .filter(|it| self.places.contains(&it.place))?
                    .content
                    .as_ref()?
                    .text,
            )
        };
        // That text may have been renamed or promoted. Another overlay that repeats it is not it.
        let is_sibling =
            |known: &Name| self.world.has_base_in(base, self.world.versions[known].place);
        overlay.bases.iter().any(|known| {
            *known == base.record
                || (text.is_some() && text_of(*known) == text && !is_sibling(known))
        })
    }

    /// The bases that are records of a fleet which this view is not in.
    pub fn unseen_bases(&self, word: &Word) -> Vec<Name> {
        let is_unseen = |place: Place| place.is_fleet() && !self.places.contains(&place);
        word.bases.iter().copied().filter(|it| is_unseen(self.world.versions[it].place)).collect()
    }

    pub fn is_overlay(&self, word: &Word) -> bool {
        self.unseen_bases(word).len() < word.bases.len()
    }

    fn hides(&self, upper: &Word, lower: &Word) -> bool {
        let position = |word: &Word| self.places.iter().position(|place| *place == word.place);
        let are_apart = !upper.bases.is_empty()
            && !lower.bases.is_empty()
            && !self.world.has_base_in(upper, lower.place);
        upper.place != lower.place
            && !self.world.versions[&upper.record].untrusted
            && (self.covers(upper, lower)
                || (are_apart && upper.place.is_narrower_than(lower.place))
                || (self.agree(upper, lower) && position(upper) < position(lower)))
    }

    /// The sides that no shown side hides. More than one make the fact divergent.
    pub fn shown(&self, fact: Name) -> Vec<&'a Word> {
        let (mut undecided, mut shown) = (self.sides(fact), Vec::new());
        while let Some(&first) = undecided.first() {
            let is_on_top = |side: &&Word| !undecided.iter().any(|other| self.hides(other, side));
            let top = undecided.iter().copied().find(is_on_top).unwrap_or(first);
            // A side that is hidden from further out goes on hiding those that lie between.
            let inner: Vec<_> = undecided.iter().copied().take_while(|side| *side != top).collect();
            let stays_hidden = |side: &Word| {
                let mut above = inner.iter().take_while(|upper| **upper != side);
                inner.contains(&side)
                    && above.any(|upper| self.hides(top, upper) && self.hides(upper, side))
            };
            undecided.retain(|side| *side != top && !self.hides(top, side) && !stays_hidden(side));
            shown.push(top);
        }
        shown.sort_by_key(|side| self.places.iter().position(|place| *place == side.place));
        shown
    }

    pub fn find(&self, name: Name) -> Outcome<&'a Version> {
        let is_visible = |version: &&Version| {
            self.places.contains(&version.place) && self.has_happened(version.time)
        };
        Ok(self.world.stored(name).filter(is_visible).ok_or(ErrorKind::NotFound)?)
    }

    pub fn see(&self, name: Name) -> Seen {
        let version = &self.world.versions[&name];
        let mut words = self.words(version.place, version.fact);
        let (last, before) = (words.next().unwrap(), words.next());
        let shown = self.shown(version.fact);
        let is_shown = last.record == name && shown.contains(&last);
        let latest = &self.world.versions[&last.record];
        let ends_it = !last.withdrawn && latest.content.is_none() && !latest.erased;
        let status = match () {
            () if version.erased => Status::Erased,
            () if last.record == name && last.withdrawn => Status::Withdrawn,
            () if version.content.is_none() => Status::Forgotten,
            () if ends_it && before.is_some_and(|before| before.record == name) => {
                Status::Forgotten
            }
            () if last.record != name => Status::Superseded,
            () if self.live(last).is_none() => Status::Expired,
            () if is_shown => Status::Live,
            () => Status::Overlaid,
        };
        let diverges = is_shown && shown.iter().any(|side| self.live(side).is_some());
        version.seen(
            status,
            shown
                .iter()
                .filter(|side| diverges && **side != last)
                .map(|side| side.record)
                .collect(),
        )
    }

    /// The record's word, if it is still its scope's side of its fact.
    pub fn side_of(&self, version: &Version) -> Option<&'a Word> {
        self.world.side(version.place, version.fact).filter(|side| side.record == version.name)
    }

    pub fn is_current(&self, version: &Version) -> bool {
        self.side_of(version).is_some_and(|side| self.live(side).is_some())
    }

    /// One scope's live records, hidden or not, by path.
    pub fn files(&self, place: Place) -> Vec<(&'a str, &'a Word)> {
        let words = self.world.words.keys().filter_map(|fact| self.words(place, *fact).next());
        let mut files: Vec<_> =
            words.filter_map(|word| Some((self.live(word)?.path.as_str(), word))).collect();
        files.sort_by_key(|(path, _)| *path);
        files
    }

    /// Narrowest scope first.
    pub fn list(&self, only: Option<Place>) -> Vec<Seen> {
        let places = self.places.iter().filter(|place| only.is_none_or(|only| only == **place));
        let records =
            places.flat_map(|place| self.files(*place)).map(|(_, word)| self.see(word.record));
        records.filter(|seen| only.is_some() || seen.status == Status::Live).collect()
    }

    /// The narrowest at the path, except that an untrusted record hides nothing.
    pub fn read(&self, path: &str, only: Option<Place>) -> Outcome<Seen> {
        let there =
            self.list(only).into_iter().filter(|seen| seen.content.as_ref().unwrap().path == path);
        Ok(there.min_by_key(|seen| seen.untrusted).ok_or(ErrorKind::NotFound)?)
    }

    /// The latest word on a fact, following it into any that it was merged into.
    pub fn latest(&self, mut fact: Name) -> Option<Name> {
        let mut visited = BTreeSet::new();
        loop {
            visited.insert(fact);
            let shown = self.shown(fact);
            let live = shown.iter().copied().filter(|side| self.live(side).is_some());
            let word = live.chain(shown.iter().copied()).chain(self.last_words(fact)).next()?;
            match self.world.merged_into(word) {
                Some(into) if !visited.contains(&into) => fact = into,
                _ => return Some(word.record),
            }
        }
    }

    /// The refusal to change a record that is no longer live, with the one that is current.
    pub fn stale(&self, version: &Version) -> Refusal {
        let own = self
            .world
            .side(version.place, version.fact)
            .filter(|side| self.world.merged_into(side).is_none());
        let current = own.map(|side| side.record).or_else(|| self.latest(version.fact)).unwrap();
        Refusal::carrying(ErrorKind::Conflict, self.see(current))
    }

    pub fn all_words(&self, fact: Name) -> Vec<&'a Word> {
        self.world.words_of(fact).filter(|word| self.places.contains(&word.place)).collect()
    }

    /// The facts that were merged into this one. Forgetting several at once merges nothing.
    pub fn sources(&self, fact: Name) -> Vec<Name> {
        let versions =
            self.all_words(fact).into_iter().map(|word| &self.world.versions[&word.record]);
        let others = versions
            .filter(|version| version.fact == fact)
            .flat_map(|version| version.others.clone());
        others.filter(|other| !self.sinks(*other).is_empty()).collect()
    }

    /// The facts that this one was merged into.
    pub fn sinks(&self, fact: Name) -> Vec<Name> {
        self.all_words(fact).into_iter().filter_map(|word| self.world.merged_into(word)).collect()
    }

    pub fn history(&self, fact: Name) -> Vec<Seen> {
        let facts = closure(fact, |fact| [self.sources(fact), self.sinks(fact)].concat());
        let records: BTreeSet<_> = facts
            .into_iter()
            .flat_map(|fact| self.all_words(fact))
            .map(|word| word.record)
            .collect();
        records.into_iter().map(|name| self.see(name)).collect()
    }

    /// The live records that recall must find: those with the word, and those that corrected one
    /// in their scope that had it.
    pub fn must_recall(&self, word: &str) -> Vec<Seen> {
        let has_it = |version: &Version| {
            version
                .content
                .as_ref()
                .is_some_and(|content| content.text.split_whitespace().any(|own| own == word))
        };
        let is_found = |seen: &Seen| {
            let mut olds = seen.supersedes.iter().map(|old| &self.world.versions[old]);
            has_it(&self.world.versions[&seen.name])
                || olds
                    .any(|old| old.place == seen.place && self.is_direct(old, seen) && has_it(old))
        };
        self.list(None).into_iter().filter(is_found).collect()
    }

    /// Whether `new` took the place of `old` while that still stood.
    fn is_direct(&self, old: &Version, new: &Seen) -> bool {
        let words: Vec<_> = self.words(old.place, old.fact).collect();
        words.windows(2).any(|pair| {
            pair[0].record == new.name && pair[1].record == old.name && !pair[1].withdrawn
        })
    }
}

/// `start` and all that can be reached from it.
pub fn closure(start: Name, next: impl Fn(Name) -> Vec<Name>) -> BTreeSet<Name> {
    let (mut reached, mut unread) = (BTreeSet::new(), vec![start]);
    while let Some(name) = unread.pop() {
        if reached.insert(name) {
            unread.extend(next(name));
        }
    }
    reached
}
