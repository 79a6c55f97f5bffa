//! What the operator has just done, and how to undo it.
//!
//! The library reverts a write, but cannot bring back a rejected proposal, a dropped scope or the
//! state before a check. Those decisions wait a little before they are carried out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use memcore::{Admin, Error, ErrorKind, Result};
use parking_lot::Mutex;

pub const DELAY: Duration = Duration::from_secs(10);
const MOST_KEPT: usize = 1000;

type Job = Box<dyn FnOnce() -> Result<()> + Send>;

pub enum Undo {
    /// By reverting these records, or the dismissal of this concern.
    Revert(Vec<String>),
    /// By never running this.
    Cancel(Job),
    Impossible,
    /// It waited, and then could not be done.
    Failed(Error),
}

struct Outcome {
    message: String,
    concern: String,
    undo: Undo,
}

/// What a page says of an outcome.
pub struct Notice {
    pub number: u64,
    pub message: String,
    pub can_undo: bool,
    pub is_waiting: bool,
}

#[derive(Default)]
pub struct Outcomes(Mutex<BTreeMap<u64, Outcome>>);

impl Outcome {
    fn carry_out(&mut self) {
        self.undo = match std::mem::replace(&mut self.undo, Undo::Impossible) {
            Undo::Cancel(job) => job().map_or_else(Undo::Failed, |()| Undo::Impossible),
            other => other,
        };
    }
}

impl Outcomes {
    /// Keeps an outcome, and returns its number. `concern` is the one that it settles, or is empty.
    pub fn add(self: &Arc<Self>, message: &str, concern: &str, undo: Undo) -> u64 {
        let waits = matches!(undo, Undo::Cancel(_));
        let mut all = self.0.lock();
        let number = all.last_key_value().map_or(1, |(last, _)| last + 1);
        all.insert(number, Outcome { message: message.into(), concern: concern.into(), undo });
        if all.len() > MOST_KEPT {
            all.pop_first().into_iter().for_each(|(_, mut oldest)| oldest.carry_out());
        }
        if waits {
            let outcomes = self.clone();
            thread::spawn(move || {
                thread::sleep(DELAY);
                outcomes.0.lock().entry(number).and_modify(Outcome::carry_out);
            });
        }
        number
    }

    pub fn notice(&self, number: u64) -> Option<Notice> {
        self.0.lock().get(&number).map(|outcome| Notice {
            number,
            message: match &outcome.undo {
                Undo::Failed(error) => format!("That failed: {error}."),
                _ => outcome.message.clone(),
            },
            can_undo: matches!(outcome.undo, Undo::Revert(_) | Undo::Cancel(_)),
            is_waiting: matches!(outcome.undo, Undo::Cancel(_)),
        })
    }

    /// Returns the concerns whose decisions are waiting.
    pub fn waiting(&self) -> Vec<String> {
        let all = self.0.lock();
        let waiting = all.values().filter(|outcome| matches!(outcome.undo, Undo::Cancel(_)));
        waiting.map(|outcome| outcome.concern.clone()).collect()
    }

    /// Returns why the last decision on a concern could not be carried out, if it could not.
    pub fn failure(&self, concern: &str) -> Option<Error> {
        match &self.0.lock().values().rfind(|outcome| outcome.concern == concern)?.undo {
            Undo::Failed(error) => Some(error.clone()),
            _ => None,
        }
    }

    /// Undoes an outcome, and returns the concern that it had settled.
    pub fn undo(&self, admin: &Admin, number: u64) -> Result<String> {
        let too_late = || {
            Error::new(ErrorKind::Conflict, "that can no longer be undone")
                .with_hint("it has been carried out for good, or was undone already")
        };
        let mut all = self.0.lock();
        let outcome = all.get_mut(&number).ok_or_else(too_late)?;
        match &mut outcome.undo {
            // What is left after a failure can be tried again.
            Undo::Revert(ids) => {
                while let Some(id) = ids.last() {
                    admin.revert(id)?;
                    ids.pop();
                }
            }
            Undo::Cancel(_) => {}
            Undo::Impossible | Undo::Failed(_) => return Err(too_late()),
        }
        outcome.undo = Undo::Impossible;
        Ok(outcome.concern.clone())
    }

    /// Carries out all that is waiting.
    pub fn finish(&self) {
        for outcome in self.0.lock().values_mut().filter(|it| matches!(it.undo, Undo::Cancel(_))) {
            outcome.carry_out();
            if let Undo::Failed(error) = &outcome.undo {
                tracing::error!(kind = %error.kind(), "a decision could not be carried out");
            }
        }
    }
}
