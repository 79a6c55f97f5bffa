//! A change that has been worked out but not yet made.

use memcore::ErrorKind;

use super::view::View;
use super::world::{Cause, Time, Version, Word, World};
use crate::model::cast::Place;
use crate::model::step::{Name, Outcome, Refusal, require};

#[derive(Clone, Default)]
pub struct Change {
    pub effects: Vec<Effect>,
    /// The side that each fact had in each scope that matters to it.
    pub relies_on: Vec<(Place, Name, Option<Name>)>,
}

/// One write or one withdrawal, in one scope.
#[derive(Clone)]
pub struct Effect {
    pub place: Place,
    pub version: Option<Version>,
    pub words: Vec<Word>,
}

impl Change {
    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        self.effects.iter().filter_map(|effect| effect.version.as_ref())
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.effects.iter().flat_map(|effect| &effect.words)
    }

    /// Has `version` supersede `olds`: those in its scope are replaced, those that it leaves for a
    /// wider scope are withdrawn, and the rest are overlaid.
    pub fn supersede(&mut self, view: &View<'_>, mut version: Version, olds: &[Word]) {
        let (world, place) = (view.world, version.place);
        let (leaving, staying): (Vec<_>, Vec<_>) =
            olds.iter().partition(|old| old.place.promotes_to(place));
        let mut words: Vec<Word> = Vec::new();
        for fact in [version.fact].into_iter().chain(staying.iter().map(|old| old.fact)) {
            if words.iter().any(|word| word.fact == fact) {
                continue;
            }
            let cause = Cause::default();
            let mut word = Word {
                fact,
                place,
                record: version.name,
                bases: Vec::new(),
                withdrawn: false,
                cause,
            };
            let olds: Vec<_> = staying.iter().filter(|old| old.fact == fact).collect();
            // It is written against what it names, and else against the latest that those were.
            let mut inherited: Vec<_> = olds.iter().flat_map(|old| old.bases.clone()).collect();
            inherited.sort_by_key(|base| std::cmp::Reverse((world.versions[base].time, *base)));
            for base in olds.iter().map(|old| old.record).chain(inherited) {
                let there = world.versions[&base].place;
                if there != place && !world.has_base_in(&word, there) {
                    word.bases.push(base);
                }
            }
            self.relies_on.extend(olds.iter().map(|old| (old.place, fact, Some(old.record))));
            self.relies_on
                .extend(olds.iter().all(|old| old.place != place).then_some((place, fact, None)));
            words.push(word);
        }
        // What moves within a workspace goes on hiding a fleet's record that the mover cannot see.
        for old in leaving.iter().filter(|_| place.is_in_a_workspace()) {
            for unseen in view.unseen_bases(old) {
                if words.iter().all(|word| word.fact != old.fact) {
                    words.push(Word { fact: old.fact, bases: Vec::new(), ..words[0].clone() });
                    self.relies_on.push((place, old.fact, None));
                }
                let bases = &mut words.iter_mut().find(|word| word.fact == old.fact).unwrap().bases;
                let order = |base: &Name| (world.versions[base].time, *base);
                let there = world.versions[&unseen].place;
                match bases.iter_mut().find(|base| world.versions[*base].place == there) {
                    Some(base) => *base = std::cmp::max_by_key(*base, unseen, order),
                    None => bases.push(unseen),
                }
            }
        }
        version.supersedes = staying.iter().map(|old| old.record).collect();
        version.supersedes.sort();
        version.supersedes.dedup();
        self.effects.push(Effect { place, version: Some(version), words });
        leaving.into_iter().for_each(|old| self.withdraw(view, old));
    }

    /// A write that names several sides of a fact also overlays the wider ones that they hid.
    pub fn keep_hidden(&mut self, view: &View<'_>, olds: &[Word], names: &[Name]) {
        for word in &mut self.effects[0].words {
            let is_named = |old: &&Word| old.fact == word.fact && names.contains(&old.record);
            let (named, shown) =
                (Vec::from_iter(olds.iter().filter(is_named)), view.shown(word.fact));
            for other in view.sides(word.fact) {
                if named.len() > 1
                    && !shown.contains(&other)
                    && word.place.promotes_to(other.place)
                    && named.iter().any(|old| view.covers(old, other))
                {
                    word.bases.retain(|base| view.world.versions[base].place != other.place);
                    word.bases.push(other.record);
                }
            }
        }
    }

    /// Takes a side out of its scope, and uncovers the other facts that it overlaid.
    pub fn withdraw(&mut self, view: &View<'_>, side: &Word) {
        let covered = view.taken_in(side).into_iter().filter(|other| !other.bases.is_empty());
        let words = [side]
            .into_iter()
            .chain(covered)
            .map(|word| Word { withdrawn: true, ..word.clone() })
            .collect();
        self.relies_on.push((side.place, side.fact, Some(side.record)));
        self.effects.push(Effect { place: side.place, version: None, words });
    }

    /// The first live record at the version's path, at one of its folders, or under it.
    pub fn obstacle<'a>(&self, view: &View<'a>, version: &Version) -> Option<&'a Word> {
        let path = &version.content.as_ref()?.path;
        let stays =
            |word: &Word| !self.words().any(|own| (own.place, own.fact) == (word.place, word.fact));
        let mut files = view.files(version.place).into_iter();
        files.find(|(other, word)| collide(path, other) && stays(word)).map(|(_, word)| word)
    }

    pub fn check_paths(&self, view: &View<'_>) -> Outcome<()> {
        if let Some(obstacle) = self.versions().find_map(|version| self.obstacle(view, version)) {
            return Err(Refusal::carrying(ErrorKind::Exists, view.see(obstacle.record)));
        }
        require(self.crowded().is_none(), ErrorKind::Conflict)
    }

    /// The first fact whose path an earlier write of this change has taken.
    pub fn crowded(&self) -> Option<Name> {
        let paths: Vec<_> = self
            .versions()
            .filter_map(|new| Some((new.fact, &new.content.as_ref()?.path)))
            .collect();
        let is_taken = |index: &usize| {
            paths[..*index].iter().any(|(_, other)| collide(paths[*index].1, other))
        };
        (0..paths.len()).find(is_taken).map(|index| paths[index].0)
    }
}

pub fn is_under(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}

fn collide(one: &str, other: &str) -> bool {
    one == other || is_under(one, other) || is_under(other, one)
}

impl<'a> View<'a> {
    /// The sides, in its own scope, of the other facts whose place this side has taken.
    pub fn taken_in(&self, side: &Word) -> Vec<&'a Word> {
        let version = &self.world.versions[&side.record];
        let others = version.others.iter().filter(|_| version.fact == side.fact);
        others
            .filter_map(|fact| self.world.side(side.place, *fact))
            .filter(|other| self.live(other).is_none())
            .collect()
    }
}

impl Version {
    /// Whether `new`, written at `now`, is a forgetting that nothing tells from this one.
    pub fn is_twin_of(&self, new: &Self, now: Time) -> bool {
        let header = |it: &Self| {
            (it.fact, it.place, it.author.clone(), it.untrusted, it.promoted, it.supersedes.clone())
        };
        new.content.is_none()
            && self.content.is_none()
            && self.time == now
            && header(self) == header(new)
    }
}

impl World {
    /// Gives the records written.
    pub fn make(&mut self, change: &Change, actor: &str) -> Vec<Name> {
        for Effect { place, version, words } in change.effects.iter().cloned() {
            let cause = self.event(place, actor);
            if let Some(mut version) = version {
                for word in &words {
                    let before =
                        self.side(place, word.fact).map(|side| &self.versions[&side.record]);
                    let inherited = before
                        .filter(|before| before.fact == word.fact)
                        .map(|before| &before.others);
                    version.others.extend(inherited.into_iter().flatten().chain([&word.fact]));
                }
                version.others.remove(&version.fact);
                // A forgetting that is repeated within a commit supersedes its twin, to differ from
                // it.
                while let Some(twin) =
                    self.versions.values().find(|it| it.is_twin_of(&version, self.now))
                {
                    version.supersedes.push(twin.name);
                }
                self.versions.insert(version.name, Version { time: self.now, ..version });
            }
            for word in words {
                self.say(Word {
                    cause: Cause {
                        is_revert: word.cause.is_revert && !word.withdrawn,
                        ..cause.clone()
                    },
                    ..word
                });
            }
        }
        change.versions().map(|version| version.name).collect()
    }
}
