//! Which of the store's ids and times stand for the model's names and days.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use memcore::{FactId, Grant, GrantId, Id, LogFilter, Record, RecordId, Scope, Store, Timestamp};

use super::cast::{self, Place};
use super::rules::World;
use super::step::{Content, Day, Moment, Name, Seen};
use crate::support::DAY;

/// Stands for an id that the model knows nothing of.
const UNKNOWN: Name = Name(0, 0);
const DAY_MICROS: i64 = DAY.as_micros() as i64;

pub struct Names {
    start: Timestamp,
    places: HashMap<Scope, Place>,
    /// The first id that each had. A provisional or proposed one must go on working.
    ids: BTreeMap<Name, RecordId>,
    by_id: HashMap<RecordId, Name>,
    facts: BTreeMap<Name, FactId>,
    grants: BTreeMap<Name, GrantId>,
    committed: BTreeMap<Name, Timestamp>,
}

impl Names {
    pub fn new() -> Self {
        let places = cast::places().into_iter().map(|place| (place.scope(), place)).collect();
        let (ids, by_id, facts, grants, committed) = Default::default();
        Self { start: Timestamp::now(), places, ids, by_id, facts, grants, committed }
    }

    pub fn id(&self, name: Name) -> Id {
        self.ids.get(&name).map_or_else(|| "0".repeat(64).into(), Id::from)
    }

    pub fn ids(&self, names: &[Name]) -> Vec<Id> {
        names.iter().map(|name| self.id(*name)).collect()
    }

    pub fn fact(&self, name: Name) -> Id {
        self.facts.get(&name).map_or_else(|| self.id(UNKNOWN), |fact| (*fact).into())
    }

    pub fn grant(&self, name: Name) -> GrantId {
        self.grants[&name]
    }

    pub fn name(&self, id: RecordId) -> Name {
        self.by_id.get(&id).copied().unwrap_or(UNKNOWN)
    }

    /// A run takes seconds, so it stays in the small hours of each day.
    pub fn noon(&self, day: Day) -> Timestamp {
        Timestamp::from_micros(self.start.as_micros() + day * DAY_MICROS) + DAY / 2
    }

    pub fn time(&self, moment: Moment) -> Timestamp {
        match moment {
            Moment::CommitOf(name) => self.committed[&name],
            Moment::JustBefore(name) => self.committed[&name] - Duration::from_micros(1),
            Moment::EveningOf(day) => self.noon(day) + DAY / 4,
        }
    }

    fn learn_id(&mut self, name: Name, id: RecordId) {
        self.ids.entry(name).or_insert(id);
        self.by_id.insert(id, name);
    }

    /// Names a record that is new to both sides. Those that are stored are named from the log.
    pub fn learn(&mut self, name: Name, record: &Record) {
        if !self.ids.contains_key(&name) && !self.by_id.contains_key(&record.id()) {
            self.learn_id(name, record.id());
            if self.facts.values().all(|fact| *fact != record.fact()) {
                self.facts.insert(name, record.fact());
            }
        }
    }

    /// The memory tool and import do not return what they proposed.
    pub fn learn_proposals(&mut self, world: &World, store: &Store) {
        for face in world.proposals.iter().map(|proposal| &proposal.face) {
            if !self.ids.contains_key(&face.name) {
                let mut records = store
                    .admin()
                    .proposals()
                    .unwrap()
                    .into_iter()
                    .flat_map(|proposal| proposal.records);
                let is_it = |record: &Record| {
                    self.name(record.id()) == UNKNOWN
                        && self.facts.get(&face.fact).is_none_or(|fact| *fact == record.fact())
                };
                records.find(is_it).inspect(|record| self.learn(face.name, record));
            }
        }
    }

    pub fn learn_grant(&mut self, name: Name, grant: &Grant) {
        self.grants.entry(name).or_insert(grant.id);
    }

    /// Finds each record that the model has just stored in its scope's log, and checks its time
    /// against those of all the others.
    pub fn learn_from_log(&mut self, world: &World, store: &Store) -> Result<(), String> {
        let mut new: Vec<_> =
            world.versions.values().filter(|new| !self.committed.contains_key(&new.name)).collect();
        new.sort_by_key(|new| {
            world.words_of(new.fact).find(|word| word.record == new.name).unwrap().cause.event
        });
        let mut logs = BTreeMap::new();
        for version in &new {
            let log = logs.entry(version.place).or_insert_with(|| {
                let filter =
                    LogFilter::new().scope(version.place.scope()).limit(3 * new.len() + 12);
                let mut log = store.admin().log(filter).unwrap();
                log.retain(|entry| {
                    ["remember", "supersede", "forget", "import", "promote", "revert"]
                        .contains(&entry.action)
                });
                log
            });
            let is_it = |entry: &&memcore::LogEntry| {
                entry.record.is_some_and(|id| !self.committed.contains_key(&self.name(id)))
                    && self.facts.get(&version.fact).is_none_or(|fact| entry.fact == Some(*fact))
            };
            let entry =
                log.iter().find(is_it).ok_or(format!("the store did not write {version:?}"))?;
            self.learn_id(version.name, entry.record.unwrap());
            self.facts.insert(version.fact, entry.fact.unwrap());
            self.committed.insert(version.name, entry.time);
            for (other, time) in &self.committed {
                if entry.time.cmp(time) != version.time.cmp(&world.versions[other].time) {
                    return Err(format!(
                        "the times of {:?} and {other:?} are in the wrong order",
                        version.name
                    ));
                }
            }
        }
        Ok(())
    }

    pub fn content(&self, record: &Record) -> Content {
        let day =
            |time: Timestamp| (time.as_micros() - self.start.as_micros()).div_euclid(DAY_MICROS);
        Content {
            valid_from: record.valid_from().map(day),
            valid_until: record.valid_until().map(day),
            text: record.text().to_owned(),
            path: record.path().to_owned(),
            summary: record.summary().map(str::to_owned),
            kind: record.kind().map(str::to_owned),
            expires: record.expires().map(day),
        }
    }

    pub fn seen(&self, record: &Record) -> Seen {
        let sorted = |ids: &[RecordId]| {
            let mut names: Vec<_> = ids.iter().map(|id| self.name(*id)).collect();
            names.sort();
            names
        };
        let content = record.has_content().then(|| self.content(record));
        let author = record.author();
        Seen {
            name: self.name(record.id()),
            place: self.places[record.scope()],
            status: record.status(),
            rivals: sorted(record.rivals()),
            content: content.map(Content::comparable),
            author: match author.operator {
                true => "operator".to_owned(),
                false => format!("{}/{}", author.user, author.agent.as_deref().unwrap_or_default()),
            },
            untrusted: record.untrusted(),
            supersedes: sorted(record.supersedes()),
        }
    }

    pub fn seen_grant(&self, grant: &Grant) -> Seen {
        let name =
            self.grants.iter().find(|(_, id)| **id == grant.id).map_or(UNKNOWN, |(name, _)| *name);
        Seen::grant(name, self.places[&grant.scope])
    }
}
