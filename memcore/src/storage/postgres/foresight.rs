//! Tries a write on a snapshot, to learn its locks and its rows before it takes any lock.
//!
//! A write reads in several round trips, each of which depends on the last. To a distant server
//! that takes long, and every other writer of the scope would wait meanwhile. With foresight it
//! asks for all of its locks and rows at once, so it holds the locks for about two round trips.

use std::sync::Arc;

use super::cache::Wanted;
use super::connection::Statement;
use super::locks::Locks;
use super::reading::Reading;
use super::rows::{ReadSet, ResultSets, Rows, Session};
use super::schema::About;
use super::server::Server;
use crate::model::{Error, ErrorKind, Result};
use crate::storage::Evaluate;

/// A write that takes more is a bulk job, which it would not pay to run twice.
const MOST_ROUND_TRIPS: usize = 32;

/// What a write will probably need. It decides nothing, since the write is evaluated again.
#[derive(Clone)]
pub(super) struct Foresight {
    pub(super) locks: Locks,
    pub(super) reads: Wanted,
}

struct Trial {
    reading: Reading,
    locks: Locks,
    round_trips: usize,
}

impl Session for Trial {
    fn about(&self) -> Option<&About> {
        self.reading.about()
    }

    fn run_reads<'a>(
        &mut self,
        server: &'a Server,
        read_set: ReadSet,
        make: &dyn Fn() -> Vec<Statement<'a>>,
    ) -> Result<ResultSets> {
        self.round_trips += 1;
        if self.round_trips > MOST_ROUND_TRIPS {
            return Err(Error::storage("the trial of a write was cut short"));
        }
        self.locks.add_for_reading(&read_set);
        self.reading.run_reads(server, read_set, make)
    }
}

impl Foresight {
    pub(super) fn none(server: &Server) -> Self {
        Self { locks: Locks::new(&server.settings.schema), reads: Wanted::default() }
    }

    pub(super) fn of(server: &Arc<Server>, evaluate: &mut Evaluate<'_>) -> Result<Self> {
        let locks = Self::none(server).locks;
        let trial = Trial { reading: Reading::default(), locks, round_trips: 0 };
        let rows = Rows::new(server.clone(), trial);
        let outcome = evaluate(&rows);
        let mut locks = rows.session(|trial| trial.locks.clone())?;
        match outcome {
            Ok(batch) => drop(locks.add_for_changing(&batch)?),
            // The caller has waited long enough, or has been interrupted.
            Err(error) if error.kind() == ErrorKind::Busy => return Err(error),
            Err(_) => {}
        }
        Ok(Self { locks, reads: rows.contents() })
    }
}
