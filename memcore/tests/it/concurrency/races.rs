//! Threads and processes race on the same records, while readers check that every state they see
//! is one that whole commits could have made.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use memcore::ScopeKind::{Branch, Workspace};
use memcore::{
    ErrorKind, Filter, Memory, Merge, Query, Record, Resolution, Result, Store, Transaction,
};

use crate::child::Process;
use crate::seeded;
use crate::support::*;

const PROCESSES: u64 = 3;
/// In each of those, and in the test's own.
const THREADS: u64 = 2;
const WORKERS: u64 = (PROCESSES + 1) * THREADS;

const ACCOUNTS: [&str; 5] = ["a", "b", "c", "d", "e"];
const SEATS: usize = 2;

fn rounds() -> usize {
    seeded::size(5, 40)
}

/// One process's share of a race. `task` is the job's name and the process's number.
pub fn work(store: &Store, task: &str) {
    let (job, process) = task.split_once(' ').unwrap();
    let first = process.parse::<u64>().unwrap() * THREADS;
    thread::scope(|scope| {
        for worker in first..first + THREADS {
            scope.spawn(move || {
                let memory = store
                    .memory(in_shop(&format!("worker {worker}")).branch(worker.to_string()))
                    .unwrap();
                match job {
                    "transfer" => transfers_of(worker).for_each(|transfer| transfer.make(&memory)),
                    "sit" => (0..rounds()).for_each(|_| sit_and_leave(&memory, worker)),
                    "merge" => (0..rounds())
                        .for_each(|round| release(&memory, &format!("{worker}-{round}"))),
                    other => panic!("no such job: {other}"),
                }
            });
        }
    });
}

/// Runs the job in every worker, and `check` over and over until they have finished.
fn race(fixture: &Fixture, job: &str, check: impl Fn() + Sync) {
    let is_over = AtomicBool::new(false);
    let start =
        |number| Process::spawn(fixture.store.location(), "race", &format!("{job} {number}"));
    let mut children: Vec<_> = (1..=PROCESSES).map(start).collect();
    let checks = thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut checks = 0;
            while !is_over.load(Ordering::Relaxed) {
                check();
                checks += 1;
                thread::sleep(Duration::from_millis(2));
            }
            checks
        });
        let own = scope.spawn(|| work(&fixture.store, &format!("{job} 0"))).join();
        let failures =
            children.iter_mut().map(Process::succeeds).filter(|succeeded| !succeeded).count();
        is_over.store(true, Ordering::Relaxed);
        assert!(own.is_ok() && failures == 0, "a worker failed");
        reader.join().unwrap()
    });
    check();
    assert_sound(&fixture.store);
    println!(
        "{job}: {} rounds by {WORKERS} workers, checked {checks} times meanwhile",
        WORKERS as usize * rounds()
    );
}

/// Runs a transaction again until it meets no conflict.
fn retrying<T>(memory: &Memory, work: impl Fn(&mut Transaction) -> Result<T>) -> T {
    loop {
        let mut transaction = memory.transaction().unwrap();
        let value = work(&mut transaction).unwrap();
        match transaction.commit() {
            Ok(_) => return value,
            Err(error) => assert_eq!(error.kind(), ErrorKind::Conflict, "{error}"),
        }
    }
}

struct Transfer {
    from: &'static str,
    to: &'static str,
    amount: i64,
}

fn transfers_of(worker: u64) -> impl Iterator<Item = Transfer> {
    let mut rng = Rng::with_seed(seeded::random().u64(..) ^ worker);
    (0..rounds()).map(move |_| {
        let mut accounts = ACCOUNTS;
        rng.shuffle(&mut accounts);
        Transfer { from: accounts[0], to: accounts[1], amount: rng.i64(1..100) }
    })
}

fn balance(account: &Record) -> i64 {
    account.text().strip_prefix("balance ").unwrap().parse().unwrap()
}

impl Transfer {
    fn make(&self, memory: &Memory) {
        retrying(memory, |transaction| {
            for (path, amount) in [(self.from, -self.amount), (self.to, self.amount)] {
                let account = transaction.read(path, None)?;
                transaction.supersede(
                    &account,
                    within(Workspace, &format!("balance {}", balance(&account) + amount)),
                )?;
            }
            Ok(())
        });
    }
}

#[test]
fn transfers_keep_their_total_and_each_happens_once() {
    let fixture = Fixture::new();
    let auditor = fixture.agent("auditor");
    remember_all(&auditor, ACCOUNTS.map(|path| shared(path, "balance 0")));

    race(&fixture, "transfer", || {
        let listed = auditor.list(Filter::new()).unwrap();
        let recalled = auditor
            .recall(Query::new("balance"))
            .unwrap()
            .into_iter()
            .map(|hit| hit.record)
            .collect();
        let read_singly = retrying(&auditor, |snapshot| {
            ACCOUNTS.iter().map(|path| snapshot.read(path, None)).collect()
        });
        let earlier = auditor.as_of(listed[0].committed()).list(Filter::new()).unwrap();
        for accounts in [listed, recalled, read_singly, earlier] {
            assert_eq!(
                (accounts.len(), accounts.iter().map(balance).sum()),
                (ACCOUNTS.len(), 0),
                "{accounts:?}"
            );
        }
    });

    let mut expected = BTreeMap::from(ACCOUNTS.map(|path| (path, (0, 1))));
    for Transfer { from, to, amount } in (0..WORKERS).flat_map(transfers_of) {
        for (path, amount) in [(from, -amount), (to, amount)] {
            expected
                .entry(path)
                .and_modify(|(sum, versions)| (*sum, *versions) = (*sum + amount, *versions + 1));
        }
    }
    for (path, expected) in expected {
        let account = auditor.read(path, None).unwrap();
        assert_eq!(
            (balance(&account), auditor.history(&account).unwrap().len()),
            expected,
            "account {path}"
        );
    }
}

/// Takes a seat if one is free. Each writes only its own path, so that nothing but the check of
/// what it read stands in the way: a list for some, and for others reads that found nothing.
fn sit_and_leave(memory: &Memory, worker: u64) {
    let seat = retrying(memory, |transaction| {
        let taken = match worker % 2 {
            0 => transaction.list(Workspace)?.len(),
            _ => (0..WORKERS)
                .filter(|other| transaction.read(&other.to_string(), None).is_ok())
                .count(),
        };
        (taken < SEATS)
            .then(|| transaction.remember(shared(&worker.to_string(), "seated")))
            .transpose()
    });
    if let Some(seat) = seat {
        assert!(texts(memory).len() <= SEATS);
        memory.forget(&seat, Workspace).unwrap();
    }
}

#[test]
fn transactions_that_write_different_records_cannot_together_break_a_rule() {
    let fixture = Fixture::new();
    let usher = fixture.agent("usher");
    race(&fixture, "sit", || assert!(texts(&usher).len() <= SEATS));

    let (mut seated, mut most) = (0, 0);
    for entry in fixture.store.admin().log(memcore::LogFilter::new()).unwrap() {
        seated = if entry.action == "remember" { seated + 1 } else { seated - 1 };
        most = most.max(seated);
    }
    assert!(
        seated == 0 && (1..=SEATS).contains(&most),
        "{most} were seated at once, and {seated} at the end"
    );
}

/// Rewrites every record on the worker's branch, and merges it over whatever others have merged.
fn release(memory: &Memory, text: &str) {
    retrying(memory, |transaction| {
        transaction
            .list(Filter::new())?
            .iter()
            .try_for_each(|old| transaction.supersede(old, within(Branch, text)).map(drop))
    });
    let mut merge = Merge::new();
    while let Err(error) = memory.merge(merge) {
        assert!(!error.clashes().is_empty(), "{error}");
        merge = error
            .clashes()
            .iter()
            .fold(Merge::new(), |merge, clash| merge.resolve(clash.id, Resolution::Ours));
    }
}

#[test]
fn readers_never_see_half_a_merge() {
    let fixture = Fixture::new();
    // One is on the branch of a thread of this process, and one on that of another process.
    let readers =
        [fixture.agent("reader"), fixture.on_branch("0"), fixture.on_branch(&THREADS.to_string())];
    let first = remember_all(&readers[0], ACCOUNTS.map(|path| shared(path, "first")));

    race(&fixture, "merge", || {
        for records in readers.iter().map(|reader| reader.list(Filter::new()).unwrap()) {
            let mut releases: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for record in &records {
                releases.entry((record.scope(), record.text())).or_default().push(record.path());
            }
            assert!(
                !releases.is_empty() && releases.values().all(|paths| *paths == ACCOUNTS),
                "{records:?}"
            );
        }
    });

    for record in &first {
        assert_eq!(readers[0].history(record).unwrap().len(), 1 + WORKERS as usize * rounds());
    }
    assert!(readers.iter().all(|reader| texts(reader) == texts(&readers[0])));
}
