//! Remembering, correcting, forgetting and withdrawing.

use memcore::ErrorKind::{Conflict, Denied, InvalidInput};
use memcore::{Mode, ScopeKind};

use super::change::{Change, Effect};
use super::world::{Version, Word, World};
use crate::model::cast::{Place, Who};
use crate::model::step::{Answer, Content, Name, Note, Outcome, Refusal, require};

/// The scope named, or else home.
pub fn destination(who: Who, scope: Option<ScopeKind>) -> Outcome<Place> {
    Ok(scope.map_or(who.home(), |kind| who.place(kind)).ok_or(InvalidInput)?)
}

/// The same text keeps every field. New text keeps the path and kind, never the summary or expiry,
/// and the period only if the edit is minor.
fn content_of(note: &Note, fact: Name, old: Option<&Content>) -> Content {
    let same = old.filter(|old| old.text == note.text);
    let alike = old.filter(|old| old.text == note.text || note.minor);
    Content {
        text: note.text.clone(),
        path: note
            .path
            .clone()
            .or(old.map(|old| old.path.clone()))
            .unwrap_or(format!("note-{fact:?}")),
        kind: note.kind.map(str::to_owned).or(old.and_then(|old| old.kind.clone())),
        summary: note.summary.map(str::to_owned).or(same.and_then(|old| old.summary.clone())),
        expires: note.expires.or(same.and_then(|old| old.expires)),
        valid_from: note.valid_from.or(alike.and_then(|old| old.valid_from)),
        valid_until: note.valid_until.or(alike.and_then(|old| old.valid_until)),
    }
}

/// Where a correction of records in these scopes goes if it names none: the narrowest, else the
/// private one.
fn natural_scope(who: Who, places: &[Place]) -> Outcome<Place> {
    let narrowest = places.iter().find(|place| places.iter().all(|other| place.may_change(*other)));
    let private = who.view().into_iter().find(|place| places.contains(place) && !place.is_shared());
    let place = narrowest.copied().or(private).ok_or(InvalidInput)?;
    require(
        !matches!(place, Place::Workspace(_) | Place::Fleet(_))
            || who.place(ScopeKind::Branch).is_none(),
        InvalidInput,
    )?;
    Ok(place)
}

/// A change to make, or the record that makes it needless.
enum Plan {
    Change(Change),
    Known(Name),
}

impl World {
    /// Plans a write and submits it. If its text is redacted, it is planned again with that text.
    fn write(
        &mut self,
        who: Who,
        note: Option<&Note>,
        plan: &dyn Fn(&mut Self, Option<&Note>) -> Outcome<Plan>,
    ) -> Answer {
        let naming = self.naming;
        let mut change = match plan(self, note)? {
            Plan::Known(name) => return Ok(vec![self.view(who.view()).see(name)]),
            Plan::Change(change) => change,
        };
        self.screen(&mut change)?;
        let text = change.versions().find_map(|new| Some(new.content.as_ref()?.text.clone()));
        if let Some((note, text)) = note.zip(text).filter(|(note, text)| note.text != *text) {
            self.verdict(who, &who.view(), &change)?;
            self.naming = naming;
            return self.write(who, Some(&Note { text, ..note.clone() }), plan);
        }
        self.submit(who, &who.view(), change)
    }

    pub fn remember(&mut self, who: Who, note: &Note) -> Answer {
        self.write(who, Some(note), &|world, note| world.plan_new_fact(who, note.unwrap()))
    }

    fn plan_new_fact(&mut self, who: Who, note: &Note) -> Outcome<Plan> {
        let place = destination(who, note.scope)?;
        require(content_of(note, Name(0, 0), None).has_a_sound_period(), InvalidInput)?;
        let view = self.view(who.view());
        let known = view.files(place).into_iter().filter(|(path, word)| {
            note.path.as_ref().is_none_or(|wanted| wanted == path)
                && view.live(word).unwrap().text == note.text
                && (note.path.is_some() || self.repeats(note, view.live(word).unwrap()))
        });
        // The oldest record that has the text gains the fields that it lacks.
        if let Some((_, word)) =
            known.filter(|_| !note.repeat).min_by_key(|(_, word)| word.cause.event)
        {
            let (name, old) = (word.record, view.live(word).unwrap());
            let more = Note {
                summary: note.summary.filter(|_| old.summary.is_none()),
                kind: note.kind.filter(|_| old.kind.is_none()),
                expires: note.expires.filter(|_| old.expires.is_none()),
                valid_from: None,
                valid_until: None,
                ..note.clone()
            };
            return self.plan_correction(who, &[name], Some(&more), Some(place.kind()));
        }
        let mut version = self.new_version(None, place, who.author());
        version.content = Some(content_of(note, version.fact, None));
        (version.untrusted, version.imported) = (note.untrusted, note.imported);
        let mut change = Change::default();
        change.supersede(&self.view(who.view()), version, &[]);
        Ok(Plan::Change(change))
    }

    /// The records named. One that is only proposed cannot be changed.
    pub fn named(&self, who: Who, names: &[Name]) -> Outcome<Vec<Version>> {
        let (view, mut versions) = (self.view(who.view()), Vec::<Version>::new());
        for name in names {
            match (view.find(*name), names.iter().find_map(|name| self.proposal(who, *name).ok())) {
                (Ok(version), _) if versions.iter().any(|known| known.name == version.name) => {}
                (Ok(version), _) => versions.push(version.clone()),
                (Err(_), Some(proposal)) => {
                    return Err(Refusal::carrying(Conflict, proposal.seen()));
                }
                (Err(unknown), None) => return Err(unknown),
            }
        }
        Ok(versions)
    }

    /// Supersedes the records, or forgets them if there is no note.
    pub fn correct(
        &mut self,
        who: Who,
        names: &[Name],
        note: Option<&Note>,
        scope: Option<ScopeKind>,
    ) -> Answer {
        self.write(who, note, &|world, note| world.plan_correction(who, names, note, scope))
    }

    fn plan_correction(
        &mut self,
        who: Who,
        names: &[Name],
        note: Option<&Note>,
        scope: Option<ScopeKind>,
    ) -> Outcome<Plan> {
        let olds = self.named(who, names)?;
        let (place, sides) = self.sides_to_correct(who, &olds, scope)?;
        if let Some(report) = note.and_then(|note| self.late_report(note, &olds, place)) {
            return self.plan_new_fact(who, &report);
        }
        let (fact, before) = (sides[0].fact, sides.iter().find_map(|side| self.stated(side)));
        let content = note.map(|note| content_of(note, fact, before));
        require(content.as_ref().is_none_or(Content::has_a_sound_period), InvalidInput)?;
        if olds.len() == 1 && olds[0].place == place && olds[0].content == content {
            return Ok(Plan::Known(olds[0].name));
        }
        let untrusted =
            note.is_some_and(|note| note.untrusted || olds.iter().any(|old| old.untrusted));
        let imported = note.is_some_and(|note| note.imported);
        let version = Version {
            content,
            untrusted,
            imported,
            minor: note.is_some_and(|note| note.minor),
            ..self.new_version(Some(fact), place, who.author())
        };
        let mut change = Change::default();
        change.supersede(&self.view(who.view()), version, &sides);
        change.keep_hidden(&self.view(who.view()), &sides, names);
        Ok(Plan::Change(change))
    }

    fn sides_to_correct(
        &self,
        who: Who,
        olds: &[Version],
        scope: Option<ScopeKind>,
    ) -> Outcome<(Place, Vec<Word>)> {
        let (view, mut sides) = (self.view(who.view()), Vec::<Word>::new());
        for old in olds {
            // A dead side of a divergent fact may be named along with a live one.
            let mut live: Vec<_> =
                olds.iter().filter(|live| view.is_current(live)).map(|live| live.fact).collect();
            live.sort_by_key(|fact| *fact != old.fact);
            let named: Vec<_> = live
                .into_iter()
                .filter_map(|fact| self.side(old.place, fact))
                .filter(|side| side.record == old.name)
                .collect();
            if named.is_empty() {
                return Err(view.stale(old));
            }
            for side in named {
                if !sides.contains(side) {
                    sides.push(side.clone());
                }
            }
        }
        let place = match scope {
            Some(_) => destination(who, scope)?,
            None => natural_scope(who, &olds.iter().map(|old| old.place).collect::<Vec<_>>())?,
        };
        for old in sides.clone() {
            require(
                sides.iter().any(|side| side.fact == old.fact && place.may_change(side.place)),
                InvalidInput,
            )?;
            // No last write wins: what the scope already says of the fact has to be named.
            if let Some(there) = self.side(place, old.fact).filter(|there| !sides.contains(there)) {
                if self.merged_into(there).is_none() {
                    return Err(Refusal::carrying(Conflict, view.see(there.record)));
                }
                sides.push(there.clone());
            }
        }
        Ok((place, sides))
    }

    pub fn withdraw(&mut self, who: Who, name: Name) -> Answer {
        if self.proposal(who, name).is_ok() {
            return self.retract(who, name);
        }
        let (view, mut change) = (self.view(who.view()), Change::default());
        let version = view.find(name)?;
        let side = view.side_of(version).ok_or_else(|| view.stale(version))?;
        require(
            view.taken_in(side).into_iter().chain([side]).any(|side| view.is_overlay(side)),
            InvalidInput,
        )?;
        change.withdraw(&view, side);
        self.submit_about(who, change, name)
    }

    /// Answers with `subject` if the change writes and proposes nothing.
    pub fn submit_about(&mut self, who: Who, change: Change, subject: Name) -> Answer {
        let first = self.submit(who, &who.view(), change)?.into_iter().next();
        Ok(vec![first.unwrap_or_else(|| self.view(who.view()).see(subject))])
    }

    /// It changes freshness alone, which the model leaves out.
    pub fn dispute(&mut self, who: Who, name: Name) -> Answer {
        let (version, view) = (self.named(who, &[name])?.remove(0), self.view(who.view()));
        let side = view
            .side_of(&version)
            .filter(|_| view.is_current(&version))
            .ok_or_else(|| view.stale(&version))?;
        let effect = Effect { place: side.place, version: None, words: vec![side.clone()] };
        let mode =
            self.verdict(who, &who.view(), &Change { effects: vec![effect], ..Change::default() })?;
        require(mode == Mode::Open || !who.untrusted, Denied)?;
        self.disputed.insert(version.fact);
        self.disputers.insert((version.place, version.fact), who.author());
        self.event(version.place, &who.author());
        Ok(vec![self.view(who.view()).see(name)])
    }
}
