//! Promotion and merging.

use memcore::ErrorKind::{Conflict, InvalidInput};
use memcore::{Resolution, ScopeKind};

use super::change::Change;
use super::view::View;
use super::world::{Version, Word, World};
use super::writes::destination;
use crate::model::cast::{Place, Who};
use crate::model::step::{Answer, Content, Name, Outcome, Refusal, Resolutions, require};

/// A record on its way.
struct Move {
    source: Word,
    copy: Version,
    /// What it supersedes besides the source.
    beaten: Vec<Word>,
    yields_to: Option<Name>,
    clashes: Vec<Name>,
}

impl Move {
    fn contest(&mut self, theirs: &Word, resolve: &Resolutions) {
        match resolve.iter().find(|(name, _)| *name == theirs.record) {
            Some((_, Resolution::Ours)) => self.beaten.push(theirs.clone()),
            Some((_, Resolution::Theirs)) => self.yields_to = Some(theirs.record),
            None => self.clashes.push(theirs.record),
            Some((_, other)) => unreachable!("no step resolves with {other:?}"),
        }
    }

    /// Meets every other side of its fact, and of those that it took the place of.
    fn meet_sides(&mut self, view: &View<'_>, resolve: &Resolutions) -> Outcome<()> {
        let (source, target) = (self.source.clone(), self.copy.place);
        for own in [&source].into_iter().chain(view.taken_in(&source)) {
            for other in view.sides(own.fact) {
                // Overlays on the source stay as they are.
                if other.place != target && other.place.is_within(own.place) {
                    continue;
                }
                let is_base = view.world.has_base_in(own, other.place);
                require(
                    !is_base || target.may_change(other.place) || other.place.promotes_to(target),
                    InvalidInput,
                )?;
                let is_concerned =
                    other.place == target || is_base || view.shown(own.fact).contains(&other);
                if view.covers(own, other) {
                    self.keep_untouched_fields(view.world, own, other);
                    self.beaten.push(other.clone());
                } else if is_concerned && view.agree(own, other) {
                    self.beaten.push(other.clone());
                } else if is_concerned {
                    self.contest(other, resolve);
                }
            }
        }
        Ok(())
    }

    /// What the overlay did not touch is never reverted, so it follows a rename of its base.
    fn keep_untouched_fields(&mut self, world: &World, own: &Word, base: &Word) {
        let known = own
            .bases
            .iter()
            .filter_map(|name| world.stored(*name))
            .find(|known| known.place == base.place);
        let then =
            known.and_then(|known| known.content.as_ref()).filter(|_| own.fact == self.copy.fact);
        let (Some(ours), Some(then), Some(now)) =
            (&mut self.copy.content, then, &world.versions[&base.record].content)
        else {
            return;
        };
        fn follow<T: PartialEq + Clone>(ours: &mut T, then: &T, now: &T) {
            if ours == then {
                ours.clone_from(now);
            }
        }
        follow(&mut ours.path, &then.path, &now.path);
        follow(&mut ours.kind, &then.kind, &now.kind);
        if ours.text == then.text {
            follow(&mut ours.summary, &then.summary, &now.summary);
            follow(&mut ours.expires, &then.expires, &now.expires);
            if ours.has_the_period_of(then) {
                (ours.valid_from, ours.valid_until) = (now.valid_from, now.valid_until);
            }
        }
    }

    fn meet_at_path(&mut self, view: &View<'_>, theirs: &Word, resolve: &Resolutions) {
        let gist = |content: &Content| (content.path.clone(), content.text.clone());
        match self.copy.content.as_ref().map(gist) == view.live(theirs).map(gist) {
            true if self.beaten.is_empty() => self.yields_to = Some(theirs.record),
            true => self.beaten.push(theirs.clone()),
            false => self.contest(theirs, resolve),
        }
    }

    fn add_to(&self, change: &mut Change, view: &View<'_>) {
        let sides = [std::slice::from_ref(&self.source), &self.beaten].concat();
        let may_hide_more =
            self.copy.place.is_in_a_workspace() && !view.unseen_bases(&self.source).is_empty();
        let is_all_dead = self.clashes.is_empty()
            && !may_hide_more
            && sides.iter().all(|side| view.live(side).is_none());
        if self.yields_to.is_some() || is_all_dead {
            change.withdraw(view, &self.source);
        } else {
            change.supersede(view, self.copy.clone(), &sides);
        }
    }
}

/// The change that makes the moves together, and the clashes that stop it.
fn settle(view: &View<'_>, moves: &mut [Move], resolve: &Resolutions) -> (Change, Outcome<()>) {
    loop {
        let mut change = Change::default();
        moves.iter().for_each(|moving| moving.add_to(&mut change, view));
        let mut is_settled = true;
        for moving in moves
            .iter_mut()
            .filter(|moving| change.versions().any(|new| new.name == moving.copy.name))
        {
            if let Some(theirs) = change
                .obstacle(view, &moving.copy)
                .filter(|it| !moving.clashes.contains(&it.record))
            {
                moving.meet_at_path(view, theirs, resolve);
                is_settled = false;
            }
        }
        if is_settled {
            let open = moves.iter().filter(|moving| moving.yields_to.is_none());
            let mut clashes: Vec<_> = open.flat_map(|moving| moving.clashes.clone()).collect();
            clashes.sort();
            return (
                change,
                require(clashes.is_empty(), Conflict)
                    .map_err(|refusal| Refusal { clashes, ..refusal }),
            );
        }
    }
}

impl World {
    fn start_move(
        &mut self,
        view: &[Place],
        source: Word,
        target: Place,
        resolve: &Resolutions,
    ) -> Outcome<Move> {
        let Version { fact, content, author, untrusted, .. } =
            self.versions[&source.record].clone();
        let copy = Version {
            content,
            untrusted,
            promoted: true,
            ..self.new_version(Some(fact), target, author)
        };
        let mut moving =
            Move { source, copy, beaten: Vec::new(), yields_to: None, clashes: Vec::new() };
        moving.meet_sides(&self.view(view.to_vec()), resolve).map(|()| moving)
    }

    pub fn promote(
        &mut self,
        who: Who,
        name: Name,
        to: ScopeKind,
        path: Option<&str>,
        resolve: &Resolutions,
    ) -> Answer {
        let (version, view) = (self.named(who, &[name])?.remove(0), self.view(who.view()));
        let is_forgetting =
            |side: &Word| version.content.is_none() && !version.erased && view.is_overlay(side);
        let source =
            view.side_of(&version).filter(|side| view.live(side).is_some() || is_forgetting(side));
        let source = source.ok_or_else(|| view.stale(&version))?.clone();
        let target = destination(who, Some(to))?;
        require(source.place.promotes_to(target), InvalidInput)?;

        let mut moves = [self.start_move(&who.view(), source, target, resolve)?];
        if let (Some(content), Some(path)) = (&mut moves[0].copy.content, path) {
            content.path = path.to_owned();
        }
        let (change, clashes) = settle(&self.view(who.view()), &mut moves, resolve);
        clashes?;
        self.submit_about(who, change, moves[0].yields_to.unwrap_or(name))
    }

    /// A dry run's clashes are given as the refusal that they would be.
    pub fn merge(&mut self, who: Who, dry_run: bool, resolve: &Resolutions) -> Answer {
        let branch = destination(who, Some(ScopeKind::Branch))?;
        let mut view = vec![branch, destination(who, Some(ScopeKind::Workspace))?];
        view.extend(who.place(ScopeKind::Fleet));
        let mut sources: Vec<_> =
            self.words.keys().filter_map(|fact| self.side(branch, *fact).cloned()).collect();
        sources.retain(|side| self.versions[&side.record].fact == side.fact);
        sources.sort_by_key(|side| {
            self.words_of(side.fact).find(|word| word.record == side.record).unwrap().cause.event
        });
        let moves =
            sources.into_iter().map(|source| self.start_move(&view, source, view[1], resolve));
        let mut moves = moves.collect::<Outcome<Vec<_>>>()?;
        let (mut change, clashes) = settle(&self.view(view.clone()), &mut moves, resolve);
        if dry_run {
            self.screen(&mut change)?;
            self.verdict(who, &view, &change)?;
            clashes?;
            change.check_paths(&self.view(view.clone()))?;
            return self.check_quotas(&change).map(|()| Vec::new());
        }
        clashes?;
        self.submit(who, &view, change)
    }
}
