//! Reverting, erasing and dropping.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use memcore::ErrorKind::{Conflict, InvalidInput, NotFound};

use super::change::{Change, Effect};
use super::review::Proposal;
use super::view::closure;
use super::world::{Cause, Version, Word, World};
use crate::model::cast::{self, Place, Text};
use crate::model::step::{Answer, Name, Outcome, require};

const OPERATOR: &str = "operator";

/// A fact's last word in a scope, and the one to go back to.
type Undo = (Word, Option<Word>);

impl World {
    /// The record's word, and the last words on its fact in other scopes that are one change with
    /// it.
    fn words_made_with(&self, name: Name) -> Outcome<Vec<Word>> {
        let Version { place, fact, .. } = *self.stored(name).ok_or(NotFound)?;
        let own = self.last_word(place, fact).filter(|word| word.record == name).ok_or(Conflict)?;
        // Even in one transaction, a plain write goes only with the withdrawal of what it moved.
        let goes_with = |new: &Word, old: &Word| {
            let has_moved = old.withdrawn
                && old.place.promotes_to(new.place)
                && !old.bases.contains(&new.record);
            new.withdrawn || new.cause.is_revert || has_moved
        };
        let is_alike = |word: &Word| word.cause.commit == own.cause.commit;
        let is_part = |word: &Word| {
            word == own || (is_alike(word) && goes_with(word, own) && goes_with(own, word))
        };
        Ok(cast::places()
            .into_iter()
            .filter_map(|place| self.last_word(place, fact).cloned())
            .filter(is_part)
            .collect())
    }

    /// Undoes the change that wrote or withdrew the record.
    pub fn revert(&mut self, name: Name) -> Answer {
        let undone = self.words_made_with(name)?;
        require(undone.iter().all(|word| !word.cause.is_erasure), InvalidInput)?;
        let mut is_whole = true;
        for Word { place, cause, .. } in undone {
            is_whole &= self.undo(place, |word| word.cause.event == cause.event)?;
        }
        require(is_whole, Conflict).map(|()| Vec::new())
    }

    /// Undoes what agents of this name did, or wrote for others to promote.
    pub fn revert_agent(&mut self, agent: Text) -> Answer {
        let is_agent = |author: &str| author.split_once('/').is_some_and(|(_, name)| name == agent);
        let before = self.clone();
        let is_theirs = |word: &Word| {
            let version = &before.versions[&word.record];
            let is_write = !word.withdrawn && !word.cause.is_erasure;
            is_agent(&word.cause.actor)
                || (is_write && version.promoted && is_agent(&version.author))
        };
        for place in cast::places() {
            self.undo(place, is_theirs)?;
        }
        for ((place, fact), disputer) in self.disputers.clone() {
            if is_agent(&disputer) {
                self.disputers.remove(&(place, fact));
                self.event(place, OPERATOR);
            }
        }
        for proposal in before.proposals.iter().filter(|proposal| is_agent(&proposal.author)) {
            self.close(proposal.face.name)?;
        }
        for (index, grant) in
            before.grants.iter().enumerate().filter(|(_, it)| is_agent(&it.by) && !it.revoked)
        {
            self.grants[index].revoked = true;
            self.log_in(grant.place);
        }
        Ok(Vec::new())
    }

    /// A scope's words on a fact, less the reverts and what they took back.
    fn words_in_effect(
        &self,
        place: Place,
        fact: Name,
        is_undone: &impl Fn(&Word) -> bool,
    ) -> Vec<&Word> {
        let text = |word: &Word| self.stated(word).map(|content| &content.text);
        let mut words: Vec<&Word> = Vec::new();
        for word in self.words_of(fact).filter(|word| word.place == place) {
            if word.cause.is_revert && !is_undone(word) {
                let with_text = (0..words.len()).filter(|at| text(words[*at]) == text(word));
                let restored = with_text.max_by_key(|at| {
                    (words[*at].bases == word.bases, self.stated(words[*at]) == self.stated(word))
                });
                words.truncate(restored.map_or(0, |at| at + 1));
            } else {
                words.push(word);
            }
        }
        words
    }

    /// Takes each fact back to its last word that is not undone. Gives whether none had to be
    /// kept, for being built on or for having lost its earlier text or its path.
    fn undo(&mut self, place: Place, is_undone: impl Fn(&Word) -> bool) -> Outcome<bool> {
        let (mut undos, mut is_whole) = (Vec::new(), true);
        for fact in self.words.keys() {
            let Some(last) = self.last_word(place, *fact) else { continue };
            let words = self.words_in_effect(place, *fact, &is_undone);
            if words.last().is_some_and(|word| is_undone(word)) {
                let before = words.into_iter().rfind(|word| !is_undone(word));
                let is_lost = |word: &Word| {
                    let version = &self.versions[&word.record];
                    let was_stated = !word.withdrawn && !word.cause.is_erasure;
                    was_stated && version.erased && version.fact == *fact
                };
                if before.is_some_and(is_lost) {
                    is_whole = false;
                } else {
                    undos.push((last.clone(), before.cloned()));
                }
            } else if words.into_iter().any(&is_undone) {
                is_whole &= self.view(vec![place]).live(last).is_none();
            }
        }
        // Of two that had one path, the later gets it back.
        undos.sort_by_key(|(_, before)| Reverse(before.as_ref().map(|word| word.cause.event)));
        let effects = undos.into_iter().filter_map(|undo| self.restoration(undo)).collect();
        let mut change = Change { effects, ..Change::default() };
        loop {
            let view = self.view(vec![place]);
            let is_blocked = |new: &&Version| change.obstacle(&view, new).is_some();
            let mut blocked: Vec<_> =
                change.versions().filter(is_blocked).map(|new| new.fact).collect();
            blocked.extend(change.crowded().filter(|_| blocked.is_empty()));
            if blocked.is_empty() {
                break;
            }
            change.effects.retain(|effect| !blocked.contains(&effect.words[0].fact));
            is_whole = false;
        }
        self.screen(&mut change)?;
        self.check_quotas(&change)?;
        self.make(&change, OPERATOR);
        Ok(is_whole)
    }

    fn restoration(&mut self, (last, before): Undo) -> Option<Effect> {
        let place = last.place;
        let came_from_elsewhere = !last.bases.is_empty() || self.versions[&last.record].promoted;
        if before.as_ref().map_or(came_from_elsewhere, |word| word.withdrawn) {
            let words = vec![Word { withdrawn: true, ..last.clone() }];
            return (!last.withdrawn).then_some(Effect { place, version: None, words });
        }
        let content = before.as_ref().and_then(|word| self.stated(word)).cloned();
        let puts_back = content.is_some() || (last.withdrawn && before.is_some());
        if !puts_back && self.view(vec![place]).live(&last).is_none() {
            return None;
        }
        let untrusted = content.is_some() && self.versions[&before.as_ref()?.record].untrusted;
        let blank = self.new_version(Some(last.fact), place, OPERATOR.to_owned());
        let version = Version { content, untrusted, supersedes: vec![last.record], ..blank };
        let (bases, cause) = (
            before.map(|word| word.bases).unwrap_or_default(),
            Cause { is_revert: true, ..Cause::default() },
        );
        let word = Word { record: version.name, bases, withdrawn: false, cause, ..last };
        Some(Effect { place, version: Some(version), words: vec![word] })
    }

    /// Facts that were merged with it go too, unless they still stand somewhere.
    pub fn erase(&mut self, name: Name) -> Answer {
        let proposed =
            self.proposals.iter().map(|proposal| &proposal.face).find(|face| face.name == name);
        let (before, fact) = (self.clone(), self.stored(name).or(proposed).ok_or(NotFound)?.fact);
        let view = before.view(cast::places());
        let is_gone =
            |fact: &Name| view.sides(*fact).iter().all(|side| before.stated(side).is_none());
        let facts = closure(fact, |fact| {
            view.sources(fact).into_iter().filter(is_gone).chain(view.sinks(fact)).collect()
        });

        for side in before
            .words
            .keys()
            .filter(|fact| !facts.contains(fact))
            .flat_map(|fact| view.sides(*fact))
        {
            if before.merged_into(side).is_some_and(|into| facts.contains(&into)) {
                let cause = self.event(side.place, OPERATOR);
                self.say(Word { withdrawn: true, cause, ..side.clone() });
            }
        }
        for proposal in before
            .proposals
            .iter()
            .filter(|it| it.change.words().any(|word| facts.contains(&word.fact)))
        {
            self.close(proposal.face.name)?;
        }
        let mut places = BTreeSet::new();
        for version in
            self.versions.values_mut().filter(|it| facts.contains(&it.fact) && !it.dropped)
        {
            if version.content.take().is_some() {
                version.erased = true;
                places.insert(version.place);
            }
        }
        for place in places {
            let cause = Cause { is_erasure: true, ..self.event(place, OPERATOR) };
            for last in facts.iter().filter_map(|fact| before.last_word(place, *fact)) {
                self.say(Word { cause: cause.clone(), ..last.clone() });
            }
        }
        Ok(Vec::new())
    }

    pub fn drop_scope(&mut self, place: Place) -> Outcome<()> {
        require(self.last_commit.contains_key(&place), NotFound)
            .map(|()| self.drop_scopes(|known| known == place, |_| false))
    }

    /// Nothing outside the workspace changes, but for proposals that would move records out of it.
    pub fn remove_user(&mut self, user: Text, workspace: Text) {
        let is_reached = |place: Place| place.owner().workspace == workspace;
        let is_theirs = |place: Place| is_reached(place) && place.owner().user == user;
        for (index, grant) in self.grants.clone().into_iter().enumerate() {
            let stays = is_reached(grant.place) && !is_theirs(grant.place);
            if stays && !grant.revoked && is_theirs(grant.to) {
                self.grants[index].revoked = true;
                self.log_in(grant.place);
            }
        }
        self.drop_scopes(is_theirs, |proposal| {
            is_reached(proposal.face.place) && proposal.author.split('/').next() == Some(user)
        });
    }

    /// Proposals elsewhere go too, if they are the owner's or move records out of these scopes.
    pub fn drop_scopes(
        &mut self,
        is_dropped: impl Fn(Place) -> bool,
        is_owners: impl Fn(&Proposal) -> bool,
    ) {
        self.versions.values_mut().for_each(|version| version.dropped |= is_dropped(version.place));
        self.words.values_mut().for_each(|words| words.retain(|word| !is_dropped(word.place)));
        self.proposals.retain(|proposal| !is_dropped(proposal.face.place));
        for proposal in self.proposals.clone() {
            let is_moved_out = proposal.change.effects.iter().any(|it| is_dropped(it.place));
            if is_moved_out || is_owners(&proposal) {
                self.close(proposal.face.name).unwrap();
            }
        }
        self.disputers.retain(|(place, _), _| !is_dropped(*place));
        self.secret_policies.retain(|place, _| !is_dropped(*place));
        self.quotas.retain(|place, _| !is_dropped(*place));
        for grant in &mut self.grants {
            grant.revoked |= is_dropped(grant.place);
            grant.is_invited &= !is_dropped(grant.to);
        }
        self.policies.retain(|place, _| !is_dropped(*place));
        self.last_commit.retain(|place, _| !is_dropped(*place));
        self.last_change.retain(|place, _| !is_dropped(*place));
    }
}
