//! Group commit: threads that arrive together share one transaction and one sync.
//!
//! Each thread takes the open transaction in turn and stages its own change, so a refused change
//! fails only its own thread. The last thread in the queue commits for the whole group.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::errors::catch_corruption;
use super::lock;
use crate::model::{Error, Result};
use crate::storage::outcome_unknown;
use crate::storage::wait::{Deadline, LockWait};

/// A group stops taking members after this long, so that other processes get their turn.
const LONGEST_GROUP: Duration = Duration::from_millis(25);
/// How long a member waits for its group's commit. Only a hung disk takes this long.
const LONGEST_COMMIT: Duration = Duration::from_secs(600);

pub(super) struct GroupCommit<T> {
    queue: Mutex<Queue<T>>,
    turn_is_free: Condvar,
    group_has_ended: Condvar,
}

struct Queue<T> {
    turn_is_taken: bool,
    waiting: usize,
    /// The open group, between turns. It is stored only while a thread is waiting, and that thread
    /// always picks it up.
    open: Option<Group<T>>,
}

struct Group<T> {
    transaction: T,
    began: Instant,
    outcome: Arc<OnceLock<Result<()>>>,
}

impl<T> Default for GroupCommit<T> {
    fn default() -> Self {
        let queue = Queue { turn_is_taken: false, waiting: 0, open: None };
        Self {
            queue: Mutex::new(queue),
            turn_is_free: Condvar::new(),
            group_has_ended: Condvar::new(),
        }
    }
}

impl<T> GroupCommit<T> {
    /// Stages one change in the shared transaction, and waits for the group's commit.
    ///
    /// An inner error from `stage` refuses only this change. An outer error aborts the transaction
    /// for every member, and `finish` is then called with false.
    pub(super) fn write(
        &self,
        deadline: &Deadline,
        begin: impl FnOnce() -> Result<T>,
        stage: impl FnOnce(&mut T) -> Result<Result<()>>,
        finish: impl FnOnce(T, bool) -> Result<()>,
    ) -> Result<()> {
        let mut group = match self.take_turn(deadline)? {
            Some(group) => group,
            None => {
                let transaction =
                    catch_corruption(begin).inspect_err(|_| self.pass_turn(lock(&self.queue)))?;
                Group { transaction, began: Instant::now(), outcome: Arc::default() }
            }
        };
        let outcome = group.outcome.clone();
        let own_result = match catch_corruption(|| stage(&mut group.transaction)) {
            Ok(own_result) => own_result,
            Err(fatal) => {
                let _ = catch_corruption(|| finish(group.transaction, false));
                return self.end(&outcome, Err(fatal));
            }
        };

        // A refusal also waits for the commit, because it may depend on another member's
        // uncommitted change.
        let mut queue = lock(&self.queue);
        if queue.waiting > 0 && group.began.elapsed() < LONGEST_GROUP {
            queue.open = Some(group);
            self.pass_turn(queue);
            self.await_outcome(&outcome)?;
        } else {
            drop(queue);
            self.end(&outcome, catch_corruption(|| finish(group.transaction, true)))?;
        }
        own_result
    }

    /// Runs `work`, which has a transaction of its own, between two groups. One that is open is
    /// committed first.
    pub(super) fn write_alone(
        &self,
        deadline: &Deadline,
        finish: impl FnOnce(T, bool) -> Result<()>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if let Some(Group { transaction, outcome, .. }) = self.take_turn(deadline)? {
            let result = catch_corruption(|| finish(transaction, true));
            let _queue = lock(&self.queue);
            outcome.get_or_init(|| result);
            self.group_has_ended.notify_all();
        }
        let outcome = catch_corruption(work);
        self.pass_turn(lock(&self.queue));
        outcome
    }

    fn take_turn(&self, deadline: &Deadline) -> Result<Option<Group<T>>> {
        const WHAT: &str = "another thread to finish writing";
        // This is declared first so that it ends last. A subscriber must not run under the lock.
        let mut wait = None;
        let mut queue = lock(&self.queue);
        queue.waiting += 1;
        while queue.turn_is_taken {
            // The check may run the host's interrupt callback, which must not run under the lock.
            drop(queue);
            wait.get_or_insert_with(|| LockWait::begin(WHAT));
            let deadline_check = deadline.check(WHAT);
            queue = lock(&self.queue);
            if queue.turn_is_taken {
                deadline_check.inspect_err(|_| queue.waiting -= 1)?;
                queue = self
                    .turn_is_free
                    .wait_timeout(queue, Deadline::MAX_POLL_INTERVAL)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
            }
        }
        queue.waiting -= 1;
        queue.turn_is_taken = true;
        Ok(queue.open.take())
    }

    fn pass_turn(&self, mut queue: MutexGuard<'_, Queue<T>>) {
        queue.turn_is_taken = false;
        drop(queue);
        self.turn_is_free.notify_one();
    }

    fn end(&self, outcome: &OnceLock<Result<()>>, result: Result<()>) -> Result<()> {
        let queue = lock(&self.queue);
        let result = outcome.get_or_init(|| result).clone();
        self.pass_turn(queue);
        self.group_has_ended.notify_all();
        result
    }

    fn await_outcome(&self, outcome: &OnceLock<Result<()>>) -> Result<()> {
        drop(
            self.group_has_ended
                .wait_timeout_while(lock(&self.queue), LONGEST_COMMIT, |_| outcome.get().is_none()),
        );
        outcome
            .get()
            .cloned()
            .unwrap_or_else(|| Err(outcome_unknown(&Error::storage("the disk has not answered"))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::storage::WaitOptions;

    #[test]
    fn writers_that_queue_share_a_commit_and_a_refusal_fails_alone() {
        let writers = GroupCommit::<Vec<usize>>::default();
        let commits = Mutex::new(Vec::new());
        let write = |number: usize| {
            let begin = || {
                // Delay the first transaction until all threads have queued, so that a group always
                // forms.
                while lock(&commits).is_empty() && lock(&writers.queue).waiting < 7 {
                    std::thread::yield_now();
                }
                Ok(Vec::new())
            };
            let stage = |staged: &mut Vec<usize>| {
                if number == 3 {
                    return Ok(Err(Error::invalid("refused")));
                }
                staged.push(number);
                Ok(Ok(()))
            };
            let finish = |staged: Vec<usize>, _| {
                lock(&commits).push(staged);
                Ok(())
            };
            writers.write(&WaitOptions::default().start(), begin, stage, finish).is_ok()
        };
        let succeeded: Vec<bool> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..8).map(|number| scope.spawn(move || write(number))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });

        assert_eq!(succeeded, [true, true, true, false, true, true, true, true]);
        let commits = commits.into_inner().unwrap();
        assert!(commits.len() < 8, "{commits:?}");
        let mut committed = commits.concat();
        committed.sort();
        assert_eq!(committed, [0, 1, 2, 4, 5, 6, 7]);
    }
}
