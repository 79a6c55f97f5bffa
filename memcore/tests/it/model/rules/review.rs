//! Policies, trust and proposals.

use memcore::ErrorKind::{Conflict, Denied, InvalidInput, NotFound};
use memcore::{Mode, ScopeKind, Status};

use super::change::{Change, Effect};
use super::world::{Version, World};
use crate::model::cast::{self, Place, Text, Who};
use crate::model::step::{Answer, Content, Name, Outcome, Seen, require};

#[derive(Clone)]
pub struct Proposal {
    /// Its first record, or a stand-in with no content if it only withdraws.
    pub face: Version,
    pub author: String,
    pub change: Change,
}

impl Proposal {
    pub fn seen(&self) -> Seen {
        self.face.seen(Status::Proposed, Vec::new())
    }

    fn records(&self) -> Vec<Seen> {
        let rest = self
            .change
            .versions()
            .skip(1)
            .map(|version| version.seen(Status::Proposed, Vec::new()));
        if self.change.versions().next().is_some() {
            return [self.seen()].into_iter().chain(rest).collect();
        }
        let withdrawals =
            self.change.effects.iter().filter(|effect| effect.place == self.face.place);
        withdrawals
            .map(|effect| Seen { supersedes: vec![effect.words[0].record], ..self.seen() })
            .collect()
    }

    /// The same for one author's two proposals of one change.
    fn gist(&self) -> impl PartialEq {
        let olds: Vec<_> =
            self.change.relies_on.iter().filter_map(|(.., record)| *record).collect();
        let news: Vec<_> = self
            .change
            .versions()
            .map(|new| (new.content.clone().map(Content::comparable), new.imported))
            .collect();
        (self.face.place, self.author.clone(), olds, news)
    }
}

impl World {
    pub fn set_policy(&mut self, place: Place, mode: Mode, reviewers: &[Text]) -> Answer {
        let policy = (mode, reviewers.to_vec());
        require(place.is_shared() || policy == Default::default(), InvalidInput)?;
        if self.policies.insert(place, policy.clone()).unwrap_or_default() != policy {
            self.log_in(place);
        }
        Ok(Vec::new())
    }

    /// Whether a change takes effect (`Open`) or is proposed (`Review`).
    pub fn verdict(&self, who: Who, view: &[Place], change: &Change) -> Outcome<Mode> {
        require(change.effects.iter().all(|effect| who.may_write(effect.place)), Denied)?;
        // Not seeing a wider scope is no escape from its policy.
        let mut around = cast::places();
        around.retain(|wider| view.iter().any(|place| place.is_within(*wider)));
        let untrusted = who.untrusted || change.versions().any(|version| version.untrusted);
        let of_effect = |effect: &Effect| {
            let displaced: Vec<_> =
                effect.words.iter().filter_map(|word| self.side(word.place, word.fact)).collect();
            let governs = |place: &&Place| {
                **place == effect.place
                    || effect
                        .words
                        .iter()
                        .chain(displaced.clone())
                        .any(|word| !place.is_fleet() && self.has_base_in(word, **place))
            };
            let modes = around
                .iter()
                .filter(governs)
                .filter_map(|place| self.policies.get(place))
                .map(|(mode, _)| *mode);
            let displaces_trusted =
                displaced.iter().any(|side| !self.versions[&side.record].untrusted);
            match effect.place.kind() {
                _ if effect.place.is_shared() => {
                    modes.chain(untrusted.then_some(Mode::Review)).max()
                }
                ScopeKind::Session => None,
                _ => (untrusted && displaces_trusted).then_some(Mode::Review),
            }
        };
        let mode = change
            .effects
            .iter()
            .filter(|_| !who.operator)
            .filter_map(of_effect)
            .max()
            .unwrap_or(Mode::Open);
        require(mode != Mode::ReadOnly, Denied).map(|()| mode)
    }

    /// Refuses the change, proposes it or makes it.
    pub fn submit(&mut self, who: Who, view: &[Place], mut change: Change) -> Answer {
        for version in change.effects.iter_mut().filter_map(|effect| effect.version.as_mut()) {
            version.untrusted |= who.untrusted;
        }
        self.screen(&mut change)?;
        let mode = self.verdict(who, view, &change)?;
        change.check_paths(&self.view(view.to_vec()))?;
        self.check_quotas(&change)?;
        if mode == Mode::Review {
            return Ok(self.propose(who, change));
        }
        let written = self.make(&change, &who.author());
        Ok(written.into_iter().map(|name| self.view(view.to_vec()).see(name)).collect())
    }

    fn propose(&mut self, who: Who, mut change: Change) -> Vec<Seen> {
        // A forgetting has no salt, so one that is proposed again within a commit has the same id.
        if let Some(Effect { version: Some(new), words, .. }) = change.effects.first_mut()
            && let Some(twin) = self.retracted.iter().find(|old| old.is_twin_of(new, self.now))
        {
            new.name = twin.name;
            words.iter_mut().for_each(|word| word.record = twin.name);
        }
        let face = change.versions().next().cloned().unwrap_or_else(|| {
            let word = change
                .words()
                .find(|word| word.place.is_shared())
                .or(change.words().next())
                .unwrap();
            Version {
                supersedes: vec![word.record],
                ..self.new_version(Some(word.fact), word.place, who.author())
            }
        });
        let proposal = Proposal { face, author: who.author(), change };
        if let Some(earlier) =
            self.proposals.iter().find(|earlier| earlier.gist() == proposal.gist())
        {
            return earlier.records();
        }
        self.log_in(proposal.face.place);
        self.proposals.push(proposal.clone());
        proposal.records()
    }

    fn reviews(&self, who: Who, place: Place) -> bool {
        let mut policies =
            self.policies.iter().filter(|(wider, _)| place.is_shared() && place.is_within(**wider));
        who.user == "me" && policies.any(|(_, (_, reviewers))| reviewers.contains(&who.agent))
    }

    /// Those that `who` made or may review. The operator's handle here is the admin's, which sees
    /// all.
    pub fn proposals_for(&self, who: Who, view: &[Place]) -> Vec<&Proposal> {
        let may_see = |proposal: &&Proposal| {
            view.contains(&proposal.face.place)
                && (who.operator
                    || proposal.author == who.author()
                    || self.reviews(who, proposal.face.place))
        };
        self.proposals.iter().filter(may_see).collect()
    }

    pub fn proposal(&self, who: Who, name: Name) -> Outcome<&Proposal> {
        Ok(self
            .proposals_for(who, &who.view())
            .into_iter()
            .find(|known| known.face.name == name)
            .ok_or(NotFound)?)
    }

    pub fn close(&mut self, name: Name) -> Outcome<Proposal> {
        let position = self
            .proposals
            .iter()
            .position(|proposal| proposal.face.name == name)
            .ok_or(NotFound)?;
        self.log_in(self.proposals[position].face.place);
        Ok(self.proposals.remove(position))
    }

    pub fn retract(&mut self, who: Who, name: Name) -> Answer {
        let proposal = self.close(name)?;
        require(who.may_write(proposal.face.place), Denied)?;
        let is_untrusted = proposal.change.versions().any(|version| version.untrusted);
        require(proposal.author == who.author() && (is_untrusted || !who.untrusted), Denied)?;
        self.retracted.extend(proposal.change.versions().next().cloned());
        Ok(vec![Seen { status: Status::Withdrawn, ..proposal.seen() }])
    }

    /// The operator decides anywhere. Nobody decides on their own words.
    pub fn decide(&mut self, who: Who, name: Name) -> Outcome<Proposal> {
        if !who.operator {
            let proposal = self.proposal(who, name)?;
            require(who.may_write(proposal.face.place), Denied)?;
            let mut authors =
                proposal.change.versions().map(|version| &version.author).chain([&proposal.author]);
            require(!who.untrusted && authors.all(|author| *author != who.author()), Denied)?;
        }
        self.close(name)
    }

    pub fn approve(&mut self, who: Who, name: Name) -> Answer {
        if who.operator && self.stored(name).is_some() {
            return self.trust(who, name);
        }
        let Proposal { face, author, mut change } = self.decide(who, name)?;
        let holds =
            |&(place, fact, record): &_| self.side(place, fact).map(|side| side.record) == record;
        require(change.relies_on.iter().all(holds), Conflict)?;
        change
            .effects
            .iter_mut()
            .filter_map(|effect| effect.version.as_mut())
            .for_each(|new| new.untrusted = false);
        // A fleet's reviewer decides nothing for the scope that a record is leaving.
        for effect in
            change.effects.iter().filter(|it| face.place.is_fleet() && it.place != face.place)
        {
            let alone = Change { effects: vec![effect.clone()], ..Change::default() };
            let mode = self.verdict(who, &effect.place.owner().view(), &alone);
            require(!matches!(mode, Ok(Mode::Review)) || self.reviews(who, effect.place), Denied)?;
        }
        let mut governing = cast::places();
        governing.retain(|place| change.relies_on.iter().any(|(own, ..)| own.is_within(*place)));
        self.screen(&mut change)?;
        // The reviewer need not be able to write where the record comes from.
        let mut reviewer = who;
        reviewer.writes = None;
        self.verdict(reviewer, &governing, &change)?;
        change.check_paths(&self.view(governing)).map_err(|_| Conflict)?;
        self.check_quotas(&change)?;
        let written = self.make(&change, &author);
        Ok(written.into_iter().map(|name| self.view(face.place.owner().view()).see(name)).collect())
    }

    /// Writes a live untrusted record again, without the mark.
    fn trust(&mut self, operator: Who, name: Name) -> Answer {
        let old = self.versions[&name].clone();
        let version = Version {
            content: old.content.clone(),
            ..self.new_version(Some(old.fact), old.place, old.author.clone())
        };
        let (view, mut change) = (self.view(old.place.owner().view()), Change::default());
        require(old.untrusted && view.is_current(&old), InvalidInput)?;
        change.supersede(&view, version, &[view.side_of(&old).unwrap().clone()]);
        self.submit(operator, &old.place.owner().view(), change)
    }
}
