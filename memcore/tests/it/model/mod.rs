//! The store against a plain model of its rules, over random sequences of operations.
//!
//! Each sequence has a new store and the next seed, so `MEMCORE_SEED` starts at any of them.

mod aim;
mod cast;
mod compare;
mod fixed;
mod folders;
mod generate;
mod names;
mod real;
mod rules;
mod step;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;

use self::compare::Pair;
use self::generate::Generator;
use self::step::{Answer, Call, Step};
use crate::seeded;

const OPERATIONS_IN_A_SEQUENCE: usize = 100;
const KINDS_OF_CALL: usize = 51;

/// How often each kind of call was accepted and refused.
#[derive(Default)]
struct Tally(BTreeMap<String, [usize; 2]>);

impl Tally {
    fn count(&mut self, step: &Step, answer: &Answer) {
        let call = match &step.call {
            Call::Ask(question) => format!("{question:?}"),
            call => format!("{call:?}"),
        };
        let kind = call.split(|c: char| !c.is_alphabetic()).next().unwrap();
        self.0.entry(kind.to_owned()).or_default()[usize::from(answer.is_err())] += 1;
    }
}

/// Gives the steps up to the first disagreement, if there is one, and what it was.
fn run_sequence(seed: u64, tally: &Mutex<Tally>) -> Result<(), (Vec<Step>, String)> {
    let (mut pair, mut generator, mut steps) = (Pair::new(), Generator::new(seed), Vec::new());
    let mut run = |pair: &mut Pair, step: Step| {
        if pair.model.allows(&step) {
            steps.push(step.clone());
            let answer = pair.run(&step).map_err(|fault| (steps.clone(), fault))?;
            tally.lock().unwrap().count(&step, &answer);
        }
        Ok(())
    };
    for _ in 0..OPERATIONS_IN_A_SEQUENCE {
        let operation = generator.operation(&pair.model);
        run(&mut pair, operation)?;
        generator.questions(&pair.model).into_iter().try_for_each(|step| run(&mut pair, step))?;
    }
    generator.audit(&pair.model).into_iter().try_for_each(|step| run(&mut pair, step))
}

/// The disagreement at the last of these steps, if that is the first.
fn replay(steps: &[Step]) -> Option<String> {
    let (mut pair, (last, earlier)) = (Pair::new(), steps.split_last()?);
    earlier.iter().all(|step| !pair.model.allows(step) || pair.run(step).is_ok()).then_some(())?;
    pair.model.allows(last).then(|| pair.run(last).err())?
}

/// Leaves out every step that the failure does not need.
fn shrink(mut steps: Vec<Step>, mut fault: String) -> (Vec<Step>, String) {
    let last = steps.last().unwrap().number;
    let mut try_without = |steps: &mut Vec<Step>, is_dropped: &dyn Fn(usize, &Step) -> bool| {
        let kept = steps
            .iter()
            .enumerate()
            .filter(|(index, step)| step.number == last || !is_dropped(*index, step));
        let fewer: Vec<_> = kept.map(|(_, step)| step.clone()).collect();
        if let Some(found) = replay(&fewer) {
            (*steps, fault) = (fewer, found);
        }
    };
    try_without(&mut steps, &|_, step| matches!(step.call, Call::Ask(_)) && !step.in_transaction);
    for size in [16, 4, 1] {
        for start in (0..steps.len() - 1).step_by(size).rev() {
            try_without(&mut steps, &|index, _| (start..start + size).contains(&index));
        }
    }
    (steps, fault)
}

fn run_or_explain(seed: u64, tally: &Mutex<Tally>) {
    if let Err((steps, fault)) = run_sequence(seed, tally) {
        eprintln!("MEMCORE_SEED={seed} fails at {}\n  {fault}", steps.last().unwrap());
        let (steps, fault) = shrink(steps, fault);
        let steps: Vec<_> = steps.iter().map(Step::to_string).collect();
        panic!(
            "with MEMCORE_SEED={seed}, these steps are enough:\n  {}\n  {fault}",
            steps.join("\n  ")
        );
    }
}

#[test]
fn the_store_does_what_the_model_predicts() {
    let (first, sequences) = (seeded::random().get_seed(), seeded::size(16, 1000));
    let (tally, threads) = (Mutex::default(), seeded::size(1, 4));
    thread::scope(|scope| {
        for thread in 0..threads {
            let (seeds, tally) = ((first..).take(sequences).skip(thread).step_by(threads), &tally);
            scope.spawn(move || seeds.for_each(|seed| run_or_explain(seed, tally)));
        }
    });
    let tally = tally.into_inner().unwrap();
    let (operations, steps) =
        (sequences * OPERATIONS_IN_A_SEQUENCE, tally.0.values().flatten().sum::<usize>());
    println!(
        "model: {operations} operations in {sequences} sequences, and {} checks between them",
        steps - operations
    );
    println!("accepted and refused: {:?}", tally.0);
    // The quick form may well miss a few rare calls.
    let accepted = tally.0.values().filter(|[accepted, _]| *accepted > 0).count();
    assert!(accepted >= KINDS_OF_CALL - seeded::size(6, 0), "some kinds of call never succeeded");
}
