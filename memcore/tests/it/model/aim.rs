//! Random arguments. They are aimed, with the model's help, so that most reach past the first
//! check, and some are aimed at what the caller must not touch.

use fastrand::Rng;
use memcore::{Order, ScopeKind};

use super::cast::{Place, Text, Who};
use super::rules::{KEY, Model, World, claim, is_claim};
use super::step::{Call, Command, Day, Moment, Name, Note, Question, Resolutions, Step};

const PATHS: [Text; 8] = ["a", "b", "c", "d", "a/x", "f/x", "f/y", "f"];
const WORDS: [Text; 8] = ["otter", "heron", "lemur", "gecko", "bison", "tapir", "koala", "quail"];

pub struct Aim<'a> {
    pub rng: &'a mut Rng,
    pub model: &'a Model,
    pub world: &'a World,
    pub who: Who,
    pub step: Step,
}

impl Aim<'_> {
    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn maybe<T>(&mut self, percent: u8, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.chance(percent).then(|| make(self))
    }

    pub fn pick<T, const N: usize>(&mut self, options: [T; N]) -> T {
        self.rng.choice(options).unwrap()
    }

    /// One of `likely` as a rule, and now and then any record or proposal, in view or not.
    fn among(&mut self, likely: Vec<Name>) -> Name {
        let proposed = self.world.proposals.iter().map(|proposal| proposal.face.name);
        let all: Vec<_> = self.model.world.versions.keys().copied().chain(proposed).collect();
        let likely = self.rng.choice(likely).filter(|_| self.chance(88));
        likely.or(self.rng.choice(all)).unwrap_or(Name(0, 0))
    }

    pub fn day(&mut self) -> Day {
        self.model.day + self.pick([-1, 0, 0, 0, 1, 1, 2])
    }

    pub fn place(&mut self) -> Place {
        let view = self.who.view();
        let busiest = view.iter().filter(|place| {
            matches!(place, Place::Branch(..) | Place::Workspace(_) | Place::Fleet(_))
        });
        *self
            .rng
            .choice(view.iter().chain(busiest.clone()).chain(busiest).collect::<Vec<_>>())
            .unwrap()
    }

    pub fn scope(&mut self) -> ScopeKind {
        if self.chance(95) {
            self.place().kind()
        } else {
            *self.rng.choice(ScopeKind::ALL).unwrap()
        }
    }

    /// Few enough that texts are often the same.
    fn word(&mut self) -> String {
        self.pick(WORDS).to_owned()
    }

    pub fn note(&mut self, path_percent: u8) -> Note {
        Note {
            text: if self.chance(50) {
                self.word()
            } else if self.chance(12) {
                format!("{} {}", self.pick(["otter", "heron"]), *KEY)
            } else if self.chance(60) {
                claim(&self.word(), self.step.number)
            } else {
                format!("{} {}", self.word(), self.step.number)
            },
            path: self.maybe(path_percent, |aim| aim.pick(PATHS).to_owned()),
            scope: None,
            summary: self.maybe(10, |aim| aim.pick(["short", "brief"])),
            kind: self.maybe(10, |aim| aim.pick(["tip", "rule"])),
            expires: self.maybe(15, Self::day),
            valid_from: self.maybe(20, Self::day),
            valid_until: self.maybe(15, |aim| aim.day() - 1),
            untrusted: self.chance(5),
            ..Note::default()
        }
    }

    fn sides(&mut self, overlays_only: bool) -> Vec<Name> {
        let view = self.world.view(self.who.view());
        let mut facts: Vec<_> =
            self.world.words.keys().filter(|fact| !view.sides(**fact).is_empty()).collect();
        // Long stories about a few facts reach further than short ones about many.
        if self.chance(50) {
            facts.sort_by_key(|fact| {
                std::cmp::Reverse(self.world.words_of(**fact).last().map(|word| word.cause.event))
            });
            facts.truncate(2);
        }
        let sides = facts.into_iter().flat_map(|fact| view.sides(*fact));
        sides
            .filter(|side| !side.bases.is_empty() || (!overlays_only && view.live(side).is_some()))
            .map(|side| side.record)
            .collect()
    }

    pub fn record(&mut self) -> Name {
        let sides = self.sides(false);
        self.among(sides)
    }

    pub fn overlay(&mut self) -> Name {
        let sides = self.sides(true);
        self.among(sides)
    }

    pub fn recent(&mut self) -> Name {
        let mut words: Vec<_> = self.world.words.values().flatten().collect();
        words.sort_by_key(|word| word.cause.event);
        self.among(words.iter().rev().take(4).map(|word| word.record).collect())
    }

    pub fn proposal(&mut self) -> Name {
        let marked = self.world.versions.values().filter(|version| version.untrusted).take(1);
        let faces = self.world.proposals.iter().map(|proposal| &proposal.face);
        self.among(faces.chain(marked).map(|version| version.name).collect())
    }

    pub fn grant(&mut self) -> Name {
        self.rng.choice(&self.world.grants).map_or(Name(0, 0), |grant| grant.name)
    }

    /// One record, often with its rivals, and sometimes with another fact.
    pub fn records(&mut self) -> Vec<Name> {
        let (name, view) = (self.record(), self.world.view(self.who.view()));
        let mut names = vec![name];
        if view.find(name).is_ok() && self.chance(60) {
            names.extend(view.see(name).rivals);
        }
        names.extend(self.maybe(12, Self::record));
        names
    }

    fn scope_from(&mut self, name: Name, fits: fn(Place, Place) -> bool) -> ScopeKind {
        let from = self.world.stored(name).map(|version| version.place);
        let mut tries = (0..6).map(|_| self.place());
        tries
            .find(|to| from.is_some_and(|from| fits(from, *to)))
            .map(Place::kind)
            .unwrap_or_else(|| self.scope())
    }

    pub fn supersession(&mut self) -> Call {
        let (names, mut note) = (self.records(), self.note(20));
        note.scope = self.maybe(if names.len() > 1 { 45 } else { 80 }, |aim| {
            aim.scope_from(*names.last().unwrap(), |from, to| to.may_change(from))
        });
        note.minor = is_claim(&note.text) && self.chance(20);
        if let Some(old) = self
            .world
            .stored(names[0])
            .and_then(|old| old.content.as_ref())
            .filter(|_| !note.minor && self.chance(20))
        {
            (note.text, note.path) =
                (old.text.clone(), self.maybe(80, |aim| aim.pick(PATHS).to_owned()));
        }
        Call::Supersede(names, note)
    }

    pub fn promotion(&mut self) -> Call {
        let name = if self.chance(50) { self.overlay() } else { self.record() };
        let path = self.maybe(15, |aim| aim.pick(PATHS));
        Call::Promote(name, self.scope_from(name, Place::promotes_to), path, Resolutions::new())
    }

    /// A scope that the memory tool mounts.
    fn mount(&mut self) -> Place {
        self.who.place(self.place().kind()).unwrap()
    }

    /// Often a path that is or was in use, with a text that it has had.
    pub fn import(&mut self) -> Call {
        let place = self.mount();
        let there = self.world.versions.values().filter(|version| version.place == place);
        let old = self.rng.choice(there.collect::<Vec<_>>());
        let path = self.path_of(old.map_or(Name(0, 0), |old| old.name));
        let text = old.and_then(|old| old.content.as_ref()).map(|content| content.text.clone());
        let text = text.filter(|text| !text.contains(&*KEY) && self.chance(40));
        Call::Import(place, path, text.unwrap_or_else(|| self.word()))
    }

    pub fn command(&mut self) -> Call {
        let (place, view) = (self.mount(), self.world.view(self.who.view()));
        let files: Vec<_> =
            view.files(place).into_iter().filter(|(path, _)| !path.starts_with("note-")).collect();
        let file = self.rng.choice(files).filter(|_| self.chance(75));
        let path = file.map_or(self.pick(PATHS), |(path, _)| path).to_owned();
        let old =
            file.map_or(self.word(), |(_, word)| view.live(word).unwrap().text[..5].to_owned());
        let command = match self.rng.u8(..10) {
            0 | 1 => Command::View,
            2 | 3 => Command::Create(self.word()),
            4 => Command::Insert(self.word()),
            5 => Command::Replace(old, self.word()),
            6 | 7 => Command::Delete,
            _ => Command::Rename(
                if self.chance(50) { place } else { self.mount() },
                self.pick(PATHS),
            ),
        };
        Call::Tool(place, path, command)
    }

    fn path_of(&mut self, name: Name) -> Text {
        let content = self.world.stored(name).and_then(|version| version.content.as_ref());
        PATHS
            .into_iter()
            .find(|path| content.is_some_and(|content| content.path == *path))
            .unwrap_or(self.pick(PATHS))
    }

    /// A claim that some record has replaced, in view or not, and else one that nobody made.
    fn replaced_claim(&mut self) -> String {
        let olds = self.world.versions.values().flat_map(|new| &new.supersedes);
        let contents = olds.filter_map(|old| self.world.versions.get(old)?.content.as_ref());
        let claims: Vec<_> = contents.filter(|content| is_claim(&content.text)).collect();
        self.rng.choice(claims).map_or_else(|| claim("otter", 0), |content| content.text.clone())
    }

    fn moment(&mut self) -> Option<Moment> {
        let moments = [
            Moment::CommitOf(self.recent()),
            Moment::JustBefore(self.record()),
            Moment::EveningOf(self.day()),
        ];
        Some(self.pick(moments)).filter(|_| !self.step.in_transaction && self.chance(40))
    }

    pub fn question(&mut self) -> Question {
        let names = [self.recent(), self.record(), self.among(Vec::new())];
        let name = self.pick(names);
        let visit = self.model.visits.iter().rfind(|(who, _)| *who == self.step.who);
        match self.rng.u8(..if self.step.in_transaction { 13 } else { 25 }) {
            0 | 1 => Question::List(self.maybe(60, Self::scope), self.moment()),
            2..=4 => Question::Read(self.path_of(name), self.maybe(25, Self::scope), self.moment()),
            5..=7 => Question::Get(name, self.moment()),
            8 => Question::GetFact(
                self.world.versions.get(&name).map_or(name, |version| version.fact),
            ),
            9 | 10 => Question::History(name),
            11 | 12 => Question::Recall(self.word()),
            13 => Question::Proposals,
            14 => Question::Surface(self.word()),
            17 | 18 => Question::TrueOn(self.day()),
            19 => Question::RecallThen(self.word(), Moment::CommitOf(name)),
            20 => {
                let order = self.pick([Order::Path, Order::Oldest, Order::Newest]);
                Question::Pages(order, self.rng.usize(1..4))
            }
            21..=24 => Question::CorrectionsTo(self.replaced_claim()),
            _ => visit
                .filter(|_| self.chance(70))
                .map_or(Question::Grants, |(_, grant)| Question::Browse(*grant)),
        }
    }
}
