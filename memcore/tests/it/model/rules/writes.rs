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

/// The same text keeps every field. New text keeps the path and kind, never the summary or expiry.
fn content_of(note: &Note, fact: Name, old: Option<&Content>) -> Content {
    let same = old.filter(|old| old.text == note.text);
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
    }
}

/// Where a correction of records in these scopes goes if it names none: the narrowest, else the
/// private one.
fn natural_scope(who: Who, places: &[Place]) -> Outcome<Place> {
    let narrowest = places.iter().find(|place| places.iter().all(|other| place.is_within(*other)));
    let private = who.view().into_iter().find(|place| places.contains(place) && !place.is_shared());
    let place = narrowest.copied().or(private).ok_or(InvalidInput)?;
    require(
        place.kind() != ScopeKind::Workspace || who.place(ScopeKind::Branch).is_none(),
        InvalidInput,
    )?;
    Ok(place)
}

impl World {
    pub fn remember(&mut self, who: Who, note: &Note) -> Answer {
        let place = destination(who, note.scope)?;
        let mut version = self.new_version(None, place, who.author());
        (version.content, version.untrusted) =
            (Some(content_of(note, version.fact, None)), note.untrusted);
        let view = self.view(who.view());
        let mut known = view.files(place);
        known.retain(|(path, word)| {
            note.path.as_ref().is_none_or(|wanted| wanted == path)
                && view.live(word).unwrap().text == note.text
        });
        if !known.is_empty() {
            return Ok(known.iter().map(|(_, word)| view.see(word.record)).collect());
        }
        let mut change = Change::default();
        change.supersede(&view, version, &[]);
        self.submit(who, &who.view(), change)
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
        let olds = self.named(who, names)?;
        let (place, sides) = self.sides_to_correct(who, &olds, scope)?;
        let (fact, before) = (sides[0].fact, sides.iter().find_map(|side| self.stated(side)));
        let content = note.map(|note| content_of(note, fact, before));
        if olds.len() == 1 && olds[0].place == place && olds[0].content == content {
            return Ok(vec![self.view(who.view()).see(olds[0].name)]);
        }
        let untrusted =
            note.is_some_and(|note| note.untrusted || olds.iter().any(|old| old.untrusted));
        let version =
            Version { content, untrusted, ..self.new_version(Some(fact), place, who.author()) };
        let mut change = Change::default();
        change.supersede(&self.view(who.view()), version, &sides);
        self.submit(who, &who.view(), change)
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
                sides.iter().any(|side| side.fact == old.fact && place.is_within(side.place)),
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
            view.taken_in(side).into_iter().chain([side]).any(|side| !side.bases.is_empty()),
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
        self.event(version.place, &who.author());
        Ok(vec![self.view(who.view()).see(name)])
    }
}
