//! Runs a step on both sides, and holds the store to the model's answer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use memcore::{Clash, ErrorKind, Order, Record, Status};

use super::cast;
use super::real::{Real, Reply};
use super::rules::Model;
use super::step::{Answer, Call, Command, Name, Note, Question, Refusal, Seen, Step};

pub struct Pair {
    pub model: Model,
    real: Real,
}

impl Pair {
    pub fn new() -> Self {
        Self { model: Model::default(), real: Real::new() }
    }

    /// The answer that both gave, or how they differ.
    pub fn run(&mut self, step: &Step) -> Result<Answer, String> {
        catch_unwind(AssertUnwindSafe(|| self.compare(step)))
            .unwrap_or(Err("it panicked".to_owned()))
    }

    fn compare(&mut self, step: &Step) -> Result<Answer, String> {
        let must_settle = self.names_every_side(step);
        let undecided = self.undecided_notices(step);
        let (expected, reply) = (self.model.answer(step), self.real.reply(step));
        let message =
            reply.as_ref().err().map(|error| format!("\n  saying: {error}")).unwrap_or_default();
        let mut fault = self.learn(step, &expected, &reply).err();
        if let Ok(Reply::Records(records)) = &reply {
            fault = fault
                .or((!is_in_order(step, records))
                    .then(|| "the records are out of order".to_owned()));
            if must_settle
                && records.iter().any(|new| {
                    !new.untrusted() && (new.divergent() || new.status() == Status::Overlaid)
                })
            {
                fault = Some("superseding every side did not settle the fact".to_owned());
            }
        }
        let (mut expected, mut actual) = self.settled_parts(step, expected, self.translate(reply));
        for records in [&mut expected, &mut actual].into_iter().flatten() {
            records.retain(|seen| !undecided.contains(&seen.name));
        }
        if expected != actual {
            return Err(format!("{}{message}", difference(&expected, &actual)));
        }
        fault.map_or(Ok(expected), Err)
    }

    fn undecided_notices(&self, step: &Step) -> Vec<Name> {
        let Call::CatchUp = step.call else { return Vec::new() };
        let view = self.model.world.view(cast::who(step.who).view());
        view.undecided_notices(&self.model.briefings[step.who])
    }

    /// Such a call must settle a divergent fact, whatever the model makes of it.
    fn names_every_side(&self, step: &Step) -> bool {
        let Call::Supersede(names, Note { scope: None, .. }) = &step.call else { return false };
        let view = self.model.world_of(step).view(cast::who(step.who).view());
        let Ok(first) = view.find(names[0]) else { return false };
        let (sides, shown) = (view.sides(first.fact), view.shown(first.fact));
        // A side that is hidden only for agreeing with another may come to light.
        let is_accounted_for =
            |side| shown.contains(side) || shown.iter().any(|over| view.covers(over, side));
        names.len() > 1
            && view.see(first.name).rivals == names[1..]
            && sides.iter().all(is_accounted_for)
    }

    fn learn(
        &mut self,
        step: &Step,
        expected: &Answer,
        reply: &memcore::Result<Reply>,
    ) -> Result<(), String> {
        let (Ok(expected), Ok(reply), false) = (expected, reply, matches!(step.call, Call::Ask(_)))
        else {
            return Ok(());
        };
        let (store, names) = (self.real.store().clone(), &mut self.real.names);
        match reply {
            Reply::Grants(grants) => {
                expected.iter().zip(grants).for_each(|(seen, it)| names.learn_grant(seen.name, it))
            }
            Reply::Records(records) => {
                expected.iter().zip(records).for_each(|(seen, it)| names.learn(seen.name, it))
            }
            Reply::Clashes(_) | Reply::Seen(_) => {}
        }
        if matches!(step.call, Call::Tool(..) | Call::Import(..)) {
            names.learn_proposals(&self.model.world, &store);
        }
        names.learn_from_log(&self.model.world, &store)
    }

    fn translate(&self, reply: memcore::Result<Reply>) -> Answer {
        let names = &self.real.names;
        let refusal = |kind, current: Option<&Record>, clashes: &[Clash]| {
            let mut clashes: Vec<_> = clashes.iter().map(|clash| names.name(clash.id)).collect();
            clashes.sort();
            // With clashes, the current record is just one of theirs.
            let current =
                current.filter(|_| clashes.is_empty()).map(|record| Box::new(names.seen(record)));
            Refusal { kind, current, clashes }
        };
        match reply {
            Ok(Reply::Records(records)) => {
                Ok(records.iter().map(|record| names.seen(record)).collect())
            }
            Ok(Reply::Grants(grants)) => {
                Ok(grants.iter().map(|grant| names.seen_grant(grant)).collect())
            }
            Ok(Reply::Seen(seen)) => Ok(seen),
            Ok(Reply::Clashes(clashes)) => Err(refusal(ErrorKind::Conflict, None, &clashes)),
            Err(error) => Err(refusal(error.kind(), error.current(), error.clashes())),
        }
    }

    /// Both answers, less what the manual leaves open.
    fn settled_parts(
        &self,
        step: &Step,
        mut expected: Answer,
        mut actual: Answer,
    ) -> (Answer, Answer) {
        let who = cast::who(step.who);
        match (&step.call, &mut expected, &mut actual) {
            // A search may find more than it must, so long as that is live and in view.
            (
                Call::Ask(
                    asked @ (Question::Recall(_) | Question::RecallThen(..) | Question::Surface(_)),
                ),
                Ok(must),
                Ok(found),
            ) => {
                let live = self.model.world_of(step).may_find(who, asked);
                found.retain(|seen| must.contains(seen) || !live.contains(seen));
            }
            (Call::Ask(Question::CorrectionsTo(_)), Ok(must), Ok(found)) => {
                let view = self.model.world.view(who.view());
                found.retain(|seen| must.contains(seen) || !view.may_be_retracted(seen));
            }
            (Call::Tool(.., Command::Rename(..)), Ok(moved), _) => moved.clear(),
            (Call::Tool(..) | Call::Import(..), Err(refusal), _) => *refusal = refusal.kind.into(),
            // These may carry a record, but never one from outside the view.
            (Call::Commit | Call::Approve(_) | Call::Revert(_), _, Err(refusal)) => {
                let sees_all = matches!(step.call, Call::Revert(_))
                    || (who.operator && !matches!(step.call, Call::Commit));
                refusal.current.take_if(|current| sees_all || who.view().contains(&current.place));
            }
            _ => {}
        }
        for records in [&mut expected, &mut actual].into_iter().flatten() {
            records.sort_by_key(|seen| seen.name);
            for seen in records {
                match step.call {
                    // The decision is not made in any one handle's view.
                    Call::Approve(_) => (seen.status, seen.rivals) = (Status::Live, Vec::new()),
                    Call::Ask(Question::Get(_, Some(_))) if seen.content.is_none() => {
                        seen.rivals.clear()
                    }
                    _ => {}
                }
            }
        }
        (expected, actual)
    }
}

fn is_in_order(step: &Step, records: &[Record]) -> bool {
    match step.call {
        Call::Ask(Question::List(..) | Question::Pages(Order::Path, _)) => {
            records.is_sorted_by_key(|record| (record.path(), record.scope().kind()))
        }
        Call::Ask(Question::Pages(Order::Oldest, _)) => records.is_sorted_by_key(Record::at),
        Call::Ask(Question::Pages(..)) => records.iter().rev().is_sorted_by_key(Record::at),
        Call::Ask(Question::History(_)) => {
            step.in_transaction || records.is_sorted_by_key(Record::committed)
        }
        _ => true,
    }
}

fn difference(expected: &Answer, actual: &Answer) -> String {
    let only = |own: &[Seen], other: &[Seen]| {
        own.iter().filter(|seen| !other.contains(seen)).cloned().collect::<Vec<_>>()
    };
    match (expected, actual) {
        (Ok(model), Ok(store)) => {
            format!(
                "only the model gives: {:?}\n  only the store gives: {:?}",
                only(model, store),
                only(store, model)
            )
        }
        _ => format!("the model gives: {expected:?}\n  the store gives: {actual:?}"),
    }
}
