//! Random steps.

use fastrand::Rng;
use memcore::{Mode, OnSecret, Resolution};

use super::aim::Aim;
use super::cast::{self, CAST, Text};
use super::rules::{Model, SecretPolicy};
use super::step::{Call, Note, Question, Step};

const AGENTS: [Text; 3] = ["ann", "bob", "lead"];

type Maker = fn(&mut Aim<'_>) -> Call;

/// Each kind of call, with its weight. The first `IN_TRANSACTIONS` can be made in one.
const CALLS: [(u32, Maker); 34] = [
    (25, |aim| {
        let note = aim.note(if aim.step.in_transaction { 100 } else { 85 });
        let repeat = note.path.is_none() && aim.chance(30);
        Call::Remember(Note { scope: aim.maybe(80, Aim::scope), repeat, ..note })
    }),
    (70, |aim| aim.supersession()),
    (16, |aim| Call::Forget(aim.records(), aim.maybe(60, Aim::scope))),
    (10, |aim| Call::Withdraw(aim.overlay())),
    (30, |aim| aim.promotion()),
    (3, |aim| Call::Dispute(aim.record())),
    (8, |aim| Call::Merge { dry_run: aim.chance(15), resolve: Vec::new() }),
    (30, |aim| aim.command()),
    (8, |_| Call::Begin),
    (16, |aim| Call::Approve(aim.proposal())),
    (3, |aim| Call::Reject(aim.proposal())),
    (2, |aim| Call::Withdraw(aim.proposal())),
    (7, |aim| Call::Grant {
        scope: aim.maybe(50, Aim::scope),
        user: aim.maybe(20, |aim| aim.pick(["me", "you"])),
        agent: aim.pick(AGENTS),
        expires: aim.day(),
    }),
    (5, |aim| Call::Revoke(aim.grant())),
    (6, |aim| Call::Visit(aim.grant())),
    (6, |aim| {
        let mode = aim.pick([Mode::Open, Mode::Open, Mode::Review, Mode::Review, Mode::ReadOnly]);
        Call::SetPolicy(aim.place(), mode, AGENTS.into_iter().filter(|_| aim.chance(60)).collect())
    }),
    (5, |aim| {
        let records = aim.maybe(60, |aim| aim.pick([0, 1, 2, 3, 5]));
        Call::SetQuota(aim.place(), [records, aim.maybe(50, |aim| aim.pick([10, 25, 60]))])
    }),
    (8, |aim| Call::Revert(aim.recent())),
    (1, |aim| Call::RevertAgent(aim.pick(AGENTS))),
    (3, |aim| Call::Erase(aim.record())),
    (2, |aim| Call::DropScope(aim.place())),
    (1, |aim| match aim.chance(70) {
        true => Call::DropAgent(aim.pick(["me", "you"]), aim.pick(AGENTS)),
        false => Call::DropUser(aim.pick(["me", "you"])),
    }),
    (2, |aim| match (aim.chance(75), aim.pick(["shop", "shop-2"])) {
        (true, workspace) => Call::RemoveUser(aim.pick(["me", "you"]), workspace),
        (false, workspace) => Call::DropWorkspace(workspace),
    }),
    (1, |_| Call::CollectSessions),
    (3, |aim| Call::CollectText(aim.day() - 1)),
    (8, |aim| {
        let on_secret = aim.maybe(60, |aim| aim.pick([OnSecret::Refuse, OnSecret::Redact]));
        Call::SetSecrets(aim.place(), SecretPolicy { on_secret, allows_the_key: aim.chance(50) })
    }),
    (10, |aim| aim.import()),
    (2, |aim| Call::Export(aim.scope())),
    (10, |_| Call::Brief),
    (14, |_| Call::CatchUp),
    (8, |aim| Call::JumpTo(aim.model.day + aim.pick([-2, -1, 1, 1, 2]))),
    (2, |_| Call::Reopen),
    (2, |_| Call::Reindex),
    (2, |_| Call::Verify),
];
const IN_TRANSACTIONS: usize = 6;

/// Each run has a few identities and its own mix of calls, which goes deeper than one even mix.
pub struct Generator {
    rng: Rng,
    players: Vec<Text>,
    weights: Vec<u32>,
    made: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(2..=6);
        let players = rng.choose_multiple(CAST.iter().map(|(name, _)| *name), count);
        let mut weights: Vec<_> =
            CALLS.iter().map(|(weight, _)| weight * rng.choice([0, 1, 1, 1, 3]).unwrap()).collect();
        weights[0] = CALLS[0].0;
        Self { rng, players, weights, made: 0 }
    }

    fn step(&mut self, model: &Model, who: Text, in_transaction: bool, make: Maker) -> Step {
        self.made += 1;
        let mut step = Step { number: self.made, who, in_transaction, call: Call::Verify };
        let world = model.world_of(&step);
        step.call = make(&mut Aim {
            rng: &mut self.rng,
            model,
            world,
            who: cast::who(who),
            step: step.clone(),
        });
        step
    }

    /// One that would be refused is usually drawn again.
    pub fn operation(&mut self, model: &Model) -> Step {
        loop {
            let step = self.draw(model);
            if model.allows(&step) && (self.rng.u8(..100) < 25 || !model.would_refuse(&step)) {
                return step;
            }
        }
    }

    fn draw(&mut self, model: &Model) -> Step {
        if let Some(&who) =
            self.rng.choice(model.transactions.keys()).filter(|_| self.rng.u8(..100) < 45)
        {
            return match self.rng.u8(..100) {
                0..12 => self.step(model, who, false, |_| Call::Commit),
                12 => self.step(model, who, false, |_| Call::Abandon),
                13..26 => self.step(model, who, true, |aim| Call::Ask(aim.question())),
                _ => self.weighted(model, who, true),
            };
        }
        let who = *self.rng.choice(&self.players).unwrap();
        self.weighted(model, who, false)
    }

    fn weighted(&mut self, model: &Model, who: Text, in_transaction: bool) -> Step {
        let weights = &self.weights[..if in_transaction { IN_TRANSACTIONS } else { CALLS.len() }];
        let mut roll = self.rng.u32(..weights.iter().sum::<u32>());
        let index = weights
            .iter()
            .position(|weight| roll.checked_sub(*weight).map(|rest| roll = rest).is_none());
        let mut step = self.step(model, who, in_transaction, CALLS[index.unwrap()].1);
        if matches!(step.call, Call::Approve(_) | Call::Reject(_)) && self.rng.bool() {
            step.who = "operator";
        }
        if let Call::Visit(name) = step.call
            && self.rng.bool()
        {
            let mut grantees = CAST.iter().filter(|(_, who)| model.world.admit(*who, name).is_ok());
            step.who = grantees.next().map_or(who, |(grantee, _)| grantee);
        }
        // As a caller would: try it, and resolve the clashes that it reports.
        while matches!(step.call, Call::Promote(..) | Call::Merge { .. }) && self.rng.u8(..100) < 75
        {
            let clashes = model
                .world_of(&step)
                .clone()
                .answer(&step)
                .err()
                .map(|it| it.clashes)
                .unwrap_or_default();
            let (Call::Promote(.., resolve) | Call::Merge { resolve, .. }) = &mut step.call else {
                break;
            };
            for clash in &clashes {
                if resolve.iter().all(|(known, _)| known != clash) {
                    resolve.push((
                        *clash,
                        if self.rng.u8(..3) == 0 { Resolution::Theirs } else { Resolution::Ours },
                    ));
                }
            }
        }
        step
    }

    /// What to check after an operation: one player's list, and a question from anyone at all.
    pub fn questions(&mut self, model: &Model) -> Vec<Step> {
        let (player, anyone) =
            (*self.rng.choice(&self.players).unwrap(), self.rng.choice(CAST).unwrap().0);
        let anyone = self
            .rng
            .choice(&model.visits)
            .filter(|_| self.rng.u8(..4) == 0)
            .map_or(anyone, |(visitor, _)| visitor);
        let ask: Maker = |aim| Call::Ask(aim.question());
        vec![
            self.step(model, player, false, LIST),
            self.step(model, player, false, ask),
            self.step(model, anyone, false, ask),
        ]
    }

    /// What to check at the end.
    pub fn audit(&mut self, model: &Model) -> Vec<Step> {
        let mut steps: Vec<_> =
            CAST.iter().map(|(who, _)| self.step(model, who, false, LIST)).collect();
        steps.push(self.step(model, "operator", false, |_| Call::Verify));
        steps
    }
}

const LIST: Maker = |_| Call::Ask(Question::List(None, None));
