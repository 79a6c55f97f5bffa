//! Group commit: threads that arrive together share one transaction and one sync.
//!
//! Each thread takes the open transaction in turn and stages its own change, so a refused change
//! fails only its own thread. The last thread in the queue commits for the whole group.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::errors::guarded;
use super::lock;
use crate::model::{Error, Result};
use crate::storage::outcome_unknown;
use crate::storage::wait::Deadline;

/// A group stops taking members after this long, so that other processes get their turn.
const LONGEST_GROUP: Duration = Duration::from_millis(25);
/// How long a member waits for its group's commit. Only a hung disk takes this long.
const LONGEST_COMMIT: Duration = Duration::from_secs(600);

pub(super) struct GroupCommit<T> {
    line: Mutex<Line<T>>,
    turn_is_free: Condvar,
    group_has_ended: Condvar,
}

struct Line<T> {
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
        let line = Line { turn_is_taken: false, waiting: 0, open: None };
        Self {
            line: Mutex::new(line),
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
                    guarded(begin).inspect_err(|_| self.pass_turn(lock(&self.line)))?;
                Group { transaction, began: Instant::now(), outcome: Arc::default() }
            }
        };
        let outcome = group.outcome.clone();
        let own = match guarded(|| stage(&mut group.transaction)) {
            Ok(own) => own,
            Err(spoilt) => {
                let _ = guarded(|| finish(group.transaction, false));
                return self.end(&outcome, Err(spoilt));
            }
        };

        // A refusal also waits for the commit, because it may depend on another member's
        // uncommitted change.
        let mut line = lock(&self.line);
        if line.waiting > 0 && group.began.elapsed() < LONGEST_GROUP {
            line.open = Some(group);
            self.pass_turn(line);
            self.await_outcome(&outcome)?;
        } else {
            drop(line);
            self.end(&outcome, guarded(|| finish(group.transaction, true)))?;
        }
        own
    }

    fn take_turn(&self, deadline: &Deadline) -> Result<Option<Group<T>>> {
        let mut line = lock(&self.line);
        line.waiting += 1;
        while line.turn_is_taken {
            // The check may run the host's interrupt callback, which must not run under the lock.
            drop(line);
            let patience = deadline.check("another thread to finish writing");
            line = lock(&self.line);
            if line.turn_is_taken {
                patience.inspect_err(|_| line.waiting -= 1)?;
                line = self
                    .turn_is_free
                    .wait_timeout(line, Deadline::LONGEST_NAP)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0;
            }
        }
        line.waiting -= 1;
        line.turn_is_taken = true;
        Ok(line.open.take())
    }

    fn pass_turn(&self, mut line: MutexGuard<'_, Line<T>>) {
        line.turn_is_taken = false;
        drop(line);
        self.turn_is_free.notify_one();
    }

    fn end(&self, outcome: &OnceLock<Result<()>>, result: Result<()>) -> Result<()> {
        let line = lock(&self.line);
        let result = outcome.get_or_init(|| result).clone();
        self.pass_turn(line);
        self.group_has_ended.notify_all();
        result
    }

    fn await_outcome(&self, outcome: &OnceLock<Result<()>>) -> Result<()> {
        drop(
            self.group_has_ended
                .wait_timeout_while(lock(&self.line), LONGEST_COMMIT, |_| outcome.get().is_none()),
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
    use crate::storage::Patience;

    #[test]
    fn writers_that_queue_share_a_commit_and_a_refusal_fails_alone() {
        let writers = GroupCommit::<Vec<usize>>::default();
        let commits = Mutex::new(Vec::new());
        let write = |number: usize| {
            let begin = || {
                // Delay the first transaction until all threads have queued, so that a group always
                // forms.
                while lock(&commits).is_empty() && lock(&writers.line).waiting < 7 {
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
            writers.write(&Patience::default().start(), begin, stage, finish).is_ok()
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
