//! Processes that are killed or suspended at random moments.

mod jobs;
mod worker;

use std::fs;
use std::path::Path;

#[cfg(unix)]
use memcore::ErrorKind;
use memcore::Store;

use self::jobs::{agent, commit, commits};
use self::worker::Worker;
use crate::seeded;
use crate::support::*;

/// How many commits a dead worker left: all that it acknowledged, and at most one more.
#[track_caller]
fn left_by(worker: &Worker, store: &Store, name: &str) -> usize {
    let stored = commits(&agent(store, name));
    assert!(
        (worker.done..=worker.done + 1).contains(&stored),
        "{stored} stored, {} acknowledged",
        worker.done
    );
    stored
}

#[test]
fn killing_writers_loses_nothing_and_stops_nobody() {
    const WRITERS: usize = 6;
    let (stores, rounds, mut random) = (seeded::size(2, 500), 10, seeded::random());
    let (mut kills, mut acknowledged, mut stored_anyway) = (0, 0, 0);
    for _ in 0..stores {
        let folder = tempfile::tempdir().unwrap();
        let start = |number: usize, done| {
            Worker::start(
                folder.path(),
                ["commit", "open, commit and close"][number % 2],
                &number.to_string(),
                done,
            )
        };
        let mut writers: Vec<_> = (0..WRITERS).map(|number| start(number, 0)).collect();
        for _ in 0..rounds {
            let first = random.usize(..WRITERS);
            // When all die, the next to open the store must recover it.
            let victims = if random.u8(..5) == 0 { 0..WRITERS } else { first..first + 1 };
            writers.iter_mut().for_each(|writer| writer.order(1));
            writers[first].reach_a_random_moment(&mut random);
            writers[victims.clone()].iter_mut().for_each(Worker::kill);
            kills += victims.len();

            let store = Store::open(folder.path()).unwrap();
            for (number, writer) in writers.iter_mut().enumerate() {
                if victims.contains(&number) {
                    let stored = left_by(writer, &store, &number.to_string());
                    stored_anyway += stored - writer.done;
                    *writer = start(number, stored);
                } else {
                    writer.finish();
                    assert_eq!(commits(&agent(&store, &number.to_string())), writer.done);
                }
            }
            assert_sound(&store);
        }
        acknowledged += writers.iter().map(|writer| writer.done).sum::<usize>();
    }
    println!(
        "{kills} kills at {} moments among {WRITERS} writers: {acknowledged} commits kept, of \
         which {stored_anyway} were stored but not yet acknowledged",
        stores * rounds
    );
}

/// Kills a worker in the middle of `job`, again and again. `check` gives whether the last step was
/// left undone.
fn kill_during(job: &str, name: &str, check: impl Fn(&Path, &Worker) -> bool) {
    let (kills, mut random) = (seeded::size(4, 100), seeded::random());
    let cut_short = (0..kills).filter(|_| {
        let folder = tempfile::tempdir().unwrap();
        let mut worker = Worker::start(folder.path(), job, name, 0);
        worker.order(1);
        worker.finish();
        worker.reach_a_random_moment(&mut random);
        worker.kill();
        check(folder.path(), &worker)
    });
    println!("{kills} kills during {job:?}: {} left it unfinished", cut_short.count());
}

fn files_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_killed_purge_loses_nothing_and_leaves_no_copy_behind() {
    kill_during("commit and purge", "a", |folder, worker| {
        let was_copying = files_in(folder).len() > 2;
        let store = Store::open(folder).unwrap();
        let stored = left_by(worker, &store, "a");
        commit(&agent(&store, "a"), stored).unwrap();
        assert_eq!(files_in(folder), ["lock", "store.redb"]);
        store.admin().purge().unwrap();
        assert_eq!(commits(&agent(&store, "a")), stored + 1);
        assert_sound(&store);
        was_copying
    });
}

#[test]
fn a_killed_creation_is_finished_by_the_next_open() {
    kill_during("create", "a", |folder, worker| {
        let location = |step: usize| folder.join(format!("{step}/store"));
        assert_eq!(commits(&agent(&Store::open(location(worker.done - 1)).unwrap(), "a")), 1);
        let was_unfinished = !location(worker.done).join("store.redb").exists();
        let store = Store::open(location(worker.done)).unwrap();
        commit(&agent(&store, "a"), commits(&agent(&store, "a"))).unwrap();
        assert_eq!(files_in(&location(worker.done)), ["lock", "store.redb"]);
        assert_sound(&store);
        was_unfinished
    });
}

#[test]
fn a_killed_import_is_whole_or_absent_and_can_be_repeated() {
    let notes: Vec<_> = (10..30).map(|number| format!("note {number}")).collect();
    let files = folder_with(&[]);
    notes.iter().for_each(|note| put(files.path(), &format!("{note}.md"), note));
    kill_during("import", files.path().to_str().unwrap(), |folder, worker| {
        let store = Store::open(folder).unwrap();
        (0..worker.done)
            .for_each(|step| assert_eq!(texts(&agent(&store, &step.to_string())), notes));
        let last = agent(&store, &worker.done.to_string());
        let left = texts(&last);
        assert!(left.is_empty() || left == notes, "{left:?}");
        last.import_dir(files.path(), None).unwrap();
        assert_eq!(texts(&last), notes);
        assert_sound(&store);
        left.is_empty()
    });
}

#[cfg(unix)]
#[test]
fn a_suspended_writer_delays_others_only_until_their_deadline() {
    let (stores, rounds, mut random) = (seeded::size(1, 20), 10, seeded::random());
    let mut outcomes = std::collections::BTreeMap::<String, usize>::new();
    for _ in 0..stores {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let mut writer = Worker::start(folder.path(), "commit", "suspended", 0);
        for _ in 0..rounds {
            let before = commits(&agent(&store, "a"));
            writer.reach_a_random_moment(&mut random);
            writer.signal(libc::SIGSTOP);
            let impatient =
                Store::options().timeout(std::time::Duration::from_millis(50)).open(folder.path());
            let outcome = impatient
                .and_then(|store| commit(&agent(&store, "a"), before))
                .map_err(|error| error.kind());
            writer.signal(libc::SIGCONT);
            writer.finish();

            let added = commits(&agent(&store, "a")) - before;
            assert!(
                matches!(
                    (outcome, added),
                    (Ok(()), 1)
                        | (Err(ErrorKind::Busy), 0)
                        | (Err(ErrorKind::OutcomeUnknown), 0 | 1)
                ),
                "{outcome:?}, and {added} stored"
            );
            assert_eq!(commits(&agent(&store, "suspended")), writer.done);
            *outcomes.entry(format!("{outcome:?}")).or_default() += 1;
        }
        assert_sound(&store);
    }
    println!("{} suspensions; another writer got {outcomes:?}", stores * rounds);
}

#[cfg(unix)]
#[test]
fn a_forked_child_outlives_a_parent_that_was_killed_holding_the_lock() {
    let folder = tempfile::tempdir().unwrap();
    let mut parent = Worker::start(folder.path(), "fork", "child", 0);
    parent.order(1);
    parent.finish();
    // The child shares its output, so this also waits for the child.
    parent.kill();
    assert_eq!(parent.done, 2, "the child could not commit");

    let store = Store::open(folder.path()).unwrap();
    assert_eq!((commits(&agent(&store, "child")), commits(&agent(&store, "hung"))), (1, 0));
    assert_sound(&store);
}
