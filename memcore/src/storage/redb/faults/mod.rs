//! Tests a real store against simulated power cuts and I/O errors.

#[path = "../../../../tests/it/seeded.rs"]
mod seeded;
mod upgrade;
mod workload;

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::thread;

use fastrand::Rng;

use self::workload::{Clients, Contents, Edits, Step, apply, settle};
use super::database::{FILE, UNFINISHED};
use super::disk::{Disk, Fault, Loss, data_file};
use crate::ErrorKind;

/// Edits, with the range of disk time from their call to their acknowledgement.
type Timed = (Edits, Range<usize>);

/// Runs a few random steps, and sometimes then runs threads that share a commit.
fn work(
    clients: &mut Clients,
    disk: &Disk,
    mut contents: Contents,
    random: &mut Rng,
) -> Vec<Timed> {
    let mut done = Vec::new();
    for _ in 0..random.usize(1..6) {
        let step = Step::random(random, &contents);
        let called = disk.now();
        clients.run(random.usize(..2), &step).unwrap();
        apply(&mut contents, &step.edits());
        done.push((step.edits(), called..disk.now()));
    }
    if random.u8(..4) == 0 {
        let memory = clients.memory(0).unwrap();
        let write = |edits: Edits| {
            let called = disk.now();
            workload::write(&memory, &edits).unwrap();
            (edits, called..disk.now())
        };
        let edits = [(); 3].map(|()| {
            Edits::from([(format!("{}.md", random.u32(..)), Some(workload::text(random)))])
        });
        thread::scope(|scope| {
            done.extend(
                edits
                    .map(|edits| scope.spawn(move || write(edits)))
                    .map(|thread| thread.join().unwrap()),
            );
        });
    }
    done
}

/// Each store goes through several power cuts, so cuts also land during its creation and during
/// recovery from the previous cut.
#[test]
fn a_power_cut_loses_nothing_that_was_acknowledged() {
    const CUTS_PER_STORE: usize = 10;
    let stores = seeded::size(8, 1000);
    let mut random = seeded::random();
    let (mut acknowledged, mut interrupted, mut stored_anyway) = (0, 0, 0);
    for _ in 0..stores {
        let folder = tempfile::tempdir().unwrap();
        let mut expected = Contents::new();
        let mut unsure = Vec::<Edits>::new();
        for cuts in 0..=CUTS_PER_STORE {
            let disk = Disk::under(folder.path());
            let mut clients = Clients::of(folder.path());
            let found = clients.contents(0);
            interrupted += unsure.len();
            stored_anyway +=
                unsure.drain(..).filter(|edits| settle(&mut expected, edits, &found)).count();
            clients.assert_holds(0, &expected);
            if cuts == CUTS_PER_STORE {
                break;
            }

            let done = work(&mut clients, &disk, found, &mut random);
            drop(clients);
            let time = match random.u8(..4) {
                // A missing sync is most visible just after an acknowledgement.
                0 => random.choice(&done).map(|(_, during)| during.end),
                1 => random.choice(disk.times_before_syncs()),
                _ => None,
            };
            let time = time.unwrap_or_else(|| random.usize(..=disk.now()));
            for (edits, during) in done.into_iter().filter(|(edits, _)| !edits.is_empty()) {
                if during.end <= time {
                    apply(&mut expected, &edits);
                    acknowledged += 1;
                } else if during.start < time {
                    unsure.push(edits);
                }
            }
            disk.cut_power(folder.path(), time, Loss::EACH[random.usize(..3)], &mut random);
        }
    }
    println!(
        "{} power cuts: {acknowledged} acknowledged commits kept; {interrupted} interrupted, \
         of which {stored_anyway} were stored whole and the rest not at all",
        stores * CUTS_PER_STORE
    );
}

/// Returns steps that cover creation, commits from both clients, an import, a purge, closing and
/// reopening.
fn script(random: &mut Rng) -> Vec<(usize, Step)> {
    let mut write = |records| Step::write(random, &Contents::new(), records);
    let mut steps = vec![
        (0, write(1)),
        (1, write(3)),
        (0, Step::Purge),
        (1, write(1)),
        (1, Step::Close),
        (0, write(3)),
    ];
    steps.push((0, Step::import(random)));
    steps
}

/// Runs the steps, handling a failure as a caller would. Returns the expected contents and the
/// failure's kind.
fn run_through_failure(
    folder: &Path,
    disk: &Disk,
    fault: Fault,
    steps: &[(usize, Step)],
) -> (Contents, Option<ErrorKind>) {
    let mut clients = Clients::of(folder);
    let mut expected = Contents::new();
    let mut reported = None;
    for (client, step) in steps {
        if let Err(error) = clients.run(*client, step) {
            assert!(disk.failures() > 0 && reported.replace(error.kind()).is_none(), "{error}");
            // A full disk must not stop reading.
            if fault != Fault::Full || expected.is_empty() {
                disk.clear_fault();
            }
            let found = clients.contents(*client);
            let is_stored = match error.kind() {
                ErrorKind::Storage => false,
                ErrorKind::OutcomeUnknown if fault != Fault::Full => {
                    settle(&mut expected, &step.edits(), &found)
                }
                _ => panic!("{:?}: {error}", error.kind()),
            };
            clients.assert_holds(*client, &expected);
            disk.clear_fault();
            if !is_stored {
                clients.run(*client, step).unwrap();
            }
        }
        apply(&mut expected, &step.edits());
    }
    drop(clients);
    disk.clear_fault();
    (expected, reported)
}

/// Returns the number of disk calls that the steps make.
fn calls_of(steps: &[(usize, Step)]) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let disk = Disk::under(folder.path());
    run_through_failure(folder.path(), &disk, Fault::Once, steps);
    disk.calls()
}

/// Calls `run_through_failure` on a new store and then cuts the power, to check that writes
/// acknowledged after the failure were synced too.
fn outcome_of(steps: &[(usize, Step)], fault: Fault, call: usize) -> Option<ErrorKind> {
    let _case = seeded::Case(format!("{fault:?} at call {call}"));
    let folder = tempfile::tempdir().unwrap();
    let disk = Disk::under(folder.path());
    disk.fail(fault, call);
    let (expected, reported) = run_through_failure(folder.path(), &disk, fault, steps);
    assert!(!folder.path().join(UNFINISHED).exists());
    assert_synced(folder.path(), disk, &expected);
    reported
}

fn assert_synced(folder: &Path, disk: Disk, expected: &Contents) {
    let now = disk.now();
    disk.cut_power(folder, now, Loss::All, &mut seeded::random());
    Clients::of(folder).assert_holds(0, expected);
}

#[test]
fn a_failing_or_full_disk_is_reported_truthfully_at_every_call() {
    let mut random = seeded::random();
    let steps = script(&mut random);
    let calls = calls_of(&steps);
    let stride = seeded::size(37, 1);
    let mut outcomes = BTreeMap::<String, usize>::new();
    for fault in [Fault::Once, Fault::Outage, Fault::Full] {
        for call in (random.usize(..stride)..calls).step_by(stride) {
            let reported = outcome_of(&steps, fault, call)
                .map_or("no error".to_owned(), |kind| kind.to_string());
            *outcomes.entry(reported).or_default() += 1;
        }
    }
    println!("{} disk faults over {calls} calls: {outcomes:?}", outcomes.values().sum::<usize>());
}

/// The other client stays open, so no reopening recovers the store.
#[test]
fn only_the_end_of_a_commit_has_an_unknown_outcome_and_looking_settles_it() {
    let write = |path: &str| Step::Write(Edits::from([(path.to_owned(), Some("text".to_owned()))]));
    let steps = [(1, write("own/a.md")), (0, write("own/b.md"))];
    // Closing comes last and reports nothing. How many calls it makes depends on how redb was
    // built.
    let mut from_the_end =
        (0..calls_of(&steps)).rev().filter_map(|call| outcome_of(&steps, Fault::Once, call));
    assert_eq!(from_the_end.next(), Some(ErrorKind::OutcomeUnknown));
    let earlier: Vec<_> =
        from_the_end.skip_while(|kind| *kind == ErrorKind::OutcomeUnknown).take(10).collect();
    assert_eq!(earlier, [ErrorKind::Storage; 10]);
}

#[test]
fn a_write_after_a_purge_that_stopped_at_its_rename_survives_a_power_cut() {
    let mut random = seeded::random();
    let [before, after] = [(); 2].map(|()| Step::import(&mut random));
    let mut expected = Contents::new();
    apply(&mut expected, &before.edits());
    apply(&mut expected, &after.edits());

    let folder = tempfile::tempdir().unwrap();
    let disk = Disk::under(folder.path());
    let mut clients = Clients::of(folder.path());
    clients.run(0, &before).unwrap();
    disk.fail(Fault::AfterRename, disk.calls());
    assert_eq!(clients.run(0, &Step::Purge).unwrap_err().kind(), ErrorKind::Storage);
    disk.clear_fault();
    clients.run(1, &after).unwrap();
    drop(clients);
    assert_synced(folder.path(), disk, &expected);
}

#[test]
fn growth_that_a_dead_writer_never_synced_is_not_taken_for_truncation() {
    let mut random = seeded::random();
    let step = Step::import(&mut random);
    let mut expected = Contents::new();
    apply(&mut expected, &step.edits());
    for _ in 0..8 {
        let folder = tempfile::tempdir().unwrap();
        let disk = Disk::under(folder.path());
        let mut clients = Clients::of(folder.path());
        clients.run(0, &step).unwrap();
        let path = folder.path().join(FILE);
        let dead = data_file(File::options().write(true).open(&path).unwrap(), &path);
        dead.set_len(dead.len().unwrap() + 4096).unwrap();

        let grown = disk.now();
        clients.run(1, &Step::Reindex).unwrap();
        drop(clients);
        let time = disk.times_before_syncs().into_iter().find(|time| *time >= grown).unwrap();
        disk.cut_power(folder.path(), time, Loss::SomeWrites, &mut random);
        Clients::of(folder.path()).assert_holds(0, &expected);
    }
}
