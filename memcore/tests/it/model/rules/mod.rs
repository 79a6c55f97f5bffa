//! The manual's rules, stated over plain lists with no regard for speed. Nothing here calls the
//! store or is told what it answered.

mod change;
mod claims;
mod crossing;
mod expiry;
mod feed;
mod folders;
mod grants;
mod operator;
mod quotas;
mod review;
mod secrets;
mod tool;
mod valid_time;
mod view;
mod world;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use memcore::ErrorKind::{Conflict, Exists, NotFound};
use memcore::ScopeKind;

pub use self::claims::{claim, is_claim};
pub use self::quotas::Quota;
pub use self::secrets::{KEY, SecretPolicy};
use self::valid_time::true_at;
use self::view::View;
pub use self::world::World;
use self::world::{DAY, Time, evening};
use self::writes::destination;
use super::cast::{self, Place, Text, Who};
use super::step::{
    Answer, Call, Day, Moment, Name, Outcome, Question, Refusal, Seen, Step, require,
};

#[derive(Default)]
pub struct Model {
    pub world: World,
    pub day: Day,
    pub transactions: BTreeMap<Text, Transaction>,
    pub visits: BTreeSet<(Text, Name)>,
    /// What each feed has listed in its briefing.
    pub briefings: BTreeMap<Text, Vec<Seen>>,
    seen_by_tools: BTreeMap<Text, BTreeSet<Name>>,
}

pub struct Transaction {
    /// The snapshot, with the transaction's own writes.
    pub world: World,
    at_start: BTreeMap<Place, usize>,
    surveyed: Vec<Place>,
    answers: Vec<(Step, Answer)>,
    has_written: bool,
}

impl Model {
    /// The world as the step finds it.
    pub fn world_of(&self, step: &Step) -> &World {
        if step.in_transaction { &self.transactions[step.who].world } else { &self.world }
    }

    /// Whether the step makes sense here. Shrinking leaves some that do not.
    pub fn allows(&self, step: &Step) -> bool {
        match &step.call {
            Call::Visit(name) | Call::Revoke(name) => {
                self.world.grants.iter().any(|grant| grant.name == *name)
            }

            Call::Commit | Call::Abandon => self.transactions.contains_key(step.who),
            Call::Ask(Question::Browse(grant)) => self.visits.contains(&(step.who, *grant)),
            Call::Ask(
                Question::List(_, Some(at))
                | Question::Read(.., Some(at))
                | Question::Get(_, Some(at))
                | Question::RecallThen(_, at),
            ) => self.world.time_of(*at).is_some_and(|at| Some(at) >= self.world.collected),
            Call::CatchUp => self.briefings.contains_key(step.who),
            Call::Import(place, path, text) => !self.world.would_only_redate(*place, path, text),
            _ => !step.in_transaction || self.transactions.contains_key(step.who),
        }
    }

    /// A guess that changes nothing, for aiming steps.
    pub fn would_refuse(&self, step: &Step) -> bool {
        let (world, seen_by_tools) = (self.world_of(step).clone(), self.seen_by_tools.clone());
        let alone = Step { in_transaction: false, ..step.clone() };
        !matches!(step.call, Call::Commit | Call::CatchUp)
            && Self { world, seen_by_tools, day: self.day, ..Self::default() }
                .answer(&alone)
                .is_err()
    }

    pub fn answer(&mut self, step: &Step) -> Answer {
        // Steps are further apart than a run of commits can push a scope's clock.
        self.world.now = self.day * DAY + step.number as Time * 1000;
        let who = cast::who(step.who);
        match &step.call {
            _ if step.in_transaction => {
                return self.transactions.get_mut(step.who).unwrap().answer(step);
            }
            Call::Ask(question) => return self.world.ask(who, question),
            Call::Begin => _ = self.transactions.insert(step.who, Transaction::begin(&self.world)),
            Call::Abandon => _ = self.transactions.remove(step.who),
            Call::Commit => {
                return self.transactions.remove(step.who).unwrap().commit(&mut self.world);
            }
            Call::JumpTo(day) => self.day = *day,
            Call::Reopen => {
                let (world, briefings) = (self.world.clone(), self.briefings.clone());
                *self = Self { world, briefings, day: self.day, ..Self::default() }
            }
            Call::Export(scope) => return self.world.export(who, *scope),
            Call::Brief => {
                let live = true_at(self.world.view(who.view()).list(None), self.world.now);
                self.briefings.insert(step.who, live.clone());
                return Ok(live);
            }
            Call::CatchUp => {
                let (briefed, view) =
                    (self.briefings.remove(step.who), self.world.view(who.view()));
                return Ok(briefed.iter().flatten().filter_map(|then| view.notice(then)).collect());
            }
            Call::Reindex | Call::Verify => {}
            Call::Visit(grant) => {
                self.world
                    .commit(|world| world.admit(who, *grant).map(|place| world.log_in(place)))?;
                self.visits.insert((step.who, *grant));
            }
            Call::Tool(place, path, command) => {
                let seen = self.seen_by_tools.entry(step.who).or_default();
                self.world.naming = (step.number, 0);
                let known =
                    self.world.commit(|world| world.tool(who, seen, *place, path, command))?;
                seen.extend(known.iter().map(|record| record.name));
                return Ok(known);
            }
            _ => return self.world.commit(|world| world.answer(step)),
        }
        Ok(Vec::new())
    }
}

impl Transaction {
    fn begin(world: &World) -> Self {
        let (at_start, surveyed, answers) = (world.last_change.clone(), Vec::new(), Vec::new());
        Self { world: world.clone(), at_start, surveyed, answers, has_written: false }
    }

    fn answer(&mut self, step: &Step) -> Answer {
        let (who, mut after) = (cast::who(step.who), self.world.clone());
        after.written.clear();
        let answer = after.answer(step);
        if answer.is_ok() {
            self.has_written |= !after.written.is_empty();
            self.world = after;
        }
        match &step.call {
            Call::Ask(Question::List(Some(kind), _)) => self.surveyed.extend(who.place(*kind)),
            Call::Ask(Question::List(..) | Question::History(_) | Question::Recall(_)) => {
                self.surveyed.extend(who.view())
            }
            _ if answer.as_ref().err().is_none_or(tells_of_records) => {
                self.answers.push((step.clone(), answer.clone()))
            }
            _ => {}
        }
        answer
    }

    /// Succeeds if no scope that it surveyed has changed, and each call would answer as it did.
    fn commit(self, world: &mut World) -> Answer {
        let writes = self.answers.iter().filter(|(step, _)| !matches!(step.call, Call::Ask(_)));
        let written = writes.filter_map(|(_, answer)| answer.clone().ok()).flatten().collect();
        if self.has_written {
            require(
                self.surveyed.iter().all(|it| self.at_start.get(it) == world.last_change.get(it)),
                Conflict,
            )?;
            world.commit(|world| {
                self.answers.iter().try_for_each(|(step, before)| match world.answer(step) {
                    Err(refusal) if !tells_of_records(&refusal) => Err(refusal),
                    after => require(after == *before, Conflict),
                })
            })?;
        }
        Ok(written)
    }
}

fn tells_of_records(refusal: &Refusal) -> bool {
    matches!(refusal.kind, NotFound | Exists | Conflict)
}

impl World {
    pub fn answer(&mut self, step: &Step) -> Answer {
        let who = cast::who(step.who);
        self.naming = (step.number, 0);
        match &step.call {
            Call::Ask(question) => return self.ask(who, question),
            Call::Remember(note) => return self.remember(who, note),
            Call::Supersede(names, note) => {
                return self.correct(who, names, Some(note), note.scope);
            }
            Call::Forget(names, scope) => return self.correct(who, names, None, *scope),
            Call::Withdraw(name) => return self.withdraw(who, *name),
            Call::Dispute(name) => return self.dispute(who, *name),
            Call::Promote(name, to, path, resolve) => {
                return self.promote(who, *name, *to, *path, resolve);
            }
            Call::Merge { dry_run, resolve } => return self.merge(who, *dry_run, resolve),
            Call::Approve(name) => return self.approve(who, *name),
            Call::Grant { scope, user, agent, expires } => {
                return self.grant(who, *scope, *user, agent, *expires);
            }
            Call::Revoke(name) => return self.revoke(who, *name),
            Call::SetPolicy(place, mode, reviewers) => {
                return self.set_policy(*place, *mode, reviewers);
            }
            Call::Revert(name) => return self.revert(*name),
            Call::RevertAgent(agent) => return self.revert_agent(agent),
            Call::Erase(name) => return self.erase(*name),
            Call::Import(place, path, text) => return self.import(who, *place, path, text),
            Call::CollectText(day) => return self.collect_text(evening(*day)),
            Call::SetSecrets(place, policy) => self.set_secret_policy(*place, *policy),
            Call::SetQuota(place, quota) => self.set_quota(*place, *quota),
            Call::Reject(name) => _ = self.decide(who, *name)?,
            Call::DropScope(place) => self.drop_scope(*place)?,
            Call::DropAgent(user, agent) => self.drop_scopes(
                |place| (place.owner().user, place.owner().agent) == (user, agent),
                |proposal| proposal.author.split_once('/') == Some((user, agent)),
            ),
            Call::DropUser(user) => self.drop_scopes(
                |place| place.owner().user == *user,
                |proposal| proposal.author.split('/').next() == Some(user),
            ),
            Call::RemoveUser(user, workspace) => self.remove_user(user, workspace),
            Call::DropWorkspace(workspace) => {
                self.drop_scopes(|place| place.owner().workspace == *workspace, |_| false);
            }
            Call::CollectSessions => {
                let (last, cutoff) = (self.last_commit.clone(), self.now - DAY / 2);
                let is_idle = |place: Place| last.get(&place).is_some_and(|last| *last < cutoff);
                self.drop_scopes(
                    |place| place.kind() == ScopeKind::Session && is_idle(place),
                    |_| false,
                );
            }
            other => unreachable!("{other:?} is not a call on the store"),
        }
        Ok(Vec::new())
    }

    fn time_of(&self, moment: Moment) -> Option<Time> {
        match moment {
            Moment::CommitOf(name) => Some(self.stored(name)?.time),
            Moment::JustBefore(name) => Some(self.stored(name)?.time - 1),
            Moment::EveningOf(day) => Some(evening(day)),
        }
    }

    pub fn ask(&self, who: Who, question: &Question) -> Answer {
        let view = |at: Option<Moment>| View {
            as_of: at.and_then(|at| self.time_of(at)),
            ..self.view(who.view())
        };
        let only =
            |scope: Option<_>| -> Outcome<_> { scope.map(|_| destination(who, scope)).transpose() };
        Ok(match question {
            Question::List(scope, at) => view(*at).list(only(*scope)?),
            Question::Read(path, scope, at) => vec![view(*at).read(path, only(*scope)?)?],
            Question::Get(name, None) if self.stored(*name).is_none() => {
                vec![self.proposal(who, *name)?.seen()]
            }
            Question::Get(name, at) => vec![view(*at).see(view(*at).find(*name)?.name)],
            Question::GetFact(fact) => {
                vec![view(None).see(view(None).latest(*fact).ok_or(NotFound)?)]
            }
            Question::History(name) => view(None).history(view(None).find(*name)?.fact),
            Question::Recall(word) => view(None).must_recall(word),
            Question::Pages(..) => view(None).list(None),
            Question::CorrectionsTo(text) => view(None).must_be_retracted(text),
            Question::TrueOn(day) => true_at(view(None).list(None), evening(*day)),
            Question::RecallThen(word, at) => {
                let mut live = view(Some(*at)).list(None);
                let has_it = |text: &str| text.split_whitespace().any(|own| own == word);
                live.retain(|seen| seen.content.as_ref().is_some_and(|it| has_it(&it.text)));
                live
            }
            // No record has to be surfaced, since that depends on ranking.
            Question::Surface(_) => Vec::new(),
            Question::Proposals => self
                .proposals_for(who, &who.view())
                .iter()
                .map(|proposal| proposal.seen())
                .collect(),
            Question::Grants => self.grants_for(who),
            Question::Browse(grant) => self.view(vec![self.admit(who, *grant)?]).list(None),
        })
    }
}
