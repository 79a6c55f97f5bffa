//! A write: evaluated under the locks of the scopes that it touches, and committed once.
//!
//! A write discovers its scopes only as it is evaluated. It waits for the locks of its first read.
//! It only tries any later lock, because waiting while holding others could deadlock. If another
//! client holds that lock, the write restarts and first waits for every lock it now knows it needs.
//! To a server that is not near, it first tries itself on a snapshot, with no lock.

use std::sync::Arc;

use tokio_postgres::types::Type;

use super::connection::Statement;
use super::fault::Fault;
use super::foresight::Foresight;
use super::locks::{Locks, Mode};
use super::rows::{ReadSet, ResultSets, Rows, Session};
use super::schema::{About, check_about};
use super::server::{Lease, Server};
use crate::model::{Error, Partition, Result};
use crate::storage::format::{FIRST_FORMAT, check_fits_first_format, features_key};
use crate::storage::journal::unstamped;
use crate::storage::wait::LockWait;
use crate::storage::{Batch, Evaluate, Key, Reader, WriteParts};

/// The most bytes that one statement carries, unless a single row is larger.
const CHUNK_BYTES: usize = 4 << 20;

enum WriteFailure {
    LockIsTaken,
    Fault(Fault),
}

impl<T: Into<Fault>> From<T> for WriteFailure {
    fn from(fault: T) -> Self {
        Self::Fault(fault.into())
    }
}

struct Writing {
    lease: Option<Lease>,
    locks: Locks,
    about: Option<About>,
    /// The first failure of a read. It is also recorded here, because the evaluation may ignore the
    /// error that the read returned.
    failure: Option<WriteFailure>,
    is_locking: bool,
}

impl Writing {
    fn new(lease: Lease, locks: Locks) -> Self {
        Self { lease: Some(lease), locks, about: None, failure: None, is_locking: true }
    }

    /// Runs `statements` under [`Self::locks`], of which `missing` are new.
    fn run<'a>(
        &mut self,
        server: &'a Server,
        missing: &Locks,
        statements: Vec<Statement<'a>>,
    ) -> Result<ResultSets, WriteFailure> {
        let lease = self.lease.as_mut().ok_or(WriteFailure::LockIsTaken)?;
        let is_first = !std::mem::replace(&mut lease.is_in_transaction, true);
        let mut all = if is_first {
            vec![
                Statement::script(&server.sql.begin_write),
                self.locks.waiting(),
                Statement::query(&server.sql.format),
            ]
        } else {
            Vec::from_iter((!missing.is_empty()).then(|| missing.bound_to(Locks::TRY)))
        };
        let opening = all.len();
        all.extend(statements);
        // The locks share a round trip with the first read, so the span covers that read too.
        let wait = is_first.then(|| LockWait::begin(Locks::WHAT));
        let mut answers = lease.exchange(&all)?;
        drop(wait);
        match &answers[..opening] {
            [_, _, about] => self.about = Some(check_about(about)?),
            [tried] => check_held(tried)?,
            _ => {}
        }
        Ok(answers.split_off(opening))
    }

    fn apply(&mut self, server: &Server, batch: &Batch) -> Result<(), WriteFailure> {
        let (mut journal, others): (Vec<_>, Vec<_>) =
            batch.iter().partition(|(key, _)| unstamped(key).is_some());
        let none = self.locks.add([], Mode::Shared);
        let mut missing = self.locks.add_for_changing(batch)?;
        let mut rows = others.into_iter().peekable();
        while rows.peek().is_some() || !journal.is_empty() {
            let mut deleted = Vec::new();
            let mut keys = Vec::new();
            let mut values = Vec::new();
            let mut bytes = 0;
            while let Some((Key(key), value)) = rows.next_if(|_| bytes < CHUNK_BYTES) {
                bytes += key.len() + value.as_ref().map_or(0, Vec::len);
                if value.is_some() { &mut keys } else { &mut deleted }.push(key.as_slice());
                values.extend(value.as_deref());
            }
            // The statement tries the locks itself, so that it changes nothing without them.
            let statement =
                std::mem::replace(&mut missing, none.clone()).bound_to(&server.sql.apply);
            let statement = [deleted, keys, values]
                .into_iter()
                .fold(statement, |sql, list| sql.with(list, Type::BYTEA_ARRAY));
            // The id is drawn once the locks are held, so one scope's commits have rising stamps.
            let mut statements = vec![statement];
            if rows.peek().is_none() && !journal.is_empty() {
                statements.push(stamping(server, std::mem::take(&mut journal)));
            }
            check_held(&self.run(server, &none, statements)?[0])?;
        }
        // A write that read nothing learns the format only now. A refusal rolls the rows back.
        if self.about.as_ref().is_some_and(|about| about.format == FIRST_FORMAT) {
            check_fits_first_format(batch)?;
        }
        Ok(())
    }

    /// Ends the transaction, and returns the error with which its evaluation is to stop.
    fn cut_short(&mut self, failure: WriteFailure) -> Error {
        self.failure.get_or_insert(failure);
        self.lease = None;
        Error::storage("the write was cut short").with_hint("retry")
    }

    fn commit(&mut self) -> Result<(), WriteFailure> {
        Ok(self.lease.take().ok_or(WriteFailure::LockIsTaken)?.commit()?)
    }
}

fn stamping<'a>(server: &'a Server, rows: Vec<(&'a Key, &'a Option<Vec<u8>>)>) -> Statement<'a> {
    let rows = rows.into_iter().filter_map(|(key, value)| unstamped(key).zip(value.as_deref()));
    let ((heads, tails), values): ((Vec<_>, Vec<_>), Vec<_>) = rows.unzip();
    [heads, tails, values]
        .into_iter()
        .fold(Statement::query(&server.sql.stamp), |sql, list| sql.with(list, Type::BYTEA_ARRAY))
}

fn check_held(tried: &[tokio_postgres::Row]) -> Result<(), WriteFailure> {
    if tried[0].try_get(0)? { Ok(()) } else { Err(WriteFailure::LockIsTaken) }
}

impl Session for Writing {
    fn about(&self) -> Option<&About> {
        self.about.as_ref()
    }

    fn run_reads<'a>(
        &mut self,
        server: &'a Server,
        read_set: ReadSet,
        make: &dyn Fn() -> Vec<Statement<'a>>,
    ) -> Result<ResultSets> {
        let read_set = if self.is_locking { read_set } else { ReadSet::of([])? };
        let missing = self.locks.add_for_reading(&read_set);
        self.run(server, &missing, make()).map_err(|failure| self.cut_short(failure))
    }

    fn lock_to_change(&mut self, server: &Server, partitions: &[Partition]) -> Result<()> {
        let missing = self.locks.add(partitions.iter().copied(), Mode::Exclusive);
        self.run(server, &missing, Vec::new()).map(drop).map_err(|it| self.cut_short(it))
    }

    fn set_locking(&mut self, is_locking: bool) {
        self.is_locking = is_locking;
    }
}

pub(super) fn write(server: &Arc<Server>, evaluate: &mut Evaluate<'_>) -> Result<()> {
    let mut known =
        if server.is_near() { Foresight::none(server) } else { Foresight::of(server, evaluate)? };
    let mut attempt = |lease| {
        let Foresight { locks, reads } = known.clone();
        let rows = Rows::new(server.clone(), Writing::new(lease, locks)).expecting(reads);
        let batch = evaluate(&rows);
        known.reads = rows.contents();
        rows.session(|writing| {
            let outcome = writing.failure.take().map_or(Ok(()), Err).and_then(|()| match batch? {
                batch if batch.is_empty() => Ok(()),
                batch => writing.apply(server, &batch).and_then(|()| writing.commit()),
            });
            known.locks = writing.locks.clone();
            outcome
        })?
    };
    // The loop ends, because each attempt starts with more locks than the one before.
    loop {
        let is_done = server.retrying(|lease| match attempt(lease) {
            Ok(()) => Ok(true),
            Err(WriteFailure::LockIsTaken) => Ok(false),
            Err(WriteFailure::Fault(fault)) => Err(fault),
        })?;
        if is_done {
            return Ok(());
        }
    }
}

/// Runs `work` under the whole store's lock, and sends each of its parts as it is made.
pub(super) fn write_in_parts(server: &Arc<Server>, work: &mut WriteParts<'_>) -> Result<()> {
    server.retrying(|lease| {
        let locks = Locks::whole_store(&server.settings.schema);
        let rows = Rows::new(server.clone(), Writing::new(lease, locks));
        let outcome = work(&mut |evaluate| {
            let batch = evaluate(&rows)?;
            rows.with(|writing, cache| {
                cache.clear();
                writing.apply(server, &batch).map_err(|failure| writing.cut_short(failure))?;
                if let Some((about, row)) = writing.about.as_mut().zip(batch.get(&features_key())) {
                    about.features.clone_from(row);
                }
                Ok(())
            })
        });
        let ended = rows.session(|writing| {
            writing.failure.take().map_or(Ok(()), Err)?;
            outcome?;
            writing.commit()
        })?;
        ended.map_err(|failure| match failure {
            WriteFailure::Fault(fault) => fault,
            WriteFailure::LockIsTaken => Fault::Transient("the write was cut short".to_owned()),
        })
    })
}

/// Copies every row of `source` in one transaction, in bounded memory. Returns false and copies
/// nothing if the store is not empty.
pub(super) fn fill(server: &Arc<Server>, source: &dyn Reader) -> Result<bool> {
    let failed = |failure| match failure {
        WriteFailure::Fault(fault) => fault.into_error(),
        WriteFailure::LockIsTaken => Error::storage("the copy was cut short").with_hint("retry"),
    };
    let lease = server.lease().map_err(Fault::into_error)?;
    let target =
        Rows::new(server.clone(), Writing::new(lease, Locks::whole_store(&server.settings.schema)));
    let held = target.partitions();
    target.session(|writing| {
        writing.failure.take().map_or(Ok(()), Err).map_err(failed)?;
        if !held?.is_empty() {
            return Ok(false);
        }
        source.for_each_batch(|batch| writing.apply(server, &batch).map_err(failed))?;
        writing.commit().map_err(failed).map(|()| true)
    })?
}
