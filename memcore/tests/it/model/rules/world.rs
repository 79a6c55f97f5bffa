//! All that the model knows: every record, and everything that each scope has said of each fact.

use std::collections::{BTreeMap, BTreeSet};

use memcore::Mode;

use super::grants::Grant;
use super::quotas::Quota;
use super::review::Proposal;
use super::secrets::SecretPolicy;
use crate::model::cast::{Place, Text};
use crate::model::step::{Content, Day, Name, Outcome};

/// Not the store's microseconds, but in the same order.
pub type Time = i64;
pub const DAY: Time = 1_000_000_000;

pub fn noon(day: Day) -> Time {
    day * DAY + DAY / 2
}

pub fn evening(day: Day) -> Time {
    noon(day) + DAY / 4
}

#[derive(Clone, Debug)]
pub struct Version {
    pub name: Name,
    pub fact: Name,
    pub place: Place,
    /// `None` for a forgetting, and once erased.
    pub content: Option<Content>,
    pub author: String,
    pub untrusted: bool,
    pub supersedes: Vec<Name>,
    pub promoted: bool,
    pub imported: bool,
    pub minor: bool,
    pub erased: bool,
    pub dropped: bool,
    pub time: Time,
    /// The other facts that it, or a version before it in its scope, took the place of.
    pub others: BTreeSet<Name>,
}

/// What a scope says of a fact from some time on.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub fact: Name,
    pub place: Place,
    /// Of another fact, if one record superseded several.
    pub record: Name,
    /// The records of other scopes that it was written against.
    pub bases: Vec<Name>,
    pub withdrawn: bool,
    pub cause: Cause,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cause {
    pub time: Time,
    pub commit: usize,
    /// Shared by the words of one write or one withdrawal.
    pub event: usize,
    pub actor: String,
    pub is_erasure: bool,
    pub is_revert: bool,
}

#[derive(Clone, Default)]
pub struct World {
    pub now: Time,
    pub versions: BTreeMap<Name, Version>,
    /// By fact, oldest first.
    pub words: BTreeMap<Name, Vec<Word>>,
    pub proposals: Vec<Proposal>,
    /// The first records of the proposals that their authors took back.
    pub retracted: Vec<Version>,
    pub grants: Vec<Grant>,
    pub policies: BTreeMap<Place, (Mode, Vec<Text>)>,
    pub secret_policies: BTreeMap<Place, SecretPolicy>,
    pub quotas: BTreeMap<Place, Quota>,
    /// The facts that were ever disputed.
    pub disputed: BTreeSet<Name>,
    /// Who last disputed each scope's present text of a fact.
    pub disputers: BTreeMap<(Place, Name), String>,
    /// When old text was last collected. What came before can no longer be read whole.
    pub collected: Option<Time>,
    pub last_commit: BTreeMap<Place, Time>,
    /// The last event that a reader of each scope could notice.
    pub last_change: BTreeMap<Place, usize>,
    /// The scopes that the commit under way has written.
    pub written: BTreeSet<Place>,
    /// The next name to give: a step's number, and a count within it.
    pub naming: (usize, usize),
    commits: usize,
    events: usize,
}

impl World {
    /// Does all of `work` or none, at the later of now and one past the last commit of each scope
    /// that it writes.
    pub fn commit<T>(&mut self, work: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let mut now = self.now;
        loop {
            let mut after =
                Self { now, written: BTreeSet::new(), commits: self.commits + 1, ..self.clone() };
            let value = work(&mut after)?;
            match after.written.iter().filter_map(|place| self.last_commit.get(place)).max() {
                Some(last) if *last >= now => now = last + 1,
                _ => {
                    *self = after;
                    return Ok(value);
                }
            }
        }
    }

    /// No scope's clock goes back past its last commit.
    pub fn time_in(&self, place: Place) -> Time {
        self.last_commit.get(&place).map_or(self.now, |last| self.now.max(*last))
    }

    pub fn log_in(&mut self, place: Place) {
        self.last_commit.insert(place, self.time_in(place));
        self.written.insert(place);
    }

    pub fn event(&mut self, place: Place, actor: &str) -> Cause {
        self.log_in(place);
        self.events += 1;
        self.last_change.insert(place, self.events);
        Cause {
            time: self.now,
            commit: self.commits,
            event: self.events,
            actor: actor.to_owned(),
            ..Cause::default()
        }
    }

    pub fn say(&mut self, word: Word) {
        let text = |word: &Word| self.stated(word).map(|content| &content.text);
        if text(&word).is_none()
            || text(&word) != self.last_word(word.place, word.fact).and_then(text)
        {
            self.disputers.remove(&(word.place, word.fact));
        }
        self.words.entry(word.fact).or_default().push(word);
    }

    pub fn new_name(&mut self) -> Name {
        self.naming.1 += 1;
        Name(self.naming.0, self.naming.1 - 1)
    }

    pub fn new_version(&mut self, fact: Option<Name>, place: Place, author: String) -> Version {
        let name = self.new_name();
        Version {
            name,
            fact: fact.unwrap_or(name),
            place,
            content: None,
            author,
            untrusted: false,
            supersedes: Vec::new(),
            promoted: false,
            imported: false,
            minor: false,
            erased: false,
            dropped: false,
            time: self.now,
            others: BTreeSet::new(),
        }
    }

    pub fn stored(&self, name: Name) -> Option<&Version> {
        self.versions.get(&name).filter(|version| !version.dropped)
    }

    pub fn words_of(&self, fact: Name) -> impl DoubleEndedIterator<Item = &Word> {
        self.words.get(&fact).into_iter().flatten()
    }

    pub fn last_word(&self, place: Place, fact: Name) -> Option<&Word> {
        self.words_of(fact).rfind(|word| word.place == place)
    }

    /// The scope's last word on the fact, unless it was withdrawn.
    pub fn side(&self, place: Place, fact: Name) -> Option<&Word> {
        self.last_word(place, fact).filter(|word| !word.withdrawn)
    }

    /// What it states, expired or not.
    pub fn stated(&self, word: &Word) -> Option<&Content> {
        let version = &self.versions[&word.record];
        version.content.as_ref().filter(|_| version.fact == word.fact && !word.withdrawn)
    }

    /// The fact that this one was merged into by this word.
    pub fn merged_into(&self, word: &Word) -> Option<Name> {
        let version = &self.versions[&word.record];
        let has_had_text = version.content.is_some() || (version.erased && !word.cause.is_erasure);
        (version.fact != word.fact && has_had_text && !word.withdrawn).then_some(version.fact)
    }

    pub fn has_base_in(&self, word: &Word, place: Place) -> bool {
        word.bases.iter().any(|base| self.versions[base].place == place)
    }
}
